//! Copies to and from arrays that other code keeps behind pointers.
//!
//! Each block is one run of a plan. Where the other side's fastest axis is one that the table has
//! as pointers, as when channels are interleaved, that would pass over its memory once for each
//! block. Pieces of several blocks then go through a dense stage, which the kernels can transpose.

use std::ffi::c_void;
use std::ops::ControlFlow;

use bytemuck::NoUninit;
use smallvec::smallvec;

use crate::allocate::reserve;
use crate::array::{View, ViewMut};
use crate::error::{Result, ensure, fault};
use crate::layout::{Direction, Layout, Order, PerAxis, count_items, enumerate};
use crate::plan::Options;
use crate::run::Plan;

/// The stage stays in the second-level cache.
const STAGE_BYTES: usize = 128 << 10;
/// The most blocks in the stage at once.
const STAGE_BLOCKS: usize = 64;

/// An array that other code keeps behind pointers, such as an image's rows or a sound's channels.
///
/// Its first `levels` axes are pointers, and each pointer of the last level leads to a block that
/// holds the other axes in C order. So a `T **` has one level. Indices start at 0, and the shape is
/// that of the view on the other side of the copy.
#[derive(Clone, Copy, Debug)]
pub struct ForeignTable {
    root: *const c_void,
    levels: usize,
}

impl ForeignTable {
    /// The table whose outermost pointers are at `root`. With no levels, the items are there.
    pub fn new(root: *const c_void, levels: usize) -> Self {
        Self { root, levels }
    }

    /// Copies each item of the table to the same index of `destination`. A null pointer at any
    /// level is refused before anything is written. An empty copy follows no pointer.
    ///
    /// # Safety
    ///
    /// Each pointer is null or leads to as many pointers, or valid items, as the shape says. None
    /// of them is an item of `destination`, and nothing changes them during the call.
    pub unsafe fn copy_to<T: NoUninit>(
        self,
        destination: &mut ViewMut<'_, T>,
        options: Options,
    ) -> Result<()> {
        let (origin, size) = (destination.origin_mut().cast(), size_of::<T>());
        // SAFETY: the view's items can be written, and the table meets this function's conditions.
        unsafe { self.copy_to_raw(origin, &destination.layout().in_bytes(size)?, size, options) }
    }

    /// Copies each item of `source` to the same index of the table, with the checks of
    /// [`copy_to`](Self::copy_to).
    ///
    /// # Safety
    ///
    /// Each pointer is null or leads to as many pointers, or writable items, as the shape says.
    /// The blocks overlap neither the pointers nor `source`, and nothing else uses them meanwhile.
    pub unsafe fn copy_from<T: NoUninit>(
        self,
        source: &View<'_, T>,
        options: Options,
    ) -> Result<()> {
        let (layout, options) =
            (source.layout().in_bytes(size_of::<T>())?, options.load_gaps(false));
        // SAFETY: the view's items can be read, and the table meets this function's conditions.
        unsafe { self.copy_from_raw(source.origin().cast(), &layout, size_of::<T>(), options) }
    }

    /// [`copy_to`](Self::copy_to) for items of `item_size` bytes, under a layout whose positions
    /// count bytes from `origin`. It must pass [`Layout::check_writable`].
    ///
    /// # Safety
    ///
    /// As `copy_to` for the table, and as [`Plan::run_raw`] for the destination.
    ///
    /// ```
    /// # use restride::{internal::ForeignTable, Layout, Options};
    /// let rows = [b"ab".as_ptr(), b"cd".as_ptr()];
    /// let (table, mut items) = (ForeignTable::new(rows.as_ptr().cast(), 1), [0_u8; 4]);
    /// let columns = Layout::fortran_order([2, 2])?;
    /// unsafe { table.copy_to_raw(items.as_mut_ptr(), &columns, 1, Options::new())? };
    /// assert_eq!(&items, b"acbd");
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub unsafe fn copy_to_raw(
        self,
        origin: *mut u8,
        layout: &Layout,
        item_size: usize,
        options: Options,
    ) -> Result<()> {
        let operation = "copy_from_table";
        layout.check_writable(item_size).map_err(|error| error.during(operation))?;
        let copy = TableCopy { table: self, origin, layout, item_size, options, into_table: false };
        // SAFETY: the copy needs of the table and the layout just what this function does.
        unsafe { copy.run() }.map_err(|error| error.during(operation))
    }

