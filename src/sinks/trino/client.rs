//! Trino's HTTP protocol, as far as short statements need it.

use std::fmt;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::{RequestBuilder, Response, StatusCode, Url, redirect};
use serde::Deserialize;
use serde_json::Value;

use crate::base::error::{Code, Error, Result};
use crate::base::json;
use crate::base::text::{printable, with_causes};
use crate::base::tls::CaBundle;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// Long enough to list the partitions of a large table.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(600);
/// The waits before each repeat of a request that a gateway could not pass on.
const RETRY_WAITS_MILLIS: [u64; 6] = [100, 200, 400, 800, 1600, 3200];

/// Runs statements at one coordinator. It prints as its origin, without the user and password.
pub struct TrinoClient {
    http: reqwest::Client,
    origin: String,
    user: String,
    password: Option<String>,
}

pub struct StatementFailure {
    /// Why Trino refused the statement, if it got that far.
    pub refusal: Option<Refusal>,
    error: Error,
}

/// Trino's names for the errors that we act on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Refusal {
    SchemaNotFound,
    TableNotFound,
    AlreadyExists,
    NotFound,
    PermissionDenied,
    #[serde(other)]
    Other,
}

impl From<StatementFailure> for Error {
    fn from(failure: StatementFailure) -> Self {
        failure.error
    }
}

impl From<Error> for StatementFailure {
    fn from(error: Error) -> Self {
        Self { refusal: None, error }
    }
}

/// One answer of the several that a statement gets.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ResultPage {
    next_uri: Option<String>,
    data: Option<Vec<Vec<Value>>>,
    error: Option<QueryError>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct QueryError {
    error_name: Refusal,
    message: Option<String>,
}

impl TrinoClient {
    pub fn new(url: &str, authorities: &CaBundle) -> Result<Self> {
        let url = match Url::parse(url) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => url,
            _ => {
                return Err(misconfigured(
                    "expected http://HOST:PORT or https://USER:PASSWORD@HOST:PORT",
                ));
            }
        };
        if url.password().is_some() && url.scheme() == "http" {
            return Err(misconfigured("Trino takes a password over https only"));
        }
        let user = match url.username() {
            "" => "ocp-usage".to_owned(),
            name => decoded(name),
        };
        Ok(Self {
            http: http_client(authorities)
                .map_err(|cause| misconfigured(&with_causes(&cause)).caused_by(cause))?,
            origin: url.origin().ascii_serialization(),
            user,
            password: url.password().map(decoded),
        })
    }

    /// Runs one statement, and returns its rows with each cell as text.
    pub async fn run(&self, sql: &str) -> Result<Vec<Vec<String>>, StatementFailure> {
        match tokio::time::timeout(STATEMENT_TIMEOUT, self.read_all_pages(sql)).await {
            Ok(result) => result,
            Err(_) => Err(self
                .failed(Code::Unreachable, "a statement did not finish in time")
                .into()),
        }
    }

    async fn read_all_pages(&self, sql: &str) -> Result<Vec<Vec<String>>, StatementFailure> {
        let mut request = self
            .http
            .post(format!("{}/v1/statement", self.origin))
            .body(sql.to_owned());
        let mut rows = Vec::new();
        loop {
            let page = self.read_page(request).await?;
            if let Some(error) = page.error {
                return Err(StatementFailure {
                    refusal: Some(error.error_name),
                    error: self.failed(Code::ServiceFailed, &error.message.unwrap_or_default()),
                });
            }
            for row in page.data.unwrap_or_default() {
                rows.push(row.into_iter().map(cell_text).collect());
            }
            let Some(next) = page.next_uri else {
                return Ok(rows);
            };
            request = self.http.get(self.at_our_origin(&next)?);
        }
    }

    /// Moves a URL to our origin. Behind a proxy Trino may name itself wrongly, and the password must not follow.
    fn at_our_origin(&self, url: &str) -> Result<String> {
        let Ok(url) = Url::parse(url) else {
            return Err(self.failed(Code::ServiceFailed, "its next address is not a URL"));
        };
        Ok(match url.query() {
            Some(query) => format!("{}{}?{query}", self.origin, url.path()),
            None => format!("{}{}", self.origin, url.path()),
        })
    }

    async fn read_page(&self, request: RequestBuilder) -> Result<ResultPage> {
        let mut request = request
            .header("X-Trino-User", &self.user)
            .header("X-Trino-Source", "ocp-usage");
        if let Some(password) = &self.password {
            request = request.basic_auth(&self.user, Some(password));
        }
        let response = send_with_retries(request)
            .await
            .map_err(|cause| self.request_failed(cause))?;
        let status = response.status();
        if status != StatusCode::OK {
            let code = match status {
                StatusCode::UNAUTHORIZED => Code::PasswordRefused,
                _ => Code::ServiceFailed,
            };
            return Err(self.failed(code, &format!("it answered {status}")));
        }
        let body = response
            .bytes()
            .await
            .map_err(|cause| self.request_failed(cause))?;
        json::parse(&body).map_err(|_| self.failed(Code::ServiceFailed, "its answer is not Trino's"))
    }

    fn request_failed(&self, cause: reqwest::Error) -> Error {
        let cause = cause.without_url();
        self.failed(Code::of_connection(&cause), &with_causes(&cause))
            .caused_by(cause)
    }

    fn failed(&self, code: Code, cause: &str) -> Error {
        Error::new(code, format!("Trino at {self}: {}", printable(cause)))
    }
}

impl fmt::Display for TrinoClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.origin)
    }
}

/// Repeats a request that gets 502, 503 or 504, as the protocol asks. Our statements may all run twice.
async fn send_with_retries(request: RequestBuilder) -> reqwest::Result<Response> {
    for wait in RETRY_WAITS_MILLIS {
        // Only a request that could not be built has no copy, and sending it says why.
        let Some(attempt) = request.try_clone() else { break };
        let response = attempt.send().await?;
        if !matches!(
            response.status(),
            StatusCode::BAD_GATEWAY | StatusCode::SERVICE_UNAVAILABLE | StatusCode::GATEWAY_TIMEOUT
        ) {
            return Ok(response);
        }
        tokio::time::sleep(Duration::from_millis(wait)).await;
    }
    request.send().await
}

fn http_client(authorities: &CaBundle) -> reqwest::Result<reqwest::Client> {
    reqwest::Client::builder()
        .redirect(redirect::Policy::none())
        .timeout(REQUEST_TIMEOUT)
        .tls_certs_merge(authorities.certificates(reqwest::Certificate::from_pem)?)
        .build()
}

fn misconfigured(cause: &str) -> Error {
    Error::misconfigured(cause).about("trino")
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn cell_text(cell: Value) -> String {
    match cell {
        Value::String(text) => text,
        other => other.to_string(),
    }
}
