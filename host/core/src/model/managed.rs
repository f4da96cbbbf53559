//! An object's `managedFields`, in little memory.
//!
//! The text is as long as the rest of the object, and the same in all objects that were made alike,
//! but for times and owners' UIDs. So those are cut out, and what remains is held once.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

/// What comes before each part that varies. The part ends at the next quote or backslash.
const VARYING: [&str; 2] = [r#""time":""#, r#"\"uid\":\""#];
/// Stands for a part that was cut out. JSON text never has this character unescaped.
const GAP: char = '\0';

#[derive(Clone)]
pub(super) struct ManagedFields {
    shape: Arc<Shape>,
    /// The parts that were cut out, each followed by a gap.
    parts: Box<str>,
}

struct Shape {
    text: Arc<str>,
    managers: Vec<String>,
}

#[derive(Default)]
struct Shapes {
    by_text: HashMap<Arc<str>, Arc<Shape>>,
    /// Those that no object uses are dropped once there are this many.
    sweep_at: usize,
}

impl ManagedFields {
    pub(super) fn new(json: &str) -> Self {
        static FINDERS: LazyLock<[memchr::memmem::Finder; 2]> =
            LazyLock::new(|| VARYING.map(memchr::memmem::Finder::new));
        let starts = FINDERS.iter().flat_map(|finder| {
            finder.find_iter(json.as_bytes()).map(|at| at + finder.needle().len())
        });
        let mut starts: Vec<usize> = starts.collect();
        starts.sort_unstable();
        let (mut text, mut parts, mut done) = (String::with_capacity(json.len()), String::new(), 0);
        for start in starts {
            let length = json[start..].find(['"', '\\']).unwrap_or(0);
            text.extend([&json[done..start], "\0"]);
            parts.extend([&json[start..start + length], "\0"]);
            done = start + length;
        }
        text.push_str(&json[done..]);
        Self { shape: shared(&text, json), parts: parts.as_str().into() }
    }

    pub(super) fn has_manager(&self, name: &str) -> bool {
        self.shape.managers.iter().any(|manager| manager == name)
    }

    pub(super) fn entries(&self) -> Vec<Value> {
        let pieces = self.shape.text.split(GAP).zip(self.parts.split(GAP));
        let json: String = pieces.flat_map(<[&str; 2]>::from).collect();
        serde_json::from_str(&json).unwrap_or_default()
    }
}

fn shared(text: &str, json: &str) -> Arc<Shape> {
    #[derive(Deserialize)]
    struct Entry {
        manager: Option<String>,
    }
    static SHAPES: LazyLock<Mutex<Shapes>> = LazyLock::new(Mutex::default);
    if let Some(known) = SHAPES.lock().by_text.get(text) {
        return known.clone();
    }
    let entries: Vec<Entry> = serde_json::from_str(json).unwrap_or_default();
    let managers = entries.into_iter().filter_map(|entry| entry.manager).collect();
    let shape = Arc::new(Shape { text: text.into(), managers });
    let mut shapes = SHAPES.lock();
    if shapes.by_text.len() >= shapes.sweep_at {
        shapes.by_text.retain(|_, shape| Arc::strong_count(shape) > 1);
        shapes.sweep_at = shapes.by_text.len() * 5 / 4 + 16;
    }
    shapes.by_text.insert(shape.text.clone(), shape.clone());
    shape
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn entries(time: &str, uid: &str) -> Value {
        let owner = format!("k:{}", json!({ "uid": uid }));
        json!([{ "manager": "m", "time": time, "fieldsV1": { "f:ownerReferences": { owner: {} } } }])
    }

    #[test]
    fn objects_that_differ_in_times_and_owners_share_the_rest() {
        let [a, b] = [("now", "1"), ("then", "2")]
            .map(|(time, uid)| ManagedFields::new(&entries(time, uid).to_string()));
        assert!(Arc::ptr_eq(&a.shape, &b.shape) && a.has_manager("m") && !a.has_manager("now"));
    }

    #[test]
    fn any_text_comes_back_as_it_was() {
        let pieces = ["\"", "\\", "\0", "é", ":", "time", "uid", VARYING[0], VARYING[1]];
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = || -> String {
            (0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect()
        };
        for _ in 0..2000 {
            let given = entries(&text(), &text());
            assert_eq!(Value::from(ManagedFields::new(&given.to_string()).entries()), given);
        }
    }
}
