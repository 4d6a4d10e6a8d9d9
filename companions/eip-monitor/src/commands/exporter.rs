//! The HTTP side of `monitor --listen`. A scrape gets the latest sample and never causes a read.

use std::net::SocketAddr;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::sync::watch;

use crate::error::Error;
use crate::report::prometheus::CONTENT_TYPE;
use crate::text::notify;

pub struct Exporter {
    page: watch::Sender<Option<String>>,
}

impl Exporter {
    pub async fn start(address: SocketAddr) -> Result<Self, Error> {
        let failed = |cause| Error::Listen { address, cause };
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        notify(&format!(
            "serving http://{}/metrics",
            listener.local_addr().map_err(failed)?
        ));

        let (page, latest) = watch::channel(None::<String>);
        let metrics = move || {
            std::future::ready(match latest.borrow().clone() {
                Some(page) => ([(header::CONTENT_TYPE, CONTENT_TYPE)], page).into_response(),
                None => (StatusCode::SERVICE_UNAVAILABLE, "no sample yet\n").into_response(),
            })
        };
        tokio::spawn(axum::serve(listener, Router::new().route("/metrics", get(metrics))).into_future());
        Ok(Self { page })
    }

    pub fn publish(&self, page: String) {
        self.page.send_replace(Some(page));
    }
}
