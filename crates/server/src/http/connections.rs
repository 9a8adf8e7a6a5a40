//! Accepting connections. There is always room for a new one, since those that have been quiet longest make way.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::limits;

/// When the system has no descriptor left for a connection, this many are from then on kept for the store.
const SPARE_DESCRIPTORS: usize = 16;
/// The wait after any other failure to accept.
const PAUSE: Duration = Duration::from_millis(10);
/// A client that is still sending is listened to until it pauses this long, and for no longer than this in all.
const LINGER_PAUSE: Duration = Duration::from_secs(2);
const LINGER: Duration = Duration::from_secs(30);

/// Whether a request is being served, and since when that is so. The least goes first.
type Activity = Arc<Mutex<(bool, Instant)>>;

struct Connection {
    activity: Activity,
    task: JoinHandle<()>,
}

fn mark(activity: &Activity, is_busy: bool) {
    *activity.lock().unwrap_or_else(PoisonError::into_inner) = (is_busy, Instant::now());
}

/// Serves until `stopping` changes, and then finishes the open requests.
pub(crate) async fn serve(listener: TcpListener, router: Router, mut stopping: watch::Receiver<()>) {
    let mut open = Vec::<Connection>::new();
    let mut most = limits::CONNECTIONS;
    let unchanged = stopping.clone();
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            _ = stopping.changed() => break,
        };
        match accepted {
            Ok((socket, _)) => {
                let activity = Arc::new(Mutex::new((false, Instant::now())));
                let task = tokio::spawn(converse(socket, router.clone(), activity.clone(), unchanged.clone()));
                open.push(Connection { activity, task });
            }
            Err(cause) if lacks_descriptors(&cause) => {
                open.retain(|connection| !connection.task.is_finished());
                most = open.len().saturating_sub(SPARE_DESCRIPTORS).max(SPARE_DESCRIPTORS);
                sleep(PAUSE).await;
            }
            Err(_) => sleep(PAUSE).await,
        }
        if open.len() > most {
            make_way(&mut open, most - most / 8).await;
        }
    }
    drop(listener);
    for connection in open {
        _ = connection.task.await;
    }
}

/// `EMFILE` on Unix, and `WSAEMFILE` on Windows.
fn lacks_descriptors(cause: &std::io::Error) -> bool {
    cause.raw_os_error() == Some(if cfg!(windows) { 10024 } else { 24 })
}

async fn make_way(open: &mut Vec<Connection>, kept: usize) {
    open.retain(|connection| !connection.task.is_finished());
    open.sort_by_cached_key(|connection| *connection.activity.lock().unwrap_or_else(PoisonError::into_inner));
    for Connection { task, .. } in open.drain(..open.len().saturating_sub(kept)).collect::<Vec<_>>() {
        task.abort();
        _ = task.await;
    }
}

async fn converse(mut socket: TcpStream, router: Router, activity: Activity, mut stopping: watch::Receiver<()>) {
    // Answers are small, and must not wait for more to fill a packet.
    _ = socket.set_nodelay(true);
    let router = TowerToHyperService::new(router);
    let answer = service_fn(|request| {
        mark(&activity, true);
        let response = router.call(request);
        let activity = activity.clone();
        async move { response.await.inspect(|_| mark(&activity, false)) }
    });
    {
        let mut connection = std::pin::pin!(http1::Builder::new().serve_connection(TokioIo::new(&mut socket), answer));
        tokio::select! {
            _ = connection.as_mut() => {}
            _ = stopping.changed() => {
                connection.as_mut().graceful_shutdown();
                _ = connection.await;
                return;
            }
        }
    }
    // Closing on unread bytes resets the connection, and the client would never see why its body was refused.
    let mut unread = vec![0; 1 << 16];
    let drain = async { while let Ok(Ok(1..)) = timeout(LINGER_PAUSE, socket.read(&mut unread)).await {} };
    _ = timeout(LINGER, drain).await;
}
