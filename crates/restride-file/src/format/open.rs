//! Opening a source, and finding out what it holds.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::array::{Array, Container, Contents, Data};
use super::checkpoint::{self, Checkpoint};
use super::hdf5::{self, Hdf5};
use super::listing::{Listing, Wanted};
use super::netcdf::{self, Netcdf};
use super::npz::Npz;
use super::packed::Packed;
use super::pipe::{Pipe, drain, explain_by};
use super::raw::{RawFormat, with_rest};
use super::room::{Payer, Room};
use super::safetensors::{self, Safetensors};
use super::zarr::{Keys, Store};
use super::zip::{self, Zip};
use super::{nifti, npy, tiff};
use crate::budget::{Budget, PART_BYTES};
use crate::error::{Context, Error, ErrorKind, Result, ensure, fault};
use crate::format_name::Format;
use crate::hint::Setting;
use crate::io::{Region, Stream, is_standard};
use crate::progress::Watch;
use crate::sys::{self, Kind, Status};
use crate::text::{quote, some_of};

const GZIP: &[u8] = b"\x1f\x8b\x08";
/// How files begin that are no raw data, and what to say to someone who takes one for that.
const SIGNATURES: [(&[u8], &str); 5] = [
    (
        npy::MAGIC,
        "this is a .npy file, which states its own type and shape: give no dtype or shape",
    ),
    (
        zip::MEMBER,
        "this is a .npz or other zip archive, which states its own types: give no dtype or shape",
    ),
    (zip::END, "this is a .npz or other zip archive, with nothing in it"),
    (GZIP, "this is a gzip file: pipe it in through zcat, unless it holds .npy or NIfTI"),
    (
        hdf5::MAGIC,
        "this is an HDF5 or netCDF-4 file, which states its own types: give no dtype or shape",
    ),
];
const NO_SIGNATURE: &str = "this is not a .npy, .npz, safetensors, NIfTI, netCDF, HDF5 or TIFF \
    file, or a Zarr store: to read it as raw data, give its dtype and shape";
/// Enough to tell the formats apart, and less than any `.npy` file.
const FIRST_BYTES: usize = 9;

fn sign(first: &[u8]) -> Option<&'static str> {
    SIGNATURES.iter().find(|sign| first.starts_with(sign.0)).map(|sign| sign.1)
}

/// Whether the file begins as HDF5 or netCDF does, even if it is damaged.
pub(crate) fn holds_datasets(path: &Path) -> bool {
    let mut first = Vec::new();
    File::open(path).and_then(|file| file.take(FIRST_BYTES as u64).read_to_end(&mut first)).is_ok()
        && (first.starts_with(hdf5::MAGIC) || netcdf::is_start(&first))
}

/// How to open sources.
#[derive(Clone, Copy)]
pub(crate) struct Opener<'a> {
    pub(crate) raw: Option<&'a RawFormat>,
    pub(crate) is_unscaled: bool,
    /// The format that the arrays are to be written in, if that is known.
    pub(crate) target: Option<Format>,
    /// Whether anything may follow the items.
    pub(crate) ignores_rest: bool,
    /// What pays for the metadata, if anything does.
    pub(crate) budget: Option<&'a Budget>,
    pub(crate) wanted: Wanted<'a>,
    /// Where a pipe goes that has to be read before its array can be described.
    pub(crate) temp_dir: &'a Path,
    /// Whether the items will be read, or only described.
    pub(crate) will_read: bool,
    /// Whether this is one of the sources of a join, which takes every array of a `.npy` file.
    pub(crate) is_joining: bool,
    /// Whether the sources are stacked along a new dimension `c`.
    pub(crate) is_channel: bool,
    pub(crate) keeps_open: bool,
    /// The budget, in bytes.
    pub(crate) memory: u64,
}

