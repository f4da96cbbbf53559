//! Chooses the one thing to do next, from what Kubernetes shows. Pods stop only while the others are
//! ready. `database` then asks the servers whether the chosen step is safe.

use std::collections::BTreeSet;

use k8s::api::core::v1::{PersistentVolumeClaim, Pod};
use kubegraft_sdk::database::Approvals;
use kubegraft_sdk::prelude::*;

use crate::live::{Live, LiveRack, Member};
use crate::parent::AerospikeCluster;
use crate::record::Leaving;
use crate::{approval, claims, gate, health, loss, retired};

pub enum Step<'a> {
    /// Gives these racks their full size.
    Grow(Vec<i32>),
    /// Scales a rack's last pod away.
    Shrink(&'a LiveRack<'a>, Leaving),
    /// Finishes a shrink whose pod has gone, by deleting these claims.
    CleanUp(&'a LiveRack<'a>, u32, Vec<&'a PersistentVolumeClaim>),
    /// Forgets a shrink that the user has taken back.
    Forget(&'a LiveRack<'a>),
    DeleteRack(&'a LiveRack<'a>),
    /// Deletes the pods with these ordinals, for the StatefulSet to make again.
    Restart(&'a LiveRack<'a>, Vec<u32>),
    /// Lets the pod with this ordinal through the scheduling gate.
    Start(&'a LiveRack<'a>, u32),
    /// The user must approve this loss of the pod with this ordinal, whatever the database says.
    Ask(&'a LiveRack<'a>, u32, String),
    /// The user must approve.
    Hold(String),
    /// Growth would publish an open database on more ports.
    HoldPublication(String),
    /// A pod has failed.
    Halt(String),
    Wait(String),
    Complete,
}

impl Step<'_> {
    fn urgency(&self) -> u8 {
        match self {
            Self::Wait(_) => 3,
            Self::Halt(_) => 2,
            Self::Ask(..) | Self::Hold(_) | Self::HoldPublication(_) => 1,
            _ => 0,
        }
    }
}

pub struct Chooser<'a> {
    parent: &'a AerospikeCluster,
    live: &'a Live<'a>,
    /// Broken pods that `maxIgnorablePods` excuses.
    ignorable: BTreeSet<&'a str>,
}

impl<'a> Chooser<'a> {
    pub fn new(parent: &'a AerospikeCluster, live: &'a Live<'a>) -> Self {
        Self { parent, live, ignorable: ignorable(live) }
    }

