//! The checksum of newer metadata: Bob Jenkins's hash lookup3, with a seed of zero.

#![allow(unexpected_cfgs, reason = "cargo-fuzz sets `fuzzing`")]

#[cfg(test)]
thread_local! {
    /// Lets a test damage a file as a faulty writer would, which gets the checksums right.
    pub(super) static IS_WAIVED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

pub(super) fn is_checksum_of(stated: u64, bytes: &[u8]) -> bool {
    #[cfg(test)]
    if IS_WAIVED.get() {
        return true;
    }
    // A fuzzer would never get past it.
    cfg!(fuzzing) || stated == u64::from(checksum(bytes))
}

fn checksum(mut bytes: &[u8]) -> u32 {
    let mut state = [0xdead_beef_u32.wrapping_add(bytes.len() as u32); 3];
    while !bytes.is_empty() {
        let (mut words, count) = ([[0; 4]; 3], bytes.len().min(12));
        words.as_flattened_mut()[..count].copy_from_slice(&bytes[..count]);
        bytes = &bytes[count..];
        let [a, b, c] =
            [0, 1, 2].map(|nth| state[nth].wrapping_add(u32::from_le_bytes(words[nth])));
        state = if bytes.is_empty() { finish([a, b, c]) } else { mix([a, b, c]) };
    }
    state[2]
}

/// Each round changes the first two words, and then the three move up by one.
fn mix(state: [u32; 3]) -> [u32; 3] {
    [4, 6, 8, 16, 19, 4].into_iter().fold(state, |[a, b, c], bits| {
        [b, c.wrapping_add(b), a.wrapping_sub(c) ^ c.rotate_left(bits)]
    })
}

fn finish([a, b, c]: [u32; 3]) -> [u32; 3] {
    // Each round changes the word after the one that changed last, which comes last here.
    [14, 11, 25, 16, 4, 14, 24].into_iter().fold([c, a, b], |[next, other, last], bits| {
        [other, last, (next ^ last).wrapping_sub(last.rotate_left(bits))]
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_hash_has_its_published_values() {
        assert_eq!(super::checksum(b""), 0xdead_beef);
        assert_eq!(super::checksum(b"Four score and seven years ago"), 0x1777_0551);
    }
}
