//! The claims, volumes and daemons, as one pass sees them.

use std::collections::BTreeSet;

use k8s::api::core::v1::{PersistentVolume, PersistentVolumeClaim};
use kubegraft_sdk::prelude::*;

use crate::api::Layout;
use crate::daemons::{self, Daemon};
use crate::folder::Folder;
use crate::{claim, volume};

/// The most volumes that one pass makes, and the most that it cleans up.
pub const BATCH: usize = 20;

pub struct Inventory<'a> {
    /// The resource's name.
    pub storage: &'a str,
    pub layout: &'a Layout,
    pub claims: Vec<PersistentVolumeClaim>,
    /// The volumes that this resource made, each with its folder.
    pub ours: Vec<(PersistentVolume, Folder)>,
    /// Every other volume of the cluster.
    pub others: Vec<PersistentVolume>,
    pub daemons: Vec<Daemon>,
}

impl<'a> Inventory<'a> {
    pub fn read(storage: &'a str, layout: &'a Layout, pass: &Pass) -> Result<Self> {
        let with_folder = |child: PersistentVolume| {
            volume::folder(&child, storage, layout).map(|folder| (child, folder))
        };
        let ours: Vec<_> = pass.children()?.into_iter().filter_map(with_folder).collect();
        let names: BTreeSet<_> = ours.iter().map(|(volume, _)| volume.name()).collect();
        let mut others = pass.list::<PersistentVolume>(&Selector::all())?;
        others.retain(|volume| !names.contains(volume.name()));
        let (claims, daemons) = (pass.list(&Selector::all())?, daemons::ready(storage, pass)?);
        Ok(Self { storage, layout, claims, ours, others, daemons })
    }

    pub fn volumes(&self) -> impl Iterator<Item = &PersistentVolume> {
        self.ours.iter().map(|(volume, _)| volume).chain(&self.others)
    }

    /// A claim that names this volume, whether or not the two are bound.
    pub fn claim_of(&self, volume: &PersistentVolume) -> Option<&PersistentVolumeClaim> {
        self.claims.iter().find(|claim| claim::volume_name(claim) == Some(volume.name()))
    }
}
