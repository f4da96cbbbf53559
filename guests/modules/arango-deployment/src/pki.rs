//! Keys and certificates, made from the pass's random bytes and clock.

use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use kubegraft_sdk::prelude::*;
use rsa::pkcs1::DecodeRsaPrivateKey;
use rsa::pkcs8::DecodePrivateKey;
use sha2::Sha256;
use x509_cert::builder::profile::BuilderProfile;
use x509_cert::builder::{self, Builder, CertificateBuilder};
use x509_cert::der::asn1::{Ia5String, OctetString};
use x509_cert::der::oid::db::rfc5280::{ID_KP_CLIENT_AUTH, ID_KP_SERVER_AUTH};
use x509_cert::der::pem::LineEnding;
use x509_cert::der::{DateTime, DecodePem, EncodePem};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{
    AuthorityKeyIdentifier, BasicConstraints, ExtendedKeyUsage, KeyUsage, KeyUsages,
    SubjectAltName, SubjectKeyIdentifier,
};
use x509_cert::name::Name;
use x509_cert::serial_number::SerialNumber;
use x509_cert::spki::{SubjectPublicKeyInfoOwned, SubjectPublicKeyInfoRef};
use x509_cert::time::Validity;
use x509_cert::{Certificate, TbsCertificate};

const CA_LIFE_SECONDS: u64 = 10 * 365 * 24 * 3600;
/// A certificate is valid from this long ago, for nodes whose clocks are behind.
const SKEW_SECONDS: u64 = 300;

/// Why a CA cannot be made or cannot sign. It never quotes a key.
pub enum CaError {
    InvalidCertificate,
    UnsupportedKey,
    KeyMismatch,
    Encoding(Box<dyn std::error::Error>),
}

impl<E: std::error::Error + 'static> From<E> for CaError {
    fn from(error: E) -> Self {
        Self::Encoding(error.into())
    }
}

impl fmt::Display for CaError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::InvalidCertificate => "ca.crt is not a PEM certificate",
            Self::UnsupportedKey => "ca.key is not an unencrypted RSA, P-256 or P-384 key in PEM",
            Self::KeyMismatch => "ca.key is not the key of the first certificate in ca.crt",
            Self::Encoding(error) => return fmt::Display::fmt(error, f),
        })
    }
}

enum Key {
    P256(p256::ecdsa::SigningKey),
    P384(p384::ecdsa::SigningKey),
    Rsa(rsa::pkcs1v15::SigningKey<Sha256>),
}

/// A CA that can sign.
pub struct Authority {
    certificate: Certificate,
    key: Key,
    /// What follows a server's certificate: nothing for a root, or else the CA's own chain.
    chain: String,
}

impl Authority {
    /// A new self-signed CA: its certificate and its key, as PEM.
    pub fn generate(deployment: &str, pass: &Pass) -> Result<[String; 2], CaError> {
        let subject = common_name(&format!("{deployment:.47} Root Certificate"))?;
        let (key, mut draft) = draft(subject.clone(), subject, CA_LIFE_SECONDS, "CA", pass)?;
        draft.add_extension(&BasicConstraints { ca: true, path_len_constraint: None })?;
        draft.add_extension(&KeyUsage(KeyUsages::KeyCertSign | KeyUsages::DigitalSignature))?;
        let certificate = Key::P256((&key).into()).sign(draft)?;
        Ok([certificate, key.to_sec1_pem(LineEnding::LF)?.to_string()])
    }

    pub fn parse(certificates: &str, key: &str) -> Result<Self, CaError> {
        let certificate =
            block(certificates, "CERTIFICATE").and_then(|pem| Certificate::from_pem(pem).ok());
        let certificate = certificate.ok_or(CaError::InvalidCertificate)?;
        let key = Key::parse(key).ok_or(CaError::UnsupportedKey)?;
        let about = certificate.tbs_certificate();
        if key.public()?.subject_public_key != about.subject_public_key_info().subject_public_key {
            return Err(CaError::KeyMismatch);
        }
        let is_root = about.issuer() == about.subject();
        let chain = if is_root { String::new() } else { format!("{}\n", certificates.trim()) };
        Ok(Self { certificate, key, chain })
    }

