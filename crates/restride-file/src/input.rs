//! Opening a source, and finding out what it holds.

use std::io::{Seek, SeekFrom};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use crate::description::{Description, Format, RawFormat};
use crate::error::{Context, Error, ErrorKind, Result, ensure, fault};
use crate::io::{Region, Stream};
use crate::npy;
use crate::progress::Watch;

/// How files that are no plain array begin, and what to say of each.
const SIGNATURES: [(&[u8], &str); 5] = [
    (npy::MAGIC, "this is a .npy file, which has its own type and shape: give none"),
    (b"PK\x03\x04", "this is a .npz or other zip archive: unzip it, and use a .npy file from it"),
    (b"PK\x05\x06", "this is a .npz or other zip archive, with nothing in it"),
    (b"\x1f\x8b\x08", "this is a gzip file: decompress it first, or pipe it in through zcat"),
    (b"\x89HDF\r\n\x1a\n", "this is an HDF5 file: export the dataset as .npy or raw data first"),
];
const NO_SIGNATURE: &str =
    "this is not a .npy file: to read it as raw data, give its dtype and shape";
const LONGEST_SIGNATURE: usize = 8;
/// Less than the smallest memory budget.
const SPOOL_BUFFER_BYTES: usize = 256 << 10;

/// The array in a file, read from its header or fitted to `raw`. No item is read, except from a
/// pipe whose shape has a -1.
///
/// ```
/// use restride_file::{RawFormat, describe};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("frames.raw");
/// std::fs::write(&path, [0; 48])?;
/// let frames = describe(&path, Some(&RawFormat::new("uint16".parse()?, [-1, 2, 3])))?;
/// assert_eq!((frames.shape(), frames.data_bytes()), (&[4, 2, 3][..], 48));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn describe(path: impl AsRef<Path>, raw: Option<&RawFormat>) -> Result<Description> {
    Ok(Input::open(path.as_ref(), raw, None, &mut Watch::nobody())?.description)
}

pub(crate) struct Input {
    pub(crate) description: Description,
    /// Whether it is a pipe, or anything else that can be read only once.
    pub(crate) is_pipe: bool,
    data: Data,
}

enum Data {
    /// With the number of bytes that follow the array.
    Region(Region, u64),
    /// After any `.npy` header, with what its first bytes suggest that it really is.
    Stream(Stream, Option<&'static str>),
}

impl Input {
    /// A pipe whose shape has a -1 is read to its end, into `spool_folder` if there is one.
    pub(crate) fn open(
        path: &Path,
        raw: Option<&RawFormat>,
        spool_folder: Option<&Path>,
        watch: &mut Watch<'_>,
    ) -> Result<Self> {
        let stream = Stream::for_reading(path)?;
        let name = stream.path.clone();
        Self::recognise(stream, raw, spool_folder, watch).map_err(|error| blame(error, &name))
    }

    fn recognise(
        mut stream: Stream,
        raw: Option<&RawFormat>,
        spool_folder: Option<&Path>,
        watch: &mut Watch<'_>,
    ) -> Result<Self> {
        let extent = extent(&stream).cannot("read", &stream.path)?;
        let first = stream.peek(LONGEST_SIGNATURE, watch)?;
        let sign = SIGNATURES.iter().find(|sign| first.starts_with(sign.0)).map(|sign| sign.1);
        let description = match (raw, sign) {
            (None, _) if first.starts_with(npy::MAGIC) => {
                npy::read_header(|count| stream.take(count, watch))?
            }
            (None, _) => {
                ensure!(!first.is_empty(), Format, "there is no data at all");
                return Err(fault!(Format, "{}", sign.unwrap_or(NO_SIGNATURE)));
            }
            // Raw data may begin with any bytes, but only an exact length shows that it is meant.
            (Some(raw), Some(sign)) if raw.is_open() => {
                return Err(fault!(Format, "{sign} (to read it as raw data, give every size)"));
            }
            (Some(raw), _) => match extent {
                Some((_, length)) => raw.fitted(length).map_err(|error| hint(error, sign))?,
                None if raw.is_open() => return Self::measure(stream, raw, spool_folder, watch),
                None => raw.closed()?,
            },
        };
        let data = match extent {
            Some((start, length)) => {
                description.check_length(length)?;
                let (Stream { file, path, .. }, start) = (stream, start + description.offset());
                let region = Region { file, start, path, is_temporary: false };
                Data::Region(region, length - description.end())
            }
            None => Data::Stream(stream, raw.and(sign)),
        };
        Ok(Self { description, is_pipe: extent.is_none(), data })
    }

