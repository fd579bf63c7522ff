//! Designing a new checkpoint, and writing it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::output::Output;
use super::sharding;
use super::side_by_side::write_arrays;
use crate::convention::checkpoint::{CONFIG, Ties, floats_among, with_type};
use crate::dataset::Planning;
use crate::description::Description;
use crate::error::{Context, Result};
use crate::format::checkpoint::{Checkpoint, Naming, OtherFile, other_files, write_index};
use crate::format::safetensors;
use crate::io::{NewFolder, Region, Stamp};
use crate::plan::Limits;
use crate::progress::Watch;
use crate::sys::start_writing_back;
use crate::text::{bytes, escape};

/// An other file is copied in pieces, between which the caller can stop the work.
const PIECE_BYTES: u64 = 8 << 20;

pub(super) struct NewCheckpoint {
    shards: Vec<NewShard>,
    /// The index and a changed config, each after its name.
    texts: Vec<(String, Vec<u8>)>,
    /// The folder of the `others`.
    source: PathBuf,
    /// The files that are copied.
    others: Vec<OtherFile>,
    /// The names of the source's files and folders that do not come along.
    pub(super) left_out: Vec<String>,
    /// The source's other files, as they were before any was read.
    pub(super) stamps: Vec<(PathBuf, Stamp)>,
}

struct NewShard {
    name: String,
    header: Vec<u8>,
    /// The numbers of its tensors among the job's outputs.
    tensors: Range<usize>,
    length: u64,
}

/// How the tensors are spread over shards.
pub(super) struct Sharding<'a> {
    /// For each tensor, the number of its shard. They are sorted.
    pub(super) homes: &'a [usize],
    /// Whether those are the numbers of the source's shards.
    pub(super) is_kept: bool,
}

