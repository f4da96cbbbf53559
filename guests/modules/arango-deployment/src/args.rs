//! The command line of `arangod`.

use crate::container::{DATA_DIR, ENCRYPTION_DIR, JWT_DIR, PORT, TLS_DIR};
use crate::deployment::Deployment;
use crate::group::Group;
use crate::member::{self, Member};
use crate::mode::Mode;
use crate::spec::given;

pub fn command(deployment: &Deployment, member: &Member, members: &[Member]) -> Vec<String> {
    let (spec, group) = (&deployment.spec, member.group);
    let servers = spec.servers(group);
    let scheme = if spec.ca_secret().is_some() { "ssl" } else { "tcp" };
    let address = |member: &Member| format!("{scheme}://{}:{PORT}", deployment.host(member));
    let agents = member::of_group(members, Group::Agents);

    let mut options: Vec<(&str, String)> = vec![];
    let mut add = |key: &'static str, value: &dyn ToString| options.push((key, value.to_string()));
    let listen = if spec.disable_ipv6 { "0.0.0.0" } else { "[::]" };
    add("server.endpoint", &format!("{scheme}://{listen}:{PORT}"));
    if let Some(port) = servers.internal_port {
        add("server.endpoint", &format!("tcp://127.0.0.1:{port}"));
    }
    add("database.directory", &DATA_DIR);
    add("log.level", &"INFO");
    add("log.output", &"+");
    add("server.storage-engine", &spec.storage_engine.to_ascii_lowercase());
    add("server.authentication", &spec.jwt_secret().is_some());
    add("server.statistics", &(group != Group::Agents));
    let serves_clients = group == spec.serving_group();
    add("foxx.queues", &(serves_clients && spec.features.foxx_queues.unwrap_or(true)));
    if spec.jwt_secret().is_some() {
        add("server.jwt-secret-keyfile", &format!("{JWT_DIR}/token"));
    }
    if spec.ca_secret().is_some() {
        add("ssl.keyfile", &format!("{TLS_DIR}/tls.keyfile"));
        add("ssl.ecdh-curve", &"");
    }
    if spec.encryption_secret().is_some() {
        add("rocksdb.encryption-keyfile", &format!("{ENCRYPTION_DIR}/key"));
    }

    if group == Group::Agents {
        add("agency.activate", &true);
        add("agency.supervision", &true);
        add("agency.size", &servers.count);
        add("agency.my-address", &address(member));
        add("agency.disaster-recovery-id", &member.id);
        for other in agents.filter(|agent| agent.id != member.id) {
            add("agency.endpoint", &address(other));
        }
    } else if spec.mode() != Mode::Single {
        let role = match group {
            Group::DbServers => "PRIMARY",
            Group::Coordinators => "COORDINATOR",
            _ => "SINGLE",
        };
        add("cluster.my-role", &role);
        add("cluster.my-address", &address(member));
        for agent in agents {
            add("cluster.agency-endpoint", &address(agent));
        }
        if group == Group::Single {
            add("replication.automatic-failover", &true);
        }
        let advertised = spec.external_access.advertised_endpoint.as_deref().and_then(given);
        if let Some(endpoint) = advertised.filter(|_| serves_clients) {
            add("cluster.my-advertised-endpoint", &endpoint);
        }
    }

    options.sort();
    let program = servers.entrypoint.as_deref().and_then(given).unwrap_or("/usr/sbin/arangod");
    let options = options.into_iter().map(|(key, value)| format!("--{key}={value}"));
    [program.to_owned()].into_iter().chain(options).chain(servers.args.iter().cloned()).collect()
}
