//! An array in any format, as the rest of the crate sees it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use restride::internal::AxisNeed;
use restride::{Layout, Operation, Order};

use super::packed::Packed;
use super::pipe::{Pipe, locked};
use super::zarr::{Storage, StoredArray};
use crate::boxes::{Chunks, Grain, Reader, Source};
use crate::description::Description;
use crate::error::{Error, Result, fault};
use crate::io::{NewFolder, Region};
use crate::item_type::ItemType;
use crate::progress::Watch;

/// What NumPy calls an array that was saved with no name.
pub(crate) const NO_NAME: &str = "arr_0";

pub(crate) struct Array {
    pub(crate) description: Description,
    pub(crate) data: Data,
    pub(crate) notes: Notes,
    /// What labels it, in a format that has no other arrays to do that.
    pub(crate) coordinates: Vec<Coordinate>,
    /// Where the stored items are not yet the array's: their type, and what makes them so.
    pub(crate) scaling: Option<(ItemType, Operation)>,
    /// Why a conversion of it might be wrong or incomplete, and is refused. It can still be looked at.
    pub(crate) doubt: Option<Error>,
    /// Its files, if it is in a Zarr store.
    pub(in crate::format) stored: Option<Arc<StoredArray>>,
}

pub(crate) enum Data {
    Flat(Region),
    /// Other bytes lie between the items, whose places the layout has in bytes.
    Strided(Region, Layout),
    /// The items follow the description's offset in what this unpacks to.
    Packed(Packed),
    Pipe(Box<Mutex<Pipe>>),
    Chunked(Chunks, Arc<dyn Source>),
    Sequential(Arc<dyn Sequence>),
}

/// Items that can be decoded only from the first to the last.
pub(crate) trait Sequence: Send + Sync {
    /// Writes them all to `spool`, in C order.
    fn unpack(&self, spool: &Region, watch: &mut Watch<'_>) -> Result<()>;
}

/// The index of an axis, which has that axis's name, or else one value for the whole array.
pub(crate) struct Coordinate {
    pub(crate) name: String,
    pub(crate) axis: Option<usize>,
    /// Or why it cannot be had, which is no fault until it is needed.
    pub(crate) array: Result<Array>,
}

/// What a Zarr array says about itself beside its items.
#[derive(Clone, Default)]
pub(crate) struct Notes {
    /// The version of Zarr that they came from.
    pub(crate) version: Option<u8>,
    /// A JSON object, without the entries that `missing` and `dimension_names` come from.
    pub(crate) attributes: Option<String>,
    /// The item that a chunk which is not stored consists of.
    pub(crate) fill: Option<Vec<u8>>,
    /// The item that xarray takes for a gap in the data.
    pub(crate) missing: Option<Vec<u8>>,
    pub(crate) dimension_names: Option<Vec<Option<String>>>,
    pub(crate) storage: Option<Storage>,
    /// Whether its items of `<U` stand for strings that are each stored with their own length.
    pub(crate) is_text_of_any_length: bool,
    /// Whether its numbers name things, as those of a palette do.
    pub(crate) is_categorical: bool,
    /// What can be carried over, if its items cannot be read.
    pub(crate) verbatim: Option<Arc<Verbatim>>,
}

/// A tensor whose items share their bytes. No operation applies to it.
pub(crate) struct Verbatim {
    pub(crate) description: Description,
    pub(super) region: Region,
}

impl Verbatim {
    /// Its bytes, as an array of one axis.
    pub(crate) fn bytes(&self) -> Result<Array> {
        let (whole, byte) = (&self.description, "uint8".parse()?);
        let shape = [whole.data_bytes() as usize];
        let mut bytes = Description::new(whole.format(), byte, &shape, Order::C, whole.offset())?;
        bytes.name.clone_from(&whole.name);
        Ok(Array::new(bytes, Data::Flat(self.region.clone())))
    }
}

impl Notes {
    /// Whether it comes from a format that has attributes, so that one which it lacks says something.
    pub(crate) fn can_have_attributes(&self) -> bool {
        self.version.is_some() || self.attributes.is_some() || self.dimension_names.is_some()
    }
}

/// What is known of an array even if its items cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Outline {
    pub(crate) shape: Vec<usize>,
    pub(crate) dimension_names: Option<Vec<Option<String>>>,
    /// As in [`Notes`], but a Zarr array's keep their `_FillValue`.
    pub(crate) attributes: Option<String>,
}

