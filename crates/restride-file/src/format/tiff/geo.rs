//! Where a GeoTIFF's pixels lie on the Earth, and which of them have no data.

use restride::Order;

use super::coordinates::{Labels, Steps, little_endian};
use super::directory::{Directory, Tag, as_text};
use crate::description::Description;
use crate::error::{Result, ensure};
use crate::format::array::Array;
use crate::format::attributes::AttributeText;
use crate::format_name::Format;
use crate::item_type::Scalar;

const SCALE: Tag = Tag(33550, "ModelPixelScale");
const TIEPOINTS: Tag = Tag(33922, "ModelTiepoint");
const MATRIX: Tag = Tag(34264, "ModelTransformation");
const KEYS: Tag = Tag(34735, "GeoKeyDirectory");
const REALS: Tag = Tag(34736, "GeoDoubleParams");
const TEXTS: Tag = Tag(34737, "GeoAsciiParams");
const NODATA: Tag = Tag(42113, "GDAL_NODATA");

const MODEL_TYPE: u64 = 1024;
const RASTER_TYPE: u64 = 1025;
const GEOGRAPHIC_SYSTEM: u64 = 2048;
const ANGULAR_UNITS: u64 = 2054;
const PROJECTED_SYSTEM: u64 = 3072;
const LINEAR_UNITS: u64 = 3076;
/// The code of whatever EPSG has no code for.
const USER_DEFINED: u64 = 32767;
/// The specification has fewer than this.
const MAX_KEYS: u64 = 256;

/// The name of the variable with the projection, which is the one that rioxarray looks for.
pub(super) const PROJECTION: &str = "spatial_ref";

/// The item that marks a gap, if the page states one that its items can hold.
pub(super) fn nodata(directory: &Directory<'_>, item: Scalar) -> Result<Option<Vec<u8>>> {
    let text = directory.text(NODATA)?.trim().replace(',', ".");
    let real = text.parse::<f64>().ok();
    let whole = || real.filter(|real| real.fract() == 0.0).map(|real| real as i128);
    Ok(match item.kind {
        'i' | 'u' => text.parse().ok().or_else(whole).and_then(|it| item.item_of_integer(it)),
        'f' => real.and_then(|real| {
            // The end of the range is often written with too few digits, and so lies just past it.
            let most = f64::from(f32::MAX);
            let is_end = item.size == 4 && (real.abs() / most - 1.0).abs() < 1e-5;
            item.item_of_real(if is_end { most.copysign(real) } else { real })
        }),
        _ => None,
    })
}

pub(super) struct Geo<'a> {
    directory: &'a Directory<'a>,
    /// Each has its number, the tag that holds its values or else 0, their count, and their place
    /// there or else the value.
    keys: Vec<[u64; 4]>,
}

impl<'a> Geo<'a> {
    /// `None` if the page is not placed.
    pub(super) fn read(directory: &'a Directory<'a>) -> Result<Option<Self>> {
        if directory.count(TIEPOINTS) < 6 && directory.count(MATRIX) < 16 {
            return Ok(None);
        }
        let numbers = directory.integers(KEYS, 4 + 4 * MAX_KEYS)?;
        let mut rows = numbers.as_chunks::<4>().0.iter().copied();
        let count = rows.next().map_or(0, |header| header[3]);
        Ok(Some(Self { directory, keys: rows.take(count as usize).collect() }))
    }

    fn key(&self, number: u64) -> Option<u64> {
        self.keys.iter().find(|key| key[..2] == [number, 0]).map(|key| key[3])
    }

    fn is_projected(&self) -> bool {
        self.key(MODEL_TYPE).map_or(self.key(PROJECTED_SYSTEM).is_some(), |it| it == 1)
    }

    fn is_geographic(&self) -> bool {
        self.key(MODEL_TYPE) == Some(2)
    }

