//! The names that transformers and diffusers give to the files of weights.

use std::path::Path;

const EXTENSION: &str = ".safetensors";
/// The weights of a low-rank adapter, which may lie beside those of its model.
pub(super) const ADAPTER: &str = "adapter_model";
/// The names that loaders look for.
pub(super) const USUAL_BASES: [&str; 3] = ["model", "diffusion_pytorch_model", ADAPTER];

/// What the files of one set of weights have in common.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Naming {
    pub(super) base: String,
    /// Such as `.fp16`, or empty.
    variant: String,
}

impl Default for Naming {
    fn default() -> Self {
        Self::of_stem(USUAL_BASES[0])
    }
}

/// Whether a file is named as the index of a checkpoint is.
pub(crate) fn is_index(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".json") && name.contains(".index.")
}

/// `stem` without an ending such as `-00002-of-00005`, and those two numbers.
pub(super) fn without_numbers(stem: &str) -> (&str, Option<[usize; 2]>) {
    let numbered = || {
        let (rest, count) = stem.rsplit_once("-of-")?;
        let (rest, nth) = rest.rsplit_once('-')?;
        Some((rest, Some([nth.parse().ok()?, count.parse().ok()?])))
    };
    numbered().unwrap_or((stem, None))
}

impl Naming {
    pub(super) fn of_stem(stem: &str) -> Self {
        let usual = stem.split_once('.').map(|it| it.0).filter(|it| USUAL_BASES.contains(it));
        let (base, variant) = stem.split_at(usual.unwrap_or(stem).len());
        Self { base: base.to_owned(), variant: variant.to_owned() }
    }

    /// With the shard's number and the count of all, if its name has them.
    pub(super) fn of_shard(name: &str) -> Option<(Self, Option<[usize; 2]>)> {
        let (stem, numbers) = without_numbers(name.strip_suffix(EXTENSION)?);
        Some((Self::of_stem(stem.trim_end_matches(EXTENSION)), numbers))
    }

    /// Whether a file is named as the weights of a checkpoint are, and not as just any tensors.
    pub(crate) fn is_of_shard(name: &str) -> bool {
        Self::of_shard(name)
            .is_some_and(|(it, numbers)| numbers.is_some() || USUAL_BASES.contains(&&*it.base))
    }

    pub(super) fn of_index(name: &str) -> Self {
        let stem = name.trim_end_matches(".json").replacen(".index", "", 1);
        Self::of_stem(&stem.replacen(EXTENSION, "", 1))
    }

    pub(crate) fn index(&self) -> String {
        format!("{}{EXTENSION}.index{}.json", self.base, self.variant)
    }

    /// The file of the shard that is the `nth` of `count`, from 0.
    pub(crate) fn shard(&self, nth: usize, count: usize) -> String {
        let Self { base, variant } = self;
        match count {
            1 => format!("{base}{variant}{EXTENSION}"),
            _ => format!("{base}{variant}-{:05}-of-{count:05}{EXTENSION}", nth + 1),
        }
    }
}

#[cfg(test)]
#[test]
fn a_variant_keeps_its_place_in_each_name() {
    let naming = Naming::of_index("model.safetensors.index.fp16.json");
    assert_eq!(naming.index(), "model.safetensors.index.fp16.json");
    assert_eq!(naming.shard(0, 1), "model.fp16.safetensors");
    assert_eq!(naming.shard(1, 3), "model.fp16-00002-of-00003.safetensors");
    assert_eq!(Naming::of_shard(&naming.shard(1, 3)), Some((naming, Some([2, 3]))));
    let (naming, _) = Naming::of_shard("v1.5.safetensors").unwrap();
    assert_eq!(naming.index(), "v1.5.safetensors.index.json");
}
