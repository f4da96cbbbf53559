//! The password of the user `root`.
//!
//! A single server, or the first coordinator of a cluster, creates `root` when it finds no such
//! user, with the password in [`VARIABLE`]. So a new database never has an empty one. Any other
//! gets its password by an action, and a login confirms it.
//!
//! The module records the password in force in a Secret of its own, and marks the claims whose
//! data has that password. Both outlive the deployment. A digest on the claims would need no second
//! Secret, but would let whoever can read claims test guesses.

use k8s::api::core::v1::{PersistentVolumeClaim, Pod, Secret};
use kubegraft_sdk::database::{Progress, Wait};
use kubegraft_sdk::prelude::*;
use sha2::{Digest, Sha256};

use crate::calls::{HAS_PASSWORD, PasswordSource, SET_PASSWORD};
use crate::client::Login;
use crate::deployment::Deployment;
use crate::member::Member;
use crate::observed::Observed;
use crate::pod_status;
use crate::report::{self, POLL, POLL_WHILE_HELD};
use crate::secret_store::{SecretStore, value};
use crate::spec::Spec;

pub const VARIABLE: &str = "ARANGODB_DEFAULT_ROOT_PASSWORD";
/// The key of the password, in the user's Secret and in the record.
pub const KEY: &str = "password";
/// On a claim: the database's root password is the recorded one.
pub const MARK: &str = "kubegraft.dev/has-root-password";
/// On the deployment: the `resourceVersion` of a Secret whose password the user has set by hand.
pub const CONFIRMATION: &str = "kubegraft.dev/confirm-root-password";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PasswordState {
    /// The database is new, and gets no claims or pods until its password is recorded.
    Recording,
    /// The database is new, and gets no pods until it has marked claims.
    Marking,
    /// The database has the recorded password, or gets it when it first starts.
    Set,
    /// The password may be the empty one.
    Unknown,
}

impl PasswordState {
    pub fn holds_pods(self) -> bool {
        matches!(self, Self::Recording | Self::Marking)
    }

    pub fn marks_claims(self) -> bool {
        matches!(self, Self::Marking | Self::Set)
    }
}

pub struct RootPassword {
    pub state: PasswordState,
    /// Why the password that the spec asks for is not in force, and what to do about it.
    pub fault: Option<String>,
    /// The server to tell the password, and where to find that.
    change: Option<(CallTarget, PasswordSource)>,
}

impl RootPassword {
    fn new(state: PasswordState, fault: Option<String>) -> Self {
        Self { state, fault, change: None }
    }

    /// This goes at the end of the plan, because the entries after an action may have to wait.
    pub fn send(&self, plan: &mut Plan) {
        if let Some((server, source)) = &self.change {
            plan.act(&SET_PASSWORD, server.clone(), source);
        }
    }
}

pub fn record_name(deployment: &Deployment) -> String {
    format!("{}-root-password-record", deployment.name())
}

pub fn plan(
    members: &[Member],
    observed: &Observed,
    store: &mut SecretStore,
    plan: &mut Plan,
) -> Result<RootPassword> {
    let deployment = store.deployment;
    let spec = &deployment.spec;
    if spec.jwt_secret().is_none() {
        let fault = spec.root_password_secret().map(|_| {
            "The root password has no effect, because spec.auth.jwtSecretName is None. \
             Set spec.bootstrap.passwordSecretNames.root to None as well"
                .to_owned()
        });
        return Ok(RootPassword::new(PasswordState::Unknown, fault));
    }
    let record = store.get(&record_name(deployment))?;
    let recorded = record.as_ref().and_then(password_in);
    let in_force = recorded.filter(|_| claims_are_marked(members, observed));
    let is_new = is_new(spec, members, observed);
    let state = if in_force.is_some() { PasswordState::Set } else { PasswordState::Unknown };
    let Some(name) = spec.root_password_secret() else {
        return Ok(RootPassword::new(state, None));
    };
    let state = if is_new { PasswordState::Recording } else { state };
    // A new database has no pods yet, which keeps it from being Ready.
    let waiting = |message: String| RootPassword::new(state, (!is_new).then_some(message));
    // kube-arangodb sets the password once, so its Secret may have been deleted or changed since.
    // Following that Secret unasked would lock out whoever has the password that is in use.
    let is_inherited = !is_new && in_force.is_none() && noted_digest(deployment).is_string();

    let Some(secret) = store.get(name)? else {
        if is_inherited {
            plan.requeue_after(POLL_WHILE_HELD);
            return Ok(waiting(inherited_advice(name, "is missing")));
        }
        let password = in_force.map_or_else(|| store.random_text("root password"), String::from);
        store.create(name, &[("username", "root"), (KEY, &password)], plan);
        return Ok(waiting(format!("Secret {name} is being created")));
    };
    let Some(wanted) = password_in(&secret) else {
        let fault = format!("Secret {name} must have the root password under `{KEY}`, as text");
        return Ok(RootPassword::new(state, Some(fault)));
    };
    let confirmation = deployment.parent.annotation(CONFIRMATION);
    if in_force == Some(wanted) {
        if confirmation.is_some() {
            let patch = json!({ "metadata": { "annotations": { CONFIRMATION: null } } });
            plan.patch(deployment.parent.target(), patch).independent();
        }
        return Ok(RootPassword::new(state, None));
    }

    let version = secret.metadata.resource_version.as_deref().unwrap_or_default();
    let is_confirmed = confirmation == Some(version)
        || (in_force.is_none() && was_set_by_kube_arangodb(deployment, wanted));
    if !is_new && !is_confirmed {
        let tried = server(deployment, members, observed).and_then(|pod| {
            let (login, key) = (Login::of(deployment, pod), KEY.into());
            let source =
                PasswordSource { login, secret: name.into(), key, version: version.into() };
            let is_set = store.pass.query(&HAS_PASSWORD, pod, &source)?;
            Ok((!is_set).then(|| (CallTarget::pod(pod.name()), source)))
        });
        match tried {
            Ok(None) => {}
            Ok(Some(_)) if is_inherited => {
                plan.requeue_after(POLL_WHILE_HELD);
                return Ok(waiting(inherited_advice(name, "has another one")));
            }
            Ok(change) => {
                plan.requeue_after(POLL);
                let setting = waiting(format!("The password in Secret {name} is being set"));
                return Ok(RootPassword { change, ..setting });
            }
            Err(why) => {
                plan.requeue_after(POLL_WHILE_HELD);
                return Ok(waiting(instructions(deployment, name, version, &why)));
            }
        }
    }
    if recorded != Some(wanted) {
        store.apply_retained(&record_name(deployment), &[(KEY, wanted)], plan);
        return Ok(waiting(format!("The password in Secret {name} is being recorded")));
    }
    Ok(RootPassword::new(if is_new { PasswordState::Marking } else { PasswordState::Set }, None))
}

