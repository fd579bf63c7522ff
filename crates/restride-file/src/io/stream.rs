//! Files that are read or written from start to end, and that may keep us waiting.
//!
//! Every wait is short and followed by a report, so that a stalled pipe can be cancelled.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::OFlags;
use rustix::io::Errno;

use super::close::close;
use super::system::is_standard;
use crate::error::{Context, Result};
use crate::progress::{INTERVAL, Watch};

pub(crate) struct Stream {
    pub(crate) file: File,
    /// The name to give in errors.
    pub(crate) path: PathBuf,
    /// Bytes that were peeked at.
    unread: Vec<u8>,
}

impl Stream {
    pub(crate) fn for_reading(path: &Path, watch: &mut Watch<'_>) -> Result<Self> {
        if is_standard(path) {
            return Self::standard(io::stdin().as_fd(), "standard input");
        }
        Self::open(path, OpenOptions::new().read(true), false, watch)
    }

    pub(crate) fn for_writing(path: &Path, watch: &mut Watch<'_>) -> Result<Self> {
        if is_standard(path) {
            return Self::standard(io::stdout().as_fd(), "standard output");
        }
        let kind = path.metadata().cannot("open", path)?.file_type();
        Self::open(
            path,
            OpenOptions::new().write(true).append(kind.is_file()),
            kind.is_fifo(),
            watch,
        )
    }

    /// The system would wait for the other end of a named pipe, or for a lease to be given up.
    fn open(
        path: &Path,
        options: &mut OpenOptions,
        needs_reader: bool,
        watch: &mut Watch<'_>,
    ) -> Result<Self> {
        let must_wait = |cause: &io::Error| match Errno::from_io_error(cause) {
            Some(Errno::NXIO) => needs_reader,
            other => other == Some(Errno::WOULDBLOCK),
        };
        loop {
            match options.custom_flags(OFlags::NONBLOCK.bits() as i32).open(path) {
                Err(cause) if must_wait(&cause) => {
                    std::thread::sleep(INTERVAL);
                    watch.report()?;
                }
                result => return Ok(Self::new(result.cannot("open", path)?, path)),
            }
        }
    }

    fn standard(descriptor: BorrowedFd<'_>, name: &str) -> Result<Self> {
        let path = Path::new(name);
        Ok(Self::new(descriptor.try_clone_to_owned().cannot("open", path)?.into(), path))
    }

    fn new(file: File, path: &Path) -> Self {
        Self { file, path: path.to_owned(), unread: Vec::new() }
    }

    /// Waits until the file is `ready`, and makes one `attempt` that gets somewhere.
    fn transfer(
        &self,
        (verb, ready): (&str, PollFlags),
        watch: &mut Watch<'_>,
        mut attempt: impl FnMut(&File) -> io::Result<usize>,
    ) -> Result<usize> {
        use io::ErrorKind::{Interrupted, WouldBlock};
        let patience = Timespec { tv_sec: 0, tv_nsec: INTERVAL.subsec_nanos().into() };
        loop {
            let result = match poll(&mut [PollFd::new(&self.file, ready)], Some(&patience)) {
                Ok(0) => Err(WouldBlock.into()),
                Ok(_) => attempt(&self.file),
                Err(cause) => Err(cause.into()),
            };
            match result {
                Err(cause) if matches!(cause.kind(), Interrupted | WouldBlock) => watch.report()?,
                result => return result.cannot(verb, &self.path),
            }
        }
    }

    /// Fills `buffer`, unless the stream ends first. Returns how many bytes there were.
    pub(crate) fn fill(&mut self, buffer: &mut [u8], watch: &mut Watch<'_>) -> Result<usize> {
        let mut filled = self.unread.len().min(buffer.len());
        buffer[..filled].copy_from_slice(self.unread.drain(..filled).as_slice());
        while filled < buffer.len() {
            let read = |mut file: &File| file.read(&mut buffer[filled..]);
            match self.transfer(("read", PollFlags::IN), watch, read)? {
                0 => break,
                count => filled += count,
            }
            watch.advance(0)?;
        }
        Ok(filled)
    }

    /// The next `count` bytes, or all that are left.
    pub(crate) fn take(&mut self, count: usize, watch: &mut Watch<'_>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; count];
        let filled = self.fill(&mut bytes, watch)?;
        bytes.truncate(filled);
        Ok(bytes)
    }

    /// As [`take`](Self::take), but the bytes will be read again.
    pub(crate) fn peek(&mut self, count: usize, watch: &mut Watch<'_>) -> Result<Vec<u8>> {
        let bytes = self.take(count, watch)?;
        self.unread.splice(..0, bytes.iter().copied());
        Ok(bytes)
    }

    /// Whether more has arrived already. It neither reads nor waits.
    pub(crate) fn has_more(&self) -> bool {
        rustix::io::ioctl_fionread(&self.file).is_ok_and(|count| count > 0)
    }

    /// Ends the writing, which a network file system may only now find to have failed.
    pub(crate) fn close(self) -> Result<()> {
        close(self.file).cannot("write", &self.path)
    }

    pub(crate) fn write(&self, mut bytes: &[u8], watch: &mut Watch<'_>) -> Result<()> {
        while !bytes.is_empty() {
            let write = |mut file: &File| match file.write(bytes) {
                Ok(0) => Err(io::ErrorKind::WriteZero.into()),
                result => result,
            };
            let count = self.transfer(("write", PollFlags::OUT), watch, write)?;
            bytes = &bytes[count..];
            watch.advance(count)?;
            if !bytes.is_empty() {
                // A signal may have cut the write short, and the next could wait for ever.
                watch.report()?;
            }
        }
        Ok(())
    }
}
