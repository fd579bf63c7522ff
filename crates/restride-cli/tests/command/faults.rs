//! Faults of the system. Each must leave the old target, and nothing beside it.

#![allow(unsafe_code)]

use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, prlimit};

use crate::{Folder, assert_failed};

const HALF: usize = 2 << 20;

fn with_old_target() -> Folder {
    let folder = Folder::new();
    std::fs::write(folder.path("out.raw"), "old").unwrap();
    folder
}

#[track_caller]
fn assert_nothing_lost(folder: &Folder) {
    assert_eq!(folder.read("out.raw"), b"old");
    assert_eq!(folder.new_names(), ["out.raw"]);
}

/// A conversion that has made its checks and its new file, and waits for the second half of its
/// input. A pipe holds less than `HALF`, so that much is sure once the first half is written.
fn half_way(folder: &Folder, first: &str) -> Child {
    let convert = format!("restride convert - out.raw --dtype u1 --shape 2,{HALF} --permute 1,0");
    let mut shell = folder.shell(&format!("{first}; exec {convert}"));
    let heed_signals = || {
        for signal in [libc::SIGINT, libc::SIGHUP] {
            // SAFETY: no handler is installed.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        Ok(())
    };
    // SAFETY: the closure only makes system calls. Tests run in the background ignore signals.
    unsafe { shell.pre_exec(heed_signals) };
    let child = shell.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    feed(&child).unwrap();
    child
}

fn feed(child: &Child) -> io::Result<()> {
    child.stdin.as_ref().unwrap().write_all(&vec![7; HALF])
}

/// Has the kernel answer every use of one system call with "No space left on device".
fn fill_disk_at(command: &mut Command, call: libc::c_long) -> &mut Command {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W};
    let step = |code: u32, skip_unless_equal, k| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_unless_equal,
        k,
    };
    let mut filter = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ, 1, call as u32),
        step(BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSPC as u32),
        step(BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let install = move || {
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
        // SAFETY: `program` and the filter outlive the calls, which only read them.
        let failed = unsafe {
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_usize, 0_usize, 0_usize, 0_usize) != 0
                || libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program) != 0
        };
        if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
    };
    // SAFETY: the closure only makes system calls.
    unsafe { command.pre_exec(install) }
}

#[test]
fn a_result_too_large_for_the_disk_is_refused_at_the_start() {
    let folder = with_old_target();
    let script = "restride convert in.npy out.raw --tile 1000000000,1000000000";
    folder.assert_fails(script, 1, &["not enough space", "6000000000000000000 bytes"]);
    assert_nothing_lost(&folder);
}

#[test]
fn a_disk_that_fills_later_loses_nothing() {
    let folder = with_old_target();
    for call in [libc::SYS_fallocate, libc::SYS_pwrite64, libc::SYS_fsync] {
        for operations in ["--flip 0", "--tile 2,2 --slice 1:3,2:4"] {
            let mut shell = folder.shell(&format!("restride convert in.npy out.raw {operations}"));
            assert_failed(&fill_disk_at(&mut shell, call).output().unwrap(), 1, &["No space left"]);
            assert_nothing_lost(&folder);
        }
    }
}

#[test]
fn a_full_device_is_reported() {
    for command in ["convert in.npy /dev/full", "info in.npy > /dev/full"] {
        Folder::new().assert_fails(&format!("restride {command}"), 1, &["No space left"]);
    }
}

#[test]
fn a_file_size_limit_loses_nothing() {
    let folder = with_old_target();
    let script = "ulimit -f 1; restride convert in.npy out.raw --tile 1000,1";
    folder.assert_fails(script, 1, &["6000 bytes", "file-size limit"]);
    assert_nothing_lost(&folder);

    let child = half_way(&folder, ":");
    let limit = Rlimit { current: Some(1000), maximum: Some(1000) };
    prlimit(Some(Pid::from_child(&child)), Resource::Fsize, limit).unwrap();
    feed(&child).unwrap_err();
    assert_failed(&child.wait_with_output().unwrap(), 1, &["File too large"]);
    assert_nothing_lost(&folder);
}

#[test]
fn no_signal_loses_anything() {
    let folder = with_old_target();
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL] {
        let mut child = half_way(&folder, ":");
        let _still_open = child.stdin.take();
        kill_process(Pid::from_child(&child), signal).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.signal(), Some(signal.as_raw()));
        assert!(output.stderr.is_empty());
        assert_nothing_lost(&folder);
    }
}

#[test]
fn a_signal_that_the_caller_ignores_stays_ignored() {
    let folder = with_old_target();
    let child = half_way(&folder, "trap '' HUP");
    kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
    feed(&child).unwrap();
    assert!(child.wait_with_output().unwrap().status.success());
    assert!(folder.read("out.raw") == vec![7; 2 * HALF]);
}
