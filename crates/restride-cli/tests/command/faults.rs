//! Faults of the system. Each must leave the old target, and nothing beside it.

#![allow(unsafe_code)]

use std::io::{self, Write};
use std::ops::RangeInclusive;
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

/// Has the kernel answer every use of one system call with this error.
fn fail_at(command: &mut Command, call: libc::c_long, error: libc::c_int) -> &mut Command {
    fail_on(command, (call, 0..=u32::MAX), error)
}

/// As [`fail_at`], but only where the call's first argument is one of `firsts`.
fn fail_on(
    command: &mut Command,
    (call, firsts): (libc::c_long, RangeInclusive<u32>),
    error: libc::c_int,
) -> &mut Command {
    use libc::{BPF_ABS, BPF_ALU, BPF_JEQ, BPF_JGT, BPF_JMP, BPF_LD, BPF_RET, BPF_SUB, BPF_W};
    let step = |code: u32, skip_if_false, k| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_if_false,
        k,
    };
    let mut filter = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ, 4, call as u32),
        step(BPF_LD | BPF_W | BPF_ABS, 0, std::mem::offset_of!(libc::seccomp_data, args) as u32),
        step(BPF_ALU | BPF_SUB, 0, *firsts.start()),
        libc::sock_filter { jt: 1, ..step(BPF_JMP | BPF_JGT, 0, firsts.end() - firsts.start()) },
        step(BPF_RET, 0, libc::SECCOMP_RET_ERRNO | error as u32),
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
        for operations in ["--flip 0", "--to npz --compress", "--to safetensors"] {
            let mut shell = folder.shell(&format!("restride convert in.npy out.raw {operations}"));
            assert_failed(
                &fail_at(&mut shell, call, libc::ENOSPC).output().unwrap(),
                1,
                &["No space left"],
            );
            assert_nothing_lost(&folder);
        }
    }
}

#[test]
fn a_store_that_does_not_fit_leaves_the_old_one() {
    let folder = Folder::new();
    folder.output("restride convert in.npy out.zarr");
    let convert = "restride convert in.npy out.zarr --overwrite --tile 1,1000 --compress none";
    folder.assert_fails(
        &format!("ulimit -f 1; {convert}"),
        1,
        &["out.zarr/c/0/0", "File too large"],
    );
    for (call, chunks) in [(libc::SYS_fsync, "2,3000"), (libc::SYS_syncfs, "1,30")] {
        let mut shell = folder.shell(&format!("{convert} --chunks {chunks}"));
        let output = fail_at(&mut shell, call, libc::ENOSPC).output().unwrap();
        assert_failed(&output, 1, &["No space left"]);
    }
    assert_eq!(folder.new_names(), ["out.zarr"]);
    assert_eq!(folder.output("restride convert out.zarr - --to raw"), "abcdef");
}

#[test]
fn a_small_store_is_synced_without_its_whole_file_system() {
    let folder = Folder::new();
    let mut shell = folder.shell("restride convert in.npy out.zarr");
    assert!(fail_at(&mut shell, libc::SYS_syncfs, libc::EIO).status().unwrap().success());
}

#[test]
fn a_failure_after_the_renaming_says_what_is_where() {
    // So many files are synced together, and then only the folder's sync is an `fsync`.
    let convert = "restride convert in.npy out.zarr --overwrite --flip 0 --tile 1,30 --chunks 1,1";
    for (call, words) in [(libc::SYS_fsync, "cannot sync"), (libc::SYS_unlinkat, "cannot delete")] {
        let folder = Folder::new();
        folder.output("restride convert in.npy out.zarr");
        let output = fail_at(&mut folder.shell(convert), call, libc::EIO).output().unwrap();
        let old = &folder.new_names()[0];
        assert_failed(&output, 1, &["complete and in place", words, old, "Input/output error"]);
        let read =
            |name| folder.output(&format!("restride convert {name} - --to raw --slice :,:3"));
        assert_eq!([read("out.zarr"), read(old)], ["defabc", "abcdef"]);
    }
}

