//! Turns a decoder's BGRA frames into RGB planes, with one plan and one buffer for the whole video.
//!
//!     cargo run --release -p restride-manual --example frames_to_planes

use restride::{Layout, Options, Plan, Result, View};

const HEIGHT: usize = 720;
const WIDTH: usize = 1270;
/// Decoders pad each row, here to a multiple of 64 bytes.
const PITCH: usize = (4 * WIDTH).next_multiple_of(64);
const FRAMES: u8 = 30;

/// Stands in for a decoder: an orange square that moves to the right over black.
fn decode(number: u8, frame: &mut [u8]) {
    frame.fill(0);
    let left = 4 * 10 * usize::from(number);
    for row in frame.chunks_mut(PITCH).take(100) {
        row[left..left + 400].copy_from_slice(&[0, 128, 255, 255].repeat(100));
    }
}

fn main() -> Result<()> {
    // These calls only do arithmetic: skip the padding, drop alpha, swap BGR, put channels first.
    let pixels = Layout::new([HEIGHT, WIDTH, 4], [PITCH as isize, 4, 1], 0)?;
    let source = pixels.crop(2, 0, 3)?.flip(2)?.permute([2, 0, 1])?;
    let destination = Layout::c_order(source.shape())?;
    let plan = Plan::new(&source, &destination, size_of::<u8>(), Options::new())?;
    println!("{plan}");

    let mut frame = vec![0_u8; HEIGHT * PITCH];
    let mut planes = vec![0_u8; destination.buffer_len()];
    for number in 0..FRAMES {
        decode(number, &mut frame);
        plan.run(&frame, &mut planes)?;

        let rgb = View::new(&planes, destination.shape())?;
        let corner = rgb.select([1, 2], [0, 10 * usize::from(number)])?;
        assert!(corner.iter().eq(&[255, 128, 0]));
    }
    println!("{FRAMES} frames became planes of shape {:?}", destination.shape());
    Ok(())
}
