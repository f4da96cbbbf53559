//! A query or an action, declared together with the driver that carries it out.

use serde_json::Value;

use crate::call::{CallError, Json};
use crate::driver::Call;

/// Carries out a call with arguments `A`, and gives an answer `R`.
pub type Driver<A, R> = fn(&Call, A) -> Result<R, CallError>;

/// A driver that takes and gives JSON text.
pub(crate) type AnyDriver = Box<dyn Fn(&Call, &str) -> Result<String, CallError>>;

/// A read of the application's state. Declare it with [`Module::query`](crate::Module::query), and
/// ask it with [`Pass::query`](crate::Pass::query). Previews run it too, so it must change nothing.
///
/// ```
/// use kubegraft_sdk::prelude::*;
///
/// const VERSION: Query<(), String> = Query::new("version", "Reads the version.", |call, ()| {
///     call.port(8080).get("/version")?.success()?.json()
/// });
/// ```
pub struct Query<A, R> {
    pub(crate) name: &'static str,
    description: &'static str,
    timeout_seconds: Option<u32>,
    max_age_seconds: Option<u32>,
    driver: Driver<A, R>,
}

impl<A: Json, R: Json> Query<A, R> {
    /// `kubegraft load` shows the name and the description when it asks for consent.
    pub const fn new(name: &'static str, description: &'static str, driver: Driver<A, R>) -> Self {
        Self { name, description, timeout_seconds: None, max_age_seconds: None, driver }
    }

    /// How long the driver may take. The default is 5 seconds.
    pub const fn timeout_seconds(self, seconds: u32) -> Self {
        Self { timeout_seconds: Some(seconds), ..self }
    }

    /// Lets later passes reuse an answer for this long. A plan that deletes something, or has a
    /// destructive action, never rests on such an answer.
    pub const fn max_age_seconds(self, seconds: u32) -> Self {
        Self { max_age_seconds: Some(seconds), ..self }
    }

    pub(crate) fn declaration(&self) -> Value {
        let seconds =
            [("timeoutSeconds", self.timeout_seconds), ("maxAgeSeconds", self.max_age_seconds)];
        declaration(self.name, self.description, seconds)
    }

    pub(crate) fn any_driver(&self) -> AnyDriver {
        any_driver(self.driver)
    }
}

/// A write to the application. Declare it with [`Module::action`](crate::Module::action), and plan
/// it with [`Plan::act`](crate::Plan::act). It may be sent twice, so it must be safe to repeat.
pub struct Action<A, R = ()> {
    pub(crate) name: &'static str,
    description: &'static str,
    timeout_seconds: Option<u32>,
    repeat_after_seconds: Option<u32>,
    safe: bool,
    driver: Driver<A, R>,
}

impl<A: Json, R: Json> Action<A, R> {
    /// `kubegraft load` shows the name and the description when it asks for consent.
    pub const fn new(name: &'static str, description: &'static str, driver: Driver<A, R>) -> Self {
        let (timeout_seconds, repeat_after_seconds) = (None, None);
        Self { name, description, timeout_seconds, repeat_after_seconds, safe: false, driver }
    }

    /// Says that the action cannot lose data. Any other is treated as a deletion is: a new revision
    /// needs approval for it, and orphaning skips it.
    pub const fn safe(self) -> Self {
        Self { safe: true, ..self }
    }

    /// How long the driver may take. The default is 5 seconds.
    pub const fn timeout_seconds(self, seconds: u32) -> Self {
        Self { timeout_seconds: Some(seconds), ..self }
    }

    /// How long the host waits before it sends the same action, with the same targets and arguments,
    /// again. The default is 10 seconds.
    pub const fn repeat_after_seconds(self, seconds: u32) -> Self {
        Self { repeat_after_seconds: Some(seconds), ..self }
    }

    pub(crate) fn declaration(&self) -> Value {
        let seconds = [
            ("timeoutSeconds", self.timeout_seconds),
            ("repeatAfterSeconds", self.repeat_after_seconds),
        ];
        let mut entry = declaration(self.name, self.description, seconds);
        entry["safe"] = self.safe.into();
        entry
    }

    pub(crate) fn any_driver(&self) -> AnyDriver {
        any_driver(self.driver)
    }
}

/// A call's entry in the manifest. The host has the defaults for what is left out.
fn declaration(name: &str, description: &str, seconds: [(&str, Option<u32>); 2]) -> Value {
    let mut entry = serde_json::json!({ "name": name, "description": description });
    for (key, seconds) in seconds {
        seconds.inspect(|seconds| entry[key] = (*seconds).into());
    }
    entry
}

fn any_driver<A: Json, R: Json>(driver: Driver<A, R>) -> AnyDriver {
    Box::new(move |call, arguments| {
        let arguments = crate::error::parse(arguments)
            .map_err(|why| crate::failed(format!("the arguments do not fit the call: {why}")))?;
        Ok(crate::plan::json(&driver(call, arguments)?).to_string())
    })
}
