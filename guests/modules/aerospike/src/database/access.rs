//! Puts `aerospikeAccessControl` in force: the admin's password, the users and the roles.
//!
//! Users and roles can be read back, and passwords cannot. So an annotation says which versions of
//! the Secrets were applied. Only names that a spec once had are ever dropped.

use std::collections::BTreeSet;

use k8s::api::core::v1::Secret;
use kubegraft_sdk::prelude::*;

use super::orders::Orders;
use super::pause::Pause;
use super::survey::{Server, Survey};
use crate::json::{items, repeated, text};
use crate::live::Live;
use crate::parent::AerospikeCluster;
use crate::password::{self, APPLIED};
use crate::server::accounts::{PRIVILEGES, Rights, encode_privilege, plain_address};
use crate::server::calls::{ACCOUNTS, DROP_ROLE, DROP_USER, NewUser, SET_ROLE, SET_USER};
use crate::server::login::ADMIN;
use crate::spec::{AccessControl, Role, User};

pub const NOT_APPLIED: &str = "AccessControlNotApplied";
/// What may be in the database and is not in the status yet. It is written before the first change.
pub const UNDER_WAY: &str = "kubegraft.dev/aerospike-accounts";
const BEING_SET: &str = "the users and roles are being set";

/// The names that the module answers for.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Managed {
    users: BTreeSet<String>,
    roles: BTreeSet<String>,
    /// Oldest first.
    pub admin_secrets: Vec<String>,
}

impl Managed {
    /// Those of a spec or a status.
    pub fn of(spec: &Value) -> Self {
        let list = |key: &str| items(&spec["aerospikeAccessControl"][key]).iter();
        let names = |key: &str| list(key).map(|each| text(&each["name"]).to_owned()).collect();
        let admins = list("users").filter(|user| user["name"] == ADMIN);
        let admin_secrets = admins.filter_map(|user| Some(user["secretName"].as_str()?.into()));
        Self {
            users: names("users"),
            roles: names("roles"),
            admin_secrets: admin_secrets.collect(),
        }
    }

    /// Those that are in force, or may be.
    pub fn known(parent: &AerospikeCluster) -> Self {
        let noted = parent.annotation(UNDER_WAY).and_then(|json| serde_json::from_str(json).ok());
        Self::of(parent.status.as_ref().unwrap_or(&Value::Null)).with(&noted.unwrap_or_default())
    }

    pub fn with(mut self, other: &Self) -> Self {
        self.users.extend(other.users.iter().cloned());
        self.roles.extend(other.roles.iter().cloned());
        for secret in &other.admin_secrets {
            if !self.admin_secrets.contains(secret) {
                self.admin_secrets.push(secret.clone());
            }
        }
        self
    }
}

/// An access control that can be applied.
pub struct Wanted<'a> {
    parent: &'a AerospikeCluster,
    control: &'a AccessControl,
    /// The value of [`APPLIED`] once these passwords are set.
    stamp: String,
}

impl<'a> Wanted<'a> {
    pub fn of(
        parent: &'a AerospikeCluster,
        live: &Live<'a>,
        pass: &Pass,
    ) -> Result<Option<Self>, Pause> {
        let Some(control) = &live.cluster.spec.aerospike_access_control else { return Ok(None) };
        check(control).map_err(|why| Pause::stuck(format!("aerospikeAccessControl: {why}")))?;
        // A list holds only metadata, so the pass never sees a password.
        let secrets: Vec<Secret> = pass.list(&Selector::all()).map_err(Pause::stuck)?;
        let mut versions = BTreeMap::new();
        for User { name, secret_name, .. } in &control.users {
            let secret = secrets.iter().find(|secret| secret.name() == secret_name).ok_or_else(|| {
                Pause::stuck(format!(
                    "user {name} has no password; create Secret {secret_name} with the key password"
                ))
            })?;
            versions.insert(name, (secret.uid(), &secret.metadata.resource_version));
        }
        Ok(Some(Self { parent, control, stamp: password::stamp(parent, &digest(&versions)) }))
    }

    /// Succeeds once the database has exactly these users and roles, apart from other people's.
    pub fn apply(&self, survey: &Survey, pass: &Pass, orders: &mut Orders) -> Result<(), Pause> {
        let (parent, Some(server)) = (self.parent, survey.servers.first()) else {
            return Err(Pause::stuck("no server runs"));
        };
        let found = pass.query(&ACCOUNTS, CallTarget::pod(&server.name), &server.login);
        let found =
            found.map_err(|why| Pause::stuck(format!("the users cannot be read: {why}")))?;
        self.note_intent(orders)?;

        let (known, wanted) = (Managed::known(parent), Managed::of(&parent.spec));
        let sets_passwords = parent.annotation(APPLIED) != Some(&self.stamp);
        if sets_passwords && password::was_changed(parent) {
            self.note_change(orders)?;
        }
        for name in known.roles.difference(&wanted.roles).filter(|name| !is_built_in(name)) {
            if found.roles.contains_key(name) {
                orders.give(DROP_ROLE, server, name.clone());
            }
        }
        for role in &self.control.roles {
            if found.roles.get(&role.name) != Some(&rights(role)) {
                orders.give(SET_ROLE, server, (role.name.clone(), rights(role)));
            }
        }
        for name in
            known.users.difference(&wanted.users).filter(|name| found.users.contains_key(*name))
        {
            orders.give(DROP_USER, server, name.clone());
        }
        // The admin goes last, so that the logins for the others need one try.
        let mut users: Vec<_> = self.control.users.iter().collect();
        users.sort_by_key(|user| user.name == ADMIN);
        for user in users {
            if sets_passwords
                || found.users.get(&user.name) != Some(&user.roles.iter().cloned().collect())
            {
                set_user(user, server, orders);
            }
        }
        if !orders.is_empty() {
            orders.note(parent, APPLIED, Some(&self.stamp));
            return Err(Pause::busy(BEING_SET));
        }
        if Managed::of(parent.status.as_ref().unwrap_or(&Value::Null)) == wanted {
            orders.note(parent, UNDER_WAY, None);
        }
        Ok(())
    }

