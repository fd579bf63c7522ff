//! The `restride` command. It translates arguments and errors, and `restride-file` does the work.
//!
//! It is a library only so that the Python package can hold it too.

mod chain;
mod convert;
mod failure;
mod help;
mod inspect;
mod output;
mod progress;
mod signals;
mod source;
mod tips;
mod values;
mod wildcards;

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use clap_complete::Shell;

use failure::Failure;
use output::print;

const EXAMPLES: &str = "\
Examples:
  restride info stack.npy
  restride show stack.npy --slice 0,:4,:4
  restride convert stack.npy series.npy --permute 1,2,0

It reads .npy, .npz, raw data, Zarr, OME-Zarr, netCDF, HDF5, TIFF, NIfTI,
safetensors and checkpoints. `restride help convert` lists the operations.";

/// Rearranges and converts arrays in files of any size, in bounded memory
#[derive(Parser)]
#[command(name = "restride", version, after_help = EXAMPLES)]
enum Command {
    Convert(convert::Convert),
    /// Join files along a new axis, and then apply any operations
    Stack(convert::Join),
    /// Join files along one of their axes, and then apply any operations
    Concatenate(convert::Join),
    Info(inspect::Info),
    Show(inspect::Show),
    /// Print a script that completes this command's arguments in a shell
    #[command(after_help = "Example:\n  eval \"$(restride completions bash)\"")]
    Completions {
        /// The shell that will run the script
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

/// Runs the command, whose own name is the first of the `arguments`, and returns its exit status. It
/// takes over the process's signals, and may end the process.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    signals::set_up();
    let outcome = match parse(Vec::from_iter(arguments)).unwrap_or_else(|error| error.exit()) {
        Command::Convert(convert) => convert.run(),
        Command::Stack(join) => join.stack(),
        Command::Concatenate(join) => join.concatenate(),
        Command::Info(info) => info.run(),
        Command::Show(show) => show.run(),
        Command::Completions { shell } => print_completions(shell),
    };
    outcome.map_or_else(Failure::report, |()| 0)
}

/// A request for help is an error too. Only then are the pages of help built.
fn parse(arguments: Vec<OsString>) -> Result<Command, clap::Error> {
    Command::try_parse_from(&arguments).map_err(|error| {
        match help::with_groups(Command::command()).try_get_matches_from(arguments) {
            Err(help) if help.kind() == ErrorKind::DisplayHelp => help,
            _ => tips::improve(error),
        }
    })
}

fn print_completions(shell: Shell) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "restride", &mut script);
    print(String::from_utf8_lossy(&script).trim_end())
}
