//! A server's users and roles: reading them, and bringing one in line.

use std::collections::BTreeSet;
use std::io::{Read, Write};

use kubegraft_sdk::prelude::*;

use super::login::{ADMIN, Session};
use super::wire::{Fields, Wire, number, take};

mod command {
    pub const CREATE_USER: u8 = 1;
    pub const DROP_USER: u8 = 2;
    pub const SET_PASSWORD: u8 = 3;
    pub const CHANGE_PASSWORD: u8 = 4;
    pub const GRANT_ROLES: u8 = 5;
    pub const REVOKE_ROLES: u8 = 6;
    pub const QUERY_USERS: u8 = 9;
    pub const CREATE_ROLE: u8 = 10;
    pub const DROP_ROLE: u8 = 11;
    pub const GRANT_PRIVILEGES: u8 = 12;
    pub const REVOKE_PRIVILEGES: u8 = 13;
    pub const SET_WHITELIST: u8 = 14;
    pub const SET_QUOTAS: u8 = 15;
    pub const QUERY_ROLES: u8 = 16;
}

mod field {
    pub const USER: u8 = 0;
    pub const PASSWORD: u8 = 1;
    pub const OLD_PASSWORD: u8 = 2;
    pub const ROLES: u8 = 10;
    pub const ROLE: u8 = 11;
    pub const PRIVILEGES: u8 = 12;
    pub const WHITELIST: u8 = 13;
    pub const READ_QUOTA: u8 = 14;
    pub const WRITE_QUOTA: u8 = 15;
}

/// The privileges by their codes. Each is also the name of a role that every server has.
pub const PRIVILEGES: [(u8, &str); 10] = [
    (0, "user-admin"),
    (1, "sys-admin"),
    (2, "data-admin"),
    (3, "udf-admin"),
    (4, "sindex-admin"),
    (10, "read"),
    (11, "read-write"),
    (12, "read-write-udf"),
    (13, "write"),
    (14, "truncate"),
];

/// From this code on, a privilege can be limited to a namespace and a set.
const FIRST_SCOPED: u8 = 10;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Accounts {
    /// Each user's roles.
    pub users: BTreeMap<String, BTreeSet<String>>,
    pub roles: BTreeMap<String, Rights>,
}

/// What a role allows.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Rights {
    /// Each is `NAME`, `NAME.NAMESPACE` or `NAME.NAMESPACE.SET`.
    pub privileges: BTreeSet<String>,
    pub whitelist: BTreeSet<String>,
    pub read_quota: u32,
    pub write_quota: u32,
}

/// A single address without its prefix length, which says nothing.
pub fn plain_address(address: &str) -> String {
    let whole = if address.contains(':') { "/128" } else { "/32" };
    address.strip_suffix(whole).unwrap_or(address).into()
}

impl Accounts {
    pub fn read(wire: &mut Wire<impl Read + Write>) -> Result<Self, CallError> {
        let mut accounts = Self::default();
        for fields in wire.list(command::QUERY_USERS)? {
            let roles = decode_list(&fields, field::ROLES, short_text)?;
            accounts.users.insert(text(&fields, field::USER), roles);
        }
        for fields in wire.list(command::QUERY_ROLES)? {
            let quota = |id| fields.get(&id).map_or(Ok(0), |bytes| number(bytes));
            let whitelist = text(&fields, field::WHITELIST);
            let whitelist = whitelist.split(',').filter(|address| !address.is_empty());
            let rights = Rights {
                privileges: decode_list(&fields, field::PRIVILEGES, decode_privilege)?,
                whitelist: whitelist.map(plain_address).collect(),
                read_quota: quota(field::READ_QUOTA)?,
                write_quota: quota(field::WRITE_QUOTA)?,
            };
            accounts.roles.insert(text(&fields, field::ROLE), rights);
        }
        Ok(accounts)
    }
}

pub fn set_user(
    session: &mut Session<impl Read + Write>,
    name: &str,
    roles: &BTreeSet<String>,
    credential: &str,
) -> Result<(), CallError> {
    let wire = &mut session.wire;
    let (user, password) =
        ((field::USER, name.as_bytes()), (field::PASSWORD, credential.as_bytes()));
    let Some(had) = Accounts::read(wire)?.users.remove(name) else {
        let roles = encode_list(roles, encode_text)?;
        return wire.admin(command::CREATE_USER, &[user, password, (field::ROLES, &roles)]);
    };
    for (command, roles) in
        [(command::GRANT_ROLES, roles - &had), (command::REVOKE_ROLES, &had - roles)]
    {
        if !roles.is_empty() {
            wire.admin(command, &[user, (field::ROLES, &encode_list(&roles, encode_text)?)])?;
        }
    }
    match session.credential.as_deref().filter(|_| name == ADMIN) {
        Some(old) if old == credential => Ok(()),
        Some(old) => {
            let old = (field::OLD_PASSWORD, old.as_bytes());
            wire.admin(command::CHANGE_PASSWORD, &[user, old, password])
        }
        None => wire.admin(command::SET_PASSWORD, &[user, password]),
    }
}