/// The arrays in a file.
pub(crate) enum Contents {
    /// One, unless they are to be joined.
    Nameless(Vec<Array>),
    Named(Arc<dyn Container>),
}

/// A file or folder of named arrays.
pub(crate) trait Container: Send + Sync {
    fn names(&self) -> Result<Vec<String>>;

    fn array(&self, name: &str) -> Result<Option<Array>>;

    fn outline(&self, name: &str) -> Result<Option<Outline>> {
        Ok(self.array(name)?.map(|Array { description, notes, .. }| Outline {
            shape: description.shape().to_vec(),
            dimension_names: notes.dimension_names,
            attributes: notes.attributes,
        }))
    }

    /// An array that cannot be read, if it can be carried over to a safetensors file.
    fn verbatim(&self, _name: &str) -> Option<Verbatim> {
        None
    }

    /// The name of each group, with its attributes as a JSON object. The root's name is empty.
    fn groups(&self) -> Result<Vec<(String, Option<String>)>> {
        Ok(Vec::new())
    }

    /// Those of one group, in a format whose groups can be images.
    fn group_attributes(&self, _name: &str) -> Option<String> {
        None
    }

    /// The version of Zarr that it is, if it is.
    fn zarr_version(&self) -> Option<u8> {
        None
    }

    /// Whether its arrays lie in files that we can reach.
    fn has_files(&self) -> bool {
        true
    }

    /// The groups that have consolidated metadata, parents first.
    fn consolidated_groups(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Puts the files of the Zarr array `name` under `new_name`, as hard links if `links` and if
    /// the system allows it. It gets the attributes and the dimension names of any `changes`, and
    /// keeps its `_FillValue` unless those have one.
    fn copy_array(
        &self,
        _name: &str,
        _new_name: &str,
        _changes: Option<&Outline>,
        _folder: &NewFolder<'_>,
        _links: bool,
        _watch: &mut Watch<'_>,
    ) -> Result<()> {
        Err(fault!(Format, "only an array of a Zarr store can be copied as files"))
    }

    /// Copies the files of a Zarr store that are neither metadata nor within one of its `arrays`.
    fn copy_other_files(
        &self,
        _arrays: &HashSet<&str>,
        _folder: &NewFolder<'_>,
        _watch: &mut Watch<'_>,
    ) -> Result<()> {
        Ok(())
    }
}

/// One temporary file for all the sources that can be read only from start to end.
pub(crate) struct Spool<'a> {
    folder: &'a Path,
    file: Option<Region>,
    length: u64,
}

impl<'a> Spool<'a> {
    pub(crate) fn new(folder: &'a Path) -> Self {
        Self { folder, file: None, length: 0 }
    }

    fn claim(&mut self, bytes: u64) -> Result<Region> {
        let file = self.file.take().map_or_else(|| Region::temporary(self.folder), Ok)?;
        let claimed = self.file.insert(file).at(self.length);
        self.length += bytes;
        Ok(claimed)
    }
}

impl Array {
    pub(crate) fn new(description: Description, data: Data) -> Self {
        let (notes, coordinates) = Default::default();
        Self { description, data, notes, coordinates, scaling: None, doubt: None, stored: None }
    }

    /// The path by which its Zarr store was opened.
    pub(crate) fn store_path(&self) -> Option<&Path> {
        self.stored.as_ref().map(|stored| stored.store_path())
    }

