//! Values as nested lists, abridged as NumPy prints them.

use restride::Operation;

use super::value;
use crate::error::{Result, ensure};
use crate::task::{Reading, Task};

/// Above this many items, long axes are abridged.
const MAX_UNABRIDGED: usize = 1000;
/// The indices shown at each end of an abridged axis.
const EDGE: usize = 3;
const LINE_WIDTH: usize = 75;
const MAX_ITEMS: usize = 1 << 19;
const MAX_BYTES: usize = 16 << 20;

pub(crate) fn text(mut task: Task, reading: &mut Reading<'_, '_>) -> Result<String> {
    let (structure, shown) = (task.item_type.structure()?, Abridged::new(task.shape()));
    let (count, size) = (item_count(&shown.kept), structure.size);
    ensure!(
        count <= MAX_ITEMS && count.saturating_mul(size) <= MAX_BYTES,
        Limit,
        "{count} items of {size} bytes are too much to show: the limits are {MAX_ITEMS} items and \
         {MAX_BYTES} bytes, so take a slice"
    );
    for axis in (0..shown.kept.len()).filter(|&axis| shown.skipped(axis) > 0) {
        let indices = (0..EDGE as isize).chain(-(EDGE as isize)..0).collect();
        task.then(Operation::Take { indices, axis: Some(axis as isize) })?;
    }
    let (items, mut room) = (task.gather(false, reading)?, value::MAX_VALUES);
    let texts =
        (0..count).map(|at| value::text(&structure, &items[at * size..][..size], &mut room));
    let texts = texts.collect::<Result<Vec<_>>>()?;
    let is_numeric = value::is_numeric(&structure);
    let width = texts.iter().map(String::len).max().filter(|_| is_numeric).unwrap_or(0);
    let mut lists = Lists { shown: &shown, width, text: String::new(), column: 0 };
    lists.write(0, &mut texts.iter());
    Ok(lists.text)
}

fn item_count(shape: &[usize]) -> usize {
    shape.iter().fold(1, |count, &size| count.saturating_mul(size))
}

/// The part of an array that is shown.
struct Abridged {
    shape: Vec<usize>,
    /// How many indices of each axis.
    kept: Vec<usize>,
}

impl Abridged {
    fn new(shape: &[usize]) -> Self {
        let most = if item_count(shape) > MAX_UNABRIDGED { 2 * EDGE } else { usize::MAX };
        Self { shape: shape.to_vec(), kept: shape.iter().map(|&size| size.min(most)).collect() }
    }

    fn skipped(&self, axis: usize) -> usize {
        self.shape[axis] - self.kept[axis]
    }
}

/// Lays out values as NumPy's `print` does.
struct Lists<'a> {
    shown: &'a Abridged,
    width: usize,
    text: String,
    column: usize,
}

impl Lists<'_> {
    fn write<'t>(&mut self, axis: usize, values: &mut impl Iterator<Item = &'t String>) {
        let rank = self.shown.kept.len();
        if rank == 0 || self.shown.shape.contains(&0) {
            return self.push(values.next().map_or("[]", String::as_str));
        }
        self.push("[");
        for at in 0..self.shown.kept[axis] {
            if at == EDGE && self.shown.skipped(axis) > 0 {
                self.separate(axis, 3);
                self.push("...");
            }
            let word = (axis + 1 == rank).then(|| values.next()).flatten();
            let word = word.map(|word| " ".repeat(self.width.saturating_sub(word.len())) + word);
            if at > 0 {
                self.separate(axis, word.as_ref().map_or(0, |word| word.chars().count()));
            }
            match word {
                Some(word) => self.push(&word),
                None => self.write(axis + 1, values),
            }
        }
        self.push("]");
    }

    /// Goes on to the next entry of `axis`, which is `next` characters wide if it is a value.
    fn separate(&mut self, axis: usize, next: usize) {
        let rank = self.shown.kept.len();
        let inner = rank - 1 - axis;
        if inner == 0 && self.column + 1 + next + rank <= LINE_WIDTH {
            return self.push(" ");
        }
        self.text.push_str(&"\n".repeat(inner.max(1)));
        self.column = 0;
        self.push(&" ".repeat(axis + 1));
    }

    fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.column += text.chars().count();
    }
}
