//! The labels of an axis, as an array.

use std::sync::Arc;

use restride::Order;
use restride::internal::AxisNeed;

use crate::boxes::{Chunks, Source};
use crate::codec::Workspace;
use crate::description::Description;
use crate::error::Result;
use crate::format::array::{Array, Data};
use crate::format::attributes::AttributeText;
use crate::format::room::Room;
use crate::format_name::Format;
use crate::item_type::Scalar;
use crate::progress::Watch;

/// Each kind comes with its attributes.
#[derive(Clone)]
pub(super) enum Labels {
    Names(Vec<String>, Vec<(&'static str, String)>),
    Even(Steps, Vec<(&'static str, String)>),
}

/// The number for an index is `base + (index - origin) * step`. They are computed as they are read,
/// since thousands of files may be joined.
#[derive(Clone, Copy)]
pub(super) struct Steps {
    pub(super) base: f64,
    pub(super) origin: f64,
    pub(super) step: f64,
}

pub(super) fn little_endian(kind: char, size: usize) -> Scalar {
    Scalar { kind, size, big_endian: false, tick: None, small_number: None }
}

impl Labels {
    /// Zero lies at the index `origin`.
    pub(super) fn spaced(step: f64, origin: f64, units: Option<&str>) -> Self {
        let units = units.map(|units| ("units", units.to_owned()));
        Self::Even(Steps { base: 0.0, origin, step }, Vec::from_iter(units))
    }

    /// Whether they tell apart the indices of an axis of this size.
    pub(super) fn fit(&self, size: usize) -> bool {
        match self {
            Self::Names(names, _) => names.len() == size && names.iter().any(|it| !it.is_empty()),
            Self::Even(Steps { base, origin, step }, _) => {
                [base, origin, step].iter().all(|it| it.is_finite()) && *step != 0.0
            }
        }
    }

    /// With no `size`, they are one value for the whole image.
    pub(super) fn array(&self, name: &str, size: Option<usize>, room: Room) -> Result<Array> {
        let (shape, size) = (size.as_slice(), size.unwrap_or(1));
        let describe = |it: Scalar| Description::new(Format::Tiff, it.into(), shape, Order::C, 0);
        let mut array = match self {
            Self::Names(names, _) => {
                let width = 4 * names.iter().map(|it| it.chars().count()).max().unwrap_or(1);
                room.check_metadata(width.saturating_mul(size), "the names of its channels")?;
                let mut bytes = Vec::new();
                for (name, count) in names.iter().zip(1..) {
                    bytes.extend(name.chars().flat_map(|it| u32::from(it).to_le_bytes()));
                    bytes.resize(count * width, 0);
                }
                let mut array = Array::held(describe(little_endian('U', width))?, bytes);
                array.notes.is_text_of_any_length = true;
                array
            }
            Self::Even(steps, _) => {
                let chunks = Chunks {
                    shape: vec![size],
                    is_divisible: true,
                    weight: 1,
                    ..Chunks::default()
                };
                let data = Data::Chunked(chunks, Arc::new(*steps));
                Array::new(describe(little_endian('f', 8))?, data)
            }
        };
        let (Self::Names(_, attributes) | Self::Even(_, attributes)) = self;
        let mut text = AttributeText::new(room);
        attributes.iter().try_for_each(|(key, value)| text.text(key, value))?;
        array.notes.attributes = text.finish();
        array.notes.dimension_names = Some(vec![Some(name.to_owned()); shape.len()]);
        Ok(array)
    }
}

impl Source for Steps {
    fn read(
        &self,
        selection: &[AxisNeed],
        buffer: &mut [u8],
        _: &mut [Workspace],
        _: &mut Watch<'_>,
    ) -> Result<()> {
        let need = &selection[0];
        let indices = need.ranges.iter().flat_map(|range| range.clone().step_by(need.step));
        for (item, index) in buffer.as_chunks_mut().0.iter_mut().zip(indices) {
            *item = (self.base + (index as f64 - self.origin) * self.step).to_le_bytes();
        }
        Ok(())
    }
}
