//! Reading the Python literals of a `.npy` header, token by token.

use crate::error::{Error, Result, ensure, fault};
use crate::text::quote;

/// The text that is still to be read.
pub(crate) struct Literal<'a>(&'a str);

impl<'a> Literal<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self(text)
    }

    /// From the next token to the end.
    pub(crate) fn rest(&self) -> &'a str {
        self.0.trim_ascii_start()
    }

    pub(crate) fn expected(&self, what: &str) -> Error {
        match self.rest().trim_ascii_end() {
            "" => fault!(Format, "expected {what}, but the text ends"),
            found => fault!(Format, "expected {what} at {}", quote(found)),
        }
    }

    /// Passes `token` if it comes next.
    pub(crate) fn take(&mut self, token: &str) -> bool {
        self.rest().strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    pub(crate) fn expect(&mut self, token: &str) -> Result<()> {
        if self.take(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub(crate) fn expect_end(&self) -> Result<()> {
        if self.rest().is_empty() { Ok(()) } else { Err(self.expected("the end")) }
    }

    /// Also returns the text that `read` passes.
    pub(crate) fn verbatim<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, &'a str)> {
        let start = self.rest();
        let value = read(self)?;
        Ok((value, &start[..start.len() - self.0.len()]))
    }

    /// Calls `entry` for each entry up to `close`. The last may have a comma after it.
    pub(crate) fn entries(
        &mut self,
        close: &str,
        mut entry: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        while !self.take(close) {
            entry(self)?;
            if !self.take(",") {
                return self.expect(close);
            }
        }
        Ok(())
    }

    /// What stands between a string's quotes, with its escapes as they are.
    pub(crate) fn string(&mut self) -> Result<&'a str> {
        // Python 2 marks text with `u`.
        let text = self.rest().strip_prefix('u').unwrap_or(self.rest());
        let mut characters = text.char_indices();
        if let Some((_, opening @ ('\'' | '"'))) = characters.next() {
            while let Some((at, character)) = characters.next() {
                if character == opening {
                    self.0 = &text[at + 1..];
                    return Ok(&text[1..at]);
                }
                if matches!(character, '\n' | '\r' | '\0') {
                    break;
                }
                if character == '\\' {
                    characters.next();
                }
            }
        }
        Err(self.expected("a string in quotes"))
    }

    /// Passes any value, up to the comma or the bracket that ends it.
    pub(crate) fn pass_value(&mut self) -> Result<()> {
        let mut depth = 0_usize;
        while let Some(next) = self.rest().chars().next() {
            match next {
                ',' | ')' | ']' | '}' if depth == 0 => return Ok(()),
                '(' | '[' | '{' => depth += 1,
                ')' | ']' | '}' => depth -= 1,
                '\'' | '"' => {
                    self.string()?;
                    continue;
                }
                _ => {}
            }
            self.0 = &self.rest()[next.len_utf8()..];
        }
        Err(self.expected("the rest of a value"))
    }

    pub(crate) fn boolean(&mut self) -> Result<bool> {
        let value = self.take("True");
        if value || self.take("False") { Ok(value) } else { Err(self.expected("True or False")) }
    }

    pub(crate) fn size(&mut self) -> Result<usize> {
        let text = self.rest();
        let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        if digits.is_empty() {
            return Err(self.expected("a size of 0 or more"));
        }
        // Python 2 marks long integers with `L`.
        self.0 = rest.strip_prefix('L').unwrap_or(rest);
        digits.parse().map_err(|_| fault!(Format, "the size {} overflows", quote(digits)))
    }

    pub(crate) fn shape(&mut self) -> Result<Vec<usize>> {
        const MAX: usize = restride::MAX_RANK;
        let mut shape = Vec::new();
        self.expect("(")?;
        self.entries(")", |literal| {
            ensure!(shape.len() < MAX, Limit, "a shape has more axes than the limit of {MAX}");
            shape.push(literal.size()?);
            Ok(())
        })?;
        Ok(shape)
    }
}

/// What a string stands for, if its escapes are only those of quotes and backslashes.
pub(crate) fn unescape(text: &str) -> String {
    let pieces = text.split("\\\\").map(|piece| piece.replace("\\'", "'").replace("\\\"", "\""));
    pieces.collect::<Vec<_>>().join("\\")
}
