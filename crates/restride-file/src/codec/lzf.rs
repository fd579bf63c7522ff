//! LZF, as h5py compresses chunks with it. It is only decoded.
//!
//! The top three bits of each command say how much to repeat, or that plain bytes follow.

use std::io;

fn flaw(cause: &str) -> io::Error {
    io::Error::other(cause.to_owned())
}

pub(super) fn decode(mut input: &[u8], output: &mut [u8]) -> io::Result<usize> {
    let (cut_short, too_long) = (|| flaw("it is cut short"), || flaw("it inflates to more"));
    let mut end = 0;
    while let Some(&command) = input.split_off_first() {
        let (high, low) = (usize::from(command >> 5), usize::from(command & 31));
        if high == 0 {
            let plain = input.split_off(..=low).ok_or_else(cut_short)?;
            output.get_mut(end..=end + low).ok_or_else(too_long)?.copy_from_slice(plain);
            end += plain.len();
            continue;
        }
        let mut next = || input.split_off_first().map(|&it| usize::from(it)).ok_or_else(cut_short);
        let length = 2 + high + if high == 7 { next()? } else { 0 };
        let start = end.checked_sub((low << 8 | next()?) + 1);
        let (start, stop) =
            (start.ok_or_else(|| flaw("it repeats what is not there"))?, end + length);
        if stop > output.len() {
            return Err(too_long());
        }
        // What is repeated may reach into the repetition, which then doubles with each copy.
        while end < stop {
            let count = (end - start).min(stop - end);
            output.copy_within(start..start + count, end);
            end += count;
        }
    }
    Ok(end)
}
