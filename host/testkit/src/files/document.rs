//! The one place that reads users' YAML and JSON files. Errors start with `FILE:LINE`.

use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use kubegraft_core::fake::schema::mistyped;
use serde_json::Value;

use super::yaml::{self, Lines};
use kubegraft_core::model::json::items;
use kubegraft_core::model::json::text;

const MAX_FILE_BYTES: u64 = 256 << 20;

/// A value, and where it and each of its parts were written.
#[derive(Clone, Debug)]
pub struct Document {
    pub value: Value,
    file: Arc<str>,
    lines: Lines,
}

impl Document {
    /// A value that comes from no file. `source` stands for the file in messages.
    pub fn new(source: &str, value: Value) -> Self {
        Self { value, file: source.into(), lines: Lines::default() }
    }

    /// A field, or an item by its index.
    pub fn part(&self, key: impl Display) -> Self {
        let key = key.to_string();
        let item = || self.value.get(key.parse::<usize>().ok()?);
        let value = self.value.get(&key).or_else(item).cloned().unwrap_or_default();
        let own = || Lines { line: self.lines.line, ..Lines::default() };
        let lines = self.lines.parts.get(&key).cloned().unwrap_or_else(own);
        Self { value, file: self.file.clone(), lines }
    }

    /// The line of a part, or of the nearest value around it.
    pub fn line(&self, path: &[String]) -> usize {
        let mut lines = &self.lines;
        for key in path {
            let Some(part) = lines.parts.get(key) else { break };
            lines = part;
        }
        lines.line
    }

    /// An error about a part.
    pub fn fault(&self, path: &[String], why: impl Display) -> anyhow::Error {
        match self.line(path) {
            0 => anyhow!("{}: {why}", self.file),
            line => anyhow!("{}:{line}: {why}", self.file),
        }
    }

    /// An error about the whole value.
    pub fn error(&self, why: impl Display) -> anyhow::Error {
        self.fault(&[], why)
    }

    /// The Kubernetes objects in this value: itself, or the items of a list.
    pub fn objects(mut self) -> Result<Vec<Self>> {
        let kind = text(&self.value["kind"]).to_owned();
        let listed = kind.strip_suffix("List").filter(|_| self.value.get("items").is_some());
        let list = match listed {
            Some(_) => self.part("items"),
            None if self.value.is_array() => self.clone(),
            None => {
                self.check_object()?;
                kubegraft_core::model::json::drop_nulls(&mut self.value["metadata"]);
                return Ok(vec![self]);
            }
        };
        if !(list.value.is_array() || list.value.is_null()) {
            return Err(list.error("`items` must be a list"));
        }
        let mut objects = vec![];
        for index in 0..items(&list.value).len() {
            let mut item = list.part(index);
            // The API server leaves these out of the items of a typed list.
            if let (Some(kind), Value::Object(item)) = (listed, &mut item.value)
                && !kind.is_empty()
            {
                item.entry("kind").or_insert(kind.into());
                item.entry("apiVersion").or_insert(self.value["apiVersion"].clone());
            }
            objects.extend(item.objects()?);
        }
        Ok(objects)
    }

    fn check_object(&self) -> Result<()> {
        let value = &self.value;
        if !value.is_object() {
            return Err(self.error("this is not a Kubernetes object, which is a map of fields"));
        }
        let require = |path: &[&str], found: &Value, needed: bool| {
            let path: Vec<String> = path.iter().map(|key| key.to_string()).collect();
            match found {
                Value::String(text) if !text.is_empty() => Ok(()),
                Value::Null | Value::String(_) if !needed => Ok(()),
                Value::Null | Value::String(_) => {
                    Err(self.fault(&path, format!("this object has no {}", path.join("."))))
                }
                other => Err(self.fault(&path, mistyped(&path, other, "string"))),
            }
        };
        require(&["apiVersion"], &value["apiVersion"], true)?;
        require(&["kind"], &value["kind"], true)?;
        for key in ["name", "namespace", "uid"] {
            require(&["metadata", key], &value["metadata"][key], key == "name")?;
        }
        let mut maps = vec![vec!["metadata", "labels"], vec!["metadata", "annotations"]];
        if value["apiVersion"] == "v1" && matches!(text(&value["kind"]), "ConfigMap" | "Secret") {
            maps.extend([vec!["data"], vec!["stringData"]]);
        }
        for path in maps {
            let map = path.iter().fold(value, |value, key| &value[key]);
            for (key, found) in map.as_object().into_iter().flatten() {
                require(&[&path[..], &[key]].concat(), found, false)?;
            }
        }
        Ok(())
    }
}

/// The documents in some bytes, without the empty ones. `file` names them in messages.
pub fn parse(file: &str, bytes: &[u8]) -> Result<Vec<Document>> {
    let nodes = yaml::parse(bytes).map_err(|(line, why)| anyhow!("{file}:{line}: {why}"))?;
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

/// A value as YAML that [`parse`] and kubectl read back as the same value.
pub fn to_yaml(value: &impl serde::Serialize) -> String {
    // kubectl refuses a block scalar whose first line starts with a tab.
    let json = serde_json::to_string(value).unwrap_or_default();
    let blocks = !json.replace("\\n", "").contains("\"\\t");
    let options = serde_saphyr::ser_options! { prefer_block_scalars: blocks };
    serde_saphyr::to_string_with_options(value, options).unwrap_or_else(|why| format!("# {why}\n"))
}
