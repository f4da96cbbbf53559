//! A cluster that runs every module, and the rounds that it is put through.

use std::time::Instant;

use super::snapshot::Snapshot;
use super::story::{self, STAGES, STORIES, Stage};
use crate::rig::*;

pub struct World {
    pub host: Host,
    pub proxy: Proxy,
    pub t: Rig,
    /// The state after each stage of a round without faults.
    expected: Vec<Snapshot>,
}

/// What goes wrong during a round.
pub trait Disruption {
    /// Called before a stage's changes are made.
    fn begin(&mut self, _: &World, _: Stage) {}

    /// Called again and again until the stage has reached its end.
    fn go_on(&mut self, _: &World) {}

    /// How often it has struck.
    fn strikes(&self) -> usize;
}

impl World {
    pub fn start() -> Self {
        let t = Rig::dedicated();
        let proxy = t.proxy();
        let host = t.host_via(&proxy);
        story::prepare(&t);
        let mut world = Self { host, proxy, t, expected: vec![] };
        for stage in STAGES {
            let mark = world.t.mark();
            stage.begin(&world.t);
            // Two looks that agree, with a pass of each module between them.
            let mut last = None;
            let state = wait_for("a run without faults to end", || {
                stage.is_over(&world.t)?;
                world.poke(stage);
                let now = Snapshot::take(&world.t, &world.host, mark, stage);
                let agrees = last.replace(now.clone()).map(|last| now.matches(&last));
                agrees.unwrap_or_else(|| Err(anyhow::anyhow!("one look"))).map(|()| now)
            });
            world.expected.push(state);
        }
        story::clear(&world.t);
        world
    }

    pub fn round(&self, name: &str, disruption: &mut dyn Disruption) {
        for (stage, expected) in STAGES.into_iter().zip(&self.expected) {
            let (what, mark) = (format!("{stage:?} under {name}"), self.t.mark());
            eprintln!("{what}");
            disruption.begin(self, stage);
            stage.begin(&self.t);
            wait_while_writing(&what, self, || {
                disruption.go_on(self);
                stage.is_over(&self.t)
            });
            self.proxy.heal();
            self.revive();
            let state = || Snapshot::take(&self.t, &self.host, mark, stage).matches(expected);
            wait_for(&format!("the usual state after {what}"), state);
            self.assert_quiet(stage);
            state().unwrap();
        }
        assert!(disruption.strikes() > 0, "nothing went wrong under {name}");
        eprintln!("{name} struck {} times", disruption.strikes());
        story::clear(&self.t);
    }

    pub fn revive(&self) {
        if !self.host.is_running() {
            self.host.spawn();
        }
    }

    /// Gives each parent a pass, and waits for all that follow.
    fn poke(&self, stage: Stage) {
        let passes = || {
            let metrics = self.host.metrics();
            STORIES.map(|story| {
                metrics.sum("controller_runtime_reconcile_total", &[("controller", story.module)])
            })
        };
        if stage != Stage::Deletion {
            let before = passes();
            let annotations = json!({ "test.kubegraft.dev/poke": format!("{:?}", Instant::now()) });
            for story in STORIES {
                self.t.patch(
                    story.kind,
                    story.name,
                    json!({ "metadata": { "annotations": annotations } }),
                );
            }
            wait_for("a pass of each module", || {
                passes().iter().zip(before).all(|(now, then)| *now > then)
            });
        }
        self.host.settle();
    }

    fn assert_quiet(&self, stage: Stage) {
        wait_for("every module to be ready, with no parent failing", || {
            let modules = self.t.list("PolicyModule").into_iter();
            let mut unwell = modules.filter(|module| {
                condition(module, "Ready")["status"] != "True" || module["status"]["failing"] != 0
            });
            unwell.next().map_or(Ok(()), |module| Err(module["status"].to_string()))
        });
        wait_for("the host to be ready", || self.host.http("/readyz").0 == 200);
        self.poke(stage);
        let mark = self.t.mark();
        self.poke(stage);
        assert_eq!(self.host.writes_since(mark), []);
    }
}

/// Like [`wait_for`], but the deadline starts again with every 20 writes, up to a number that no
/// stage needs. A stage with a restart after each write takes long on a busy machine.
fn wait_while_writing(what: &str, world: &World, mut look: impl FnMut() -> anyhow::Result<()>) {
    let writes = || world.proxy.requests(by_modules(Match::write())).len();
    for _ in 0..100 {
        let enough = writes() + 20;
        let over = wait_for(what, || match look() {
            Err(_) if writes() >= enough => Ok(false),
            seen => seen.map(|()| true),
        });
        if over {
            return;
        }
    }
    panic!("{what} writes without end");
}

pub fn by_modules(which: Match) -> Match {
    which.when(|request| request.headers.contains_key("impersonate-user"))
}
