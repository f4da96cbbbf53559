//! Decides whether a URL may be reached, and at which addresses.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use kubegraft_core::model::{CallError, CallGrants, text};
use url::Url;

/// Where AWS serves a node's credentials over IPv6. Elsewhere that is a link-local address.
const AWS_METADATA: Ipv6Addr = Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254);

/// A URL whose host is granted.
pub(super) struct GrantedUrl {
    pub(super) url: Url,
    /// A name in lower case, or an address without brackets.
    pub(super) host: String,
    port: u16,
}

impl GrantedUrl {
    /// An error never quotes the URL, which may hold a credential.
    pub(super) fn check(url: &str, grants: &CallGrants) -> Result<Self, CallError> {
        let refuse = |why: &str| CallError::Refused(why.into());
        let url = Url::parse(url).map_err(|why| refuse(&format!("the URL is malformed: {why}")))?;
        if !["http", "https", "tcp"].contains(&url.scheme()) {
            return Err(refuse("a URL must begin with http://, https:// or tcp://"));
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(refuse("a URL may have no user or password; send them in a header"));
        }
        let port = url.port_or_known_default().ok_or_else(|| refuse("the URL needs a port"))?;
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_ascii_lowercase();
        if !grants.hosts().any(|pattern| matches(pattern, &host)) {
            let host = text::line(&host, 300);
            return Err(refuse(&format!(
                "the host {host} is not granted to this module; allow it with `kubegraft load \
                 --allow-host {host}`"
            )));
        }
        Ok(Self { url, host, port })
    }

    /// The host's addresses, each of which has been checked. Only these may be dialled.
    pub(super) async fn resolve(&self) -> Result<Vec<SocketAddr>, CallError> {
        let Self { host, port, .. } = self;
        let found = tokio::net::lookup_host((&**host, *port)).await;
        let found =
            found.map_err(|why| CallError::Unreachable(format!("cannot look up {host}: {why}")))?;
        found.map(|address| check_address(host, address.ip()).map(|()| address)).collect()
    }
}

fn matches(pattern: &str, host: &str) -> bool {
    match (host.parse::<IpAddr>(), pattern.strip_prefix('*')) {
        (Ok(address), _) => pattern.parse() == Ok(address),
        (_, Some(domain)) => host.ends_with(domain) && text::is_dns_subdomain(host),
        (_, None) => host == pattern,
    }
}

/// Whoever controls a granted name controls its addresses. So loopback, where the host's own pod
/// listens, needs a grant of `localhost` or of the address itself.
fn check_address(host: &str, address: IpAddr) -> Result<(), CallError> {
    refuse_special(address)?;
    if unwrap_ipv4(address).is_loopback() && host != "localhost" && host.parse() != Ok(address) {
        return Err(CallError::Refused(format!(
            "{host} has the loopback address {address}, which needs a grant of its own and a URL \
             that names it"
        )));
    }
    Ok(())
}

/// Refuses the addresses that no grant allows. A cloud's metadata service is among them.
pub(super) fn refuse_special(address: IpAddr) -> Result<(), CallError> {
    let is_special = match unwrap_ipv4(address) {
        IpAddr::V4(v4) => {
            v4.is_link_local() || v4.octets()[0] == 0 || v4.is_multicast() || v4.is_broadcast()
        }
        IpAddr::V6(v6) => {
            v6.is_unicast_link_local()
                || v6.is_unspecified()
                || v6.is_multicast()
                || v6 == AWS_METADATA
        }
    };
    match is_special {
        true => Err(CallError::Refused(format!(
            "{address} is a link-local or other special address, which no module may reach"
        ))),
        false => Ok(()),
    }
}

/// The IPv4 address inside an IPv4-mapped or a NAT64 one.
fn unwrap_ipv4(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            Ipv4Addr::from_bits(v6.to_bits() as u32).into()
        }
        _ => address.to_canonical(),
    }
}

/// None of these looks a name up or dials.
#[cfg(test)]
mod tests {
    use kubegraft_core::model::CallGrant;

    use super::*;

    #[test]
    fn only_a_url_of_a_granted_host_passes() {
        let patterns = ["db.example", "*.apps.example", "192.0.2.1", "2001:db8::1"];
        let grants = CallGrants(patterns.map(|host| CallGrant::Host(host.into())).into());
        let check = |url: &str| GrantedUrl::check(url, &grants).map(|url| (url.host, url.port));
        for (url, host, port) in [
            ("https://DB.example/x?y", "db.example", 443),
            ("tcp://A.b.apps.example:7", "a.b.apps.example", 7),
            ("http://3221225985", "192.0.2.1", 80),
            ("tcp://[2001:db8:0::1]:7", "2001:db8::1", 7),
        ] {
            assert_eq!(check(url), Ok((host.into(), port)));
        }
        for (url, cause) in [
            ("https://apps.example", "--allow-host apps.example"),
            ("https://evilapps.example", "not granted"),
            ("https://db.example.other.example", "not granted"),
            ("https://other.example#.apps.example", "not granted"),
            ("https://db.example:hunter2@other.example", "no user or password"),
            ("tcp://db.example", "needs a port"),
            ("file:///etc/passwd", "must begin with"),
            ("db.example/hunter2", "malformed"),
        ] {
            let Err(CallError::Refused(why)) = check(url) else { panic!("{url} passes") };
            assert!(why.contains(cause) && !why.contains("hunter2"), "{url}: {why}");
        }
    }

    #[test]
    fn link_local_addresses_are_refused_in_every_form_whatever_is_granted() {
        for address in [
            "169.254.169.254",
            "::ffff:169.254.169.254",
            "64:ff9b::169.254.169.254",
            "fe80::1",
            "fd00:ec2::254",
            "0.0.0.0",
            "::",
        ] {
            assert!(check_address(address, address.parse().unwrap()).is_err(), "{address}");
        }
        assert_eq!(check_address("db.example", "10.0.0.1".parse().unwrap()), Ok(()));
    }

    #[test]
    fn loopback_is_reached_only_by_its_own_name() {
        for address in ["127.0.0.2", "::1", "::ffff:127.0.0.1"] {
            let allows = |host| check_address(host, address.parse().unwrap()).is_ok();
            assert!(allows("localhost") && allows(address) && !allows("db.example"), "{address}");
        }
    }
}
