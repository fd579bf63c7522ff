//! The typed attributes of netCDF and HDF5, as the JSON that xarray would write for them.

use super::room::Room;
use crate::error::Result;
use crate::item_type::{ItemType, Scalar};
use crate::json::{self, Json, Object};

/// The attribute for the item that marks a gap.
const MARKER: &str = "_FillValue";
/// The attribute of a coordinate of channels that has a line such as `DAPI: 0000FF` for each.
pub(crate) const CHANNEL_COLOURS: &str = "channel_colors";

/// A JSON object that is being written. It is refused once it outgrows its room.
pub(super) struct AttributeText {
    text: String,
    room: Room,
}

impl AttributeText {
    pub(super) fn new(room: Room) -> Self {
        Self { text: String::new(), room }
    }

    pub(super) fn push(&mut self, text: &str) -> Result<()> {
        self.room.check_metadata(self.text.len() + text.len(), "its attributes")?;
        self.text.push_str(text);
        Ok(())
    }

    /// Begins an attribute, whose value must follow.
    pub(super) fn key(&mut self, name: &str) -> Result<()> {
        self.push(if self.text.is_empty() { "{" } else { ", " })?;
        self.push(&json::string(name)).and_then(|()| self.push(": "))
    }

    /// A whole attribute whose value is text.
    pub(super) fn text(&mut self, name: &str, value: &str) -> Result<()> {
        self.key(name).and_then(|()| self.string(value.as_bytes()))
    }

    /// Comes before entry `nth` of a list.
    pub(super) fn separate(&mut self, nth: usize) -> Result<()> {
        self.push(if nth == 0 { "" } else { ", " })
    }

    /// Bytes that are not UTF-8 become U+FFFD, as they do in netCDF4.
    pub(super) fn string(&mut self, bytes: &[u8]) -> Result<()> {
        self.push(&json::string(&String::from_utf8_lossy(bytes)))
    }

    /// netCDF's text, without the zeros that C programs leave in it.
    pub(super) fn characters(&mut self, bytes: &[u8]) -> Result<()> {
        self.push(&json::string(&String::from_utf8_lossy(bytes).replace('\0', "")))
    }

    /// One item by itself, or else a list.
    pub(super) fn scalars(&mut self, scalar: Scalar, items: &[u8]) -> Result<()> {
        if items.len() == scalar.size {
            return self.scalar(scalar, items);
        }
        self.push("[")?;
        for (nth, item) in items.chunks_exact(scalar.size).enumerate() {
            self.separate(nth).and_then(|()| self.scalar(scalar, item))?;
        }
        self.push("]")
    }

    pub(super) fn scalar(&mut self, scalar: Scalar, item: &[u8]) -> Result<()> {
        match (scalar.kind, scalar.real(item)) {
            ('b', _) => self.push(if item[0] == 0 { "false" } else { "true" }),
            ('i' | 'u' | 'm' | 'M', _) => self.push(&scalar.integer(item).to_string()),
            ('c', _) => self.scalars(scalar.part(), item),
            (_, Some(f64::INFINITY)) => self.push("Infinity"),
            (_, Some(f64::NEG_INFINITY)) => self.push("-Infinity"),
            // This always has a point or an exponent, unless it is `NaN`.
            (_, Some(real)) => self.push(&format!("{real:?}")),
            (_, None) => {
                self.scalars(Scalar { kind: 'u', size: 1, small_number: None, ..scalar }, item)
            }
        }
    }

    /// `None` if there are no attributes.
    pub(super) fn finish(self) -> Option<String> {
        (!self.text.is_empty()).then(|| self.text + "}")
    }
}

/// The letters of the marker of gaps, if that is text.
pub(super) fn marker_letters(attributes: Option<&str>) -> usize {
    let marker = || Json::parse(attributes?.as_bytes()).ok()?.get(MARKER)?.string().ok();
    marker().map_or(0, |text| text.chars().count())
}

/// Takes the marker of gaps out of the `attributes`, if it is an item of this type.
pub(super) fn take_marker(
    attributes: &mut Option<String>,
    item_type: &ItemType,
) -> Result<Option<Vec<u8>>> {
    let Some(text) = attributes.take_if(|text| text.contains(MARKER)) else { return Ok(None) };
    let mut object = Object::parse(text.into_bytes())?;
    let marker = object.json().get(MARKER).and_then(|value| item_of(value, item_type.scalar()?));
    if marker.is_some() {
        object.remove(&[MARKER]);
    }
    *attributes = Some(object.into_text());
    Ok(marker)
}

/// Older files may give the marker another type than the items have.
fn item_of(value: Json<'_>, scalar: Scalar) -> Option<Vec<u8>> {
    /// Longer items of text are left without a marker, which would have their size.
    const MAX_TEXT_BYTES: usize = 1 << 20;
    let real = || value.text().parse::<f64>().ok();
    let mut text = match scalar.kind {
        'i' | 'u' => {
            let whole = || real().filter(|real| real.fract() == 0.0).map(|real| real as i128);
            return scalar.item_of_integer(value.text().parse().ok().or_else(whole)?);
        }
        'S' => value.string().ok()?.into_bytes(),
        'U' => value.string().ok()?.chars().flat_map(|it| u32::from(it).to_le_bytes()).collect(),
        _ => return scalar.item_of_real(real().filter(|_| scalar.is_float())?),
    };
    (text.len()..=MAX_TEXT_BYTES).contains(&scalar.size).then(|| {
        text.resize(scalar.size, 0);
        text
    })
}
