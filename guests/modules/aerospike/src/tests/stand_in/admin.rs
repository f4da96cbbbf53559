//! Logins, users and roles.

use std::collections::{BTreeMap, BTreeSet};

use super::cluster::Database;

/// What clients send for the password `admin`.
pub const DEFAULT_CREDENTIAL: &str = "$2a$10$7EqJtq98hPqEX7fNZaFWoO1mVO/4MLpGzsqojz6E9Gef6iXDjXdDa";
const BUILT_IN: &str = "user-admin sys-admin data-admin udf-admin sindex-admin read read-write \
    read-write-udf write truncate";

type Bytes = Vec<u8>;

pub struct User {
    pub credential: Bytes,
    pub roles: BTreeSet<String>,
}

#[derive(Default)]
pub struct Role {
    /// Each as it is sent: a code, and from 10 on a namespace and a set.
    pub privileges: BTreeSet<Bytes>,
    pub whitelist: Bytes,
    pub quotas: [u32; 2],
}

pub struct Accounts {
    pub users: BTreeMap<String, User>,
    pub roles: BTreeMap<String, Role>,
}

impl Default for Accounts {
    fn default() -> Self {
        let admin =
            User { credential: DEFAULT_CREDENTIAL.into(), roles: ["user-admin".into()].into() };
        Self { users: [("admin".into(), admin)].into(), roles: BTreeMap::new() }
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn record(result: u8, fields: &[(u8, Bytes)]) -> Bytes {
    let mut bytes = vec![0; 16];
    (bytes[1], bytes[3]) = (result, fields.len() as u8);
    for (id, data) in fields {
        bytes.extend([&(data.len() as u32 + 1).to_be_bytes()[..], &[*id], data].concat());
    }
    bytes
}

fn counted(items: Vec<Bytes>) -> Bytes {
    [vec![items.len() as u8], items.concat()].concat()
}

/// The items of a list of names or of privileges. `None` if its count does not fit its length.
fn split(list: Option<&&[u8]>, are_privileges: bool) -> Option<Vec<Bytes>> {
    let (count, mut rest) = list.map_or(Some((&0, &[][..])), |list| list.split_first())?;
    let mut items = vec![];
    for _ in 0..*count {
        let after_text = |at: usize| Some(at + 1 + usize::from(*rest.get(at)?));
        let length = match (are_privileges, rest.first()?) {
            (false, _) => after_text(0)?,
            (true, 0..10) => 1,
            (true, _) => after_text(after_text(1)?)?,
        };
        items.push(rest.split_off(..length)?.to_vec());
    }
    rest.is_empty().then_some(items)
}

/// `None` for a malformed request.
pub fn answer(
    database: &mut Database,
    pod: &str,
    session: &mut Option<String>,
    body: &[u8],
) -> Option<Bytes> {
    let (header, mut rest) = body.split_at_checked(16)?;
    let mut fields = BTreeMap::new();
    for _ in 0..header[3] {
        let length = u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?);
        let (id, data) = rest.split_off(..length as usize)?.split_first()?;
        fields.insert(*id, data);
    }
    if !rest.is_empty() {
        return None;
    }
    if !database.nodes[pod].conf.secure {
        return Some(record(52, &[]));
    }
    let (command, accounts) = (header[2], &mut database.accounts);
    if command == 0 || command == 20 {
        let name = text(fields.get(&0)?);
        let Some(user) = accounts.users.get(&name) else { return Some(record(60, &[])) };
        // The token is the credential too, which keeps sessions out of the stand-in.
        if *fields.get(if command == 0 { &5 } else { &3 })? != user.credential {
            return Some(record(65, &[]));
        }
        *session = Some(name);
        let token = [(5, user.credential.clone()), (6, 86_400u32.to_be_bytes().into())];
        return Some(record(0, if command == 0 { &[] } else { &token }));
    }
    let Some(caller) = session else { return Some(record(80, &[])) };
    if !accounts.has_role(caller, "user-admin") {
        return Some(record(81, &[]));
    }
    if let Some(records) = accounts.list(command) {
        return Some([records.concat(), record(50, &[])].concat());
    }
    let result = match command {
        1..=6 => accounts.change_user(command, &fields)?,
        _ => accounts.change_role(command, &fields)?,
    };
    database.orders.push(format!("{pod} admin {command}"));
    Some(record(result, &[]))
}

impl Accounts {
    pub fn has_role(&self, user: &str, role: &str) -> bool {
        self.users.get(user).is_some_and(|user| user.roles.contains(role))
    }

