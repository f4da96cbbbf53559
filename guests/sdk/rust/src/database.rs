//! What every database's operator needs: wait until healthy, change one member at a time, and hold a
//! step for approval.
//!
//! Write the work as a series of steps that each return [`Progress`]. The first step that has to
//! wait ends the pass, and [`finish`] turns that into the outcome.
//!
//! ```
//! use k8s::api::core::v1::Pod;
//! use kubegraft_sdk::database::{self, Member, Progress, Wait};
//! use kubegraft_sdk::prelude::*;
//!
//! const SYNCED: Query<(), bool> = Query::new("synced", "Asks if it has caught up.", |call, ()| {
//!     call.port(8080).get("/synced")?.success()?.json()
//! });
//!
//! fn restart_outdated(pods: &[Pod], pass: &Pass, plan: &mut Plan) -> Progress {
//!     let answers = pass.query_all(&SYNCED, pods, &());
//!     let members: Vec<_> = (pods.iter().zip(&answers))
//!         .map(|(pod, answer)| {
//!             let member = Member::new(pod.name(), pod);
//!             member.check(answer, |synced| database::require(*synced, "it is catching up"))
//!         })
//!         .collect();
//!     let is_outdated = |pod: &&Pod| pod.label("version") != Some("2");
//!     if let Some(pod) = database::one_at_a_time(&members, is_outdated)? {
//!         plan.delete(pod.target());
//!         return Err(Wait::new(format!("restarting {}", pod.name())));
//!     }
//!     database::wait_until_healthy(&members)
//! }
//! ```

use std::fmt;
use std::time::Duration;

use serde_json::json;

use crate::{CallError, Object, Outcome, Plan};

/// The annotation on a parent in which a user names, with commas, the steps that they approve.
pub const APPROVE_REMOVAL: &str = "kubegraft.dev/approve-removal";

/// No watch reports a change inside a database, so a pass that waits for one asks again this soon.
const POLL: Duration = Duration::from_secs(1);

/// The result of a step: it is complete, or the work waits here.
pub type Progress<T = ()> = Result<T, Wait>;

/// Why the work cannot go on yet. `?` turns a [`CallError`] into one, so that no answer never reads
/// as "safe".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wait(String);

impl Wait {
    /// The reason is shown to users.
    pub fn new(reason: impl fmt::Display) -> Self {
        Self(reason.to_string())
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<CallError> for Wait {
    fn from(error: CallError) -> Self {
        Self::new(error)
    }
}

/// Waits, with this reason, unless the condition holds.
pub fn require(condition: bool, reason: impl fmt::Display) -> Progress {
    if condition { Ok(()) } else { Err(Wait::new(reason)) }
}

/// The outcome of a pass. One that waits prunes nothing, and is followed by another in a second.
pub fn finish(progress: Progress, plan: &mut Plan) -> Outcome {
    let Err(Wait(reason)) = progress else { return Outcome::Done };
    plan.requeue_after(POLL);
    Outcome::Waiting(reason)
}

/// One server of a database, and whether it is healthy. `T` is what the module knows of it.
#[derive(Clone, Debug)]
pub struct Member<T> {
    /// Its name in messages.
    pub name: String,
    /// What the module knows of it.
    pub value: T,
    /// `None` until something has been checked. Such a member does not count as healthy.
    health: Option<Progress>,
}

impl<T> Member<T> {
    /// A member of which nothing has been checked yet.
    pub fn new(name: impl Into<String>, value: T) -> Self {
        Self { name: name.into(), value, health: None }
    }

    /// Adds one finding. A member is healthy if all its findings are, and the first other one says why
    /// it is not.
    pub fn with_health(self, finding: Progress) -> Self {
        Self { health: Some(self.health.unwrap_or(Ok(())).and(finding)), ..self }
    }

    /// Adds a finding about the answer to a query. With no answer, the member is not healthy.
    pub fn check<R>(
        self,
        answer: &Result<R, CallError>,
        judge: impl FnOnce(&R) -> Progress,
    ) -> Self {
        self.with_health(answer.as_ref().map_err(Wait::new).and_then(judge))
    }

    /// Waits, with the member's name and the reason, unless it is healthy.
    pub fn health(&self) -> Progress {
        let health = self.health.clone().unwrap_or(Err(Wait::new("it has not been checked")));
        health.map_err(|why| Wait::new(format!("waiting for {}: {why}", self.name)))
    }
}

/// Waits for the first member that is not healthy.
pub fn wait_until_healthy<T>(members: &[Member<T>]) -> Progress {
    members.iter().try_for_each(Member::health)
}

/// The one member that may be disrupted now, or `None` if none `is_due`.
///
/// A member may go only while all the others are healthy. So a member that is due and is the only
/// unhealthy one goes first, since the change may be what mends it. Otherwise they go in order.
///
/// Give every member that should exist. One whose Pod is missing or terminating is not healthy.
pub fn one_at_a_time<T>(
    members: &[Member<T>],
    is_due: impl Fn(&T) -> bool,
) -> Progress<Option<&T>> {
    let Some(first) = members.iter().find(|member| is_due(&member.value)) else { return Ok(None) };
    let unhealthy: Vec<_> = members.iter().filter(|member| member.health().is_err()).collect();
    match unhealthy[..] {
        [] => Ok(Some(&first.value)),
        [only] if is_due(&only.value) => Ok(Some(&only.value)),
        _ => wait_until_healthy(members).map(|()| None),
    }
}

/// The steps that a user has approved with the [`APPROVE_REMOVAL`] annotation.
///
/// Name a step so that its approval cannot cover a later one: after a member that is never
/// recreated, or with a part of a UID.
pub struct Approvals<'a, P> {
    parent: &'a P,
}

impl<'a, P: Object> Approvals<'a, P> {
    /// The approvals on this parent.
    pub fn of(parent: &'a P) -> Self {
        Self { parent }
    }

