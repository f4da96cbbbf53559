//! Chooses the one thing to do next. Nothing here knows whether data has finished moving, so pods
//! stop only while the others are ready, and data is dropped only on the user's approval.

use std::collections::BTreeSet;

use k8s::api::core::v1::{PersistentVolumeClaim, Pod};
use kubegraft_sdk::prelude::*;

use crate::live::{Live, LiveRack, Member, Stale};
use crate::record::Leaving;
use crate::workload::{SERVER, container};
use crate::{AerospikeCluster, approval, claims, health, image};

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
    /// The user must approve.
    Hold(String),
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
            Self::Hold(_) => 1,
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
        if let Some(rack) = racks.iter().find(|rack| !rack.is_synced()) {
            return Step::Wait(format!("statefulSet {} is being updated", rack.name));
        }
        let mut steps: Vec<Step> = racks.iter().filter_map(|rack| self.repair(rack)).collect();
        let leaving: Vec<Step> = racks.iter().filter_map(|rack| self.clean_up(rack)).collect();
        if leaving.is_empty() {
            let growing: Vec<_> = racks.iter().filter(|it| may_grow(it)).map(|it| it.id).collect();
            steps.extend((!growing.is_empty()).then_some(Step::Grow(growing)));
            steps.extend(racks.iter().filter_map(|rack| self.revive(rack)));
            steps.extend(racks.iter().filter_map(|rack| match rack.size {
                0 if rack.replicas == 0 => Some(delete_rack(rack)),
                size if rack.replicas > size => Some(self.shrink(rack)),
                _ => self.restart(rack),
            }));
        }
        steps.extend(leaving);
        let chosen = steps.into_iter().min_by_key(Step::urgency);
        chosen.or_else(|| self.replace_ignored()).unwrap_or_else(|| self.settle())
    }

    /// Keeps an image that wipes storage out of the StatefulSets until a first pod is approved for
    /// it. Once it is in, any pod that is evicted comes back on it.
    pub fn hold_wiping_image(&self) -> Option<Step<'a>> {
        let wipes = |from: &str| image::change_wipes(from, &self.live.cluster.spec.image);
        let lacks_it = |rack: &&LiveRack| template_image(rack).is_some_and(wipes);
        self.live.racks.iter().filter(|rack| rack.workload.is_some()).find(lacks_it)?;
        let holds = self.live.racks.iter().flat_map(|rack| {
            let wiped = rack.stale().filter(|(_, it)| server_image(&it.pod).is_some_and(wipes));
            wiped.filter_map(|(n, _)| Some(self.hold(rack, n, &self.loss(rack, n)?)))
        });
        holds.collect::<Option<Vec<_>>>()?.into_iter().next()
    }

    /// The approvals that some pending step could use. Any other is out of date.
    pub fn approvable(&self) -> Vec<String> {
        let mut names = vec![];
        for rack in &self.live.racks {
            let lossy = rack.stale().map(|(n, _)| n).filter(|n| self.loss(rack, *n).is_some());
            names.extend((rack.size..rack.replicas).chain(lossy).map(|n| approval::name(rack, n)));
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
        let mut racks = self.live.racks.iter();
        let (rack, ordinal) = racks.find_map(|rack| Some((rack, rack.stale().next()?.0)))?;
        Some(self.blocker(|_, _| false).unwrap_or_else(|| self.replace(rack, vec![ordinal])))
    }

    fn replace(&self, rack: &'a LiveRack<'a>, batch: Vec<u32>) -> Step<'a> {
        match batch.iter().find_map(|ordinal| Some((*ordinal, self.loss(rack, *ordinal)?))) {
            Some((ordinal, loss)) => {
                self.hold(rack, ordinal, &loss).unwrap_or(Step::Restart(rack, vec![ordinal]))
            }
            None => Step::Restart(rack, batch),
        }
    }

    /// What replacing a pod would destroy.
    fn loss(&self, rack: &LiveRack, ordinal: u32) -> Option<String> {
        let name = rack.pod_name(ordinal);
        let local = local_claims(rack, ordinal);
        if !local.is_empty() {
            return Some(format!("moving pod {name} off its node deletes {}", listed(&local)));
        }
        restart_wipes(self.live, rack, ordinal)
            .then(|| format!("taking pod {name} across server version 6.0 wipes its data"))
    }

    fn hold(&self, rack: &LiveRack, ordinal: u32, loss: &str) -> Option<Step<'a>> {
        let name = approval::name(rack, ordinal);
        (!approval::given(self.parent).contains(&name.as_str())).then(|| {
            Step::Hold(format!(
                "[rack-{}] {loss}, and migrations are not checked. Once the other pods hold all \
                 the data, approve it with: {}",
                rack.id,
                approval::command(self.parent, &name)
            ))
        })
    }

    fn cascades(&self, rack: &LiveRack, claim: &PersistentVolumeClaim) -> bool {
        claims::cascades(claim, self.live.cluster, rack.record.as_ref())
    }

    fn shrink(&self, rack: &'a LiveRack<'a>) -> Step<'a> {
        let ordinal = rack.replicas - 1;
        let doomed: Vec<_> = rack.claims_of(ordinal).filter(|it| self.cascades(rack, it)).collect();
        let claims = doomed.iter().map(|claim| claim.uid().to_owned()).collect();
        let shrink = Step::Shrink(rack, Leaving { ordinal, claims });
        if never_had_data(rack, ordinal) {
            return shrink;
        }
        let serving = rack.pod(ordinal).is_some_and(health::is_ready);
        let short = self.live.racks.iter().find(|other| serving && other.replicas < other.size);
        let mut loss =
            format!("removing pod {} drops its copy of the data", rack.pod_name(ordinal));
        if !doomed.is_empty() {
            loss += &format!(" and deletes {}", listed(&doomed));
        }
        self.blocker(|other, ordinal| ordinal >= other.size)
            .or_else(|| short.map(|other| Step::Wait(format!("{} must grow first", other.name))))
            .or_else(|| self.hold(rack, ordinal, &loss))
            .unwrap_or(shrink)
    }

    fn clean_up(&self, rack: &'a LiveRack<'a>) -> Option<Step<'a>> {
        let Leaving { ordinal, claims } = rack.scale.leaving.as_ref()?;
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
        let mut pods: Vec<&Pod> = rack.members.values().filter(broken).map(|it| &it.pod).collect();
        pods.sort_by_key(|pod| !health::is_unschedulable(pod));
        pods.into_iter().take(most.of(rack.size)).map(Object::name)
    });
    per_rack.collect()
}

