//! A `.npy` or raw array in a pipe, of which not a byte too many is read.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::raw::{RawFormat, with_rest};
use crate::description::Description;
use crate::error::{Error, ErrorKind, Result, fault};
use crate::hint::Setting;
use crate::io::{Region, Stream};
use crate::progress::Watch;

/// Less than the smallest memory budget.
pub(super) const BUFFER_BYTES: usize = 256 << 10;

pub(crate) struct Pipe {
    /// After any `.npy` header.
    pub(super) stream: Stream,
    pub(super) raw: Option<RawFormat>,
    pub(super) ignores_rest: bool,
    /// What the first bytes of raw data suggest that it really is.
    pub(super) sign: Option<&'static str>,
    /// The items, if the pipe had to be read to find their number.
    pub(super) spooled: Option<Region>,
}

pub(crate) fn locked(pipe: &Mutex<Pipe>) -> MutexGuard<'_, Pipe> {
    pipe.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pipe {
    pub(super) fn read_items(
        &mut self,
        array: &Description,
        spool: &Region,
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let stream = &mut self.stream;
        let mut read = || {
            let Some(raw) = &self.raw else {
                let length = drain(stream, array.data_bytes(), Some(spool), watch)?;
                return array.check_length(array.offset() + length);
            };
            let mut length = drain(stream, array.offset(), None, watch)?;
            length += drain(stream, array.data_bytes(), Some(spool), watch)?;
            // An endless source must not be counted for ever.
            const COUNTED: u64 = 1 << 30;
            let extra = if raw.ignores_rest { 0 } else { drain(stream, COUNTED, None, watch)? };
            let needed = array.data_bytes();
            if extra >= COUNTED {
                let cause = format!("the shape needs {needed} bytes, but {extra} or more follow");
                return Err(with_rest(fault!(Format, "{cause}")));
            }
            raw.fitted(length + extra).map(drop)
        };
        read().map_err(|error| explain_by(error, self.sign).in_file(&self.stream.path))
    }

    /// Reads past the items of a `.npy` array, to learn whether more follows.
    pub(crate) fn pass_items(&mut self, array: &Description) -> Result<()> {
        let count = if self.raw.is_none() { array.data_bytes() } else { 0 };
        drain(&mut self.stream, count, None, &mut Watch::nobody()).map(drop)
    }

    /// It does not wait, since the writer may be waiting for us. One that writes more later finds the
    /// pipe closed, so only what has arrived could be lost unseen.
    pub(super) fn check_is_whole(&self) -> Result<()> {
        if self.raw.is_some() || self.ignores_rest || !self.stream.has_more() {
            return Ok(());
        }
        Err(fault!(Format, "more data follows its first array")
            .hint(Setting::Stack, "joins all its arrays")
            .hint(Setting::IgnoreRest, "leaves the rest unread")
            .in_file(&self.stream.path))
    }
}

/// Reads at most `limit` bytes, into `spool` if there is one, and counts them.
pub(super) fn drain(
    stream: &mut Stream,
    limit: u64,
    spool: Option<&Region>,
    watch: &mut Watch<'_>,
) -> Result<u64> {
    let (mut buffer, mut drained) = (vec![0; BUFFER_BYTES], 0);
    loop {
        let wanted = (limit - drained).min(BUFFER_BYTES as u64) as usize;
        let count = stream.fill(&mut buffer[..wanted], watch)?;
        if let Some(spool) = spool {
            spool.write(drained, &buffer[..count])?;
            watch.advance(count)?;
        }
        drained += count as u64;
        if count < BUFFER_BYTES {
            return Ok(drained);
        }
    }
}

/// A length that does not fit is best explained by what the file really is.
pub(super) fn explain_by(error: Error, sign: Option<&str>) -> Error {
    match sign {
        Some(sign) if error.kind() == ErrorKind::Format => {
            fault!(Format, "{sign} ({})", error.cause())
        }
        _ => error,
    }
}
