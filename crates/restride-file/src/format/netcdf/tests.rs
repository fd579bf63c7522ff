use std::fs;

use crate::format::samples::{
    count_refused_mutants, items, names, open, read_all, sample, scratch,
};
use crate::{Conversion, ErrorKind, Format, Inspection};

const SAMPLES: [&str; 3] = ["weather.nc", "weather_cdf1.nc", "weather_cdf5.nc"];

fn temp(big_endian: bool) -> Vec<u8> {
    let bytes = if big_endian { i16::to_be_bytes } else { i16::to_le_bytes };
    (0..60).flat_map(|nth| bytes(if nth == 7 { -999 } else { nth })).collect()
}

#[test]
fn every_variant_holds_the_same_dataset() {
    for name in SAMPLES {
        let (path, is_classic) = (sample(name), name != "weather.nc");
        let opened = open(&path).unwrap();
        assert_eq!(opened.format, Format::Netcdf);
        assert_eq!(opened.names().unwrap(), ["time", "lat", "lon", "temp", "reports", "city"]);
        let title = r#"{"title": "Four days of weather"}"#.to_owned();
        assert_eq!(opened.container().unwrap().groups().unwrap(), [(String::new(), Some(title))]);
        let notes = opened.named("temp").unwrap().notes;
        assert_eq!(notes.dimension_names, names(&["time", "lat", "lon"]));
        assert_eq!(
            notes.attributes.unwrap(),
            r#"{"units": "K", "scale_factor": 0.10000000149011612, "add_offset": 273.0}"#
        );
        assert_eq!(notes.missing.unwrap(), temp(is_classic)[14..16]);
        assert_eq!(opened.named("city").unwrap().notes.dimension_names, names(&["lat", "letters"]));
        assert_eq!(items(&path, "temp").unwrap(), temp(is_classic));
        assert_eq!(items(&path, "city").unwrap(), b"OsloKyivBaku");
        assert_eq!(items(&path, "reports").unwrap(), [5, 6, -127_i8 as u8, -127_i8 as u8]);
    }
}

#[test]
fn more_files_are_joined_than_are_kept_open() {
    for name in SAMPLES {
        let folder = scratch();
        let target = folder.path().join("year.raw");
        let join = Conversion::concatenate(vec![sample(name); 12], &target, 0);
        join.array("temp").unscaled(true).run().unwrap();
        assert_eq!(fs::read(target).unwrap(), temp(name != "weather.nc").repeat(12));
    }
}

#[test]
fn a_target_of_no_known_extension_is_zarr_for_several_arrays() {
    let folder = scratch();
    let target = folder.path().join("weather");
    Conversion::new(sample("weather_cdf1.nc"), &target).each("*").run().unwrap();
    assert_eq!(Inspection::new(&target).array("temp").describe().unwrap().format(), Format::Zarr);
}

#[test]
fn a_netcdf_file_is_replaced_only_when_asked() {
    let folder = scratch();
    let path = folder.path().join("weather");
    fs::copy(sample("weather.nc"), &path).unwrap();
    for source in [&path, &sample("weather_cdf1.nc")] {
        let error = Conversion::new(source, &path).each("*").format(Format::Npz).run().unwrap_err();
        assert!(error.message().contains("would lose"), "{error}");
    }
}

#[test]
fn a_file_that_is_cut_short_anywhere_is_refused() {
    let (whole, folder) = (fs::read(sample("weather_cdf1.nc")).unwrap(), scratch());
    let path = folder.path().join("short");
    // The last three bytes only pad the last record.
    for length in (4..whole.len() - 3).rev().step_by(5) {
        fs::write(&path, &whole[..length]).unwrap();
        let error = read_all(&path).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Format, "{error}");
        assert!(error.message().contains("byte"), "{error}");
    }
}

#[test]
fn damaged_files_are_errors() {
    for name in &SAMPLES[1..] {
        assert!(count_refused_mutants(name, 400) > 200);
    }
}
