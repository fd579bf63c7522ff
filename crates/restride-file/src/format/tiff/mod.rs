//! TIFF and BigTIFF. They are only read.
//!
//! A file is a chain of *directories*, each of which has the *tags* of one *page*. A page is cut
//! into *pieces*, which are strips or tiles, and each of those is compressed by itself. A pixel may
//! have several *samples*, which lie side by side or in *planes* of their own. Pages that make one
//! array are a *series*. TIFF does not say which those are, so ImageJ, OME and tifffile each put
//! that into the first page's description.

mod array;
mod container;
mod coordinates;
mod directory;
mod encoding;
mod gdal;
mod geo;
mod imagej;
mod legend;
mod ome;
mod ome_xml;
mod page;
mod pieces;
mod plain;
mod read;
mod series;
mod shaped;
#[cfg(test)]
mod tests;

pub(super) use array::Asked;
pub(super) use container::open;
pub(super) use directory::is_start;
