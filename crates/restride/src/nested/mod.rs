//! Layouts whose axes are each made of several (size, step) parts.

mod rearrange;
mod replicate;

use crate::error::Result;
use crate::layout::{Axis, Layout, PerAxis, check_shape, count_items, merge_axes};

/// A layout to copy from, in which an axis may be several (size, step) parts that act as one.
///
/// A tiled axis is a part of step 0 outside the original axis, and a stretched axis has one inside
/// it. Steps alone cannot say either, but a copy takes them in the same single pass.
///
/// ```
/// use restride::Layout;
///
/// let source = Layout::c_order([2])?.stretch([2])?.tile([2])?;
/// assert_eq!(source.shape(), [8]);
/// assert!(source.parts().positions().eq([0, 0, 1, 1, 0, 0, 1, 1]));
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use = "an operation returns its result, and changes nothing in place"]
pub struct NestedLayout {
    /// Holds at most `isize::MAX` items.
    shape: PerAxis<usize>,
    /// Each size in `shape` is the product of a run of these axes. None has size 1, so they stay
    /// within the limit on rank. With no items there is one, of size 0.
    parts: Layout,
}

/// One axis of a [`NestedLayout`], with its outermost part first.
#[derive(Clone)]
struct NestedAxis {
    size: usize,
    /// Meaningless if the layout is empty.
    parts: PerAxis<Axis>,
}

impl NestedAxis {
    fn unit() -> Self {
        Self { size: 1, parts: PerAxis::new() }
    }
}

impl NestedLayout {
    /// The nested form of a plain layout. It fails if the number of items overflows.
    pub fn new(layout: &Layout) -> Result<Self> {
        Self::assemble("layout", layout.nested_axes(), layout.base())
    }

    fn assemble(
        operation: &'static str,
        axes: impl IntoIterator<Item = NestedAxis>,
        base: usize,
    ) -> Result<Self> {
        let axes: PerAxis<NestedAxis> = axes.into_iter().collect();
        let shape: PerAxis<usize> = axes.iter().map(|axis| axis.size).collect();
        check_shape(operation, &shape)?;
        let parts = match count_items(operation, &shape)? {
            0 => Layout::c_order([0])?,
            _ => {
                let parts = axes.iter().flat_map(|axis| merge_axes(axis.parts.iter().copied()));
                Layout::from_axes(operation, parts, base)?
            }
        };
        Ok(Self { shape, parts })
    }

    /// Takes a checked shape, and parts that keep the promise on [`Self::parts`] and are merged.
    pub(crate) fn from_parts(
        operation: &'static str,
        shape: PerAxis<usize>,
        parts: PerAxis<Axis>,
        base: usize,
    ) -> Result<Self> {
        Ok(Self { shape, parts: Layout::from_axes(operation, parts, base)? })
    }

    fn nested_axes(&self) -> impl Iterator<Item = NestedAxis> {
        let mut unused = self.parts.axes().filter(|&(size, _)| size > 0);
        self.shape.iter().map(move |&size| {
            let (mut parts, mut covered) = (PerAxis::new(), 1);
            while covered < size
                && let Some(part) = unused.next()
            {
                covered *= part.0;
                parts.push(part);
            }
            NestedAxis { size, parts }
        })
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of index tuples.
    pub fn item_count(&self) -> usize {
        self.parts.shape().iter().product()
    }

    /// A plain layout, of another shape, that visits the same positions in the same C order. Each
    /// size of this layout is the product of a run of its sizes.
    ///
    /// ```
    /// # use restride::Layout;
    /// assert_eq!(Layout::c_order([2, 3])?.tile([1, 2])?.parts(), &Layout::new([2, 2, 3], [3, 0, 1], 0)?);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn parts(&self) -> &Layout {
        &self.parts
    }

    /// The plain layout of the same shape and positions, if there is one.
    ///
    /// ```
    /// # use restride::Layout;
    /// let row = Layout::c_order([1, 3])?;
    /// assert_eq!(row.tile([2, 1])?.to_layout(), Some(row.replicate(0, 2)?));
    /// assert_eq!(row.tile([1, 2])?.to_layout(), None);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn to_layout(&self) -> Option<Layout> {
        self.parts.with_one_part_each(&self.parts.axes().collect::<PerAxis<_>>(), &self.shape)
    }

    /// The same layout with positions that count bytes, for items of `item_size` bytes.
    pub fn in_bytes(&self, item_size: usize) -> Result<Self> {
        let parts = self.parts.in_bytes(item_size)?;
        Self { shape: self.shape.clone(), parts }.merged("in_bytes")
    }

    /// Restores the unique form, in which no two parts of an axis could be one.
    fn merged(&self, operation: &'static str) -> Result<Self> {
        Self::assemble(operation, self.nested_axes(), self.parts.base())
    }
}

impl Layout {
    fn nested_axes(&self) -> impl Iterator<Item = NestedAxis> {
        self.axes().map(|axis| NestedAxis { size: axis.0, parts: PerAxis::from_slice(&[axis]) })
    }
}

/// What a [`Plan`](crate::Plan) can copy from: a [`Layout`] or a [`NestedLayout`].
pub trait SourceLayout: sealed::ShapeAndParts {}

impl SourceLayout for Layout {}
impl SourceLayout for NestedLayout {}

pub(crate) mod sealed {
    use super::{Layout, NestedLayout};

    pub trait ShapeAndParts {
        /// The shape, and a layout whose axes, in runs, make up that shape's.
        fn shape_and_parts(&self) -> (&[usize], &Layout);
    }

    impl ShapeAndParts for Layout {
        #[inline]
        fn shape_and_parts(&self) -> (&[usize], &Layout) {
            (self.shape(), self)
        }
    }

    impl ShapeAndParts for NestedLayout {
        #[inline]
        fn shape_and_parts(&self) -> (&[usize], &Layout) {
            (&self.shape, &self.parts)
        }
    }
}