    pub fn next(&self) -> Step<'a> {
        let racks = &self.live.racks;
        let updated = || racks.iter().filter(|rack| !self.keeps_template(rack));
        if let Some(rack) = updated().find(|rack| !rack.is_synced()) {
            return Step::Wait(format!("statefulSet {} is being updated", rack.name));
        }
        let mut steps: Vec<Step> = racks.iter().flat_map(|rack| self.start_gated(rack)).collect();
        steps.extend(updated().filter_map(|rack| self.repair(rack)));
        let leaving: Vec<Step> = racks.iter().filter_map(|rack| self.clean_up(rack)).collect();
        if leaving.is_empty() {
            let mut growing = vec![];
            for rack in racks.iter().filter(|rack| may_grow(rack)) {
                match self.hold_growth(rack) {
                    Some(hold) => steps.push(hold),
                    None => growing.push(rack.id),
                }
            }
            steps.extend((!growing.is_empty()).then_some(Step::Grow(growing)));
            steps.extend(updated().filter_map(|rack| self.revive(rack)));
            steps.extend(racks.iter().filter_map(|rack| match rack.size {
                0 if rack.replicas == 0 => Some(delete_rack(rack)),
                size if rack.replicas > size => Some(self.shrink(rack)),
                _ if self.keeps_template(rack) => self.hold_template(rack),
                _ => self.restart(rack),
            }));
        }
        steps.extend(leaving);
        let chosen = steps.into_iter().min_by_key(Step::urgency);
        chosen.or_else(|| self.replace_ignored()).unwrap_or_else(|| self.settle())
    }

    /// Whether a rack keeps its template and configuration, because the wanted ones lose data and
    /// none of its own pods is approved for that. Until then, a pod that is deleted comes back whole.
    pub fn keeps_template(&self, rack: &LiveRack) -> bool {
        let approved =
            |ordinal| ordinal < rack.size && approval::covers(self.parent, rack, ordinal);
        rack.set.is_some()
            && rack.at_risk().next().is_some()
            && !rack.template_loses_data()
            && !rack.at_risk().any(approved)
    }

    /// Asks for the pod that would restart first: one that is down, or else the last.
    fn hold_template(&self, rack: &'a LiveRack<'a>) -> Option<Step<'a>> {
        let is_up = |ordinal: &u32| rack.pod(*ordinal).is_some_and(health::is_ready);
        let ordinal = rack.at_risk().min_by_key(is_up)?;
        let behind = |rack: &LiveRack, ordinal| rack.stale().any(|(other, _)| other == ordinal);
        let elsewhere =
            self.blocker(|other, ordinal| other.id == rack.id || behind(other, ordinal));
        elsewhere.or_else(|| {
            let loss = loss::of_restart(rack, ordinal).or_else(|| start_loss(rack, ordinal))?;
            self.hold(rack, ordinal, &loss)
        })
    }

    /// A step for each pod that waits behind the scheduling gate, and is not about to be replaced.
    fn start_gated(&self, rack: &'a LiveRack<'a>) -> Vec<Step<'a>> {
        let is_harmless = self.keeps_template(rack);
        let gated = rack.members.range(..rack.size).filter(|(_, member)| {
            gate::holds(&member.pod)
                && !member.pod.is_deleting()
                && (member.stale.is_none() || is_harmless)
        });
        let steps = gated.map(|(&ordinal, _)| {
            let loss =
                start_loss(rack, ordinal).filter(|_| !is_harmless && !rack.was_approved(ordinal));
            let hold = loss.and_then(|loss| self.hold(rack, ordinal, &loss));
            hold.unwrap_or(Step::Start(rack, ordinal))
        });
        steps.collect()
    }

    fn hold_growth(&self, rack: &LiveRack) -> Option<Step<'a>> {
        if let Some(obstacle) = &self.live.cluster.no_new_ports
            && rack.size > self.live.established(rack)
        {
            return Some(Step::HoldPublication(format!(
                "[rack-{}] new pods would be published on their nodes, and {obstacle}",
                rack.id
            )));
        }
        let (erased, regrown) = (loss::of_growth(self.live, rack), loss::of_regrowth(rack));
        let ordinals: BTreeSet<u32> = erased.iter().chain(&regrown).copied().collect();
        if ordinals.iter().all(|ordinal| approval::covers(self.parent, rack, *ordinal)) {
            return None;
        }
        let pods = |ordinals: &[u32]| {
            Vec::from_iter(ordinals.iter().map(|ordinal| rack.pod_name(*ordinal))).join(", ")
        };
        let mut message = format!("[rack-{}] ", rack.id);
        if !erased.is_empty() {
            message += &format!(
                "starting {} erases claims that already exist. To keep their data, set initMethod \
                 to none, and stay on the same side of server version 6.0. ",
                pods(&erased)
            );
        }
        if !regrown.is_empty() {
            let claims =
                regrown.iter().flat_map(|ordinal| retired::with_old_records(rack, *ordinal));
            message += &format!(
                "starting {} brings back records that were deleted since its removal. To start \
                 empty, delete {}. ",
                pods(&regrown),
                loss::listed(&Vec::from_iter(claims))
            );
        }
        let names: Vec<_> = ordinals.iter().map(|ordinal| approval::name(rack, *ordinal)).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let command = Approvals::of(self.parent).command(&names);
        Some(Step::Hold(format!("{message}To go ahead all the same, approve it with: {command}")))
    }

    /// The approvals that some pending step could use. Any other is out of date.
    pub fn approvable(&self) -> Vec<String> {
        let mut names = vec![];
        for rack in &self.live.racks {
            let stale = rack.stale().map(|(ordinal, _)| ordinal);
            let ordinals = stale
                .filter(|ordinal| loss::of_restart(rack, *ordinal).is_some())
                .chain(rack.size..rack.replicas)
                .chain(rack.at_risk())
                .chain(loss::moving(rack))
                .chain(loss::of_growth(self.live, rack))
                .chain(loss::of_regrowth(rack));
            names.extend(ordinals.map(|ordinal| approval::name(rack, ordinal)));
            names.extend(rack.stale().map(|(ordinal, _)| approval::restart_name(rack, ordinal)));
        }
        names
    }

    fn is_ignorable(&self, member: &Member) -> bool {
        self.ignorable.contains(member.pod.name())
    }

    /// A failed pod serves nobody, so its replacement waits for no other.
    fn repair(&self, rack: &'a LiveRack<'a>) -> Option<Step<'a>> {
        let mut stale = rack.stale().filter(|(_, member)| !self.is_ignorable(member));
        let (ordinal, _) = stale.find(|(_, member)| health::failure(&member.pod).is_some())?;
        Some(self.replace(rack, vec![ordinal]))
    }

    /// Replaces a stale pod that is down. Several of them would wait for each other for ever.
    fn revive(&self, rack: &'a LiveRack<'a>) -> Option<Step<'a>> {
        let mut stale = rack.stale().filter(|(_, member)| !self.is_ignorable(member));
        let (down, _) =
            stale.find(|(n, member)| *n < rack.size && !health::is_ready(&member.pod))?;
        let alike = |rack: &LiveRack, ordinal| rack.stale().any(|(other, _)| other == ordinal);
        Some(self.blocker(alike).unwrap_or_else(|| self.replace(rack, vec![down])))
    }

    fn restart(&self, rack: &'a LiveRack<'a>) -> Option<Step<'a>> {
        let stale = rack.stale().filter(|(_, member)| !self.is_ignorable(member));
        let batch = self.live.cluster.spec.rack_config.rolling_update_batch_size.as_ref();
        let batch = batch.map_or(1, |batch| batch.of(rack.size).max(1));
        let batch: Vec<_> = stale.take(batch).map(|(ordinal, _)| ordinal).collect();
        if batch.is_empty() {
            return None;
        }
        Some(self.blocker(|_, _| false).unwrap_or_else(|| self.replace(rack, batch)))
    }

    /// Ignorable pods are replaced last, since a fresh one that is down may halt the rest.
    fn replace_ignored(&self) -> Option<Step<'a>> {
        let mut racks = self.live.racks.iter().filter(|rack| !self.keeps_template(rack));
        let (rack, ordinal) = racks.find_map(|rack| Some((rack, rack.stale().next()?.0)))?;
        Some(self.blocker(|_, _| false).unwrap_or_else(|| self.replace(rack, vec![ordinal])))
    }

    fn replace(&self, rack: &'a LiveRack<'a>, batch: Vec<u32>) -> Step<'a> {
        match batch.iter().find_map(|ordinal| Some((*ordinal, loss::of_restart(rack, *ordinal)?))) {
            Some((ordinal, _)) if loss::is_drainable(rack, ordinal) => {
                Step::Restart(rack, vec![ordinal])
            }
            Some((ordinal, loss)) => {
                self.hold(rack, ordinal, &loss).unwrap_or(Step::Restart(rack, vec![ordinal]))
            }
            None => Step::Restart(rack, batch),
        }
    }

    fn hold(&self, rack: &'a LiveRack<'a>, ordinal: u32, loss: &str) -> Option<Step<'a>> {
        let is_approved = approval::covers(self.parent, rack, ordinal);
        (!is_approved).then(|| Step::Ask(rack, ordinal, loss.into()))
    }

    fn cascades(&self, rack: &LiveRack, claim: &PersistentVolumeClaim) -> bool {
        claims::cascades(claim, self.live.cluster, rack.record.as_ref())
    }

    fn shrink(&self, rack: &'a LiveRack<'a>) -> Step<'a> {
        let ordinal = rack.replicas - 1;
        let doomed = rack.claims_of(ordinal).filter(|claim| self.cascades(rack, claim));
        let claims = doomed.map(|claim| claim.uid().to_owned()).collect();
        let leaving = Leaving { ordinal, claims, node: None };
        let loss = loss::of_removal(rack, &leaving);
        let shrink = Step::Shrink(rack, leaving);
        if rack.never_had_data(ordinal) {
            return shrink;
        }
        let serving = rack.pod(ordinal).is_some_and(health::is_ready);
        let short = self.live.racks.iter().find(|other| serving && other.replicas < other.size);
        self.blocker(|other, ordinal| ordinal >= other.size)
            .or_else(|| short.map(|other| Step::Wait(format!("{} must grow first", other.name))))
            .or_else(|| self.hold(rack, ordinal, &loss).filter(|_| !serving))
            .unwrap_or(shrink)
    }

    fn clean_up(&self, rack: &'a LiveRack<'a>) -> Option<Step<'a>> {
        let Leaving { ordinal, claims, .. } = rack.scale.leaving.as_ref()?;
        if *ordinal < rack.size.max(rack.replicas) {
            return Some(Step::Forget(rack));
        }
        if let Some(pod) = rack.pod(*ordinal) {
            return Some(Step::Wait(format!("pod {} is stopping", pod.name())));
        }
        let doomed = rack.claims_of(*ordinal).filter(|claim| {
            claims.iter().any(|uid| uid == claim.uid())
                && self.cascades(rack, claim)
                && !claim.is_deleting()
        });
        Some(Step::CleanUp(rack, *ordinal, doomed.collect()))
    }

    /// What to report of the first pod that is down and not excused, with failures first.
    fn blocker(&self, excused: impl Fn(&LiveRack, u32) -> bool) -> Option<Step<'a>> {
        let mut all = vec![];
        // A removed rack's pods cannot start again, so waiting for one would never end.
        for rack in self.live.racks.iter().filter(|rack| rack.size > 0) {
            for ordinal in (0..rack.replicas).filter(|ordinal| !excused(rack, *ordinal)) {
                let name = rack.pod_name(ordinal);
                all.push(match rack.pod(ordinal) {
                    None => Step::Wait(format!("statefulSet pod {name} does not exist yet")),
                    Some(pod) if health::is_ready(pod) || self.ignorable.contains(&*name) => {
                        continue;
                    }
                    Some(pod) => match health::failure(pod) {
                        Some(cause) => {
                            Step::Halt(format!("statefulSet pod {name} failed: {cause}"))
                        }
                        None if health::awaits_claims(pod) => {
                            Step::Wait(format!("statefulSet pod {name} waits for its claims"))
                        }
                        None => Step::Wait(format!("statefulSet pod {name} is not ready")),
                    },
                });
            }
            if rack.lacks_members() {
                all.push(Step::Wait(format!("statefulSet {} is short of pods", rack.name)));
            }
        }
        all.into_iter().min_by_key(Step::urgency)
    }

    fn settle(&self) -> Step<'a> {
        let unsettled = self.live.racks.iter().find_map(|rack| {
            let counted = rack.set.as_ref().and_then(|set| set["status"]["replicas"].as_u64());
            let why = match rack.replicas < rack.size {
                true => "cannot grow while old pods or claims remain, or an image cannot be pulled",
                false if counted != Some(rack.replicas.into()) => "status is not updated",
                false => return None,
            };
            Some(Step::Wait(format!("statefulSet {} {why}", rack.name)))
        });
        self.blocker(|_, _| false).or(unsettled).unwrap_or(Step::Complete)
    }
}

