//! How an array is stored, and how much of that a new array can keep.

use crate::codec::{Blosc, Codec, Delta, Method};
use crate::description::Description;
use crate::error::Result;
use crate::json::Json;

/// What a Zarr array's files are called, and how they are encoded.
#[derive(Clone, Debug)]
pub(crate) struct Storage {
    pub(crate) version: u8,
    pub(super) naming: Naming,
    /// In the order of encoding. One that only rounds, such as bitround, is not among them.
    pub(super) codecs: Vec<Codec>,
    /// The size of the items that the codecs were set up for.
    pub(super) item_size: usize,
    /// It counts only if there are shards.
    pub(super) index: Index,
    /// Whether version 2 has the marker of gaps as an attribute, which is where netCDF looks.
    pub(super) has_marker_attribute: bool,
}

/// How a shard has its index.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Index {
    pub(super) is_first: bool,
    pub(super) has_checksum: bool,
}

impl Index {
    pub(super) const USUAL: Self = Self { is_first: false, has_checksum: true };
}

/// How the key of a chunk or a shard is made from its place in the grid.
#[derive(Clone, Copy, Debug)]
pub(super) struct Naming {
    pub(super) has_prefix: bool,
    pub(super) separator: char,
    pub(super) is_declared: bool,
}

impl Naming {
    pub(super) fn usual(version: u8) -> Self {
        let has_prefix = version == 3;
        Self { has_prefix, separator: if has_prefix { '/' } else { '.' }, is_declared: true }
    }

    pub(super) fn new(has_prefix: bool, declared: Option<Json<'_>>) -> Result<Self> {
        let separator = match declared {
            Some(text) if text.is_string("/") => '/',
            Some(text) if text.is_string(".") => '.',
            Some(text) => return Err(text.is_not("a separator")),
            None if has_prefix => '/',
            None => '.',
        };
        Ok(Self { has_prefix, separator, is_declared: declared.is_some() })
    }

    pub(super) fn key(self, place: &[usize]) -> String {
        let prefix = self.has_prefix.then(|| "c".to_owned());
        let parts: Vec<_> = prefix.into_iter().chain(place.iter().map(usize::to_string)).collect();
        if parts.is_empty() { "0".to_owned() } else { parts.join(&self.separator.to_string()) }
    }

    pub(super) fn with_other_separator(self) -> Self {
        Self { separator: if self.separator == '/' { '.' } else { '/' }, ..self }
    }
}

impl Storage {
    /// That of a new `array`, which follows its `source` unless a `method` is asked for.
    pub(super) fn new(
        version: u8,
        (array, is_text): (&Description, bool),
        method: Option<Method>,
        source: Option<&Self>,
    ) -> Self {
        let item_size = if is_text { 1 } else { array.item_type().size() };
        let mut codecs = Vec::from_iter(is_text.then(|| Codec::Strings(array.item_type().size())));
        match source.filter(|_| method.is_none()) {
            Some(source) => {
                for &codec in &source.codecs {
                    let adapted = source.adapt(codec, &codecs, version, (array, item_size));
                    codecs.extend(adapted);
                }
            }
            None => codecs.extend(method.unwrap_or(Method::ZSTD).codec(item_size)),
        }
        // Version 3 can name chunks as version 2 does, and only then does the separator carry over.
        let kept =
            source.filter(|it| it.version == version || version == 2 && !it.naming.has_prefix);
        let naming = kept.map_or(Naming::usual(version), |source| source.naming);
        let index = source.map_or(Index::USUAL, |source| source.index);
        let has_marker_attribute = source.is_some_and(|source| source.has_marker_attribute);
        Self { version, naming, codecs, item_size, index, has_marker_attribute }
    }

    /// What becomes of one of these codecs in a new `array`, where it follows those `before` it.
    fn adapt(
        &self,
        codec: Codec,
        before: &[Codec],
        version: u8,
        (array, item_size): (&Description, usize),
    ) -> Option<Codec> {
        let keeps_size = item_size == self.item_size;
        Some(match codec {
            Codec::Strings(_) => return None,
            Codec::Blosc(blosc) => Codec::Blosc(Blosc {
                compressor: if blosc.is_supported() { blosc.compressor } else { c"lz4" },
                ..if keeps_size { blosc } else { blosc.for_items(item_size) }
            }),
            // Differences of floats, or of a narrower type, might not give the new chunks back.
            // In version 3, zarr-python takes them in its machine's byte order.
            Codec::Delta(_) => {
                let item = array.item_type().scalar().filter(|&it| Delta::is_exact_for(it))?;
                (before.is_empty() && (version == 2 || !item.big_endian)).then_some(())?;
                Codec::Delta(Delta { item, difference: item })
            }
            // numcodecs shuffles only a whole number of items.
            Codec::Shuffle(size) => {
                before
                    .iter()
                    .all(|it| matches!(it, Codec::Delta(_) | Codec::Shuffle(_)))
                    .then_some(())?;
                let sizes = array.chunks().unwrap_or_default().iter();
                let bytes = sizes.fold(item_size, |bytes, &size| bytes.saturating_mul(size));
                Codec::Shuffle(if keeps_size && bytes.is_multiple_of(size) {
                    size
                } else {
                    item_size
                })
            }
            // The same compression, under the name that every reader of version 3 knows.
            Codec::Zlib(level) if self.version < version => Codec::Gzip(level),
            // TensorStore knows no more than the level in version 2.
            Codec::Zstd { level, .. } if self.version > version => {
                Codec::Zstd { level, has_checksum: None }
            }
            _ => codec,
        })
    }
}
