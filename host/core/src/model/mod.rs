//! The values that every other module shares. Nothing here does I/O.

mod admission;
mod calls;
mod context;
pub mod grouping;
mod guest;
mod id;
pub mod json;
mod managed;
mod manifest;
mod object;
mod outline;
mod plan;
pub mod quantity;
mod redact;
mod selector;
pub mod settings;
mod store;
pub mod text;
pub mod tracking;

pub use admission::{Admitted, FieldError, Review, Reviewed};
pub use calls::call::{
    ActionResult, Answers, Call, CallAnswer, CallError, CallKind, CallRequest, CallTarget,
    TargetRef,
};
pub use calls::caller::{CallEnd, CallScope, Caller, NoCaller, Secrets};
pub use calls::declaration::{Calls, DeclaredAction, DeclaredQuery, Port, is_host_pattern};
pub use calls::driver::{
    Connection, Driver, Endpoint, ExecOutput, HttpRequest, HttpResponse, Network, Tls,
};
pub use calls::grant::{CallGrant, CallGrants};
pub use calls::stored::{LastPass, StoredCall};
pub use context::{
    Adopt, Context, Handover, Limits, MODULES_NAMESPACE, NamespaceError, SYSTEM_NAMESPACE,
};
pub use guest::{Guest, Hook, Inputs, Instance, Level, MAX_MODULE_BYTES, Trap, World};
pub use id::{Key, Kind, ObjectId};
pub use manifest::{
    AllowedKind, FailurePolicy, Manifest, Metric, MetricType, OwnedKind, ParentKind, ReadKind,
    ReadMode, Right, Section, Slot, Subresource,
};
pub use object::{Labels, Meta, Object, OwnerRef, UnreadableObject};
pub use outline::Outline;
pub use plan::{
    Child, Deletion, Entry, Event, Failure, Outcome, Owner, Plan, Sample, Target, Verdict,
};
pub use redact::{Field, Redactor};
pub use selector::{Selector, SelectorError};
pub use store::{
    ApiError, CacheNotReady, Cause, ReadError, Reader, StatusPrecondition, Write, Writer,
};
