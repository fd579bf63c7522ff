//! Text of any length, by itself or in records. A file stores a handle for each string, and the
//! array has an item of NumPy's `<U` in its place: four bytes a letter, and zeros to its end.

use super::block::until_zero;
use super::datatype::{Class, Datatype, Field, scalar};
use super::file::Reader;
use super::global_heap::GlobalHeap;
use crate::error::{Result, ensure, fault};

/// Where to look up strings.
pub(super) type Strings<'a, 'b> = &'a mut (&'b Reader, &'b mut GlobalHeap);

fn string<'a>((reader, heap): Strings<'a, '_>, handle: &[u8]) -> Result<&'a str> {
    let bytes = until_zero(heap.items(reader, handle, 1)?);
    str::from_utf8(bytes).map_err(|_| fault!(Format, "text that is not UTF-8 is not supported"))
}

impl Datatype {
    pub(super) fn holds_text(&self) -> bool {
        match &self.class {
            Class::Text => true,
            Class::Record(fields) => fields.iter().any(|field| field.datatype.holds_text()),
            Class::Array(item, _) => item.holds_text(),
            _ => false,
        }
    }

    /// The type in which each string has room for so many `letters`. Its records have no gaps.
    pub(super) fn widened(&self, letters: usize) -> Self {
        match &self.class {
            Class::Text => {
                let size = letters.saturating_mul(4);
                Self { size, class: Class::Scalar(scalar('U', size, false)) }
            }
            Class::Record(fields) => {
                let mut size = 0_usize;
                let widen = |field: &Field| {
                    let (offset, datatype) = (size, field.datatype.widened(letters));
                    size = size.saturating_add(datatype.size);
                    Field { name: field.name.clone(), offset, datatype }
                };
                let fields = fields.iter().map(widen).collect();
                Self { size, class: Class::Record(fields) }
            }
            Class::Array(item, shape) => item.widened(letters).repeated(shape.clone()),
            _ => self.clone(),
        }
    }

    /// Visits the letters of each string in some `items`.
    pub(super) fn measure(
        &self,
        items: &[u8],
        strings: Strings<'_, '_>,
        visit: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        items.chunks_exact(self.size).try_for_each(|item| match &self.class {
            Class::Text => visit(string(strings, item)?.chars().count()),
            Class::Record(fields) => fields
                .iter()
                .try_for_each(|field| field.datatype.measure(&item[field.bytes()], strings, visit)),
            Class::Array(inner, _) => inner.measure(item, strings, visit),
            _ => Ok(()),
        })
    }

    /// Makes items of the `wide` type that this one was [`widened`](Self::widened) to.
    pub(super) fn widen(
        &self,
        items: &[u8],
        (wide, output): (&Self, &mut [u8]),
        strings: Strings<'_, '_>,
    ) -> Result<()> {
        for (item, output) in items.chunks_exact(self.size).zip(output.chunks_exact_mut(wide.size))
        {
            match (&self.class, &wide.class) {
                (Class::Text, _) => {
                    let mut letters = string(strings, item)?.chars();
                    for code in output.as_chunks_mut().0 {
                        *code = letters.next().map_or(0, u32::from).to_le_bytes();
                    }
                    let fits = letters.next().is_none();
                    ensure!(fits, Format, "a string has grown since the file was opened");
                }
                (Class::Record(fields), Class::Record(wide)) => {
                    for (field, wide) in fields.iter().zip(wide) {
                        let output = (&wide.datatype, &mut output[wide.bytes()]);
                        field.datatype.widen(&item[field.bytes()], output, strings)?;
                    }
                }
                (Class::Array(inner, _), Class::Array(wide, _)) => {
                    inner.widen(item, (wide, output), strings)?;
                }
                _ => output.copy_from_slice(item),
            }
        }
        Ok(())
    }
}
