//! The recorded results of the classic interfaces, from the folder that `SHARED` names.

use restride::{Layout, Result, View};
use serde_json::{Value, from_value, json};

fn read(name: &str) -> String {
    let folder = std::env::var("SHARED").expect("SHARED must name the folder of reference data");
    let path = format!("{folder}/data/{name}");
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"))
}

fn list(value: &Value) -> Vec<usize> {
    from_value(value.clone()).unwrap()
}

fn apply(layout: Layout, operation: &Value) -> Result<Layout> {
    let n = |nth: usize| operation[nth].as_u64().unwrap() as usize;
    match operation[0].as_str().unwrap() {
        "crop" => layout.crop(n(1), n(2), n(3)),
        "subsample" => layout.subsample(n(1), n(2)),
        "flip" => layout.flip(n(1)),
        "replicate" => layout.replicate(n(1), n(2)),
        "swap_indices" => layout.swap_indices(n(1), n(2), n(3)),
        "flip_indices" => layout.flip_indices(n(1), n(2)),
        "slice" => layout.select(list(&operation[1]), list(&operation[2])),
        "diagonal" => layout.diagonal(n(1), n(2)),
        "chop" => layout.chop(n(1), n(2), n(3)),
        other => panic!("unknown operation {other}"),
    }
}

#[test]
#[ignore = "needs the reference data; .ci/checks/apart/layouts.sh runs it"]
fn every_descriptor_case_agrees() -> Result<()> {
    let cases = read("descriptors.jsonl");
    assert_eq!(cases.lines().count(), 1008);
    for line in cases.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let start = Layout::c_order(list(&case["size"]))?;
        let layout = case["ops"].as_array().unwrap().iter().try_fold(start, apply)?;
        let ours = json!({
            "size": case["size"],
            "ops": case["ops"],
            "result": {"size": layout.shape(), "step": layout.steps(), "base": layout.base()},
            "num_tuples": layout.item_count()?,
            "num_positions": layout.position_count()?,
            "min_pos": layout.min_position(),
            "max_pos": layout.max_position(),
            "positions_are_distinct": layout.positions_are_distinct(),
        });
        assert_eq!(ours, case);
    }
    Ok(())
}

#[test]
#[ignore = "needs the reference data; .ci/checks/apart/layouts.sh runs it"]
fn every_replication_example_agrees() -> Result<()> {
    let cases: Vec<Value> = serde_json::from_str(&read("rep_examples.json")).unwrap();
    assert_eq!(cases.len(), 10);
    for case in cases {
        let [d, m, n] = ["d", "m", "n"].map(|name| case[name].as_i64().unwrap());
        let layout = Layout::rep_array(d as isize, m as usize, n as usize)?;
        let result = View::with_layout(&list(&case["src"]), layout)?.to_array()?;
        assert_eq!(result.into_vec(), list(&case["expected"]), "{case}");
    }
    Ok(())
}