    /// How many certificates one pass may sign, well within its time limit.
    pub fn batch(&self) -> usize {
        if matches!(self.key, Key::Rsa(_)) { 2 } else { 12 }
    }

    /// A server's certificate followed by its key, which is what `--ssl.keyfile` takes.
    pub fn keyfile(
        &self,
        host: &str,
        names: &[String],
        life_seconds: u64,
        pass: &Pass,
    ) -> Result<String, CaError> {
        let about = self.certificate.tbs_certificate();
        let (key, mut draft) =
            draft(common_name(host)?, about.subject().clone(), life_seconds, host, pass)?;
        draft.add_extension(&BasicConstraints { ca: false, path_len_constraint: None })?;
        draft.add_extension(&KeyUsage(KeyUsages::DigitalSignature.into()))?;
        draft.add_extension(&ExtendedKeyUsage(vec![ID_KP_SERVER_AUTH, ID_KP_CLIENT_AUTH]))?;
        let names = names.iter().map(|name| alt_name(name)).collect::<Result<_, _>>()?;
        draft.add_extension(&SubjectAltName(names))?;
        if let Some((_, id)) = about.get_extension::<SubjectKeyIdentifier>()? {
            draft.add_extension(&AuthorityKeyIdentifier {
                key_identifier: Some(id.0),
                ..Default::default()
            })?;
        }
        Ok(format!("{}{}{}", self.key.sign(draft)?, self.chain, *key.to_sec1_pem(LineEnding::LF)?))
    }
}

impl Key {
    fn parse(pem: &str) -> Option<Self> {
        if let Some(pem) = block(pem, "RSA PRIVATE KEY") {
            return Some(Self::Rsa(rsa::PrivateKey::from_pkcs1_pem(pem).ok()?.into()));
        }
        let pem = block(pem, "EC PRIVATE KEY").or(block(pem, "PRIVATE KEY"))?;
        (p256::SecretKey::from_pem(pem).ok().map(|key| Self::P256(key.into())))
            .or_else(|| p384::SecretKey::from_pem(pem).ok().map(|key| Self::P384(key.into())))
            .or_else(|| rsa::PrivateKey::from_pkcs8_pem(pem).ok().map(|key| Self::Rsa(key.into())))
    }

    fn public(&self) -> Result<SubjectPublicKeyInfoOwned, CaError> {
        use rsa::signature::Keypair;
        Ok(match self {
            Self::P256(key) => SubjectPublicKeyInfoOwned::from_key(key.verifying_key()),
            Self::P384(key) => SubjectPublicKeyInfoOwned::from_key(key.verifying_key()),
            Self::Rsa(key) => SubjectPublicKeyInfoOwned::from_key(&key.verifying_key()),
        }?)
    }

    fn sign(&self, draft: CertificateBuilder<Names>) -> Result<String, CaError> {
        let certificate = match self {
            Self::P256(key) => draft.build::<_, p256::ecdsa::DerSignature>(key),
            Self::P384(key) => draft.build::<_, p384::ecdsa::DerSignature>(key),
            Self::Rsa(key) => draft.build::<_, rsa::pkcs1v15::Signature>(key),
        }?;
        Ok(certificate.to_pem(LineEnding::LF)?)
    }
}

/// The first PEM block with this label. Files often hold others too, such as `EC PARAMETERS`.
fn block<'a>(pem: &'a str, label: &str) -> Option<&'a str> {
    let rest = &pem[pem.find(&format!("-----BEGIN {label}-----"))?..];
    let end = format!("-----END {label}-----");
    Some(&rest[..rest.find(&end)? + end.len()])
}

/// `text` is made of Kubernetes names, which hold nothing that needs escaping.
fn common_name(text: &str) -> Result<Name, CaError> {
    Ok(format!("CN={text}").parse()?)
}

fn alt_name(name: &str) -> Result<GeneralName, CaError> {
    Ok(match name.parse::<IpAddr>() {
        Ok(IpAddr::V4(address)) => GeneralName::IpAddress(OctetString::new(address.octets())?),
        Ok(IpAddr::V6(address)) => GeneralName::IpAddress(OctetString::new(address.octets())?),
        Err(_) if name.contains('@') => GeneralName::Rfc822Name(Ia5String::new(name)?),
        Err(_) => GeneralName::DnsName(Ia5String::new(name)?),
    })
}

