//! Requests to an OCI registry. All that it sends is checked against a digest here.

use std::time::Duration;

use futures::StreamExt;
use kubegraft_core::model::{Manifest, text};
use oci_client::client::ClientProtocol;
use oci_client::errors::OciDistributionError as Failure;
use oci_client::manifest::{self, ImageIndexEntry};
use oci_client::{Client, RegistryOperation};

use crate::access::{Access, RESPONSE_TIMEOUT};
use crate::artifact::{self, Artifact, Blob, MANIFEST_TYPE, digest_of};
use crate::credentials::Login;
use crate::error::FetchError;
use crate::failure::{cause, has_bad_certificate, is_unreachable, speaks_no_tls, status};
use crate::reference::Reference;

const TRANSFER_TIMEOUT: Duration = Duration::from_secs(600);
/// Container images and indexes are accepted too, so that the error can say that they are no module.
const ACCEPTED: [&str; 4] = [
    MANIFEST_TYPE,
    manifest::OCI_IMAGE_INDEX_MEDIA_TYPE,
    manifest::IMAGE_MANIFEST_MEDIA_TYPE,
    manifest::IMAGE_MANIFEST_LIST_MEDIA_TYPE,
];

/// A connection to the repository of one reference.
pub struct Repository {
    client: Client,
    login: Login,
    pub(super) reference: Reference,
    /// What a message says could not be done: "pull" or "push to".
    verb: &'static str,
}

impl Repository {
    pub async fn to_pull(
        access: &Access,
        reference: &Reference,
        login: Login,
    ) -> Result<Self, FetchError> {
        Self::open(access, reference, login, RegistryOperation::Pull).await
    }

    pub async fn to_push(
        access: &Access,
        reference: &Reference,
        login: Login,
    ) -> Result<Self, FetchError> {
        Self::open(access, reference, login, RegistryOperation::Push).await
    }

    /// Tries TLS first, even where plain HTTP is allowed.
    async fn open(
        access: &Access,
        reference: &Reference,
        login: Login,
        operation: RegistryOperation,
    ) -> Result<Self, FetchError> {
        let push = matches!(operation, RegistryOperation::Push);
        let verb = if push { "push to" } else { "pull" };
        let client = |protocol| {
            let unusable = |why| FetchError::Missing(format!("cannot {verb} {reference}: {why}"));
            access.client(reference, protocol, push).map_err(unusable)
        };
        let mut repository = Self {
            client: client(ClientProtocol::Https)?,
            login,
            reference: reference.clone(),
            verb,
        };
        let mut authenticated = within(
            RESPONSE_TIMEOUT,
            repository.client.auth(&reference.0, &repository.login.auth, operation),
        )
        .await;
        // If the reference names no port, HTTP and HTTPS have different ones, so a registry without
        // TLS does not answer at all. A bad certificate is never a reason to go without TLS.
        let default_port = !reference.registry().contains(':');
        let lacks_tls =
            |failure| speaks_no_tls(failure) || (default_port && is_unreachable(failure));
        if access.allows_plain_http(reference) && authenticated.as_ref().is_err_and(lacks_tls) {
            repository.client = client(ClientProtocol::Http)?;
            authenticated = within(
                RESPONSE_TIMEOUT,
                repository.client.auth(&reference.0, &repository.login.auth, operation),
            )
            .await;
        }
        authenticated.map_err(|why| repository.explain(&why))?;
        Ok(repository)
    }

    /// The manifest that the reference names.
    pub async fn artifact(&self) -> Result<Artifact, FetchError> {
        let absent = || {
            let reference = &self.reference;
            FetchError::Missing(format!(
                "{reference} is not in the registry; check the name, or push it"
            ))
        };
        let manifest = self.manifest(&self.reference.0).await?.ok_or_else(absent)?;
        Artifact::parse(&manifest).map_err(|why| self.refuse(why))
    }

    pub async fn file(&self, artifact: &Artifact) -> Result<Vec<u8>, FetchError> {
        self.blob(&artifact.layer).await
    }

