//! The `arango-deployment` module. Its finer points are tested natively, beside its source.

mod changes;
mod helpers;
mod lifecycle;
mod password;
mod upstream;
