//! The steps of a conversion, some of which become operations only once the item type is known.

use restride::{Astype, Operation, PadMode};

use crate::error::{Result, ensure, fault};
use crate::item_type::ItemType;
use crate::text::quote;

/// What the command and Python ask for.
#[derive(Clone, Debug)]
pub enum Step {
    /// One that needs no item type.
    Operation(Operation),
    /// To any type that a file can have. The [`Astype`] gives only the factors.
    Astype(ItemType, Astype),
    /// With the constant as it was typed.
    Pad {
        /// Before and after, for each axis or for all.
        widths: Vec<(usize, usize)>,
        /// How the border is filled.
        mode: PadMode,
        /// The constant.
        value: Option<String>,
    },
    /// With a shift for each axis.
    Roll(Vec<isize>),
    /// With one factor for every axis.
    Stretch(usize),
}

impl Step {
    /// What to do to items of this type, if anything, and their type afterwards.
    pub(super) fn resolve(
        &self,
        items: &ItemType,
        rank: usize,
    ) -> Result<(Option<Operation>, ItemType)> {
        Ok(match self {
            Self::Operation(Operation::Astype(astype)) if astype.dtype != items.dtype() => {
                (Some(Operation::Astype(astype.clone())), ItemType::of_dtype(astype.dtype)?)
            }
            Self::Operation(operation) => (Some(operation.clone()), items.clone()),
            Self::Astype(to, factors) => (converting(items, to, factors)?, to.clone()),
            Self::Roll(shifts) => {
                let count = shifts.len();
                ensure!(
                    count == rank,
                    Format,
                    "roll: {rank} axes need a shift each, not {count} shifts"
                );
                let axes = Some((0..rank as isize).collect());
                (
                    (rank > 0).then(|| Operation::Roll { shifts: shifts.clone(), axes }),
                    items.clone(),
                )
            }
            Self::Stretch(factor) => (Some(Operation::Stretch(vec![*factor; rank])), items.clone()),
            Self::Pad { widths, mode, value } => {
                let value = value.as_ref().map_or(Ok(Vec::new()), |text| constant(text, items))?;
                (Some(Operation::Pad { widths: widths.clone(), mode: *mode, value }), items.clone())
            }
        })
    }
}

fn converting(from: &ItemType, to: &ItemType, factors: &Astype) -> Result<Option<Operation>> {
    if from.dtype().number().is_some() && to.dtype().number().is_some() {
        let mut astype = factors.clone();
        astype.dtype = to.dtype();
        return Ok(Some(Operation::Astype(astype)));
    }
    let (before, after) = (from.briefly(), to.briefly());
    let only = "only a number of NumPy's, or bfloat16, can change more than its byte order";
    let words = from
        .swaps(to)
        .ok_or_else(|| fault!(ItemType, "astype: {before} cannot become {after}: {only}"))?;
    ensure!(
        factors.scale.is_none() && factors.bias.is_none(),
        ItemType,
        "astype: {before} cannot be scaled"
    );
    Ok((!words.is_empty()).then_some(Operation::SwapBytes(words)))
}

/// The item that a typed number stands for. It is empty for zeros.
fn constant(text: &str, items: &ItemType) -> Result<Vec<u8>> {
    let plain = text.trim().to_ascii_lowercase().replace('\u{2212}', "-").replace('_', "");
    let plain = match &*plain {
        "0" | "false" => return Ok(Vec::new()),
        "true" => "1".to_owned(),
        "nat" => i64::MIN.to_string(),
        _ => plain,
    };
    let real = plain
        .parse::<f64>()
        .map_err(|_| fault!(Argument, "pad: {} is not a number", quote(text)))?;
    let whole = plain.parse().ok().or((real.fract() == 0.0).then_some(real as i128));
    let item = items.scalar().and_then(|scalar| match scalar.kind {
        'b' | 'i' | 'u' | 'm' | 'M' => scalar.item_of_integer(whole?),
        _ if scalar.kind == 'c' || scalar.is_float() => scalar.item_of_real(real),
        _ => None,
    });
    item.ok_or_else(|| {
        fault!(ItemType, "pad: {} is not a value of {}", quote(text), items.briefly())
    })
}
