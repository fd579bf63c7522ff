//! Where the voxels of a NIfTI scan lie in space.

use crate::error::Result;

/// Where a version of the header keeps the fields that say so.
pub(super) struct Fields {
    /// `qform_code`, then `sform_code`.
    pub(super) codes: (usize, &'static str),
    /// `pixdim`: the handedness, then the size of a voxel along each axis.
    pub(super) spacing: (usize, &'static str),
    /// Three parts of a quaternion, three offsets, then the three rows of the sform.
    pub(super) forms: (usize, &'static str),
}

/// The sform, else the qform, else a matrix that centres the scan, which is nibabel's choice.
/// `field` reads the number at a place in a field.
pub(super) fn affine(
    fields: &Fields,
    sizes: &[f64],
    field: impl Fn((usize, &str), usize) -> Result<f64>,
) -> Result<[[f64; 4]; 3]> {
    let numbers = |at, count| (0..count).map(|nth| field(at, nth)).collect::<Result<Vec<_>>>();
    let (codes, spacing) = (numbers(fields.codes, 2)?, numbers(fields.spacing, 4)?);
    let forms = numbers(fields.forms, 18)?;
    let matrix = |entry: &dyn Fn(usize, usize) -> f64| {
        std::array::from_fn(|row| std::array::from_fn(|column| entry(row, column)))
    };
    // nibabel takes a code that the standard lacks for 0, and mends spacings that are not positive.
    let is_set = |code: f64| (1.0..=5.0).contains(&code);
    let mut steps =
        [1, 2, 3].map(|axis| if spacing[axis] == 0.0 { 1.0 } else { spacing[axis].abs() });
    if is_set(codes[1]) {
        return Ok(matrix(&|row, column| forms[6 + 4 * row + column]));
    }
    if is_set(codes[0]) {
        steps[2] *= if spacing[0] == -1.0 { -1.0 } else { 1.0 };
        let precision = if fields.forms.1 == "f4" { f32::EPSILON.into() } else { f64::EPSILON };
        let turn = rotation([forms[0], forms[1], forms[2]], precision);
        return Ok(matrix(&|row, column| match column {
            3 => forms[3 + row],
            _ => turn[row][column] * steps[column],
        }));
    }
    steps.iter_mut().skip(sizes.len()).for_each(|step| *step = 1.0);
    steps[0] = -steps[0];
    Ok(matrix(&|row, column| match column {
        3 => steps[row] * (1.0 - sizes.get(row).unwrap_or(&1.0)) / 2.0,
        _ if row == column => steps[row],
        _ => 0.0,
    }))
}

/// The rotation of the unit quaternion that has these last three parts.
fn rotation([b, c, d]: [f64; 3], precision: f64) -> [[f64; 3]; 3] {
    let rest = 1.0 - (b * b + c * c + d * d);
    // The root would magnify the rounding of a half turn, whose first part is 0.
    let a = if rest < 3.0 * precision { 0.0 } else { rest.sqrt() };
    let norm = a * a + b * b + c * c + d * d;
    [
        [a * a + b * b - c * c - d * d, 2.0 * (b * c - a * d), 2.0 * (b * d + a * c)],
        [2.0 * (b * c + a * d), a * a + c * c - b * b - d * d, 2.0 * (c * d - a * b)],
        [2.0 * (b * d - a * c), 2.0 * (c * d + a * b), a * a + d * d - b * b - c * c],
    ]
    .map(|row| row.map(|entry| entry / norm))
}
