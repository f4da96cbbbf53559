//! The time and the seed of a pass.

use std::time::SystemTime;

use ring::rand::{SecureRandom, SystemRandom};

/// The source of a pass's time and seed.
pub trait Clock {
    fn now_unix_ms(&self) -> u64;

    fn seed(&self) -> [u8; 32];
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now_unix_ms(&self) -> u64 {
        let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        since.as_millis().try_into().unwrap_or(u64::MAX)
    }

    fn seed(&self) -> [u8; 32] {
        let mut seed = [0; 32];
        SystemRandom::new().fill(&mut seed).expect("the operating system gives random bytes");
        seed
    }
}