    /// Uploads a module, and returns its manifest's digest.
    pub async fn push(&self, wasm: &[u8], about: &Manifest) -> Result<String, FetchError> {
        let (artifact, config) = Artifact::build(wasm, about).map_err(|why| self.refuse(why))?;
        let (client, reference) = (&self.client, &self.reference.0);
        let upload = async {
            for blob in [wasm, &config] {
                let digest = digest_of(blob);
                match client.push_blob(reference, blob.to_vec(), &digest).await {
                    // Some registries, such as crane's, do not say where a finished upload went.
                    Err(Failure::RegistryNoLocationError)
                        if client.blob_exists(reference, &digest).await? => {}
                    other => _ = other?,
                }
            }
            let media_type = http::HeaderValue::from_static(MANIFEST_TYPE);
            client.push_manifest_raw(reference, artifact.manifest, media_type).await
        };
        within(TRANSFER_TIMEOUT, upload).await.map_err(|why| self.explain(&why))?;
        Ok(artifact.digest)
    }

    /// The manifests that name this one as their subject.
    pub(super) async fn referrers(&self, digest: &str) -> Result<Vec<ImageIndexEntry>, FetchError> {
        let subject = self.reference.0.clone_with_digest(digest.into());
        let index = within(RESPONSE_TIMEOUT, self.client.pull_referrers(&subject, None)).await;
        Ok(index.map_err(|why| self.explain(&why))?.manifests)
    }

    /// The layers of another manifest here, by tag or digest. One that is absent has none.
    pub(super) async fn layers(&self, name: &str) -> Result<Vec<Blob>, FetchError> {
        let mark = if name.contains(':') { '@' } else { ':' };
        let reference = format!("{}{mark}{name}", self.reference.repository()).parse::<Reference>();
        let manifest = self.manifest(&reference.map_err(|why| self.refuse(why))?.0).await?;
        Ok(manifest.and_then(|manifest| artifact::layers(&manifest).ok()).unwrap_or_default())
    }

    /// oci-client checks the answer against a digest in `reference`.
    async fn manifest(
        &self,
        reference: &oci_client::Reference,
    ) -> Result<Option<Vec<u8>>, FetchError> {
        match within(
            RESPONSE_TIMEOUT,
            self.client.pull_manifest_raw(reference, &self.login.auth, &ACCEPTED),
        )
        .await
        {
            Ok((manifest, _)) => Ok(Some(manifest.into())),
            Err(why) if status(&why) == Some(404) => Ok(None),
            Err(why) => Err(self.explain(&why)),
        }
    }

    /// Reads no more than the size that the manifest gives, which the caller has checked.
    pub(super) async fn blob(&self, blob: &Blob) -> Result<Vec<u8>, FetchError> {
        let mut bytes = vec![];
        let download = async {
            let mut stream = self.client.pull_blob_stream(&self.reference.0, &*blob.digest).await?;
            while bytes.len() <= blob.size
                && let Some(piece) = stream.next().await
            {
                bytes.extend_from_slice(&piece?);
            }
            Ok(())
        };
        let ended = within(TRANSFER_TIMEOUT, download).await;
        if bytes.len() < blob.size {
            ended.map_err(|why| self.explain(&why))?;
        }
        if bytes.len() != blob.size || digest_of(&bytes) != blob.digest {
            return Err(self.refuse(format!("{} has been altered or damaged", blob.digest)));
        }
        Ok(bytes)
    }

    fn refuse(&self, why: impl ToString) -> FetchError {
        FetchError::Refused(format!(
            "cannot use {}: {}",
            self.reference,
            text::line(&why.to_string(), 500)
        ))
    }