pub(crate) struct Opened {
    /// The name to give in errors.
    pub(crate) path: PathBuf,
    pub(crate) format: Format,
    pub(crate) contents: Contents,
    /// Unless it is a pipe.
    pub(crate) file: Option<Status>,
    /// What the file holds beside its arrays.
    pub(crate) unread: Option<String>,
    /// What it has beside its tensors, if it is a checkpoint.
    pub(crate) checkpoint: Option<Arc<Checkpoint>>,
}

impl<'a> Opener<'a> {
    /// For one file that describes itself, and whose items will not be read.
    pub(crate) fn new(temp_dir: &'a Path) -> Self {
        Self {
            raw: None,
            target: None,
            is_unscaled: false,
            ignores_rest: false,
            budget: None,
            wanted: Wanted::One(None),
            temp_dir,
            will_read: false,
            is_joining: false,
            is_channel: false,
            keeps_open: true,
            // Nothing is converted, so this only limits the text and the attributes of a Zarr array.
            memory: 256 << 20,
        }
    }
}

impl Opener<'_> {
    pub(crate) fn open(self, path: &Path, watch: &mut Watch<'_>) -> Result<Opened> {
        let stream = Stream::for_reading(path, watch)?;
        let name = stream.path.clone();
        let keeps_open = self.keeps_open || is_standard(path);
        let mut raw = self.raw.cloned();
        raw.iter_mut().for_each(|raw| raw.ignores_rest = self.ignores_rest);
        let opener = Opener { keeps_open, raw: raw.as_ref(), ..self };
        opener.recognise(stream, watch).map_err(|error| blame(error, &name))
    }

    fn pay(self, measure: impl FnOnce() -> Result<Listing>) -> Result<()> {
        self.budget.map_or(Ok(()), |budget| measure()?.pay(budget, self.wanted))
    }

    fn open_store(self, keys: Keys) -> Result<Option<Store>> {
        if let (Some(budget), Keys::Zip(zip, _)) = (self.budget, &keys) {
            budget.spend(zip.held_bytes(), "its list of chunks")?;
        }
        self.pay(|| keys.listing(self.wanted)).and_then(|()| Store::open(keys, self.memory))
    }

    fn recognise(self, mut stream: Stream, watch: &mut Watch<'_>) -> Result<Opened> {
        let path = stream.path.clone();
        let file = Status::of_open(&stream.file).cannot("read", &path)?;
        let is_index = file.is_file() && checkpoint::is_index(&path);
        if self.raw.is_none()
            && (is_index || file.is_dir() && !Store::may_be_in(&path))
            && let Some(tensors) = checkpoint::open(&path, &|it| self.pay(|| Ok(it)), watch)?
        {
            let checkpoint = Some(tensors.checkpoint.clone());
            // It is the folder that a target would replace.
            let file = Status::of(&tensors.checkpoint.folder).ok();
            let opened = Opened::new(&path, Format::Checkpoint, Contents::Named(Arc::new(tensors)));
            return Ok(Opened { file, checkpoint, ..opened });
        }
        if file.is_dir() {
            ensure!(self.raw.is_none(), Format, "this is a directory, which cannot be raw data");
            let store = self.open_store(Keys::Folder(path.as_path().into()))?;
            let none = || {
                fault!(
                    Format,
                    "this directory is no Zarr store or checkpoint: it has no zarr.json, .zarray, \
                     .zgroup or .safetensors file"
                )
            };
            let opened = Opened::new(&path, Format::Zarr, store.ok_or_else(none)?.contents()?);
            return Ok(Opened { file: Some(file), ..opened });
        }
        if !matches!(file.kind, Kind::File | Kind::Disk) {
            return self.open_pipe(stream, watch);
        }
        let start = stream.file.stream_position().cannot("read", &path)?;
        let length =
            stream.file.seek(SeekFrom::End(0)).cannot("read", &path)?.saturating_sub(start);
        let mut position = stream.file.try_clone().cannot("read", &path)?;
        let mut region = Region::new(sys::unshared(stream.file), &path).at(start);
        if !self.keeps_open {
            region = region.closed(&file);
        }
        let (mut opened, used) = self.open_region(region, length)?;
        // Another program may go on reading where we stop, as it would in a pipe.
        position.seek(SeekFrom::Start(start + used)).cannot("read", &path)?;
        opened.unread = opened.unread.or((start > 0).then(|| format!("its first {start} bytes")));
        Ok(Opened { file: Some(file), ..opened })
    }

    /// What the first bytes of raw data suggest that it really is.
    fn doubt(raw: &RawFormat, first: &[u8]) -> Result<Option<&'static str>> {
        let sign = sign(first);
        // Raw data may begin with any bytes, but only an exact length shows that it is meant.
        match sign.filter(|_| raw.is_open() || raw.ignores_rest && first.starts_with(npy::MAGIC)) {
            Some(sign) => Err(fault!(
                Format,
                "{sign} (to read it as raw data, give every size, so that the items reach its end)"
            )),
            None => Ok(sign),
        }
    }

    fn open_pipe(self, mut stream: Stream, watch: &mut Watch<'_>) -> Result<Opened> {
        let path = stream.path.clone();
        let closed = self.raw.map(RawFormat::closed).transpose()?;
        let is_exact = self.raw.is_some_and(|raw| raw.ignores_rest && !raw.is_open());
        let most = closed.as_ref().filter(|_| is_exact).map_or(u64::MAX, |closed| closed.end());
        let first = stream.peek(most.min(FIRST_BYTES as u64) as usize, watch)?;
        let sign = self.raw.map(|raw| Self::doubt(raw, &first)).transpose()?.flatten();
        let mut spooled = None;
        let description = match self.raw.zip(closed) {
            Some((raw, closed)) if raw.is_open() => {
                spooled = self.will_read.then(|| Region::temporary(self.temp_dir)).transpose()?;
                let skipped = drain(&mut stream, closed.offset(), None, watch)?;
                raw.fitted(skipped + drain(&mut stream, u64::MAX, spooled.as_ref(), watch)?)?
            }
            Some((_, closed)) => closed,
            None if first.starts_with(npy::MAGIC) && !self.is_joining => {
                npy::read_header(|count| stream.take(count, watch))?
            }
            None => {
                check_known(&first)?;
                let mut region = Region::temporary(self.temp_dir)?;
                let length = drain(&mut stream, u64::MAX, Some(&region), watch)?;
                region.path = path.into();
                let (opened, _) = self.open_region(region, length)?;
                return Ok(opened);
            }
        };
        let pipe =
            Pipe { stream, raw: self.raw.cloned(), ignores_rest: self.ignores_rest, sign, spooled };
        Ok(Opened::of_one(&path, Array::new(description, Data::Pipe(Box::new(pipe.into())))))
    }

    /// Also returns how many of the `length` bytes are used.
    fn open_region(self, region: Region, length: u64) -> Result<(Opened, u64)> {
        let path = region.path.clone();
        let first = region.bytes(0, length.min(nifti::HEADER_BYTES as u64) as usize)?;
        if let Some(raw) = self.raw {
            let sign = Self::doubt(raw, &first)?;
            let description = raw.fitted(length).map_err(|error| explain_by(error, sign))?;
            let (offset, end) = (description.offset(), description.end());
            let array = Array::new(description, Data::Flat(region.at(offset)));
            let unread = offset + length - end;
            let unread = (unread > 0).then(|| format!("{unread} bytes that are not its items"));
            return Ok((Opened { unread, ..Opened::of_one(&path, array) }, end));
        }
        if let Some(opened) = self.open_datasets(&first, (&region, length))? {
            return Ok((opened, length));
        }
        check_known(&first)?;
        let opened = if first.starts_with(npy::MAGIC) {
            return self.open_npy(&region, length);
        } else if first.starts_with(zip::MEMBER) || first.starts_with(zip::END) {
            match Keys::in_zip(Zip::open(region, length)?)? {
                Ok(keys) => {
                    let none = || fault!(Format, "this zip archive holds no Zarr store");
                    Opened::new(
                        &path,
                        Format::Zarr,
                        self.open_store(keys)?.ok_or_else(none)?.contents()?,
                    )
                }
                Err(zip) => {
                    self.pay(|| Ok(zip.listing()))?;
                    Opened::new(&path, Format::Npz, Contents::Named(Arc::new(Npz(zip))))
                }
            }
        } else if tiff::is_start(&first) && !safetensors::is_start(&first) {
            let pay = &|listing| self.pay(|| Ok(listing));
            let Self { is_unscaled, ignores_rest, is_channel, .. } = self;
            let asked = tiff::Asked { is_unscaled, ignores_rest, is_channel };
            let contents = tiff::open((region, length), (Room(self.memory), asked), pay)?;
            let unread = Some("all that makes it a TIFF file".to_owned());
            Opened { unread, ..Opened::new(&path, Format::Tiff, contents) }
        } else if first.starts_with(GZIP) {
            self.open_gzip(Packed::gzip(region, length))?
        } else if let Some(opened) =
            self.open_nifti(&first, Packed::file(region.clone(), length))?
        {
            opened
        } else {
            ensure!(safetensors::is_start(&first), Format, "{NO_SIGNATURE}");
            self.pay(|| safetensors::listing(&region, length))?;
            let tensors = Arc::new(Safetensors::open(region, length)?);
            Opened::new(&path, Format::Safetensors, Contents::Named(tensors))
        };
        Ok((opened, length))
    }

    /// A netCDF or HDF5 file, if it is one.
    fn open_datasets(
        self,
        first: &[u8],
        (region, length): (&Region, u64),
    ) -> Result<Option<Opened>> {
        let (file, room) = ((region.clone(), length), Room(self.memory));
        let payer = Payer { budget: self.budget, wanted: self.wanted };
        let is_netcdf = netcdf::is_start(first) && !safetensors::is_start(first);
        let (format, container): (_, Arc<dyn Container>) = if is_netcdf {
            (Format::Netcdf, Arc::new(Netcdf::open(file, room, payer)?))
        } else {
            // Any bytes may come before HDF5, but a file of another format may also hold one.
            let is_other = check_known(first).is_ok() && !first.starts_with(hdf5::MAGIC);
            let found = if is_other { None } else { hdf5::find_superblock(region, length)? };
            let Some(superblock) = found else { return Ok(None) };
            let file = Hdf5::open(file, superblock, room, payer)?;
            (file.format(), Arc::new(file))
        };
        let opened = Opened::new(&region.path, format, Contents::Named(container));
        Ok(Some(Opened { unread: Some(format!("all that makes it a {format} file")), ..opened }))
    }

    fn open_npy(self, region: &Region, length: u64) -> Result<(Opened, u64)> {
        let open = region.opened()?;
        let next = |at: u64, count: usize| open.bytes(at, (length - at).min(count as u64) as usize);
        let is_array_at = |at: u64| next(at, npy::MAGIC.len()).map(|first| first == npy::MAGIC);
        let array_at = |start: u64| {
            let mut at = start;
            let description =
                npy::read_header(|count| next(at, count).inspect(|read| at += read.len() as u64))?;
            description.check_length(length - start)?;
            Ok::<_, Error>(Array::new(description, Data::Flat(region.at(at))))
        };
        let mut arrays = vec![array_at(0)?];
        let mut used = arrays[0].description.end();
        if self.is_joining {
            // They are counted first, since there may be more than the budget can describe.
            let mut count: usize = 0;
            while is_array_at(used)? {
                (used, count) = (used + array_at(used)?.description.end(), count + 1);
            }
            if let Some(budget) = self.budget {
                budget.spend(count.saturating_mul(PART_BYTES), "the list of its arrays")?;
            }
            arrays.reserve_exact(count);
            used = 0;
            for nth in 0..count {
                used += arrays[nth].description.end();
                arrays.push(array_at(used)?);
            }
            used += arrays[count].description.end();
        }
        let bytes = length - used;
        if bytes > 0 && !self.ignores_rest {
            let doubt = match is_array_at(used)? {
                true => fault!(Format, "it holds several arrays end to end")
                    .hint(Setting::Stack, "joins them all")
                    .hint(Setting::IgnoreRest, "takes only the first"),
                false => with_rest(fault!(Format, "{bytes} more bytes follow its items")),
            };
            arrays[0].doubt = Some(doubt.in_file(&region.path));
        }
        let unread = (bytes > 0).then(|| format!("the {bytes} bytes that follow the array"));
        let opened = Opened::new(&region.path, Format::Npy, Contents::Nameless(arrays));
        Ok((Opened { unread, ..opened }, used))
    }

    fn open_gzip(self, file: Packed) -> Result<Opened> {
        let blame = |error: Error| error.within("gzip");
        // Whatever follows a scan's items is no part of it, as in a scan that is not gzipped.
        let file = Packed { ignores_rest: true, ..file };
        let first = file.open()?.take(nifti::HEADER_BYTES).map_err(blame)?;
        if first.starts_with(npy::MAGIC) {
            let file = Packed { ignores_rest: self.ignores_rest, ..file };
            let mut unpacker = file.open()?;
            let description = file.holding(npy::read_header(|count| unpacker.take(count))?)?;
            let array = Array::new(description, Data::Packed(file.clone()));
            let unread = self.ignores_rest.then(|| "whatever follows the array".to_owned());
            return Ok(Opened { unread, ..Opened::of_one(&file.region.path, array) });
        }
        let neither = "this gzip file holds neither .npy nor NIfTI: pipe it in through zcat";
        self.open_nifti(&first, file)?.ok_or_else(|| fault!(Format, "{neither}"))
    }

    fn open_nifti(self, first: &[u8], file: Packed) -> Result<Option<Opened>> {
        let (path, unread) = (file.region.path.clone(), "its NIfTI header".to_owned());
        let unread = Some(unread).filter(|_| self.target != Some(Format::Nifti));
        let array = nifti::open(first, file, (self.is_unscaled, self.target), Room(self.memory))?;
        if let (Some(budget), Some(array)) = (self.budget, &array) {
            budget.spend(array.notes.attributes.as_ref().map_or(0, String::len), "its metadata")?;
        }
        Ok(array.map(|array| Opened { unread, ..Opened::of_one(&path, array) }))
    }
}

