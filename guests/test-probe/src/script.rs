//! Reads a parent's script and carries it out.

use serde_json::{Value, json};

use crate::kubegraft::policy::types::{Level, ObjectRef, Owner, ReadError};
use crate::{Outcome, Pass, Plan, host, misbehave, parse, text};

pub struct Script {
    pub steps: Value,
    /// What `{$: POINTER}` points into.
    scope: Value,
}

impl Script {
    /// The script at this JSON pointer in the spec.
    pub fn read(pass: &Pass, at: &str) -> Result<Self, String> {
        std::panic::set_hook(Box::new(|panic| host::panicking(&panic.to_string())));
        let parent: Value = serde_json::from_str(&pass.parent()).map_err(|why| why.to_string())?;
        let (settings, mut spec) = (parse(&pass.settings()), parent["spec"].clone());
        let variant = &parent["spec"]["variants"][text(&settings["variant"])];
        let failures: Vec<Value> = pass.failures().iter().map(|failure| parse(failure)).collect();
        let on_failure = parent["spec"]["onFailure"].as_object().filter(|_| !failures.is_empty());
        for (key, value) in variant.as_object().into_iter().chain(on_failure).flatten() {
            spec[key] = value.clone();
        }
        let seed: String = pass.seed()[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        let scope = json!({
            "parent": parent, "settings": settings, "now": pass.now_unix_ms(), "seed": seed,
            "failures": failures,
        });
        Ok(Self { steps: spec.pointer(at).cloned().unwrap_or_default(), scope })
    }

    pub fn run(mut self, pass: &Pass, plan: &Plan) -> Outcome {
        if let Some(reads) = self.steps["reads"].as_object() {
            let answers = reads.iter().map(|(name, how)| (name.clone(), read(pass, how)));
            self.scope["reads"] = Value::Object(answers.collect());
            plan.status(&json!({ "reads": self.scope["reads"] }).to_string());
        }
        let steps = self.fill(&self.steps);
        let each = |key: &str| steps[key].as_array().into_iter().flatten();
        let mut children = vec![];
        for entry in each("plan") {
            if entry.get("if").is_some_and(|condition| !holds(condition)) || holds(&entry["unless"])
            {
                continue;
            }
            let Some(times) = entry["repeat"].as_u64() else {
                add(plan, entry, &mut children);
                continue;
            };
            let template = entry.to_string();
            for index in 0..times {
                add(plan, &parse(&template.replace("{i}", &index.to_string())), &mut children);
            }
        }
        steps.get("status").into_iter().for_each(|status| plan.status(&status.to_string()));
        each("removeConditions").for_each(|type_| plan.remove_condition(text(type_)));
        each("logs").for_each(|line| host::log(Level::Info, text(line)));
        for event in each("events") {
            plan.event(holds(&event["warning"]), text(&event["reason"]), text(&event["message"]));
        }
        for sample in each("metrics") {
            let labels = [("label".into(), text(&sample["label"]).into())];
            plan.metric(text(&sample["name"]), &labels, sample["value"].as_f64().unwrap_or(1.0));
        }
        steps["requeueMs"].as_u64().into_iter().for_each(|ms| plan.requeue_after(ms));
        misbehave::in_pass(text(&steps["misbehave"]), pass, plan);
        misbehave::in_pass(text(&self.scope["settings"]["misbehave"]), pass, plan);
        let why = "the script says so".to_owned();
        match text(&steps["outcome"]) {
            "waiting" => Outcome::Waiting(why),
            "retry" => Outcome::Retry(why),
            "invalid" => Outcome::Invalid(why),
            "ignore" => Outcome::Ignore,
            _ => Outcome::Done,
        }
    }

    fn fill(&self, value: &Value) -> Value {
        let find = |pointer: &Value| match self.scope.pointer(text(pointer)) {
            Some(found) => found.clone(),
            None => self.fill(&value["or"]),
        };
        match value {
            Value::Object(map) if map.contains_key("$") => find(&map["$"]),
            Value::Object(map) if map.contains_key("$text") => match find(&map["$text"]) {
                found @ Value::String(_) => found,
                found => found.to_string().into(),
            },
            Value::Object(map) => map.iter().map(|(k, v)| (k.clone(), self.fill(v))).collect(),
            Value::Array(items) => items.iter().map(|item| self.fill(item)).collect(),
            other => other.clone(),
        }
    }
}

fn holds(value: &Value) -> bool {
    !(value.is_null() || *value == false || *value == "absent" || *value == json!([]))
}

fn target(reference: &Value) -> ObjectRef {
    ObjectRef {
        api_version: text(&reference["apiVersion"]).into(),
        kind: text(&reference["kind"]).into(),
        namespace: reference["namespace"].as_str().map(String::from),
        name: text(&reference["name"]).into(),
    }
}

fn read(pass: &Pass, how: &Value) -> Value {
    let pointer = how["pick"].as_str().unwrap_or("/metadata/name");
    let pick = |json: &String| parse(json).pointer(pointer).cloned().unwrap_or("lacking".into());
    let all = |found: Vec<String>| found.iter().map(pick).collect();
    let answer = if let Some(target) = how.get("get").map(target) {
        pass.get(&target).map(|found| found.as_ref().map_or("absent".into(), pick))
    } else if let Some(target) = how.get("list").map(target) {
        let selector = text(&how["selector"]);
        pass.list(&target.api_version, &target.kind, target.namespace.as_deref(), selector).map(all)
    } else {
        let target = target(&how["children"]);
        pass.children(&target.api_version, &target.kind).map(all)
    };
    answer.unwrap_or_else(|error| {
        let name = match error {
            ReadError::NotInstalled => "notInstalled",
            ReadError::OutOfScope(_) => "outOfScope",
            ReadError::Unavailable(_) => "unavailable",
            ReadError::Other(_) => "other",
        };
        json!({ "error": name })
    })
}

/// Calls each method on the handle if the entry sets the key before it.
macro_rules! options {
    ($entry:ident, $handle:ident: $($key:literal => $method:ident),+) => {
        $(if $entry[$key] == true { $handle.$method() })+
    };
}

fn add(plan: &Plan, entry: &Value, children: &mut Vec<host::Child>) {
    let raw = entry["raw"].as_str().map(String::from);
    if let Some(object) = raw.or(entry.get("apply").map(Value::to_string)) {
        let child = plan.apply(&object);
        options!(entry, child: "createOnly" => create_only, "retain" => retain);
        options!(entry, child: "independent" => independent);
        match text(&entry["owner"]) {
            "controller" => child.owner(Owner::Controller),
            "plain" => child.owner(Owner::Plain),
            "none" => child.owner(Owner::None),
            _ => {}
        }
        if let Some(index) = entry["ownedBy"].as_u64() {
            child.owned_by(&children[index as usize]);
        }
        children.push(child);
    } else if let Some(reference) = entry.get("keep") {
        plan.keep(&target(reference));
    } else if let Some(reference) = entry.get("delete") {
        let deletion = plan.delete(&target(reference));
        options!(entry, deletion: "orphan" => orphan, "evict" => evict);
        options!(entry, deletion: "independent" => independent);
        if let Some(replacement) = entry.get("replacedBy") {
            deletion.replaced_by(&replacement.to_string());
        }
    } else if let Some(reference) = entry.get("patch") {
        let change = plan.patch(&target(reference), &entry["with"].to_string());
        options!(entry, change: "independent" => independent);
    } else {
        plan.checkpoint(&entry["checkpoint"].to_string());
    }
}
