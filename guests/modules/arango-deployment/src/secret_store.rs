//! Reads a deployment's Secrets, and plans each of them at most once in a pass.

use std::collections::BTreeSet;

use base64ct::{Base64, Encoding};
use k8s::api::core::v1::Secret;
use kubegraft_sdk::prelude::*;

use crate::deployment::Deployment;
use crate::metadata;

pub struct SecretStore<'a> {
    pub deployment: &'a Deployment<'a>,
    pub pass: &'a Pass<'a>,
    pub children: Vec<Secret>,
    /// The names that the plan writes or deletes.
    pub planned: BTreeSet<String>,
}

impl<'a> SecretStore<'a> {
    pub fn read(deployment: &'a Deployment<'a>, pass: &'a Pass<'a>) -> Result<Self> {
        Ok(Self { deployment, pass, children: pass.children()?, planned: BTreeSet::new() })
    }

    pub fn get(&self, name: &str) -> Result<Option<Secret>> {
        match self.children.iter().find(|secret| secret.name() == name) {
            Some(child) => Ok(Some(child.clone())),
            None => Ok(self.pass.get(name)?),
        }
    }

    /// Creates the Secret if it is missing, and never changes it.
    pub fn create(&mut self, name: &str, data: &[(&str, &str)], plan: &mut Plan) {
        if self.planned.insert(name.into()) {
            plan.child::<Secret>(name, self.object(name, data)).create_only().independent();
        }
    }

    /// Creates or changes a Secret that outlives the deployment, as the claims do.
    pub fn apply_retained(&mut self, name: &str, data: &[(&str, &str)], plan: &mut Plan) {
        if self.planned.insert(name.into()) {
            plan.child::<Secret>(name, self.object(name, data)).retain().independent();
        }
    }

    /// 32 random bytes, in hexadecimal.
    pub fn random_text(&self, purpose: &str) -> String {
        self.pass.random(purpose).iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// An apply leaves an existing Secret's notes alone, as they tell which keys to remove.
    fn object(&self, name: &str, data: &[(&str, &str)]) -> Value {
        let metadata = match self.children.iter().find(|secret| secret.name() == name) {
            Some(live) => metadata::as_it_is(self.deployment, live),
            None => metadata::tracked(self.deployment, None),
        };
        json!({ "metadata": metadata, "data": encoded(data) })
    }
}

pub fn encoded(data: &[(&str, &str)]) -> Value {
    data.iter().map(|(key, value)| (*key, Base64::encode_string(value.as_bytes()))).collect()
}

/// The bytes under a key, which are empty if the key is missing.
pub fn value<'a>(secret: &'a Secret, key: &str) -> &'a [u8] {
    secret.data.as_ref().and_then(|data| data.get(key)).map_or(&[], |value| &value.0)
}
