//! Reads a file of rustdoc JSON, and writes one line for each public item to another file.

use std::error::Error;

/// Automatic traits that stable Rust cannot name, so that no user can depend on them.
const UNSTABLE_TRAITS: [&str; 2] = ["::Freeze for ", "::UnsafeUnpin for "];

fn main() -> Result<(), Box<dyn Error>> {
    let [_, json, listing] = &Vec::from_iter(std::env::args_os())[..] else {
        return Err("give the path of the JSON, and that of the listing".into());
    };
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build()?;
    let lines = api.items().map(|item| format!("{item}\n"));
    let stable = lines.filter(|line| !UNSTABLE_TRAITS.iter().any(|name| line.contains(name)));
    Ok(std::fs::write(listing, stable.collect::<String>())?)
}
