//! The cap on memory, where it is not the items that threaten it.

use std::fs;

use crate::Folder;

/// The most MiB that were resident while a script ran, which must succeed.
fn peak(folder: &Folder, script: &str) -> u64 {
    // A child starts with its parent's peak, so a small process must stand between.
    let measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); \
        print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss >> 10)";
    folder.output(&format!("python3 -c '{measure}' {script}")).trim().parse().unwrap()
}

#[track_caller]
fn assert_keeps_the_budget_that_it_names(folder: &Folder, command: &str) {
    let refusal = folder.output(&format!("! {command} --memory 1M 2>&1"));
    let named = refusal.split_once("--memory ").and_then(|(_, rest)| rest.split_once("M would do"));
    let budget: u64 = named.expect(&refusal).0.parse().unwrap();
    let peak = peak(folder, &format!("{command} --memory {budget}M"));
    assert!(peak <= budget + 32, "{peak} MiB for a budget of {budget}");
}

#[test]
fn many_inputs_keep_the_cap() {
    let folder = Folder::new();
    folder.write_npy("part.npy", "'|u1'", "(1024,)", &[7; 1024]);
    let stack = "restride stack $(printf 'part.npy %.0s' {1..20000}) -o out.npy --threads 8";
    assert_keeps_the_budget_that_it_names(&folder, stack);
}

#[test]
fn long_metadata_keeps_the_cap() {
    let folder = Folder::new();
    let entries: String = (0..400_000).map(|key| format!(r#""{key}":"x","#)).collect();
    let object = format!(r#"{{{entries}"":""}}"#);
    let tensor = r#"{"dtype":"U8","shape":[1],"data_offsets":[0,1]}"#;
    let header = format!(r#"{{"__metadata__":{object},"a":{tensor}}}"#);
    let file = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), b"a"].concat();
    fs::write(folder.path("in.safetensors"), file).unwrap();
    assert_keeps_the_budget_that_it_names(
        &folder,
        "restride convert in.safetensors out.safetensors",
    );

    folder.output("restride convert in.npy in.zarr --zarr-version 2");
    fs::write(folder.path("in.zarr/.zattrs"), object).unwrap();
    assert_keeps_the_budget_that_it_names(&folder, "restride convert in.zarr out.zarr");
}
