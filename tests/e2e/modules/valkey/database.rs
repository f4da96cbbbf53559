//! A ValkeyCluster named `store`, with its host and its clients.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::rig::*;

pub const KIND: &str = "ValkeyCluster";
pub const NAME: &str = "store";

/// How the host reaches the servers.
#[derive(Clone, Copy, Debug)]
pub enum Transport {
    Direct,
    /// This host is outside the pods' network, so it has no other way.
    PortForward,
}

pub struct Database {
    pub host: Host,
    pub t: Rig,
}

impl Database {
    /// Loads the module, and applies its example with these changes to the spec.
    pub fn create(transport: Transport, changes: Value) -> Self {
        let t = Rig::shared();
        let mut parent = example("valkey");
        // Gossip takes seconds to reach everyone by default, and a test has dozens of such waits.
        parent["spec"]["config"]["cluster-ping-interval"] = json!("500");
        json_patch::merge(&mut parent["spec"], &changes);
        t.run_image(parent["spec"]["image"].as_str().unwrap(), tool_set("valkey"));
        let host = match transport {
            Transport::Direct => t.host_in_pod_network(&["--pod-network", "direct"]),
            Transport::PortForward => t.host_with(None, &["--pod-network", "port-forward"]),
        };
        t.load("valkey", &[]).ok();
        t.apply(parent);
        Self { host, t }
    }

    pub fn edit(&self, spec: Value) {
        self.t.patch(KIND, NAME, json!({ "spec": spec }));
    }

    /// What the module says of the present spec: `Ready`, or what it waits for.
    pub fn state(&self) -> String {
        let parent = self.t.get(KIND, NAME);
        let ready = condition(&parent, "Ready");
        if parent["status"]["observedGeneration"] != parent["metadata"]["generation"] {
            "the status is out of date".into()
        } else if ready["status"] == "True" {
            "Ready".into()
        } else {
            ready["message"].as_str().unwrap_or_default().into()
        }
    }

    /// Waits until the state has this text, and returns all of it.
    #[track_caller]
    pub fn wait_state(&self, text: &str) -> String {
        wait_for(&format!("the cluster to say {text:?}"), || match self.state() {
            state if state.contains(text) => Ok(state),
            state => Err(state),
        })
    }

    /// Waits until the module is done, and clients can find each server.
    #[track_caller]
    pub fn wait_ready(&self) {
        self.wait_state("Ready");
        for pod in names(&self.t.list("Pod")) {
            self.t.wait_condition("Pod", &pod, "Ready", "True");
        }
    }

    /// One field of each shard's status.
    pub fn shards(&self, field: &str) -> Value {
        let shards = self.t.get(KIND, NAME)["status"]["shards"].take();
        shards.as_array().unwrap().iter().map(|shard| shard[field].clone()).collect()
    }

    pub fn uids(&self, kind: &str) -> Vec<String> {
        self.t.list(kind).iter().map(|object| uid_of(object).to_owned()).collect()
    }

    pub fn password_in(&self, secret: &str) -> String {
        let encoded = self.t.wait("Secret", secret)["data"]["password"].take();
        String::from_utf8(BASE64_STANDARD.decode(encoded.as_str().unwrap()).unwrap()).unwrap()
    }

    /// A client with the password that the spec calls for.
    pub fn client(&self) -> ValkeyClient {
        let named = self.t.get(KIND, NAME)["spec"]["passwordSecretName"].take();
        ValkeyClient {
            cli: tool_set("valkey").join("bin/valkey-cli"),
            network: self.t.pod_network(),
            api: self.t.api().clone(),
            namespace: self.t.namespace().into(),
            password: self.password_in(named.as_str().unwrap_or("store-password")),
        }
    }

    /// Sends a command to one server, as this client.
    pub fn try_send(&self, client: &ValkeyClient, pod: &str, command: &str) -> Output {
        let address = self.t.pod_address(pod, 6379).ip().to_string();
        run(client.command().args(["-e", "-h", &address]).args(command.split(' ')))
    }

    #[track_caller]
    pub fn send(&self, pod: &str, command: &str) -> String {
        self.try_send(&self.client(), pod, command).ok().trim().into()
    }

    /// Writes enough keys for each shard to have some.
    pub fn fill(&self) -> Writes {
        let writer = self.client().start_writing();
        wait_for("some writes", || writer.acknowledged() >= 1000);
        writer.stop()
    }

    #[track_caller]
    pub fn assert_intact(&self, writes: &Writes) {
        self.client().read_back(writes).unwrap();
        self.client().check().unwrap();
    }
}
