//! Arrays that another library holds, and that can be read or written by slicing them.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use restride::internal::AxisNeed;
use restride::{Layout, Order};

use super::array::{Array, Data, Notes};
use crate::boxes::{Chunks, Sink, Source, combinations, window};
use crate::codec::Workspace;
use crate::description::Description;
use crate::error::{Result, ensure, fault};
use crate::format_name::Format;
use crate::hint::Setting;
use crate::item_type::ItemType;
use crate::progress::Watch;
use crate::text::tuple;

/// What a slice of an array with no chunks is taken to cost at least.
const PAGE_BYTES: usize = 32 << 10;

/// What an array says about itself beside its items.
#[derive(Debug, Default)]
pub struct Traits {
    /// The shape of the boxes that it is best sliced in.
    pub chunks: Option<Vec<usize>>,
    /// The shape of the boxes of chunks that it stores together.
    pub shards: Option<Vec<usize>>,
    /// The names of its axes.
    pub dimensions: Option<Vec<Option<String>>>,
    /// A JSON object, without the marker.
    pub attributes: Option<String>,
    /// The item that a chunk which is not stored consists of.
    pub fill: Option<Vec<u8>>,
    /// The item that stands for a gap.
    pub marker: Option<Vec<u8>>,
    /// Whether its user sees a mask, and never the marker.
    pub has_mask: bool,
    /// Whether its items stand for strings of any length, which have been read into memory.
    pub is_text: bool,
    /// The memory that its items were read into.
    pub loaded_bytes: usize,
    /// The version of Zarr that it is stored in, if it is.
    pub zarr_version: Option<u8>,
    /// Whether, as a target, it packs real numbers of any type.
    pub packs: bool,
}

impl Traits {
    pub(super) fn held_bytes(&self) -> usize {
        const ATTRIBUTE_COPIES: usize = 4;
        self.loaded_bytes + ATTRIBUTE_COPIES * self.attributes.as_ref().map_or(0, String::len)
    }
}

/// What the items that a target is about to get stand for.
pub struct Incoming<'a> {
    /// Their type.
    pub item_type: &'a ItemType,
    /// The names of their axes.
    pub dimensions: Vec<Option<String>>,
    /// The items that stand for gaps.
    pub markers: &'a [Vec<u8>],
    /// Such as `days since 2000-01-01`.
    pub units: Option<&'a str>,
    /// Such as `noleap`.
    pub calendar: Option<&'a str>,
}

/// An array of Python's. It is called only on the thread that runs the conversion. A method that
/// returns `None` cancels that, and its owner reports why.
pub trait Sliceable: Debug + Send + Sync {
    /// The size of each axis.
    fn shape(&self) -> &[usize];

    /// What its slices hold.
    fn item_type(&self) -> &ItemType;

    /// Its chunks, names and attributes.
    fn traits(&self) -> &Traits;

    /// Copies the slice, a range and a step for each axis, to the layout `to`, which counts items.
    fn read(&self, slice: &[(Range<usize>, usize)], buffer: &mut [u8], to: &Layout) -> Option<()>;

    /// Tells a target what it will get, which it may refuse.
    fn expect(&self, incoming: &Incoming<'_>) -> Option<()>;

    /// Stores a box whose items are in C order.
    fn write(&self, ranges: &[Range<usize>], items: &[u8]) -> Option<()>;
}

#[derive(Clone, Debug)]
pub(crate) struct Foreign(pub(crate) Arc<dyn Sliceable>);

impl Foreign {
    pub(crate) fn description(&self) -> Result<Description> {
        let (item_type, shape) = (self.0.item_type().clone(), self.0.shape());
        let mut description = Description::new(Format::Npy, item_type, shape, Order::C, 0)?;
        let fits = |sizes: &Vec<usize>| sizes.len() == shape.len() && !sizes.contains(&0);
        description.chunks = self.0.traits().chunks.clone().filter(fits);
        description.shards = self.0.traits().shards.clone().filter(fits);
        Ok(description)
    }

