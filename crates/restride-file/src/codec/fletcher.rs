//! The checksum Fletcher-32, as HDF5 takes it: over big-endian words, with sums from 1 to 65535.

use std::io;

/// The length of the bytes before the checksum that ends `bytes`, if it is theirs.
pub(super) fn checked_length(bytes: &[u8]) -> io::Result<usize> {
    let wrong = || io::Error::other("its checksum is wrong");
    let (data, &stated) = bytes.split_last_chunk().ok_or_else(wrong)?;
    let [a, b, c, d] = checksum(data).to_le_bytes();
    // Before version 1.6.3, the library swapped the bytes of each sum.
    [[a, b, c, d], [b, a, d, c]].contains(&stated).then_some(data.len()).ok_or_else(wrong)
}

fn checksum(data: &[u8]) -> u32 {
    let reduce = |sum: u64| if sum == 0 { 0 } else { (sum - 1) % 0xffff + 1 };
    let (mut low, mut high) = (0, 0);
    for block in data.chunks(1 << 16) {
        let (words, odd) = block.as_chunks();
        for word in words.iter().copied().chain(odd.iter().map(|&byte| [byte, 0])) {
            low += u64::from(u16::from_be_bytes(word));
            high += low;
        }
        (low, high) = (reduce(low), reduce(high));
    }
    (high << 16 | low) as u32
}
