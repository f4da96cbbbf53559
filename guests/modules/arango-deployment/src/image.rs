//! Keeps the members on one version when `spec.image` has a tag that moves, such as `latest`.
//!
//! One pod starts with the tag, and its node reports the digest behind it. Later pods name that
//! digest. Each claim records what its server ran, so the pin outlives pods and the deployment.

use std::collections::BTreeSet;

use k8s::api::core::v1::Pod;
use kubegraft_sdk::prelude::*;

use crate::deployment::Deployment;
use crate::member::Member;
use crate::observed::{self, Observed};
use crate::{pod_status, report};

/// On a claim: the image that its server last ran, with the digest if the tag moves. On a pod: the
/// image that it was made with.
pub const RECORD: &str = "kubegraft.dev/image";

pub struct Images<'a> {
    /// `spec.image`.
    image: &'a str,
    observed: &'a Observed,
    /// The digest that most members have, for a member that has none of its own.
    common_digest: Option<&'a str>,
    /// The pods of members that were given this image.
    pods: Vec<&'a Pod>,
}

impl<'a> Images<'a> {
    pub fn read(deployment: &'a Deployment, members: &[Member], observed: &'a Observed) -> Self {
        let image = deployment.image();
        let pods = members.iter().flat_map(|member| observed.pods_of(member));
        let pods = pods.filter(|pod| was_given(pod, image)).collect();
        let mut images = Self { image, observed, common_digest: None, pods };

        let digests: Vec<&str> =
            members.iter().filter_map(|member| images.own_digest(member)).collect();
        let count = |digest: &&str| digests.iter().filter(|other| *other == digest).count();
        // kube-arangodb gives its pods the digest alone, and notes the tag in the status.
        let inherited = &report::status(deployment.parent)["current-image"];
        let inherited = inherited["image-id"].as_str().filter(|_| inherited["image"] == image);
        images.common_digest = (digests.iter().copied().max_by_key(count))
            .or_else(|| pullable_digest(inherited?, image))
            .filter(|_| is_floating(image));
        images
    }

    /// The image for a member's next pod. Its data keeps the version that it has had.
    pub fn of(&self, member: &Member) -> String {
        match self.own_digest(member).or(self.common_digest) {
            Some(digest) => format!("{}@{digest}", self.image),
            None => self.image.into(),
        }
    }

    /// How many pods may be created now. Only one starts before the tag's digest is known.
    pub fn most_new_pods(&self) -> usize {
        // A node reports no digest for an image that came from no registry.
        let is_resolved =
            self.common_digest.is_some() || self.pods.iter().any(|pod| image_id(pod).is_some());
        if is_resolved || !is_floating(self.image) {
            usize::MAX
        } else {
            usize::from(self.pods.is_empty())
        }
    }

    /// Whether the member's pod names only the tag, and restarted in place with another version.
    pub fn has_drifted(&self, member: &Member) -> bool {
        let digests = self.recorded_digest(member).zip(self.running_digest(member));
        digests.is_some_and(|(recorded, running)| recorded != running)
    }

    /// What to do, if the members ran different versions before any was pinned.
    pub fn disagreement(&self, members: &[Member]) -> Option<String> {
        let digests: BTreeSet<&str> =
            members.iter().filter_map(|member| self.running_digest(member)).collect();
        (digests.len() > 1).then(|| {
            format!(
                "The members run {} different builds of {}. Set spec.image to the full version \
                 of the newest one",
                digests.len(),
                self.image,
            )
        })
    }

