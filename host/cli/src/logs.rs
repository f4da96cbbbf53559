//! The host's log, as text or as one flat JSON object to a line.

use std::fmt;

use kubegraft_core::model::json;
use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::{Event, Subscriber};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::format::{JsonFields, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormattedFields};
use tracing_subscriber::registry::LookupSpan;

/// A directive matches every target that begins with it, so `kubegraft` covers all of our crates.
/// kube logs each failed request, which the host reports too, and with its module and parent.
const DEFAULT_FILTER: &str = "warn,kubegraft=info,guest=info,kube_client::client::builder=off";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

pub fn start(format: LogFormat) {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| DEFAULT_FILTER.into());
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    let coloured = anstream::AutoStream::choice(&std::io::stderr()) != anstream::ColorChoice::Never;
    match format {
        LogFormat::Text => logs.with_ansi(coloured).with_target(false).init(),
        LogFormat::Json => logs.fmt_fields(JsonFields::new()).event_format(Flat).init(),
    }
}

/// Puts the fields of spans beside the event's, so `module` is in the same place on every line.
struct Flat;

struct Line(Map<String, Value>);

impl Visit for Line {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> FormatEvent<S, JsonFields> for Flat {
    fn format_event(
        &self,
        context: &FmtContext<'_, S, JsonFields>,
        mut out: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut line = Line(Map::new());
        for span in context.event_scope().into_iter().flat_map(|scope| scope.from_root()) {
            if let Some(fields) = span.extensions().get::<FormattedFields<JsonFields>>() {
                line.0.extend(serde_json::from_str::<Map<_, _>>(fields).unwrap_or_default());
            }
        }
        event.record(&mut line);
        line.0.insert("timestamp".into(), format!("{:.6}", jiff::Timestamp::now()).into());
        line.0.insert("level".into(), event.metadata().level().as_str().into());
        line.0.insert("target".into(), event.metadata().target().into());
        writeln!(out, "{}", json::encode(&line.0))
    }
}

#[cfg(test)]
mod tests {
    use tracing::{Level, enabled};

    use super::*;

    #[test]
    fn the_default_filter_shows_info_from_each_of_our_crates_and_from_no_other() {
        let subscriber = tracing_subscriber::fmt().with_env_filter(DEFAULT_FILTER).finish();
        tracing::subscriber::with_default(subscriber, || {
            assert!(enabled!(target: "kubegraft_operator::manager::status", Level::INFO));
            assert!(enabled!(target: "kubegraft_cluster::lease", Level::INFO));
            assert!(enabled!(target: "kubegraft::operator::controller", Level::INFO));
            assert!(enabled!(target: "guest", Level::INFO));
            assert!(!enabled!(target: "kubegraft_operator::manager::status", Level::DEBUG));
            assert!(!enabled!(target: "kube_client", Level::INFO));
        });
    }
}
