//! Where the data of a rack's pods is, and which of it a start would lose.

use k8s::api::core::v1::{PersistentVolumeClaim, Pod};
use kubegraft_sdk::prelude::*;
use serde_json::Map;

use super::rack::LiveRack;
use crate::cluster::Cluster;
use crate::json::{items, text};
use crate::layout::Layout;
use crate::record::Record;
use crate::revision::REVISION;
use crate::storage::Method;
use crate::workload::{SERVER, container};
use crate::{gate, health, image};

pub fn is_bound(claim: &PersistentVolumeClaim) -> bool {
    claim.spec.as_ref().is_some_and(|spec| spec.volume_name.is_some())
}

/// The claims that someone has deleted under a running pod. They go as soon as it stops.
pub fn deleted_claims<'a>(
    pod: &Pod,
    claims: &'a [PersistentVolumeClaim],
) -> Vec<&'a PersistentVolumeClaim> {
    let suffix = format!("-{}", pod.name());
    let own = claims.iter().filter(|claim| claim.name().ends_with(&suffix));
    own.filter(|claim| claim.is_deleting() && health::is_running(pod)).collect()
}

impl LiveRack<'_> {
    /// Works out where each member's data is, and gates the template if it would lose any.
    pub(super) fn find_layouts(
        &mut self,
        cluster: &Cluster,
        completed: Option<&Cluster>,
        entries: &Map<String, Value>,
    ) {
        let layout_in = |cluster: &Cluster| {
            Some(Record::of(cluster, cluster.rack(self.id)?).layout(cluster.version[0] < 6))
        };
        let template = self.set.as_ref().map_or(&Value::Null, |set| &set["spec"]["template"]);
        let image = container(&template["spec"], SERVER).map(|server| text(&server["image"]));
        let image = image.unwrap_or(&completed.unwrap_or(cluster).spec.image);
        let old_format = image::has_old_format(image).unwrap_or(cluster.version[0] < 6);
        let given = match &self.record {
            Some(record) => record.layout(old_format),
            None => Layout { old_format, ..layout_in(cluster).unwrap_or_default() },
        };
        let history = self.record.as_ref().and_then(|record| record.history.as_ref());
        let revision = template["metadata"]["annotations"][REVISION].as_str();

        let members = (0..self.replicas).filter(|ordinal| !self.never_had_data(*ordinal));
        let stored = members.map(|ordinal| {
            let started = self.pod(ordinal).filter(|pod| !gate::holds(pod));
            let runs_template = revision.is_some()
                && started.is_some_and(|pod| pod.annotation(REVISION) == revision);
            let earlier = match history {
                _ if runs_template => None,
                Some(history) => {
                    let mut earlier = history.earlier.iter();
                    let own = earlier.find(|(_, ordinals)| ordinals.contains(&ordinal));
                    own.map(|(layout, _)| layout.clone())
                }
                None => completed.and_then(layout_in),
            };
            let mut layout = earlier.unwrap_or_else(|| given.clone());
            // Until its init container has run, a pod's data is in the format that its entry notes.
            let running = started.filter(|pod| health::is_running(pod));
            let noted = entries.get(&self.pod_name(ordinal)).map(|entry| text(&entry["image"]));
            let images = [
                running.and_then(health::server_image),
                noted,
                started.and_then(health::server_image),
            ];
            let known = images.into_iter().flatten().find_map(image::has_old_format);
            layout.old_format = known.unwrap_or(layout.old_format);
            (ordinal, layout)
        });
        let stored = stored.collect();
        let wanted = self.workload.as_ref().and(layout_in(cluster));
        self.wanted = wanted.map(|wanted| wanted.after(&given));
        self.given = self.set.is_some().then_some(given);
        self.stored = stored;
        if self.at_risk().next().is_some()
            && let Some(workload) = &mut self.workload
        {
            gate::add(&mut workload.template);
        }
    }

    pub(super) fn find_unlisted_claims(
        &mut self,
        entries: &Map<String, Value>,
        pass: &Pass,
    ) -> Result<()> {
        let Some(workload) = &self.workload else { return Ok(()) };
        let storage = &workload.rack.storage;
        let volumes = storage.persistent().map(|(volume, _)| volume);
        for volume in volumes.filter(|volume| storage.policy(volume).init != Method::None) {
            for ordinal in 0..self.size.max(self.replicas) {
                let pod = self.pod_name(ordinal);
                let claim = pass.get::<PersistentVolumeClaim>(&format!("{}-{pod}", volume.name))?;
                let Some(claim) = claim.filter(is_bound) else { continue };
                let item = format!("{}@{}", volume.name, claim.uid());
                let listed = entries.get(&pod).map(|entry| items(&entry["initializedVolumes"]));
                if !listed.unwrap_or_default().contains(&json!(item)) {
                    self.unlisted.entry(ordinal).or_default().push(item);
                }
            }
        }
        Ok(())
    }

    /// What a member loses from its volumes by starting on the wanted spec.
    pub fn loss_at_start(&self, ordinal: u32) -> Option<String> {
        self.stored.get(&ordinal)?.loss(self.wanted.as_ref()?)
    }

    /// The members that lose data by starting on the wanted spec, highest ordinal first.
    pub fn at_risk(&self) -> impl Iterator<Item = u32> {
        self.stored.keys().rev().copied().filter(|ordinal| self.loss_at_start(*ordinal).is_some())
    }

    /// Whether some member would lose data by starting on the live template.
    pub fn template_loses_data(&self) -> bool {
        let loses = |given: &Layout| self.stored.values().any(|own| own.loss(given).is_some());
        self.given.as_ref().is_some_and(loses)
    }

    /// Whether this member was restarted for the wanted revision with the user's approval.
    pub fn was_approved(&self, ordinal: u32) -> bool {
        let history = self.record.as_ref().and_then(|record| record.history.as_ref());
        let approved = history.and_then(|history| history.approved.get(&ordinal));
        approved.zip(self.workload.as_ref()).is_some_and(|(id, wanted)| *id == wanted.revision.id)
    }

    /// A pod that never got a node or a volume, as after growth beyond the cluster's room.
    pub fn never_had_data(&self, ordinal: u32) -> bool {
        let mut claims = self.claims_of(ordinal);
        match self.pod(ordinal) {
            Some(pod) => health::is_unplaced(pod) && !claims.any(is_bound),
            None => claims.next().is_none(),
        }
    }
}