    fn explain(&self, failure: &Failure) -> FetchError {
        let (cause, registry) = (cause(failure), self.reference.registry());
        let why = match failure {
            Failure::DigestError(_) => {
                return self.refuse(format!("it has been altered or damaged ({cause})"));
            }
            _ if matches!(status(failure), Some(401 | 403)) => {
                format!("the registry denies access; {}", self.login.advice)
            }
            _ if speaks_no_tls(failure) => {
                format!(
                    "the registry does not speak TLS; to allow that, pass --plain-http {registry}"
                )
            }
            _ if has_bad_certificate(failure) => {
                format!("{cause}; a private CA is given with --registry-ca")
            }
            Failure::RequestError(_) => format!("no answer from the registry: {cause}"),
            _ => cause,
        };
        FetchError::Missing(format!("cannot {} {}: {why}", self.verb, self.reference))
    }
}

async fn within<T>(
    limit: Duration,
    request: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let late = format!("the registry did not finish its answer within {} s", limit.as_secs());
    tokio::time::timeout(limit, request).await.map_err(|_| std::io::Error::other(late))?
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::{SocketAddr, TcpListener, TcpStream};
    use std::sync::{Arc, mpsc};

    use oci_client::secrets::RegistryAuth;
    use rustls::pki_types::PrivateKeyDer;
    use rustls::{ServerConfig, ServerConnection};

    use super::*;

    /// The first byte of a TLS handshake.
    const TLS: u8 = 22;

    /// Serves on loopback. It reports the first byte of each connection before it answers.
    fn serve(answer: impl Fn(&mut TcpStream) + Send + 'static) -> (Reference, mpsc::Receiver<u8>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (reference, (sender, first_bytes)) =
            (reference_at(listener.local_addr().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let mut first = [0];
                stream.peek(&mut first).unwrap();
                _ = sender.send(first[0]);
                answer(&mut stream);
                // Closing with unread bytes would reset the connection, and lose the answer.
                _ = stream.shutdown(std::net::Shutdown::Write);
                _ = stream.read_to_end(&mut vec![]);
            }
        });
        (reference, first_bytes)
    }

    fn reference_at(address: SocketAddr) -> Reference {
        format!("{address}/app:1").parse().unwrap()
    }

    async fn open(reference: &Reference) -> Result<Repository, FetchError> {
        let login = Login { auth: RegistryAuth::Anonymous, advice: String::new() };
        Repository::to_pull(&Access::default(), reference, login).await
    }

    #[tokio::test]
    async fn a_registry_on_loopback_that_speaks_no_tls_is_asked_again_over_plain_http() {
        let (reference, first_bytes) =
            serve(|stream| _ = stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n"));
        open(&reference).await.unwrap();
        assert_eq!(Vec::from_iter(first_bytes.try_iter()), [TLS, b'G']);
    }

    #[tokio::test]
    async fn a_bad_certificate_never_leads_to_plain_http() {
        let (reference, first_bytes) = serve(|stream| {
            let own = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
            let key = PrivateKeyDer::Pkcs8(own.signing_key.serialize_der().into());
            #[allow(deprecated, reason = "ring is the one provider in this build")]
            let provider = Arc::new(rustls::crypto::ring::default_provider());
            let config = ServerConfig::builder_with_provider(provider);
            let config =
                config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
            let config = config.with_single_cert(vec![own.cert.der().clone()], key).unwrap();
            _ = ServerConnection::new(Arc::new(config)).unwrap().complete_io(stream);
        });
        let error = open(&reference).await.err().unwrap().to_string();
        assert!(error.contains("certificate") && error.contains("--registry-ca"), "{error}");
        assert_eq!(Vec::from_iter(first_bytes.try_iter()), [TLS]);
    }

    #[tokio::test]
    async fn a_registry_is_unreachable_by_the_kind_of_error_and_not_by_its_words() {
        // A socket that is bound and does not listen refuses connections.
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let reference = reference_at(socket.local_addr().unwrap());
        let client = Access::default().client(&reference, ClientProtocol::Https, false).unwrap();
        let answer = client.auth(&reference.0, &RegistryAuth::Anonymous, RegistryOperation::Pull);
        let refused = answer.await.unwrap_err();
        assert!(is_unreachable(&refused) && !speaks_no_tls(&refused), "{refused:?}");

        let same_words = Failure::from(std::io::Error::other(cause(&refused)));
        assert!(!is_unreachable(&same_words));
    }
}
