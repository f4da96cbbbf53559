//! The labels and annotations that say whose child an object is. Format version 1.
//!
//! They are stored on users' objects, so every later release must read them. The version is the
//! prefix of the hash annotation.

use arcstr::{ArcStr, Substr};

use super::managed::ManagedFields;
use super::outline::{Fields, Name};
use super::{Key, Labels, Object};

/// Label: the controller's [`identity`]. Owned kinds are watched by it.
pub const MODULE: &str = "kubegraft.dev/module";
/// Label: the parent's UID.
pub const PARENT_UID: &str = "kubegraft.dev/parent-uid";
/// Annotation: the parent's `namespace/name`, which survives a restore that changes every UID.
pub const PARENT: &str = "kubegraft.dev/parent";
/// Annotation: the child's own `namespace/name`, which gives a copy away.
pub const CHILD: &str = "kubegraft.dev/child";
/// Annotation: `v1:` and a hash of what was last applied.
pub const HASH: &str = "kubegraft.dev/hash";
/// Annotation: a [`Lifetime`] other than the default.
pub const LIFETIME: &str = "kubegraft.dev/lifetime";
/// Annotation on a child that was adopted and never planned: its former field manager, if known.
pub const ADOPTED: &str = "kubegraft.dev/adopted";
/// Annotation: the revision that created this child in a step of its rollout. No other revision
/// prunes the child. It goes once a revision in service plans the child.
pub const TRIAL: &str = "kubegraft.dev/trial";
/// Annotation: the revision that took this child over from an earlier one and has never planned it.
/// Only an approved revision prunes the child. It goes once a plan names the child.
pub const UNPLANNED: &str = "kubegraft.dev/unplanned";

/// Annotation on a parent: its own UID, once its user has deleted it and asked to keep the
/// dependents. Kubernetes' own record of that is gone long before a slow clean-up ends.
pub const ORPHANING: &str = "kubegraft.dev/orphaning";

/// kubectl's annotation with a copy of the whole object, in which a Secret's values are plain.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub const LABELS: [&str; 2] = [MODULE, PARENT_UID];
pub const ANNOTATIONS: [&str; 7] = [PARENT, CHILD, HASH, LIFETIME, ADOPTED, TRIAL, UNPLANNED];

/// What a controller is called on the objects that it writes. No module's own name has a dot.
pub fn identity(module: &str, controller: Option<&str>) -> String {
    controller.map_or_else(|| module.into(), |controller| format!("{module}.{controller}"))
}

/// The field manager of a module's applies, updates and statuses.
pub fn manager(module: &str) -> String {
    format!("kubegraft/{module}")
}

/// The label on a parent that a module with a label filter has yet to finalize. The host watches
/// by it too, and so still sees a parent that has left the filter.
pub fn pending_label(module: &str) -> String {
    format!("finalize.kubegraft.dev/{module}")
}

/// The value of the [`pending_label`] on a parent that has left the filter and been finalized, and
/// still has children that the host must delete with it.
pub const PENDING_CHILDREN: &str = "children";

/// What removes a child once its parent is gone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lifetime {
    /// The garbage collector, through an owner reference to the parent.
    #[default]
    Owned,
    /// The garbage collector, through an owner reference to another child.
    Sibling,
    /// The host, before it removes its finalizer from the parent. A child inside a Namespace that
    /// outlives the parent stays with that Namespace.
    Finalizer,
    /// Nothing. The child is not pruned either.
    Retain,
}

impl Lifetime {
    pub fn annotation(self) -> Option<&'static str> {
        match self {
            Self::Owned => None,
            Self::Sibling => Some("sibling"),
            Self::Finalizer => Some("finalizer"),
            Self::Retain => Some("retain"),
        }
    }
}

/// What an object's annotations and field managers say of who owns it.
#[derive(Clone, Debug, Default)]
pub struct Tracking {
    pub parent: Option<Key>,
    pub hash: Option<Substr>,
    pub lifetime: Lifetime,
    pub adopted_from: Option<Box<str>>,
    pub canary_revision: Option<Box<str>>,
    pub unplanned: bool,
    /// The module in the label has written this object, so the label is not just a copy.
    pub proven: bool,
    /// The metadata was copied from another object, so it says nothing of this one.
    pub copied: bool,
}

impl Tracking {
    /// `text` is the object's, from which the annotations were read.
    pub(super) fn read(
        text: &ArcStr,
        key: &Key,
        labels: &Labels,
        annotations: &Fields,
        managed_fields: &ManagedFields,
    ) -> Self {
        let get = |name: &str| serde_json::from_str::<Name>(annotations.get(name)?.get()).ok();
        // A copy can bring along even the field managers.
        if get(CHILD).is_some_and(|original| !key.is(&original.0)) {
            return Self { copied: true, ..Self::default() };
        }
        Self {
            parent: get(PARENT).map(|parent| key.parse_beside(&parent.0)),
            hash: get(HASH).map(|hash| hash.within(text)),
            // A value that this release does not know must not make the child deletable.
            lifetime: match get(LIFETIME).as_ref().map(|lifetime| &*lifetime.0) {
                None => Lifetime::Owned,
                Some("sibling") => Lifetime::Sibling,
                Some("finalizer") => Lifetime::Finalizer,
                Some(_) => Lifetime::Retain,
            },
            adopted_from: get(ADOPTED).map(|manager| manager.0.into()),
            canary_revision: get(TRIAL).map(|revision| revision.0.into()),
            unplanned: annotations.contains_key(UNPLANNED),
            proven: labels
                .get(MODULE)
                .is_some_and(|module| managed_fields.has_manager(&manager(module))),
            copied: false,
        }
    }
}

/// Whether a parent has the [`ORPHANING`] annotation.
pub fn has_orphaning_annotation(parent: &Object) -> bool {
    parent
        .field("metadata")
        .is_ok_and(|metadata| metadata["annotations"][ORPHANING] == *parent.meta.uid)
}

/// Whether an object's labels or annotations point to this parent, truthfully or not.
pub fn points_to(object: &Object, parent: &Object) -> bool {
    object.meta.labels.get(PARENT_UID) == Some(&parent.meta.uid)
        || object.meta.tracking.parent.as_ref() == Some(&parent.id.key)
}

/// Whether an object is provably this module's child of this parent.
pub fn is_child(object: &Object, module: &str, parent: &Object) -> bool {
    object.meta.tracking.proven
        && object.meta.labels.get(MODULE) == Some(module)
        && object.meta.labels.get(PARENT_UID) == Some(&parent.meta.uid)
        && object.meta.tracking.parent.as_ref().is_none_or(|key| *key == parent.id.key)
}
