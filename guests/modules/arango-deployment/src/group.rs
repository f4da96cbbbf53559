//! The kinds of server in a deployment.

use crate::mode::Mode;

/// A group of `arangod` servers, in the order in which pods are replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Agents,
    Single,
    DbServers,
    Coordinators,
}

impl Group {
    pub const ALL: [Self; 4] = [Self::Agents, Self::Single, Self::DbServers, Self::Coordinators];

    /// Its key in `spec` and in `status.members`.
    pub fn key(self) -> &'static str {
        ["agents", "single", "dbservers", "coordinators"][self as usize]
    }

    /// The value of the `role` label.
    pub fn role(self) -> &'static str {
        ["agent", "single", "dbserver", "coordinator"][self as usize]
    }

    /// What a member's id starts with, before the hyphen.
    pub fn id_prefix(self) -> &'static str {
        ["AGNT", "SNGL", "PRMR", "CRDN"][self as usize]
    }

    /// Its number in an ArangoMember's `spec.group`.
    pub fn number(self) -> u8 {
        [2, 1, 3, 4][self as usize]
    }

    pub fn of_role(role: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|group| group.role() == role)
    }

    pub fn has_volume(self) -> bool {
        self != Self::Coordinators
    }

    pub fn is_used(self, mode: Mode) -> bool {
        match self {
            Self::Single => mode != Mode::Cluster,
            Self::Agents => mode != Mode::Single,
            Self::DbServers | Self::Coordinators => mode == Mode::Cluster,
        }
    }

    /// Whether the members are fixed once the deployment exists.
    pub fn is_fixed(self, mode: Mode) -> bool {
        self == Self::Agents || mode == Mode::Single
    }

    pub fn default_count(self, mode: Mode) -> usize {
        match (self, mode) {
            (Self::Single, Mode::Single) => 1,
            (Self::Single, _) => 2,
            _ => 3,
        }
    }

    pub fn least_count(self, mode: Mode, production: bool) -> i64 {
        match self {
            Self::Single if mode == Mode::ActiveFailover => 2,
            Self::DbServers => 2,
            Self::Agents if production => 3,
            Self::Coordinators if production => 2,
            _ => 1,
        }
    }
}

/// The keys of the `arangosync` groups, which are defaulted and validated, and never run.
pub const SYNC_GROUPS: [&str; 2] = ["syncmasters", "syncworkers"];