    /// Waits until the old stamp is gone. With it, a change that is half done and then taken back
    /// would look as if it had never begun.
    fn note_change(&self, orders: &mut Orders) -> Result<(), Pause> {
        let changing = password::stamp(self.parent, "changing");
        if self.parent.annotation(APPLIED) == Some(changing.as_str()) {
            return Ok(());
        }
        orders.note(self.parent, APPLIED, Some(&changing));
        Err(Pause::busy(BEING_SET))
    }

    /// Waits until the names and the admin's Secret are stored, so that no crash can orphan them.
    fn note_intent(&self, orders: &mut Orders) -> Result<(), Pause> {
        let all = Managed::known(self.parent).with(&Managed::of(&self.parent.spec));
        if all == Managed::known(self.parent) {
            return Ok(());
        }
        orders.note(self.parent, UNDER_WAY, Some(&json!(all).to_string()));
        Err(Pause::busy(BEING_SET))
    }
}

/// Closes a server that has just got security, without waiting for the other pods. Until then its
/// admin also lacks the role that a quiesce needs.
pub fn replace_default_password(
    parent: &AerospikeCluster,
    live: &Live,
    survey: &Survey,
    pass: &Pass,
    orders: &mut Orders,
) -> Result<(), Pause> {
    let open = survey.servers.iter().find(|server| server.node.has_default_password);
    let Some(server) = open else { return Ok(()) };
    let Some(wanted) = Wanted::of(parent, live, pass)? else { return Ok(()) };
    wanted.note_intent(orders)?;
    for admin in wanted.control.users.iter().filter(|user| user.name == ADMIN) {
        set_user(
            &User { roles: ADMIN_ROLES.map(Into::into).into(), ..admin.clone() },
            server,
            orders,
        );
    }
    Err(Pause::busy("the admin password is being set"))
}

const ADMIN_ROLES: [&str; 2] = ["sys-admin", "user-admin"];

fn set_user(user: &User, server: &Server, orders: &mut Orders) {
    let (name, secret) = (user.name.clone(), user.secret_name.clone());
    orders.give(
        SET_USER,
        server,
        NewUser { name, secret, roles: user.roles.iter().cloned().collect() },
    );
}

fn is_built_in(role: &str) -> bool {
    PRIVILEGES.iter().any(|(_, name)| *name == role)
}

fn rights(role: &Role) -> Rights {
    Rights {
        privileges: role.privileges.iter().cloned().collect(),
        whitelist: role.whitelist.iter().map(|address| plain_address(address)).collect(),
        read_quota: role.read_quota,
        write_quota: role.write_quota,
    }
}

fn check(control: &AccessControl) -> Result<(), String> {
    let (users, roles) = (&control.users, &control.roles);
    let is_admin = |user: &User| {
        user.name == ADMIN
            && ADMIN_ROLES.iter().all(|role| user.roles.iter().any(|own| own == role))
    };
    if !users.iter().any(is_admin) {
        return Err("add the user admin, with the roles sys-admin and user-admin".into());
    }
    let user_names = || users.iter().map(|user| &user.name);
    let role_names = || roles.iter().map(|role| &role.name);
    if let Some(name) = repeated(user_names()).or(repeated(role_names())) {
        return Err(format!("{name:?} is listed twice"));
    }
    let is_bad = |name: &&String| !(1..=63).contains(&name.len()) || name.contains([':', ';']);
    if let Some(name) = user_names().chain(role_names()).find(is_bad) {
        return Err(format!("the name {name:?} must have 1 to 63 bytes, and no ':' or ';'"));
    }
    for Role { name, privileges, .. } in roles {
        if is_built_in(name) {
            return Err(format!("every server has the role {name}; choose another name"));
        }
        for privilege in privileges {
            encode_privilege(privilege).map_err(|why| format!("role {name}: {why}"))?;
        }
    }
    for User { name, secret_name, roles } in users {
        if secret_name.is_empty() {
            return Err(format!("user {name} needs a secretName"));
        }
        let is_known = |role: &&String| is_built_in(role) || role_names().any(|name| name == *role);
        if let Some(role) = roles.iter().find(|role| !is_known(role)) {
            return Err(format!("user {name} has the role {role:?}, which roles does not list"));
        }
    }
    Ok(())
}
