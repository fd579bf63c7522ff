//! The filters of HDF5, which are only undone. Unlike a codec, one may skip any chunk.

use std::io;

use super::filters::{room, transpose};
use super::{Codec, Workspace, bound, fletcher, lzf};
use crate::error::{Result, ensure, fault};

#[derive(Clone, Copy)]
pub(crate) enum Filter {
    Codec(Codec),
    Fletcher32,
    Lzf,
    /// With the size of the items. Bytes after the last whole one stay as they are.
    Shuffle(usize),
}

impl Filter {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Codec(codec) => codec.name(),
            Self::Fletcher32 => "fletcher32",
            Self::Lzf => "lzf",
            Self::Shuffle(_) => "shuffle",
        }
    }

    /// What its library allocates to decode a chunk of `size` bytes.
    pub(crate) fn decoder_bytes(self, size: usize) -> usize {
        if let Self::Codec(codec) = self { codec.decoder_bytes(size) } else { 0 }
    }
}

fn unshuffle(input: &[u8], output: &mut [u8], item_size: usize) -> io::Result<usize> {
    let (items, rest) = input.split_at(input.len() - input.len() % item_size);
    room(output, input.len())?[items.len()..].copy_from_slice(rest);
    transpose(items, output, item_size).map(|_| input.len())
}

impl Workspace {
    /// Undoes `filters` on the first `length` bytes of the first buffer, which leaves `size` there.
    pub(crate) fn unfilter(
        &mut self,
        filters: impl DoubleEndedIterator<Item = Filter>,
        length: usize,
        size: usize,
    ) -> Result<()> {
        let length = filters.rev().try_fold(length, |length, filter| {
            self.undo_filter(filter, length, bound(size)).map_err(|cause| {
                fault!(Format, "{} cannot decode it to {size} bytes: {cause}", filter.name())
            })
        })?;
        ensure!(length == size, Format, "it holds {length} bytes, where its shape needs {size}");
        Ok(())
    }

    fn undo_filter(&mut self, filter: Filter, length: usize, room: usize) -> io::Result<usize> {
        let [input, output] = &mut self.buffers;
        let input = &*input.sized(length).map_err(io::Error::other)?;
        let output = output.sized(room).map_err(io::Error::other)?;
        let length = match filter {
            Filter::Codec(codec) => return self.undo(codec, length, room),
            Filter::Fletcher32 => return fletcher::checked_length(input),
            Filter::Shuffle(1) => return Ok(length),
            Filter::Shuffle(item_size) => unshuffle(input, output, item_size),
            Filter::Lzf => lzf::decode(input, output),
        }?;
        self.buffers.swap(0, 1);
        Ok(length)
    }
}
