//! Every shipped module, through creation, an edit and deletion, while things go wrong. After each
//! stage the objects must equal those of a run without faults, and the host must go quiet.

mod snapshot;
mod story;

use std::sync::Arc;
use std::time::{Duration, Instant};

use self::snapshot::Snapshot;
use self::story::{STAGES, STORIES, Stage};
use crate::rig::*;

#[test]
fn every_module_reaches_the_same_state_under_faults() {
    let world = World::start();
    world.round("faults with seed 1", &mut Storm::new(1));
    world.round("a kill after each write", &mut KillEach::default());
    world.round("a restart of the API server", &mut Outage::default());
}

mod soak {
    use super::*;

    #[test]
    #[ignore = "takes minutes; make soak"]
    fn every_module_reaches_the_same_state_under_many_seeds() {
        let world = World::start();
        for seed in 2..=21 {
            world.round(&format!("faults with seed {seed}"), &mut Storm::new(seed));
        }
    }
}

struct World {
    host: Host,
    proxy: Proxy,
    t: Rig,
    /// The state after each stage of a round without faults.
    expected: Vec<Snapshot>,
}

/// What goes wrong during a round.
trait Trouble {
    /// Called before a stage's changes are made.
    fn begin(&mut self, _: &World, _: Stage) {}

    /// Called again and again until the stage has reached its end.
    fn go_on(&mut self, _: &World) {}

    /// How often it has struck.
    fn strikes(&self) -> usize;
}

impl World {
    fn start() -> Self {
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
                agrees.unwrap_or(Err("one look".into())).map(|()| now)
            });
            world.expected.push(state);
        }
        story::clear(&world.t);
        world
    }

    fn round(&self, name: &str, trouble: &mut dyn Trouble) {
        for (stage, expected) in STAGES.into_iter().zip(&self.expected) {
            let (what, mark) = (format!("{stage:?} under {name}"), self.t.mark());
            eprintln!("{what}");
            trouble.begin(self, stage);
            stage.begin(&self.t);
            wait_while_writing(&what, self, || {
                trouble.go_on(self);
                stage.is_over(&self.t)
            });
            self.proxy.heal();
            self.revive();
            let state = || Snapshot::take(&self.t, &self.host, mark, stage).matches(expected);
            wait_for(&format!("the usual state after {what}"), state);
            self.assert_quiet(stage);
            state().unwrap();
        }
        assert!(trouble.strikes() > 0, "nothing went wrong under {name}");
        eprintln!("{name} struck {} times", trouble.strikes());
        story::clear(&self.t);
    }

    fn revive(&self) {
        if !self.host.is_running() {
            self.host.spawn();
        }
    }

    /// Gives each parent a pass, and waits for all that follow.
    fn poke(&self, stage: Stage) {
        let passes = || {
            let metrics = self.host.metrics();
            STORIES.map(|it| {
                metrics.sum("controller_runtime_reconcile_total", &[("controller", it.module)])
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
            let mut unwell = modules.filter(|it| {
                condition(it, "Ready")["status"] != "True" || it["status"]["failing"] != 0
            });
            unwell.next().map_or(Ok(()), |it| Err(it["status"].to_string()))
        });
        wait_for("the host to be ready", || self.host.http("/readyz").0 == 200);
        self.poke(stage);
        let mark = self.t.mark();
        self.poke(stage);
        let mut writes = self.host.writes_since(mark);
        writes.retain(|call| call.user.contains(MODULE_ACCOUNTS));
        assert_eq!(writes, []);
    }
}

/// Like [`wait_for`], but the deadline starts again with every 20 writes, up to a number that no
/// stage needs. A stage with a restart after each write takes long on a busy machine.
fn wait_while_writing(what: &str, world: &World, mut look: impl FnMut() -> Result<(), String>) {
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

const MODULE_ACCOUNTS: &str = ":kubegraft-modules:";

fn by_modules(which: Match) -> Match {
    which.when(|request| request.headers.contains_key("impersonate-user"))
}

/// Each kind of fault, once per stage and module, at a place that the seed picks.
struct Storm {
    random: fastrand::Rng,
    rules: Vec<Arc<ProxyRule>>,
    /// When this has struck, the host is killed.
    fatal: Option<Arc<ProxyRule>>,
    /// How many more times the open watches are disturbed in this stage.
    gusts: u32,
}

impl Storm {
    fn new(seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), rules: vec![], fatal: None, gusts: 0 }
    }
}

