//! Usage: native-query direct|port-forward NAMESPACE POD COUNT
//!
//! Does natively what one query of `tests/fixtures/test-poller` does. It prints the mean seconds with
//! the request that confirms the Pod, and then without it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;

const PORT: u16 = 6379;
/// The same pause as between the module's passes.
const PAUSE: Duration = Duration::from_millis(10);

async fn ping(mut stream: impl AsyncRead + AsyncWrite + Unpin) -> Result<()> {
    let mut answer = [0; 7];
    stream.write_all(b"PING\r\n").await?;
    stream.read_exact(&mut answer).await?;
    ensure!(&answer == b"+PONG\r\n", "the answer is {}", answer.escape_ascii());
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [transport, namespace, name, count] = &arguments[..] else { bail!("give four arguments") };
    let (pods, count) =
        (Api::<Pod>::namespaced(Client::try_default().await?, namespace), count.parse::<u32>()?);
    pods.get(name).await?;
    let (mut confirming, mut asking) = (Duration::ZERO, Duration::ZERO);
    for _ in 0..count {
        tokio::time::sleep(PAUSE).await;
        let started = Instant::now();
        let address = pods.get(name).await?.status.and_then(|status| status.pod_ip);
        let confirmed = Instant::now();
        if transport == "direct" {
            ping(TcpStream::connect((address.context("the Pod has no address")?, PORT)).await?)
                .await?;
        } else {
            let mut forwarder = pods.portforward(name, &[PORT]).await?;
            ping(forwarder.take_stream(PORT).context("the port is not forwarded")?).await?;
        }
        confirming += confirmed - started;
        asking += confirmed.elapsed();
    }
    println!(
        "{} {}",
        ((confirming + asking) / count).as_secs_f64(),
        (asking / count).as_secs_f64()
    );
    Ok(())
}
