//! Runs the hooks natively, against a fake API server.

mod children;
mod images;
mod lifecycle;
mod password;
mod safety;
mod secrets;
mod spec;
mod text;
mod world;

use k8s::api::core::v1::Secret;
use kubegraft_sdk::prelude::*;

use self::world::*;
