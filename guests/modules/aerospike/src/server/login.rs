//! Connects to a server, and logs in as `admin`.

use std::io::{Read, Write};

use base64ct::{Base64Bcrypt, Encoding};
use kubegraft_sdk::prelude::*;
use kubegraft_sdk::{Connection, Tls};

use super::wire::{Wire, refusal};

pub const ADMIN: &str = "admin";
/// What a new server accepts.
pub const DEFAULT_PASSWORD: &str = "admin";
pub const PASSWORD_KEY: &str = "password";
/// Lets a user change the admin's password within one Secret.
const PREVIOUS_KEY: &str = "previous-password";
/// Every client hashes with this salt, and sends the hash in the password's place.
const SALT: &str = "7EqJtq98hPqEX7fNZaFWoO";

/// How to reach one server. It names Secrets, and holds none of their values.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Login {
    pub port: u16,
    pub tls: Option<Certificates>,
    /// The Secrets that may hold the password, likeliest first. Without any, there is no login.
    pub secrets: Vec<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Certificates {
    pub server_name: String,
    /// Without any, the host trusts the system's.
    pub authorities: Vec<SecretKey>,
    pub certificate: Option<SecretKey>,
    pub key: Option<SecretKey>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SecretKey {
    pub secret: String,
    pub key: String,
}

/// What a driver needs of the host.
pub trait Network {
    type Stream: Read + Write;

    fn open(&self, port: u16, tls: Option<Tls>) -> Result<Self::Stream, CallError>;

    fn value(&self, secret: &str, key: &str) -> Result<Option<Vec<u8>>, CallError>;

    fn credential(&self, password: &[u8]) -> String {
        credential(password)
    }
}

impl Network for Call<'_> {
    type Stream = Connection;

    fn open(&self, port: u16, tls: Option<Tls>) -> Result<Connection, CallError> {
        self.port(port).tls(tls).connect()
    }

    fn value(&self, secret: &str, key: &str) -> Result<Option<Vec<u8>>, CallError> {
        self.secret_bytes(None, secret, key)
    }
}

pub fn credential(password: &[u8]) -> String {
    let mut salt = [0; 16];
    Base64Bcrypt::decode(SALT, &mut salt).expect("the salt is 16 bytes in bcrypt's alphabet");
    let terminated: Vec<u8> = password.iter().copied().chain([0]).take(72).collect();
    let hash = bcrypt::bcrypt(10, salt, &terminated);
    format!("$2a$10${SALT}{}", Base64Bcrypt::encode_string(&hash[..23]))
}

pub fn required(network: &impl Network, secret: &str, key: &str) -> Result<Vec<u8>, CallError> {
    let value = network.value(secret, key)?;
    value.ok_or_else(|| failed(format!("there is no Secret {secret} with the key {key}")))
}

pub struct Session<S> {
    pub wire: Wire<S>,
    /// What the server accepted. `None` if it asks for no password.
    pub credential: Option<String>,
    pub has_default_password: bool,
}

impl Login {
    pub fn open<N: Network>(&self, network: &N) -> Result<Session<N::Stream>, CallError> {
        let tls = self.tls.as_ref().map(|tls| tls.load(network)).transpose()?;
        let connect = || network.open(self.port, tls.clone()).map(Wire);
        if self.secrets.is_empty() {
            return Ok(Session { wire: connect()?, credential: None, has_default_password: false });
        }
        let mut passwords = vec![];
        for key in [PASSWORD_KEY, PREVIOUS_KEY] {
            for secret in &self.secrets {
                passwords.extend(network.value(secret, key)?);
            }
        }
        passwords.push(DEFAULT_PASSWORD.into());
        for password in passwords {
            const LOG_IN: u8 = 20;
            // A server may close the connection after a login that it refuses.
            let (mut wire, credential) = (connect()?, network.credential(&password));
            let fields = [(0, ADMIN.as_bytes()), (3, credential.as_bytes())];
            let credential = match wire.try_admin(LOG_IN, &fields)? {
                0 => Some(credential),
                51 | 52 => None,
                62 | 65 => continue,
                code => return Err(refusal(code)),
            };
            let is_default = credential.is_some() && password == DEFAULT_PASSWORD.as_bytes();
            return Ok(Session { wire, credential, has_default_password: is_default });
        }
        Err(failed(format!(
            "the server accepts no password of admin from Secret {}; add the one in force to that \
             Secret under the key {PREVIOUS_KEY}",
            self.secrets.join(" or ")
        )))
    }
}

impl Certificates {
    fn load(&self, network: &impl Network) -> Result<Tls, CallError> {
        let pem = |of: &SecretKey| {
            let bytes = required(network, &of.secret, &of.key)?;
            Ok::<_, CallError>(String::from_utf8_lossy(&bytes).into_owned())
        };
        let authorities = self.authorities.iter().map(pem).collect::<Result<Vec<_>, _>>()?;
        Ok(Tls {
            ca: (!authorities.is_empty()).then(|| authorities.join("\n")),
            server_name: Some(self.server_name.clone()),
            client_certificate: self.certificate.as_ref().map(pem).transpose()?,
            client_key: self.key.as_ref().map(pem).transpose()?,
            insecure_skip_verify: false,
        })
    }
}
