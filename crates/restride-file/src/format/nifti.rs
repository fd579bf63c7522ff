//! The headers of NIfTI 1 and 2. The items follow in Fortran order, after any extensions.

use restride::{Astype, Number, Operation, Order};

use super::array::{Array, Data};
use super::nifti_affine::{Fields, affine};
use super::packed::Packed;
use crate::description::Description;
use crate::error::{Result, ensure, fault};
use crate::format_name::Format;
use crate::hint::Setting;
use crate::item_type::{ItemType, Scalar};

/// Enough for either version.
pub(super) const HEADER_BYTES: usize = 540;

/// Whether NumPy's `float128` is the IEEE format. On x86 it is one of 80 bits, with padding.
const HAS_BINARY128: bool = cfg!(all(
    any(target_arch = "aarch64", target_arch = "riscv64", target_arch = "s390x"),
    not(target_vendor = "apple")
));

/// Where a version keeps each field, and the field's type.
struct Version {
    length: usize,
    /// Where it is, and what it is for one file and for a header apart from its image.
    magic: (usize, [&'static [u8]; 2]),
    sizes: (usize, &'static str),
    datatype: usize,
    offset: (usize, &'static str),
    /// The intercept follows it.
    slope: (usize, &'static str),
    /// `glmin`, in which FreeSurfer keeps a size that is too large for this version.
    long_size: Option<(usize, &'static str)>,
    position: Fields,
}

const VERSIONS: [Version; 2] = [
    Version {
        length: 348,
        magic: (344, [b"n+1\0", b"ni1\0"]),
        sizes: (40, "i2"),
        datatype: 70,
        offset: (108, "f4"),
        slope: (112, "f4"),
        long_size: Some((144, "i4")),
        position: Fields { codes: (252, "i2"), spacing: (76, "f4"), forms: (256, "f4") },
    },
    Version {
        length: 540,
        magic: (4, [b"n+2\0", b"ni2\0"]),
        sizes: (16, "i8"),
        datatype: 12,
        offset: (168, "i8"),
        slope: (176, "f8"),
        long_size: None,
        position: Fields { codes: (344, "i4"), spacing: (104, "f8"), forms: (352, "f8") },
    },
];

/// The version and the byte order of a file that starts with the length of a header.
fn version(first: &[u8]) -> Option<(&'static Version, char)> {
    let length = *first.first_chunk()?;
    let orders = [(u32::from_le_bytes(length), '<'), (u32::from_be_bytes(length), '>')];
    orders.into_iter().find_map(|(length, order)| {
        VERSIONS
            .iter()
            .find(|version| version.length == length as usize)
            .map(|found| (found, order))
    })
}

pub(super) fn may_start(first: &[u8]) -> bool {
    version(first).is_some()
}

fn item_type(datatype: i64, order: char) -> Result<ItemType> {
    let code = match datatype {
        2 => "u1",
        4 => "i2",
        8 => "i4",
        16 => "f4",
        32 => "c8",
        64 => "f8",
        256 => "i1",
        512 => "u2",
        768 => "u4",
        1024 => "i8",
        1280 => "u8",
        1536 if HAS_BINARY128 => "f16",
        1792 => "c16",
        2048 if HAS_BINARY128 => "c32",
        1536 | 2048 => {
            return Err(fault!(
                ItemType,
                "the NIfTI datatype {datatype} has IEEE floats of 128 bits, for which NumPy has no \
                 type on this machine: read it as raw data"
            ));
        }
        128 => return "[('R', '|u1'), ('G', '|u1'), ('B', '|u1')]".parse(),
        2304 => return "[('R', '|u1'), ('G', '|u1'), ('B', '|u1'), ('A', '|u1')]".parse(),
        _ => return Err(fault!(ItemType, "the NIfTI datatype {datatype} is not supported")),
    };
    format!("{order}{code}").parse()
}

/// The array in a file that starts with `header`, unless it is not NIfTI.
pub(super) fn open(header: &[u8], file: Packed, is_unscaled: bool) -> Result<Option<Array>> {
    let Some((version, order)) = version(header) else { return Ok(None) };
    let (at, [single, pair]) = version.magic;
    let magic = header.get(at..).unwrap_or(&[]);
    ensure!(
        !magic.starts_with(pair),
        Format,
        "a NIfTI pair of .hdr and .img is not supported: read the .img as raw data, in Fortran order"
    );
    if !magic.starts_with(single) {
        return Ok(None);
    }
    ensure!(header.len() >= version.length, Format, "the NIfTI header is truncated");
    let field = |(at, code): (usize, &str), place: usize| -> Result<f64> {
        let scalar = Scalar::parse(&format!("{order}{code}"))?;
        Ok(scalar.real(&header[at + place * scalar.size..][..scalar.size]).unwrap_or(f64::NAN))
    };
    let rank = field(version.sizes, 0)?;
    ensure!((1.0..=7.0).contains(&rank), Format, "the NIfTI header has {rank} axes, not 1 to 7");
    let sizes = (1..=rank as usize).map(|axis| field(version.sizes, axis));
    let mut sizes = sizes.collect::<Result<Vec<_>>>()?;
    let affine = affine(&version.position, &sizes, field)?;
    // FreeSurfer has two ways to store a vector that is too long for a size of 16 bits.
    match (version.long_size, &mut sizes[..]) {
        (Some(long_size), [length @ -1.0, 1.0, 1.0, ..]) => {
            *length = field(long_size, 0)?;
            ensure!(*length != 0.0, Format, "the NIfTI header has a size of -1, and none in glmin");
        }
        (Some(_), [length @ 27307.0, 1.0, rows @ 6.0, ..]) => (*length, *rows) = (163_842.0, 1.0),
        _ => {}
    }
    let size = |&size: &f64| {
        ensure!(size.is_sign_positive(), Format, "the NIfTI header has a size of {size}");
        Ok(size as usize)
    };
    let shape = sizes.iter().map(size).collect::<Result<Vec<_>>>()?;
    let stored = item_type(field((version.datatype, "i2"), 0)? as i64, order)?;
    // Four bytes after the header say whether extensions follow. Some files leave the offset 0.
    let offset = (field(version.offset, 0)? as u64).max(version.length as u64 + 4);
    let describe = |items| Description::new(Format::Nifti, items, &shape, Order::Fortran, offset);
    let description = file.holding(describe(stored.clone())?)?;
    let data = file.plain().map(|region| Data::Flat(region.at(offset)));
    let mut array = Array::new(description, data.unwrap_or(Data::Packed(file)));
    array.notes.affine = Some(affine);

    let (slope, intercept) = (field(version.slope, 0)?, field(version.slope, 1)?);
    let intercept = if intercept.is_finite() { intercept } else { 0.0 };
    let is_scaled = slope.is_finite() && slope != 0.0 && (slope, intercept) != (1.0, 0.0);
    // Colours are never scaled.
    if let (Some(scalar), true) = (stored.scalar(), is_scaled && !is_unscaled) {
        if scalar.kind == 'c' || scalar.number().is_none() {
            return Err(fault!(ItemType, "{stored} cannot be scaled")
                .hint(Setting::Unscaled, "reads the stored values"));
        }
        let mut scaled = describe("float64".parse()?)?;
        scaled.stored_bytes = array.description.stored_bytes();
        scaled.codecs.push(format!("{stored} with slope {slope} and intercept {intercept}"));
        scaled.codecs.append(&mut array.description.codecs);
        array.description = scaled;
        let astype = Astype::new(Number::F64).scale(slope).bias(intercept);
        array.scaling = Some((stored, Operation::Astype(astype)));
    }
    Ok(Some(array))
}
