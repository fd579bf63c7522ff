//! Borrowed items under a chain of operations.

use std::fmt;
use std::marker::PhantomData;
use std::ptr::with_exposed_provenance;

use bytemuck::NoUninit;
use smallvec::SmallVec;

use super::{Array, Memory, Source, View, ViewMut, example};
use crate::chain::{Chain, IndexList, Operation, PadMode};
use crate::error::{Result, ensure};
use crate::item::{Astype, Dtype, Numeric};
use crate::layout::{Layout, Slice, check_axis};
use crate::pattern::Pattern;
use crate::plan::Options;
use crate::run::Plan;

/// Borrowed items and what is to be done to them, in any order. Nothing moves until the result is
/// copied, and then the data moves once.
///
/// It has a view's operations, those of a [`Source`], and ones that no layout can say: padding,
/// rolling, taking, joining and converting. Unlike theirs, none of its operations fails with
/// [`NeedsCopy`](crate::ErrorKind::NeedsCopy).
///
/// ```
/// use restride::{Lazy, PadMode, View};
///
/// let prepare = |pixels| {
///     let image = View::<u8>::new(pixels, [1, 2])?.lazy();
///     image.flip(1)?.pad([(0, 0), (0, 1)], PadMode::Edge)?.astype::<f32>()
/// };
/// let batch = Lazy::stack([prepare(&[1, 2])?, prepare(&[3, 4])?], 0)?.to_array()?;
/// assert_eq!(batch.as_slice(), [2.0, 1.0, 1.0, 4.0, 3.0, 3.0]);
/// # Ok::<(), restride::Error>(())
/// ```
#[must_use = "an operation returns its result, and changes nothing in place"]
pub struct Lazy<'a, T> {
    /// Its items are opaque, and each is a valid `T`: one from a source, a constant or a conversion.
    /// Each source has its address, and nothing changes its items during `'a`.
    chain: Chain,
    gaps_are_lent: bool,
    borrow: PhantomData<&'a T>,
}

impl<T> Clone for Lazy<'_, T> {
    fn clone(&self) -> Self {
        self.with(self.chain.clone())
    }
}

impl<T> fmt::Debug for Lazy<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lazy").field("shape", &self.chain.shape()).finish_non_exhaustive()
    }
}

impl<'a, T: NoUninit> View<'a, T> {
    /// Starts a chain of operations.
    #[doc = example!("assert_eq!(View::new(b\"abc\", [3])?.lazy().shape(), [3]);")]
    pub fn lazy(&self) -> Lazy<'a, T> {
        Lazy::over(self.memory, self.layout())
    }

    /// A new array in C order that has index `i` of `axis` `counts[i]` times, as NumPy's `repeat`.
    /// Unlike [`Lazy::repeat`], it does not copy the counts.
    #[doc = example!(
        "let letters = View::new(b\"abcABC\", [2, 3])?;\n",
        "assert_eq!(letters.repeat([2, 0, 1], 1)?.as_slice(), b\"aacAAC\");"
    )]
    pub fn repeat(&self, counts: impl AsRef<[usize]>, axis: usize) -> Result<Array<T>> {
        check_axis("repeat", axis, self.rank())?;
        let (counts, size) = (counts.as_ref(), self.shape()[axis]);
        let (address, len) = (counts.as_ptr().expose_provenance(), counts.len());
        ensure!(
            len == size,
            "repeat",
            Shape on axis,
            "axis {axis} has size {size}, so it needs as many counts, not {len}"
        );
        let counts = IndexList::reading(len, move |start, block| {
            // SAFETY: the list is dropped with the chain before this call returns, since no plan
            // with such a list is kept. Until then the counts are borrowed.
            let counts = unsafe {
                std::slice::from_raw_parts(with_exposed_provenance::<usize>(address), len)
            };
            block.iter_mut().zip(&counts[start..]).for_each(|(to, &count)| *to = signed(count));
        });
        let repeated = self.lazy().then(Operation::Repeat { counts, axis: Some(signed(axis)) })?;
        repeated.to_array().map_err(|error| error.during("repeat"))
    }
}

