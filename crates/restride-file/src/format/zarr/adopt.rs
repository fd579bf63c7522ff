//! Giving a new array the files of a stored one, which are then never decoded.

use std::ops::Range;

use super::keys::join;
use super::metadata::Metadata;
use super::transfer::Transfer;
use super::write::NewArray;
use crate::boxes::combinations;
use crate::codec::{Codec, Workspace};
use crate::error::{Error, Result, fault};
use crate::format::Array;
use crate::io::NewFolder;
use crate::progress::Watch;
use crate::text::escape;

impl NewArray {
    /// Whether each file of `source`, a chunk or a shard, is valid as one of this array.
    pub(crate) fn can_adopt(&self, source: &Array) -> bool {
        let Some(stored) = &source.stored else { return false };
        let (ours, theirs) = (&self.metadata, &stored.metadata);
        let types = [ours, theirs].map(|it| it.description.item_type());
        let codecs = [ours, theirs].map(|it| &it.storage.codecs);
        let is_alike = |(&one, &other): (&Codec, &Codec)| match self.is_method_asked {
            true => one.is_set_like(other),
            false => one.decodes(other),
        };
        // A string's item is as long as the longest in its array.
        let fill = |it: &Metadata| {
            let mut fill = it.fill();
            fill.truncate(fill.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
            fill
        };
        (types[0] == types[1] || ours.is_text() && types[0].size() >= types[1].size())
            && (&ours.chunk, &ours.sharding) == (&theirs.chunk, &theirs.sharding)
            && codecs[0].len() == codecs[1].len()
            && codecs[0].iter().zip(codecs[1]).all(is_alike)
            // With no fill value, the chunks that the source lacks are written out.
            && (ours.fill.is_none() || fill(ours) == fill(theirs))
    }

    /// Puts the files of `source` at the places `from` of its grid at those from `to` on, in the
    /// node `name`. They are hard links if `links` and if the system allows it, and else copies.
    pub(crate) fn adopt(
        &self,
        source: &Array,
        from: &[Range<usize>],
        to: &[usize],
        (folder, name): (&NewFolder<'_>, &str),
        links: bool,
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let stored = source.stored.as_ref().filter(|_| self.can_adopt(source));
        let stored = stored.ok_or_else(|| fault!(Format, "its chunks do not fit the target"))?;
        let (transfer, naming) =
            (Transfer { keys: &stored.keys, folder, links }, stored.metadata.storage.naming);
        let mut filled = None;
        combinations(from.to_vec()).try_for_each(|place| {
            let moved = place.iter().zip(from).zip(to).map(|((at, from), to)| at - from.start + to);
            let new = join(name, &self.metadata.storage.naming.key(&moved.collect::<Vec<_>>()));
            let key = join(&stored.node, &naming.key(&place));
            let mut put = || {
                if transfer.put(&key, &new, watch)? {
                    return Ok(());
                }
                if stored.find(&place)?.is_some() {
                    let other = join(&stored.node, &naming.with_other_separator().key(&place));
                    let is_there = transfer.put(&other, &new, watch)?;
                    return is_there.then_some(()).ok_or_else(|| fault!(Format, "it has vanished"));
                }
                if self.metadata.fill.is_none() {
                    let chunk =
                        filled.take().map_or_else(|| self.chunk_of(stored.metadata.fill()), Ok)?;
                    folder.append(&new, filled.insert(chunk)).map(drop)?;
                }
                Ok(())
            };
            put().map_err(|error: Error| {
                error.within(format_args!("chunk `{}`", escape(&key))).in_file(stored.keys.path())
            })?;
            watch.advance(self.file_bytes())
        })
    }

    /// The bytes of the items in one file, as progress counts them.
    pub(crate) fn file_bytes(&self) -> usize {
        let item_size = self.description().item_type().size();
        self.file_shape().iter().fold(item_size, |bytes, &size| bytes.saturating_mul(size))
    }

    /// The file of a chunk that has this `item` everywhere.
    fn chunk_of(&self, mut item: Vec<u8>) -> Result<Vec<u8>> {
        let (metadata, mut workspace) = (&self.metadata, Workspace::default());
        item.resize(metadata.description.item_type().size(), 0);
        let items = &mut workspace.buffers[0].sized(metadata.room())?[..metadata.chunk_bytes];
        items.chunks_mut(item.len()).for_each(|place| place.copy_from_slice(&item));
        workspace
            .encode(
                &metadata.storage.codecs,
                metadata.chunk_bytes,
                metadata.description.item_type().size(),
            )
            .map(<[u8]>::to_vec)
    }
}