/// A new key, and its certificate so far.
fn draft(
    subject: Name,
    issuer: Name,
    life_seconds: u64,
    purpose: &str,
    pass: &Pass,
) -> Result<(p256::SecretKey, CertificateBuilder<Names>), CaError> {
    // About one in 2^32 byte strings is not a P-256 key.
    let key = (0_u32..)
        .find_map(|turn| {
            p256::SecretKey::from_slice(&pass.random(&format!("key {turn} of {purpose}"))).ok()
        })
        .expect("the range does not end");
    let serial = SerialNumber::new(&pass.random(&format!("serial of {purpose}"))[..16])?;
    let now = pass.now_unix_ms() / 1000;
    let at = |seconds: u64| DateTime::from_unix_duration(Duration::from_secs(seconds));
    let validity =
        Validity::new(at(now.saturating_sub(SKEW_SECONDS))?.into(), at(now + life_seconds)?.into());
    let public = SubjectPublicKeyInfoOwned::from_key(&key.public_key())?;
    Ok((key, CertificateBuilder::new(Names { subject, issuer }, serial, validity, public)?))
}

struct Names {
    subject: Name,
    issuer: Name,
}

impl BuilderProfile for Names {
    fn get_issuer(&self, _: &Name) -> Name {
        self.issuer.clone()
    }

    fn get_subject(&self) -> Name {
        self.subject.clone()
    }

    fn build_extensions(
        &self,
        key: SubjectPublicKeyInfoRef<'_>,
        _: SubjectPublicKeyInfoRef<'_>,
        _: &TbsCertificate,
    ) -> builder::Result<Vec<Extension>> {
        use x509_cert::ext::ToExtension;
        Ok(vec![(&SubjectKeyIdentifier::try_from(key)?).to_extension(&self.subject, &[])?])
    }
}

#[cfg(test)]
mod tests {
    use rsa::BoxedUint;
    use rsa::pkcs1::EncodeRsaPrivateKey;
    use rsa::pkcs8::EncodePrivateKey;

    use super::*;

    fn certificate_of(key: &str, issuer: &str) -> String {
        let key = Key::parse(key).unwrap();
        let names = Names { subject: "CN=ca".parse().unwrap(), issuer: issuer.parse().unwrap() };
        let public = key.public().ok().unwrap();
        let time = DateTime::INFINITY.into();
        let draft = CertificateBuilder::new(names, 1_u8.into(), Validity::new(time, time), public);
        key.sign(draft.unwrap()).ok().unwrap()
    }

    #[test]
    fn a_users_ca_may_have_any_common_kind_of_key() {
        let prime = |top: u8, shift: u32, plus: u32| {
            (BoxedUint::from_be_slice(&[top], 1024).unwrap() << shift) + BoxedUint::from(plus)
        };
        let rsa =
            rsa::PrivateKey::from_p_q(prime(7, 1021, 309), prime(3, 1022, 1037), 65537_u32.into())
                .unwrap();
        let p256 = p256::SecretKey::from_slice(&[1; 32]).unwrap();
        let p384 = p384::SecretKey::from_slice(&[1; 48]).unwrap();
        let keys = [
            rsa.to_pkcs1_pem(LineEnding::LF).unwrap(),
            rsa.to_pkcs8_pem(LineEnding::CRLF).unwrap(),
            p256.to_pkcs8_pem(LineEnding::LF).unwrap(),
            p384.to_sec1_pem(LineEnding::LF).unwrap(),
        ];
        for key in &keys {
            let key =
                format!("-----BEGIN EC PARAMETERS-----\n-----END EC PARAMETERS-----\n{}\n", **key);
            assert_eq!(
                Authority::parse(&certificate_of(&key, "CN=ca"), &key).ok().unwrap().chain,
                ""
            );
        }
        let intermediate = certificate_of(&keys[2], "CN=root");
        assert_eq!(Authority::parse(&intermediate, &keys[2]).ok().unwrap().chain, intermediate);
        assert!(matches!(Authority::parse(&intermediate, &keys[3]), Err(CaError::KeyMismatch)));
    }
}
