//! The HTTP service of Foretide: it learns from live rows and loses none.
//!
//! Streams of series and learners of events are both *resources*: states that only batches of rows change. Each has a
//! worker that logs a batch in the store before it takes it, so a snapshot and a replay always give the state back.
//! `docs/service.md` describes the routes, the guarantees and the limits.

mod batch;
mod demo;
mod http;
mod learners;
mod limits;
mod metrics;
mod names;
mod notes;
mod problem;
mod registry;
mod resource;
mod retries;
mod schema;
mod snapshot;
mod store;
mod streams;
mod threads;
mod worker;

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use foretide::{Error, ErrorKind, Result};
use tokio::net::TcpListener;
use tokio::sync::watch;

use http::Guard;
use learners::Learner;
use metrics::Metrics;
use registry::Registry;
use resource::Resources;
use store::Store;
use streams::Stream;
use threads::Threads;

/// How long open requests may take to finish once the server is told to stop.
const DRAIN: Duration = Duration::from_secs(20);

/// How to run the service.
#[derive(Clone)]
pub struct Options {
    /// The folder in which all is kept. It is made if need be.
    pub state: PathBuf,
    /// The address and port, such as `127.0.0.1:8080`. Port 0 takes a free one, which is logged.
    pub listen: String,
    /// The bearer token that clients must send. Without one, only a loopback address is allowed.
    pub token: Option<String>,
    /// The cores that it may use.
    pub threads: usize,
    /// Whether to replay the built-in example into the stream `demo`.
    pub demo: bool,
}

/// All that requests reach.
struct Service {
    resources: Arc<Resources>,
    streams: Arc<Registry<Stream>>,
    learners: Arc<Registry<Learner>>,
    guard: Guard,
    metrics: Metrics,
    /// How far the demo has got, in words, if it runs.
    demo: watch::Sender<Option<String>>,
}

/// Runs the service until SIGTERM or Ctrl-C, and then finishes what it has accepted. It logs through [`tracing`].
///
/// # Errors
/// If the address is unsafe or taken, or the folder is unusable or another server's.
pub fn serve(options: &Options) -> Result<()> {
    let address = resolve(&options.listen)?;
    let guard = Guard::new(address, options.token.as_deref())?;
    let store = Store::open(&options.state)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(TcpListener::bind(address));
    let listener = listener.map_err(|cause| Error::from(cause).within(format_args!("cannot listen on {address}")))?;
    let threads = Threads::new(options.threads.max(1))?;
    let resources = Arc::new(Resources { store, threads, runtime: runtime.handle().clone() });
    let streams = Registry::open(&resources)?;
    let learners = Registry::open(&resources)?;
    let demo = watch::Sender::new(None);
    let service = Arc::new(Service { resources, streams, learners, guard, metrics: Metrics::new(), demo });
    runtime.block_on(run(service, listener, options.demo))
}

fn resolve(listen: &str) -> Result<SocketAddr> {
    let wrong = || format!("cannot listen on {listen:?}; give an address and a port, such as 127.0.0.1:8080");
    let address = listen.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
    address.ok_or_else(|| Error::new(ErrorKind::Settings, wrong()))
}

async fn run(service: Arc<Service>, listener: TcpListener, demo: bool) -> Result<()> {
    let stop_signal = stop_signal()?;
    let url = format!("http://{}", listener.local_addr()?);
    let streams = service.streams.statuses().await.len();
    let learners = service.learners.statuses().await.len();
    tracing::info!(%url, streams, learners, "listening");
    let demo = demo.then(|| tokio::spawn(demo::replay(service.clone())));

    let (stop, stopping) = watch::channel(());
    let serving = tokio::spawn(http::connections::serve(listener, http::router(service.clone()), stopping));
    stop_signal.await;
    tracing::info!("draining");
    drop(stop);
    demo.inspect(|demo| demo.abort());
    if tokio::time::timeout(DRAIN, serving).await.is_err() {
        tracing::warn!("closing requests that are still open");
    }
    service.streams.close().await;
    service.learners.close().await;
    tracing::info!("stopped");
    Ok(())
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    })
}

#[cfg(windows)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { _ = interrupt.recv().await })
}
