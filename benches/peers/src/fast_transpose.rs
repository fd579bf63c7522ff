//! fast_transpose, which transposes, rotates and mirrors images. A batch is a loop over images.

use ::fast_transpose as peer;
use bytemuck::Pod;
use peer::{FlipMode, FlopMode, TransposeError};
use restride_bench_harness::{Contender, Job, as_items};

type Transpose<T> = fn(
    &[T],
    usize,
    &mut [T],
    usize,
    usize,
    usize,
    FlipMode,
    FlopMode,
) -> Result<(), TransposeError>;
type Mirror<T> = fn(&[T], usize, &mut [T], usize, usize, usize) -> Result<(), TransposeError>;

/// What is done to each dense source image of `height` rows and `width` pixels.
#[derive(Clone, Copy)]
struct Images {
    height: usize,
    width: usize,
    is_transposed: bool,
    rows_are_reversed: bool,
    columns_are_reversed: bool,
}

impl Images {
    fn of(job: &Job) -> Option<Self> {
        if !job.is_dense() || job.bytes() != job.buffer_bytes(&job.source) {
            return None;
        }
        let mut axes: Vec<_> = job.sizes.iter().copied().zip(job.source.steps.clone()).collect();
        // Leading axes that keep their order make the batch.
        let image_len = |axes: &[(usize, isize)]| axes.iter().map(|axis| axis.0).product::<usize>();
        let is_batch = axes.len() == 3 && axes[0].1 == image_len(&axes[1..]) as isize;
        axes.drain(..usize::from(is_batch));
        let (row, column, is_transposed) = match axes[..] {
            [column @ (_, -1)] => ((1, column.0 as isize), column, false),
            [row, column @ (_, -1)] => (row, column, false),
            [column @ (_, 1 | -1), row] => (row, column, true),
            _ => return None,
        };
        (row.1.unsigned_abs() == column.0 && (is_transposed || row.1 > 0)).then_some(Self {
            height: row.0,
            width: column.0,
            is_transposed,
            rows_are_reversed: row.1 < 0,
            columns_are_reversed: column.1 < 0,
        })
    }

    fn contender<T: Pod>(
        self,
        name: &str,
        job: &Job,
        transpose: Transpose<T>,
        mirror: Mirror<T>,
    ) -> Contender {
        let Self { height, width, .. } = self;
        let channels = job.item_size / size_of::<T>();
        let flip = if self.rows_are_reversed { FlipMode::Flip } else { FlipMode::NoFlip };
        // Without its flop, the library reverses the result's rows.
        let flop = if self.columns_are_reversed { FlopMode::NoFlop } else { FlopMode::Flop };
        Contender::new(name, job, move |source, destination, clock| {
            let (source, destination) = as_items::<T>(source, destination)?;
            let (pitch, len) = (width * channels, height * width * channels);
            clock.time(|| {
                for (from, to) in source.chunks(len).zip(destination.chunks_mut(len)) {
                    match self.is_transposed {
                        true => {
                            transpose(from, pitch, to, height * channels, width, height, flip, flop)
                        }
                        false => mirror(from, pitch, to, pitch, width, height),
                    }
                    .expect("the sizes fit");
                }
            });
            Ok(())
        })
    }
}

/// Each kind of pixel of the right size is tried. The library has no threads.
pub fn enter(name: &str, job: &Job, _: usize) -> Vec<Contender> {
    let job = &job.widened().unwrap_or(job.clone()).merged();
    let Some(images) = Images::of(job) else { return vec![] };
    macro_rules! enter {
        ($($transpose:expr, $mirror:expr);*) => {
            vec![$(images.contender(name, job, $transpose, $mirror)),*]
        };
    }
    use peer::*;
    match job.item_size {
        1 => enter!(transpose_plane, flip_plane),
        2 => {
            enter!(transpose_plane16, flip_plane16; transpose_plane_with_alpha, flip_plane_with_alpha)
        }
        3 => enter!(transpose_rgb, flip_rgb),
        4 => enter!(transpose_plane_f32, flip_plane_f32; transpose_rgba, flip_rgba),
        6 => enter!(transpose_rgb16, flip_rgb16),
        8 => enter!(
            transpose_rgba16, flip_rgba16;
            transpose_plane_f32_with_alpha, flip_plane_f32_with_alpha;
            transpose_arbitrary::<u64>, flip_arbitrary::<u64>
        ),
        12 => enter!(transpose_rgb_f32, flip_rgb_f32),
        16 => enter!(transpose_rgba_f32, flip_rgba_f32),
        _ => vec![],
    }
}
