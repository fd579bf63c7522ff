//! Files that are read or written from start to end, and that may keep us waiting.
//!
//! Every wait is short and followed by a report, so that a stalled pipe can be cancelled.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use super::names::is_standard;
use crate::error::{Context, Result};
use crate::progress::{INTERVAL, Watch};
use crate::sys::{self, Patience, Status};

pub(crate) struct Stream {
    pub(crate) file: File,
    /// The name to give in errors.
    pub(crate) path: PathBuf,
    /// Bytes that were peeked at.
    unread: Vec<u8>,
}

/// Makes an `attempt` until it gets somewhere, and reports to `watch` while it waits.
fn patiently<T>(
    (verb, path): (&str, &Path),
    watch: &mut Watch<'_>,
    mut attempt: impl FnMut(Patience<'_>) -> io::Result<T>,
) -> Result<T> {
    use io::ErrorKind::{Interrupted, WouldBlock};
    loop {
        // A report that has failed once fails again, and the next gives its error.
        match attempt((INTERVAL, &mut || watch.report().is_ok())) {
            Err(cause) if matches!(cause.kind(), Interrupted | WouldBlock) => watch.report()?,
            result => return result.cannot(verb, path),
        }
    }
}

impl Stream {
    pub(crate) fn for_reading(path: &Path, watch: &mut Watch<'_>) -> Result<Self> {
        if is_standard(path) {
            return Self::new(sys::standard(io::stdin()), "standard input".as_ref());
        }
        Self::open(path, OpenOptions::new().read(true), watch)
    }

    pub(crate) fn for_writing(path: &Path, watch: &mut Watch<'_>) -> Result<Self> {
        if is_standard(path) {
            return Self::new(sys::standard(io::stdout()), "standard output".as_ref());
        }
        let is_file = Status::of(path).cannot("open", path)?.is_file();
        Self::open(path, OpenOptions::new().write(true).append(is_file), watch)
    }

    fn open(path: &Path, options: &mut OpenOptions, watch: &mut Watch<'_>) -> Result<Self> {
        let open = |patience: Patience<'_>| sys::open_stream(path, options, patience);
        Self::new(Ok(patiently(("open", path), watch, open)?), path)
    }

    fn new(file: io::Result<File>, path: &Path) -> Result<Self> {
        Ok(Self { file: file.cannot("open", path)?, path: path.to_owned(), unread: Vec::new() })
    }

    /// Fills `buffer`, unless the stream ends first. Returns how many bytes there were.
    pub(crate) fn fill(&mut self, buffer: &mut [u8], watch: &mut Watch<'_>) -> Result<usize> {
        let mut filled = self.unread.len().min(buffer.len());
        buffer[..filled].copy_from_slice(self.unread.drain(..filled).as_slice());
        while filled < buffer.len() {
            let read = |it: Patience<'_>| sys::read_stream(&self.file, &mut buffer[filled..], it);
            match patiently(("read", &self.path), watch, read)? {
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
        sys::has_more(&self.file)
    }

    /// Ends the writing, which a network file system may only now find to have failed.
    pub(crate) fn close(self) -> Result<()> {
        sys::close(self.file).cannot("write", &self.path)
    }

    pub(crate) fn write(&self, mut bytes: &[u8], watch: &mut Watch<'_>) -> Result<()> {
        while !bytes.is_empty() {
            let write = |it: Patience<'_>| match sys::write_stream(&self.file, bytes, it) {
                Ok(0) => Err(io::ErrorKind::WriteZero.into()),
                result => result,
            };
            let count = patiently(("write", &self.path), watch, write)?;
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

#[cfg(test)]
mod tests {
    use std::ops::ControlFlow;

    use super::*;
    use crate::ErrorKind;

    #[test]
    fn a_stalled_pipe_can_be_cancelled() {
        let stream = |end| Stream::new(end, "pipe".as_ref()).unwrap();
        let watch = || Watch::new(|_| ControlFlow::Break(()), INTERVAL);
        let (reader, writer) = io::pipe().unwrap();
        let (mut reader, writer) = (stream(sys::standard(reader)), stream(sys::standard(writer)));
        assert_eq!(reader.take(1, &mut watch()).unwrap_err().kind(), ErrorKind::Cancelled);
        // On Unix, a write that has begun is cut short only by a signal.
        let piece = vec![0; if cfg!(unix) { 512 } else { 1 << 20 }];
        let watch = &mut watch();
        let error = std::iter::repeat_with(|| writer.write(&piece, watch)).find_map(Result::err);
        assert_eq!(error.unwrap().kind(), ErrorKind::Cancelled);
    }
}
