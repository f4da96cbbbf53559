//! Server-side apply and `managedFields`, with a table of list keys in place of schemas.

use serde_json::{Map, Value, json};

use crate::model::json::{self as values, items};

/// A node of a `fieldsV1` tree. [`FieldSet`](crate::planner::FieldSet) describes its keys.
type Set = Map<String, Value>;

/// Where a value is: the name of its field, and whether the built-in kinds' list keys hold there.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    name: &'a str,
    built_in: bool,
}

impl Place<'_> {
    pub fn root(built_in: bool) -> Self {
        Self { name: "", built_in }
    }

    fn enter(self, key: &str) -> Place<'_> {
        let built_in = self.built_in || (self.name.is_empty() && key == "f:metadata");
        Place { name: key, built_in }
    }

    /// What tells this item from the others, unless the list is replaced whole.
    fn key(self, item: &Value) -> Option<String> {
        let protocol = || item.get("protocol").cloned().unwrap_or("TCP".into());
        let field = match self.name {
            _ if !self.built_in => return None,
            "f:finalizers" => return Some(format!("v:{item}")),
            "f:containers" | "f:initContainers" | "f:volumes" | "f:env" | "f:imagePullSecrets" => {
                "name"
            }
            "f:volumeMounts" => "mountPath",
            "f:ownerReferences" => "uid",
            "f:ports" => {
                let port =
                    ["containerPort", "port"].into_iter().find(|name| item.get(name).is_some())?;
                return Some(format!("k:{}", json!({ port: item[port], "protocol": protocol() })));
            }
            _ => return None,
        };
        Some(format!("k:{}", json!({ field: item.get(field)? })))
    }

    /// The parts that can be owned one by one, each under its key in a set.
    fn parts(self, value: &Value) -> Option<Vec<(String, &Value)>> {
        match value {
            Value::Object(map) => {
                Some(map.iter().map(|(key, field)| (format!("f:{key}"), field)).collect())
            }
            Value::Array(list) => list.iter().map(|item| Some((self.key(item)?, item))).collect(),
            _ => None,
        }
    }

    fn part<'v>(self, value: &'v Value, key: &str) -> Option<&'v Value> {
        match key.strip_prefix("f:") {
            Some(name) => value.get(name),
            None => items(value).iter().find(|item| self.key(item).as_deref() == Some(key)),
        }
    }

    /// Adds to a set the parts of `after` that are not so in `before`.
    pub fn claim(self, set: &mut Set, before: Option<&Value>, after: &Value) {
        for (key, part) in self.parts(after).into_iter().flatten() {
            let old = before.and_then(|before| self.part(before, &key));
            if old.is_some_and(|old| values::same(old, part)) {
                continue;
            }
            let known = set.remove(&key);
            let was_owned = known.is_some();
            let mut inner = if let Some(Value::Object(inner)) = known { inner } else { Set::new() };
            if old.is_none() && key.starts_with("k:") {
                inner.insert(".".into(), Set::new().into());
            }
            let place = self.enter(&key);
            place.claim(&mut inner, old, part);
            // Whoever only removes parts of a map comes to own nothing.
            if was_owned || old.is_none() || !inner.is_empty() || place.parts(part).is_none() {
                set.insert(key, inner.into());
            }
        }
    }

    /// Takes out of a set what is changed or gone in `after`.
    pub fn release(self, set: &mut Set, before: &Value, after: &Value) {
        set.retain(|key, inner| match (self.part(before, key), self.part(after, key), inner) {
            (None, ..) => true,
            (Some(old), Some(new), _) if values::same(old, new) => true,
            (Some(old), Some(new), Value::Object(inner)) if !inner.is_empty() => {
                self.enter(key).release(inner, old, new);
                !inner.is_empty()
            }
            (Some(old), Some(new), _) => new.is_object() && values::is_zero(old),
            (_, None, _) => false,
        });
    }

    /// Removes from a value what `owned` holds and none of `kept` does.
    pub fn prune(self, value: &mut Value, owned: &Set, kept: &[&Set]) {
        let survives = |key: &str, part: &mut Value| {
            let Some(Value::Object(owned)) = owned.get(key) else { return true };
            let kept: Vec<&Set> = kept.iter().filter_map(|set| set.get(key)?.as_object()).collect();
            if kept.is_empty() && (owned.is_empty() || owned.contains_key(".")) {
                return false;
            }
            self.enter(key).prune(part, owned, &kept);
            !(kept.is_empty() && values::is_zero(part))
        };
        match value {
            Value::Object(map) => map.retain(|key, part| survives(&format!("f:{key}"), part)),
            Value::Array(list) => {
                list.retain_mut(|item| self.key(item).is_none_or(|key| survives(&key, item)));
            }
            _ => {}
        }
    }

    /// Merges an applied value into the live one.
    pub fn merge(self, live: &mut Value, applied: &Value) {
        match (live, applied, self.parts(applied)) {
            (Value::Object(live), Value::Object(_), Some(parts)) => {
                for (key, part) in parts {
                    self.enter(&key).merge(live.entry(&key[2..]).or_insert(Value::Null), part);
                }
            }
            (Value::Array(live), Value::Array(_), Some(parts))
                if live.iter().all(|item| self.key(item).is_some()) =>
            {
                // The applied items keep their order, in the places that they and new ones take.
                let (mut places, mut merged) = (vec![], vec![]);
                for (key, part) in parts {
                    let found = live.iter().position(|item| self.key(item).as_ref() == Some(&key));
                    let place = found.unwrap_or(live.len());
                    live.extend(found.is_none().then_some(Value::Null));
                    let mut item = live[place].take();
                    self.enter(&key).merge(&mut item, part);
                    places.push(place);
                    merged.push(item);
                }
                places.sort_unstable();
                places.into_iter().zip(merged).for_each(|(place, item)| live[place] = item);
            }
            (live, ..) => *live = applied.clone(),
        }
    }
}
