//! Trino's HTTP protocol, as far as short statements need it.

use std::fmt;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::{RequestBuilder, StatusCode, Url, redirect};
use serde::Deserialize;
use serde_json::Value;

use crate::base::error::{Error, Result};
use crate::base::text::{printable, with_causes};
use crate::base::tls::CaBundle;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// Long enough to list the partitions of a large table.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(600);

/// Prints as its origin, without the user and password.
pub struct Client {
    http: reqwest::Client,
    url: Url,
    user: String,
    password: Option<String>,
}

pub struct Failure {
    /// Trino's name for it, such as `TABLE_NOT_FOUND`; empty if it did not come from a statement.
    pub name: String,
    message: String,
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::unavailable(failure.message)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    next_uri: Option<String>,
    data: Option<Vec<Vec<Value>>>,
    error: Option<Refusal>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Refusal {
    error_name: String,
    message: Option<String>,
}

impl Client {
    pub fn new(url: &str, trust: &CaBundle) -> Result<Self> {
        let wrong = |cause: &str| Error::misconfigured(cause).about("trino");
        let url = Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| wrong("expected http://HOST:PORT or https://USER:PASSWORD@HOST:PORT"))?;
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let user = if url.username().is_empty() {
            "ocp-usage".to_owned()
        } else {
            decoded(url.username())
        };
        let password = url.password().map(decoded);
        if password.is_some() && url.scheme() == "http" {
            return Err(wrong("Trino takes a password over https only"));
        }
        let builder = reqwest::Client::builder()
            .redirect(redirect::Policy::none())
            .timeout(REQUEST_TIMEOUT);
        let http = trust
            .certificates(reqwest::Certificate::from_pem)
            .and_then(|certificates| builder.tls_certs_merge(certificates).build())
            .map_err(|cause| wrong(&with_causes(&cause)))?;
        Ok(Self {
            http,
            url,
            user,
            password,
        })
    }

    /// The rows of one statement, each cell as text.
    pub async fn run(&self, sql: &str) -> Result<Vec<Vec<String>>, Failure> {
        let pages = async {
            let mut request = self
                .http
                .post(format!("{self}/v1/statement"))
                .body(sql.to_owned());
            let mut rows = Vec::new();
            loop {
                let page = self.page(request).await?;
                if let Some(Refusal { error_name, message }) = page.error {
                    return Err(Failure {
                        name: error_name,
                        ..self.failed(&message.unwrap_or_default())
                    });
                }
                let text = |cell: Value| cell.as_str().map_or_else(|| cell.to_string(), str::to_owned);
                rows.extend(
                    page.data
                        .into_iter()
                        .flatten()
                        .map(|row| row.into_iter().map(text).collect()),
                );
                let Some(next) = page.next_uri else {
                    return Ok(rows);
                };
                // Behind a proxy Trino may name itself wrongly, and the password goes to our address alone.
                let next = Url::parse(&next).map_err(|_| self.failed("its next address is not a URL"))?;
                let query = next.query().map(|query| format!("?{query}")).unwrap_or_default();
                request = self.http.get(format!("{self}{}{query}", next.path()));
            }
        };
        let late = |_| self.failed("a statement did not finish in time");
        tokio::time::timeout(STATEMENT_TIMEOUT, pages)
            .await
            .map_err(late)?
    }

    async fn page(&self, mut request: RequestBuilder) -> Result<Page, Failure> {
        request = request
            .header("X-Trino-User", &self.user)
            .header("X-Trino-Source", "ocp-usage");
        if self.password.is_some() {
            request = request.basic_auth(&self.user, self.password.as_ref());
        }
        let broken = |cause: reqwest::Error| self.failed(&with_causes(&cause.without_url()));
        let response = request.send().await.map_err(broken)?;
        if response.status() != StatusCode::OK {
            return Err(self.failed(&format!("it answered {}", response.status())));
        }
        crate::base::json::parse(&response.bytes().await.map_err(broken)?)
            .map_err(|_| self.failed("its answer is not Trino's"))
    }

    fn failed(&self, cause: &str) -> Failure {
        Failure {
            name: String::new(),
            message: format!("Trino at {self}: {}", printable(cause)),
        }
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url.origin().ascii_serialization())
    }
}
