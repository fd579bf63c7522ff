//! The codec `vlen-utf8`: a count, and then each string after its length in bytes.
//!
//! Decoded, a string is an item of NumPy's `<U`: four bytes a letter, and zeros to its end.

use std::io::{self, Write};

use super::filters::room;

fn take_count(rest: &mut &[u8]) -> io::Result<usize> {
    let (count, after) = rest.split_first_chunk().ok_or_else(cut_short)?;
    *rest = after;
    Ok(u32::from_le_bytes(*count) as usize)
}

fn cut_short() -> io::Error {
    io::Error::other("it ends before its last string")
}

fn strings(mut rest: &[u8]) -> io::Result<impl ExactSizeIterator<Item = io::Result<&str>>> {
    Ok((0..take_count(&mut rest)?).map(move |_| {
        let length = take_count(&mut rest)?;
        let bytes = rest.split_off(..length).ok_or_else(cut_short)?;
        if bytes.ends_with(&[0]) {
            return Err(io::Error::other("a string that ends in NUL is not supported"));
        }
        str::from_utf8(bytes).map_err(|_| io::Error::other("a string is not UTF-8"))
    }))
}

/// The letters of the longest string.
pub(crate) fn longest(input: &[u8]) -> io::Result<usize> {
    strings(input)?.try_fold(0, |most, text| Ok(text?.chars().count().max(most)))
}

pub(super) fn decode(input: &[u8], output: &mut [u8], item_size: usize) -> io::Result<usize> {
    let strings = strings(input)?;
    let output = room(output, strings.len().saturating_mul(item_size))?;
    for (text, item) in strings.zip(output.chunks_mut(item_size)) {
        let mut letters = text?.chars();
        for code in item.as_chunks_mut().0 {
            *code = letters.next().map_or(0, u32::from).to_le_bytes();
        }
        if letters.next().is_some() {
            return Err(io::Error::other("a string has grown since the array was opened"));
        }
    }
    Ok(output.len())
}

pub(super) fn encode(input: &[u8], mut output: &mut [u8], item_size: usize) -> io::Result<usize> {
    let count = |count: usize| u32::try_from(count).map(u32::to_le_bytes).map_err(io::Error::other);
    let (room, mut text) = (output.len(), String::new());
    output.write_all(&count(input.len() / item_size)?)?;
    for item in input.chunks(item_size) {
        text.clear();
        for code in item.as_chunks().0.iter().map(|&code| u32::from_le_bytes(code)) {
            let unknown = || io::Error::other(format!("UTF-8 has no letter U+{code:04X}"));
            text.push(char::from_u32(code).ok_or_else(unknown)?);
        }
        let text = text.trim_end_matches('\0');
        output.write_all(&count(text.len())?)?;
        output.write_all(text.as_bytes())?;
    }
    Ok(room - output.len())
}
