//! What the JSON of an array says, in one form for both versions.

use restride::{Layout, Order};

use super::codecs;
use super::item::{named, parse_item, parse_type};
use super::storage::{Index, Naming, Storage};
use crate::codec::{Codec, room_for};
use crate::description::Description;
use crate::error::{Result, ensure, fault};
use crate::format_name::Format;
use crate::item_type::ItemType;
use crate::json::Json;
use crate::text::{quote, tuple};

/// All that version 3 specifies for an array.
const KEYS: [&str; 11] = [
    "zarr_format",
    "node_type",
    "shape",
    "data_type",
    "chunk_grid",
    "chunk_key_encoding",
    "fill_value",
    "codecs",
    "attributes",
    "storage_transformers",
    "dimension_names",
];
/// A shard's index has an offset and a length for each chunk.
pub(super) const ENTRY_BYTES: usize = 16;
/// No item, chunk or index may be larger. It keeps sums of them from overflowing.
const MAX_BYTES: usize = isize::MAX as usize >> 8;
const MAX_FILL_BYTES: usize = 16 << 20;

pub(super) struct Metadata {
    pub(super) description: Description,
    /// Where the items of a decoded chunk lie.
    pub(super) chunk: Layout,
    pub(super) chunk_bytes: usize,
    pub(super) sharding: Option<Sharding>,
    pub(super) storage: Storage,
    /// Version 2 may have none, and then says nothing about a chunk that is not stored.
    pub(super) fill: Option<Vec<u8>>,
}

#[derive(PartialEq)]
pub(super) struct Sharding {
    /// Where each chunk's entry lies in the index. Its shape counts the chunks of a shard.
    pub(super) index: Layout,
    pub(super) form: Index,
    pub(super) is_big_endian: bool,
}

impl Sharding {
    pub(super) fn index_bytes(&self) -> usize {
        self.index.buffer_len() * ENTRY_BYTES + if self.form.has_checksum { 4 } else { 0 }
    }
}

/// Refuses a key of version 3 that is not `known`, unless it says that it may be ignored.
pub(super) fn check_keys(document: Json<'_>, known: &[&str]) -> Result<()> {
    document.entries()?.try_for_each(|(key, value)| {
        let is_optional = || value.get("must_understand").is_some_and(|it| it.text() == "false");
        ensure!(
            known.iter().any(|known| key.is_string(known)) || is_optional(),
            Format,
            "the extension {} is not supported",
            quote(&key.string()?)
        );
        Ok(())
    })
}

/// A list of codecs, as far as it has been read.
#[derive(Default)]
struct Pipeline {
    /// The axes of a stored chunk, from the slowest.
    axes: Vec<usize>,
    order: Option<char>,
    codecs: Vec<Codec>,
    shard: Option<Box<ShardCodec>>,
    names: Vec<String>,
}

struct ShardCodec {
    /// The shape of the chunks within a shard.
    inner: Vec<usize>,
    /// The axes of a shard's grid of chunks, from the slowest.
    axes: Vec<usize>,
    index: Pipeline,
    is_first: bool,
}

impl Pipeline {
    fn new(rank: usize) -> Self {
        Self { axes: (0..rank).collect(), ..Self::default() }
    }

    fn add_all(&mut self, codecs: Json<'_>) -> Result<()> {
        let mut follows_shards = false;
        for codec in codecs.items()? {
            let (name, settings) = named(codec)?;
            ensure!(
                !follows_shards,
                Format,
                "the codec {} on whole shards is not supported",
                quote(&name)
            );
            follows_shards = name == "sharding_indexed";
            self.add(&name, settings)?;
        }
        Ok(())
    }

    fn add(&mut self, name: &str, settings: Json<'_>) -> Result<()> {
        ensure!(self.names.len() < 32, Limit, "there are more codecs than the limit of 32");
        let setting =
            |key: &str, text: &str| settings.get(key).is_some_and(|it| it.is_string(text));
        let name = name.strip_prefix("numcodecs.").unwrap_or(name);
        let codec = match name {
            "bytes" | "endian" => {
                self.order = Some(if setting("endian", "big") { '>' } else { '<' });
                return Ok(());
            }
            "transpose" => {
                self.check_comes_first(name)?;
                let (order, all) = (settings.require("order")?, 0..self.axes.len());
                let order = match order {
                    _ if order.is_string("C") => all.collect(),
                    _ if order.is_string("F") => all.rev().collect(),
                    _ => order.sizes()?,
                };
                let is_whole = order.len() == self.axes.len()
                    && (0..order.len()).all(|axis| order.contains(&axis));
                ensure!(
                    is_whole,
                    Format,
                    "the order {} is no permutation of the axes",
                    tuple(&order)
                );
                self.axes = order.iter().map(|&axis| self.axes[axis]).collect();
                None
            }
            "sharding_indexed" => return self.add_shards(settings),
            // It only rounds what is written.
            "bitround" => None,
            _ => Some(codecs::parse(name, settings)?),
        };
        self.codecs.extend(codec);
        self.names.push(name.to_owned());
        Ok(())
    }

