//! One rack as it runs: its StatefulSet, pods and claims.

use k8s::api::core::v1::{PersistentVolumeClaim, Pod};
use kubegraft_sdk::prelude::*;

use super::staleness::Stale;
use crate::diff::Ours;
use crate::json::{items, text};
use crate::layout::Layout;
use crate::record::{Record, Scale};
use crate::revision::REVISION;
use crate::workload::Workload;

pub struct LiveRack<'a> {
    pub id: i32,
    pub name: String,
    /// The pods that it should have.
    pub size: u32,
    /// `None` for a rack that is being removed.
    pub workload: Option<Workload<'a>>,
    pub set: Option<Value>,
    pub record: Option<Record>,
    pub scale: Scale,
    pub replicas: u32,
    /// By ordinal.
    pub members: BTreeMap<u32, Member>,
    pub claims: Vec<PersistentVolumeClaim>,
    /// The layout of the live template.
    pub given: Option<Layout>,
    /// The layout of the spec. `None` for a rack that is being removed.
    pub wanted: Option<Layout>,
    /// By ordinal, the layout of each member that may have data.
    pub stored: BTreeMap<u32, Layout>,
    /// By ordinal, each bound claim that has an `initMethod` and that the pod's entry in
    /// `status.pods` does not list, as `volume@UID`. The init container erases those.
    pub unlisted: BTreeMap<u32, Vec<String>>,
}

pub struct Member {
    pub pod: Pod,
    pub stale: Option<Stale>,
}

impl LiveRack<'_> {
    pub fn pod_name(&self, ordinal: u32) -> String {
        format!("{}-{ordinal}", self.name)
    }

    pub fn pod(&self, ordinal: u32) -> Option<&Pod> {
        self.members.get(&ordinal).map(|member| &member.pod)
    }

    pub fn claims_of(&self, ordinal: u32) -> impl Iterator<Item = &PersistentVolumeClaim> {
        let suffix = format!("-{}", self.pod_name(ordinal));
        self.claims.iter().filter(move |claim| claim.name().ends_with(&suffix))
    }

    /// The pod that the StatefulSet controller makes for this ordinal from the live template.
    pub fn successor(&self, ordinal: u32) -> Value {
        let set = self.set.as_ref().map_or(&Value::Null, |set| &set["spec"]);
        let (name, mut pod) = (self.pod_name(ordinal), set["template"].clone());
        let claims = items(&set["volumeClaimTemplates"]).iter().map(|claim| {
            let volume = text(&claim["metadata"]["name"]);
            let source = json!({ "claimName": format!("{volume}-{name}") });
            json!({ "name": volume, "persistentVolumeClaim": source })
        });
        let volumes = claims.chain(items(&pod["spec"]["volumes"]).iter().cloned()).collect();
        pod["spec"]["volumes"] = volumes;
        pod["spec"]["hostname"] = json!(name);
        pod["spec"]["subdomain"] = set["serviceName"].clone();
        pod["metadata"]["name"] = json!(name);
        pod["metadata"]["labels"]["statefulset.kubernetes.io/pod-name"] = json!(name);
        pod["metadata"]["labels"]["apps.kubernetes.io/pod-index"] = json!(ordinal.to_string());
        pod
    }

    /// The pods to replace, highest ordinal first.
    pub fn stale(&self) -> impl Iterator<Item = (u32, &Member)> {
        let members = self.members.range(..self.replicas).rev().map(|(n, member)| (*n, member));
        members.filter(|(_, member)| member.stale.is_some() && !member.pod.is_deleting())
    }

    /// Whether someone else scaled away pods that should be there.
    pub fn lacks_members(&self) -> bool {
        self.replicas < self.scale.members.min(self.size)
    }

    pub fn is_deleting(&self) -> bool {
        self.set.as_ref().is_some_and(|set| !set["metadata"]["deletionTimestamp"].is_null())
    }

    /// Whether a pod that is made now will be the wanted one.
    pub fn is_synced(&self) -> bool {
        let Some(set) = self.set.as_ref().filter(|_| !self.is_deleting()) else { return false };
        let observed = set["status"]["observedGeneration"].as_i64();
        let seen = observed
            .is_none_or(|observed| Some(observed) >= set["metadata"]["generation"].as_i64());
        let Some(workload) = &self.workload else { return seen };
        seen && set["spec"]["template"]["metadata"]["annotations"][REVISION] == workload.revision.id
            && self.record.as_ref().is_some_and(|record| {
                record.template == digest(&workload.template)
                    && Ours::new(set, &workload.template, record).is_tidy()
            })
    }
}