impl<'a, T: NoUninit> Source<'a, T> {
    /// Starts a chain of operations.
    #[doc = example!("assert_eq!(View::new(b\"abc\", [3])?.tile([2])?.lazy().shape(), [6]);")]
    pub fn lazy(&self) -> Lazy<'a, T> {
        let parts = Lazy::over(self.memory, self.layout().parts());
        parts.reshape(self.shape()).expect("the parts hold the same items")
    }
}

impl<'a, T> Lazy<'a, T> {
    /// The same sources under `chain`, which must give valid items of `U`.
    fn with<U>(&self, chain: Chain) -> Lazy<'a, U> {
        Lazy { chain, gaps_are_lent: self.gaps_are_lent, borrow: PhantomData }
    }
}

/// An axis or an index as an [`Operation`] takes it. One too large for that is out of any range.
fn signed(number: usize) -> isize {
    number.try_into().unwrap_or(isize::MAX)
}

fn all_signed<C: FromIterator<isize>>(numbers: &[usize]) -> C {
    numbers.iter().copied().map(signed).collect()
}

impl<'a, T: NoUninit> Lazy<'a, T> {
    fn over(memory: Memory<T>, layout: &Layout) -> Self {
        let at = |layout| Chain::at_address(memory.at(0).expose_provenance(), layout, Self::OPAQUE);
        let chain = layout.in_bytes(size_of::<T>()).and_then(at);
        let chain = chain.expect("a view's items lie in one allocation, and their count fits");
        Self { chain, gaps_are_lent: memory.gaps_are_lent, borrow: PhantomData }
    }

    const OPAQUE: Dtype = Dtype::opaque(size_of::<T>());

