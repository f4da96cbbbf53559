//! The stand-in's JSON web tokens. It shares no code with the module's.

use std::time::{SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use ring::hmac;

use crate::rig::{Value, json};

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs()
}

/// A token for the user `root`.
pub fn issue(secret: &[u8]) -> String {
    let claims = json!({ "iss": "arangodb", "preferred_username": "root", "iat": now(), "exp": now() + 3600 });
    let parts = [json!({ "alg": "HS256", "typ": "JWT" }), claims];
    let signed = parts.map(|part| BASE64.encode(part.to_string())).join(".");
    let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret), signed.as_bytes());
    format!("{signed}.{}", BASE64.encode(signature))
}

/// The claims of a token that is valid for this path.
pub fn verify(token: &str, secret: &[u8], path: &str) -> Option<Value> {
    let (signed, signature) = token.rsplit_once('.')?;
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret);
    hmac::verify(&key, signed.as_bytes(), &BASE64.decode(signature).ok()?).ok()?;
    let parse = |part: &str| serde_json::from_slice::<Value>(&BASE64.decode(part).ok()?).ok();
    let (header, claims) = signed.split_once('.')?;
    let (header, claims) = (parse(header)?, parse(claims)?);
    let is_valid = header["alg"] == "HS256"
        && claims["iss"] == "arangodb"
        && (claims["server_id"].is_string() || claims["preferred_username"] == "root")
        && claims["exp"].as_u64().is_none_or(|expiry| expiry > now())
        && claims["allowed_paths"].as_array().is_none_or(|paths| paths.contains(&json!(path)));
    is_valid.then_some(claims)
}
