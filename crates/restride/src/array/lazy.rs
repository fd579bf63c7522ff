//! Borrowed items under a chain of operations.

use std::fmt;
use std::marker::PhantomData;
use std::ptr::with_exposed_provenance;

use bytemuck::NoUninit;
use smallvec::SmallVec;

use super::{Array, Memory, View, check_fits};
use crate::chain::{Chain, IndexList, Link, Operation, PadMode};
use crate::error::{Result, ensure};
use crate::item::{Astype, Dtype, Numeric};
use crate::layout::{Layout, check_axis};
use crate::nested::NestedLayout;
use crate::plan::Options;
use crate::run::{Plan, copy_once};

/// Borrowed items and what is to be done to them, in any order. Nothing moves until the result is
/// copied, and then the data moves once.
///
/// It has a view's operations, and ones that no layout can say: padding, rolling, taking, joining
/// and converting. Unlike a view's, none of its operations fails with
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
    /// Whether the chain is one source, or a reshape of one that only merges neighbouring axes.
    is_one_layout: bool,
    borrow: PhantomData<&'a T>,
}

impl<T> Clone for Lazy<'_, T> {
    fn clone(&self) -> Self {
        Self { chain: self.chain.clone(), ..*self }
    }
}

impl<T> fmt::Debug for Lazy<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lazy").field("shape", &self.chain.shape()).finish_non_exhaustive()
    }
}

impl<'a, T: NoUninit> View<'a, T> {
    /// Starts a chain of operations.
    pub fn lazy(&self) -> Lazy<'a, T> {
        // SAFETY: a view shares its items for `'a`.
        let lazy = unsafe { Lazy::over(self.memory, self.layout()) };
        lazy.expect("a view's items lie in one allocation, and their count fits")
    }

    /// A new array in C order that has index `i` of `axis` `counts[i]` times, as NumPy's `repeat`.
    /// Unlike [`Lazy::repeat`], it does not copy the counts.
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

impl<'a, T> Lazy<'a, T> {
    /// The same sources under `chain`, which must give valid items of `U`.
    fn with<U>(&self, chain: Chain) -> Lazy<'a, U> {
        Lazy { chain, gaps_are_lent: self.gaps_are_lent, is_one_layout: false, borrow: PhantomData }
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
    /// The positions of `items` that a nested layout reaches.
    pub fn with_layout(items: &'a [T], layout: &NestedLayout) -> Result<Self> {
        check_fits(layout.parts(), items.len())?;
        // SAFETY: the layout stays within the slice.
        unsafe { Self::nested(Memory::of_slice(items.into()), layout) }
    }

    /// # Safety
    ///
    /// Each position of `layout` holds a `T` that nothing changes during `'a`.
    unsafe fn over(memory: Memory<T>, layout: &Layout) -> Result<Self> {
        let (address, gaps_are_lent) = (memory.at(0).expose_provenance(), memory.gaps_are_lent);
        let chain = Chain::at_address(address, layout.in_bytes(size_of::<T>())?, Self::OPAQUE)?;
        Ok(Self { chain, gaps_are_lent, is_one_layout: true, borrow: PhantomData })
    }

    /// # Safety
    ///
    /// As [`over`](Self::over).
    pub(super) unsafe fn nested(memory: Memory<T>, layout: &NestedLayout) -> Result<Self> {
        // SAFETY: the parts have the layout's positions.
        let parts = unsafe { Self::over(memory, layout.parts())? };
        let merged = parts.then(Operation::Reshape(all_signed(layout.shape())))?;
        Ok(Self { is_one_layout: true, ..merged })
    }

    const OPAQUE: Dtype = Dtype::opaque(size_of::<T>());

    /// `operation` must keep each item a valid `T`.
    pub(super) fn then(&self, operation: Operation) -> Result<Self> {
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
    ///
    /// ```
    /// # use restride::*;
    /// let plan = View::new(b"ab", [2])?.lazy().flip(0)?.chain().plan(Options::new())?;
    /// let mut reversed = [0; 2];
    /// plan.run_bytes(b"cd", &mut reversed)?;
    /// assert_eq!(reversed, *b"dc");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn chain(&self) -> &Chain {
        &self.chain
    }

    /// The items under [`Layout::transpose`].
    pub fn transpose(&self) -> Self {
        self.with(self.chain.transpose())
    }

    /// Adds a border of `widths[k]` items before and after each axis, or of one pair of widths
    /// around all axes. A constant border holds `T::default()`.
    pub fn pad(&self, widths: impl AsRef<[(usize, usize)]>, mode: PadMode) -> Result<Self>
    where
        T: Default,
    {
        let value = bytemuck::bytes_of(&T::default()).to_vec();
        self.then(Operation::Pad { widths: widths.as_ref().to_vec(), mode, value })
    }

