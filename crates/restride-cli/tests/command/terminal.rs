//! What differs on a terminal. The other tests see to it that nothing is drawn elsewhere.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::Folder;

/// The exit status of a script whose output goes to a new terminal, and what it wrote there.
fn on_terminal(script: &str) -> (Option<i32>, String) {
    let screen = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&screen).and_then(|()| unlockpt(&screen)).unwrap();
    let name = ptsname(&screen, Vec::new()).unwrap().into_string().unwrap();
    let open = || File::options().write(true).custom_flags(libc::O_NOCTTY).open(&name).unwrap();
    let folder = Folder::new();
    let mut child =
        folder.shell(script).env("TERM", "xterm").stdout(open()).stderr(open()).spawn().unwrap();
    let mut text = Vec::new();
    // Linux reports a terminal's end as an error.
    let _ = File::from(screen).read_to_end(&mut text);
    (child.wait().unwrap().code(), String::from_utf8_lossy(&text).into_owned())
}

#[test]
fn a_bar_shows_the_rate_and_the_time_left() {
    let (status, text) = on_terminal("restride convert in.npy out.npy");
    assert_eq!(status, Some(0));
    assert!(text.contains("B/s") && text.contains(" left"), "{text:?}");
}

#[test]
fn binary_data_is_kept_off_the_screen() {
    let (status, text) = on_terminal("restride convert in.npy -");
    assert_eq!(status, Some(2));
    assert!(text.contains("standard output is a terminal") && !text.contains("NUMPY"), "{text:?}");
}
