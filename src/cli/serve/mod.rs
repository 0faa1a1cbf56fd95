//! `kb serve`: binds the port, says where, and runs until told to stop.

pub(super) mod indexing;

use std::io::ErrorKind;
use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::{Global, print};
use crate::config::EngineKind;
use crate::service::Service;
use crate::web;

/// How long open requests, and then writes, get to finish after a signal.
const GRACE: Duration = Duration::from_secs(3);

/// Serve the page and the HTTP API on this machine
#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1; 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 5080)]
    port: u16,
    /// What makes the answers [default: as in config.toml, or local]
    #[arg(long)]
    engine: Option<EngineKind>,
}

pub fn run(args: Args, global: &Global) -> Result<ExitCode> {
    let root = global.root()?;
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        let listener = bind(args.port).await?;
        serve(listener, Service::open(root, args.engine)?).await
    });
    runtime.shutdown_timeout(GRACE);
    outcome.map(|()| ExitCode::SUCCESS)
}

async fn bind(port: u16) -> Result<TcpListener> {
    match TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await {
        Err(error) if error.kind() == ErrorKind::AddrInUse => bail!(
            "port {port} is already in use, perhaps by another `kb serve`; stop that, or pick another with --port \
             (--port 0 takes a free one)"
        ),
        bound => bound.with_context(|| format!("cannot listen on port {port}; pick another with --port")),
    }
}

async fn serve(listener: TcpListener, service: Arc<Service>) -> Result<()> {
    let signal = stop_signal()?;
    let root = &service.root;
    print(format_args!(
        "http://{}\n  documents  {}\n  feedback   {}\n  engine     {}",
        listener.local_addr()?,
        root.docs.display(),
        root.feedback_file().display(),
        service.engine.kind().name(),
    ))?;
    let library = service.library.clone();
    std::thread::spawn(move || {
        if let Err(error) = indexing::narrate(&library) {
            tracing::error!("{error:#}");
        }
    });
    web::sources::schedule(service.clone());

    let stopping = CancellationToken::new();
    // Streamed answers come in small writes, which should not wait for each other.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let server = axum::serve(listener, web::router(service)).with_graceful_shutdown(stopping.clone().cancelled_owned());
    let deadline = async {
        signal.await;
        stopping.cancel();
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        served = server => served.context("the server failed"),
        () = deadline => Ok(()),
    }
}

/// Listens from the moment of the call, so that no signal falls between the printed address and the first poll.
#[cfg(unix)]
pub(super) fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => (),
            _ = terminate.recv() => (),
        }
    })
}

#[cfg(windows)]
pub(super) fn stop_signal() -> Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