    /// [`copy_from`](Self::copy_from) for items of `item_size` bytes, under a layout whose
    /// positions count bytes from `origin`.
    ///
    /// # Safety
    ///
    /// As `copy_from` for the table, and as [`Plan::run_raw`] for the source.
    ///
    /// ```
    /// # use restride::{internal::ForeignTable, Layout, Options};
    /// let (mut first, mut second) = ([0_u8; 2], [0_u8; 2]);
    /// let rows = [first.as_mut_ptr(), second.as_mut_ptr()];
    /// let table = ForeignTable::new(rows.as_ptr().cast(), 1);
    /// let columns = Layout::fortran_order([2, 2])?;
    /// unsafe { table.copy_from_raw(b"abcd".as_ptr(), &columns, 1, Options::new())? };
    /// assert_eq!((&first, &second), (b"ac", b"bd"));
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub unsafe fn copy_from_raw(
        self,
        origin: *const u8,
        layout: &Layout,
        item_size: usize,
        options: Options,
    ) -> Result<()> {
        let origin = origin.cast_mut();
        let copy = TableCopy { table: self, origin, layout, item_size, options, into_table: true };
        // SAFETY: the copy needs of the table and the layout just what this function does.
        unsafe { copy.run() }.map_err(|error| error.during("copy_to_table"))
    }

    /// The block at the first `levels` values of `index`.
    ///
    /// # Safety
    ///
    /// Each pointer on the way is null, or leads to more pointers than its index.
    unsafe fn block(self, index: &[usize]) -> Result<*mut u8> {
        let mut pointer = self.root.cast_mut();
        for depth in 0..=self.levels {
            if pointer.is_null() {
                let path: String = index[..depth].iter().map(|at| format!("[{at}]")).collect();
                return Err(fault!("table", Argument, "table{path} is a null pointer"));
            }
            if depth < self.levels {
                // SAFETY: `pointer` is not null, so it leads to more pointers than this index.
                pointer = unsafe { *pointer.cast::<*mut c_void>().add(index[depth]) };
            }
        }
        Ok(pointer.cast())
    }
}

/// Calls `visit` with each index tuple of `layout` and its position, until it fails.
fn each_index(layout: &Layout, mut visit: impl FnMut(&[usize], usize) -> Result<()>) -> Result<()> {
    let flow = enumerate([layout], Order::C, Direction::Forward, |index, [position]| {
        visit(index, position).err().map_or(ControlFlow::Continue(()), ControlFlow::Break)
    })?;
    flow.break_value().map_or(Ok(()), Err)
}

/// A copy between a table and a layout that counts bytes. Its `unsafe` methods need what
/// [`ForeignTable::copy_to_raw`] or [`ForeignTable::copy_from_raw`] does.
struct TableCopy<'a> {
    table: ForeignTable,
    origin: *mut u8,
    layout: &'a Layout,
    item_size: usize,
    options: Options,
    into_table: bool,
}

