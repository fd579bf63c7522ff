//! Each thread's last small calls, with their plans.
//!
//! The core remembers schedules, but checking two layouts and pairing their axes to find one takes
//! longer than NumPy's whole call. A call whose every number was seen before needs none of that.

use std::cell::Cell;

use numpy::PyUntypedArrayMethods;
use restride::{Pattern, Plan};
use smallvec::SmallVec;

use crate::arguments::PerAxis;
use crate::array::NdArray;

const MAX_CALLS: usize = 8;
/// A larger copy hides the checks, and its threads depend on more than the call.
const MAX_BYTES: usize = 512 << 10;

/// What a plan depends on, apart from the arrays.
pub struct Key<'a> {
    pub function: &'static str,
    pub item_size: usize,
    /// The integers of the arguments. The first tells apart their forms.
    pub arguments: (isize, &'a [isize]),
    pub pattern: Option<&'a Pattern>,
}

/// A call that passed its checks.
pub struct Checked {
    pub plan: Plan,
    pub shape: PerAxis<usize>,
    /// The position of the first item of the source, and of the result.
    pub bases: (usize, usize),
    /// Whether the call had come before. If not, its plan was quick to make rather than to run.
    pub recurs: bool,
}

struct Entry {
    function: &'static str,
    numbers: SmallVec<[isize; 32]>,
    pattern: Option<Pattern>,
    call: Checked,
}

#[derive(Default)]
struct Memo {
    entries: [Option<Entry>; MAX_CALLS],
    oldest: usize,
}

thread_local! {
    // Taken out while in use, in case an allocator runs Python code that calls us again.
    static MEMO: Cell<Option<Box<Memo>>> = const { Cell::new(None) };
}

impl Key<'_> {
    /// Passes each number of a call to `visit`, until that returns false. Lengths come first, so
    /// that the numbers of one call are never the start of another's.
    #[inline]
    fn all(
        &self,
        (x, out): (&NdArray<'_>, Option<&NdArray<'_>>),
        mut visit: impl FnMut(isize) -> bool,
    ) -> bool {
        let (form, arguments) = self.arguments;
        let lengths =
            [self.item_size, arguments.len(), x.ndim(), out.map_or(0, |it| it.ndim() + 1)];
        lengths.into_iter().all(|length| visit(length as isize))
            && [Some(x), out].into_iter().flatten().all(|array| {
                let mut axes = array.shape().iter().zip(array.strides());
                axes.all(|(&size, &step)| visit(size as isize) && visit(step))
            })
            && visit(form)
            && arguments.iter().all(|&argument| visit(argument))
    }

    /// The result of `run`, if this call was kept. One that had not recurred is then forgotten.
    #[inline]
    pub fn recall<T>(
        &self,
        arrays: (&NdArray<'_>, Option<&NdArray<'_>>),
        run: impl FnOnce(&Checked) -> T,
    ) -> Option<T> {
        let mut memo = MEMO.take()?;
        let found = memo.entries.iter_mut().find(|entry| {
            let Some(entry) = entry else { return false };
            let mut numbers = entry.numbers.iter();
            self.all(arrays, |number| numbers.next() == Some(&number))
                && entry.function == self.function
                && entry.pattern.as_ref() == self.pattern
        });
        let result = found.and_then(|slot| {
            let result = slot.as_ref().map(|entry| run(&entry.call));
            slot.take_if(|entry| !entry.call.recurs);
            result
        });
        MEMO.set(Some(memo));
        result
    }

    /// Keeps a call, if it is small.
    pub fn keep(&self, arrays: (&NdArray<'_>, Option<&NdArray<'_>>), call: Checked) {
        if call.plan.destination_bytes() > MAX_BYTES || call.plan.threads() > 1 {
            return;
        }
        let (mut memo, mut numbers) = (MEMO.take().unwrap_or_default(), SmallVec::new());
        self.all(arrays, |number| {
            numbers.push(number);
            true
        });
        let (function, pattern) = (self.function, self.pattern.cloned());
        let place = memo.entries.iter().position(Option::is_none).unwrap_or_else(|| {
            memo.oldest = (memo.oldest + 1) % MAX_CALLS;
            memo.oldest
        });
        memo.entries[place] = Some(Entry { function, numbers, pattern, call });
        MEMO.set(Some(memo));
    }
}
