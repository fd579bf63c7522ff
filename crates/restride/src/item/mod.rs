//! Number types, and converting between them.
