//! A mutating admission webhook for one namespace's Deployments, on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::*;

const KIND: &str = "MutatingWebhookConfiguration";

pub struct Webhook {
    kube: Kube,
    address: SocketAddr,
    /// The server ends at its next connection once this is dropped.
    config: Option<Arc<ServerConfig>>,
}

impl Webhook {
    /// Returns once the API server calls it.
    pub fn start(kube: &Kube, mutate: fn(&mut Value)) -> Self {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
        #[allow(deprecated, reason = "ring is the one provider in this build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config =
            ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let config = config.unwrap().with_no_client_auth();
        let config =
            Arc::new(config.with_single_cert(vec![made.cert.der().clone()], key.into()).unwrap());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, alive) = (listener.local_addr().unwrap(), Arc::downgrade(&config));
        std::thread::spawn(move || {
            for (stream, config) in
                listener.incoming().flatten().map_while(|stream| Some((stream, alive.upgrade()?)))
            {
                let stream = StreamOwned::new(ServerConnection::new(config).unwrap(), stream);
                std::thread::spawn(move || answer(stream, mutate));
            }
        });

        let hook = json!({
            "name": "mutate.example.com",
            "admissionReviewVersions": ["v1"], "sideEffects": "None", "timeoutSeconds": 30,
            "clientConfig": { "url": format!("https://{address}/"), "caBundle": BASE64_STANDARD.encode(made.cert.pem()) },
            "namespaceSelector": { "matchLabels": { "kubernetes.io/metadata.name": kube.namespace() } },
            "rules": [{ "apiGroups": ["apps"], "apiVersions": ["v1"], "resources": ["deployments"], "operations": ["CREATE", "UPDATE"] }],
        });
        let rest = json!({ "webhooks": [hook] });
        kube.create(object("admissionregistration.k8s.io/v1", KIND, kube.namespace(), rest));
        let sample = plain("Deployment", "sample");
        let path = kube.api().path_of(&sample, kube.namespace(), false).unwrap() + "?dryRun=All";
        wait_for("the webhook to be in force", || {
            let stored =
                kube.api().request("POST", &path, Some(("application/json", &sample))).unwrap();
            stored["metadata"]["annotations"]["mutated"] == "yes"
        });
        Self { kube: kube.clone(), address, config: Some(config) }
    }
}

fn answer(stream: impl Read + Write, mutate: fn(&mut Value)) -> std::io::Result<()> {
    let (mut stream, mut length) = (BufReader::new(stream), 0);
    for line in (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()) {
        if let Some(value) = line.to_lowercase().strip_prefix("content-length: ") {
            length = value.parse().unwrap();
        }
    }
    let mut body = vec![0; length];
    stream.read_exact(&mut body)?;
    let request = serde_json::from_slice::<Value>(&body)?["request"].take();
    let mut object = request["object"].clone();
    mutate(&mut object);
    object["metadata"]["annotations"]["mutated"] = "yes".into();
    let patch = ["metadata", "spec"]
        .map(|key| json!({ "op": "replace", "path": format!("/{key}"), "value": object[key] }));
    let response = json!({
        "uid": request["uid"], "allowed": true, "patchType": "JSONPatch",
        "patch": BASE64_STANDARD.encode(json!(patch).to_string()),
    });
    let review = json!({ "apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response }).to_string();
    let head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nConnection: close";
    write!(stream.get_mut(), "{head}\r\nContent-Length: {}\r\n\r\n{review}", review.len())?;
    stream.get_mut().flush()
}

impl Drop for Webhook {
    fn drop(&mut self) {
        let path = self.kube.api().path(KIND, "", self.kube.namespace());
        drop(path.and_then(|path| self.kube.api().request("DELETE", &path, None)));
        self.config = None;
        drop(TcpStream::connect(self.address));
    }
}