    /// Refuses a codec that takes items, if they have been through one that we apply to bytes.
    fn check_comes_first(&self, name: &str) -> Result<()> {
        let Some(before) = self.codecs.last().map(|codec| codec.name()) else { return Ok(()) };
        Err(fault!(Format, "the codec `{name}` after `{before}` is not supported"))
    }

    /// The type that `stated` gives, or else that of strings of at least this many `letters`.
    fn item_type(
        &self,
        array: Json<'_>,
        stated: Json<'_>,
        order: Option<char>,
        letters: usize,
    ) -> Result<ItemType> {
        let strings = self.codecs.iter().rposition(|codec| matches!(codec, Codec::Strings(_)));
        let Some(place) = strings else { return parse_type(stated, order) };
        let is_text = ["|O", "O", "string"].contains(&&*named(stated)?.0);
        ensure!(
            is_text && place == 0,
            Format,
            "the codec `vlen-utf8` is not supported on anything but strings"
        );
        // zarr-python 2 wrote a fill value of 0, which zarr-python 3 reads as that digit.
        let text = |fill: Json<'_>| fill.string().unwrap_or_else(|_| fill.text().to_owned());
        let fill = array.get("fill_value").map(text).unwrap_or_default();
        format!("<U{}", letters.max(fill.chars().count()).max(1)).parse()
    }

    fn add_shards(&mut self, settings: Json<'_>) -> Result<()> {
        self.check_comes_first("sharding_indexed")?;
        ensure!(self.shard.is_none(), Format, "sharding_indexed within shards is not supported");
        let stored = settings.require("chunk_shape")?.sizes()?;
        let (rank, mut shape) = (self.axes.len(), self.axes.clone());
        ensure!(
            stored.len() == rank,
            Format,
            "chunks of {} do not have {rank} axes",
            tuple(&stored)
        );
        self.axes.iter().zip(stored).for_each(|(&axis, size)| shape[axis] = size);
        let mut index = Self::new(0);
        index.add_all(settings.require("index_codecs")?)?;
        let is_plain = index.shard.is_none() && matches!(&index.codecs[..], [] | [Codec::Crc32c]);
        ensure!(is_plain, Format, "a shard's index in {} is not supported", index.names.join(", "));
        let is_first = settings.get("index_location").is_some_and(|place| place.is_string("start"));
        self.shard =
            Some(ShardCodec { inner: shape, axes: self.axes.clone(), index, is_first }.into());
        self.add_all(settings.require("codecs")?)
    }
}

/// A dense layout of `shape` whose axes are stored in this order, from the slowest.
fn stored_layout(shape: &[usize], axes: &[usize], item_size: usize) -> Result<Layout> {
    let (mut steps, mut count) = (vec![0; shape.len()], 1_usize);
    for &axis in axes.iter().rev() {
        steps[axis] = count as isize;
        count = count.saturating_mul(shape[axis]);
    }
    let fits = count.saturating_mul(item_size.max(1)) <= MAX_BYTES;
    ensure!(fits, Limit, "a chunk or an index of {} overflows", tuple(shape));
    Ok(Layout::new(shape, steps, 0)?)
}

impl Metadata {
    /// Strings of any length become items of at least this many `letters`.
    pub(super) fn parse(array: Json<'_>, version: u8, letters: usize) -> Result<Self> {
        match version {
            2 => Self::parse_version_2(array, letters),
            _ => Self::parse_version_3(array, letters),
        }
    }

    fn parse_version_2(array: Json<'_>, letters: usize) -> Result<Self> {
        let mut pipeline = Pipeline::new(array.require("shape")?.sizes()?.len());
        let order = array.require("order")?;
        match order {
            _ if order.is_string("C") => {}
            _ if order.is_string("F") => pipeline.axes.reverse(),
            _ => return Err(order.is_not("the order C or F")),
        }
        array.get("filters").map(|filters| pipeline.add_all(filters)).transpose()?;
        if let Some((name, settings)) = array.get("compressor").map(named).transpose()? {
            pipeline.add(&name, settings)?;
        }
        let item_type = pipeline.item_type(array, array.require("dtype")?, None, letters)?;
        let naming = Naming::new(false, array.get("dimension_separator"))?;
        Self::new((array, 2), array.require("chunks")?, item_type, pipeline, naming)
    }

