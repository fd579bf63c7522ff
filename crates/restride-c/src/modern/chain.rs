//! Chains: whole jobs, described without their data.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use restride::{Chain, Dtype, Layout, Operation, PadMode};

use super::arguments::{
    check_item_size, copied, per_axis, required, signed_axis, store_handle, values,
};
use super::astype::{self, AstypeOptions};
use super::layout::LayoutHandle;
use super::pattern::PatternHandle;
use super::status::{Failure, Result, Status, guard};

/// The modes of restride_chain_pad, as in NumPy. Padding a b c by two in front gives 0 0 a b c for
/// the constant 0, and then a a a b c, c b a b c, b a a b c and b c a b c.
pub const RESTRIDE_PAD_CONSTANT: c_int = 0;
pub const RESTRIDE_PAD_EDGE: c_int = 1;
pub const RESTRIDE_PAD_REFLECT: c_int = 2;
pub const RESTRIDE_PAD_SYMMETRIC: c_int = 3;
pub const RESTRIDE_PAD_WRAP: c_int = 4;

/// One or more sources and the operations on them, which a plan then does together. It holds no
/// data.
#[derive(Clone)]
pub struct ChainHandle(pub(super) Chain);

/// Merges the parts of a nested layout's axes, which the chain has as axes of their own.
fn with_shape_of(chain: Chain, layout: &LayoutHandle) -> Result<Chain> {
    Ok(match layout {
        LayoutHandle::Plain(_) => chain,
        LayoutHandle::Nested(layout) => chain
            .then(Operation::Reshape(layout.shape().iter().map(|&size| size as isize).collect()))?,
    })
}

pub(super) fn source(layout: &LayoutHandle, dtype: Dtype) -> Result<Chain> {
    with_shape_of(Chain::new(layout.parts().in_bytes(dtype.size())?, dtype)?, layout)
}

/// Adds an operation to the chain, if it fits.
fn extend(
    function: &str,
    chain: Option<&mut ChainHandle>,
    operation: impl FnOnce(&Chain) -> Result<Operation>,
) -> Status {
    guard(function, || {
        let chain = &mut required("chain", chain)?.0;
        *chain = chain.then(operation(chain)?)?;
        Ok(())
    })
}

/// # Safety
///
/// `parts` is null or leads to `count` pointers, each of them null or a chain.
unsafe fn chains(parts: *const *const ChainHandle, count: usize) -> Result<Vec<Chain>> {
    // SAFETY: there are `count` pointers, and an optional reference is a pointer that may be null.
    let parts = unsafe { values("parts", parts.cast::<Option<&ChainHandle>>(), count) }?;
    let part = |nth: usize| Ok(required(format_args!("parts[{nth}]"), parts[nth])?.0.clone());
    (0..count).map(part).collect()
}

/// A chain with one source, whose items are numbers that lie as `layout` says.
#[unsafe(no_mangle)]
pub extern "C" fn restride_chain_new(
    layout: Option<&LayoutHandle>,
    dtype: c_int,
    result: Option<&mut MaybeUninit<*mut ChainHandle>>,
) -> Status {
    guard("restride_chain_new", || {
        store_handle(result, || {
            source(required("layout", layout)?, astype::dtype("dtype", dtype)?).map(ChainHandle)
        })
    })
}

/// restride_chain_new for items of any kind, which can be moved but not converted.
#[unsafe(no_mangle)]
pub extern "C" fn restride_chain_new_opaque(
    layout: Option<&LayoutHandle>,
    item_size: usize,
    result: Option<&mut MaybeUninit<*mut ChainHandle>>,
) -> Status {
    guard("restride_chain_new_opaque", || {
        store_handle(result, || {
            check_item_size(item_size)?;
            source(required("layout", layout)?, Dtype::opaque(item_size)).map(ChainHandle)
        })
    })
}

/// A copy of a chain, to be extended apart from it.
#[unsafe(no_mangle)]
pub extern "C" fn restride_chain_clone(
    chain: Option<&ChainHandle>,
    result: Option<&mut MaybeUninit<*mut ChainHandle>>,
) -> Status {
    guard("restride_chain_clone", || store_handle(result, || required("chain", chain).cloned()))
}

/// Frees a chain. Plans and other chains made from it stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn restride_chain_free(chain: Option<Box<ChainHandle>>) {
    drop(chain);
}