    /// The names in the annotation.
    pub fn given(&self) -> Vec<&'a str> {
        let names = self.parent.annotation(APPROVE_REMOVAL).unwrap_or_default().split(',');
        names.map(str::trim).filter(|name| !name.is_empty()).collect()
    }

    /// Whether this step is approved.
    pub fn covers(&self, step: &str) -> bool {
        self.given().contains(&step)
    }

    /// The command that approves these steps.
    pub fn command(&self, steps: &[&str]) -> String {
        let (kind, name) = (P::KIND.to_lowercase(), self.parent.name());
        let namespace = match self.parent.namespace() {
            "" => String::new(),
            namespace => format!(" -n {namespace}"),
        };
        let value = shell_word(&steps.join(","));
        format!("kubectl annotate {kind} {name}{namespace} --overwrite {APPROVE_REMOVAL}={value}")
    }

    /// Lets a step go ahead if it is known to be safe, or is approved. Otherwise it waits, and the
    /// reason says how to approve it.
    pub fn hold(&self, step: &str, safety: Progress) -> Progress {
        match safety {
            Err(why) if !self.covers(step) => {
                Err(Wait::new(format!("{why}. To go ahead anyway: {}", self.command(&[step]))))
            }
            _ => Ok(()),
        }
    }

    /// Takes each name that is not `due` out of the annotation, so that it cannot approve a later
    /// step. The module needs [`patches_parent`](crate::Module::patches_parent).
    pub fn keep_only(&self, due: impl Fn(&str) -> bool, plan: &mut Plan) {
        let (kept, spent): (Vec<_>, Vec<_>) = self.given().into_iter().partition(|name| due(name));
        if !spent.is_empty() {
            let value = (!kept.is_empty()).then(|| kept.join(","));
            let patch = json!({ "metadata": { "annotations": { APPROVE_REMOVAL: value } } });
            plan.patch(self.parent.target(), patch).independent();
        }
    }
}

/// Quotes text, if need be, so that a shell takes it as it is.
fn shell_word(text: &str) -> String {
    match text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.,@/:".contains(c)) {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::ConfigMap;

    use super::*;

    /// A capital is a member that is due, and `x` is one that is not healthy.
    fn next(states: &str) -> Progress<Option<usize>> {
        let member = |(index, state): (usize, char)| {
            let health = require(!state.eq_ignore_ascii_case(&'x'), "it is down");
            Member::new(format!("m{index}"), (index, state)).with_health(health)
        };
        let members: Vec<_> = states.char_indices().map(member).collect();
        Ok(one_at_a_time(&members, |(_, state)| state.is_uppercase())?.map(|(index, _)| *index))
    }

    #[test]
    fn a_member_goes_only_while_all_the_others_are_healthy() {
        assert_eq!(next("oxo"), Ok(None));
        assert_eq!(next("oOO"), Ok(Some(1)));
        assert_eq!(next("OOX"), Ok(Some(2)));
        assert_eq!(next("OxO"), Err(Wait::new("waiting for m1: it is down")));
        assert_eq!(next("OXX"), Err(Wait::new("waiting for m1: it is down")));
    }

    #[test]
    fn no_answer_is_not_healthy() {
        let silent = Member::new("m", ()).check(&Err::<(), _>(CallError::Pending), |()| Ok(()));
        assert!(silent.with_health(Ok(())).health().is_err());
        assert!(Member::new("m", ()).health().is_err());
    }

    #[test]
    fn an_approval_covers_one_step_and_the_command_for_another_is_quoted() {
        let annotations = json!({ APPROVE_REMOVAL: "a, b" });
        let parent =
            json!({ "metadata": { "name": "p", "namespace": "n", "annotations": annotations } });
        let parent: ConfigMap = serde_json::from_value(parent).unwrap();
        let (approvals, risk) = (Approvals::of(&parent), || require(false, "it has data"));
        assert_eq!(approvals.hold("b", risk()), Ok(()));
        assert_eq!(
            approvals.hold("c;id", risk()).unwrap_err().to_string(),
            "it has data. To go ahead anyway: kubectl annotate configmap p -n n --overwrite \
             kubegraft.dev/approve-removal='c;id'"
        );
    }
}