    /// The centres of the pixels along `y`, and those along `x`.
    pub(super) fn labels(&self) -> Result<[Labels; 2]> {
        // Whole indices stand for the corners of pixels, unless those are said to be points.
        let centre = if self.key(RASTER_TYPE) == Some(2) { 0.0 } else { 0.5 };
        let steps = |base, origin: f64, step| Steps { base, origin: origin - centre, step };
        let [scale, tie, matrix] = [(SCALE, 2), (TIEPOINTS, 6), (MATRIX, 16)]
            .map(|(tag, most)| self.directory.reals(tag, most));
        let (scale, tie, matrix) = (scale?, tie?, matrix?);
        let [y, x] = if let (&[dx, dy], &[column, row, _, x, y, _]) = (&scale[..], &tie[..]) {
            [steps(y, row, -dy), steps(x, column, dx)]
        } else {
            let no_axes = "so x and y cannot be coordinates";
            ensure!(matrix.len() == 16, Format, "it is placed by control points, {no_axes}");
            ensure!(matrix[1] == 0.0 && matrix[4] == 0.0, Format, "its grid is rotated, {no_axes}");
            [steps(matrix[7], 0.0, matrix[5]), steps(matrix[3], 0.0, matrix[0])]
        };
        let labels = [
            self.described(y, "Y", ["latitude", "north"]),
            self.described(x, "X", ["longitude", "east"]),
        ];
        ensure!(
            labels.iter().all(|it| it.fit(0)),
            Format,
            "its grid has a step of 0, or is not finite"
        );
        Ok(labels)
    }

    fn described(&self, steps: Steps, axis: &str, [angle, direction]: [&str; 2]) -> Labels {
        let mut attributes = vec![("axis", axis.to_owned())];
        if self.is_projected() {
            let units = match self.key(LINEAR_UNITS) {
                Some(9001) => Some("m"),
                Some(9002) => Some("ft"),
                Some(9003) => Some("US_survey_foot"),
                _ => None,
            };
            let name = format!("projection_{}_coordinate", axis.to_lowercase());
            attributes.push(("standard_name", name));
            attributes.extend(units.map(|units| ("units", units.to_owned())));
        } else if self.is_geographic()
            && matches!(self.key(ANGULAR_UNITS), None | Some(9102 | 9122))
        {
            attributes.push(("standard_name", angle.to_owned()));
            attributes.push(("units", format!("degrees_{direction}")));
        }
        Labels::Even(steps, attributes)
    }

    /// CF's variable for the projection. So that joins compare it, its value is the EPSG code, or
    /// else a negative checksum of its keys.
    pub(super) fn projection(&self) -> Result<Option<Array>> {
        if !self.is_projected() && !self.is_geographic() {
            return Ok(None);
        }
        let code = self.key(if self.is_projected() { PROJECTED_SYSTEM } else { GEOGRAPHIC_SYSTEM });
        let code = code.filter(|code| (1..USER_DEFINED).contains(code));
        let mut text = AttributeText::new(self.directory.file.room);
        if self.is_geographic() {
            text.key("grid_mapping_name").and_then(|()| text.string(b"latitude_longitude"))?;
        }
        match code.map(|code| format!("EPSG:{code}")) {
            Some(name) => ["epsg_code", "spatial_ref"]
                .iter()
                .try_for_each(|key| text.key(key).and_then(|()| text.string(name.as_bytes())))?,
            None => text.key("geotiff_keys").and_then(|()| self.write_keys(&mut text))?,
        }
        let description =
            Description::new(Format::Tiff, little_endian('i', 4).into(), &[], Order::C, 0)?;
        let text = text.finish();
        let checksum = || crc32c::crc32c(text.as_deref().unwrap_or_default().as_bytes());
        let value = code.map_or_else(|| checksum() as i32 | i32::MIN, |code| code as i32);
        let mut array = Array::held(description, value.to_le_bytes().into());
        (array.notes.attributes, array.notes.dimension_names) = (text, Some(Vec::new()));
        Ok(Some(array))
    }

    /// A projection with no code is known only by its keys, so they are kept under their numbers.
    fn write_keys(&self, text: &mut AttributeText) -> Result<()> {
        let reals = self.directory.reals(REALS, u16::MAX.into())?;
        let texts = self.directory.bytes(TEXTS, u16::MAX.into())?;
        text.push("{")?;
        for (nth, &[number, tag, count, value]) in self.keys.iter().enumerate() {
            text.separate(nth).and_then(|()| text.push(&format!("\"{number}\": ")))?;
            let part = value as usize..value.saturating_add(count) as usize;
            match (reals.get(part.clone()), texts.get(part)) {
                (Some(reals), _) if tag == REALS.0.into() => {
                    let bytes = Vec::from_iter(reals.iter().flat_map(|it| it.to_le_bytes()));
                    text.scalars(little_endian('f', 8), &bytes)?;
                }
                (_, Some(bytes)) if tag == TEXTS.0.into() => {
                    text.string(as_text(bytes.into()).trim_end_matches('|').as_bytes())?;
                }
                _ => text.push(&if tag == 0 { value.to_string() } else { "null".to_owned() })?,
            }
        }
        text.push("}")
    }
}
