//! How a module is doing, and the conditions that say so.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kubegraft_api::{Condition, PolicyModuleStatus};
use kubegraft_core::model::text;

#[derive(Clone, Debug, PartialEq)]
pub struct ModuleState {
    pub reason: Reason,
    pub message: String,
}

/// The reason of a PolicyModule's conditions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Active,
    Observing,
    Paused,

    /// A fetch, compile or preview is under way. It is reported as `Syncing`.
    WaitingForTask,
    Syncing,
    Switching,
    Unloaded,

    RollingOut,
    KindUnavailable,

    /// The adoption scan failed. It is reported as `KindUnavailable`.
    CannotList,
    CannotCompile,
    CannotPreview,
    CannotRelease,
    /// The host panicked in a task.
    HostFault,
    RightsMissing,
    SourceMissing,
    SourceUnavailable,
    StatusNotStored,

    BadModule,
    BadRollout,
    BadSettings,
    BadSource,
    Blocked,
    ParentKindChanged,
    RolledBack,
}

/// What it takes for the module to be as its spec asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlook {
    /// Nothing.
    Ready,
    /// A moment, as after any restart. That alone is no reason to write the status.
    Settling,
    /// A change that the controller will tell of.
    Progressing,
    /// Another try, since what is in the way may clear by itself.
    Retrying,
    /// That someone acts.
    Stalled,
}

impl Reason {
    pub fn outlook(self) -> Outlook {
        use Reason::*;
        match self {
            Active | Observing | Paused => Outlook::Ready,
            WaitingForTask | Syncing | Switching | Unloaded => Outlook::Settling,
            RollingOut | KindUnavailable => Outlook::Progressing,
            CannotList | CannotCompile | CannotPreview | CannotRelease | HostFault
            | RightsMissing | SourceMissing | SourceUnavailable | StatusNotStored => {
                Outlook::Retrying
            }
            BadModule | BadRollout | BadSettings | BadSource | Blocked | ParentKindChanged
            | RolledBack => Outlook::Stalled,
        }
    }

    /// As users see it.
    pub fn name(self) -> String {
        match self {
            Self::WaitingForTask => Self::Syncing.name(),
            Self::CannotList => Self::KindUnavailable.name(),
            _ => format!("{self:?}"),
        }
    }

    pub fn because(self, message: impl ToString) -> ModuleState {
        ModuleState { reason: self, message: message.to_string() }
    }
}

impl ModuleState {
    pub fn outlook(&self) -> Outlook {
        self.reason.outlook()
    }

    /// Sets the conditions. kstatus wants `Reconciling` and `Stalled` absent unless they hold.
    pub fn write_to(
        &self,
        status: &mut PolicyModuleStatus,
        generation: Option<i64>,
        now: Timestamp,
    ) {
        let also = match self.outlook() {
            Outlook::Ready => None,
            Outlook::Stalled => Some(("Stalled", "True")),
            _ => Some(("Reconciling", "True")),
        };
        let ready = ("Ready", if also.is_none() { "True" } else { "False" });
        let conditions = [ready].into_iter().chain(also).map(|(type_, holds)| {
            let unchanged = status.condition(type_).filter(|old| old.status == holds);
            let since = unchanged.map(|old| old.last_transition_time.clone());
            Condition {
                type_: type_.into(),
                status: holds.into(),
                reason: self.reason.name(),
                message: text::sentence(&self.message, 3000),
                last_transition_time: since.unwrap_or(Time(now)),
                observed_generation: generation,
            }
        });
        (status.conditions, status.observed_generation) = (conditions.collect(), generation);
    }
}
