//! The choice of how a target is compressed.

use std::str::FromStr;

use super::blosc;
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

    pub(crate) fn level(self) -> i32 {
        match self {
            Self::None => 0,
            Self::Blosc(level) | Self::Gzip(level) | Self::Zstd(level) => level,
        }
    }

    /// What the library allocates to compress a chunk of `size` bytes.
    pub(crate) fn encoder_bytes(self, size: usize) -> usize {
        const LEAST: usize = 512 << 10;
        match self {
            Self::None => 0,
            Self::Blosc(_) => LEAST + blosc::scratch_bytes(size, 0),
            Self::Gzip(_) => LEAST,
            // Its tables grow with the level, but never far past the input.
            Self::Zstd(level) => {
                let mebibytes = match level {
                    ..=2 => 1,
                    3 => 2,
                    4..=8 => 6,
                    9 => 12,
                    10..=12 => 48,
                    13..=19 => 96,
                    _ => 768,
                };
                size.saturating_mul(34).min(mebibytes << 20) + LEAST
            }
        }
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
