//! Planning chains.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use restride::internal::PlanExt;
use restride::{Operation, Plan};

use super::arguments::{buffer, options, required, store_handle};
use super::astype::{AstypeOptions, astype, dtype};
use super::chain::{self, ChainHandle};
use super::copy::PlanHandle;
use super::layout::LayoutHandle;
use super::status::{Status, guard};

/// restride_copy, which also converts each item to the destination's type. Each layout counts
/// its own side's items. `astype_options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_astype(
    source: *const c_void,
    source_bytes: usize,
    source_layout: Option<&LayoutHandle>,
    source_dtype: c_int,
    destination: *mut c_void,
    destination_bytes: usize,
    destination_layout: Option<&LayoutHandle>,
    destination_dtype: c_int,
    astype_options: Option<&AstypeOptions>,
    threads: usize,
) -> Status {
    guard("restride_astype", || {
        let from = required("source_layout", source_layout)?;
        let from = chain::source(from, dtype("source_dtype", source_dtype)?)?;
        let result_dtype = dtype("destination_dtype", destination_dtype)?;
        // SAFETY: the header asks that each factor have the values that it counts.
        let chain =
            from.then(Operation::Astype(unsafe { astype(result_dtype, astype_options) }?))?;
        let (destination, to) = required("destination_layout", destination_layout)?.over(
            "destination",
            (destination, destination_bytes),
            result_dtype.size(),
        )?;
        let plan = Plan::for_one_call(&chain, &to, options(threads))?;
        let source = buffer("source", source, source_bytes, plan.source_bytes(0))?;
        // SAFETY: both buffers are long enough, and `options` keeps loads to the pages of their
        // items.
        Ok(unsafe { plan.run_raw(source, destination) }?)
    })
}

/// Plans a chain. `destination_layout` counts items of the result's type, and may be NULL for a
/// dense array in C order.
#[unsafe(no_mangle)]
pub extern "C" fn restride_chain_plan(
    chain: Option<&ChainHandle>,
    destination_layout: Option<&LayoutHandle>,
    threads: usize,
    result: Option<&mut MaybeUninit<*mut PlanHandle>>,
) -> Status {
    guard("restride_chain_plan", || {
        store_handle(result, || {
            let (chain, options) = (&required("chain", chain)?.0, options(threads));
            Ok(PlanHandle(match destination_layout {
                Some(to) => chain.plan_into(&to.plain()?.in_bytes(chain.dtype().size())?, options),
                None => chain.plan(options),
            }?))
        })
    })
}

/// Plans a chain whose result goes to a buffer for each index of its `axis`. Each of those has
/// `channel_layout`, whose shape is the result's without that axis. NULL makes them dense.
#[unsafe(no_mangle)]
pub extern "C" fn restride_chain_plan_channels(
    chain: Option<&ChainHandle>,
    axis: usize,
    channel_layout: Option<&LayoutHandle>,
    threads: usize,
    result: Option<&mut MaybeUninit<*mut PlanHandle>>,
) -> Status {
    guard("restride_chain_plan_channels", || {
        store_handle(result, || {
            let (chain, options) = (&required("chain", chain)?.0, options(threads));
            Ok(PlanHandle(match channel_layout {
                Some(to) => chain.plan_channels_into(
                    axis,
                    &to.plain()?.in_bytes(chain.dtype().size())?,
                    options,
                ),
                None => chain.plan_channels(axis, options),
            }?))
        })
    })
}
