//! One codec and its settings, as the JSON of either version has them.

use crate::codec::{Blosc, Codec, Delta};
use crate::error::{Result, ensure, fault};
use crate::item_type::Scalar;
use crate::json::Json;
use crate::text::quote;

/// Version 3's names for the shuffles of Blosc, which version 2 numbers.
const SHUFFLES: [&str; 3] = ["noshuffle", "shuffle", "bitshuffle"];

/// An extension of version 3, such as a codec, with its settings.
pub(super) fn configured(name: &str, settings: &str) -> String {
    format!(r#"{{"name": "{name}", "configuration": {{{settings}}}}}"#)
}

/// The sizes of items that the settings leave out are 0.
pub(super) fn parse(name: &str, settings: Json<'_>) -> Result<Codec> {
    // netCDF writes numbers as strings.
    let number = |key: &str| {
        let value = settings.get(key)?;
        value.integer::<i32>().ok().or_else(|| value.string().ok()?.parse().ok())
    };
    let size = |key: &str| number(key).and_then(|size| usize::try_from(size).ok());
    let text = |key: &str| settings.get(key).and_then(|value| value.string().ok());
    // zlib's -1 stands for 6.
    let deflate = || number("level").map_or(1, |level| if level < 0 { 6 } else { level.min(9) });
    Ok(match name {
        "blosc" => {
            let named = SHUFFLES.iter().position(|&name| text("shuffle").as_deref() == Some(name));
            let shuffle = named.map(|at| at as i32).or(number("shuffle"));
            Codec::Blosc(Blosc {
                compressor: Blosc::compressor(&text("cname").unwrap_or_default()),
                level: number("clevel").unwrap_or(5).clamp(0, 9),
                shuffle: shuffle.unwrap_or(1).clamp(-1, 2),
                item_size: size("typesize").unwrap_or(0),
                block: size("blocksize").unwrap_or(0),
            })
        }
        "crc32c" if text("location").as_deref() != Some("start") => Codec::Crc32c,
        "delta" => {
            let scalar = |value: Json<'_>| Scalar::parse(&value.string()?);
            let item = scalar(settings.require("dtype")?)?;
            let delta =
                Delta { item, difference: settings.get("astype").map_or(Ok(item), scalar)? };
            let (from, to) = (item.code(), delta.difference.code());
            ensure!(
                delta.can_be_decoded(),
                Format,
                "the codec `delta` from {from} to {to} is not supported"
            );
            Codec::Delta(delta)
        }
        "gzip" => Codec::Gzip(deflate()),
        "lz4" => Codec::Lz4(number("acceleration").unwrap_or(1)),
        "shuffle" => {
            // To netCDF, which writes a document on one line, 0 is the size of the array's items.
            // To numcodecs it is no shuffle at all.
            let item_size = size("elementsize").unwrap_or(4);
            let is_clear = item_size > 0 || !settings.text().contains('\n');
            ensure!(is_clear, Format, "the codec `shuffle` of 0 bytes is not supported");
            Codec::Shuffle(item_size)
        }
        "vlen-utf8" => Codec::Strings(0),
        "zlib" => Codec::Zlib(deflate()),
        "zstd" => Codec::Zstd {
            level: number("level").unwrap_or(0).clamp(-(1 << 17), 22),
            has_checksum: settings.get("checksum").map(|it| it.text() == "true"),
        },
        _ => return Err(fault!(Format, "the codec {} is not supported", quote(name))),
    })
}

pub(super) fn text(codec: Codec, version: u8) -> String {
    let settings = match codec {
        Codec::Blosc(blosc) => {
            let Blosc { level, block, item_size, .. } = blosc;
            let shuffle = match version {
                2 => blosc.shuffle.to_string(),
                _ => format!(r#""{}", "typesize": {item_size}"#, SHUFFLES[blosc.shuffle()]),
            };
            let name = blosc.compressor.to_string_lossy();
            format!(
                r#""cname": "{name}", "blocksize": {block}, "clevel": {level}, "shuffle": {shuffle}"#
            )
        }
        Codec::Crc32c if version == 3 => return r#"{"name": "crc32c"}"#.to_owned(),
        Codec::Crc32c | Codec::Strings(_) => String::new(),
        Codec::Delta(Delta { item, difference }) => {
            format!(r#""dtype": "{}", "astype": "{}""#, item.code(), difference.code())
        }
        Codec::Gzip(level) | Codec::Zlib(level) => format!(r#""level": {level}"#),
        Codec::Lz4(acceleration) => format!(r#""acceleration": {acceleration}"#),
        Codec::Shuffle(item_size) => format!(r#""elementsize": {item_size}"#),
        Codec::Zstd { level, has_checksum } => {
            match has_checksum.or((version == 3).then_some(true)) {
                Some(has_checksum) => format!(r#""level": {level}, "checksum": {has_checksum}"#),
                None => format!(r#""level": {level}"#),
            }
        }
    };
    let name = codec.name();
    match (version, codec) {
        (2, _) if settings.is_empty() => format!(r#"{{"id": "{name}"}}"#),
        (2, _) => format!(r#"{{"id": "{name}", {settings}}}"#),
        (_, Codec::Delta(_) | Codec::Lz4(_) | Codec::Shuffle(_) | Codec::Zlib(_)) => {
            configured(&format!("numcodecs.{name}"), &settings)
        }
        _ => configured(name, &settings),
    }
}