    pub(crate) fn chunks(&self, memory: usize) -> Result<Chunks> {
        let (description, item_size) = (self.description()?, self.0.item_type().size().max(1));
        let mut room = PAGE_BYTES / item_size;
        let mut page = self.0.shape().to_vec();
        for size in page.iter_mut().rev() {
            *size = room.min(*size).max(1);
            room /= *size;
        }
        let shape = description.chunks().map_or(page, <[_]>::to_vec);
        let chunk_bytes = shape.iter().fold(item_size, |bytes, &size| bytes.saturating_mul(size));
        let is_divisible = description.chunks().is_none() || chunk_bytes > memory / 8;
        Ok(Chunks {
            shape,
            is_divisible,
            weight: if description.chunks().is_some() { 4 } else { 1 },
            box_cost: 1 << 20,
            // The slice is one copy, and its library may hold the chunks that it is made from.
            copies: 2,
            context_bytes: if is_divisible { 0 } else { 2 * chunk_bytes },
            is_serial: true,
            ..Chunks::default()
        })
    }

    /// Refuses a result of another shape or type.
    pub(crate) fn check_takes(&self, result: &Description) -> Result<()> {
        let (ours, theirs) = (tuple(self.0.shape()), tuple(result.shape()));
        ensure!(ours == theirs, Format, "the target has shape {ours}, but the result has {theirs}");
        let (ours, theirs) = (self.0.item_type(), result.item_type());
        let is_real =
            theirs.scalar().is_some_and(|it| "iuf".contains(it.kind) && it.small_number.is_none());
        let is_packed = is_real && self.0.traits().packs;
        if !is_packed && ours.swaps(theirs).is_none_or(|words| !words.is_empty()) {
            let (ours, theirs) = (ours.briefly(), theirs.briefly());
            return Err(fault!(ItemType, "the target holds {ours}, but the result {theirs}")
                .hint_with(Setting::Astype, ours, "converts it"));
        }
        Ok(())
    }

    pub(crate) fn array(&self, memory: usize) -> Result<Array> {
        let data = Data::Chunked(self.chunks(memory)?, Arc::new(self.clone()));
        let (mut array, traits) = (Array::new(self.description()?, data), self.0.traits());
        let is_item = |item: &Vec<u8>| item.len() == self.0.item_type().size();
        let rank = self.0.shape().len();
        array.notes = Notes {
            version: traits.zarr_version,
            attributes: traits.attributes.clone(),
            fill: traits.fill.clone().filter(is_item),
            missing: traits.marker.clone().filter(is_item),
            dimension_names: traits.dimensions.clone().filter(|names| names.len() == rank),
            is_text_of_any_length: traits.is_text,
            ..Notes::default()
        };
        Ok(array)
    }
}

impl Source for Foreign {
    fn read(
        &self,
        selection: &[AxisNeed],
        buffer: &mut [u8],
        _: &mut [Workspace],
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let whole = Layout::c_order(selection.iter().map(AxisNeed::len).collect::<Vec<_>>())?;
        let place_ranges = |need: &AxisNeed| -> Vec<_> {
            let counts = need.ranges.iter().map(|range| range.len().div_ceil(need.step));
            counts
                .scan(0, |at, count| Some((std::mem::replace(at, *at + count), count, 1)))
                .collect()
        };
        let places: Vec<_> = selection.iter().map(place_ranges).collect();
        combinations(places.iter().map(|places| 0..places.len()).collect()).try_for_each(|choice| {
            let chosen = selection.iter().zip(&choice);
            let slice: Vec<_> =
                chosen.map(|(need, &at)| (need.ranges[at].clone(), need.step)).collect();
            let to = window(&whole, places.iter().zip(&choice).map(|(places, &at)| places[at]))?;
            self.0.read(&slice, buffer, &to).ok_or_else(|| fault!(Cancelled, "a source failed"))?;
            watch.advance(0)
        })
    }
}

impl Sink for Foreign {
    fn write(
        &self,
        ranges: &[Range<usize>],
        buffer: &[u8],
        _: &mut [Workspace],
        _: &mut Watch<'_>,
    ) -> Result<()> {
        self.0.write(ranges, buffer).ok_or_else(|| fault!(Cancelled, "the target failed"))
    }
}