fn of_module(module: &str, which: Match) -> Match {
    let account = format!("system:serviceaccount{MODULE_ACCOUNTS}{module}");
    which.when(move |request| {
        request.headers.get("impersonate-user").is_some_and(|it| *it == account)
    })
}

impl Trouble for Storm {
    fn begin(&mut self, world: &World, _: Stage) {
        let late = Fault::Delay(Duration::from_millis(300));
        for story in STORIES {
            let mut faults = vec![
                (Match::write(), late.clone()),
                (Match::write(), Fault::Drop),
                (Match::write(), Fault::LoseReply),
                (Match::write(), Fault::LoseReply),
                (Match::write(), Fault::Replay),
                (Match::write(), Fault::Status(409)),
                (Match::write(), Fault::Throttle(0)),
                (Match::write(), Fault::Status(500)),
                (Match::read(), Fault::Status(500)),
                (Match::watch(), Fault::Status(410)),
                (Match::watch(), Fault::Expired),
                (Match::watch(), Fault::Drop),
                (Match::watch(), Fault::Delay(Duration::from_secs(1))),
            ];
            self.random.shuffle(&mut faults);
            for (which, fault) in faults {
                let which = of_module(story.module, which).nth(self.random.usize(1..=story.writes));
                self.rules.push(world.proxy.on(which, fault));
            }
        }
        let fatal = by_modules(Match::write()).nth(self.random.usize(1..=20));
        (self.fatal, self.gusts) = (Some(world.proxy.on(fatal, Fault::HoldReply)), 12);
    }

    fn go_on(&mut self, world: &World) {
        if self.fatal.take_if(|rule| rule.hits() > 0).is_some() {
            world.host.kill();
        }
        world.revive();
        let Some(left) = self.gusts.checked_sub(1) else { return };
        self.gusts = left;
        let watches = of_module(STORIES[left as usize % STORIES.len()].module, Match::watch());
        match self.random.u8(..3) {
            0 => world.proxy.cut_watches(watches),
            1 => world.proxy.expire_watches(watches),
            _ => world.proxy.replay_watches(watches),
        }
    }

    fn strikes(&self) -> usize {
        self.rules.iter().map(|rule| rule.hits()).sum()
    }
}

/// No write is ever answered. Each module has one parent, so it gets one write in each life of the
/// host, and the next life must go on from there.
#[derive(Default)]
struct KillEach {
    rule: Option<Arc<ProxyRule>>,
    /// The rule's hits when the host was last killed.
    seen: usize,
    kills: usize,
}

impl Trouble for KillEach {
    fn begin(&mut self, world: &World, _: Stage) {
        self.rule = Some(world.proxy.on(by_modules(Match::write()), Fault::HoldReply));
        self.seen = 0;
    }

    fn go_on(&mut self, world: &World) {
        let rule = self.rule.as_ref().unwrap();
        // Looking at the cluster costs more than a life does.
        let until = Instant::now() + Duration::from_secs(2);
        while rule.hits() > self.seen && Instant::now() < until {
            world.host.kill();
            (self.seen, self.kills) = (rule.hits(), self.kills + 1);
            world.host.start();
        }
    }

    fn strikes(&self) -> usize {
        self.kills
    }
}

/// The API server dies in the middle of creation, with writes unanswered.
#[derive(Default)]
struct Outage {
    rule: Option<Arc<ProxyRule>>,
    restarts: usize,
}

impl Trouble for Outage {
    fn begin(&mut self, world: &World, stage: Stage) {
        let middle = by_modules(Match::write()).nth(15).times(usize::MAX);
        self.rule = (stage == Stage::Creation).then(|| world.proxy.on(middle, Fault::HoldReply));
    }

    fn go_on(&mut self, world: &World) {
        if let Some(rule) = self.rule.take_if(|rule| rule.hits() > 0) {
            world.t.restart_api_server();
            rule.lift();
            self.restarts += 1;
        }
        world.revive();
    }

    fn strikes(&self) -> usize {
        self.restarts
    }
}
