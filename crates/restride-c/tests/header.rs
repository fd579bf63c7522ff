//! `restride.h` is what the source generates.

use std::{env, fs};

#[test]
fn the_header_is_up_to_date() {
    const HEADER: &str = "include/restride.h";
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src("src/modern/mod.rs");
    let mut generated = Vec::new();
    builder.generate().unwrap().write(&mut generated);
    if env::var_os("RESTRIDE_WRITE_HEADER").is_some() {
        fs::write(HEADER, &generated).unwrap();
    }
    assert!(fs::read(HEADER).unwrap() == generated, "{HEADER} is stale: run `make c-header`");
}