    fn measure(
        mut stream: Stream,
        raw: &RawFormat,
        spool_folder: Option<&Path>,
        watch: &mut Watch<'_>,
    ) -> Result<Self> {
        let offset = raw.closed()?.offset();
        let spool = spool_folder.map(Region::temporary).transpose()?;
        let skipped = drain(&mut stream, offset, None, watch)?;
        let description =
            raw.fitted(skipped + drain(&mut stream, u64::MAX, spool.as_ref(), watch)?)?;
        let data = spool.map_or(Data::Stream(stream, None), |spool| Data::Region(spool, 0));
        Ok(Self { description, is_pipe: true, data })
    }

    /// The bytes that [`into_region`](Self::into_region) will write to a temporary file.
    pub(crate) fn bytes_to_spool(&self) -> u64 {
        if matches!(self.data, Data::Stream(..)) { self.description.data_bytes() } else { 0 }
    }

    /// Refuses to replace the source itself if it holds more than the array that is read.
    pub(crate) fn check_replaceable(&self, target: &std::fs::Metadata) -> Result<()> {
        if let Data::Region(region, extra @ 1..) = &self.data {
            let source = region.file.metadata().cannot("read", &region.path)?;
            if (source.dev(), source.ino()) == (target.dev(), target.ino()) {
                let cause = "bytes follow the array, and replacing this file would lose them";
                return Err(fault!(Format, "{extra} {cause}").in_file(&region.path));
            }
        }
        Ok(())
    }

    /// The items, where they can be read in any order.
    pub(crate) fn into_region(self, spool_folder: &Path, watch: &mut Watch<'_>) -> Result<Region> {
        let (mut stream, sign) = match self.data {
            Data::Region(region, _) => return Ok(region),
            Data::Stream(stream, sign) => (stream, sign),
        };
        let (array, spool) = (self.description, Region::temporary(spool_folder)?);
        let mut length = match array.format() {
            Format::Npy => array.offset(),
            Format::Raw => drain(&mut stream, array.offset(), None, watch)?,
        };
        length += drain(&mut stream, array.data_bytes(), Some(&spool), watch)?;
        if array.format() == Format::Raw {
            // An endless source must not be counted for ever.
            const COUNTED: u64 = 1 << 30;
            let extra = drain(&mut stream, COUNTED, None, watch)?;
            if extra == COUNTED {
                let needed = array.data_bytes();
                let error =
                    fault!(Format, "the shape needs {needed} bytes, but {extra} or more follow");
                return Err(hint(error, sign).in_file(&stream.path));
            }
            length += extra;
        }
        array.check_length(length).map_err(|error| hint(error, sign).in_file(&stream.path))?;
        Ok(spool)
    }
}

/// Where a file that can be read in any order now stands, and how much follows.
fn extent(stream: &Stream) -> std::io::Result<Option<(u64, u64)>> {
    let mut file = &stream.file;
    let kind = file.metadata()?.file_type();
    if !kind.is_file() && !kind.is_block_device() {
        return Ok(None);
    }
    let (start, end) = (file.stream_position()?, file.seek(SeekFrom::End(0))?);
    file.seek(SeekFrom::Start(start))?;
    Ok(Some((start, end.saturating_sub(start))))
}

/// Reads at most `limit` bytes, into `spool` if there is one, and counts them.
fn drain(
    stream: &mut Stream,
    limit: u64,
    spool: Option<&Region>,
    watch: &mut Watch<'_>,
) -> Result<u64> {
    let (mut buffer, mut drained) = (vec![0; SPOOL_BUFFER_BYTES], 0);
    loop {
        let wanted = (limit - drained).min(SPOOL_BUFFER_BYTES as u64) as usize;
        let count = stream.fill(&mut buffer[..wanted], watch)?;
        if let Some(spool) = spool {
            spool.write(drained, &buffer[..count])?;
            watch.advance(count)?;
        }
        drained += count as u64;
        if count < SPOOL_BUFFER_BYTES {
            return Ok(drained);
        }
    }
}

/// A length that does not fit is best explained by what the file really is.
fn hint(error: Error, sign: Option<&str>) -> Error {
    match sign {
        Some(sign) if error.kind() == ErrorKind::Format => fault!(Format, "{sign} ({error})"),
        _ => error,
    }
}

fn blame(error: Error, path: &Path) -> Error {
    match error.kind() {
        ErrorKind::Argument | ErrorKind::Cancelled => error,
        _ => error.in_file(path),
    }
}
