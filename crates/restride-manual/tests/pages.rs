//! The manual's links lead somewhere, and no page's Rust or C escapes the tests.

use std::fs;
use std::path::{Path, PathBuf};

/// The README, the changelog and every page of `docs`, each with its text.
fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.filter(|path| path.extension() == Some("md".as_ref()));
    let with_text = |path: PathBuf| (path.clone(), fs::read_to_string(path).unwrap());
    paths.chain([root.join("README.md"), root.join("CHANGELOG.md")]).map(with_text).collect()
}

/// The lines outside fenced blocks of code.
fn prose(page: &str) -> impl Iterator<Item = &str> {
    page.split("```").step_by(2).flat_map(str::lines)
}

/// The anchor of each heading, as GitHub spells it.
fn anchors(page: &str) -> impl Iterator<Item = String> {
    prose(page).filter(|line| line.starts_with('#')).map(|heading| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|&it| it.is_alphanumeric() || "-_".contains(it)).collect()
    })
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    let has_anchor = |text: String| anchors(&text).any(|it| it == anchor);
    if anchor.is_empty() {
        target.exists()
    } else {
        fs::read_to_string(target).is_ok_and(has_anchor)
    }
}

#[test]
fn every_link_within_the_project_leads_somewhere() {
    let (mut count, mut broken) = (0, Vec::new());
    for (path, text) in pages() {
        let starts = prose(&text).flat_map(|line| line.split("](").skip(1));
        let links = starts.filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            count += 1;
            if !leads_somewhere(&path, link) {
                broken.push(format!("{}: {link}", path.file_name().unwrap().display()));
            }
        }
    }
    assert!(count > 100, "only {count} links were found");
    assert!(broken.is_empty(), "these links are broken: {broken:#?}");
}

#[test]
fn every_page_with_rust_is_a_doctest() {
    for (path, _) in pages().iter().filter(|(_, text)| text.contains("```rust")) {
        let name = path.file_name().unwrap().display();
        let is_listed = include_str!("../src/lib.rs").contains(&format!("/{name}\")]"));
        assert!(is_listed, "src/lib.rs does not include {name}");
    }
}

#[test]
fn every_page_with_c_is_compiled() {
    let script = include_str!("../../restride-c/tests/run.sh");
    let listed = script.split_once("docs/{").unwrap().1.split_once("}.md").unwrap().0;
    let has_c = |text: &str| text.lines().any(|line| matches!(line.trim(), "```c" | "```cpp"));
    for (path, _) in pages().iter().filter(|(_, text)| has_c(text)) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        assert!(listed.split(',').any(|it| it == name), "run.sh does not read {name}.md");
    }
}
