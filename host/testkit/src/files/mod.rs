//! The one place that reads users' YAML and JSON files. Errors start with `FILE:LINE`.

mod document;
mod yaml;

pub use document::{Document, documents, objects, parse, to_yaml, within};
