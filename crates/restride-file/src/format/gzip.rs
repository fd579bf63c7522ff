//! A gzip file that other bytes may follow.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;

const MEMBER: &[u8] = b"\x1f\x8b";

/// Unpacks one member after another, and ends at the first bytes that start none.
pub(super) struct Members<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Members<R> {
    pub(super) fn new(stored: R) -> Self {
        Self(Some(GzDecoder::new(stored)))
    }
}

impl<R: BufRead> Read for Members<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let next = member.get_mut().fill_buf()?;
            let goes_on = !next.is_empty() && next.iter().zip(MEMBER).all(|(it, due)| it == due);
            self.0 = self.0.take().filter(|_| goes_on).map(|it| GzDecoder::new(it.into_inner()));
        }
        Ok(0)
    }
}
