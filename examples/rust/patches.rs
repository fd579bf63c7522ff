//! Cuts a batch of images into the 16 x 16 patches of a vision transformer, and puts them back.
//!
//!     cargo run --release -p restride-manual --example patches

use restride::{Array, Pattern, Result};

fn main() -> Result<()> {
    let images = Array::from_fn([2, 3, 224, 224], |at| (at[1] + 3 * at[2] + 1000 * at[3]) as f32)?;

    let cut = Pattern::parse("b c (h p) (w q) -> b (h w) (p q c)")?;
    let cut = cut.with_size("p", 16)?.with_size("q", 16)?;
    let patches = images.view().rearrange(&cut)?.to_array()?;
    println!("{cut}: {:?} became {:?}", images.shape(), patches.shape());
    assert_eq!(patches[[0, 1, 2]], images[[0, 2, 0, 16]]);

    let join = cut.inverse(images.shape())?;
    let restored = patches.view().rearrange(&join)?.to_array()?;
    println!("{join}: {:?} became {:?}", patches.shape(), restored.shape());
    assert_eq!(restored, images);
    Ok(())
}