/// Whether the pod's data is in another format than the wanted image's.
fn restart_wipes(live: &Live, rack: &LiveRack, ordinal: u32) -> bool {
    let noted = live.entries.get(&rack.pod_name(ordinal)).and_then(|entry| entry["image"].as_str());
    let from = noted.or_else(|| server_image(rack.pod(ordinal)?));
    from.is_some_and(|from| image::change_wipes(from, &live.cluster.spec.image))
}

/// Whether some pod would lose its data by coming back.
pub fn an_eviction_wipes(live: &Live) -> bool {
    live.racks.iter().any(|rack| match rack.workload {
        Some(_) => rack.stale().any(|(ordinal, _)| restart_wipes(live, rack, ordinal)),
        // A rack that is being removed keeps the image that it was last given.
        None => rack.members.values().any(|member| {
            let images = server_image(&member.pod).zip(template_image(rack));
            images.is_some_and(|(from, to)| image::change_wipes(from, to))
        }),
    })
}

fn template_image<'a>(rack: &'a LiveRack) -> Option<&'a str> {
    container(&rack.set.as_ref()?["spec"]["template"]["spec"], SERVER)?["image"].as_str()
}

fn may_grow(rack: &LiveRack) -> bool {
    let mut new = rack.replicas..rack.size;
    !new.is_empty()
        && (rack.stale().next().is_none() || rack.lacks_members())
        && !rack.members.values().any(|member| health::has_image_failure(&member.pod))
        && new.all(|it| rack.pod(it).is_none() && !rack.claims_of(it).any(Object::is_deleting))
}

fn delete_rack<'a>(rack: &'a LiveRack<'a>) -> Step<'a> {
    match rack.members.values().next() {
        Some(member) => Step::Wait(format!("pod {} is stopping", member.pod.name())),
        None => Step::DeleteRack(rack),
    }
}

/// A pod that never got a node or a volume, as after growth beyond the cluster's room.
fn never_had_data(rack: &LiveRack, ordinal: u32) -> bool {
    let mut claims = rack.claims_of(ordinal);
    let unbound = |claim: &PersistentVolumeClaim| {
        claim.spec.as_ref().is_none_or(|spec| spec.volume_name.is_none())
    };
    match rack.pod(ordinal) {
        Some(pod) => health::is_unplaced(pod) && claims.all(unbound),
        None => claims.next().is_none(),
    }
}

/// The claims that would tie a pod to the blocked node that it must leave.
pub fn local_claims<'a>(rack: &'a LiveRack, ordinal: u32) -> Vec<&'a PersistentVolumeClaim> {
    let blocked = rack.members.get(&ordinal).is_some_and(|it| it.stale == Some(Stale::BlockedNode));
    let Some(workload) = rack.workload.as_ref().filter(|_| blocked) else { return vec![] };
    let local = rack.claims_of(ordinal).filter(|claim| {
        let class = claim.spec.as_ref().and_then(|spec| spec.storage_class_name.as_ref());
        class.is_some_and(|class| workload.rack.storage.local_storage_classes.contains(class))
    });
    local.collect()
}

pub fn server_image(pod: &Pod) -> Option<&str> {
    pod.spec.as_ref()?.containers.iter().find(|it| it.name == SERVER)?.image.as_deref()
}

fn listed(claims: &[&PersistentVolumeClaim]) -> String {
    let names: Vec<_> = claims.iter().map(|claim| claim.name()).collect();
    format!("its claims ({})", names.join(", "))
}
