//! A loopback proxy between a host and the API server that misbehaves on request.
//!
//! ```ignore
//! let proxy = t.proxy();
//! let host = t.host_via(&proxy);
//!
//! let refusal = proxy.on(Match::write().path("/deployments/").times(2), Fault::Status(500));
//! refusal.wait_hits(2);
//!
//! let stall = proxy.on(Match::watch().path("/configmaps"), Fault::Hold); // a stale cache
//! stall.lift();
//!
//! proxy.on(Match::write().nth(3), Fault::after(host.killer()));
//! host.wait_exit();
//! host.start();
//! ```

mod serve;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use kubegraft_testkit::local::{Api, ControlPlane, runtime};
use parking_lot::Mutex;
use tokio::sync::broadcast;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::wait_for;

/// What happens to a request.
#[derive(Clone)]
pub enum Fault {
    /// It is forwarded late. On a watch, each event is late too.
    Delay(Duration),
    /// It is forwarded when the rule is lifted, even if the host has given up or died by then. On a
    /// watch, even one that is open already, the events stall until then.
    Hold,
    /// It is forwarded, and its answer stalls until the rule is lifted.
    HoldReply,
    /// The connection closes, and the API server never sees the request.
    Drop,
    /// It is carried out, and the connection closes in place of the answer.
    LoseReply,
    /// It is sent twice, and the host gets the second answer.
    Replay,
    /// The proxy answers with this status, such as 403, 404, 409, 410 or 500.
    Status(u16),
    /// The proxy answers 429, with this many seconds in `Retry-After`.
    Throttle(u32),
    /// A new watch starts, and its only event is a 410 error.
    Expired,
    /// See [`Fault::after`].
    After(Arc<dyn Fn() + Send + Sync>),
}

impl Fault {
    /// The request is carried out, and the callback runs before the host gets the answer.
    pub fn after(callback: impl Fn() + Send + Sync + 'static) -> Self {
        Self::After(Arc::new(callback))
    }
}

/// A request that the proxy has received.
#[derive(Clone, Debug)]
pub struct Request {
    pub method: http::Method,
    /// The path with its query.
    pub uri: String,
    pub headers: http::HeaderMap,
    pub body: bytes::Bytes,
}

impl Request {
    pub fn is_watch(&self) -> bool {
        self.uri.split(['?', '&']).any(|pair| matches!(pair, "watch=true" | "watch=1"))
    }

    pub fn is_write(&self) -> bool {
        self.method != http::Method::GET
    }
}

type Test = Arc<dyn Fn(&Request) -> bool + Send + Sync>;

/// Which requests a rule is for. Each method narrows it.
#[derive(Clone)]
pub struct Match {
    tests: Vec<Test>,
    skip: usize,
    times: usize,
}

impl Match {
    /// Every request but those of Leases, so that a fault does not also cost the host its lead.
    pub fn any() -> Self {
        Self::all().when(|request| !request.uri.contains("/leases"))
    }

    /// Every request, those of Leases too.
    pub fn all() -> Self {
        Self { tests: Vec::new(), skip: 0, times: usize::MAX }
    }

    /// Every write but those of Leases and events, whose number and order vary.
    pub fn write() -> Self {
        let noise = |r: &Request| r.uri.contains("/events");
        Self::any().when(move |request| request.is_write() && !noise(request))
    }

    /// Gets and lists.
    pub fn read() -> Self {
        Self::any().when(|request| !request.is_write() && !request.is_watch())
    }

    pub fn watch() -> Self {
        Self::any().when(Request::is_watch)
    }

    /// `"PATCH"` includes apply, and so creation.
    pub fn method(self, method: &'static str) -> Self {
        self.when(move |request| request.method == method)
    }

    /// The path, without its query, contains this text.
    pub fn path(self, part: &str) -> Self {
        let part = part.to_owned();
        self.when(move |request| request.uri.split('?').next().unwrap().contains(&part))
    }

    pub fn when(mut self, test: impl Fn(&Request) -> bool + Send + Sync + 'static) -> Self {
        self.tests.push(Arc::new(test));
        self
    }

