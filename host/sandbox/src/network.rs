//! The host's side of the `network` interface, which a driver uses.

use std::sync::Arc;

use kubegraft_core::model::{
    CallError, Connection, ExecOutput, HttpRequest, HttpResponse, Network,
};
use kubegraft_core::pass::{Clock, SystemClock};
use wasmtime::component::Resource;
use wasmtime::{Result, format_err};

use crate::bindings::{network, types};
use crate::budget::Budget;
use crate::store_data::{StoreData, truncate};

const MAX_CONNECTIONS: usize = 16;
const MAX_READ_BYTES: usize = 64 << 10;

type Call = Resource<network::Call>;
type Stream = Resource<network::Connection>;
type Answer<T> = Result<Result<T, types::CallError>>;

impl StoreData {
    fn network(&self) -> Result<&Arc<dyn Network>> {
        self.network.as_ref().ok_or_else(|| format_err!("only the driver can use the network"))
    }

    /// The processor time that TLS and the API server's client take is not the driver's.
    fn uncharged<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let since = Budget::now();
        let result = work(self);
        self.budget.refund_time_since(since);
        result
    }

    fn on_network<T>(
        &mut self,
        work: impl FnOnce(&dyn Network) -> Result<T, CallError>,
    ) -> Answer<T> {
        self.uncharged(|data| Ok(work(&**data.network()?).map_err(Into::into)))
    }

    fn on_connection<T>(
        &mut self,
        handle: &Stream,
        work: impl FnOnce(&mut dyn Connection) -> Result<T, CallError>,
    ) -> Answer<T> {
        self.uncharged(|data| {
            let open = data.connections.get_mut(&handle.rep());
            let open = open.ok_or_else(|| format_err!("the connection was dropped"))?;
            Ok(work(&mut **open).map_err(Into::into))
        })
    }
}

impl network::Host for StoreData {}

impl network::HostCall for StoreData {
    fn name(&mut self, _: Call) -> Result<String> {
        Ok(self.network()?.call().name.clone())
    }

    fn targets(&mut self, _: Call) -> Result<Vec<types::Target>> {
        Ok(self.network()?.call().targets.iter().map(Into::into).collect())
    }

    fn arguments(&mut self, _: Call) -> Result<String> {
        Ok(self.network()?.call().arguments.clone())
    }

    fn settings(&mut self, _: Call) -> Result<String> {
        Ok(self.network()?.settings().to_owned())
    }

    fn now_unix_ms(&mut self, _: Call) -> Result<u64> {
        Ok(SystemClock.now_unix_ms())
    }

    fn seed(&mut self, _: Call) -> Result<Vec<u8>> {
        Ok(self.call_seed().to_vec())
    }

    fn secret(
        &mut self,
        _: Call,
        namespace: Option<String>,
        name: String,
        key: String,
    ) -> Answer<Option<Vec<u8>>> {
        let namespace = namespace.map(|namespace| truncate(namespace, 400));
        self.on_network(|network| network.secret(namespace.as_deref(), &name, &key))
    }

    fn connect(&mut self, _: Call, to: network::Endpoint) -> Answer<Stream> {
        let free = (0..MAX_CONNECTIONS as u32).find(|slot| !self.connections.contains_key(slot));
        let Some(slot) = free else {
            let why = format!("a call may have {MAX_CONNECTIONS} connections open at once");
            return Ok(Err(types::CallError::Refused(why)));
        };
        Ok(self.on_network(|network| network.connect(&to.into()))?.map(|connection| {
            self.connections.insert(slot, connection);
            Resource::new_own(slot)
        }))
    }

    fn http(
        &mut self,
        _: Call,
        to: network::Endpoint,
        network::Request { method, path, headers, body }: network::Request,
    ) -> Answer<network::Response> {
        self.on_network(|network| {
            let HttpResponse { status, headers, body } =
                network.http(&to.into(), HttpRequest { method, path, headers, body })?;
            Ok(network::Response { status, headers, body })
        })
    }

    fn exec(
        &mut self,
        _: Call,
        target: u32,
        container: String,
        command: Vec<String>,
        stdin: Vec<u8>,
    ) -> Answer<network::Output> {
        self.on_network(|network| {
            let ExecOutput { exit_code, stdout, stderr } =
                network.exec(target, &container, &command, stdin)?;
            Ok(network::Output { exit_code, stdout, stderr })
        })
    }

    fn drop(&mut self, _: Call) -> Result<()> {
        Ok(())
    }
}

impl network::HostConnection for StoreData {
    fn read(&mut self, stream: Stream, limit: u32) -> Answer<Vec<u8>> {
        let limit = MAX_READ_BYTES.min(limit as usize);
        self.on_connection(&stream, |connection| connection.read(limit))
    }

    fn write(&mut self, stream: Stream, bytes: Vec<u8>) -> Answer<()> {
        self.on_connection(&stream, |connection| connection.write(&bytes))
    }

    fn drop(&mut self, stream: Stream) -> Result<()> {
        self.connections.remove(&stream.rep());
        Ok(())
    }
}
