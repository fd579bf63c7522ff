//! What the pool asks of the operating system.

#![allow(unsafe_code)]

/// Lets the system take the pages of a block whenever it is short of memory, and tells whether it
/// agreed. Until a page is next written, it may turn to zeros.
///
/// # Safety
///
/// So many bytes from `first` are private memory, whose contents nobody needs.
pub unsafe fn offer_back(first: *mut u8, bytes: usize) -> bool {
    // Whole huge pages, so that none is split, and the allocator's own bytes are left alone.
    const UNIT: usize = 2 << 20;
    let skipped = first.addr().next_multiple_of(UNIT) - first.addr();
    let (start, length) =
        (first.wrapping_add(skipped), bytes.saturating_sub(skipped) / UNIT * UNIT);
    // SAFETY: the range lies within the block.
    unsafe { calls::offer_back(start.cast(), length) }
}

pub use calls::usable_bytes;

#[cfg(unix)]
mod calls {
    use std::ffi::c_void;
    use std::sync::OnceLock;

    pub unsafe fn offer_back(start: *mut c_void, length: usize) -> bool {
        // SAFETY: the caller gives whole pages whose contents may go.
        unsafe { libc::madvise(start, length, libc::MADV_FREE) == 0 }
    }

    /// The most memory that the process may use.
    pub fn usable_bytes() -> u64 {
        static OF_GROUP: OnceLock<Option<u64>> = OnceLock::new();
        let of_group = *OF_GROUP.get_or_init(|| crate::reuse::cgroup::limit("/".as_ref()));
        // SAFETY: the call only returns a number.
        let number = |name| u64::try_from(unsafe { libc::sysconf(name) }).unwrap_or(0);
        let of_machine = number(libc::_SC_PHYS_PAGES).saturating_mul(number(libc::_SC_PAGESIZE));
        let of_process = [libc::RLIMIT_AS, libc::RLIMIT_DATA].map(|resource| {
            let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
            // SAFETY: the call writes only the structure.
            unsafe { libc::getrlimit(resource, &mut limit) };
            limit.rlim_cur as _
        });
        of_process.into_iter().chain(of_group).fold(of_machine, u64::min)
    }
}

#[cfg(windows)]
mod calls {
    use std::ffi::c_void;
    use std::ptr::null_mut;

    use windows_sys::Win32::System::JobObjects::{
        JOB_OBJECT_LIMIT_JOB_MEMORY, JOB_OBJECT_LIMIT_PROCESS_MEMORY,
        JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
        QueryInformationJobObject,
    };
    use windows_sys::Win32::System::Memory::{MEM_RESET, PAGE_READWRITE, VirtualAlloc};
    use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

    pub unsafe fn offer_back(start: *mut c_void, length: usize) -> bool {
        // SAFETY: the caller gives whole pages whose contents may go.
        !unsafe { VirtualAlloc(start, length, MEM_RESET, PAGE_READWRITE) }.is_null()
    }

    /// The most memory that the process may use.
    pub fn usable_bytes() -> u64 {
        let length = size_of::<MEMORYSTATUSEX>() as u32;
        let mut machine = MEMORYSTATUSEX { dwLength: length, ..Default::default() };
        let mut job = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&job) as u32);
        // SAFETY: each call writes only its structure. The second leaves zeros outside a job.
        unsafe {
            GlobalMemoryStatusEx(&mut machine);
            QueryInformationJobObject(null_mut(), class, (&raw mut job).cast(), size, null_mut());
        }
        let limits = [
            (JOB_OBJECT_LIMIT_PROCESS_MEMORY, job.ProcessMemoryLimit),
            (JOB_OBJECT_LIMIT_JOB_MEMORY, job.JobMemoryLimit),
        ];
        let set =
            limits.iter().filter(|(flag, _)| job.BasicLimitInformation.LimitFlags & flag != 0);
        set.fold(machine.ullTotalPhys.min(machine.ullTotalVirtual), |least, &(_, bytes)| {
            least.min(bytes as u64)
        })
    }
}
