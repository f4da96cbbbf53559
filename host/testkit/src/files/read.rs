//! Finds and reads the files that a user names.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};

use super::document::Document;
use super::yaml::{self, SyntaxError};

const MAX_FILE_BYTES: u64 = 256 << 20;

/// The documents in some bytes, without the empty ones. `file` names them in messages.
pub fn parse(file: &str, bytes: &[u8]) -> Result<Vec<Document>> {
    let nodes = yaml::parse(bytes)
        .map_err(|SyntaxError { line, message }| anyhow!("{file}:{line}: {message}"))?;
    let file: Arc<str> = file.into();
    Ok(nodes
        .into_iter()
        .map(|(value, lines)| Document { value, file: file.clone(), lines })
        .collect())
}

/// The documents in a file. `-` is standard input.
pub fn documents(path: &Path) -> Result<Vec<Document>> {
    let (name, source): (_, std::io::Result<Box<dyn Read>>) = match path.to_str() {
        Some("-") => ("standard input".into(), Ok(Box::new(std::io::stdin()))),
        _ => {
            (path.display().to_string(), std::fs::File::open(path).map(|file| Box::new(file) as _))
        }
    };
    let mut bytes = vec![];
    source
        .and_then(|source| source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {name}"))?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "{name} is over {} MiB", MAX_FILE_BYTES >> 20);
    parse(&name, &bytes)
}

/// A file itself, or the `.yaml`, `.yml` and `.json` files directly in a folder, by name.
pub fn within(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let entries = path.read_dir().and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> =
        entries.with_context(|| format!("cannot read {}", path.display()))?;
    files.retain(|file| {
        let hidden = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let known =
            |extension| file.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension));
        !hidden && !file.is_dir() && ["yaml", "yml", "json"].into_iter().any(known)
    });
    files.sort();
    ensure!(!files.is_empty(), "{} holds no .yaml, .yml or .json file", path.display());
    Ok(files)
}

/// The Kubernetes objects in a file, a folder or `-`, as `kubectl apply -f` finds them.
pub fn objects(path: &Path) -> Result<Vec<Document>> {
    let mut objects = vec![];
    for file in within(path)? {
        for document in documents(&file)? {
            objects.extend(document.objects()?);
        }
    }
    Ok(objects)
}