#[test]
fn a_killed_conversion_leaves_the_old_store() {
    let folder = Folder::new();
    folder.output("restride convert in.npy out.zarr");
    let mut shell = folder
        .shell("exec restride convert in.npy out.zarr --overwrite --tile 9999,9999 --chunks 1,1");
    let mut child = shell.spawn().unwrap();
    while !folder
        .new_names()
        .iter()
        .any(|name| name.starts_with('.') && folder.path(name).join("c").exists())
    {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::yield_now();
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(folder.output("restride convert out.zarr - --to raw"), "abcdef");
    folder.assert_fails("restride info .restride-*", 1, &["no Zarr store"]);
}

#[test]
fn a_temporary_file_that_does_not_fit_is_named() {
    let folder = Folder::new();
    let words = ["temporary file", "--temp-dir"];
    let huge =
        "restride convert - /dev/null --dtype u1 --shape 1000000000000000000 < <(cat in.raw)";
    folder.assert_fails(huge, 1, &words);
    let mut shell = folder.shell("restride convert - out.raw < <(cat in.npy)");
    assert_failed(
        &fail_at(&mut shell, libc::SYS_pwrite64, libc::ENOSPC).output().unwrap(),
        1,
        &words,
    );
}

#[test]
fn calls_that_a_network_file_system_lacks_are_done_without() {
    use libc::*;
    let folder = with_old_target();
    let script = "restride convert in.npy out.zarr --tile 9,9 --chunks 1,1 --overwrite
        for out in out.raw out.zarr; do restride convert in.npy $out --flip 0 --overwrite; done";
    let calls =
        [SYS_fsync, SYS_syncfs, SYS_fallocate, SYS_statfs, SYS_fchmod, SYS_fchown, SYS_linkat];
    for call in
        calls.into_iter().chain([SYS_renameat2, SYS_listxattr, SYS_fremovexattr, SYS_ftruncate])
    {
        for error in [EOPNOTSUPP, ENOSYS, EINVAL] {
            folder.output("echo old > out.raw; restride convert in.npy out.zarr --overwrite");
            let output = fail_at(&mut folder.shell(script), call, error).output().unwrap();
            assert!(output.status.success(), "{call}: {}", String::from_utf8_lossy(&output.stderr));
            assert_eq!(
                folder.output("cat out.raw; restride convert out.zarr - --to raw"),
                "defabcdefabc"
            );
            assert_eq!(folder.new_names(), ["out.raw", "out.zarr"]);
        }
    }
}

#[test]
fn a_source_under_a_lease_opens_once_that_is_given_up() {
    use std::os::fd::AsRawFd;
    let folder = Folder::new();
    // A copy of the descriptor that wrote the file, in another test's child, would bar the lease.
    folder.output("cp in.npy leased.npy");
    let file = std::fs::File::open(folder.path("leased.npy")).unwrap();
    // SAFETY: the descriptor is open, and these commands take a number and touch no memory.
    let control =
        |command, value: libc::c_int| unsafe { libc::fcntl(file.as_raw_fd(), command, value) };
    // SAFETY: no handler is installed. The signal says that someone waits for the lease.
    unsafe { libc::signal(libc::SIGIO, libc::SIG_IGN) };
    assert_eq!(control(libc::F_SETLEASE, libc::F_WRLCK), 0, "{}", io::Error::last_os_error());
    let mut child = folder.shell("restride convert leased.npy out.raw").spawn().unwrap();
    while control(libc::F_GETLEASE, 0) == libc::F_WRLCK {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::yield_now();
    }
    control(libc::F_SETLEASE, libc::F_UNLCK);
    assert!(child.wait().unwrap().success());
    assert_eq!(folder.read("out.raw"), b"abcdef");
}

#[test]
fn a_replaced_file_keeps_its_acl_and_its_attributes_and_gains_none() {
    use rustix::fs::{XattrFlags, getxattr, setxattr};
    const ACL: &str = "system.posix_acl_access";
    // The owner, user 1234 and the mask may read and write. The group and the others may not.
    let entries = [
        (1_u16, 6_u16, u32::MAX),
        (2, 6, 1234),
        (4, 0, u32::MAX),
        (16, 6, u32::MAX),
        (32, 0, u32::MAX),
    ];
    let entry = |(tag, rights, id): (u16, u16, u32)| {
        [&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat()
    };
    let acl = [2_u32.to_le_bytes().to_vec(), entries.map(entry).concat()].concat();
    let folder = with_old_target();
    folder.output("restride convert in.npy out.zarr; touch plain.raw");
    let set = |name, attribute, value| {
        setxattr(folder.path(name), attribute, value, XattrFlags::empty()).unwrap()
    };
    let get = |name, attribute| {
        let mut value = [0; 100];
        getxattr(folder.path(name), attribute, &mut value)
            .ok()
            .map(|length| value[..length].to_vec())
    };
    for name in ["out.raw", "out.zarr"] {
        set(name, ACL, &acl[..]);
        set(name, "user.origin", b"camera");
        folder.output(&format!("restride convert in.npy {name} --overwrite"));
        assert_eq!(
            [get(name, ACL), get(name, "user.origin")],
            [Some(acl.clone()), Some(b"camera".to_vec())]
        );
    }
    set(".", "system.posix_acl_default", &acl[..]);
    folder.output("restride convert in.npy plain.raw");
    assert_eq!(get("plain.raw", ACL), None);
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

#[test]
fn a_failure_that_only_close_reports_leaves_the_old_target() {
    // With one source, that is descriptor 3, the new folder 4 and a chunk's file 5. Nine sources are
    // not held open, so the new file is 3, and the copy by which it is checked comes later.
    for (format, count, descriptors, blamed) in
        [("zarr", 1, 5..=5, "out.raw/c/0/0: "), ("raw", 9, 4..=999, "out.raw: ")]
    {
        let folder = with_old_target();
        let mut command = Command::new(crate::RESTRIDE);
        command.arg("concatenate").args(vec!["in.npy"; count]);
        command.args(["--output", "out.raw", "--overwrite", "--to", format]);
        fail_on(command.current_dir(&folder.0), (libc::SYS_close, descriptors), libc::EDQUOT);
        assert_failed(&command.output().unwrap(), 1, &[blamed, "cannot write", "quota"]);
        assert_nothing_lost(&folder);
    }
}