/// Refuses a file whose first bytes are those of no format that we read.
fn check_known(first: &[u8]) -> Result<()> {
    ensure!(!first.is_empty(), Format, "it is empty: there is no data at all");
    safetensors::check_is_no_pointer(first)?;
    let is_known = [npy::MAGIC, zip::MEMBER, zip::END, GZIP].iter().any(|it| first.starts_with(it))
        || first.starts_with(hdf5::MAGIC)
        || netcdf::is_start(first)
        || nifti::may_start(first)
        || tiff::is_start(first)
        || safetensors::is_start(first);
    ensure!(is_known, Format, "{}", sign(first).unwrap_or(NO_SIGNATURE));
    Ok(())
}

fn blame(error: Error, path: &Path) -> Error {
    match error.kind() {
        ErrorKind::Argument | ErrorKind::Cancelled => error,
        _ => error.in_file(path),
    }
}

impl Opened {
    pub(super) fn new(path: &Path, format: Format, contents: Contents) -> Self {
        Self { path: path.to_owned(), format, contents, file: None, unread: None, checkpoint: None }
    }

    pub(crate) fn of_one(path: &Path, array: Array) -> Self {
        Self::new(path, array.description.format(), Contents::Nameless(vec![array]))
    }

    /// A source that is no file, and holds nothing.
    pub(crate) fn empty(format: Format) -> Self {
        Self::new("".as_ref(), format, Contents::Nameless(Vec::new()))
    }

