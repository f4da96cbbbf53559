//! Verifies what cosign signs with a key pair. No transparency log or certificate plays a part.

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use kubegraft_core::model::json::{items, sha256, text};
use ring::signature::{ECDSA_P256_SHA256_ASN1, UnparsedPublicKey};
use rustls::pki_types::SubjectPublicKeyInfoDer;
use rustls::pki_types::pem::PemObject;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::artifact::Blob;
use crate::error::FetchError;
use crate::repository::Repository;

pub(super) const NO_VALID_SIGNATURE: &str =
    "has no valid signature by any of this host's public keys";

/// The DER of a P-256 SubjectPublicKeyInfo, up to the point.
const P256: &[u8] = b"\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\
                      \x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00";
const BUNDLE: &str = "application/vnd.dev.sigstore.bundle";
const SIMPLE_SIGNING: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
const IN_TOTO: &str = "application/vnd.in-toto+json";
/// Any other predicate makes it an attestation, such as a scan's result, and not an approval.
const SIGN_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";
const MAX_BLOB_BYTES: usize = 64 << 10;
const MAX_SIGNATURES: usize = 64;

/// A statement about a manifest, and a signature of it in base64.
#[derive(Serialize, Deserialize)]
#[serde(tag = "format", rename_all = "camelCase")]
pub(super) enum Signed {
    /// From a Sigstore bundle that refers to the manifest, as cosign 3 writes.
    InToto { payload: String, signature: String },
    /// From the tag `sha256-HEX.sig`, as cosign 2 writes.
    SimpleSigning { payload: String, signature: String },
}

/// The public keys that a host trusts.
#[derive(Default)]
pub struct Keys(Vec<Vec<u8>>);

