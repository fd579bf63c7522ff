//! An array that is described by files and the operations on them.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use restride::internal::{ByIdentity, ChainExt, Link};
use restride::{Chain, Numeric, Operation, Order};

use super::file::File;
use crate::description::Description;
use crate::error::{Result, ensure};
use crate::format::Array;
use crate::format::collection::Collection;
use crate::format_name::Format;
use crate::item_type::ItemType;

/// An array of a file, or what operations and joins make of such arrays. Nothing is read until it
/// is [converted](crate::Conversion::from_lazy) or [read](Self::to_array).
///
/// Its items are those that a `.npy` file of it would hold: packed numbers are `f64`, and the gaps of
/// floats are NaN. It holds no file open, clones are cheap, and threads may share it.
///
/// ```
/// use restride::Slice;
/// use restride_file::{Conversion, Lazy, Operation};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("table.npy");
/// Conversion::from_lazy(&Lazy::from_items(&[1_u8, 2, 3, 4, 5, 6], [2, 3])?, &path).run()?;
///
/// let table = restride_file::open(&path)?.get("arr_0")?.clone();
/// let row = table.then(Operation::Slice(vec![Slice::Index(1)]))?;
/// let both = Lazy::concatenate([row.then(Operation::Flip(0))?, row], 0)?;
/// assert_eq!(both.to_array::<u8>()?.as_slice(), [6, 5, 4, 4, 5, 6]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use = "an operation returns its result, and changes nothing in place"]
pub struct Lazy {
    pub(super) chain: Chain,
    pub(super) item_type: ItemType,
    /// By the identities of the chain's sources.
    sources: Arc<ByIdentity<Stored>>,
}

/// The variable of this number in a file.
#[derive(Clone)]
pub(super) struct Stored {
    pub(super) file: Arc<File>,
    pub(super) number: usize,
}

// Nothing in a file changes once it is open, but for caches that a panic cannot spoil.
impl UnwindSafe for Stored {}
impl RefUnwindSafe for Stored {}

impl Lazy {
    pub(super) fn stored(file: &Arc<File>, number: usize) -> Result<Self> {
        let variable = &file.dataset.variables[number];
        let task = variable.task()?;
        let item_type = if file.opening.is_unscaled {
            task.item_type.clone()
        } else {
            variable.value_type()?
        };
        let chain = Chain::dense(task.shape(), item_type.dtype())?;
        let source = (chain.identity(), Stored { file: file.clone(), number });
        Ok(Self { chain, item_type, sources: Arc::new([source].into_iter().collect()) })
    }

    /// A copy of `items`, which are in C order, to be joined with arrays of files or written with them.
    pub fn from_items<T: Numeric>(items: &[T], shape: impl AsRef<[usize]>) -> Result<Self> {
        let (item_type, shape) = (ItemType::of_dtype(T::NUMBER.into())?, shape.as_ref());
        let description = Description::new(Format::Npy, item_type, shape, Order::C, 0)?;
        let (bytes, count) = (bytemuck::cast_slice::<T, u8>(items), items.len());
        let fits = description.data_bytes() == bytes.len() as u64;
        ensure!(fits, Argument, "{count} items do not make the shape {shape:?}");
        Self::stored(&File::of_array(Array::held(description, bytes.to_vec()))?, 0)
    }

    pub(crate) fn of_objects(objects: Collection, memory: u64, is_unscaled: bool) -> Result<Self> {
        Self::stored(
            &File::of_objects(objects, memory.try_into().unwrap_or(usize::MAX), is_unscaled)?,
            0,
        )
    }

    /// The result of a `chain` that a front end has built. Each of its sources comes with the array
    /// that it stands for, which has had no operation.
    pub(crate) fn of_chain<'a>(
        chain: Chain,
        item_type: ItemType,
        sources: impl IntoIterator<Item = (&'a Chain, &'a Self)>,
    ) -> Self {
        let entry =
            |(link, array): (&Chain, &Self)| (link.identity(), array.source(&array.chain).clone());
        Self { chain, item_type, sources: Arc::new(sources.into_iter().map(entry).collect()) }
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        self.chain.shape()
    }

    /// The type of its items.
    pub fn item_type(&self) -> &ItemType {
        &self.item_type
    }

    /// This array with one more operation, which is checked now.
    pub fn then(&self, operation: Operation) -> Result<Self> {
        let is_conversion = matches!(operation, Operation::Astype(_));
        let chain = self.chain.then(operation)?;
        let item_type = match is_conversion && chain.dtype() != self.chain.dtype() {
            true => ItemType::of_dtype(chain.dtype())?,
            false => self.item_type.clone(),
        };
        Ok(Self { chain, item_type, sources: self.sources.clone() })
    }

    /// Joins parts of one shape and type along a new axis.
    pub fn stack(parts: impl IntoIterator<Item = Self>, axis: isize) -> Result<Self> {
        Self::join(parts.into_iter().collect(), |chains| Chain::stack(chains, axis))
    }

    /// Joins parts of one type along an axis. Their other sizes must agree.
    pub fn concatenate(parts: impl IntoIterator<Item = Self>, axis: isize) -> Result<Self> {
        Self::join(parts.into_iter().collect(), |chains| Chain::concatenate(chains, axis))
    }

    fn join(
        parts: Vec<Self>,
        join: impl FnOnce(Vec<Chain>) -> restride::Result<Chain>,
    ) -> Result<Self> {
        let chain = join(parts.iter().map(|it| it.chain.clone()).collect())?;
        let item_type = parts[0].item_type.clone();
        let mut sources = ByIdentity::default();
        for (nth, part) in parts.iter().enumerate() {
            ensure!(
                part.item_type.swaps(&item_type).is_some_and(|words| words.is_empty()),
                ItemType,
                "part {nth} has {}, but part 0 has {}",
                part.item_type.briefly(),
                item_type.briefly()
            );
            sources.extend(part.sources.iter().map(|(&link, stored)| (link, stored.clone())));
        }
        Ok(Self { chain, item_type, sources: sources.into() })
    }

    /// What a source of its chain stands for.
    pub(super) fn source(&self, link: &Chain) -> &Stored {
        &self.sources[&link.identity()]
    }

    /// Its leftmost source.
    pub(super) fn first(&self) -> &Stored {
        let mut chain = &self.chain;
        loop {
            chain = match chain.link() {
                Link::Source(_) => return self.source(chain),
                Link::Then(input, _) => input,
                Link::Stack(parts, _) | Link::Concatenate(parts, _) => &parts[0],
            };
        }
    }

    pub(super) fn is_untouched(&self) -> bool {
        matches!(self.chain.link(), Link::Source(_))
    }

    /// The file of each source.
    pub(super) fn files(&self) -> impl Iterator<Item = &Arc<File>> {
        [self.first()].into_iter().chain(self.sources.values()).map(|it| &it.file)
    }
}

impl fmt::Debug for Lazy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Lazy");
        fields
            .field("shape", &self.shape())
            .field("item_type", &self.item_type)
            .finish_non_exhaustive()
    }
}