impl NewCheckpoint {
    /// Sets the offsets of the `results`. `metadata` is that of the whole dataset.
    pub(super) fn new(
        results: &mut [Description],
        Sharding { homes, is_kept }: Sharding<'_>,
        (metadata, ties): (Option<&str>, &Ties<'_>),
        old: Option<&Checkpoint>,
    ) -> Result<Self> {
        let (used, naming) =
            (sharding::in_use(homes), old.map_or_else(Naming::default, |it| it.naming.clone()));
        let kept = old.filter(|_| is_kept);
        let whole = kept.filter(|old| old.shards.len() == used.len());
        let with_metadata = kept.filter(|old| old.metadata.as_deref() == metadata);
        let (mut shards, shared) = (Vec::new(), ties.follow(metadata)?);
        for (nth, &home) in used.iter().enumerate() {
            let own = with_metadata.map(|old| ties.follow(old.shards[home].metadata.as_deref()));
            let own = own.transpose()?;
            let tensors =
                homes.partition_point(|&it| it < home)..homes.partition_point(|&it| it <= home);
            let header = safetensors::header(
                &mut results[tensors.clone()],
                own.as_ref().unwrap_or(&shared).as_deref(),
            )?;
            let name = whole.map(|old| old.shards[home].name.clone());
            let name = name.unwrap_or_else(|| naming.shard(nth, used.len()));
            shards.push(NewShard { name, header, length: results[tensors.end - 1].end(), tensors });
        }
        let index = whole.and_then(|old| Some(old.index.as_ref()?.0.clone()));
        let index = index.or_else(|| (shards.len() > 1).then(|| naming.index()));
        let index = index.map(|name| index_of(&shards, results, old).map(|text| (name, text)));
        let texts = Vec::from_iter(index.transpose()?);
        let (source, others, left_out, stamps) = Default::default();
        Ok(Self { shards, texts, source, others, left_out, stamps })
    }

    /// Adds the other files of `old`, with a config that is true for the `results`.
    pub(super) fn bring_along(
        &mut self,
        old: &Checkpoint,
        (results, target): (&[Description], &Path),
        planning: &mut Planning<'_, '_>,
    ) -> Result<()> {
        let found = other_files(old, target, planning.budget, planning.watch);
        let mut found = found.map_err(|error| error.in_file(&old.folder))?;
        let left_out = found.extract_if(.., |it| !it.comes_along);
        self.left_out = left_out.map(|it| it.name).collect();
        let paths = found.iter().map(|it| old.folder.join(&it.name));
        self.stamps = paths.map(|path| (path.clone(), Stamp::of_file(&path))).collect();
        (self.source, self.others) = (old.folder.clone(), found);
        let path = old.folder.join(CONFIG);
        self.follow_type(old, results, planning).map_err(|error| error.in_file(&path))
    }

    fn follow_type(
        &mut self,
        old: &Checkpoint,
        results: &[Description],
        planning: &Planning<'_, '_>,
    ) -> Result<()> {
        let floats = floats_among(results.iter().filter_map(|it| it.item_type().scalar()?.name()));
        let has_changed = floats != floats_among(old.types.iter().copied());
        let config = self.others.iter().position(|it| it.name == CONFIG);
        let (true, &[only], Some(nth)) = (has_changed, &floats[..], config) else { return Ok(()) };
        let length = safetensors::check_text_length("a config", self.others[nth].bytes)?;
        planning.budget.spend(3 * length, "its config")?;
        let path = self.source.join(CONFIG);
        let config = std::fs::read(&path).cannot("read", &path)?;
        self.texts.push((self.others.remove(nth).name, with_type(&config, only)?));
        Ok(())
    }

    /// The path of each file within the folder, with its length.
    pub(super) fn files(&self) -> impl Iterator<Item = (&str, u64)> {
        let shards = self.shards.iter().map(|it| (&*it.name, it.length));
        let texts = self.texts.iter().map(|(name, text)| (&**name, text.len() as u64));
        shards.chain(texts).chain(self.others.iter().map(|it| (&*it.name, it.bytes)))
    }

    pub(super) fn length(&self) -> u64 {
        self.files().map(|it| it.1).fold(0, u64::saturating_add)
    }

    pub(super) fn explain(&self) -> impl Iterator<Item = String> {
        let file = |(name, length)| format!("file: {}, {}", escape(name), bytes(length));
        let left_out = self.left_out.iter().map(|name| format!("left out: {}", escape(name)));
        self.files().map(file).chain(left_out)
    }

    pub(super) fn write(
        &self,
        folder: &NewFolder<'_>,
        (outputs, results): (&mut [Output], &[Description]),
        (temp_dir, limits): (&Path, &Limits),
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        for OtherFile { name, .. } in &self.others {
            copy(&self.source.join(name), (folder, name), watch)?;
        }
        for NewShard { name, header, tensors, .. } in &self.shards {
            let file = folder.create(name)?.try_clone();
            let region = Region::new(folder.blame(name, file)?, &folder.target.join(name));
            region.write(0, header)?;
            watch.advance(header.len())?;
            let tasks = outputs[tensors.clone()].iter_mut().map(Output::task_mut);
            let regions = results[tensors.clone()].iter().map(|it| region.at(it.offset));
            write_arrays(tasks.zip(regions), temp_dir, limits, watch)?;
            region.check_writes()?;
        }
        // The index comes last, so that an unfinished folder is no checkpoint.
        self.texts.iter().rev().try_for_each(|(name, text)| {
            folder
                .blame(name, folder.create(name)?.write_all(text))
                .and_then(|()| watch.advance(text.len()))
        })
    }
}

fn index_of(
    shards: &[NewShard],
    results: &[Description],
    old: Option<&Checkpoint>,
) -> Result<Vec<u8>> {
    let mut map = BTreeMap::new();
    for shard in shards {
        let names = results[shard.tensors.clone()].iter().flat_map(Description::name);
        map.extend(names.map(|name| (name, &*shard.name)));
    }
    let bytes = results.iter().map(Description::data_bytes).fold(0, u64::saturating_add);
    let items: u128 = results.iter().map(|it| safetensors::items_in(it.shape())).sum();
    let gained = old.map_or(0, |old| items.wrapping_sub(old.items) as i128);
    let rest = old.and_then(|old| Some(&*old.index.as_ref()?.1));
    write_index(&map, (bytes, gained), rest).map(String::into_bytes)
}

/// Copies the contents of a file, even if `from` is a link.
fn copy(from: &Path, (folder, name): (&NewFolder<'_>, &str), watch: &mut Watch<'_>) -> Result<()> {
    let (old, mut new) = (File::open(from).cannot("open", from)?, folder.create(name)?);
    // A script stays a program, and a private file private. FAT has no permissions to set.
    let permissions = old.metadata().cannot("read", from)?.permissions();
    if !permissions.readonly() {
        let _ = new.set_permissions(permissions);
    }
    let mut start = 0;
    loop {
        let count = io::copy(&mut (&old).take(PIECE_BYTES), &mut *new).cannot("copy", from)?;
        if count == 0 {
            return Ok(());
        }
        start_writing_back(&new, start, count as usize);
        start += count;
        watch.advance(count as usize)?;
    }
}