    /// Only the first so many requests.
    pub fn times(self, times: usize) -> Self {
        Self { times, ..self }
    }

    /// Only the nth request from now, counted from 1.
    pub fn nth(self, n: usize) -> Self {
        Self { skip: n - 1, times: 1, ..self }
    }

    fn fits(&self, request: &Request) -> bool {
        self.tests.iter().all(|test| test(request))
    }
}

/// A rule in force. Dropping the handle leaves it in force.
pub struct Rule {
    which: Match,
    fault: Fault,
    seen: AtomicUsize,
    hits: AtomicUsize,
    lifted: CancellationToken,
}

impl Rule {
    /// Ends the rule, and releases what it holds.
    pub fn lift(&self) {
        self.lifted.cancel();
    }

    /// How many requests and watch events it has struck.
    pub fn hits(&self) -> usize {
        self.hits.load(SeqCst)
    }

    #[track_caller]
    pub fn wait_hits(&self, hits: usize) {
        wait_for(&format!("a proxy rule to strike {hits} times"), || self.hits() >= hits);
    }

    fn strikes(&self, request: &Request) -> bool {
        if self.lifted.is_cancelled() || !self.which.fits(request) {
            return false;
        }
        let place = self.seen.fetch_add(1, SeqCst).checked_sub(self.which.skip);
        place.is_some_and(|place| place < self.which.times)
    }
}

#[derive(Clone, Copy)]
enum Interruption {
    Cut,
    Expire,
    Replay,
}

struct State {
    upstream: kube::Client,
    rules: Mutex<Vec<Arc<Rule>>>,
    requests: Mutex<Vec<Request>>,
    interruptions: broadcast::Sender<(Match, Interruption)>,
    closed: CancellationToken,
}

/// It has no credentials of its own, and stops when dropped.
pub struct Proxy {
    state: Arc<State>,
    port: u16,
    _closer: DropGuard,
}

impl Proxy {
    pub(super) fn start(plane: &ControlPlane) -> Self {
        let state = Arc::new(State {
            upstream: Api::new(plane.kubeconfig_for(&plane.url(), None)).unwrap().client().clone(),
            rules: Mutex::default(),
            requests: Mutex::default(),
            interruptions: broadcast::Sender::new(64),
            closed: CancellationToken::new(),
        });
        let listener = runtime().block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let port = listener.local_addr().unwrap().port();
        state.spawn(state.clone().accept(listener));
        Self { _closer: state.closed.clone().drop_guard(), state, port }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Adds a rule. Of those that match a request, the oldest strikes.
    pub fn on(&self, which: Match, fault: Fault) -> Arc<Rule> {
        let (seen, hits, lifted) = Default::default();
        let rule = Arc::new(Rule { which, fault, seen, hits, lifted });
        self.state.rules.lock().push(rule.clone());
        rule
    }

    /// Lifts every rule.
    pub fn heal(&self) {
        self.state.rules.lock().drain(..).for_each(|rule| rule.lift());
    }

    /// Breaks the connections of the open watches that match. Stalled events are lost with them.
    pub fn cut_watches(&self, which: Match) {
        self.interrupt(which, Interruption::Cut);
    }

    /// Ends the open watches that match with a 410 event, which forces a new list. After a
    /// [`Fault::Hold`], this makes the host miss the stalled events altogether.
    pub fn expire_watches(&self, which: Match) {
        self.interrupt(which, Interruption::Expire);
    }

    /// Makes the open watches that match deliver all their past events again.
    pub fn replay_watches(&self, which: Match) {
        self.interrupt(which, Interruption::Replay);
    }

    /// The matching requests so far, in order of arrival.
    pub fn requests(&self, which: Match) -> Vec<Request> {
        self.state.requests.lock().iter().filter(|request| which.fits(request)).cloned().collect()
    }

    /// Sends an earlier request to the API server again, as a late duplicate, and returns the status.
    pub fn resend(&self, request: &Request) -> u16 {
        runtime().block_on(self.state.forward(request)).unwrap().status().as_u16()
    }

    fn interrupt(&self, which: Match, how: Interruption) {
        let _ = self.state.interruptions.send((which, how));
    }
}
