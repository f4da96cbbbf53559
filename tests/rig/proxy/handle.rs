//! The proxy as a test controls it.

use std::sync::Arc;

use kubegraft_testkit::local::{Api, ControlPlane, runtime};
use parking_lot::Mutex;
use tokio::sync::broadcast;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::rule::{Fault, Match, Request, Rule};
use super::serve::{Interruption, Server};

/// It has no credentials of its own, and stops when dropped.
pub struct Proxy {
    server: Arc<Server>,
    port: u16,
    _closer: DropGuard,
}

impl Proxy {
    pub(in crate::rig) fn start(plane: &ControlPlane) -> Self {
        let server = Arc::new(Server {
            upstream: Api::new(plane.kubeconfig_for(&plane.url(), None)).unwrap().client().clone(),
            rules: Mutex::default(),
            requests: Mutex::default(),
            interruptions: broadcast::Sender::new(64),
            closed: CancellationToken::new(),
        });
        let listener = runtime().block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let port = listener.local_addr().unwrap().port();
        server.spawn(server.clone().accept(listener));
        Self { _closer: server.closed.clone().drop_guard(), server, port }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Adds a rule. Of those that match a request, the oldest strikes.
    pub fn on(&self, which: Match, fault: Fault) -> Arc<Rule> {
        let rule = Arc::new(Rule::new(which, fault));
        self.server.rules.lock().push(rule.clone());
        rule
    }

    /// Lifts every rule.
    pub fn heal(&self) {
        self.server.rules.lock().drain(..).for_each(|rule| rule.lift());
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
        self.server.requests.lock().iter().filter(|request| which.fits(request)).cloned().collect()
    }

    /// Sends an earlier request to the API server again, as a late duplicate, and returns the status.
    pub fn resend(&self, request: &Request) -> u16 {
        runtime().block_on(self.server.forward(request)).unwrap().status().as_u16()
    }

    fn interrupt(&self, which: Match, how: Interruption) {
        let _ = self.server.interruptions.send((which, how));
    }
}