    /// `operation` must keep each item a valid `T`.
    fn then(&self, operation: Operation) -> Result<Self> {
        Ok(self.with(self.chain.then(operation)?))
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        self.chain.shape()
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// The operations without the data, to be planned once and run on other buffers like these.
    /// The chain treats the items as opaque, so convert them before asking for it.
    #[doc = example!(
        "let plan = View::new(b\"ab\", [2])?.lazy().flip(0)?.chain().plan(Options::new())?;\n",
        "let mut reversed = [0; 2];\n",
        "plan.run_bytes(b\"cd\", &mut reversed)?;\n",
        "assert_eq!(reversed, *b\"dc\");"
    )]
    pub fn chain(&self) -> &Chain {
        &self.chain
    }

    /// The items under [`Layout::transpose`].
    #[doc = example!(
        "let columns = View::new(b\"abcd\", [2, 2])?.lazy().transpose();\n",
        "assert_eq!(columns.to_array()?.as_slice(), b\"acbd\");"
    )]
    pub fn transpose(&self) -> Self {
        self.with(self.chain.transpose())
    }

    /// Adds a border of `widths[k]` items before and after each axis, or of one pair of widths
    /// around all axes. A constant border holds `T::default()`.
    #[doc = example!(
        "let padded = View::new(b\"abc\", [3])?.lazy().pad([(1, 4)], PadMode::Wrap)?;\n",
        "assert_eq!(padded.to_array()?.as_slice(), b\"cabcabca\");"
    )]
    pub fn pad(&self, widths: impl AsRef<[(usize, usize)]>, mode: PadMode) -> Result<Self>
    where
        T: Default,
    {
        let value = bytemuck::bytes_of(&T::default()).to_vec();
        self.then(Operation::Pad { widths: widths.as_ref().to_vec(), mode, value })
    }

    /// As [`pad`](Self::pad), with a border that holds `value`.
    #[doc = example!(
        "let padded = View::new(b\"abc\", [3])?.lazy().pad_constant([(1, 2)], b'.')?;\n",
        "assert_eq!(padded.to_array()?.as_slice(), b\".abc..\");"
    )]
    pub fn pad_constant(&self, widths: impl AsRef<[(usize, usize)]>, value: T) -> Result<Self> {
        let (widths, value) = (widths.as_ref().to_vec(), bytemuck::bytes_of(&value).to_vec());
        self.then(Operation::Pad { widths, mode: PadMode::Constant, value })
    }

    /// As [`pad`](Self::pad), with a border that takes its items from `fill`. That broadcasts against
    /// the result, so it can hold a constant for each channel.
    #[doc = example!(
        "let (pixels, colour) = (View::new(b\"rgb\", [1, 3])?.lazy(), View::new(b\"RGB\", [3])?.lazy());\n",
        "let framed = pixels.pad_with([(1, 1), (0, 0)], &colour)?;\n",
        "assert_eq!(framed.to_array()?.as_slice(), b\"RGBrgbRGB\");"
    )]
    pub fn pad_with(&self, widths: impl AsRef<[(usize, usize)]>, fill: &Self) -> Result<Self> {
        let (widths, mut padded) = (widths.as_ref(), self.clone());
        let pad =
            Operation::Pad { widths: widths.to_vec(), mode: PadMode::Constant, value: Vec::new() };
        let (shape, _) = pad.result(self.shape(), Self::OPAQUE)?;
        let mut fill = fill.broadcast(&shape).map_err(|error| error.during("pad"))?;
        // Each axis's borders span the axes after it, and only the middle of those before it.
        let mut borders = Vec::new();
        for (axis, (&size, &(before, after))) in
            self.shape().iter().zip(widths.iter().cycle()).enumerate()
        {
            if before + after > 0 {
                borders.push((
                    axis,
                    fill.crop(axis, 0, before)?,
                    fill.crop(axis, before + size, after)?,
                ));
                fill = fill.crop(axis, before, size)?;
            }
        }
        for (axis, front, back) in borders.into_iter().rev() {
            padded = Self::concatenate([front, padded, back], axis)?;
        }
        Ok(padded)
    }

    /// Joins parts of one rank along a new axis. Each axis of each part is padded at its end with
    /// `value`, to the longest size among them.
    #[doc = example!(
        "let words = [View::new(b\"a\", [1])?.lazy(), View::new(b\"the\", [3])?.lazy()];\n",
        "assert_eq!(Lazy::stack_padded(words, 0, b'.')?.to_array()?.as_slice(), b\"a..the\");"
    )]
    pub fn stack_padded(
        parts: impl IntoIterator<Item = Self>,
        axis: usize,
        value: T,
    ) -> Result<Self> {
        Self::join(parts, |chains| {
            Chain::stack_padded(chains, signed(axis), bytemuck::bytes_of(&value))
        })
    }

    /// Joins parts of one shape along a new axis.
    #[doc = example!(
        "let parts = [View::new(b\"ab\", [2])?.lazy(), View::new(b\"AB\", [2])?.lazy()];\n",
        "assert_eq!(Lazy::stack(parts, 1)?.to_array()?.as_slice(), b\"aAbB\");"
    )]
    pub fn stack(parts: impl IntoIterator<Item = Self>, axis: usize) -> Result<Self> {
        Self::join(parts, |chains| Chain::stack(chains, signed(axis)))
    }

    /// Joins parts along an axis. Their other sizes must agree.
    #[doc = example!(
        "let parts = [View::new(b\"ab\", [2])?.lazy(), View::new(b\"C\", [1])?.lazy()];\n",
        "assert_eq!(Lazy::concatenate(parts, 0)?.to_array()?.as_slice(), b\"abC\");"
    )]
    pub fn concatenate(parts: impl IntoIterator<Item = Self>, axis: usize) -> Result<Self> {
        Self::join(parts, |chains| Chain::concatenate(chains, signed(axis)))
    }

    fn join(
        parts: impl IntoIterator<Item = Self>,
        join: impl FnOnce(Vec<Chain>) -> Result<Chain>,
    ) -> Result<Self> {
        let mut gaps_are_lent = true;
        let parts = parts.into_iter().inspect(|part| gaps_are_lent &= part.gaps_are_lent);
        let chain = join(parts.map(|part| part.chain).collect())?;
        Ok(Self { chain, gaps_are_lent, borrow: PhantomData })
    }

    /// Converts the items to `U`, by the rules of [`Astype`].
    #[doc = example!(
        "let whole = View::new(&[1.9_f32, -7.0], [2])?.lazy().astype::<u8>()?;\n",
        "assert_eq!(whole.to_array()?.as_slice(), [1, 0]);"
    )]
    pub fn astype<U: Numeric>(&self) -> Result<Lazy<'a, U>>
    where
        T: Numeric,
    {
        self.astype_with(|astype| astype)
    }

    /// As [`astype`](Self::astype), with the scale, bias or saturation that `choose` adds.
    #[doc = example!(
        "let shades = View::new(&[0.5_f32, 2.0], [2])?.lazy();\n",
        "let bytes = shades.astype_with::<u8>(|astype| astype.scale(255.0).saturate(true))?;\n",
        "assert_eq!(bytes.to_array()?.as_slice(), [128, 255]);"
    )]
    pub fn astype_with<U: Numeric>(
        &self,
        choose: impl FnOnce(Astype) -> Astype,
    ) -> Result<Lazy<'a, U>>
    where
        T: Numeric,
    {
        // The type is set again, since `choose` may return any conversion at all.
        let astype = Astype { dtype: U::NUMBER.into(), ..choose(Astype::new(U::NUMBER)) };
        let converted = self.chain.with_dtype(T::NUMBER.into())?.then(Operation::Astype(astype))?;
        Ok(self.with(converted.with_dtype(Lazy::<U>::OPAQUE)?))
    }

    /// Copies each item of the result to the same index of `destination`, which has its shape.
    #[doc = example!(
        "let mut canvas = *b\"....\";\n",
        "let mut even = ViewMut::new(&mut canvas, [4])?.subsample(0, 2)?;\n",
        "View::new(b\"ab\", [2])?.lazy().flip(0)?.copy_to(&mut even)?;\n",
        "assert_eq!(&canvas, b\"b.a.\");"
    )]
    pub fn copy_to(&self, destination: &mut ViewMut<'_, T>) -> Result<()> {
        self.copy_to_with(destination, Options::new())
    }

    /// [`copy_to`](Self::copy_to), with a choice of threads and kernels.
    #[doc = example!(
        "let mut rolled = Array::filled([3], 0)?;\n",
        "let lazy = View::new(&[1, 2, 3], [3])?.lazy().roll(1, 0)?;\n",
        "lazy.copy_to_with(&mut rolled.view_mut(), Options::new().threads(1))?;\n",
        "assert_eq!(rolled.as_slice(), [3, 1, 2]);"
    )]
    pub fn copy_to_with(&self, destination: &mut ViewMut<'_, T>, options: Options) -> Result<()> {
        // SAFETY: a writable view has its items to itself.
        unsafe { self.write(destination.memory.at(0), destination.layout(), options) }
            .map_err(|error| error.during("copy"))
    }

    /// # Safety
    ///
    /// Counted from `origin`, each position of `layout` can be written, and nothing else reads it.
    pub(super) unsafe fn write(
        &self,
        origin: *mut T,
        layout: &Layout,
        options: Options,
    ) -> Result<()> {
        let options = options.load_gaps(self.gaps_are_lent && options.loads_gaps());
        let plan = Plan::for_one_call(&self.chain, &layout.in_bytes(size_of::<T>())?, options)?;
        let address = |source: &Chain| with_exposed_provenance::<u8>(source.address());
        let sources: SmallVec<[_; 8]> = self.chain.sources().into_iter().map(address).collect();
        // SAFETY: the sources' items are borrowed, and their gaps too if the options say so. A run
        // writes whole items, each of which is a valid `T`.
        unsafe { plan.run_raw_lists(&sources, &[origin.cast()]) }
    }
}

