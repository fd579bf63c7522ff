//! Signals: a conversion cleans up first, and then the process dies of the signal as usual.

use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::signal::*;
use signal_hook::flag;

#[cfg(unix)]
const STOPS: [c_int; 3] = [SIGINT, SIGTERM, SIGHUP];
/// Ctrl-C and Ctrl-Break.
#[cfg(windows)]
const STOPS: [c_int; 2] = [SIGINT, SIGBREAK];
const CATCHABLE: &str = "these signals can be caught";

static PENDING: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// A closed pipe ends the process quietly, as it ends `cat`: what goes with a pipe is only files
/// without names. A file-size limit becomes an error that can be reported.
pub(crate) fn set_up() {
    #[cfg(unix)]
    {
        flag::register_conditional_default(SIGPIPE, Arc::new(true.into())).expect(CATCHABLE);
        flag::register(SIGXFSZ, Arc::default()).expect(CATCHABLE);
    }
}

/// From now on, a request to stop only makes [`is_pending`] true.
#[allow(unsafe_code)]
pub(crate) fn defer_stops() {
    for signal in STOPS {
        // `nohup` and a script's `&` ignore signals on purpose, which signal-hook cannot tell us.
        // SAFETY: no handler is installed, and none of ours is replaced.
        if unsafe { libc::signal(signal, libc::SIG_IGN) } != libc::SIG_IGN {
            flag::register_usize(signal, PENDING.clone(), signal as usize).expect(CATCHABLE);
        }
    }
}

pub(crate) fn is_pending() -> bool {
    PENDING.load(Ordering::Relaxed) != 0
}

/// Dying of the signal, unlike any exit status, also stops the shell's loop that started us.
pub(crate) fn obey_pending() {
    /// The status by which Windows knows such a death.
    const STATUS_CONTROL_C_EXIT: u32 = 0xc000_013a;
    match PENDING.load(Ordering::Relaxed) as c_int {
        0 => {}
        _ if cfg!(windows) => std::process::exit(STATUS_CONTROL_C_EXIT.cast_signed()),
        signal => signal_hook::low_level::emulate_default_handler(signal).expect(CATCHABLE),
    }
}
