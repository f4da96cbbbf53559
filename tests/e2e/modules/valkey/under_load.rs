//! A client writes without pause while the cluster grows, shrinks and restarts, the module is
//! swapped, and the host is killed.

use anyhow::Result;

use super::database::{Database, KIND, NAME, Transport};
use crate::rig::*;

#[test]
fn no_acknowledged_write_is_lost() {
    tell_the_story(Transport::Direct, 0);
}

#[test]
fn the_same_through_the_api_server() {
    tell_the_story(Transport::PortForward, 1);
}

fn tell_the_story(transport: Transport, seed: u64) {
    let mut story = Story::begin(transport, seed);
    story.tell(&another_build(&story.db.t)).unwrap();
}

#[test]
fn the_story_loses_writes_under_a_module_that_skips_the_slot_move() {
    let mut story = Story::begin(Transport::Direct, 0);
    let loss = story.tell(&module("test-valkey-no-drain")).unwrap_err();
    assert_eq!(loss.to_string(), "an acknowledged write does not read back", "{loss:#}");

    // The keys are not just out of reach. No server that is left has them.
    let acknowledged = story.writer.acknowledged();
    let keys = |shard| story.db.send(&format!("store-{shard}-0"), "DBSIZE").parse::<usize>();
    let left: usize = (0..3).map(|shard| keys(shard).unwrap()).sum();
    assert!(left < acknowledged * 9 / 10, "{left} of {acknowledged} keys are left");
}

mod soak {
    use super::*;

    #[test]
    #[ignore = "make soak"]
    fn no_acknowledged_write_is_lost_with_more_seeds() {
        let transports = [Transport::Direct, Transport::PortForward].into_iter().cycle();
        for (seed, transport) in (2..8).zip(transports) {
            tell_the_story(transport, seed);
        }
    }
}

/// The module with a custom section more, and so another digest.
fn another_build(t: &Rig) -> String {
    t.file("valkey.wasm", [&std::fs::read(module("valkey")).unwrap()[..], b"\0\x03\x02v2"].concat())
}

struct Story {
    writer: Writer,
    db: Database,
    rng: fastrand::Rng,
    kills: usize,
}

impl Story {
    fn begin(transport: Transport, seed: u64) -> Self {
        eprintln!("seed {seed}, {transport:?}");
        let db =
            Database::create(transport, json!({ "config": { "enable-debug-command": "yes" } }));
        db.wait_ready();
        let writer = db.client().start_writing();
        Self { writer, db, rng: fastrand::Rng::with_seed(seed), kills: 0 }
    }

    /// `successor` is the module that is swapped in while the cluster grows.
    fn tell(&mut self, successor: &str) -> Result<()> {
        self.verify([5462, 5461, 5461])?;

        self.hold_migrations(true);
        self.db.edit(json!({ "shards": 5 }));
        self.run_until(is_migrating);
        self.swap(successor);
        self.crash_in_mid_migration();
        self.run_until(is_ready);
        self.verify([3277, 3277, 3277, 3277, 3276])?;

        let has_shrunk = |db: &Database| db.uids("PersistentVolumeClaim").len() == 6;
        self.hold_migrations(true);
        self.db.edit(json!({ "shards": 3 }));
        self.run_until(|db| is_migrating(db) || has_shrunk(db));
        if !has_shrunk(&self.db) {
            self.crash_in_mid_migration();
            self.run_until(has_shrunk);
        }
        self.db.client().read_back(&self.writer.writes())?;
        self.run_until(is_ready);
        self.verify([5462, 5461, 5461])?;

        self.restart_every_server();
        self.evict_a_primary();
        self.verify([5462, 5461, 5461])?;

        let Writes { acknowledged, failed } = self.writer.writes();
        eprintln!("{} writes read back, {failed} failed, {} kills", acknowledged.len(), self.kills);
        Ok(())
    }