    /// The same file for another conversion. Any nameless arrays have been taken.
    pub(crate) fn share(&self) -> Self {
        let contents = match &self.contents {
            Contents::Named(container) => Contents::Named(container.clone()),
            Contents::Nameless(_) => Contents::Nameless(Vec::new()),
        };
        let (file, unread) = (self.file, self.unread.clone());
        let checkpoint = self.checkpoint.clone();
        Self { file, unread, checkpoint, ..Self::new(&self.path, self.format, contents) }
    }

    pub(crate) fn container(&self) -> Option<&dyn Container> {
        if let Contents::Named(container) = &self.contents { Some(&**container) } else { None }
    }

    /// How many coordinates come with its nameless arrays.
    pub(crate) fn coordinate_count(&self) -> usize {
        let Contents::Nameless(arrays) = &self.contents else { return 0 };
        arrays.iter().map(|array| array.coordinates.len()).sum()
    }

    /// Whether a target that asks for no format needs one that holds several arrays.
    pub(crate) fn has_several(&self) -> bool {
        self.names().is_ok_and(|names| names.len() > 1)
    }

    /// The names of its arrays. There are none if it is not a container.
    pub(crate) fn names(&self) -> Result<Vec<String>> {
        self.container().map_or(Ok(Vec::new()), Container::names).map_err(|e| e.in_file(&self.path))
    }

