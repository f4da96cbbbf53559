//! What release 1 stored still opens whole.
