//! The choice of how a target is compressed.

use std::str::FromStr;

use super::{Blosc, Codec};
use crate::error::{Error, Result, ensure, fault};
use crate::parse;
use crate::text::quote;

/// How the chunks of a Zarr store or the members of a `.npz` file are compressed.
///
/// It parses from `zstd`, `blosc` or `gzip`, each with a level after a colon if you like, or `none`.
/// The default is the format's usual one: zstd for Zarr, and for `.npz` gzip's deflate, the only
/// one that it has.
///
/// ```
/// use restride_file::Compression;
///
/// assert_eq!("zstd".parse::<Compression>()?, "zstd:3".parse()?);
/// assert!("gzip:10".parse::<Compression>().is_err());
/// # Ok::<(), restride_file::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Compression(pub(crate) Option<Method>);

/// Each compressor has its level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    None,
    Blosc(i32),
    Gzip(i32),
    Zstd(i32),
}

impl Method {
    pub(crate) const GZIP: Self = Self::Gzip(6);
    pub(crate) const ZSTD: Self = Self::Zstd(3);

    /// The codec of a Zarr array whose items have this size.
    pub(crate) fn codec(self, item_size: usize) -> Option<Codec> {
        Some(match self {
            Self::None => return None,
            Self::Blosc(level) => {
                let blosc = Blosc { compressor: c"lz4", level, shuffle: 1, item_size, block: 0 };
                Codec::Blosc(blosc.for_items(item_size))
            }
            Self::Gzip(level) => Codec::Gzip(level),
            Self::Zstd(level) => Codec::Zstd { level, has_checksum: None },
        })
    }
}

impl FromStr for Compression {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let plain = text.trim().to_ascii_lowercase();
        let (name, level) =
            plain.split_once([':', '=']).map_or((&*plain, None), |(a, b)| (a, Some(b)));
        let (usual, with_level, levels): (_, fn(i32) -> Method, _) = match (name.trim(), level) {
            ("default", None) => return Ok(Self(None)),
            ("none", None) => return Ok(Self(Some(Method::None))),
            ("zstd" | "zstandard", _) => (Method::ZSTD, Method::Zstd, -99..=22),
            ("gzip" | "deflate", _) => (Method::GZIP, Method::Gzip, 0..=9),
            ("blosc", _) => (Method::Blosc(5), Method::Blosc, 0..=9),
            _ => {
                let known = "zstd, zstd:LEVEL, blosc, gzip or none";
                return Err(fault!(Argument, "the compression is {known}, not {}", quote(text)));
            }
        };
        let Some(level) = level.map(parse::integer).transpose()? else {
            return Ok(Self(Some(usual)));
        };
        let (least, most) = (levels.start(), levels.end());
        ensure!(
            levels.contains(&level),
            Argument,
            "{name} has levels {least} to {most}, not {level}"
        );
        Ok(Self(Some(with_level(level as i32))))
    }
}
