//! Turns interleaved 16-bit sound into a buffer of floats for each channel, block by block. After
//! the set-up nothing allocates, so `split` could run in an audio callback.
//!
//!     cargo run --release -p restride-manual --example sound_planes

use restride::{Astype, Chain, Number, Operation, Options, Plan, Result, Workspace};

/// Takes samples to the range from -1 to 1.
pub const SCALE: f32 = 1.0 / 32768.0;

/// All that is made before the sound starts.
pub struct Splitter {
    plan: Plan,
    workspace: Workspace,
}

impl Splitter {
    /// For blocks of this many frames. A frame is one sample of each channel.
    pub fn new(frames: usize, channels: usize, options: Options) -> Result<Self> {
        let plan = Chain::dense([frames, channels], Number::I16)?
            .then(Operation::Astype(Astype::new(Number::F32).scale(f64::from(SCALE))))?
            .plan_channels(1, options.threads(1))?;
        let mut workspace = Workspace::new();
        plan.prepare(&mut workspace)?;
        Ok(Self { plan, workspace })
    }

    /// Fills each of `planes` with one channel of `block`.
    pub fn split(&mut self, block: &[i16], planes: &mut [&mut [f32]]) -> Result<()> {
        self.plan.run_lists_in(&[block], planes, &mut self.workspace)
    }
}

/// The usual way. The compiler can vectorise it, since it knows the number of channels.
pub fn plain_loop<const CHANNELS: usize>(block: &[i16], planes: &mut [&mut [f32]]) {
    let frames = block.as_chunks::<CHANNELS>().0;
    for (channel, plane) in planes.iter_mut().enumerate() {
        for (sample, frame) in plane.iter_mut().zip(frames) {
            *sample = f32::from(frame[channel]) * SCALE;
        }
    }
}

fn main() -> Result<()> {
    const FRAMES: usize = 1024;
    // Stands in for a recording: a rising tone on the left, and a falling one on the right.
    let frame = |time: i32| [(time * 301) as i16, (time * -173) as i16];
    let sound = Vec::from_iter((0..48 * FRAMES as i32).flat_map(frame));

    let mut splitter = Splitter::new(FRAMES, 2, Options::new())?;
    let (mut planes, mut usual) = ([[0.0; FRAMES]; 2], [[0.0; FRAMES]; 2]);
    for block in sound.chunks_exact(2 * FRAMES) {
        splitter.split(block, &mut planes.each_mut().map(|it| &mut it[..]))?;
        plain_loop::<2>(block, &mut usual.each_mut().map(|it| &mut it[..]));
        assert_eq!(planes, usual);
    }
    println!("{} samples became blocks of two planes of {FRAMES} floats", sound.len());
    Ok(())
}
