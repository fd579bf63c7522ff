//! Any bytes as a Zarr store: its JSON, and after a zero its first chunk or shard.

#![no_main]

use libfuzzer_sys::fuzz_target;
use restride_fuzz::source::{check, scratch};

fuzz_target!(|bytes: &[u8]| {
    let folder = scratch();
    let store = folder.path().join("source");
    let mut parts = bytes.splitn(2, |&byte| byte == 0);
    let (json, chunk) = (parts.next().unwrap(), parts.next());
    let is_version_3 = json.windows(6).any(|word| word == b"codecs");
    let (document, key) = if is_version_3 { ("zarr.json", "c/0/0") } else { (".zarray", "0.0") };
    std::fs::create_dir_all(store.join("c/0")).unwrap();
    std::fs::write(store.join(document), json).unwrap();
    chunk.into_iter().for_each(|chunk| std::fs::write(store.join(key), chunk).unwrap());
    check(&store, folder.path(), "zarr");
});
