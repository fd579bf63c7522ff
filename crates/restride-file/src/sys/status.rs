//! What a system tells of a file. The standard library's `Metadata` has no identity on Windows, and
//! takes a pipe for a file there.

/// A device, and a file's number on it.
pub(crate) type Identity = (u64, u64);

#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(windows, allow(dead_code))]
pub(crate) enum Kind {
    File,
    Folder,
    Link,
    /// A block device.
    Disk,
    Pipe,
    /// Any other device, or a socket.
    Device,
}

#[derive(Clone, Copy)]
pub(crate) struct Status {
    pub(crate) kind: Kind,
    pub(crate) identity: Identity,
    pub(crate) hard_links: u64,
    pub(crate) length: u64,
    /// When it was last written, in nanoseconds since 1970. A program can set this back.
    pub(crate) modified: i128,
    /// When anything about it last changed.
    pub(crate) changed: i128,
    /// Its mode, owner and group.
    #[cfg(unix)]
    pub(super) access: [u32; 3],
}

impl Status {
    pub(crate) fn is_file(&self) -> bool {
        self.kind == Kind::File
    }

    pub(crate) fn is_dir(&self) -> bool {
        self.kind == Kind::Folder
    }

    /// Whether the two are one file, under any names.
    pub(crate) fn is(&self, other: &Self) -> bool {
        self.identity == other.identity
    }
}
