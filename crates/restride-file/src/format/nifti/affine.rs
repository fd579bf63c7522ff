//! Where the voxels of a NIfTI scan lie in space.

use super::fields::{Field, Version};
use crate::error::Result;

/// It takes the indices `(i, j, k, 1)` to a place.
pub(super) type Matrix = [[f64; 4]; 3];

pub(super) struct Forms {
    /// The sform, else the qform, else a matrix that centres the scan, which is nibabel's choice.
    pub(super) affine: Matrix,
    pub(super) qform: Option<Matrix>,
    /// The qform's and the sform's.
    pub(super) codes: [f64; 2],
}

/// `field` reads the number at a place in a field.
pub(super) fn forms(
    fields: &Version,
    sizes: &[f64],
    field: impl Fn(Field, usize) -> Result<f64>,
) -> Result<Forms> {
    let numbers = |at, count| (0..count).map(|nth| field(at, nth)).collect::<Result<Vec<_>>>();
    let (codes, spacing) = (numbers(fields.codes, 2)?, numbers(fields.spacing, 4)?);
    let forms = numbers(fields.forms, 18)?;
    let matrix = |entry: &dyn Fn(usize, usize) -> f64| {
        std::array::from_fn(|row| std::array::from_fn(|column| entry(row, column)))
    };
    // nibabel takes a code that the standard lacks for 0, and mends spacings that are not positive.
    let codes =
        [codes[0], codes[1]].map(|code| if (1.0..=5.0).contains(&code) { code } else { 0.0 });
    let steps = [1, 2, 3].map(|axis| if spacing[axis] == 0.0 { 1.0 } else { spacing[axis].abs() });
    let sform = (codes[1] != 0.0).then(|| matrix(&|row, column| forms[6 + 4 * row + column]));
    let qform = (codes[0] != 0.0).then(|| {
        let mut steps = steps;
        steps[2] *= if spacing[0] == -1.0 { -1.0 } else { 1.0 };
        let precision = if fields.forms.1 == "f4" { f32::EPSILON.into() } else { f64::EPSILON };
        let turn = rotation([forms[0], forms[1], forms[2]], precision);
        matrix(&|row, column| match column {
            3 => forms[3 + row],
            _ => turn[row][column] * steps[column],
        })
    });
    let centred = || {
        let mut steps = steps;
        steps.iter_mut().skip(sizes.len()).for_each(|step| *step = 1.0);
        steps[0] = -steps[0];
        matrix(&|row, column| match column {
            3 => steps[row] * (1.0 - sizes.get(row).unwrap_or(&1.0)) / 2.0,
            _ if row == column => steps[row],
            _ => 0.0,
        })
    };
    Ok(Forms { affine: sform.or(qform).unwrap_or_else(centred), qform, codes })
}

/// The size of a voxel along each axis.
pub(super) fn lengths(matrix: &Matrix) -> [f64; 3] {
    [0, 1, 2].map(|column| matrix.iter().map(|row| row[column].powi(2)).sum::<f64>().sqrt())
}

/// The last three parts of the quaternion of a matrix with no shear, and its handedness.
pub(super) fn quaternion(matrix: &Matrix) -> ([f64; 3], f64) {
    let lengths = lengths(matrix);
    let mut turn = matrix.map(|row| [0, 1, 2].map(|column| row[column] / lengths[column]));
    let minor = |it: usize| {
        turn[1][(it + 1) % 3] * turn[2][(it + 2) % 3]
            - turn[1][(it + 2) % 3] * turn[2][(it + 1) % 3]
    };
    let handedness = (0..3).map(|it| turn[0][it] * minor(it)).sum::<f64>().signum();
    turn.iter_mut().for_each(|row| row[2] *= handedness);
    let [[xx, xy, xz], [yx, yy, yz], [zx, zy, zz]] = turn;
    // Each row is the quaternion times four of one of its parts. The largest part divides best.
    let products = [
        [1.0 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
        [zy - yz, 1.0 + xx - yy - zz, xy + yx, xz + zx],
        [xz - zx, xy + yx, 1.0 - xx + yy - zz, yz + zy],
        [yx - xy, xz + zx, yz + zy, 1.0 - xx - yy + zz],
    ];
    let best = (0..4).max_by(|&one, &other| products[one][one].total_cmp(&products[other][other]));
    let (row, best) = (products[best.unwrap_or(0)], best.unwrap_or(0));
    let divisor = (2.0 * row[best].sqrt()).copysign(row[0]);
    ([1, 2, 3].map(|part| row[part] / divisor), handedness)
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
