//! Signs the tokens with which drivers, probes and the exporter call `arangod`.

use base64ct::{Base64UrlUnpadded, Encoding};
use hmac::{Hmac, KeyInit, Mac};
use kubegraft_sdk::prelude::*;
use sha2::Sha256;

/// A token that `arangod` accepts for these paths only.
pub fn token(secret: &[u8], server_id: &str, paths: &[&str]) -> String {
    sign(secret, json!({ "iss": "arangodb", "server_id": server_id, "allowed_paths": paths }))
}

/// The token for a driver's request. An id pod is asked without TLS, and runs an image that nobody
/// has tried yet, so the paths that it serves get only what the probes show in every pod's spec.
pub fn request_token(secret: &[u8], path: &str, now_unix: u64) -> String {
    match path {
        "/_api/version" | "/_admin/server/availability" => token(secret, "kube-arangodb", &[path]),
        _ => superuser_token(secret, now_unix),
    }
}

/// A token for every path. It lasts one to two hours, and stays the same for one, because `arangod`
/// caches each token that it has seen.
fn superuser_token(secret: &[u8], now_unix: u64) -> String {
    let expiry = (now_unix / 3600 + 2) * 3600;
    sign(secret, json!({ "iss": "arangodb", "server_id": "kube-arangodb", "exp": expiry }))
}

fn sign(secret: &[u8], claims: Value) -> String {
    let encode = |json: Value| Base64UrlUnpadded::encode_string(json.to_string().as_bytes());
    let header = encode(json!({ "alg": "HS256", "typ": "JWT" }));
    let claims = encode(claims);
    let signed = format!("{header}.{claims}");
    let mac = Hmac::<Sha256>::new_from_slice(secret).expect("HMAC takes a key of any length");
    let signature = mac.chain_update(&signed).finalize().into_bytes();
    format!("{signed}.{}", Base64UrlUnpadded::encode_string(&signature))
}
