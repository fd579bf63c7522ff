//! Memory that the caller keeps between runs.

use std::mem::MaybeUninit;

use restride::Workspace;

use super::arguments::store_handle;
use super::status::{Status, guard};

/// The buffers that running a plan may need, at most 2 MB a thread. It serves one call at a time.
pub struct WorkspaceHandle(pub(super) Workspace);

/// An empty workspace, which grows when it is prepared or used.
#[unsafe(no_mangle)]
pub extern "C" fn restride_workspace_new(
    result: Option<&mut MaybeUninit<*mut WorkspaceHandle>>,
) -> Status {
    guard("restride_workspace_new", || {
        store_handle(result, || Ok(WorkspaceHandle(Workspace::new())))
    })
}

/// Frees a workspace.
#[unsafe(no_mangle)]
pub extern "C" fn restride_workspace_free(workspace: Option<Box<WorkspaceHandle>>) {
    drop(workspace);
}