/// Joins chains of one shape and type along a new `axis`. The result has the sources of each part
/// in turn, so a chain that is given twice reads two sets of buffers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_chain_stack(
    count: usize,
    parts: *const *mut ChainHandle,
    axis: usize,
    result: Option<&mut MaybeUninit<*mut ChainHandle>>,
) -> Status {
    guard("restride_chain_stack", || {
        store_handle(result, || {
            // SAFETY: the header asks for `count` chains.
            Ok(ChainHandle(Chain::stack(
                unsafe { chains(parts.cast(), count) }?,
                signed_axis(axis),
            )?))
        })
    })
}

/// restride_chain_stack for parts that need only have one rank. Each is padded at its ends to the
/// longest size along each axis. `value` is one item of their type, or NULL for zero bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_chain_stack_padded(
    count: usize,
    parts: *const *mut ChainHandle,
    axis: usize,
    value: *const c_void,
    result: Option<&mut MaybeUninit<*mut ChainHandle>>,
) -> Status {
    guard("restride_chain_stack_padded", || {
        store_handle(result, || {
            // SAFETY: the header asks for `count` chains.
            let parts = unsafe { chains(parts.cast(), count) }?;
            let first = parts.first().filter(|_| !value.is_null());
            // SAFETY: the header asks for a whole item, if any.
            let value =
                unsafe { values("value", value.cast(), first.map_or(0, |it| it.dtype().size())) }?;
            Ok(ChainHandle(Chain::stack_padded(parts, signed_axis(axis), value)?))
        })
    })
}

/// restride_chain_stack along an `axis` that the parts have. Only its size may differ among them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_chain_concatenate(
    count: usize,
    parts: *const *mut ChainHandle,
    axis: usize,
    result: Option<&mut MaybeUninit<*mut ChainHandle>>,
) -> Status {
    guard("restride_chain_concatenate", || {
        store_handle(result, || {
            // SAFETY: the header asks for `count` chains.
            let parts = unsafe { chains(parts.cast(), count) }?;
            Ok(ChainHandle(Chain::concatenate(parts, signed_axis(axis))?))
        })
    })
}

/// The layout of the chain's result, dense in C order. It tells the shape, and is where a layout
/// for restride_chain_view starts.
#[unsafe(no_mangle)]
pub extern "C" fn restride_chain_layout(
    chain: Option<&ChainHandle>,
    result: Option<&mut MaybeUninit<*mut LayoutHandle>>,
) -> Status {
    guard("restride_chain_layout", || {
        store_handle(result, || Ok(Layout::c_order(required("chain", chain)?.0.shape())?.into()))
    })
}

/// Reads the result so far through a layout. To crop, flip or tile in the middle of a chain, do
/// that to what restride_chain_layout gives, and pass it here.
#[unsafe(no_mangle)]
pub extern "C" fn restride_chain_view(
    chain: Option<&mut ChainHandle>,
    layout: Option<&LayoutHandle>,
) -> Status {
    guard("restride_chain_view", || {
        let (chain, layout) = (&mut required("chain", chain)?.0, required("layout", layout)?);
        *chain = with_shape_of(chain.then(Operation::View(layout.parts().clone()))?, layout)?;
        Ok(())
    })
}

/// Applies a pattern.
#[unsafe(no_mangle)]
pub extern "C" fn restride_chain_rearrange(
    chain: Option<&mut ChainHandle>,
    pattern: Option<&PatternHandle>,
) -> Status {
    extend("restride_chain_rearrange", chain, |_| {
        Ok(Operation::Pattern(required("pattern", pattern)?.0.clone()))
    })
}

/// Converts the items to `dtype`. `options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_chain_astype(
    chain: Option<&mut ChainHandle>,
    dtype: c_int,
    options: Option<&AstypeOptions>,
) -> Status {
    extend("restride_chain_astype", chain, |_| {
        let dtype = astype::dtype("dtype", dtype)?;
        // SAFETY: the header asks that each factor have the values that it counts.
        Ok(Operation::Astype(unsafe { astype::astype(dtype, options) }?))
    })
}

