//! Signals: a conversion cleans up first, and then the process dies of the signal as usual.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicI32, Ordering};

use libc::{SIG_DFL, SIG_IGN, SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGXFSZ, c_int, sighandler_t};

static PENDING: AtomicI32 = AtomicI32::new(0);

enum Action {
    Default,
    Ignore,
    Defer,
}

extern "C" fn defer(signal: c_int) {
    PENDING.store(signal, Ordering::Relaxed);
}

/// Returns whether the signal was ignored until now.
fn set(signal: c_int, action: Action) -> bool {
    let handler = match action {
        Action::Default => SIG_DFL,
        Action::Ignore => SIG_IGN,
        Action::Defer => defer as extern "C" fn(c_int) as sighandler_t,
    };
    // SAFETY: our only handler stores to an atomic, which is sound at any moment on any thread.
    unsafe { libc::signal(signal, handler) == SIG_IGN }
}

/// A closed pipe ends the process quietly, as it ends `cat`: what goes with a pipe is only files
/// without names. A file-size limit becomes an error that can be reported.
pub(crate) fn set_up() {
    set(SIGPIPE, Action::Default);
    set(SIGXFSZ, Action::Ignore);
}

/// From now on, a request to stop only makes [`is_pending`] true.
pub(crate) fn defer_stops() {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // `nohup` and a script's `&` ignore signals on purpose.
        if !set(signal, Action::Ignore) {
            set(signal, Action::Defer);
        }
    }
}

pub(crate) fn is_pending() -> bool {
    PENDING.load(Ordering::Relaxed) != 0
}

/// Dying of the signal, unlike any exit status, also stops the shell's loop that started us.
pub(crate) fn obey_pending() {
    if is_pending() {
        let signal = PENDING.load(Ordering::Relaxed);
        set(signal, Action::Default);
        // SAFETY: `raise` has no preconditions.
        unsafe { libc::raise(signal) };
    }
}
