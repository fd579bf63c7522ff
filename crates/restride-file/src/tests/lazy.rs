//! Files as lazy arrays, through the public interface.

use std::io::ErrorKind::InvalidData;

use restride::{Astype, ByteOrder, Dtype, Number, Slice};

use crate::{Conversion, Dataset, ErrorKind, Inspection, Lazy, Operation, Step, open};

const WEATHER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples/weather.nc");

fn ramp(shape: [usize; 2]) -> Lazy {
    Lazy::from_items(&Vec::from_iter(0..(shape[0] * shape[1]) as u32), shape).unwrap()
}

#[test]
fn joins_of_joins_over_several_formats_fit_a_small_budget() {
    let folder = tempfile::tempdir().unwrap();
    let [rows, columns] = [600, 500];
    let stored = ["a.npy", "b.zarr", "c.safetensors"].map(|name| {
        let path = folder.path().join(name);
        let conversion = Conversion::from_lazy(&ramp([rows, columns]), &path);
        if name == "b.zarr" { conversion.chunks([64]) } else { conversion }.run().unwrap();
        open(&path).unwrap().get("arr_0").unwrap().clone()
    });
    let [a, b, c] = stored;
    let wide = Lazy::concatenate([a.then(Operation::Flip(1)).unwrap(), b], 1).unwrap();
    let twice = c.then(Operation::Tile(vec![1, 2])).unwrap();
    let all =
        Lazy::stack([wide, twice], 0).unwrap().then(Operation::Permute(vec![2, 1, 0])).unwrap();
    let target = folder.path().join("all.npy");
    Conversion::from_lazy(&all, &target).memory(1 << 20).run().unwrap();

    let written = open(&target).unwrap().get("arr_0").unwrap().to_array::<u32>().unwrap();
    assert_eq!(written, all.to_array().unwrap());
    for (nth, &item) in written.as_slice().iter().enumerate() {
        let (column, row, part) = (nth / 2 / rows, nth / 2 % rows, nth % 2);
        let is_flipped = part == 0 && column < columns;
        let old = if is_flipped { columns - 1 - column } else { column % columns };
        assert_eq!(item as usize, row * columns + old);
    }
}

#[test]
fn reading_checks_the_type_the_length_and_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npy");
    let swapped = Operation::Astype(Astype::new(Dtype::new(Number::U32, ByteOrder::Big)));
    Conversion::from_lazy(&ramp([2, 3]).then(swapped).unwrap(), &path).run().unwrap();
    let array = open(&path).unwrap().get("arr_0").unwrap().clone();
    assert_eq!(array.to_array::<u32>().unwrap().as_slice(), [0, 1, 2, 3, 4, 5]);
    assert_eq!(array.to_array::<f32>().unwrap_err().kind(), ErrorKind::ItemType);
    assert_eq!(array.read_into(&mut [0; 25]).unwrap_err().kind(), ErrorKind::Argument);
    assert_eq!(Lazy::from_items(&[1_u8], [2]).unwrap_err().kind(), ErrorKind::Argument);

    Conversion::from_lazy(&ramp([2, 3]), &path).run().unwrap();
    let copy = Conversion::from_lazy(&array, folder.path().join("b.npy"));
    for error in [array.to_array::<u32>().unwrap_err(), copy.run().unwrap_err()] {
        assert_eq!(error.io_error().unwrap().kind(), InvalidData);
    }
}

#[test]
fn a_dataset_is_refused_until_its_arrays_agree() {
    let folder = tempfile::tempdir().unwrap();
    let (weather, target) = (open(WEATHER).unwrap(), folder.path().join("out.zarr"));
    let first_two = Operation::Slice(vec![Slice::from(..2)]);
    let temp = weather.get("temp").unwrap().then(first_two.clone()).unwrap();
    let time = weather.get("time").unwrap();
    let mut part = Dataset::from_iter([("temp", temp), ("time", time.clone())]);
    let refusal = Conversion::from_dataset(&part, &target).run().unwrap_err();
    assert!(refusal.message().contains("share the dimension `time`"), "{refusal}");

    part.insert("time", time.then(first_two).unwrap());
    Conversion::from_dataset(&part, &target).then(Step::Flip("time".into())).run().unwrap();
    let written = Inspection::new(&target).array("time").describe().unwrap();
    assert_eq!(written.range().unwrap(), ("2024-01-02", "2024-01-01"));
}
