//! The delay between the attempts of anything that the host retries.

use std::time::Duration;

/// An exponential backoff, as `wait.Backoff` is in client-go. The caller counts the attempts.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    first: Duration,
    max: Duration,
    factor: f64,
    jitter: f64,
}

impl Backoff {
    /// A delay that starts at `first`, and doubles until it reaches `max`.
    pub const fn new(first: Duration, max: Duration) -> Self {
        Self { first, max, factor: 2.0, jitter: 0.0 }
    }

    /// Multiplies the delay by this factor after each attempt, in place of doubling it.
    pub const fn with_factor(self, factor: f64) -> Self {
        Self { factor, ..self }
    }

    /// Shortens each delay at random by up to this share, from 0 to 1, so that things which failed
    /// together are not retried together.
    pub const fn with_jitter(self, jitter: f64) -> Self {
        Self { jitter, ..self }
    }

    /// How long to wait after this many consecutive failed attempts.
    pub fn delay(&self, attempts: u32) -> Duration {
        let growth = self.factor.powf(attempts.saturating_sub(1).into());
        let delay = Duration::try_from_secs_f64(self.first.as_secs_f64() * growth);
        let delay = delay.map_or(self.max, |delay| delay.min(self.max));
        delay - delay.mul_f64(self.jitter * fastrand::f64())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BACKOFF: Backoff = Backoff::new(Duration::from_millis(80), Duration::from_millis(500));

    #[test]
    fn the_delay_grows_by_its_factor_up_to_its_limit() {
        let delays = [0, 1, 2, 3, 4, u32::MAX].map(|attempts| BACKOFF.delay(attempts).as_millis());
        assert_eq!(delays, [80, 80, 160, 320, 500, 500]);
        assert_eq!(BACKOFF.with_factor(1.5).delay(3).as_millis(), 180);
    }

    #[test]
    fn jitter_shortens_a_delay_by_at_most_its_share() {
        fastrand::seed(1);
        let delays = [9; 100].map(|attempts| BACKOFF.with_jitter(0.2).delay(attempts).as_millis());
        assert!(delays.iter().all(|millis| (400..=500).contains(millis)), "{delays:?}");
        assert!(delays.iter().any(|millis| *millis != delays[0]));
    }
}
