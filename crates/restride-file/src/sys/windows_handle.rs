//! Handles with chosen rights, and the access control lists that are read and set through them.

use std::fs::File;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    GetSecurityInfo, SE_FILE_OBJECT, SetSecurityInfo,
};
use windows_sys::Win32::Security::{
    ACL, DACL_SECURITY_INFORMATION, GetSecurityDescriptorControl,
    PROTECTED_DACL_SECURITY_INFORMATION, PSECURITY_DESCRIPTOR, SE_DACL_PROTECTED,
    UNPROTECTED_DACL_SECURITY_INFORMATION,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_BACKUP_SEMANTICS, READ_CONTROL, WRITE_DAC,
};

pub(super) fn checked(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Opens a file or a folder with just these `rights`.
pub(super) fn open(path: &Path, rights: u32, flags: u32) -> io::Result<File> {
    File::options().access_mode(rights).custom_flags(FILE_FLAG_BACKUP_SEMANTICS | flags).open(path)
}

/// Who may do what with a file.
pub(super) struct AccessList {
    descriptor: PSECURITY_DESCRIPTOR,
    /// It lies within the descriptor. Null stands for no restriction.
    list: *mut ACL,
}

impl AccessList {
    pub(super) fn of(path: &Path) -> io::Result<Self> {
        let file = open(path, READ_CONTROL, 0)?;
        let (mut descriptor, mut list) = (null_mut(), null_mut());
        // SAFETY: the handle is open, and the parts that are not asked for may be null.
        outcome(unsafe {
            GetSecurityInfo(
                file.as_raw_handle(),
                SE_FILE_OBJECT,
                DACL_SECURITY_INFORMATION,
                null_mut(),
                null_mut(),
                &mut list,
                null_mut(),
                &mut descriptor,
            )
        })
        .map(|()| Self { descriptor, list })
    }

    pub(super) fn entries(&self) -> Option<&[u8]> {
        // SAFETY: a list states its own length, and lives as long as the descriptor.
        (!self.list.is_null()).then(|| unsafe {
            std::slice::from_raw_parts(self.list.cast(), (*self.list).AclSize.into())
        })
    }

    pub(super) fn give_to(&self, path: &Path) -> io::Result<()> {
        let (file, mut control, mut revision) = (open(path, READ_CONTROL | WRITE_DAC, 0)?, 0, 0);
        // SAFETY: the descriptor is the valid one that the system gave.
        checked(unsafe {
            GetSecurityDescriptorControl(self.descriptor, &mut control, &mut revision)
        })?;
        let parts = DACL_SECURITY_INFORMATION
            | match control & SE_DACL_PROTECTED {
                0 => UNPROTECTED_DACL_SECURITY_INFORMATION,
                _ => PROTECTED_DACL_SECURITY_INFORMATION,
            };
        let (handle, none) = (file.as_raw_handle(), null_mut());
        // SAFETY: the handle is open, the list is valid, and the other parts are not read.
        outcome(unsafe {
            SetSecurityInfo(handle, SE_FILE_OBJECT, parts, none, none, self.list, null())
        })
    }
}

impl Drop for AccessList {
    fn drop(&mut self) {
        // SAFETY: the system allocated it for us to free in this way.
        unsafe { LocalFree(self.descriptor) };
    }
}

fn outcome(code: u32) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code as i32)) }
}
