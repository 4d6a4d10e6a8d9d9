//! Listening for HTTP and for the signal to stop.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use axum::Router;
use axum_server::Handle;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use hyper_util::rt::TokioTimer;
use tokio::signal::unix::{SignalKind, signal};

use crate::Fatal;

const HEADER_TIMEOUT: Duration = Duration::from_secs(30);

/// Binds at once, so that a taken port stops the start. The future serves until `handle` ends it.
pub fn listen(
    name: &'static str,
    address: SocketAddr,
    tls: Option<RustlsConfig>,
    routes: Router,
    handle: Handle<SocketAddr>,
) -> Result<impl Future<Output = Result<(), Fatal>>, Fatal> {
    let failed = move |error: io::Error| Fatal(format!("cannot serve the {name} on {address}: {error}"));
    let listener = TcpListener::bind(address).map_err(failed)?;
    listener.set_nonblocking(true).map_err(failed)?;
    let bound = listener.local_addr().map_err(failed)?;
    let mut server = axum_server::from_tcp(listener).map_err(failed)?.handle(handle);
    server
        .http_builder()
        .http1()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT);
    tracing::info!(server = name, address = %bound, "listening");

    let service = routes.into_make_service_with_connect_info::<SocketAddr>();
    Ok(async move {
        match tls {
            Some(tls) => server.acceptor(RustlsAcceptor::new(tls)).serve(service).await,
            None => server.serve(service).await,
        }
        .map_err(failed)
    })
}

/// Resolves on the first SIGTERM or SIGINT after this call.
pub fn stop_signal() -> Result<impl Future<Output = ()>, Fatal> {
    let watch = |kind| signal(kind).map_err(|error| Fatal(format!("cannot handle signals: {error}")));
    let mut terminate = watch(SignalKind::terminate())?;
    let mut interrupt = watch(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("stopping");
    })
}
