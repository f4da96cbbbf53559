//! Image references and server versions.

/// The numbers of a dotted version, padded so that versions compare as arrays.
pub type Version = [u64; 4];

/// The repository, tag and digest.
fn parts(image: &str) -> (&str, Option<&str>, Option<&str>) {
    let (name, digest) = image.split_once('@').map_or((image, None), |(n, d)| (n, Some(d)));
    match name.rsplit_once(':') {
        Some((repository, tag)) if !tag.contains('/') => (repository, Some(tag), digest),
        _ => (name, None, digest),
    }
}

/// One spelling for references that mean the same image.
pub fn canonical(image: &str) -> String {
    let (repository, tag, digest) = parts(image.strip_prefix("docker.io/").unwrap_or(image));
    let digest = digest.map(|digest| format!("@{digest}")).unwrap_or_default();
    format!("{repository}:{}{digest}", tag.unwrap_or("latest"))
}

/// The longest dotted version in the image's tag.
pub fn version(image: &str) -> Option<Version> {
    let runs = parts(image).1?.split(|c: char| !c.is_ascii_digit() && c != '.');
    let dotted = runs.map(|run| run.trim_matches('.')).filter(|run| run.contains('.'));
    let mut version = Version::default();
    for (slot, number) in version.iter_mut().zip(dotted.max_by_key(|run| run.len())?.split('.')) {
        *slot = number.parse().ok()?;
    }
    Some(version)
}

/// Whether the init container wipes a pod's data on the way between these images. Server 6.0
/// changed the storage format.
pub fn change_wipes(from: &str, to: &str) -> bool {
    has_old_format(from).zip(has_old_format(to)).is_some_and(|(from, to)| from != to)
}

/// Whether the image is a server before 6.0, if its tag tells.
pub fn has_old_format(image: &str) -> Option<bool> {
    version(image).map(|version| version[0] < 6)
}
