//! Decides which image each member gets.
//!
//! A member keeps the image that its data has had until the versions are known, the rules allow the
//! step, and the groups before its own have taken it. So a pod that is lost meanwhile comes back as
//! it was.

use std::collections::BTreeSet;
use std::time::Duration;

use k8s::api::core::v1::Pod;
use kubegraft_sdk::database::{Approvals, Progress, Wait, require};
use kubegraft_sdk::prelude::*;

use crate::calls::ABOUT;
use crate::client::Login;
use crate::deployment::Deployment;
use crate::image::{self, Images};
use crate::member::Member;
use crate::observed::{self, Observed};
use crate::report::{self, POLL_WHILE_HELD, Pending};
use crate::version::Build;
use crate::{id_pod, pod_status, takeover, template};

const BUILDS: &str = "arangodb-images";
/// An id pod that has ended is made again no more often than this.
const MIN_ID_POD_AGE: Duration = Duration::from_secs(30);

/// The image of one member's next pod.
pub struct NextImage {
    /// As the spec has or had it.
    pub named: String,
    /// With a digest, if the tag moves and the digest is known.
    pub pinned: String,
    /// The data is from another image, so `arangod` must upgrade it first.
    pub upgrades_data: bool,
}

pub struct Upgrade {
    /// The name under which the upgrade is approved, while there is one.
    pub step: Option<String>,
    /// Why it does not go ahead.
    pub hold: Pending,
    /// The image that each member's data has had, by id.
    had: BTreeMap<String, String>,
    next: BTreeMap<String, NextImage>,
}

impl Upgrade {
    pub fn had(&self, member: &Member) -> Option<&str> {
        self.had.get(&member.id).map(String::as_str)
    }

    pub fn next(&self, member: &Member) -> &NextImage {
        &self.next[&member.id]
    }
}

pub fn plan(
    deployment: &Deployment,
    members: &[Member],
    observed: &Observed,
    images: &Images,
    pass: &Pass,
    plan: &mut Plan,
) -> Upgrade {
    let wanted = deployment.image();
    let had: BTreeMap<String, String> = (members.iter())
        .filter_map(|it| Some((it.id.clone(), had(deployment, it, members, observed, images)?)))
        .collect();
    let old = |member: &Member| had.get(&member.id).filter(|had| !image::is_build_of(had, wanted));
    let mut identifier = Identifier { deployment, observed, pass, id_pods: vec![], builds: vec![] };
    let step = members.iter().find_map(old).map(|_| format!("image-{}", &digest(&wanted)[..8]));
    let hold = step.as_ref().and_then(|step| {
        let mut sources: BTreeMap<&str, Option<&Pod>> = BTreeMap::new();
        for (member, image) in members.iter().filter_map(|it| Some((it, old(it)?))) {
            let ready = observed.pods_of(member).into_iter().find(|pod| pod_status::is_ready(pod));
            let source = sources.entry(image).or_default();
            *source = source.or(ready);
        }
        identifier.judge(step, &sources, plan)
    });
    identifier.finish(step.is_some(), plan);

    let next = |member: &Member| {
        let mut earlier = members.iter().filter(|other| other.group < member.group);
        let has_turn = hold.is_none() && earlier.all(|other| old(other).is_none());
        // A member with no data of its own joins its group, or the one before, as that is.
        let mut peers = members.iter().rev().filter(|other| other.group <= member.group);
        let kept = had.get(&member.id).or_else(|| peers.find_map(|other| had.get(&other.id)));
        match kept.filter(|kept| !has_turn && !image::is_build_of(kept, wanted)) {
            Some(kept) => NextImage {
                named: image::unpinned(kept).into(),
                pinned: kept.clone(),
                upgrades_data: false,
            },
            None => NextImage {
                named: wanted.into(),
                pinned: images.of(member),
                upgrades_data: member.claim.is_some() && old(member).is_some(),
            },
        }
    };
    let next = members.iter().map(|member| (member.id.clone(), next(member))).collect();
    Upgrade { step, hold, had, next }
}

/// The image that a pod was made with. Its spec may say another, after an admission webhook or
/// `kubectl set image`.
pub fn given(deployment: &Deployment, member: &Member, members: &[Member], pod: &Pod) -> String {
    let wanted = deployment.image();
    let is_wanted = || {
        image::was_given(pod, wanted)
            || pod.name() == template::pod_name(deployment, member, members, wanted)
    };
    match pod.annotation(image::RECORD) {
        Some(noted) => noted.into(),
        None if is_wanted() => wanted.into(),
        None => takeover::image_of(deployment, member, pod),
    }
}

/// The image that the member's server last ran.
fn had(
    deployment: &Deployment,
    member: &Member,
    members: &[Member],
    observed: &Observed,
    images: &Images,
) -> Option<String> {
    let record = observed.claim_of(member).and_then(|claim| claim.annotation(image::RECORD));
    let has_run = |pod: &&Pod| pod_status::is_ready(pod) || pod_status::has_started(pod);
    let Some(pod) = observed.pods_of(member).into_iter().find(has_run) else {
        return record.filter(|_| member.initialized).map(String::from);
    };
    let given = given(deployment, member, members, pod);
    Some(match record {
        _ if image::is_build_of(&given, deployment.image()) => images.of(member),
        Some(record) if image::is_build_of(record, &given) => record.into(),
        _ => given,
    })
}

