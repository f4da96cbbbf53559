use futures::FutureExt;

use super::*;

fn running(key: &Key) -> Queue {
    let queue = Queue::default();
    queue.set_workers(2);
    queue.wake(key, Cause::Edit);
    assert_eq!(queue.next().now_or_never().unwrap().0, *key);
    queue
}

#[test]
fn a_parent_woken_during_its_pass_runs_once_more_afterwards() {
    let key = Key::new("", "a");
    let queue = running(&key);
    queue.wake(&key, Cause::Related);
    queue.wake(&key, Cause::Status);
    assert_eq!(queue.load(), (0, 1));
    assert_eq!(queue.finish(&key, Next::OnChange, false).unwrap().0, key);
    assert_eq!(queue.finish(&key, Next::OnChange, false), None);
    assert_eq!(queue.load(), (0, 0));
}

#[test]
fn a_parent_that_waits_for_a_call_holds_no_worker_and_is_not_handed_out_again() {
    let (waiting, other) = (Key::new("", "a"), Key::new("", "b"));
    let queue = running(&waiting);
    queue.set_workers(1);
    let start = || queue.next().now_or_never().map(|(key, _)| key);
    [&waiting, &other].into_iter().for_each(|key| queue.wake(key, Cause::Edit));
    assert_eq!(start(), None);
    queue.without_worker(|| {
        assert_eq!((start(), start()), (Some(other.clone()), None));
        assert_eq!(queue.finish(&other, Next::OnChange, false), None);
        assert!(queue.drain().now_or_never().is_none());
    });
    assert_eq!(queue.load(), (0, 1));
}

#[test]
fn each_delay_yields_only_to_its_own_causes() {
    let (key, hour) = (Key::new("", "a"), Duration::from_secs(3600));
    for (next, cause, due) in [
        (Next::After(hour), Cause::Status, true),
        (Next::Backoff, Cause::Status, false),
        (Next::Backoff, Cause::Related, true),
        (Next::Cooldown(hour), Cause::Related, false),
        (Next::Cooldown(hour), Cause::Edit, true),
    ] {
        let queue = running(&key);
        queue.wake(&key, cause);
        assert_eq!(queue.finish(&key, next, false).is_some(), due, "{next:?} {cause:?}");
    }
}

#[test]
fn parents_that_trapped_never_take_every_worker() {
    let queue = Queue::default();
    queue.set_workers(8);
    let start = || queue.next().now_or_never().map(|(key, _)| key);
    let bad: Vec<Key> = (0..8).map(|index| Key::new("", &index.to_string())).collect();
    bad.iter().for_each(|key| queue.wake(key, Cause::Edit));
    for key in std::iter::from_fn(start).collect::<Vec<_>>() {
        assert_eq!(queue.finish(&key, Next::Backoff, true), None);
    }
    bad.iter().for_each(|key| queue.wake(key, Cause::Related));
    assert_eq!(std::iter::from_fn(start).count(), SLOW_LANE_WORKERS);
    queue.wake(&Key::new("", "good"), Cause::Related);
    assert_eq!(start(), Some(Key::new("", "good")));
}

/// A queue with one worker, and these parents waiting for a resync.
fn resyncing(names: &str) -> Queue {
    let queue = Queue::default();
    queue.set_workers(1);
    for name in names.split(' ') {
        queue.wake_with(&Key::new("", name), Cause::Edit, Priority::Low);
    }
    queue
}

/// The names of the first 12 passes. The parent `busy` always asks for another.
fn order(queue: &Queue) -> String {
    let first = queue.next().now_or_never();
    let passes = std::iter::successors(first, |(key, _)| {
        let next = if &*key.name == "busy" { Next::After(Duration::ZERO) } else { Next::OnChange };
        queue.finish(key, next, false)
    });
    Vec::from_iter(passes.take(12).map(|(key, _)| key.name.to_string())).join(" ")
}

#[test]
fn a_changed_parent_goes_before_a_resync_and_runs_once() {
    let queue = resyncing("a b c");
    queue.wake(&Key::new("", "c"), Cause::Related);
    queue.wake(&Key::new("", "new"), Cause::Edit);
    for name in ["new", "a"] {
        queue.wake_with(&Key::new("", name), Cause::Edit, Priority::Low);
    }
    assert_eq!(queue.load(), (4, 0));
    assert_eq!(order(&queue), "c new a b");
    assert_eq!(queue.load(), (0, 0));
}

#[test]
fn a_busy_parent_does_not_starve_a_resync() {
    let queue = resyncing("a b");
    queue.wake(&Key::new("", "busy"), Cause::Edit);
    assert_eq!(order(&queue), "busy busy busy a busy busy busy b busy busy busy busy");
}

#[test]
fn a_delayed_parent_waits_with_the_resync_only_until_its_delay_ends() {
    for (seconds_left, expected) in [(3600, "a polls"), (0, "polls a")] {
        let (queue, polls) = (resyncing("a"), Key::new("", "polls"));
        let at = Instant::now() + Duration::from_secs(seconds_left);
        queue.inner.lock().set(&polls, SlotState::Delayed(at, Cause::Status));
        queue.wake_with(&polls, Cause::Edit, Priority::Low);
        assert_eq!(order(&queue), expected);
        assert!(queue.inner.lock().timers.is_empty());
    }
}