/// Each is listed with its example: a shape for the letters `abcdef`, arguments, and the result.
macro_rules! lazy_operations {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $kind:ty),*), $shape:literal $call:literal => $items:literal
        $(, $operation:expr)?;)*) => {
        impl<T: NoUninit> Lazy<'_, T> {$(
            lazy_operations!(@one $(#[$doc])* $name($($argument: $kind),*), $shape $call $items $(, $operation)?);
        )*}
    };
    (@one $name:ident($($argument:ident: $kind:ty),*), $shape:literal $call:literal $items:literal) => {
        #[doc = concat!("The items under [`Layout::", stringify!($name), "`].")]
        #[doc = lazy_operations!(@example $name $shape $call $items)]
        pub fn $name(&self, $($argument: $kind),*) -> Result<Self> {
            Ok(self.with(self.chain.view(|layout| layout.$name($($argument),*))?))
        }
    };
    (@one $(#[$doc:meta])+ $name:ident($($argument:ident: $kind:ty),*), $shape:literal $call:literal $items:literal, $operation:expr) => {
        $(#[$doc])+
        #[doc = lazy_operations!(@example $name $shape $call $items)]
        pub fn $name(&self, $($argument: $kind),*) -> Result<Self> {
            self.then($operation)
        }
    };
    (@example $name:ident $shape:literal $call:literal $items:literal) => {
        example!(
            "let lazy = View::new(b\"abcdef\", ", $shape, ")?.lazy().", stringify!($name), $call, "?;\n",
            "assert_eq!(lazy.to_array()?.as_slice(), b\"", $items, "\");"
        )
    };
}

lazy_operations! {
    fn crop(axis: usize, skip: usize, keep: usize), "[2, 3]" "(1, 1, 2)" => "bcef";
    fn subsample(axis: usize, stride: usize), "[2, 3]" "(1, 2)" => "acdf";
    fn flip(axis: usize), "[2, 3]" "(1)" => "cbafed";
    fn swap_indices(first: usize, second: usize, count: usize), "[2, 3]" "(0, 1, 1)" => "adbecf";
    fn flip_indices(first: usize, last: usize), "[2, 3]" "(0, 1)" => "adbecf";
    fn select(axes: impl AsRef<[usize]>, indices: impl AsRef<[usize]>),
        "[2, 3]" "([1], [2])" => "cf";
    fn diagonal(along: usize, across: usize), "[2, 3]" "(0, 1)" => "abef";
    fn offset_diagonal(offset: isize, first: usize, second: usize), "[2, 3]" "(1, 0, 1)" => "bf";
    fn chop(axis: usize, length: usize, onto: usize), "[6, 1]" "(0, 2, 1)" => "acebdf";
    fn permute(axes: impl AsRef<[usize]>), "[2, 3]" "([1, 0])" => "adbecf";
    fn insert_axis(axis: usize), "[6]" "(0)" => "abcdef";
    fn remove_axis(axis: usize), "[1, 6]" "(0)" => "abcdef";
    fn slice(slices: impl AsRef<[Slice]>), "[6]" "([Slice::every(-2)])" => "fdb";
    fn reshape(shape: impl AsRef<[usize]>), "[6]" "([3, 2])" => "abcdef";
    fn replicate(axis: usize, size: usize), "[6, 1]" "(1, 2)" => "aabbccddeeff";
    fn broadcast(shape: impl AsRef<[usize]>), "[6]" "([2, 6])" => "abcdefabcdef";
    fn windows(axis: usize, length: usize, stride: usize), "[6]" "(0, 4, 2)" => "abcdcdef";

    /// The items under [`Layout::tile`].
    fn tile(counts: impl AsRef<[usize]>), "[2, 3]" "([1, 2])" => "abcabcdefdef",
        Operation::Tile(counts.as_ref().to_vec());
    /// The items under [`Layout::stretch`].
    fn stretch(factors: impl AsRef<[usize]>), "[6]" "([2])" => "aabbccddeeff",
        Operation::Stretch(factors.as_ref().to_vec());
    /// The items under [`Layout::rebin`].
    fn rebin(shape: impl AsRef<[usize]>), "[2, 3]" "([4, 1])" => "aadd",
        Operation::Rebin(shape.as_ref().to_vec());
    /// The items under [`Layout::rearrange`].
    fn rearrange(pattern: &Pattern), "[2, 3]" "(&\"h w -> (w h)\".parse()?)" => "adbecf",
        Operation::Pattern(pattern.clone());
    /// Shifts the items along `axis`, and round its end: `new[i] = old[(i - shift) mod size]`.
    fn roll(shift: isize, axis: usize), "[2, 3]" "(1, 1)" => "cabfde",
        Operation::Roll { shifts: vec![shift], axes: Some(vec![signed(axis)]) };
    /// Picks indices of `axis`, in any order and as often as wanted: `new[i] = old[indices[i]]`.
    fn take(indices: impl AsRef<[usize]>, axis: usize), "[2, 3]" "([2, 0, 0], 1)" => "caafdd",
        Operation::Take { indices: all_signed(indices.as_ref()), axis: Some(signed(axis)) };
    /// Has index `i` of `axis` `counts[i]` times. One count applies to every index.
    fn repeat(counts: impl AsRef<[usize]>, axis: usize), "[2, 3]" "([2, 0, 1], 1)" => "aacddf",
        Operation::Repeat { counts: all_signed(counts.as_ref()), axis: Some(signed(axis)) };
}
