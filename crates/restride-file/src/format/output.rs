//! A file or a pipe that is filled from start to end, with headers and arrays.

use crate::boxes::{Fill, Writer};
use crate::error::Result;
use crate::io::{Region, Stream};
use crate::progress::Watch;

pub(crate) enum Output<'a> {
    /// With the number of bytes so far.
    File(&'a Region, u64),
    Stream(&'a Stream),
}

impl Output<'_> {
    pub(crate) fn put(&mut self, bytes: &[u8], watch: &mut Watch<'_>) -> Result<()> {
        match self {
            Self::File(region, length) => {
                region.write(*length, bytes)?;
                *length += bytes.len() as u64;
                watch.advance(bytes.len())
            }
            Self::Stream(stream) => stream.write(bytes, watch),
        }
    }

    /// Adds the array of this number, which takes so many bytes.
    pub(crate) fn put_array(
        &mut self,
        (number, bytes): (usize, u64),
        fill: Fill<'_>,
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        match self {
            Self::File(region, length) => {
                let start = std::mem::replace(length, *length + bytes);
                fill(number, Writer::Flat(&region.at(start)), watch)
            }
            Self::Stream(stream) => fill(number, Writer::Stream(stream), watch),
        }
    }
}
