//! The JSON form of a workload.

use std::fmt;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

/// A C-order source and the operations that make the result from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workload {
    /// What the tables call it.
    #[serde(default = "unnamed")]
    pub name: String,
    /// The group that it is averaged with.
    #[serde(default = "unnamed")]
    pub family: String,
    /// A NumPy type name such as `float32`, or `V3` for any three bytes.
    pub dtype: String,
    /// The source and its operations.
    #[serde(flatten)]
    pub source: Chain,
    /// A strided destination. Without one the result is dense, in C order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub into: Option<Chain>,
}

fn unnamed() -> String {
    "unnamed".into()
}

/// A C-order array, then operations from left to right.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chain {
    /// The shape before any operation.
    pub shape: Vec<usize>,
    /// The operations.
    pub ops: Vec<Operation>,
}

/// One step of a chain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Call", into = "Call")]
pub enum Operation {
    /// As NumPy's `transpose`.
    Permute(Vec<usize>),
    /// As NumPy's `reshape`.
    Reshape(Vec<usize>),
    /// As NumPy's `tile`.
    Tile(Vec<usize>),
    /// As NumPy's `repeat`, on every axis.
    Stretch(Vec<usize>),
    /// The axis to reverse.
    Flip(usize),
    /// An axis and a stride.
    Subsample(usize, usize),
    /// An axis, how many indices to skip, and how many to keep.
    Crop(usize, usize, usize),
}

/// An operation as it is written: its name, then its arguments.
#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "an operation such as [\"permute\", [1, 0]] or [\"flip\", 0]")]
enum Call {
    List(String, Vec<usize>),
    One(String, usize),
    Two(String, usize, usize),
    Three(String, usize, usize, usize),
}

impl TryFrom<Call> for Operation {
    type Error = String;

    fn try_from(call: Call) -> Result<Self, String> {
        Ok(match call {
            Call::List(name, axes) if name == "permute" => Self::Permute(axes),
            Call::List(name, shape) if name == "reshape" => Self::Reshape(shape),
            Call::List(name, counts) if name == "tile" => Self::Tile(counts),
            Call::List(name, factors) if name == "stretch" => Self::Stretch(factors),
            Call::One(name, axis) if name == "flip" => Self::Flip(axis),
            Call::Two(name, axis, stride) if name == "subsample" => Self::Subsample(axis, stride),
            Call::Three(name, axis, skip, keep) if name == "crop" => Self::Crop(axis, skip, keep),
            other => return Err(format!("{} is no operation", serde_json::json!(other))),
        })
    }
}

impl From<Operation> for Call {
    fn from(operation: Operation) -> Self {
        match operation {
            Operation::Permute(axes) => Self::List("permute".into(), axes),
            Operation::Reshape(shape) => Self::List("reshape".into(), shape),
            Operation::Tile(counts) => Self::List("tile".into(), counts),
            Operation::Stretch(factors) => Self::List("stretch".into(), factors),
            Operation::Flip(axis) => Self::One("flip".into(), axis),
            Operation::Subsample(axis, stride) => Self::Two("subsample".into(), axis, stride),
            Operation::Crop(axis, skip, keep) => Self::Three("crop".into(), axis, skip, keep),
        }
    }
}

impl Workload {
    /// A workload with a dense result, of items that are just `item_size` bytes.
    pub fn new(name: String, family: &str, item_size: usize, source: Chain) -> Self {
        Self { name, family: family.into(), dtype: format!("V{item_size}"), source, into: None }
    }

    /// The bytes in one item.
    pub fn item_size(&self) -> Result<usize> {
        let kind = self.dtype.trim_end_matches(|c: char| c.is_ascii_digit());
        let size = match (kind, self.dtype[kind.len()..].parse::<usize>()) {
            ("bool", Err(_)) => 1,
            ("V", Ok(bytes)) => bytes,
            ("int" | "uint" | "float" | "bfloat" | "complex", Ok(bits)) => bits / 8,
            _ => 0,
        };
        (size > 0).then_some(size).with_context(|| format!("{:?} is no known dtype", self.dtype))
    }
}

/// One line of JSON, which the command line reads back.
impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}
