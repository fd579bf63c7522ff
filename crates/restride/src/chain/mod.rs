//! Operations, and chains of them.
