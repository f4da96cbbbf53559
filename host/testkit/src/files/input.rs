//! Reads files against one allowance of bytes and of values.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};

use super::document::Document;
use super::read::within;
use super::yaml::{self, Allowance, SyntaxError};

const MAX_BYTES: u64 = 64 << 20;
/// A value takes several hundred bytes once parsed, however short its text is.
const MAX_VALUES: usize = 2_000_000;
/// For a file that may hold modules, or all that a pass has read.
const MAX_LARGE_BYTES: u64 = 256 << 20;

/// What `render` or a scenario is given. All that is read through one of these shares its limits.
pub struct Input {
    max_bytes: u64,
    bytes: u64,
    values: Allowance,
    /// What to do about too many bytes.
    remedy: &'static str,
}

impl Default for Input {
    fn default() -> Self {
        Self::new(MAX_BYTES, MAX_VALUES)
    }
}

impl Input {
    fn new(max_bytes: u64, max_values: usize) -> Self {
        let values = Allowance { limit: max_values, used: 0 };
        Self { max_bytes, bytes: 0, values, remedy: "split it" }
    }

    /// For one recording, snapshot or other file that is not the input of a run.
    pub(super) fn large() -> Self {
        let remedy = "give a smaller file, or for a recording, record a parent that reads less";
        Self { remedy, ..Self::new(MAX_LARGE_BYTES, usize::MAX) }
    }

    /// The documents in a file. `-` is standard input.
    pub fn documents(&mut self, path: &Path) -> Result<Vec<Document>> {
        let is_piped = path == Path::new("-");
        let name = if is_piped { "standard input".into() } else { path.display().to_string() };
        let (unreadable, room) = (|| format!("cannot read {name}"), self.max_bytes - self.bytes);
        let (source, size): (Box<dyn Read>, u64) = match is_piped {
            true => (Box::new(std::io::stdin()), 0),
            false => {
                let file = File::open(path).with_context(unreadable)?;
                let size = file.metadata().with_context(unreadable)?.len();
                (Box::new(file), size)
            }
        };
        let mut bytes = vec![];
        if size <= room {
            source.take(room + 1).read_to_end(&mut bytes).with_context(unreadable)?;
        }
        ensure!(
            size.max(bytes.len() as u64) <= room,
            "{name} takes the input over {} MiB, which is the limit; {}",
            self.max_bytes >> 20,
            self.remedy
        );
        self.bytes += bytes.len() as u64;
        self.parse(&name, &bytes)
    }

    /// The Kubernetes objects in a file, a folder or `-`, as `kubectl apply -f` finds them.
    pub fn objects(&mut self, path: &Path) -> Result<Vec<Document>> {
        let mut objects = vec![];
        for file in within(path)? {
            for document in self.documents(&file)? {
                objects.extend(document.objects()?);
            }
        }
        Ok(objects)
    }

    pub(super) fn parse(&mut self, file: &str, bytes: &[u8]) -> Result<Vec<Document>> {
        let nodes = yaml::parse(bytes, &mut self.values)
            .map_err(|SyntaxError { line, message }| anyhow!("{file}:{line}: {message}"))?;
        let file: Arc<str> = file.into();
        let document = |(value, lines)| Document { value, file: file.clone(), lines };
        Ok(nodes.into_iter().map(document).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_too_large_is_refused_and_a_recording_may_be_larger() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(MAX_BYTES + 1).unwrap();
        let error = Input::default().documents(file.path()).unwrap_err().to_string();
        assert!(error.contains("over 64 MiB, which is the limit"), "{error}");
        file.as_file().set_len(MAX_LARGE_BYTES + 1).unwrap();
        let error = crate::Recording::read(file.path()).unwrap_err().to_string();
        assert!(error.contains("over 256 MiB") && error.contains("reads less"), "{error}");
    }

    #[test]
    fn files_share_the_limits_in_yaml_and_in_json() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for text in ["a: [1, 2, 'x,y']", r#"{"a": [1, 2, "x\",y"]}"#] {
            std::fs::write(&file, text).unwrap();
            let twice = 2 * text.len() as u64;
            for (mut input, cause) in
                [(Input::new(twice, 99), "MiB"), (Input::new(999, 10), "more than 10 values")]
            {
                input.documents(file.path()).unwrap();
                input.documents(file.path()).unwrap();
                let error = input.documents(file.path()).unwrap_err().to_string();
                assert!(error.contains(cause), "{text}: {error}");
            }
        }
    }
}