fn ignorable<'a>(live: &'a Live) -> BTreeSet<&'a str> {
    let Some(most) = &live.cluster.spec.rack_config.max_ignorable_pods else {
        return BTreeSet::new();
    };
    // Until some pod is ready on the wanted spec, a fresh pod's failure may be the spec's fault.
    // Ignoring it would carry that fault on to the next pod.
    let wanted = || live.racks.iter().filter(|rack| rack.size > 0);
    let mut members = wanted().flat_map(|rack| rack.members.values());
    let proven = members.any(|member| member.stale.is_none() && health::is_ready(&member.pod));
    let broken = |Member { pod, stale }: &&Member| match stale {
        Some(_) => health::is_lost(pod) || !(health::is_ready(pod) || pod.is_deleting()),
        None => proven && (health::is_lost(pod) || health::failure(pod).is_some()),
    };
    let per_rack = wanted().flat_map(|rack| {
        let mut pods: Vec<&Pod> =
            rack.members.values().filter(broken).map(|member| &member.pod).collect();
        pods.sort_by_key(|pod| !health::is_unschedulable(pod));
        pods.into_iter().take(most.of(rack.size)).map(Object::name)
    });
    per_rack.collect()
}

fn start_loss(rack: &LiveRack, ordinal: u32) -> Option<String> {
    Some(format!("starting pod {} {}", rack.pod_name(ordinal), rack.loss_at_start(ordinal)?))
}

fn may_grow(rack: &LiveRack) -> bool {
    let mut new = rack.replicas..rack.size;
    !new.is_empty()
        && (rack.stale().next().is_none() || rack.lacks_members())
        && !rack.members.values().any(|member| health::has_image_failure(&member.pod))
        && new.all(|ordinal| {
            rack.pod(ordinal).is_none() && !rack.claims_of(ordinal).any(Object::is_deleting)
        })
}

fn delete_rack<'a>(rack: &'a LiveRack<'a>) -> Step<'a> {
    match rack.members.values().next() {
        Some(member) => Step::Wait(format!("pod {} is stopping", member.pod.name())),
        None => Step::DeleteRack(rack),
    }
}
