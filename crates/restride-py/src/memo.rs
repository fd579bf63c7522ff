//! Each thread's last small calls, with their plans.
//!
//! The core remembers schedules, but checking two layouts and pairing their axes to find one takes
//! longer than NumPy's whole call. A call whose every number was seen before needs none of that.

use numpy::PyUntypedArrayMethods;
use restride::internal::Recent;
use restride::{Pattern, Plan};
use smallvec::SmallVec;

use crate::arguments::PerAxis;
use crate::array::NdArray;

/// Beside a larger copy the checks take no time, and its number of threads can change between calls.
const MAX_BYTES: usize = 512 << 10;

/// What a plan depends on, apart from the arrays.
pub struct Key<'a> {
    pub function: &'static str,
    pub item_size: usize,
    /// A number that tells forms of the arguments apart, such as `2` from `(2,)`, and their values.
    pub arguments: (isize, &'a [isize]),
    pub pattern: Option<&'a Pattern>,
}

/// A call that passed its checks.
pub struct Checked {
    pub plan: Plan,
    pub shape: PerAxis<usize>,
    /// The position of the first item of the source, and of the result.
    pub bases: (usize, usize),
    /// Whether the call had come before. A first call gets a plan that is quick to make, and a
    /// second one gets the plan that is quickest to run.
    pub recurs: bool,
}

pub struct Entry {
    function: &'static str,
    numbers: SmallVec<[isize; 32]>,
    pattern: Option<Pattern>,
    pub call: Checked,
}

thread_local! {
    /// A call that recurs has two entries, of which the better one comes first.
    static CALLS: Recent<Entry, 16> = const { Recent::new() };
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

    /// The result of `run` on this call, if it was kept.
    #[inline]
    pub fn recall<T>(
        &self,
        arrays: (&NdArray<'_>, Option<&NdArray<'_>>),
        run: impl FnOnce(&Checked) -> T,
    ) -> Option<T> {
        let fits = |entry: &Entry| {
            let mut numbers = entry.numbers.iter();
            self.all(arrays, |number| numbers.next() == Some(&number))
                && entry.function == self.function
                && entry.pattern.as_ref() == self.pattern
        };
        Recent::find(&CALLS, fits, |entry| run(&entry.call))
    }

    /// `call` with the numbers that its arrays have now.
    pub fn entry(&self, arrays: (&NdArray<'_>, Option<&NdArray<'_>>), call: Checked) -> Entry {
        let mut numbers = SmallVec::new();
        self.all(arrays, |number| {
            numbers.push(number);
            true
        });
        Entry { function: self.function, numbers, pattern: self.pattern.cloned(), call }
    }
}

impl Entry {
    /// Remembers the call, if it is small.
    pub fn keep(self) {
        if self.call.plan.destination_bytes() <= MAX_BYTES && self.call.plan.threads() == 1 {
            Recent::keep(&CALLS, self);
        }
    }
}