    /// As [`pad`](Self::pad), with a border that holds `value`.
    pub fn pad_constant(&self, widths: impl AsRef<[(usize, usize)]>, value: T) -> Result<Self> {
        let (widths, value) = (widths.as_ref().to_vec(), bytemuck::bytes_of(&value).to_vec());
        self.then(Operation::Pad { widths, mode: PadMode::Constant, value })
    }

    /// As [`pad`](Self::pad), with a constant for each index that `axis` has in the result.
    ///
    /// ```
    /// let pixels = restride::View::new(b"rgb", [1, 3])?.lazy();
    /// let framed = pixels.pad_channels([(1, 1), (0, 0)], 1, b"RGB")?;
    /// assert_eq!(framed.to_array()?.as_slice(), b"RGBrgbRGB");
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn pad_channels(
        &self,
        widths: impl AsRef<[(usize, usize)]>,
        axis: usize,
        values: &[T],
    ) -> Result<Self> {
        let values = Vec::from_iter(values.iter().flat_map(bytemuck::bytes_of).copied());
        Ok(self.with(self.chain.pad_channels(widths.as_ref(), signed(axis), &values)?))
    }

    /// Shifts the items along `axis`, and round its end: `new[i] = old[(i - shift) mod size]`.
    pub fn roll(&self, shift: isize, axis: usize) -> Result<Self> {
        self.then(Operation::Roll { shifts: vec![shift], axes: Some(vec![signed(axis)]) })
    }

    /// Picks indices of `axis`, in any order and as often as wanted: `new[i] = old[indices[i]]`.
    pub fn take(&self, indices: impl AsRef<[usize]>, axis: usize) -> Result<Self> {
        self.then(Operation::Take {
            indices: all_signed(indices.as_ref()),
            axis: Some(signed(axis)),
        })
    }

    /// Has index `i` of `axis` `counts[i]` times. One count applies to every index.
    pub fn repeat(&self, counts: impl AsRef<[usize]>, axis: usize) -> Result<Self> {
        self.then(Operation::Repeat {
            counts: all_signed(counts.as_ref()),
            axis: Some(signed(axis)),
        })
    }

    /// Joins parts of one rank along a new axis. Each axis of each part is padded at its end with
    /// `value`, to the longest size among them.
    ///
    /// ```
    /// # use restride::*;
    /// let words = [View::new(b"a", [1])?.lazy(), View::new(b"the", [3])?.lazy()];
    /// assert_eq!(Lazy::stack_padded(words, 0, b'.')?.to_array()?.as_slice(), b"a..the");
    /// # Ok::<(), Error>(())
    /// ```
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
    pub fn stack(parts: impl IntoIterator<Item = Self>, axis: usize) -> Result<Self> {
        Self::join(parts, |chains| Chain::stack(chains, signed(axis)))
    }

    /// Joins parts along an axis. Their other sizes must agree.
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
        Ok(Self { chain, gaps_are_lent, is_one_layout: false, borrow: PhantomData })
    }

    /// Converts the items to `U`, by the rules of [`Astype`].
    pub fn astype<U: Numeric>(&self) -> Result<Lazy<'a, U>>
    where
        T: Numeric,
    {
        self.astype_with(|astype| astype)
    }

    /// As [`astype`](Self::astype), with the scale, bias or saturation that `choose` adds.
    ///
    /// ```
    /// # use restride::*;
    /// let shades = View::new(&[0.5_f32, 2.0], [2])?.lazy();
    /// let bytes = shades.astype_with::<u8>(|astype| astype.scale(255.0).saturate(true))?;
    /// assert_eq!(bytes.to_array()?.as_slice(), [128, 255]);
    /// # Ok::<(), Error>(())
    /// ```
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
        let address = |source: &Chain| with_exposed_provenance::<u8>(source.address());
        let first = if let Link::Then(input, _) = self.chain.link() { input } else { &self.chain };
        if let (true, Link::Source(parts)) = (self.is_one_layout, first.link()) {
            let (from, to) = ((address(first), self.shape(), parts, 1), (origin.cast(), layout));
            // SAFETY: the parts make up the shape. The two sides are as for a plan, below.
            return unsafe { copy_once(from, to, size_of::<T>(), options) };
        }
        let plan = Plan::for_one_call(&self.chain, &layout.in_bytes(size_of::<T>())?, options)?;
        let sources: SmallVec<[_; 8]> = self.chain.sources().into_iter().map(address).collect();
        // SAFETY: the sources' items are borrowed, and their gaps too if the options say so. A run
        // writes whole items, each of which is a valid `T`.
        unsafe { plan.run_raw_lists(&sources, &[origin.cast()]) }
    }
}
