//! A plane of values as a PNG.

use std::path::Path;

use png::ColorType;
use restride::{Operation, Slice};

use crate::error::{Result, ensure, fault};
use crate::format_name::Format;
use crate::hint::Setting;
use crate::io::{Replacement, Stream, Target};
use crate::item_type::{Form, Scalar, Structure};
use crate::progress::Watch;
use crate::sys::Status;
use crate::task::{Reading, Task};
use crate::text::tuple;

const MAX_SIDE: usize = 2048;

/// The type of each number in an item, and how many there are. NIfTI has colours as records.
fn numbers(structure: &Structure) -> Option<(Scalar, usize)> {
    let scalar =
        |item: &Structure| if let Form::Scalar(scalar) = item.form { Some(scalar) } else { None };
    let (number, count) = match &structure.form {
        Form::Record(fields) if matches!(fields.len(), 3 | 4) => {
            let first = scalar(&fields[0])?;
            fields
                .iter()
                .all(|field| scalar(field) == Some(first))
                .then_some((first, fields.len()))?
        }
        _ => (scalar(structure)?, 1),
    };
    value(number, [0; 16].get(..number.size)?).map(|_| (number, count))
}

/// A complex number is shown by its magnitude.
fn value(number: Scalar, bytes: &[u8]) -> Option<f64> {
    if number.kind != 'c' {
        return number.real(bytes);
    }
    let (real, imaginary) = bytes.split_at(number.size / 2);
    Some(number.part().real(real)?.hypot(number.part().real(imaginary)?))
}

pub(crate) fn picture(
    mut task: Task,
    source: &Path,
    target: &Path,
    reading: &mut Reading<'_, '_>,
) -> Result<()> {
    let is_png = target.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png"));
    let is_free = is_png || matches!(Format::of_extension(target), Ok(None));
    ensure!(is_free, Argument, "a picture is written only as a PNG: name it .png");
    let items = task.item_type.briefly();
    let (number, in_item) = numbers(&task.item_type.structure()?)
        .ok_or_else(|| fault!(ItemType, "a picture needs numbers, not {items}"))?;
    let mut shape = task.shape().to_vec();
    let is_colour = |size: usize| in_item == 1 && matches!(size, 3 | 4);
    while let (Some(axis), 3..) = (shape.iter().position(|&size| size == 1), shape.len()) {
        shape.remove(axis);
    }
    let (height, width, colours, axes) = match shape[..] {
        _ if shape.contains(&0) => return Err(fault!(Format, "there is no item to show")),
        [height, width] => (height, width, 1, vec![0, 1]),
        [height, width, colours] if is_colour(colours) => (height, width, colours, vec![0, 1, 2]),
        [colours, height, width] if is_colour(colours) => (height, width, colours, vec![1, 2, 0]),
        _ => {
            let (shape, needs) = (tuple(task.shape()), "two axes, or a third of 3 or 4 colours");
            return Err(fault!(Format, "a picture needs {needs}, not shape {shape}")
                .hint(Setting::Slice, "takes a part"));
        }
    };
    let step = height.max(width).div_ceil(MAX_SIDE);
    for operation in [
        Operation::Reshape(shape.iter().map(|&size| size as isize).collect()),
        Operation::Permute(axes),
        Operation::Slice(vec![Slice::every(step as isize); 2]),
    ] {
        task.then(operation)?;
    }
    let levels = levels(&task.gather(false, reading)?, number, colours * in_item);

    let mut file = Vec::new();
    let mut encoder =
        png::Encoder::new(&mut file, width.div_ceil(step) as u32, height.div_ceil(step) as u32);
    encoder.set_color(match colours * in_item {
        1 => ColorType::Grayscale,
        3 => ColorType::Rgb,
        _ => ColorType::Rgba,
    });
    let encoded = encoder.write_header().and_then(|mut writer| writer.write_image_data(&levels));
    encoded.map_err(|cause| fault!(Format, "cannot make a PNG: {cause}"))?;
    save(&file, source, target)
}

/// Each number as a level from 0 to 255. Opacity, the fourth channel, has a range of its own.
fn levels(items: &[u8], number: Scalar, channels: usize) -> Vec<u8> {
    let values = || {
        let values = items.chunks(number.size).map(|item| value(number, item).unwrap_or(f64::NAN));
        values.enumerate().map(|(at, value)| (usize::from(at % channels == 3), value))
    };
    let mut ranges = [(f64::INFINITY, f64::NEG_INFINITY), (0.0, 0.0)];
    for (kind, value) in values().filter(|(_, value)| value.is_finite()) {
        ranges[kind] = (ranges[kind].0.min(value), ranges[kind].1.max(value));
    }
    // Halves keep the widest range finite. NaN, and a range of one value, give 0.
    let level = |value: f64, (least, most): (f64, f64)| {
        (value / 2.0 - least / 2.0) / (most / 2.0 - least / 2.0)
    };
    values().map(|(kind, value)| (level(value, ranges[kind]) * 255.0).round() as u8).collect()
}

fn save(file: &[u8], source: &Path, target: &Path) -> Result<()> {
    let watch = &mut Watch::nobody();
    let Target::File { path, old } = Target::find(target, false)? else {
        let stream = Stream::for_writing(target, watch)?;
        return stream.write(file, watch).and_then(|()| stream.close());
    };
    let is_source = old.as_deref().zip(Status::of(source).ok()).is_some_and(|(old, it)| it.is(old));
    ensure!(!is_source, Argument, "the picture would replace the file that it shows");
    let new = Replacement::new(&path, old.as_deref(), true)?;
    new.region.write(0, file)?;
    new.commit(watch)
}