    fn pod_of(&self, member: &Member) -> Option<&'a Pod> {
        self.pods.iter().copied().find(|pod| observed::belongs_to(pod, member))
    }

    fn own_digest(&self, member: &Member) -> Option<&'a str> {
        self.recorded_digest(member).or_else(|| self.running_digest(member))
    }

    fn recorded_digest(&self, member: &Member) -> Option<&'a str> {
        let record = self.observed.claim_of(member)?.annotation(RECORD)?;
        let (tagged, digest) = record.split_once('@')?;
        (tagged == self.image && is_floating(tagged) && is_digest(digest)).then_some(digest)
    }

    fn running_digest(&self, member: &Member) -> Option<&'a str> {
        let pod = self.pod_of(member).filter(|_| is_floating(self.image))?;
        // An image may have several digests, so the one that a pod asks for outranks the report.
        pullable_digest(server_image(pod)?, self.image)
            .or_else(|| pullable_digest(image_id(pod)?, self.image))
    }
}

/// The image that all of the members' claims record, if they agree.
pub fn on_claims(members: &[Member], observed: &Observed) -> Option<String> {
    let claims = members.iter().filter_map(|member| observed.claim_of(member));
    let mut images: BTreeSet<&str> = claims.filter_map(|claim| claim.annotation(RECORD)).collect();
    images.pop_first().filter(|_| images.is_empty()).map(String::from)
}

/// Whether the image has neither a digest nor a full version, such as `3.11.8`, as its tag.
pub fn is_floating(image: &str) -> bool {
    let tag = name_and_tag(image).1;
    let numbers = tag.split(['.', '-']).take_while(|part| part.parse::<u32>().is_ok());
    !image.contains('@') && numbers.count() < 3
}

/// Whether `pinned` is `image`, with or without a digest.
pub fn is_build_of(pinned: &str, image: &str) -> bool {
    pinned == image || (is_floating(image) && unpinned(pinned) == image)
}

/// The image without the digest that pins its tag.
pub fn unpinned(image: &str) -> &str {
    image.split_once('@').map(|(tagged, _)| tagged).filter(|it| is_floating(it)).unwrap_or(image)
}

/// The digest of an image that is named by that alone, with no tag.
pub fn bare_digest(image: &str) -> Option<&str> {
    let (repository, digest) = image.split_once('@')?;
    name_and_tag(repository).1.is_empty().then_some(digest)
}

/// Whether someone has changed the server's image, as `kubectl set image` does. An admission
/// webhook changes every container alike, and does so before the pod has its first generation.
pub fn was_edited(pod: &Pod, given: &str) -> bool {
    let mut init = pod.spec.iter().flat_map(|spec| spec.init_containers.iter().flatten());
    let Some(uuid) = init.find(|container| container.name == "uuid") else { return false };
    let differs = uuid.image.as_deref() != server_image(pod);
    pod.metadata.generation.map_or(differs, |generation| generation > 1) && !was_given(pod, given)
}

/// The last part of the repository, and the tag.
fn name_and_tag(image: &str) -> (&str, &str) {
    let last = image.rsplit('/').next().unwrap_or(image);
    last.split_once(':').unwrap_or((last, ""))
}

fn is_digest(text: &str) -> bool {
    let hex = text.strip_prefix("sha256:").unwrap_or_default();
    hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The digest in `REPOSITORY@DIGEST`. An image that was imported into a node has another
/// repository, or none, and no registry knows its digest.
fn pullable_digest<'a>(reference: &'a str, image: &str) -> Option<&'a str> {
    let (repository, digest) = reference.split_once('@')?;
    (name_and_tag(repository).0 == name_and_tag(image).0 && is_digest(digest)).then_some(digest)
}

/// An admission webhook may have put a mirror's name in front of the image.
pub fn was_given(pod: &Pod, image: &str) -> bool {
    let given = server_image(pod).unwrap_or_default();
    let tagged = given.split('@').next().unwrap_or(given);
    given == image || tagged == image || tagged.ends_with(&format!("/{image}"))
}

fn server_image(pod: &Pod) -> Option<&str> {
    pod_status::server_spec(pod)?.image.as_deref()
}

pub fn image_id(pod: &Pod) -> Option<&str> {
    Some(pod_status::server(pod)?.image_id.as_str()).filter(|id| !id.is_empty())
}