/// Adds before[k] indices in front of each axis, and after[k] behind it. For RESTRIDE_PAD_CONSTANT,
/// `value` is one item of the chain's present type, or NULL for zero bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_chain_pad(
    chain: Option<&mut ChainHandle>,
    rank: usize,
    before: *const usize,
    after: *const usize,
    mode: c_int,
    value: *const c_void,
) -> Status {
    extend("restride_chain_pad", chain, |chain| {
        let mode = match mode {
            RESTRIDE_PAD_CONSTANT => PadMode::Constant,
            RESTRIDE_PAD_EDGE => PadMode::Edge,
            RESTRIDE_PAD_REFLECT => PadMode::Reflect,
            RESTRIDE_PAD_SYMMETRIC => PadMode::Symmetric,
            RESTRIDE_PAD_WRAP => PadMode::Wrap,
            _ => {
                let cause = format!("mode is {mode}, which is none such as RESTRIDE_PAD_EDGE");
                return Err(Failure(Status::RESTRIDE_ERROR_ARGUMENT, cause));
            }
        };
        let has_value = mode == PadMode::Constant && !value.is_null();
        let value_bytes = if has_value { chain.dtype().size() } else { 0 };
        // SAFETY: the header asks for `rank` widths on each side, and for a whole item if any.
        let (widths, value) = unsafe {
            (widths(chain, rank, before, after)?, values("value", value.cast::<u8>(), value_bytes)?)
        };
        Ok(Operation::Pad { widths, mode, value: copied(value)? })
    })
}

/// restride_chain_pad with a constant for each channel. `constants` has `count` items of the chain's
/// present type: one for each index that `axis` has in the result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_chain_pad_channels(
    chain: Option<&mut ChainHandle>,
    rank: usize,
    before: *const usize,
    after: *const usize,
    axis: usize,
    count: usize,
    constants: *const c_void,
) -> Status {
    guard("restride_chain_pad_channels", || {
        let chain = &mut required("chain", chain)?.0;
        let bytes = count.saturating_mul(chain.dtype().size());
        // SAFETY: the header asks for `rank` widths on each side, and for `count` items.
        let (widths, constants) = unsafe {
            (widths(chain, rank, before, after)?, values("constants", constants.cast(), bytes)?)
        };
        *chain = chain.pad_channels(&widths, signed_axis(axis), constants)?;
        Ok(())
    })
}

/// # Safety
///
/// `before` and `after` are null, or lead to `rank` widths.
unsafe fn widths(
    chain: &Chain,
    rank: usize,
    before: *const usize,
    after: *const usize,
) -> Result<Vec<(usize, usize)>> {
    if rank != chain.shape().len() {
        let cause = format!("there are widths for {rank} of the {} axes", chain.shape().len());
        return Err(Failure(Status::RESTRIDE_ERROR_SHAPE, cause));
    }
    // SAFETY: there are that many.
    let (before, after) =
        unsafe { (per_axis("before", before, rank)?, per_axis("after", after, rank)?) };
    Ok(before.iter().copied().zip(after.iter().copied()).collect())
}

/// Moves the items `shift` indices along `axis`. Those that leave one end come in at the other.
#[unsafe(no_mangle)]
pub extern "C" fn restride_chain_roll(
    chain: Option<&mut ChainHandle>,
    axis: usize,
    shift: isize,
) -> Status {
    extend("restride_chain_roll", chain, |_| {
        Ok(Operation::Roll { shifts: vec![shift], axes: Some(vec![signed_axis(axis)]) })
    })
}

/// Keeps these `indices` of `axis`, in their order. Negative ones count from the end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_chain_take(
    chain: Option<&mut ChainHandle>,
    axis: usize,
    count: usize,
    indices: *const isize,
) -> Status {
    extend("restride_chain_take", chain, |_| {
        // SAFETY: the header asks for `count` indices.
        let indices = copied(unsafe { values("indices", indices, count) }?)?.into();
        Ok(Operation::Take { indices, axis: Some(signed_axis(axis)) })
    })
}

/// Repeats index k of `axis` counts[k] times. A single count serves every index.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_chain_repeat(
    chain: Option<&mut ChainHandle>,
    axis: usize,
    count: usize,
    counts: *const usize,
) -> Status {
    extend("restride_chain_repeat", chain, |_| {
        // SAFETY: the header asks for `count` counts.
        let counts = copied(unsafe { values("counts", counts.cast::<isize>(), count) }?)?;
        if let Some(nth) = counts.iter().position(|count| count.is_negative()) {
            let cause = format!("counts[{nth}] overflows the limit of {}", isize::MAX);
            return Err(Failure(Status::RESTRIDE_ERROR_OVERFLOW, cause));
        }
        Ok(Operation::Repeat { counts: counts.into(), axis: Some(signed_axis(axis)) })
    })
}