    fn list(&self, command: u8) -> Option<Vec<Bytes>> {
        let users = self.users.iter().map(|(name, user)| {
            let roles =
                user.roles.iter().map(|role| [&[role.len() as u8], role.as_bytes()].concat());
            record(0, &[(0, name.clone().into()), (10, counted(roles.collect()))])
        });
        let roles = self.roles.iter().map(|(name, role)| {
            let privileges = counted(role.privileges.iter().cloned().collect());
            let mut fields = vec![(11, name.clone().into()), (12, privileges)];
            fields.extend((!role.whitelist.is_empty()).then(|| (13, role.whitelist.clone())));
            fields.extend((14..).zip(role.quotas.map(|quota| quota.to_be_bytes().to_vec())));
            record(0, &fields)
        });
        match command {
            9 => Some(users.collect()),
            16 => Some(roles.collect()),
            _ => None,
        }
    }

    fn change_user(&mut self, command: u8, fields: &BTreeMap<u8, &[u8]>) -> Option<u8> {
        let name = text(fields.get(&0)?);
        let roles = split(fields.get(&10), false)?;
        let roles: BTreeSet<_> = roles.iter().map(|role| text(&role[1..])).collect();
        let exists = |role: &String| {
            self.roles.contains_key(role) || BUILT_IN.split(' ').any(|each| each == role)
        };
        if !roles.iter().all(exists) {
            return Some(70);
        }
        let password = fields.get(&1).map(|credential| credential.to_vec());
        match (command, self.users.get_mut(&name)) {
            (1, None) => _ = self.users.insert(name, User { credential: password?, roles }),
            (1, Some(_)) => return Some(61),
            (_, None) => return Some(60),
            (2, Some(_)) => _ = self.users.remove(&name),
            (4, Some(user)) if *fields.get(&2)? != user.credential => return Some(62),
            (3 | 4, Some(user)) => user.credential = password?,
            (5, Some(user)) => user.roles.extend(roles),
            (_, Some(user)) => user.roles.retain(|role| !roles.contains(role)),
        }
        Some(0)
    }

    fn change_role(&mut self, command: u8, fields: &BTreeMap<u8, &[u8]>) -> Option<u8> {
        let name = text(fields.get(&11)?);
        let privileges = BTreeSet::from_iter(split(fields.get(&12), true)?);
        let whitelist = fields.get(&13).map(|list| list.to_vec()).unwrap_or_default();
        let quota = |id: u8| Some(u32::from_be_bytes((*fields.get(&id)?).try_into().ok()?));
        let quotas = [14, 15].map(|id| quota(id).unwrap_or(0));
        match (command, self.roles.get_mut(&name)) {
            (10, None) => _ = self.roles.insert(name, Role { privileges, whitelist, quotas }),
            (10, Some(_)) => return Some(71),
            (_, None) => return Some(70),
            (11, Some(_)) => {
                self.roles.remove(&name);
                self.users.values_mut().for_each(|user| _ = user.roles.remove(&name));
            }
            (12, Some(role)) => role.privileges.extend(privileges),
            (13, Some(role)) => role.privileges.retain(|each| !privileges.contains(each)),
            (14, Some(role)) => role.whitelist = whitelist,
            (15, Some(role)) => role.quotas = quotas,
            _ => return None,
        }
        Some(0)
    }
}