impl Keys {
    /// Adds each key in a PEM file.
    pub fn add(&mut self, pem: &[u8]) -> Result<()> {
        let all: Result<Vec<_>, _> = SubjectPublicKeyInfoDer::pem_slice_iter(pem).collect();
        let all = all.ok().filter(|all| !all.is_empty());
        for der in all.context("it holds no PEM public key, such as cosign.pub does")? {
            let point = der.strip_prefix(P256).filter(|point| point.len() == 65);
            let other = "only ECDSA P-256 keys are supported, as `cosign generate-key-pair` makes";
            self.0.push(point.context(other)?.into());
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether one of the keys made this signature of these bytes.
    pub(super) fn signed(&self, message: &[u8], signature: &str) -> bool {
        let signature = BASE64_STANDARD.decode(signature).unwrap_or_default();
        let mut keys =
            self.0.iter().map(|point| UnparsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, point));
        keys.any(|key| key.verify(message, &signature).is_ok())
    }

    /// Whether one of the keys signed this, and it approves the manifest with this digest.
    pub(super) fn vouch_for(&self, digest: &str, signed: &Signed) -> bool {
        let parse = |payload: &str| serde_json::from_str::<Value>(payload).unwrap_or_default();
        match signed {
            Signed::InToto { payload, signature } => {
                let envelope =
                    format!("DSSEv1 {} {IN_TOTO} {} {payload}", IN_TOTO.len(), payload.len());
                let (statement, hex) = (parse(payload), digest.trim_start_matches("sha256:"));
                self.signed(envelope.as_bytes(), signature)
                    && statement["predicateType"] == SIGN_PREDICATE
                    && items(&statement["subject"])
                        .iter()
                        .any(|subject| subject["digest"]["sha256"] == hex)
            }
            Signed::SimpleSigning { payload, signature } => {
                let critical = &parse(payload)["critical"];
                self.signed(payload.as_bytes(), signature)
                    && critical["type"] == "cosign container image signature"
                    && critical["image"]["docker-manifest-digest"] == digest
            }
        }
    }

    /// Finds a signature by one of the keys for the manifest with this digest.
    pub(super) async fn find(
        &self,
        repository: &Repository,
        digest: &str,
    ) -> Result<Signed, FetchError> {
        // One place that cannot be read must not hide a good signature in another.
        let (mut last_error, mut seen) = (None, 0);
        let referrers = repository.referrers(digest).await.map_err(|why| last_error = Some(why));
        let referrers = referrers.into_iter().flatten().filter(|referrer| {
            // Some registries give the type of the config, which is empty, as the artifact's.
            let kind = referrer.artifact_type.as_deref();
            kind.is_none_or(|kind| kind.starts_with(BUNDLE) || kind.contains(".empty."))
        });
        let mut places: Vec<_> =
            referrers.map(|referrer| referrer.digest).take(MAX_SIGNATURES).collect();
        places.push(format!("{}.sig", digest.replace(':', "-")));
        for place in places {
            let layers = repository.layers(&place).await.map_err(|why| last_error = Some(why));
            for layer in layers.unwrap_or_default().iter().take(MAX_SIGNATURES) {
                let found = read(repository, layer).await.map_err(|why| last_error = Some(why));
                for signed in found.unwrap_or_default() {
                    if self.vouch_for(digest, &signed) {
                        return Ok(signed);
                    }
                    seen += 1;
                }
            }
        }
        let problem = match seen {
            0 => "is not signed, and this host runs only signed modules",
            _ => NO_VALID_SIGNATURE,
        };
        let reference = &repository.reference;
        let refusal = format!("{reference} {problem}; sign it with `cosign sign --key`");
        Err(last_error.unwrap_or(FetchError::Refused(refusal)))
    }
}

/// The signatures in a layer, if it is of a type that holds any.
async fn read(repository: &Repository, layer: &Blob) -> Result<Vec<Signed>, FetchError> {
    let simple = layer.media_type == SIMPLE_SIGNING;
    if layer.size > MAX_BLOB_BYTES || !(simple || layer.media_type.starts_with(BUNDLE)) {
        return Ok(vec![]);
    }
    let blob = repository.blob(layer).await?;
    if simple {
        let signature = text(&layer.annotations["dev.cosignproject.cosign/signature"]).into();
        let payload = String::from_utf8(blob).unwrap_or_default();
        return Ok(vec![Signed::SimpleSigning { payload, signature }]);
    }
    let envelope = &serde_json::from_slice::<Value>(&blob).unwrap_or_default()["dsseEnvelope"];
    let payload = BASE64_STANDARD.decode(text(&envelope["payload"])).unwrap_or_default();
    let payload = String::from_utf8(payload).unwrap_or_default();
    let signatures = items(&envelope["signatures"]).iter().take(MAX_SIGNATURES);
    let signed = |entry: &Value| Signed::InToto {
        payload: payload.clone(),
        signature: text(&entry["sig"]).into(),
    };
    Ok(signatures.map(signed).collect())
}

/// The signature in what `cosign sign-blob` wrote for a file: a bundle, new or old, or bare base64.
pub fn of_file(written: &[u8], wasm: &[u8]) -> Result<String> {
    let bundle: Value = serde_json::from_slice(written).unwrap_or_default();
    let decode = |text: &str| BASE64_STANDARD.decode(text.trim()).ok();
    let about = bundle["messageSignature"]["messageDigest"]["digest"].as_str().and_then(decode);
    if about.is_some_and(|digest| hex::encode(digest) != sha256(wasm)) {
        bail!("it is the signature of another file; sign this one");
    }
    let signature = (bundle["messageSignature"]["signature"].as_str())
        .or(bundle["base64Signature"].as_str())
        .or(str::from_utf8(written).ok());
    let signature = signature.and_then(decode).filter(|der| (8..=72).contains(&der.len()));
    let other = "it is not what `cosign sign-blob --key KEY --bundle` writes with a P-256 key";
    Ok(BASE64_STANDARD.encode(signature.context(other)?))
}

#[cfg(test)]
mod tests {
    use rcgen::{KeyPair, SigningKey};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_signature_counts_only_for_its_own_manifest_and_purpose() {
        let (pair, mut keys) =
            (KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap(), Keys::default());
        keys.add(pair.public_key_pem().as_bytes()).unwrap();
        let sign = |text: &str| BASE64_STANDARD.encode(pair.sign(text.as_bytes()).unwrap());
        let in_toto = |predicate: &str| {
            let subject = json!([{ "digest": { "sha256": "aa" } }]);
            let payload = json!({ "subject": subject, "predicateType": predicate }).to_string();
            let signature = sign(&format!("DSSEv1 28 {IN_TOTO} {} {payload}", payload.len()));
            Signed::InToto { payload, signature }
        };
        let simple = |kind: &str| {
            let image = json!({ "docker-manifest-digest": "sha256:aa" });
            let payload = json!({ "critical": { "type": kind, "image": image } }).to_string();
            Signed::SimpleSigning { signature: sign(&payload), payload }
        };
        for good in [in_toto(SIGN_PREDICATE), simple("cosign container image signature")] {
            assert!(keys.vouch_for("sha256:aa", &good));
            assert!(!keys.vouch_for("sha256:bb", &good));
            assert!(!Keys::default().vouch_for("sha256:aa", &good));
        }
        for other in [in_toto("https://spdx.dev/Document"), simple("note")] {
            assert!(!keys.vouch_for("sha256:aa", &other));
        }
    }

    #[test]
    fn a_file_that_gives_no_usable_key_is_an_error() {
        let other = KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap();
        for pem in [String::new(), other.serialize_pem(), other.public_key_pem()] {
            assert!(Keys::default().add(pem.as_bytes()).is_err(), "{pem}");
        }
    }
}