/// Finds out the versions of images, and keeps them in the status.
struct Identifier<'a> {
    deployment: &'a Deployment<'a>,
    observed: &'a Observed,
    pass: &'a Pass<'a>,
    /// The names of the id pods that are still needed.
    id_pods: Vec<String>,
    /// What is known of the images in use.
    builds: Vec<Build>,
}

impl Identifier<'_> {
    /// `old` has each image that members had, with a pod that runs it if there is one.
    fn judge(
        &mut self,
        step: &str,
        old: &BTreeMap<&str, Option<&Pod>>,
        plan: &mut Plan,
    ) -> Pending {
        let (approvals, wanted) = (Approvals::of(self.deployment.parent), self.deployment.image());
        // An id pod could take the room that a forced upgrade needs for its own pods.
        let is_forced = approvals.covers(step);
        let mut identify = |image: &str, pod: Option<&Pod>| match self.known(image) {
            Some(build) => Ok(build),
            None if is_forced => Err(Wait::new("it is not asked")),
            None => Err(self.ask(image, pod, plan)),
        };
        let next = identify(wanted, None);
        let old: Vec<_> = old.iter().map(|(image, pod)| identify(image, *pod)).collect();

        let refusal = old.iter().flatten().find_map(|old| old.refuses(next.as_ref().ok()?));
        if let Some(why) = refusal {
            return Some(("UpgradeNotAllowed", format!("{why}. Change spec.image")));
        }
        let known = [next].into_iter().chain(old).try_for_each(|build| build.map(drop));
        let why = approvals.hold(step, known).err()?;
        plan.requeue_after(POLL_WHILE_HELD);
        Some(("CheckingVersion", format!("The upgrade waits: {why}")))
    }

    fn known(&mut self, image: &str) -> Option<Build> {
        let stored = self.stored().find(|build| image::is_build_of(image, &build.image));
        let build = stored.or_else(|| Build::official(image))?;
        self.builds.push(build.clone());
        Some(build)
    }

    fn stored(&self) -> impl Iterator<Item = Build> {
        let entries = report::status(self.deployment.parent)[BUILDS].as_array();
        let builds = entries.into_iter().flatten().filter_map(|it| Build::deserialize(it).ok());
        builds.filter(|build| build.series().is_some())
    }

    /// An answer counts once a later pass has read it from the status, as the pin of a tag does.
    fn ask(&mut self, image: &str, member: Option<&Pod>, plan: &mut Plan) -> Wait {
        let mut ask = || -> Progress {
            let pod = match member {
                Some(pod) => pod.clone(),
                None => self.id_pod(image, plan)?,
            };
            let about = self.pass.query(&ABOUT, &pod, &Login::of(self.deployment, &pod));
            let about = about.map_err(|why| Wait::new(format!("{}: {why}", pod.name())))?;
            let build = Build {
                image: image.into(),
                image_id: image::image_id(&pod).map(String::from),
                arangodb_version: about.version,
                enterprise: about.enterprise,
            };
            let unreadable = format!("{:?} is no version", build.arangodb_version);
            require(build.series().is_some(), unreadable)?;
            self.builds.push(build);
            Ok(())
        };
        match ask() {
            Ok(()) => Wait::new(format!("the version of {image} is being recorded")),
            Err(why) => Wait::new(format!("the version of {image} is not known: {why}")),
        }
    }

    /// The image's id pod, once that is ready.
    fn id_pod(&mut self, image: &str, plan: &mut Plan) -> Progress<Pod> {
        let name = id_pod::name(self.deployment, image);
        let Some(pod) = self.observed.pods.iter().find(|pod| pod.name() == name) else {
            let object = id_pod::object(self.deployment, image);
            plan.child::<Pod>(&name, object).create_only().independent();
            let failure = self.pass.failures().into_iter().find(|failure| failure.name == name);
            return Err(Wait::new(match failure {
                Some(failure) => format!("pod {name} cannot be created: {}", failure.message),
                None => format!("pod {name} is not ready"),
            }));
        };
        if !pod_status::has_ended(pod) || !observed::has_lived(pod, MIN_ID_POD_AGE, self.pass, plan)
        {
            self.id_pods.push(name.clone());
        }
        require(pod_status::is_ready(pod), format!("pod {name} is not ready"))?;
        Ok(pod.clone())
    }

    /// Deletes the id pods that have served, and forgets images that are not in use, because a tag
    /// may have moved by the time that it is used again.
    fn finish(mut self, is_upgrading: bool, plan: &mut Plan) {
        for pod in self.observed.pods.iter().filter(|pod| self.observed.is_child(pod)) {
            let is_needed = self.id_pods.iter().any(|name| name == pod.name());
            if pod.label("role") == Some(id_pod::ROLE) && !is_needed && !pod.is_deleting() {
                plan.delete(pod.target()).independent();
            }
        }
        let wanted = self.deployment.image();
        if is_upgrading {
            let current = self.builds.iter().find(|build| build.image == wanted);
            plan.status(json!({ "current-image": current }));
        } else {
            self.builds = self.stored().filter(|build| build.image == wanted).collect();
        }
        let mut seen = BTreeSet::new();
        self.builds.retain(|build| seen.insert(build.image.clone()));
        plan.status(json!({ BUILDS: (!self.builds.is_empty()).then_some(&self.builds) }));
    }
}
