//! Advice for an argument that belongs to nothing.

use clap::Error;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use restride_file::internal::parse;

/// Replaces clap's advice, which is to pass an unknown option as a file's name.
pub(crate) fn improve(mut error: Error) -> Error {
    if error.kind() == ErrorKind::UnknownArgument {
        let stray = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
        match tip(&stray) {
            Some(tip) => {
                error.remove(ContextKind::SuggestedArg);
                error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]))
            }
            None => error.remove(ContextKind::Suggested),
        };
    }
    let lacks_shape = |it: &ContextValue| it.to_string().contains("--shape");
    if error.kind() == ErrorKind::MissingRequiredArgument
        && error.get(ContextKind::InvalidArg).is_some_and(lacks_shape)
    {
        let tip = "--dtype and --shape describe raw data; to convert the items, use --astype";
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

fn tip(stray: &str) -> Option<&'static str> {
    Some(match stray {
        "--transpose" | "--axes" => "convert reorders axes with --permute, as in --permute 2,0,1",
        "--cast" | "--type" => "--astype converts the items, as in --astype float32",
        "--rechunk" => "--chunks shapes a Zarr store's chunks, as in --chunks -1,64,64",
        "--force" | "-f" => {
            "--overwrite replaces a store, or a file that holds more than the result"
        }
        "--select" => {
            "only a conversion goes by coordinates; --slice goes by indices, as in time=0"
        }
        "--sel" => "--select takes a part by its coordinates, as in --select lat=20:80",
        "--isel" => "--slice takes a part by its indices, as in --slice time=0:24",
        "--sortby" => "--sort puts a dimension in order, as in --sort lat",
        "--dim" => "--axis names the dimension to join along, and --dims those of a bare array",
        "--crop" => "--slice takes a part, as in --slice 10:20,::2",
        "--repeat" => "convert repeats each item with --stretch, and the whole array with --tile",
        "--rearrange" => "convert takes a pattern with --pattern, as in --pattern 'h w -> w h'",
        "-o" | "--out" | "--output" => "the output follows the input: restride convert IN OUT",
        // Most likely the rest of a list that the shell has split.
        _ if parse::slices(stray).is_ok() => {
            "a list is one argument: write 2,0,1 with no spaces, or put it in quotes"
        }
        _ if stray.contains('=') => {
            "a list is one argument, with commas and no spaces, as in lat=32,lon=32. A pattern's sizes follow --size"
        }
        _ => return None,
    })
}
