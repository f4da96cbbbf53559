//! Credentials for a registry. The commands use Docker's, and the host uses a pull secret.

use base64::prelude::{BASE64_STANDARD, Engine};
use docker_credential::{CredentialRetrievalError as Failure, DockerCredential};
use kubegraft_cluster::Client;
use kubegraft_core::model::{Kind, ObjectId, SYSTEM_NAMESPACE, text};
use oci_client::secrets::RegistryAuth;
use serde_json::{Value, json};

use crate::error::FetchError;
use crate::reference::Reference;

pub struct Login {
    pub(super) auth: RegistryAuth,
    /// What to do if the registry denies access.
    pub(super) advice: String,
}

fn server(reference: &Reference) -> &str {
    match reference.registry() {
        "docker.io" => "https://index.docker.io/v1/",
        other => other,
    }
}

/// What `docker login` has stored. A public repository works even if that cannot be read. It blocks
/// while a credential helper runs.
pub fn from_docker(reference: &Reference) -> Login {
    let again = format!("run `docker login {}`", reference.registry());
    let advice = match docker_credential::get_credential(server(reference)) {
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            let advice = format!("check the name and the rights of {user}, or {again}");
            return Login { auth: RegistryAuth::Basic(user, password), advice };
        }
        Ok(DockerCredential::IdentityToken(_)) => {
            format!("identity tokens are not supported, so {again} with a password or access token")
        }
        Err(Failure::HelperFailure { helper, .. }) => {
            format!("docker-credential-{helper} gave no credentials, so {again}")
        }
        Err(Failure::HelperCommunicationError) => {
            "the credential helper that Docker's config.json names cannot be run".into()
        }
        Err(_) => again,
    };
    Login { auth: RegistryAuth::Anonymous, advice }
}

/// The entry for this registry in a Secret of type `kubernetes.io/dockerconfigjson`.
pub(super) async fn from_secret(
    client: &Client,
    name: Option<&str>,
    reference: &Reference,
) -> Result<Login, FetchError> {
    let Some(name) = name else {
        let advice = format!(
            "name a Secret in {SYSTEM_NAMESPACE} in spec.source.pullSecret, as --pull-secret does"
        );
        return Ok(Login { auth: RegistryAuth::Anonymous, advice });
    };
    let secret = format!("Secret {SYSTEM_NAMESPACE}/{}", text::line(name, 300));
    if !text::is_dns_subdomain(name) {
        return Err(FetchError::Refused(format!("{secret} cannot exist; correct spec.source")));
    }
    let id = ObjectId::new(&Kind::namespaced("v1", "Secret", "secrets"), SYSTEM_NAMESPACE, name);
    let found = client.get(&id).await;
    let found =
        found.map_err(|why| FetchError::Unavailable(format!("cannot read {secret}: {why}")))?;
    let make = format!(
        "make it with `kubectl create secret docker-registry --docker-server {}`",
        reference.registry()
    );
    let found = found.ok_or_else(|| FetchError::Missing(format!("{secret} is missing; {make}")))?;
    let auth = entry(&found.field("data").unwrap_or_default(), reference.registry());
    let useless =
        || FetchError::Missing(format!("{secret} has no password for the registry; {make}"));
    Ok(Login { auth: auth.ok_or_else(useless)?, advice: format!("check the name, and {secret}") })
}

fn entry(data: &Value, server: &str) -> Option<RegistryAuth> {
    let config = BASE64_STANDARD.decode(data[".dockerconfigjson"].as_str()?).ok()?;
    let config: Value = serde_json::from_slice(&config).ok()?;
    // Only `auths` is passed on, because the other fields name programs to run.
    let auths = json!({ "auths": config["auths"] }).to_string();
    match docker_credential::get_credential_from_reader(auths.as_bytes(), server).ok()? {
        DockerCredential::UsernamePassword(user, password) => {
            Some(RegistryAuth::Basic(user, password))
        }
        DockerCredential::IdentityToken(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_gives_only_the_entry_for_the_registry_and_names_no_helper() {
        let config = json!({
            "auths": { "https://r.example": { "username": "u", "password": "p" } },
            "credHelpers": { "r.example": "absent" },
        });
        let data = json!({ ".dockerconfigjson": BASE64_STANDARD.encode(config.to_string()) });
        assert_eq!(entry(&data, "r.example"), Some(RegistryAuth::Basic("u".into(), "p".into())));
        assert_eq!(entry(&data, "other.example"), None);
    }

    #[test]
    fn docker_hub_is_found_under_each_of_its_names() {
        for key in ["docker.io", "index.docker.io", "https://index.docker.io/v1/"] {
            let config = json!({ "auths": { key: { "username": "u", "password": "p" } } });
            let data = json!({ ".dockerconfigjson": BASE64_STANDARD.encode(config.to_string()) });
            assert!(entry(&data, "docker.io").is_some(), "{key}");
        }
    }
}
