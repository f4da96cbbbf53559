//! Finds the fields of a spec that have no effect, such as a misspelt one or a later version's.

use kubegraft_sdk::prelude::*;

use crate::spec::Spec;

const MOST_NAMED: usize = 20;

/// Names what `given` has and `read`, which was made from it, lacks.
pub fn message(given: &Value, read: &Spec) -> Option<String> {
    let mut found = vec![];
    collect("spec", given, &json!(read), &mut found);
    let more = found.len().checked_sub(MOST_NAMED).filter(|more| *more > 0);
    found.truncate(MOST_NAMED);
    found.extend(more.map(|more| format!("and {more} more")));
    (!found.is_empty()).then(|| format!("these fields have no effect: {}", found.join(", ")))
}

fn collect(path: &str, given: &Value, read: &Value, found: &mut Vec<String>) {
    match (given, read) {
        (Value::Array(given), Value::Array(read)) => {
            for (index, (given, read)) in given.iter().zip(read).enumerate() {
                collect(&format!("{path}[{index}]"), given, read, found);
            }
        }
        (Value::Object(given), Value::Object(read)) => {
            for (key, value) in given {
                let path = format!("{path}.{key}");
                // The status has this field under a longer name, and the spec may too.
                match read.get(&key.replace("operatorClientCertSpec", "operatorClientCert")) {
                    Some(read) => collect(&path, value, read, found),
                    // The stored defaults are for the init image.
                    None if value.is_null() || key.starts_with("effective") => {}
                    None => found.push(path),
                }
            }
        }
        _ => {}
    }
}
