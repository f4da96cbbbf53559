//! The resource that the module reconciles.

use kubegraft_sdk::prelude::*;

resource!(
    /// The parent, read leniently so that a malformed spec can still be reported in its status.
    AerospikeCluster, "asdb.aerospike.com", "v1", "aerospikeclusters", Namespaced,
    spec: Value, status: Value,
);
