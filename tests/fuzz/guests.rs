//! The parsers of the shipped modules, compiled natively from their own files.

use kubegraft_core::model::quantity::Quantity;
use serde_json::Value;

#[path = "../../guests/modules/aerospike/src/image.rs"]
mod image;
#[path = "../../guests/modules/aerospike/src/render.rs"]
mod render;
#[path = "../../guests/modules/arango-deployment/src/units.rs"]
mod units;

/// All that those files take from the SDK, which is in another workspace.
pub mod prelude {
    pub use std::collections::BTreeMap;

    pub use serde_json::Value;

    pub use anyhow::Result;

    pub fn invalid(message: impl Into<String>) -> anyhow::Error {
        anyhow::Error::msg(message.into())
    }
}

/// Each line is read as a quantity, a duration and an image.
pub fn values(data: &[u8]) {
    for text in String::from_utf8_lossy(data).lines() {
        if let Ok(quantity) = text.parse::<Quantity>() {
            let again = quantity.to_string().parse::<Quantity>();
            assert_eq!(again, Ok(quantity), "{text} is shown as {quantity}");
        }
        assert!(units::seconds(text).is_none_or(f64::is_finite), "{text}");
        assert_eq!(image::version(&image::canonical(text)), image::version(text), "{text}");
        assert!(!image::change_wipes(text, text));
    }
}

/// No text adds a line or a block: each line is indented as deep as the renderer meant it to be.
pub fn conf(data: &[u8]) {
    let Ok(config) = serde_json::from_slice::<Value>(data) else { return };
    let Ok(mut text) = render::render(&config) else { return };
    for (_, escaped) in render::LDAP_VARIABLES {
        text = text.replace(escaped, "x");
    }
    let mut depth = 0;
    for line in text.split('\n').filter(|line| !line.is_empty()) {
        let content = line.trim_start_matches(' ');
        depth -= usize::from(content == "}");
        assert_eq!(line.len() - content.len(), 4 * depth, "{text}");
        depth += usize::from(content.ends_with(" {"));
        let rest = if content == "}" { "" } else { content.trim_end_matches(" {") };
        let is_syntax = |c: char| "{}`\"".contains(c) || (c.is_control() && c != '\t');
        assert!(!rest.contains(is_syntax), "{text}");
    }
    assert_eq!(depth, 0, "{text}");
}
