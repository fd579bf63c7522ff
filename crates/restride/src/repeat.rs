//! Repeating by a count for each index.