    /// The file that its items lie in, if they do so as one layout.
    fn flat_file(&self) -> Option<&Path> {
        let (Data::Flat(region) | Data::Strided(region, _)) = &self.data else { return None };
        Some(&region.path)
    }

    /// That, or its folder in a Zarr store.
    pub(crate) fn place(&self) -> Option<PathBuf> {
        self.flat_file().map(Path::to_owned).or_else(|| self.stored.as_ref()?.folder())
    }

    /// The files of a folder on which these items depend, or would if they were there.
    pub(crate) fn files(&self, selection: &[AxisNeed]) -> impl Iterator<Item = PathBuf> {
        let of_store = self.stored.iter().flat_map(|stored| stored.files(selection));
        of_store.chain(self.flat_file().map(Path::to_owned))
    }

    pub(crate) fn stored_type(&self) -> &ItemType {
        self.scaling.as_ref().map_or(self.description.item_type(), |(stored, _)| stored)
    }

    fn stored_item_bytes(&self) -> u64 {
        let items =
            self.description.data_bytes() / self.description.item_type().size().max(1) as u64;
        items * self.stored_type().size() as u64
    }

    pub(crate) fn grain(&self) -> Result<Grain> {
        Ok(match &self.data {
            Data::Chunked(chunks, _) => Grain::Chunks(chunks.clone()),
            Data::Strided(_, layout) => Grain::Flat(layout.clone()),
            _ => Grain::Flat(self.description.layout().in_bytes(self.stored_type().size().max(1))?),
        })
    }

    /// The bytes that [`reader`](Self::reader) will write to the spool.
    pub(crate) fn bytes_to_spool(&self) -> u64 {
        match &self.data {
            Data::Packed(packed) if packed.plain().is_none() => self.stored_item_bytes(),
            Data::Sequential(_) => self.stored_item_bytes(),
            Data::Pipe(pipe) if locked(pipe).spooled.is_none() => self.stored_item_bytes(),
            _ => 0,
        }
    }

    /// The items, where they can be read in any order. A checksum that takes a reading of its own
    /// is checked only if `verifies`.
    pub(crate) fn reader(
        &self,
        spool: &mut Spool<'_>,
        verifies: bool,
        watch: &mut Watch<'_>,
    ) -> Result<Reader> {
        let (offset, bytes) = (self.description.offset(), self.stored_item_bytes());
        let blame = |error: Error| match self.description.name() {
            Some(name) => error.within(format_args!("array {}", crate::text::quote(name))),
            None => error,
        };
        Ok(Reader::Flat(match &self.data {
            Data::Flat(region) | Data::Strided(region, _) => region.clone(),
            Data::Chunked(_, source) => return Ok(Reader::Chunks(source.clone())),
            Data::Packed(packed) => match packed.plain() {
                Some(region) if !verifies => region.at(offset),
                Some(region) => {
                    packed.unpack(offset, bytes, None, watch).map_err(blame)?;
                    region.at(offset)
                }
                None => {
                    let region = spool.claim(bytes)?;
                    packed.unpack(offset, bytes, Some(&region), watch).map_err(blame)?;
                    region
                }
            },
            Data::Sequential(sequence) => {
                let region = spool.claim(bytes)?;
                sequence.unpack(&region, watch).map_err(blame)?;
                region
            }
            Data::Pipe(pipe) => {
                let mut pipe = locked(pipe);
                if let Some(region) = &pipe.spooled {
                    return Ok(Reader::Flat(region.clone()));
                }
                let region = spool.claim(bytes)?;
                pipe.read_items(&self.description, &region, watch)?;
                // Planning may read an array before its turn, and a pipe gives its items only once.
                pipe.spooled = Some(region.clone());
                region
            }
        }))
    }

    /// Refuses it if more follows it in a pipe, which can be known only once it has been read.
    pub(crate) fn check_pipe(&self) -> Result<()> {
        if let Data::Pipe(pipe) = &self.data { locked(pipe).check_is_whole() } else { Ok(()) }
    }
}
