//! Why work on the database cannot go on yet.

use std::fmt::Display;
use std::time::Duration;

use kubegraft_sdk::database::{self, Wait};
use kubegraft_sdk::prelude::*;

pub struct Pause {
    /// For the `Ready` condition, once every pod runs the wanted spec.
    pub reason: &'static str,
    pub why: Wait,
    /// It may not end by itself.
    pub needs_user: bool,
}

impl From<Wait> for Pause {
    fn from(why: Wait) -> Self {
        Self { reason: "WaitingForDatabase", why, needs_user: false }
    }
}

impl Pause {
    /// The database is at work.
    pub fn busy(why: impl Display) -> Self {
        Wait::new(why).into()
    }

    pub fn stuck(why: impl Display) -> Self {
        Self { needs_user: true, ..Self::busy(why) }
    }

    pub fn because(self, reason: &'static str) -> Self {
        Self { reason, ..self }
    }

    /// Asks for the next look. An order shows its effect soon, and a person takes longer.
    pub fn poll(&self, has_ordered: bool, plan: &mut Plan) {
        if has_ordered {
            plan.requeue_after(Duration::from_millis(200));
        } else if self.needs_user {
            plan.requeue_after(Duration::from_secs(5));
        } else {
            database::finish(Err(self.why.clone()), plan);
        }
    }
}
