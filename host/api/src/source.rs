//! Where a module's code is.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A reference, or configMaps with a sha256.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    /// An OCI artifact: REGISTRY/REPOSITORY[:TAG][@sha256:DIGEST]. A tag is looked up only once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 600))]
    pub reference: Option<String>,
    /// A docker-registry Secret in kubegraft-system that gives access to the reference.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub pull_secret: Option<String>,
    /// The SHA-256 of the .wasm file, in hex. The host runs nothing else. A reference needs none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(regex(pattern = "^[0-9a-f]{64}$"))]
    pub sha256: String,
    /// The immutable ConfigMaps in kubegraft-system that hold the compressed file, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 400))]
    pub config_maps: Vec<String>,
    /// A signature of the file by cosign sign-blob, in base64.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1024))]
    pub signature: Option<String>,
}

/// What a reference stood for when the host first looked it up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Pin {
    /// The reference, as the spec had it.
    pub reference: String,
    /// The digest of the artifact's manifest.
    pub digest: String,
    /// The SHA-256 of the .wasm file, in hex.
    pub sha256: String,
}

impl Source {
    /// Whether a registry must be asked for the digest of the artifact or of the file.
    pub fn needs_pin(&self) -> bool {
        self.reference
            .as_ref()
            .is_some_and(|reference| !reference.contains('@') || self.sha256.is_empty())
    }

    /// The same source with both digests filled in, if one of the pins is for it.
    pub fn pinned(&self, pins: &[Pin]) -> Self {
        let fits = |pin: &&Pin| {
            self.reference.as_ref() == Some(&pin.reference)
                && (self.sha256.is_empty() || self.sha256 == pin.sha256)
        };
        let Some(pin) = pins.iter().find(fits) else { return self.clone() };
        let name = pin.reference.split('@').next().unwrap_or_default();
        let reference = Some(format!("{name}@{}", pin.digest));
        Self { reference, sha256: pin.sha256.clone(), ..self.clone() }
    }
}
