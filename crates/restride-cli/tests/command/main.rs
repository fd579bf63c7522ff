//! The command, run as its users run it from a Unix shell. `tests/windows.rs` has the rest.

#![cfg(unix)]

mod arguments;
mod checkpoints;
#[cfg(target_os = "linux")]
mod faults;
mod inspect;
mod joins;
mod losses;
mod manual;
#[cfg(target_os = "linux")]
mod memory;
mod targets;
mod terminal;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const RESTRIDE: &str = env!("CARGO_BIN_EXE_restride");

/// A scratch folder that holds `in.npy`, whose rows are `abc` and `def`, and `in.raw`, the same.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write_npy("in.npy", "'|u1'", "(2, 3)", b"abcdef");
        fs::write(folder.path("in.raw"), b"abcdef").unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write_npy(&self, name: &str, descr: &str, shape: &str, data: &[u8]) {
        let header = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}\n");
        let length = (header.len() as u16).to_le_bytes();
        let file = [&b"\x93NUMPY\x01\x00"[..], &length, header.as_bytes(), data].concat();
        fs::write(self.path(name), file).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The names of all files but the two that it starts with.
    fn new_names(&self) -> Vec<String> {
        let names = self.0.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name());
        let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
        names.retain(|name| name != "in.npy" && name != "in.raw");
        names.sort();
        names
    }

    /// A shell script that runs here, with the command on its `PATH`.
    fn shell(&self, script: &str) -> Command {
        // CI names another folder, whose `restride` runs the Windows build under Wine.
        let built = || Path::new(RESTRIDE).parent().unwrap().display().to_string();
        let binaries = std::env::var("RESTRIDE_TEST_PATH").unwrap_or_else(|_| built());
        let mut shell = Command::new("bash");
        shell.args(["-e", "-o", "pipefail", "-c", script]).current_dir(&self.0);
        shell.env("PATH", format!("{binaries}:{}", std::env::var("PATH").unwrap()));
        shell.env("TMPDIR", self.0.path()).env_remove("RESTRIDE_NUM_THREADS");
        shell
    }

    /// What a script prints, which must succeed with nothing on standard error.
    #[track_caller]
    fn output(&self, script: &str) -> String {
        let Output { status, stdout, stderr } = self.shell(script).output().unwrap();
        let stderr = String::from_utf8_lossy(&stderr);
        assert!(status.success() && stderr.is_empty(), "{script}: {status}: {stderr}");
        String::from_utf8_lossy(&stdout).into_owned()
    }

    /// Checks that a script fails with this status and these words, and leaves no new file.
    #[track_caller]
    fn assert_fails(&self, script: &str, status: i32, words: &[&str]) {
        let names = self.new_names();
        assert_failed(&self.shell(script).output().unwrap(), status, words);
        assert_eq!(self.new_names(), names);
    }
}

#[track_caller]
fn assert_failed(output: &Output, status: i32, words: &[&str]) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(status), "{message}");
    assert!(words.iter().all(|word| message.contains(word)), "{words:?} are not in: {message}");
    assert!(output.stdout.is_empty());
}
