//! Pointer tables.
