//! What only the command and the Python package need. It changes freely.

use std::ops::ControlFlow;
use std::sync::Arc;

use restride::{Chain, Options};

use crate::conversion::Conversion;
use crate::error::Result;
pub use crate::format::collection::{Collection, Member};
use crate::format::foreign::Foreign;
pub use crate::format::foreign::{Incoming, Sliceable, Traits};
use crate::format_name::Format;
use crate::inspection::Inspection;
use crate::item_type::ItemType;
pub use crate::job::{Executor, Outcome};
use crate::job::{Job, Place, check_places, find_target, run_ticket};
use crate::lazy::{Dataset, Lazy, LazySource};
use crate::progress::{INTERVAL, Progress, Watch};
pub use crate::step::Method;

pub mod parse {
    //! Arguments as people type them.

    pub use crate::parse::*;
}

/// The methods of a [`Conversion`] for a front end.
pub trait FrontEnd {
    /// Puts `objects` in place of the source of this number.
    #[must_use]
    fn object_source(self, number: usize, objects: Collection) -> Self;

    /// Puts a lazy array in place of the source of this number.
    #[must_use]
    fn lazy_source(self, number: usize, array: Lazy) -> Self;

    /// The same for a mapping of them.
    #[must_use]
    fn dataset_source(self, number: usize, arrays: Dataset) -> Self;

    /// Puts `array` in place of the target. If it may overlap a source, all is read first.
    #[must_use]
    fn sliceable_target(self, array: Arc<dyn Sliceable>, may_overlap: bool) -> Self;

    /// Says that an object among the sources may read the file or the store at the target's path.
    #[must_use]
    fn may_replace_object(self, may_replace: bool) -> Self;

    /// The target's format, unless that is to be the source's.
    fn target_format(&self) -> Result<Option<Format>>;

    /// The budget, in bytes.
    fn budget(&self) -> u64;

    /// Describes every array that was changed. With an `executor`, its workers write the chunks. Each
    /// must be given an equal conversion, whose number of threads is set.
    fn run_each(
        &self,
        executor: Option<&dyn Executor>,
        hook: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Outcome>;

    /// Does the work that an executor was handed. Returns false, having changed nothing, if that
    /// work is over or its folder cannot be seen from here.
    fn run_ticket(&self, ticket: &[u8]) -> Result<bool>;
}

impl FrontEnd for Conversion {
    fn object_source(self, number: usize, objects: Collection) -> Self {
        self.with(|it| it.sources[number] = Place::Objects(objects.into()))
    }

    fn lazy_source(self, number: usize, array: Lazy) -> Self {
        self.with(|it| it.sources[number] = Place::Lazy(LazySource::One(array).into()))
    }

    fn dataset_source(self, number: usize, arrays: Dataset) -> Self {
        self.with(|it| it.sources[number] = Place::Lazy(LazySource::Several(arrays).into()))
    }

    fn sliceable_target(self, array: Arc<dyn Sliceable>, may_overlap: bool) -> Self {
        self.with(|it| (it.target, it.may_overlap) = (Place::Foreign(Foreign(array)), may_overlap))
    }

    fn may_replace_object(self, may_replace: bool) -> Self {
        self.with(|it| it.may_replace_object = may_replace)
    }

    fn target_format(&self) -> Result<Option<Format>> {
        Ok(find_target(&self.settings)?.1)
    }

    fn budget(&self) -> u64 {
        self.settings.memory
    }

    fn run_each(
        &self,
        executor: Option<&dyn Executor>,
        hook: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Outcome> {
        if executor.is_some() {
            check_places(&self.settings)?;
        }
        let watch = &mut Watch::new(hook, self.settings.tuning.report_interval);
        Job::new(&self.settings, true, watch)?.run(executor, watch)
    }

    fn run_ticket(&self, ticket: &[u8]) -> Result<bool> {
        run_ticket(&self.settings, ticket)
    }
}

/// Whether a dataset was opened from safetensors.
pub fn has_weights(dataset: &Dataset) -> bool {
    dataset.has_weights()
}

/// As [`Inspection::open`]. It stops if `hook` breaks.
pub fn open_with(
    file: &Inspection,
    hook: impl FnMut(Progress) -> ControlFlow<()>,
) -> Result<Dataset> {
    file.open_with(&mut Watch::new(hook, INTERVAL))
}

/// The methods of a [`Lazy`] for a front end.
pub trait LazyExt: Sized {
    /// The first of the `objects`, for a conversion with this budget.
    fn of_objects(objects: Collection, memory: u64, is_unscaled: bool) -> Result<Self>;

    /// The result of `chain`. Each of its sources comes with the array that it stands for, which
    /// has had no operation.
    fn of_chain(chain: Chain, item_type: ItemType, sources: &[(&Chain, Self)]) -> Self;

    /// As [`Lazy::read_into`]. It stops if `hook` breaks.
    fn read_with(
        &self,
        buffer: &mut [u8],
        options: Options,
        hook: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<()>;

    /// What reading it would do.
    fn explain(&self, options: Options) -> Result<String>;
}

impl LazyExt for Lazy {
    fn of_objects(objects: Collection, memory: u64, is_unscaled: bool) -> Result<Self> {
        Self::of_objects(objects, memory, is_unscaled)
    }

    fn of_chain(chain: Chain, item_type: ItemType, sources: &[(&Chain, Self)]) -> Self {
        Self::of_chain(chain, item_type, sources.iter().map(|(link, array)| (*link, array)))
    }

    fn read_with(
        &self,
        buffer: &mut [u8],
        options: Options,
        hook: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<()> {
        Self::read_with(self, buffer, options, &mut Watch::new(hook, INTERVAL))
    }

    fn explain(&self, options: Options) -> Result<String> {
        Self::explain(self, options)
    }
}
