//! The examples in the help, in the manual and in `examples/cli`.

use std::path::Path;

use crate::Folder;

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

#[test]
fn each_page_of_help_fits_a_screen_and_its_examples_run() {
    let folder = Folder::new();
    folder.write_npy("image.npy", "'|u1'", "(32, 48, 3)", &[0; 32 * 48 * 3]);
    folder.output("cp image.npy stack.npy; head -c 12288 /dev/zero > frames.raw");
    let samples = root().join("samples");
    folder.output(&format!("cp -r '{}'/{{model,weather.nc,cells.ome.tif}} .", samples.display()));
    folder.output("mkdir frames; cp image.npy frames/1.npy; cp image.npy frames/2.npy");
    for page in pages_of_help(&folder) {
        let help = folder.output(&format!("COLUMNS=80 restride help {page}"));
        assert!(help.lines().count() <= 24 && help.lines().all(|it| it.len() <= 80), "{help}");
        let examples = help.split_once("Examples:\n").unwrap().1.split("\n\n").next().unwrap();
        assert!(examples.matches("restride ").count() >= 2, "{help}");
        folder.output(examples);
    }
}

/// The commands, and the groups of options that `convert` lists.
fn pages_of_help(folder: &Folder) -> Vec<String> {
    let help = folder.output("restride convert --help");
    let groups = help.split_once("explains:\n").unwrap().1.lines().take_while(|it| !it.is_empty());
    let groups = groups.filter_map(|line| line.split_whitespace().next());
    let commands = ["", "convert", "stack", "concatenate", "info", "show"];
    commands.into_iter().chain(groups).map(str::to_owned).collect()
}

#[test]
fn the_help_explains_every_option() {
    let folder = Folder::new();
    let page = |name: &String| folder.output(&format!("restride help {name}"));
    let help = String::from_iter(pages_of_help(&folder).iter().map(page));
    let is_option = |word: &&str| word.starts_with("--") && word.len() > 2;
    let explained = help.lines().flat_map(|line| {
        line.split_whitespace().find(is_option).filter(|_| line.trim_start().starts_with('-'))
    });
    let explained = Vec::from_iter(explained);
    let script = folder.output("restride completions bash");
    let options = Vec::from_iter(script.split([' ', '"', ')', '\n']).filter(is_option));
    assert!(options.contains(&"--max-shard-size"));
    for option in options {
        assert!(explained.contains(&option), "no page of help explains {option}");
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