    fn parse_version_3(array: Json<'_>, letters: usize) -> Result<Self> {
        check_keys(array, &KEYS)?;
        let transformers = array.get("storage_transformers").map(Json::items).transpose()?;
        if let Some((name, _)) =
            transformers.and_then(|mut all| all.next()).map(named).transpose()?
        {
            return Err(fault!(
                Format,
                "the storage transformer {} is not supported",
                quote(&name)
            ));
        }
        let (grid, settings) = named(array.require("chunk_grid")?)?;
        ensure!(grid == "regular", Format, "the chunk grid {} is not supported", quote(&grid));
        let mut pipeline = Pipeline::new(array.require("shape")?.sizes()?.len());
        pipeline.add_all(array.require("codecs")?)?;
        let order = pipeline.order.or(Some('<'));
        let item_type = pipeline.item_type(array, array.require("data_type")?, order, letters)?;
        for codec in &mut pipeline.codecs {
            // Its differences are items, whose byte order a later codec gives.
            if let Codec::Delta(delta) = codec {
                for scalar in [&mut delta.item, &mut delta.difference] {
                    scalar.big_endian = order == Some('>');
                }
            }
        }
        let (keys, naming) = named(array.require("chunk_key_encoding")?)?;
        let is_known = keys == "default" || keys == "v2";
        ensure!(is_known, Format, "the chunk key encoding {} is not supported", quote(&keys));
        let naming = Naming::new(keys == "default", naming.get("separator"))?;
        Self::new((array, 3), settings.require("chunk_shape")?, item_type, pipeline, naming)
    }

    fn new(
        (array, version): (Json<'_>, u8),
        grid: Json<'_>,
        item_type: ItemType,
        mut pipeline: Pipeline,
        naming: Naming,
    ) -> Result<Self> {
        let (shape, mut outer) = (array.require("shape")?.sizes()?, grid.sizes()?);
        // An empty axis may have empty chunks.
        outer
            .iter_mut()
            .zip(&shape)
            .for_each(|(chunk, &size)| *chunk = (*chunk).max(usize::from(size == 0)));
        let fits = outer.len() == shape.len() && !outer.contains(&0);
        ensure!(fits, Format, "chunks of {} do not fit shape {}", tuple(&outer), tuple(&shape));
        let (mut chunk, mut sharding) = (outer.clone(), None);
        if let Some(ShardCodec { inner, axes, index, is_first }) = pipeline.shard.map(|it| *it) {
            let divides =
                outer.iter().zip(&inner).all(|(shard, &chunk)| shard.is_multiple_of(chunk));
            ensure!(
                divides,
                Format,
                "chunks of {} do not divide shards of {}",
                tuple(&inner),
                tuple(&outer)
            );
            let counts: Vec<_> =
                outer.iter().zip(&inner).map(|(shard, chunk)| shard / chunk).collect();
            let form = Index { is_first, has_checksum: !index.codecs.is_empty() };
            let is_big_endian = index.order == Some('>');
            let index = stored_layout(&counts, &axes, ENTRY_BYTES)?;
            (chunk, sharding) = (inner, Some(Sharding { index, form, is_big_endian }));
        }
        let item_size = item_type.size();
        ensure!(
            item_size <= MAX_FILL_BYTES,
            Limit,
            "an item is past the limit of {MAX_FILL_BYTES} bytes"
        );
        let layout = stored_layout(&chunk, &pipeline.axes, item_size)?;
        let is_text = matches!(pipeline.codecs[..], [Codec::Strings(_), ..]);
        let coded_size = if is_text { 1 } else { item_size };
        for codec in &mut pipeline.codecs {
            match codec {
                Codec::Strings(size) => *size = item_size,
                Codec::Shuffle(size @ 0) => *size = coded_size.max(1),
                Codec::Blosc(blosc) if blosc.item_size == 0 => *blosc = blosc.for_items(coded_size),
                _ => {}
            }
        }
        let mut fill =
            array.get("fill_value").map(|fill| parse_item(fill, &item_type)).transpose()?;
        fill.iter_mut().for_each(|fill| fill.resize(item_size, 0));
        let is_fortran = shape.len() > 1 && pipeline.axes.iter().rev().is_sorted();
        let order = if is_fortran { Order::Fortran } else { Order::C };
        let mut description = Description::new(Format::Zarr, item_type, &shape, order, 0)?;
        description.shards = sharding.is_some().then_some(outer);
        (description.chunks, description.codecs) = (Some(chunk), pipeline.names);
        Ok(Self {
            description,
            chunk_bytes: layout.buffer_len() * item_size,
            chunk: layout,
            storage: Storage {
                version,
                naming,
                codecs: pipeline.codecs,
                item_size: coded_size,
                index: sharding.as_ref().map_or(Index::USUAL, |sharding| sharding.form),
                has_marker_attribute: false,
            },
            sharding,
            fill,
        })
    }

    /// Whether it holds strings of any length.
    pub(super) fn is_text(&self) -> bool {
        matches!(self.storage.codecs[..], [Codec::Strings(_), ..])
    }

    /// The most that a chunk takes at any step of its encoding.
    pub(super) fn room(&self) -> usize {
        room_for(&self.storage.codecs, self.chunk_bytes)
    }

    /// The item that stands for every one of a chunk that is not stored.
    pub(super) fn fill(&self) -> Vec<u8> {
        self.fill.clone().unwrap_or_else(|| vec![0; self.description.item_type().size()])
    }

    /// How many chunks a key holds along each axis.
    pub(super) fn chunks_in_key(&self) -> Vec<usize> {
        let one = || vec![1; self.chunk.rank()];
        self.sharding.as_ref().map_or_else(one, |sharding| sharding.index.shape().to_vec())
    }
}
