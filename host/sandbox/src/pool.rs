//! Wasmtime's pool of memories and tables, which instances reuse.
//!
//! Mapping and unmapping a memory costs more than a typical pass does. A pooled one stays mapped,
//! and only the pages that a pass has written are put back as the module's file has them.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use wasmtime::{Enabled, PoolingAllocationConfig};

use crate::budget::{MAX_INSTANCES, MAX_MEMORIES, MAX_TABLE_ELEMENTS, MAX_TABLES};

/// From 128 on, Wasmtime splits the pool by processor, and each part keeps its own warm memories.
const MEMORIES: u32 = 127;
/// A component has a table for its code and one for its imports. Unlike a memory's, each table's
/// room counts against `ulimit -d` from the start.
const TABLES: u32 = 2 * MEMORIES;
/// How many unused memories stay set up for the module that used them last.
const WARM: u32 = 8;
/// How much of a memory or table is wiped in place. The rest goes back to the system.
const KEPT_BYTES: usize = 1 << 20;

pub(super) fn config() -> PoolingAllocationConfig {
    // Before Linux 6.7 the written pages cannot be told, and wiping all would make all resident.
    let kept = if PoolingAllocationConfig::is_pagemap_scan_available() { KEPT_BYTES } else { 0 };
    let mut pool = PoolingAllocationConfig::new();
    pool.total_memories(MEMORIES)
        .total_tables(TABLES)
        // Guests run on their pass's own stack.
        .total_stacks(0)
        .total_core_instances(MEMORIES * MAX_INSTANCES)
        .max_memories_per_module(MAX_MEMORIES)
        .max_tables_per_module(MAX_TABLES)
        .table_elements(MAX_TABLE_ELEMENTS)
        .max_core_instance_size(16 << 20)
        .max_component_instance_size(64 << 20)
        .max_unused_warm_slots(WARM)
        .pagemap_scan(Enabled::Auto)
        .linear_memory_keep_resident(kept)
        .table_keep_resident(kept);
    pool
}

/// The threads that found the pool full, and wait for an instance to end.
///
/// This is a condition variable, and no semaphore: only Wasmtime knows how many memories and tables
/// an instance takes, so it does the counting, and a thread that wakes tries again.
#[derive(Default)]
pub(super) struct PoolWaiters {
    lock: Mutex<()>,
    freed: Condvar,
}

impl PoolWaiters {
    /// The timeout covers an instance that ended just before the wait began.
    pub(super) fn wait(&self) {
        self.freed.wait_for(&mut self.lock.lock(), Duration::from_millis(50));
    }
}

/// Wakes one waiting thread when it is dropped.
pub(super) struct NotifyOnDrop(pub(super) Arc<PoolWaiters>);

impl Drop for NotifyOnDrop {
    fn drop(&mut self) {
        self.0.freed.notify_one();
    }
}
