use p256::ecdsa::signature::Verifier;
use p256::ecdsa::{DerSignature, VerifyingKey};
use p256::pkcs8::DecodePublicKey;
use x509_cert::Certificate;
use x509_cert::der::{DecodePem, Encode};
use x509_cert::ext::pkix::SubjectAltName;

use super::*;

fn secure(spec: Value) -> World {
    let mut world = World::new(spec);
    world.converge();
    world
}

fn keyfile(world: &World) -> String {
    world.secret(&format!("{}-tls-keyfile", world.members("single")[0]), "tls.keyfile")
}

fn certificate(pem: &str) -> Certificate {
    let end = "-----END CERTIFICATE-----";
    Certificate::from_pem(&pem[..pem.find(end).unwrap() + end.len()]).unwrap()
}

fn is_signed_by(keyfile: &str, ca: &str) -> bool {
    let (server, ca) = (certificate(keyfile), certificate(ca));
    let key = VerifyingKey::from_public_key_der(
        &ca.tbs_certificate().subject_public_key_info().to_der().unwrap(),
    );
    let signature = DerSignature::from_bytes(server.signature().raw_bytes()).unwrap();
    key.unwrap().verify(&server.tbs_certificate().to_der().unwrap(), &signature).is_ok()
}

#[test]
fn secrets_are_generated_once() {
    let mut world = secure(
        json!({ "mode": "Single", "tls": { "altNames": ["db.example.com"], "ttl": "48h" } }),
    );
    let token = world.secret("db-jwt", "token");
    assert!(token.len() == 64 && token.chars().all(|c| c.is_ascii_hexdigit()));
    let ca = world.secret("db-ca", "ca.crt");
    assert_eq!(world.secret("db-truststore", "ca.crt"), ca);
    assert!(
        is_signed_by(&keyfile(&world), &ca) && keyfile(&world).contains("BEGIN EC PRIVATE KEY")
    );

    let server = certificate(&keyfile(&world));
    let names =
        format!("{:?}", server.tbs_certificate().get_extension::<SubjectAltName>().unwrap());
    for name in
        ["db.example.com", "db.ns.svc", &format!("{}.db-int.ns.svc", world.members("single")[0])]
    {
        assert!(names.contains(&format!("\"{name}\"")), "{names}");
    }
    let end = server.tbs_certificate().validity().not_after.to_unix_duration();
    assert_eq!(end.as_secs(), world.now_unix_ms / 1000 + 48 * 3600);

    let secrets = world.all("Secret");
    world.edit(json!({ "image": NEXT })).converge();
    assert_eq!(world.all("Secret"), secrets);
}

#[test]
fn a_users_secrets_are_used_and_left_alone() {
    let other = secure(json!({ "mode": "Single" }));
    let (certificate, key) = (other.secret("db-ca", "ca.crt"), other.secret("db-ca", "ca.key"));
    let mut world = World::new(json!({ "mode": "Single", "tls": { "caSecretName": "mine" } }));
    world.add_secret("mine", &[("ca.crt", &certificate), ("ca.key", &key)]);
    world.add_secret("db-jwt", &[("token", "mine")]);
    world.converge();
    assert!(is_signed_by(&keyfile(&world), &certificate));
    assert_eq!(
        (world.secret("mine", "ca.key"), world.secret("db-jwt", "token")),
        (key, "mine".into())
    );
}

#[test]
fn an_unusable_secret_is_reported_and_starts_no_pod() {
    let encrypted =
        json!({ "mode": "Single", "rocksdb": { "encryption": { "keySecretName": "disk" } } });
    let mut world = World::new(encrypted);
    for name in ["disk", "db-jwt", "db-ca"] {
        world.add_secret(name, &[("wrong", "hidden")]);
        world.settle();
        assert_eq!(world.condition("UpToDate", "reason"), "SecretUnusable");
        assert_eq!(world.names("Pod"), [""; 0]);
    }
    let mut world = World::new(json!({ "mode": "Single" }));
    world.add_secret("db-ca", &[("ca.crt", "hidden"), ("ca.key", "hidden")]);
    world.settle();
    assert_eq!(
        world.condition("UpToDate", "message"),
        "Secret db-ca: ca.crt is not a PEM certificate"
    );
    assert_eq!(world.names("Pod"), [""; 0]);
}

#[test]
fn an_encryption_key_is_mounted_and_never_generated() {
    let mut world = running(
        json!({ "mode": "Single", "rocksdb": { "encryption": { "keySecretName": "disk" } } }),
    );
    assert_eq!(world.names("Secret"), ["db-jwt", "db-root-password", "db-root-password-record"]);
    world.add_secret("disk", &[("key", &"k".repeat(32))]);
    world.converge();
    assert!(
        world
            .pod("single")
            .to_string()
            .contains("--rocksdb.encryption-keyfile=/secrets/rocksdb/encryption/key")
    );
}

#[test]
fn a_key_file_is_renewed_before_it_ends_and_when_its_names_change() {
    let mut world = secure(
        json!({ "mode": "Single", "externalAccess": { "type": "None" }, "tls": { "ttl": "100h" } }),
    );
    let first = keyfile(&world);
    assert_eq!(world.settle().requeue_after.unwrap().as_secs(), 80 * 3600);
    world.now_unix_ms += 80 * 3_600_000;
    world.converge();
    let second = keyfile(&world);
    world.edit(json!({ "tls": { "altNames": ["new.example.com"] } })).converge();
    assert!(first != second && second != keyfile(&world));
    let kinds: Vec<&str> =
        world.deleted.iter().map(|deleted| deleted.split(' ').next().unwrap()).collect();
    assert_eq!(kinds, ["Pod", "Secret", "Pod", "Secret"]);
    assert_eq!(world.condition("Ready", "status"), "True");
}

#[test]
fn a_broken_ca_stops_no_pod() {
    let mut world = secure(json!({ "mode": "Single" }));
    world.add_secret("db-ca", &[("ca.crt", "broken")]);
    world.converge();
    assert_eq!(world.condition("UpToDate", "reason"), "SecretUnusable");
    assert_eq!(world.deleted, [""; 0]);
}

#[test]
fn a_changed_jwt_secret_waits_for_a_full_restart() {
    let mut world = running(json!({}));
    world.add_secret("db-jwt", &[("token", "another")]);
    world.edit(json!({ "image": NEXT })).converge();
    assert_eq!(world.deleted, [""; 0]);
    let command = "kubectl delete pod -n ns -l app=arangodb,arango_deployment=db";
    assert!(world.condition("FullRestartNeeded", "message").ends_with(command));
    world.names("Pod").iter().for_each(|pod| world.delete("Pod", pod));
    world.converge();
    assert_eq!(world.condition("FullRestartNeeded", "status"), "");
    assert_eq!(world.condition("UpToDate", "status"), "True");
}

#[test]
fn asking_for_a_version_shows_no_token_that_opens_the_database() {
    use base64ct::{Base64UrlUnpadded, Encoding};
    let claims = |path: &str| -> Value {
        let token = crate::jwt::request_token(b"secret", path, 0);
        let json = Base64UrlUnpadded::decode_vec(token.split('.').nth(1).unwrap()).unwrap();
        serde_json::from_slice(&json).unwrap()
    };
    for path in ["/_api/version", "/_admin/server/availability"] {
        assert_eq!(claims(path)["allowed_paths"], json!([path]));
    }
    assert_eq!(claims("/_admin/cluster/health")["exp"], 7200);
}
