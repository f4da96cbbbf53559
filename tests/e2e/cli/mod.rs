//! The commands that a cluster operator uses.

mod connection;
mod flags;
mod gitops;
mod inspect;
mod load;
mod replay;
mod rights;
