//! The tags that say how a page is to be shown, as attributes. They change no item.

use super::directory::{Directory, Tag};
use super::page::Form;
use crate::error::Result;
use crate::format::attributes::AttributeText;

pub(super) const PALETTE: u32 = 3;

pub(super) fn write(
    directory: &Directory<'_>,
    form: &Form,
    text: &mut AttributeText,
) -> Result<()> {
    // Grey and RGB need no word, since that is how any viewer shows them.
    let code = directory.integer(Tag(262, "PhotometricInterpretation"))?;
    if let Some(code) = code.filter(|it| !matches!(it, 1 | 2)) {
        text.key("tiff_photometric").and_then(|()| text.push(&code.to_string()))?;
    }
    if form.photometric == PALETTE {
        // All the reds come first, then the greens, and then the blues.
        let values = directory.integers(Tag(320, "ColorMap"), 3 << 16)?;
        let count = values.len() / 3;
        text.key("tiff_colormap").and_then(|()| text.push("["))?;
        for nth in 0..count {
            let colour = [0, 1, 2].map(|part| values[part * count + nth]);
            text.separate(nth).and_then(|()| text.push(&format!("{colour:?}")))?;
        }
        text.push("]")?;
    }
    match directory.integer(Tag(274, "Orientation"))? {
        Some(code @ 2..=8) => {
            text.key("tiff_orientation").and_then(|()| text.push(&code.to_string()))
        }
        _ => Ok(()),
    }
}