    /// Takes the array of this name, or the only one. A `.npy` file in a join may give several.
    pub(crate) fn take(&mut self, name: Option<&str>) -> Result<Vec<Array>> {
        match (&mut self.contents, name) {
            (Contents::Nameless(arrays), _) => Ok(std::mem::take(arrays)),
            (_, Some(name)) => Ok(vec![self.named(name)?]),
            (_, None) => match &self.some_names()?[..] {
                [only] => Ok(vec![self.named(only)?]),
                names => {
                    let (count, names) = (names.len(), some_of(names));
                    let error = fault!(Format, "it has {count} arrays ({names})")
                        .hint(Setting::Array, "takes one");
                    Err(error.hint(Setting::Info, "describes them all").in_file(&self.path))
                }
            },
        }
    }

    /// As [`take`](Self::take), if what it gives needs no other array of the file to label it.
    pub(crate) fn take_lone(&mut self, name: Option<&str>) -> Result<Option<Vec<Array>>> {
        let is_lone = self.container().is_none() || name.is_some() && self.format == Format::Tiff;
        is_lone.then(|| self.take(name)).transpose()
    }

    /// As [`names`](Self::names), but it is an error if there are none.
    pub(crate) fn some_names(&self) -> Result<Vec<String>> {
        let (names, format) = (self.names()?, self.format);
        let noun = match format {
            Format::Zarr => "group",
            Format::Checkpoint => "folder",
            _ => "file",
        };
        let none = fault!(Format, "this is a valid {format} {noun}, but it holds no arrays");
        if names.is_empty() { Err(none.in_file(&self.path)) } else { Ok(names) }
    }

    pub(crate) fn named(&self, name: &str) -> Result<Array> {
        let found = self.container().map_or(Ok(None), |container| container.array(name));
        let blame =
            |error: Error| error.within(format_args!("array {}", quote(name))).in_file(&self.path);
        let Some(mut array) = found.map_err(blame)? else {
            let (name, names) = (quote(name), some_of(&self.some_names()?));
            return Err(fault!(Format, "it has no array {name}, only {names}").in_file(&self.path));
        };
        // An object's own array has no name among its coordinates.
        array.description.name =
            array.description.name.or((!name.is_empty()).then(|| name.to_owned()));
        Ok(array)
    }
}
