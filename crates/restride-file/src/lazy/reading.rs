//! Reading a lazy array into memory.

use bytemuck::Pod;
use restride::{Array, Astype, Dtype, Numeric, Operation, Options};

use super::array::{Lazy, Stored};
use super::file::Opening;
use crate::dataset::Planning;
use crate::error::{Result, ensure, fault};
use crate::plan::explain;
use crate::progress::Watch;
use crate::task::Task;

impl Lazy {
    /// Reads the part of its files that it needs. `T` must be its type, but for the byte order.
    ///
    /// It is an error if one of those files has changed since it was opened.
    pub fn to_array<T: Numeric + Pod>(&self) -> Result<Array<T>> {
        let (wanted, own) = (Dtype::from(T::NUMBER), self.chain.dtype());
        ensure!(
            own.number() == wanted.number(),
            ItemType,
            "its items are {}, not {wanted}: convert them with an operation",
            self.item_type.briefly()
        );
        let swapped = (own != wanted).then(|| self.then(Operation::Astype(Astype::new(wanted))));
        let mut array = Array::filled(self.shape(), T::zeroed())?;
        let buffer = bytemuck::cast_slice_mut(array.as_mut_slice());
        swapped.transpose()?.as_ref().unwrap_or(self).read_into(buffer).map(|()| array)
    }

    /// As [`to_array`](Self::to_array), for items of any type. It fills `buffer` in C order.
    pub fn read_into(&self, buffer: &mut [u8]) -> Result<()> {
        self.read_with(buffer, Options::new(), &mut Watch::nobody())
    }

    pub(crate) fn read_with(
        &self,
        buffer: &mut [u8],
        options: Options,
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let bytes =
            self.shape().iter().try_fold(self.item_type.size(), |all, &it| all.checked_mul(it));
        if bytes != Some(buffer.len()) && !(self.shape().contains(&0) && buffer.is_empty()) {
            return Err(fault!(Argument, "{} bytes do not fit its shape and type", buffer.len()));
        }
        Opening::default().planning(options, watch, |planning| {
            let (task, sources) = self.task(planning)?;
            let (needs, arrays) = (task.needs()?, task.sources.clone());
            // A checksum covers a whole array, so it is checked where the rest need not be read for it.
            let verifies =
                needs.iter().all(|need| need.shape() == arrays[need.source].description.shape());
            let outcome = task.gather_into(buffer, verifies, &mut planning.reading());
            // A change comes first, since it may be the cause of any other fault.
            for need in &needs {
                let snapshot = sources[need.source].file.snapshot.as_ref();
                snapshot.map(|it| it.check(arrays[need.source].files(&need.axes))).transpose()?;
            }
            outcome
        })
    }

    /// What reading it would do, as lines for people.
    pub(crate) fn explain(&self, options: Options) -> Result<String> {
        Opening::default().planning(options, &mut Watch::nobody(), |planning| {
            let mut task = self.task(planning)?.0;
            task.plan_gathering(&planning.reading())?;
            Ok(explain(&task.passes, Some(task.bytes_to_spool()).filter(|&it| it > 0))?.join("\n"))
        })
    }

    /// The task that makes its values, and what each source of that is.
    fn task(&self, planning: &mut Planning<'_, '_>) -> Result<(Task, Vec<Stored>)> {
        let mut sources = Vec::new();
        let mut strand = self.replay(planning, |stored, planning| {
            sources.push(stored.clone());
            stored.file.strand(stored.number, None, planning)
        })?;
        strand.dataset.shed_meaning(planning)?;
        let task = strand.dataset.variables.swap_remove(0).task?;
        task.sources.iter().find_map(|it| it.doubt.clone()).map_or(Ok(()), Err)?;
        // Dates that were counted anew have been read already, and are held in place of their source.
        for (stored, array) in sources.iter().zip(&task.sources) {
            let own = &stored.file.dataset.variables[stored.number].task()?.sources[0];
            if !std::sync::Arc::ptr_eq(own, array) {
                stored.file.snapshot.as_ref().map(|it| it.check_all(planning.watch)).transpose()?;
            }
        }
        Ok((task, sources))
    }
}