    /// Follows the module's steps until `done`, and kills the host at those that the seed picks.
    fn run_until(&mut self, done: impl Fn(&Database) -> bool) {
        let (mut last, mut steps_to_kill) = (self.db.state(), self.rng.usize(1..4));
        for _ in 0..500 {
            let step = wait_for("the module's next step", || match self.db.state() {
                _ if done(&self.db) => Ok(None),
                state if state == last => Err(state),
                state => Ok(Some(state)),
            });
            let Some(state) = step else { return };
            eprintln!("{state}");
            (last, steps_to_kill) = (state, steps_to_kill - 1);
            if steps_to_kill == 0 {
                self.kill_host();
                self.db.host.start();
                steps_to_kill = self.rng.usize(2..12);
            }
        }
        panic!("the module goes round in circles");
    }

    fn kill_host(&mut self) {
        eprintln!("kill -9");
        self.db.host.kill();
        self.kills += 1;
    }

    /// A held migration copies its keys and forwards new writes, but does not hand the slots over.
    fn hold_migrations(&self, hold: bool) {
        let command = format!("DEBUG SLOTMIGRATION PREVENT-PAUSE {}", u8::from(hold));
        for pod in names(&self.db.t.list("Pod")) {
            self.db.send(&pod, &command);
        }
    }

    /// A new host finds the migration under way and waits for it. Then it ends with no host at all.
    fn crash_in_mid_migration(&mut self) {
        let (pods, slots) = (self.db.uids("Pod"), self.db.shards("slots"));
        self.kill_host();
        self.db.host.start();
        wait_for("some passes", || self.db.host.passes() >= 2);
        self.wait_for_writes();
        let state = self.db.state();
        assert!(is_migrating(&self.db), "{state}");
        assert_eq!((self.db.uids("Pod"), self.db.shards("slots")), (pods, slots));

        self.kill_host();
        self.hold_migrations(false);
        let server = state.rsplit(' ').next().unwrap();
        wait_for("the migration to end", || {
            let latest = self.db.send(server, "CLUSTER GETSLOTMIGRATIONS");
            let state = latest.lines().skip_while(|line| *line != "state").nth(1);
            if state == Some("success") { Ok(()) } else { Err(latest) }
        });
        self.db.host.start();
    }

    fn swap(&self, successor: &str) {
        let Database { t, host } = &self.db;
        let digest = || t.get("PolicyModule", &t.name("valkey"))["status"]["activeDigest"].take();
        let (old, pid) = (digest(), host.pid());
        t.load_file("valkey", successor, &["--yes"]).ok();
        assert!(digest() != old && host.pid() == pid);
    }

    fn restart_every_server(&mut self) {
        let (old, claims) = (self.db.uids("Pod"), self.db.uids("PersistentVolumeClaim"));
        let annotations = json!({ "kubectl.kubernetes.io/restartedAt": "now" });
        self.db.t.patch(KIND, NAME, json!({ "metadata": { "annotations": annotations } }));
        self.run_until(|db| {
            let pods = db.t.list("Pod");
            let up = pods.iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_null());
            assert!(up.count() >= 5, "two servers are down at once: {:?}", names(&pods));
            pods.iter().all(|pod| !old.contains(&uid_of(pod).to_owned())) && is_ready(db)
        });
        assert_eq!(self.db.shards("primary"), json!(["store-0-1", "store-1-1", "store-2-1"]));
        assert_eq!(self.db.uids("PersistentVolumeClaim"), claims);
    }

    /// The module has no part in this handover. The server makes it when it is told to stop.
    fn evict_a_primary(&mut self) {
        self.db.t.delete("Pod", "store-1-1");
        self.run_until(|db| !is_ready(db));
        self.run_until(is_ready);
        assert_eq!(self.db.shards("primary")[1], "store-1-0");
    }

    /// The client still gets through, to enough slots for each shard to have its turn.
    fn wait_for_writes(&self) {
        let before = self.writer.acknowledged();
        wait_for("more writes", || self.writer.acknowledged() >= before + 1000);
    }

    fn verify<const N: usize>(&self, slots: [usize; N]) -> Result<()> {
        self.db.wait_ready();
        self.wait_for_writes();
        assert_eq!(self.db.shards("slots"), json!(slots[..]));
        assert_eq!(self.db.uids("Pod").len(), 2 * N);
        self.db.client().read_back(&self.writer.writes())?;
        self.db.client().check()
    }
}

fn is_ready(db: &Database) -> bool {
    db.state() == "Ready"
}

fn is_migrating(db: &Database) -> bool {
    db.state().starts_with("slots are moving on ")
}