impl TableCopy<'_> {
    unsafe fn run(&self) -> Result<()> {
        let (shape, steps, levels) = (self.layout.shape(), self.layout.steps(), self.table.levels);
        let rank = shape.len();
        ensure!(levels <= rank, "table", Shape, "{levels} levels are too many for rank {rank}");
        if count_items("table", shape)? == 0 || self.item_size == 0 {
            return Ok(());
        }
        let blocks = Layout::from_steps(&shape[..levels], &steps[..levels])?;
        // SAFETY: the indices are within the shape.
        each_index(&blocks, |index, _| unsafe { self.table.block(index) }.map(drop))?;

        let fastest = (0..rank).filter(|&axis| steps[axis] != 0);
        match fastest.min_by_key(|&axis| steps[axis].unsigned_abs()) {
            Some(axis) if axis < levels && self.item_size <= STAGE_BYTES / STAGE_BLOCKS => {
                // SAFETY: the table and the layout are those of this copy, and no block is null.
                unsafe { self.through_stage(axis) }
            }
            // SAFETY: as in the other arm.
            _ => unsafe { self.block_by_block(&blocks) },
        }
    }

    /// `blocks` has the first `levels` axes of the layout, and its lowest position is 0.
    unsafe fn block_by_block(&self, blocks: &Layout) -> Result<()> {
        let (shape, steps, levels) = (self.layout.shape(), self.layout.steps(), self.table.levels);
        let inside = Layout::from_steps(&shape[levels..], &steps[levels..])?;
        let plan = self.plan(&inside)?;
        let lowest = self.origin.wrapping_add(self.layout.base() - blocks.base() - inside.base());
        // SAFETY: `blocks` and `inside` add up to the layout, and a block is dense.
        each_index(blocks, |index, position| unsafe {
            self.run_plan(&plan, lowest.wrapping_add(position), self.table.block(index)?)
        })
    }

    /// Copies tiles that hold one run of items from each of several blocks along axis `across`.
    unsafe fn through_stage(&self, across: usize) -> Result<()> {
        let (shape, levels) = (self.layout.shape(), self.table.levels);
        let mut full: PerAxis<usize> = smallvec![1; shape.len()];
        full[across] = shape[across].min(STAGE_BLOCKS);
        let mut room = STAGE_BYTES / (full[across] * self.item_size);
        for axis in (levels..shape.len()).rev() {
            full[axis] = shape[axis].min(room);
            room /= full[axis];
        }
        let mut stage = reserve::<u8>("table", count_items("table", &full)? * self.item_size)?;
        let stage = stage.as_mut_ptr();
        let in_block = self.dense(&shape[levels..])?;
        let grid: PerAxis<_> =
            shape.iter().zip(&full).map(|(size, &by)| size.div_ceil(by)).collect();

        each_index(&Layout::c_order(grid)?, |cell, _| {
            let mut index: PerAxis<_> = cell.iter().zip(&full).map(|(nth, by)| nth * by).collect();
            let sizes: PerAxis<_> =
                (0..shape.len()).map(|axis| full[axis].min(shape[axis] - index[axis])).collect();
            let tile = Layout::new(&sizes, self.layout.steps(), self.layout.position(&index)?)?;
            let (plan, skipped) = (self.plan(&tile)?, in_block.position(&index[levels..])?);
            let run = count_items("table", &sizes[levels..])? * self.item_size;
            // SAFETY: the tile is part of the layout, and fits the stage. Only the outermost axis
            // of a run with several indices is cut short, so a run is contiguous in its block.
            unsafe {
                if self.into_table {
                    self.run_plan(&plan, self.origin, stage)?;
                }
                for nth in 0..sizes[across] {
                    let (items, staged) =
                        (self.table.block(&index)?.add(skipped), stage.add(nth * run));
                    let (from, to) =
                        if self.into_table { (staged, items) } else { (items, staged) };
                    to.copy_from_nonoverlapping(from, run);
                    index[across] += 1;
                }
                if !self.into_table {
                    self.run_plan(&plan, self.origin, stage)?;
                }
            }
            Ok(())
        })
    }

    fn dense(&self, shape: &[usize]) -> Result<Layout> {
        Layout::c_order(shape)?.in_bytes(self.item_size)
    }

    /// Plans the copy between `strided` and dense items, in this copy's direction.
    fn plan(&self, strided: &Layout) -> Result<Plan> {
        let dense = self.dense(strided.shape())?;
        let (from, to) = if self.into_table { (strided, &dense) } else { (&dense, strided) };
        Plan::with_byte_steps(from, to, self.item_size, self.options)
    }

    unsafe fn run_plan(&self, plan: &Plan, strided: *mut u8, dense: *mut u8) -> Result<()> {
        let (from, to) = if self.into_table { (strided, dense) } else { (dense, strided) };
        // SAFETY: each address is position 0 of its side of the plan, whose items are this copy's.
        unsafe { plan.run_raw(from, to) }
    }
}
