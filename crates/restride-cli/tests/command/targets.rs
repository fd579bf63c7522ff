//! What becomes of whatever the target's name stands for.

use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::process::ExitStatusExt;

use crate::Folder;

fn mode(folder: &Folder, name: &str) -> u32 {
    folder.path(name).metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn a_file_can_be_its_own_target() {
    let folder = Folder::new();
    folder.output("restride convert in.npy in.npy --permute 1,0");
    assert!(folder.read("in.npy").ends_with(b"adbecf"));
    assert!(folder.new_names().is_empty());
}

#[test]
fn an_old_file_keeps_its_permissions_and_a_new_one_follows_the_umask() {
    let folder = Folder::new();
    folder.output("touch old.raw; chmod 604 old.raw; restride convert in.npy old.raw");
    folder.output("umask 027; restride convert in.npy new.raw");
    assert_eq!(["old.raw", "new.raw"].map(|name| mode(&folder, name)), [0o604, 0o640]);
}

#[test]
fn a_symbolic_link_stays_and_its_file_is_replaced() {
    let folder = Folder::new();
    folder.output("mkdir deep; ln -s file deep/link; ln -s deep/link link.raw");
    // The first run finds the link dangling.
    for (axis, expected) in [(0, b"defabc"), (1, b"cbafed")] {
        folder.output(&format!("restride convert in.npy link.raw --flip {axis}"));
        assert!(folder.path("link.raw").is_symlink() && folder.path("deep/link").is_symlink());
        assert_eq!(folder.read("deep/file"), expected);
    }
}

#[test]
fn pipes_devices_and_open_files_are_written_to() {
    let folder = Folder::new();
    let script =
        "mkfifo pipe.raw; restride convert in.npy pipe.raw --flip 0 & cat pipe.raw; wait $!";
    assert_eq!(folder.output(script), "defabc");
    assert!(folder.path("pipe.raw").metadata().unwrap().file_type().is_fifo());

    folder.output("restride convert in.npy /dev/null; test -c /dev/null");
    folder.output("echo -n old > log; restride convert in.npy /dev/stdout --to raw >> log");
    assert_eq!(folder.read("log"), b"oldabcdef");

    let chain = "cat in.npy | restride convert - - --flip 0 | restride convert - - --to raw";
    assert_eq!(folder.output(chain), "defabc");
}

#[test]
fn names_may_hold_anything() {
    let folder = Folder::new();
    // macOS takes only UTF-8.
    let byte = if cfg!(target_vendor = "apple") { "" } else { "\\xff" };
    let script = format!("name=$'-a b{byte}\\n é.npy'; restride convert -- in.npy \"$name\"");
    let shown = folder.output(&format!("{script}; restride show --slice 0,0 -- \"$name\""));
    assert_eq!(shown, "97\n");
}

#[test]
fn a_closed_pipe_is_a_quiet_end() {
    let folder = Folder::new();
    for command in ["convert in.npy -", "show in.npy", "info in.npy", "completions zsh"] {
        let (reader, writer) = std::io::pipe().unwrap();
        // The shell holds the command back until no copy of the reading end is left.
        let wait = "(while echo; do :; done) 2> /dev/null || true";
        let mut shell = folder.shell(&format!("{wait}; exec restride {command}"));
        drop(reader);
        let output = shell.stdout(writer).output().unwrap();
        assert_eq!(output.status.signal(), Some(libc::SIGPIPE), "{command}");
        assert!(output.stderr.is_empty());
    }
}

#[test]
fn a_target_may_lie_behind_forty_links_and_no_more() {
    let folder = Folder::new();
    folder.output("echo old > 0.raw; for n in {1..41}; do ln -s $((n - 1)).raw $n.raw; done");
    assert_eq!(folder.output("restride convert in.npy 40.raw; cat 0.raw"), "abcdef");
    folder.assert_fails("restride convert in.npy 41.raw", 1, &["symbolic links"]);
}

#[test]
fn an_empty_folder_becomes_a_store() {
    let script = "mkdir -m 750 out.zarr; restride convert in.npy out.zarr
        restride convert out.zarr - --to raw";
    let folder = Folder::new();
    assert_eq!((&*folder.output(script), mode(&folder, "out.zarr")), ("abcdef", 0o750));
}

#[test]
fn the_folders_and_files_within_a_replaced_store_keep_their_modes() {
    let folder = Folder::new();
    let script = "restride convert in.npy in.npz --array private/x
        restride convert in.npz out.zarr --each '*'; rm in.npz; cd out.zarr
        chmod 700 private; chmod 600 private/x/zarr.json; chmod 500 private/x/c; cd ..
        restride convert out.zarr out.zarr --each '*' --flip 0 --overwrite";
    folder.output(script);
    let modes =
        ["", "/x/zarr.json", "/x/c"].map(|it| mode(&folder, &format!("out.zarr/private{it}")));
    folder.output("chmod 700 out.zarr/private/x/c");
    assert_eq!(modes, [0o700, 0o600, 0o500]);
    assert_eq!(folder.new_names(), ["out.zarr"]);
}