/// A pod that takes clients' requests.
fn server<'a>(
    deployment: &Deployment,
    members: &[Member],
    observed: &'a Observed,
) -> Progress<&'a Pod> {
    let serving = members.iter().filter(|it| it.group == deployment.spec.serving_group());
    let mut pods = serving.flat_map(|member| observed.pods_of(member));
    pods.find(|pod| pod_status::is_ready(pod)).ok_or_else(|| Wait::new("no server is ready"))
}

/// Whether the members have claims, and all of those are marked.
pub fn claims_are_marked(members: &[Member], observed: &Observed) -> bool {
    let is_marked = |claim: &PersistentVolumeClaim| claim.annotation(MARK).is_some();
    let mut claims = members.iter().filter_map(|member| observed.claim_of(member)).peekable();
    claims.peek().is_some() && claims.all(is_marked)
}

/// The password, if an environment variable can hold it.
fn password_in(secret: &Secret) -> Option<&str> {
    let text = str::from_utf8(value(secret, KEY)).ok()?;
    (!text.trim().is_empty() && !text.contains('\0')).then_some(text)
}

/// Whether the first start is still to come, and will take its password from the module.
fn is_new(spec: &Spec, members: &[Member], observed: &Observed) -> bool {
    let has_begun = |member: &Member| {
        member.initialized
            || observed.claim_of(member).is_some()
            || !observed.pods_of(member).is_empty()
    };
    let mut templates =
        spec.groups().filter_map(|group| spec.servers(group).volume_claim_template.as_ref());
    let may_bring_data = templates.any(|template| {
        ["dataSource", "dataSourceRef", "volumeName"]
            .iter()
            .any(|field| template.spec.contains_key(*field))
    });
    let servers = spec.servers(spec.serving_group());
    let is_overridden = servers.envs.iter().any(|env| env.name == VARIABLE)
        || servers.args.iter().any(|arg| arg.contains("--database.password"));
    !members.iter().any(has_begun) && !may_bring_data && !is_overridden
}

/// kube-arangodb notes a digest of the password in the status once it has set it.
fn noted_digest<'a>(deployment: &Deployment<'a>) -> &'a Value {
    &report::status(deployment.parent)["secret-hashes"]["users"]["root"]
}

fn was_set_by_kube_arangodb(deployment: &Deployment, password: &str) -> bool {
    let digest: String =
        Sha256::digest(password).iter().map(|byte| format!("{byte:02x}")).collect();
    *noted_digest(deployment) == digest
}

fn inherited_advice(secret: &str, fault: &str) -> String {
    format!(
        "The root password dates from kube-arangodb and is left alone, but Secret {secret} {fault}. \
         Put the password that is in use under `{KEY}` there, or set \
         spec.bootstrap.passwordSecretNames.root to None"
    )
}

fn instructions(deployment: &Deployment, secret: &str, version: &str, why: &Wait) -> String {
    format!(
        "The database is not known to have the root password in Secret {secret}, and cannot be \
         asked: {why}. If that lasts, set it in arangosh with \
         require(\"@arangodb/users\").update(\"root\", PASSWORD), then confirm it: \
         kubectl annotate arangodeployment {} -n {} --overwrite {CONFIRMATION}={version}",
        deployment.name(),
        deployment.parent.namespace(),
    )
}
