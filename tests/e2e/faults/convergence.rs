//! Whatever goes wrong, the end is the same.

use super::disruptions::{KillEach, Outage, Storm};
use super::world::World;

#[test]
fn every_module_reaches_the_same_state_under_faults() {
    let world = World::start();
    world.round("faults with seed 1", &mut Storm::new(1));
    world.round("a restart of the API server", &mut Outage::default());
}

mod soak {
    use super::*;

    #[test]
    #[ignore = "takes minutes; make soak"]
    fn every_module_reaches_the_same_state_with_a_kill_after_each_write() {
        World::start().round("a kill after each write", &mut KillEach::default());
    }

    #[test]
    #[ignore = "takes minutes; make soak"]
    fn every_module_reaches_the_same_state_under_many_seeds() {
        let world = World::start();
        for seed in 2..=21 {
            world.round(&format!("faults with seed {seed}"), &mut Storm::new(seed));
        }
    }
}
