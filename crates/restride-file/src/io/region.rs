//! Bytes in a file that can be read and written anywhere.

use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::names::UNFINISHED;
use crate::error::{Context, Error, Result};
use crate::hint::Setting;
use crate::sys::{self, Identity, Status, unless_unsupported};

/// Adds what to do when a temporary file does not fit.
pub(super) fn elsewhere(error: Error) -> Error {
    error.hint(Setting::TempDir, "names a folder with more room")
}

/// Offsets count from `start`.
#[derive(Clone)]
pub(crate) struct Region {
    handle: Handle,
    start: u64,
    /// The name to give in errors.
    pub(crate) path: Arc<Path>,
    /// For a temporary file, whether it has been written since it was last read.
    temporary: Option<Arc<AtomicBool>>,
}

#[derive(Clone)]
enum Handle {
    Open(Arc<File>),
    /// It is opened for each use, and must then be the same file.
    Closed(Version),
}

/// A file's identity and time of change.
type Version = (Identity, i128);

fn version(file: &Status) -> Version {
    (file.identity, file.modified)
}

impl Region {
    pub(crate) fn new(file: File, path: &Path) -> Self {
        Self { handle: Handle::Open(file.into()), start: 0, path: path.into(), temporary: None }
    }

    /// A file that the system deletes however the process ends.
    pub(crate) fn temporary(folder: &Path) -> Result<Self> {
        let file =
            sys::create_temporary(folder, UNFINISHED).cannot("create a temporary file", folder)?;
        Ok(Self { temporary: Some(Arc::default()), ..Self::new(file, folder) })
    }

    /// The part from `offset` on.
    pub(crate) fn at(&self, offset: u64) -> Self {
        Self { start: self.start.saturating_add(offset), ..self.clone() }
    }

    /// The same bytes, with no file held open, since a process may hold only so many.
    pub(crate) fn closed(self, file: &Status) -> Self {
        Self { handle: Handle::Closed(version(file)), ..self }
    }

    /// The same bytes, ready for many reads.
    pub(crate) fn opened(&self) -> Result<Self> {
        Ok(Self { handle: Handle::Open(self.file()?), ..self.clone() })
    }

    pub(crate) fn file(&self) -> Result<Arc<File>> {
        let expected = match &self.handle {
            Handle::Open(file) => return Ok(file.clone()),
            Handle::Closed(version) => *version,
        };
        let file = File::open(&self.path).cannot("open", &self.path)?;
        if version(&self.blame("measure", Status::of_open(&file))?) != expected {
            let message = "the file changed while it was being read".to_owned();
            return Err(Error::io(io::ErrorKind::InvalidData, message).in_file(&self.path));
        }
        Ok(file.into())
    }

    fn blame<T>(&self, verb: &str, result: io::Result<T>) -> Result<T> {
        if self.temporary.is_none() {
            return result.cannot(verb, &self.path);
        }
        use io::ErrorKind::{QuotaExceeded, StorageFull};
        let is_full =
            result.as_ref().is_err_and(|it| matches!(it.kind(), StorageFull | QuotaExceeded));
        let result = result.cannot(&format!("{verb} a temporary file"), &self.path);
        result.map_err(|error| if is_full { elsewhere(error) } else { error })
    }

    /// Reports a write that the system accepted, and has since found that it cannot make.
    pub(crate) fn check_writes(&self) -> Result<()> {
        // Linux reports that at the close of each copy of a descriptor.
        self.blame("write", self.file()?.try_clone().and_then(sys::close))
    }

    /// What a temporary file failed to store would read as zeros.
    fn file_to_read(&self) -> Result<Arc<File>> {
        let is_fresh = |it: &Arc<AtomicBool>| it.load(Relaxed) && it.swap(false, Relaxed);
        if self.temporary.as_ref().is_some_and(is_fresh) {
            self.check_writes()?;
        }
        self.file()
    }

    pub(crate) fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let (file, start) = (self.file_to_read()?, self.start.saturating_add(offset));
        match (At { file: &*file, at: start }).read_exact(buffer) {
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                let needed = start.saturating_add(buffer.len() as u64);
                let length = self.blame("measure", file.metadata())?.len();
                let message = format!(
                    "the file shrank to {length} bytes while its first {needed} were needed"
                );
                Err(Error::io(cause, message).in_file(&self.path))
            }
            result => result.or_else(|cause| self.blame("read", Err(cause))),
        }
    }

    pub(crate) fn bytes(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.read(offset, &mut bytes).map(|()| bytes)
    }

    /// The first `length` bytes, from start to end.
    pub(crate) fn reader(&self, length: u64) -> Result<impl io::BufRead + use<>> {
        let reader = At { file: self.file_to_read()?, at: self.start };
        Ok(io::BufReader::with_capacity(length.min(64 << 10) as usize, reader.take(length)))
    }

    /// Asks the system to start reading these bytes into its cache, and does not wait.
    pub(crate) fn prefetch(&self, offset: u64, length: usize) {
        // The read itself reports a file that does not open.
        if let Ok(file) = self.file() {
            sys::prefetch(&file, self.start + offset, length);
        }
    }

    pub(crate) fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        let written = At { file: self.file()?, at: self.start + offset }.write_all(bytes);
        self.temporary.iter().for_each(|is_fresh| is_fresh.store(true, Relaxed));
        written.or_else(|cause| self.blame("write", Err(cause)))
    }

    /// Has the disk start on bytes that are final.
    pub(crate) fn write_back(&self, offset: u64, length: usize) {
        if let (None, Ok(file)) = (&self.temporary, self.file()) {
            sys::start_writing_back(&file, self.start + offset, length);
        }
    }

    /// Claims the space at once, where the system can. That keeps the file in one piece, whatever
    /// the order of writes.
    pub(crate) fn reserve(&self, bytes: u64) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        let claimed = unless_unsupported(sys::reserve(&*self.file()?, self.start, bytes));
        self.blame("reserve space for", claimed)
    }

    /// Makes the file `bytes` long. What was never written reads as zeros.
    pub(crate) fn extend_to(&self, bytes: u64) -> Result<()> {
        self.blame("reserve space for", self.file()?.set_len(self.start + bytes))
    }
}

/// A position of our own in a file that threads share.
struct At<F> {
    file: F,
    at: u64,
}

impl<F: Deref<Target = File>> Read for At<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        sys::read_at(&self.file, buffer, self.at).inspect(|&count| self.at += count as u64)
    }
}

impl<F: Deref<Target = File>> Write for At<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        sys::write_at(&self.file, bytes, self.at).inspect(|&count| self.at += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
