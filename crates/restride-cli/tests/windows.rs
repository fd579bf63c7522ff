//! The command on Windows, started by `cmd` or through pipes.

#![cfg(windows)]

use std::fs;
use std::io::{Read, Write};
use std::os::windows::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

const RESTRIDE: &str = env!("CARGO_BIN_EXE_restride");

struct Folder(tempfile::TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, contents) in files {
            fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
            fs::write(folder.path(name), contents).unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn names(&self) -> Vec<String> {
        let names = self.0.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name());
        let mut names = Vec::from_iter(names.map(|name| name.into_string().unwrap()));
        names.sort();
        names
    }

    /// The `arguments` are passed as they are written.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(RESTRIDE);
        command.raw_arg(arguments).current_dir(&self.0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    #[track_caller]
    fn output(&self, arguments: &str) -> Vec<u8> {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        assert!(status.success() && stderr.is_empty(), "{}", String::from_utf8_lossy(&stderr));
        stdout
    }

    #[track_caller]
    fn assert_fails(&self, arguments: &str, status: i32, words: &str) {
        let (names, output) = (self.names(), self.command(arguments).output().unwrap());
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(status) && message.contains(words), "{message}");
        assert_eq!(self.names(), names);
    }
}

const BYTES: &str = "--dtype u1 --shape -1";

#[test]
fn a_store_becomes_another_and_takes_its_own_place() {
    let folder = Folder::with(&[("in.raw", "abcdef")]);
    folder.output("convert in.raw a.zarr --dtype u1 --shape 2,3 --chunks 1,2");
    folder.output(
        r"convert .\a.zarr\ b.zarr --permute 1,0 --chunks 1,1 --shards 3,1 --compress blosc",
    );
    assert_eq!(folder.output("convert b.zarr - --to raw"), b"adbecf");
    folder.output("concatenate a.zarr a.zarr --output A.ZARR --overwrite");
    assert_eq!(folder.output("convert a.zarr - --to raw"), b"abcdefabcdef");
    assert_eq!(folder.names(), ["a.zarr", "b.zarr", "in.raw"]);
}

#[test]
fn a_source_is_known_under_another_case() {
    let folder = Folder::with(&[("in.raw", "abcdef")]);
    folder.assert_fails(&format!("convert in.raw IN.RAW {BYTES} --offset 2"), 1, "would lose");
    folder.output(&format!("convert in.raw in.raw {BYTES} --flip 0"));
    assert_eq!(fs::read(folder.path("in.raw")).unwrap(), b"fedcba");
}

#[test]
fn wildcards_are_expanded_in_the_inputs_alone() {
    let files = [("z2.raw", "b"), ("z1.raw", "a"), ("z10.raw", "c"), (".z3.raw", "hidden")];
    let folder = Folder::with(&[&files[..], &[("[x]/Z.RAW", "d")]].concat());
    let stack = |inputs: &str| format!("stack {inputs} -o - {BYTES}");
    assert_eq!(folder.output(&stack(r#"z?.raw "z??.raw" [x]\*.raw"#)), b"abcd");
    let long = folder.0.path().canonicalize().unwrap().join("z?.raw");
    assert_eq!(folder.output(&stack(&format!(r#""{}""#, long.display()))), b"ab");
    folder.assert_fails(&stack("*.raw"), 1, "--as-listed");
    folder.assert_fails(&stack("*.npy"), 1, "*.npy: no file matches");
    folder.assert_fails(&format!("convert z?.raw out.raw {BYTES}"), 2, "2 files match");

    folder.output(&format!("convert z1?.raw x.npz {BYTES} --array x"));
    folder.output("convert *.npz y.npz --each * --tile 2");
    assert_eq!(folder.output("convert y.npz - --to raw"), b"cc");
}

#[test]
fn pipes_and_redirections_carry_every_byte() {
    let bytes = [&Vec::from_iter(0..=255)[..], b"\r\n\n\x1a\r"].concat().repeat(20_000);
    let folder = Folder::with(&[]);
    let mut first = folder.command(&format!("convert - - {BYTES} --to npy")).spawn().unwrap();
    let mut second = folder.command("convert - - --to raw");
    let second = second.stdin(first.stdout.take().unwrap()).spawn().unwrap();
    let (mut feed, bytes) = (first.stdin.take().unwrap(), &bytes);
    let output = std::thread::scope(|scope| {
        scope.spawn(move || feed.write_all(bytes).unwrap());
        second.wait_with_output().unwrap()
    });
    assert!(first.wait().unwrap().success() && output.stdout == *bytes);

    fs::write(folder.path("in.raw"), bytes).unwrap();
    let program = std::path::absolute(RESTRIDE).unwrap();
    let line = format!(r#"""{}" convert - - {BYTES} < in.raw >> out.raw""#, program.display());
    for _ in 0..2 {
        let mut shell = Command::new(std::env::var_os("COMSPEC").unwrap());
        shell.current_dir(&folder.0);
        assert!(shell.arg("/c").raw_arg(&line).status().unwrap().success());
    }
    assert!(fs::read(folder.path("out.raw")).unwrap() == bytes.repeat(2));
    folder.output(&format!("convert in.raw NUL {BYTES}"));
    assert_eq!(folder.names(), ["in.raw", "out.raw"]);
}

#[test]
fn a_standard_stream_may_be_a_file() {
    let folder = Folder::with(&[("in.raw", "abcdef")]);
    let open = || fs::File::options().read(true).write(true).open(folder.path("in.raw")).unwrap();
    let refusal = |command: &mut Command| String::from_utf8(command.output().unwrap().stderr);
    let mut part = folder.command(&format!("convert - in.raw {BYTES} --offset 2"));
    assert!(refusal(part.stdin(open())).unwrap().contains("would lose"));
    let mut onto = folder.command(&format!("convert in.raw - {BYTES}"));
    assert!(refusal(onto.stdout(open())).unwrap().contains("overwritten while it is read"));

    let shared = open();
    for expected in [b"cba", b"fed"] {
        let mut next = folder.command("convert - - --dtype u1 --shape 3 --ignore-rest --flip 0");
        assert_eq!(next.stdin(shared.try_clone().unwrap()).output().unwrap().stdout, expected);
    }
}

#[test]
fn a_second_array_in_a_pipe_is_noticed() {
    let folder = Folder::with(&[("in.raw", "abcdef")]);
    let array = folder.output(&format!("convert in.raw - {BYTES} --to npy"));
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(&array.repeat(2)).unwrap();
    let output = folder.command("convert - out.raw").stdin(reader).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("--ignore-rest"), "{output:?}");
}

#[test]
fn a_closed_pipe_is_a_quiet_end() {
    let folder = Folder::with(&[("in.raw", "abcdef")]);
    let mut command = folder.command(&format!("convert in.raw - {BYTES} --tile 2000000"));
    let mut child = command.spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 3]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(!output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn a_target_that_another_program_holds_stays_as_it_was() {
    use std::os::windows::fs::OpenOptionsExt;
    const ONLY_READING_AND_WRITING: u32 = 3;
    let folder = Folder::with(&[("in.raw", "abcdef"), ("out.raw", "old")]);
    let mut options = fs::File::options();
    let held = options.read(true).share_mode(ONLY_READING_AND_WRITING).open(folder.path("out.raw"));
    folder.assert_fails(&format!("convert in.raw out.raw {BYTES}"), 1, "cannot replace");
    drop(held.unwrap());
    assert_eq!(fs::read(folder.path("out.raw")).unwrap(), b"old");
}
