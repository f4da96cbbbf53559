//! The things that go wrong.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::story::{STORIES, Stage};
use super::world::{Disruption, World, by_modules};
use crate::rig::*;

/// Each kind of fault, once per stage and module, at a place that the seed picks.
pub struct Storm {
    random: fastrand::Rng,
    rules: Vec<Arc<ProxyRule>>,
    /// When this has struck, the host is killed.
    fatal: Option<Arc<ProxyRule>>,
    /// How many more times the open watches are disturbed in this stage.
    gusts: u32,
}

impl Storm {
    pub fn new(seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), rules: vec![], fatal: None, gusts: 0 }
    }
}

fn of_module(module: &str, which: Match) -> Match {
    let account = format!("system:serviceaccount:kubegraft-modules:{module}");
    which.when(move |request| {
        request.headers.get("impersonate-user").is_some_and(|user| *user == account)
    })
}

impl Disruption for Storm {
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
pub struct KillEach {
    rule: Option<Arc<ProxyRule>>,
    /// The rule's hits when the host was last killed.
    seen: usize,
    kills: usize,
}

impl Disruption for KillEach {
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
pub struct Outage {
    rule: Option<Arc<ProxyRule>>,
    restarts: usize,
}

impl Disruption for Outage {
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
