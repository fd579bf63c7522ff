//! The examples in the help, in the manual and in `examples/cli`.

use std::path::Path;

use crate::Folder;

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

#[test]
fn the_examples_in_the_help_run() {
    let folder = Folder::new();
    folder.write_npy("image.npy", "'|u1'", "(32, 48, 3)", &[0; 32 * 48 * 3]);
    folder.output("cp image.npy stack.npy; head -c 12288 /dev/zero > frames.raw");
    std::fs::copy(root().join("samples/weather.nc"), folder.path("weather.nc")).unwrap();
    folder.output(&format!("cp -r '{}' .", root().join("samples/model").display()));
    folder.output("mkdir frames; cp image.npy frames/1.npy; cp image.npy frames/2.npy");
    for command in ["", "convert", "stack", "info", "show"] {
        let help = folder.output(&format!("restride {command} --help"));
        let lines = help.split_once("Examples:").unwrap().1.lines().map(str::trim);
        let examples: Vec<_> = lines.filter(|line| line.starts_with("restride ")).collect();
        assert!(examples.len() >= 2, "{help}");
        folder.output(&examples.join("\n"));
    }
}

/// In a `console` block, a line that starts with `$ ` is a command, and the rest is its output.
#[test]
fn the_manual_shows_what_the_command_prints() {
    let pages = root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension().is_some_and(|it| it == "md"));
    let mut count = 0;
    for path in pages.chain([root().join("README.md")]) {
        let (folder, page) = (Folder::new(), std::fs::read_to_string(&path).unwrap());
        std::os::unix::fs::symlink(root().join("samples"), folder.path("samples")).unwrap();
        let blocks = page.split("```console").skip(1).map(|it| it.split_once("\n```").unwrap().0);
        for command in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
            let (command, printed) = command.split_once('\n').unwrap_or((command, ""));
            assert_eq!(folder.output(command).trim_end(), printed, "{}: {command}", path.display());
            count += 1;
        }
    }
    assert!(count >= 8);
}

#[test]
fn frames_become_time_series() {
    let script = root().join("examples/cli/time_series.sh");
    let printed = Folder::new().output(&format!("bash '{}'", script.display()));
    assert!(printed.contains("(24, 32, 12)"), "{printed}");
    let history = "[ 100  100  360  640  840  960 1000  960  840  640  360  100]\n";
    assert!(printed.ends_with(history), "{printed}");
}
