//! Items as nested lists.

use std::fmt;

use super::{Array, View, ViewMut};

/// Above this many items, long axes are abridged unless the format has `#`.
const MAX_UNABRIDGED: usize = 1000;
/// The indices shown at each end of an abridged axis.
const EDGE: usize = 3;

struct Printer<'a, T> {
    view: &'a View<'a, T>,
    write_item: fn(&T, &mut fmt::Formatter<'_>) -> fmt::Result,
    abridges: bool,
}

impl<T> Printer<'_, T> {
    /// Writes the items whose indices start with `index`.
    fn write(&self, index: &mut Vec<usize>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (depth, rank) = (index.len(), self.view.rank());
        let Some(&size) = self.view.shape().get(depth) else {
            return (self.write_item)(&self.view[&index], f);
        };
        let separator = match rank - depth - 1 {
            0 => ", ".to_owned(),
            inner => format!(",{}{}", "\n".repeat(inner), " ".repeat(depth + 1)),
        };
        let (head, tail) =
            if self.abridges && size > 2 * EDGE { (EDGE, size - EDGE) } else { (size, size) };
        f.write_str("[")?;
        for at in (0..head).chain(tail..size) {
            if at > 0 {
                f.write_str(&separator)?;
            }
            if at == tail {
                write!(f, "...{separator}")?;
            }
            index.push(at);
            self.write(index, f)?;
            index.pop();
        }
        f.write_str("]")
    }
}

macro_rules! print_as_lists {
    ($format:ident) => {
        /// Nested lists. Width and precision apply to each item. Above 1,000 items, only the ends
        /// of long axes are shown, unless the format has `#`.
        impl<T: fmt::$format> fmt::$format for View<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                if self.is_empty() {
                    return f.write_str("[]");
                }
                let abridges = self.len() > MAX_UNABRIDGED && !f.alternate();
                Printer { view: self, write_item: T::fmt, abridges }.write(&mut Vec::new(), f)
            }
        }

        impl<T: fmt::$format> fmt::$format for ViewMut<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::$format::fmt(&self.view(), f)
            }
        }

        impl<T: fmt::$format> fmt::$format for Array<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::$format::fmt(&self.view(), f)
            }
        }
    };
}

print_as_lists!(Display);
print_as_lists!(Debug);
