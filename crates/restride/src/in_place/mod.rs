//! Permuting the axes of a dense array within its own memory.
