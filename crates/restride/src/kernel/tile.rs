//! The unit of work that the driver hands to a mover.

/// Some rows of a block, for a mover.
#[derive(Clone, Copy)]
pub(super) struct Tile<'a> {
    pub source: *const u8,
    /// Where loads must stop: at the end of the source's highest item, or of the margin after it.
    pub source_end: *const u8,
    /// In the destination or in the stage.
    pub target: *mut u8,
    pub row_sources: &'a [isize],
    pub column_sources: &'a [isize],
    pub column_targets: &'a [isize],
    pub cells: usize,
    /// Each row's offset from `target`, and the column sources again. A transpose may read a
    /// square's worth of either.
    pub padded_rows: *const isize,
    pub padded_columns: *const isize,
}

impl Tile<'_> {
    /// Each row's offset from `target`.
    #[inline(always)]
    pub fn row_targets(&self) -> &[isize] {
        // SAFETY: `padded_rows` has an entry for each row, and lives as long as the tile.
        unsafe { std::slice::from_raw_parts(self.padded_rows, self.row_sources.len()) }
    }

    /// Where each row starts on the two sides.
    #[inline(always)]
    pub fn rows(&self) -> impl Iterator<Item = (*const u8, *mut u8)> {
        let (source, target) = (self.source, self.target);
        let offsets = self.row_sources.iter().zip(self.row_targets());
        offsets.map(move |(&from, &to)| (source.wrapping_offset(from), target.wrapping_offset(to)))
    }

    /// Calls `visit` with the start of each piece on the two sides.
    #[inline(always)]
    pub fn for_each_piece(&self, mut visit: impl FnMut(*const u8, *mut u8)) {
        let (sources, targets) = (self.column_sources, self.column_targets);
        for (from, to) in self.rows() {
            for (&source, &target) in sources.iter().zip(targets) {
                visit(from.wrapping_offset(source), to.wrapping_offset(target));
            }
        }
    }
}
