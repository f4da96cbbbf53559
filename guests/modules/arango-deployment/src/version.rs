//! What is known of an image's `arangod`, and which upgrades ArangoDB allows.

use kubegraft_sdk::prelude::*;

/// An entry of `status.arangodb-images`, as kube-arangodb writes it too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Build {
    pub image: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image_id: Option<String>,
    pub arangodb_version: String,
    #[serde(default)]
    pub enterprise: bool,
}

impl Build {
    /// What the name says, if it is that of one of ArangoDB's own releases.
    pub fn official(image: &str) -> Option<Self> {
        let (repository, tag) = image.trim_start_matches("docker.io/").split_once(':')?;
        let enterprise = match repository {
            "arangodb" | "library/arangodb" | "arangodb/arangodb" => false,
            "arangodb/enterprise" => true,
            _ => return None,
        };
        let numbers: Option<Vec<u32>> = tag.split('.').map(|part| part.parse().ok()).collect();
        let (image, arangodb_version) = (image.into(), tag.into());
        (numbers?.len() >= 3).then_some(Self {
            image,
            image_id: None,
            arangodb_version,
            enterprise,
        })
    }

    /// The major and the minor version.
    pub fn series(&self) -> Option<(u32, u32)> {
        let mut numbers = self.arangodb_version.split(['.', '-']).map(|part| part.parse().ok());
        numbers.next()?.zip(numbers.next()?)
    }

    /// Why data of this build cannot be given to `next`, if it cannot.
    pub fn refuses(&self, next: &Self) -> Option<String> {
        let ((major, minor), (next_major, next_minor)) = self.series().zip(next.series())?;
        let rule = if major != next_major {
            "the major version cannot change".into()
        } else if next_minor < minor {
            "the minor version cannot go down".into()
        } else if next_minor - minor > 1 {
            format!("no minor version can be skipped, so go to {major}.{} first", minor + 1)
        } else if self.enterprise && !next.enterprise {
            "the Community Edition cannot follow the Enterprise Edition".into()
        } else {
            return None;
        };
        let (from, to) = (&self.arangodb_version, &next.arangodb_version);
        Some(format!("{} ({from}) cannot become {} ({to}): {rule}", self.image, next.image))
    }
}