pub fn set_role(
    wire: &mut Wire<impl Read + Write>,
    name: &str,
    rights: &Rights,
) -> Result<(), CallError> {
    let role = (field::ROLE, name.as_bytes());
    let addresses = Vec::from_iter(rights.whitelist.iter().cloned()).join(",");
    let whitelist = (!addresses.is_empty()).then_some((field::WHITELIST, addresses.as_bytes()));
    let (read, write) = (rights.read_quota.to_be_bytes(), rights.write_quota.to_be_bytes());
    let quotas = [(field::READ_QUOTA, &read[..]), (field::WRITE_QUOTA, &write[..])];

    let Some(had) = Accounts::read(wire)?.roles.remove(name) else {
        let privileges = encode_list(&rights.privileges, encode_privilege)?;
        let mut fields = vec![role];
        fields.extend((privileges[0] > 0).then_some((field::PRIVILEGES, &privileges[..])));
        fields.extend(whitelist);
        fields.extend(quotas.into_iter().filter(|(_, quota)| *quota != [0; 4]));
        return wire.admin(command::CREATE_ROLE, &fields);
    };
    for (command, privileges) in [
        (command::GRANT_PRIVILEGES, &rights.privileges - &had.privileges),
        (command::REVOKE_PRIVILEGES, &had.privileges - &rights.privileges),
    ] {
        if !privileges.is_empty() {
            let privileges = encode_list(&privileges, encode_privilege)?;
            wire.admin(command, &[role, (field::PRIVILEGES, &privileges)])?;
        }
    }
    if had.whitelist != rights.whitelist {
        wire.admin(command::SET_WHITELIST, &Vec::from_iter([role].into_iter().chain(whitelist)))?;
    }
    if (had.read_quota, had.write_quota) != (rights.read_quota, rights.write_quota) {
        wire.admin(command::SET_QUOTAS, &[role, quotas[0], quotas[1]])?;
    }
    Ok(())
}

pub fn drop_user(wire: &mut Wire<impl Read + Write>, name: &str) -> Result<(), CallError> {
    if !Accounts::read(wire)?.users.contains_key(name) {
        return Ok(());
    }
    wire.admin(command::DROP_USER, &[(field::USER, name.as_bytes())])
}

pub fn drop_role(wire: &mut Wire<impl Read + Write>, name: &str) -> Result<(), CallError> {
    if !Accounts::read(wire)?.roles.contains_key(name) {
        return Ok(());
    }
    wire.admin(command::DROP_ROLE, &[(field::ROLE, name.as_bytes())])
}

fn text(fields: &Fields, id: u8) -> String {
    String::from_utf8_lossy(fields.get(&id).map_or(&[], Vec::as_slice)).into_owned()
}

fn short_text(rest: &mut &[u8]) -> Result<String, CallError> {
    let length = take(rest, 1)?[0];
    Ok(String::from_utf8_lossy(take(rest, length.into())?).into_owned())
}

fn decode_list(
    fields: &Fields,
    id: u8,
    item: fn(&mut &[u8]) -> Result<String, CallError>,
) -> Result<BTreeSet<String>, CallError> {
    let Some(mut rest) = fields.get(&id).map(Vec::as_slice) else { return Ok(BTreeSet::new()) };
    (0..take(&mut rest, 1)?[0]).map(|_| item(&mut rest)).collect()
}

/// A privilege of a later server version is named by its code, so that it can be revoked.
fn decode_privilege(rest: &mut &[u8]) -> Result<String, CallError> {
    let code = take(rest, 1)?[0];
    let known = PRIVILEGES.iter().find(|(known, _)| *known == code);
    let mut parts = vec![known.map_or_else(|| code.to_string(), |(_, name)| (*name).into())];
    if code >= FIRST_SCOPED {
        parts.extend([short_text(rest)?, short_text(rest)?]);
    }
    parts.retain(|part| !part.is_empty());
    Ok(parts.join("."))
}

fn encode_text(text: &str) -> Result<Vec<u8>, CallError> {
    let length = u8::try_from(text.len()).map_err(|_| failed(format!("{text:?} is too long")))?;
    Ok([&[length], text.as_bytes()].concat())
}

fn encode_list(
    items: &BTreeSet<String>,
    item: fn(&str) -> Result<Vec<u8>, CallError>,
) -> Result<Vec<u8>, CallError> {
    let count = u8::try_from(items.len()).map_err(|_| failed("a list has over 255 entries"))?;
    items.iter().try_fold(vec![count], |bytes, text| Ok([bytes, item(text)?].concat()))
}

pub fn encode_privilege(privilege: &str) -> Result<Vec<u8>, CallError> {
    let parts: Vec<_> = privilege.splitn(3, '.').collect();
    let known = PRIVILEGES.iter().find(|(_, name)| *name == parts[0]).map(|(code, _)| *code);
    let scope = |at: usize| encode_text(parts.get(at).unwrap_or(&""));
    match known.or(parts[0].parse().ok()).filter(|_| !parts.contains(&"")) {
        Some(code) if code >= FIRST_SCOPED => Ok([vec![code], scope(1)?, scope(2)?].concat()),
        Some(code) if parts.len() == 1 => Ok(vec![code]),
        Some(_) => Err(failed(format!("the privilege {} cannot have a namespace", parts[0]))),
        None => {
            Err(failed(format!("{privilege:?} is not a privilege, such as read.NAMESPACE.SET")))
        }
    }
}
