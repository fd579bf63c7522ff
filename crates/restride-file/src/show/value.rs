//! One item as text.

use half::f16;

use super::time;
use crate::error::{Result, ensure};
use crate::item_type::{Form, Scalar, Structure};
use crate::text::escape;

/// The most values, in all the fields of all the items, that are shown. Fields of no bytes escape
/// the limit on bytes.
pub(super) const MAX_VALUES: usize = 1 << 22;

/// Whether the values line up on the right.
pub(super) fn is_numeric(structure: &Structure) -> bool {
    matches!(structure.form, Form::Scalar(scalar) if "biucm".contains(scalar.kind) || scalar.is_float())
}

/// Counts each value against `room`.
pub(super) fn text(structure: &Structure, bytes: &[u8], room: &mut usize) -> Result<String> {
    spend(room)?;
    Ok(match &structure.form {
        Form::Scalar(scalar) => scalar_text(*scalar, bytes),
        Form::Padding => String::new(),
        Form::Record(fields) => {
            let (mut texts, mut rest) = (Vec::new(), bytes);
            for field in fields {
                let value = text(field, &rest[..field.size], room)?;
                texts.extend((!value.is_empty()).then_some(value));
                rest = &rest[field.size..];
            }
            format!("({})", texts.join(", "))
        }
        Form::Array(element, shape) => array_text(element, shape, bytes, room)?,
    })
}

fn spend(room: &mut usize) -> Result<()> {
    ensure!(*room > 0, Limit, "the records hold more than {MAX_VALUES} values: take a slice");
    *room -= 1;
    Ok(())
}

fn array_text(item: &Structure, shape: &[usize], bytes: &[u8], room: &mut usize) -> Result<String> {
    let Some((&count, inner)) = shape.split_first() else { return text(item, bytes, room) };
    spend(room)?;
    let size = bytes.len() / count.max(1);
    let texts = (0..count).map(|at| array_text(item, inner, &bytes[at * size..][..size], room));
    Ok(format!("[{}]", texts.collect::<Result<Vec<_>>>()?.join(", ")))
}

fn scalar_text(scalar: Scalar, bytes: &[u8]) -> String {
    let unsigned = |bytes: &[u8]| scalar.bits(bytes);
    let signed = || scalar.integer(bytes) as i64;
    if let Some(value) = scalar.small_number.and_then(|_| scalar.real(bytes)) {
        return float_text((value as f32).to_bits().into(), 4);
    }
    match (scalar.kind, scalar.size) {
        ('b', _) => if bytes == [0] { "False" } else { "True" }.to_owned(),
        ('u', _) => unsigned(bytes).to_string(),
        ('i', _) => signed().to_string(),
        ('f', ..=8) => float_text(unsigned(bytes), bytes.len()),
        ('c', ..=16) => {
            let (real, imaginary) = bytes.split_at(bytes.len() / 2);
            let [real, imaginary] =
                [real, imaginary].map(|part| float_text(unsigned(part), part.len()));
            format!("{real}{}{imaginary}j", if imaginary.starts_with('-') { "" } else { "+" })
        }
        ('M', _) => time::date(signed(), scalar.tick),
        ('m', _) => time::duration(signed(), scalar.tick),
        ('S', _) => {
            let length = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
            format!("b'{}'", bytes[..length].escape_ascii())
        }
        ('U', _) => {
            let letter = |code| char::from_u32(unsigned(code) as u32).unwrap_or('\u{fffd}');
            let text: String = bytes.chunks(4).map(letter).collect();
            let text = text.trim_end_matches('\0').replace('\\', "\\\\").replace('\'', "\\'");
            format!("'{}'", escape(&text))
        }
        // Void, and long doubles, whose format is that of the machine that wrote them.
        _ => {
            format!("b'{}'", bytes.iter().map(|byte| format!("\\x{byte:02X}")).collect::<String>())
        }
    }
}

/// The fewest digits that give the same bits back.
fn float_text(bits: u64, size: usize) -> String {
    let text = match size {
        2 => {
            let half = f16::from_bits(bits as u16);
            let rounded = |digits| format!("{:.digits$e}", half.to_f32()).parse().ok();
            let shortest = (0..5).filter_map(rounded).find(|&value| f16::from_f32(value) == half);
            format!("{:?}", shortest.unwrap_or(f32::NAN))
        }
        4 => format!("{:?}", f32::from_bits(bits as u32)),
        _ => format!("{:?}", f64::from_bits(bits)),
    };
    text.to_ascii_lowercase()
}
