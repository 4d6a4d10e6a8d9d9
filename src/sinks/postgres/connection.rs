//! Where a database is, and how to reach it.

use std::fmt;
use std::time::Duration;

use native_tls::{Certificate, TlsConnector};
use postgres_native_tls::MakeTlsConnector;
use reqwest::Url;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{Client, Config};

use crate::base::error::{Error, Result};
use crate::base::text::{printable, quoted, with_causes};
use crate::base::tls::CaBundle;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a server that vanished without closing the connection goes unnoticed.
const SILENCE: Duration = Duration::from_secs(60);

/// How much of the server's certificate is checked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Check {
    Nothing,
    Issuer,
    IssuerAndName,
}

/// Prints as `postgres://user@host:port/name`, never with its password.
#[derive(Clone)]
pub struct Database {
    config: Config,
    check: Check,
    trust: CaBundle,
}

impl Database {
    /// Takes a URL as libpq does, with its `sslmode` and `sslrootcert`.
    pub fn new(url: &str, mut trust: CaBundle) -> Result<Self> {
        let wrong = |cause: &str| Error::misconfigured(format!("the PostgreSQL URL is not valid: {cause}"));
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(wrong("expected postgres://USER:PASSWORD@HOST:PORT/DATABASE"));
        }
        // The driver knows neither the verifying modes nor `sslrootcert`.
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        let (mut mode, mut others) = ("prefer", Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", value)) => mode = value,
                Some(("sslrootcert", "system")) => {}
                Some(("sslrootcert", _)) => {
                    let more = CaBundle::from_file(&decoded_value(pair));
                    trust = trust.and(more.map_err(|cause| wrong(&format!("sslrootcert: {cause}")))?);
                }
                _ => others.push(pair),
            }
        }
        let (mode, check) = match mode {
            "disable" => (SslMode::Disable, Check::Nothing),
            "allow" | "prefer" => (SslMode::Prefer, Check::Nothing),
            "require" if trust.is_empty() => (SslMode::Require, Check::Nothing),
            "require" | "verify-ca" => (SslMode::Require, Check::Issuer),
            "verify-full" => (SslMode::Require, Check::IssuerAndName),
            other => {
                let known = "disable, prefer, require, verify-ca or verify-full";
                return Err(wrong(&format!("sslmode is {}; expected {known}", quoted(other))));
            }
        };
        let mut config: Config = format!("{address}?{}", others.join("&"))
            .parse()
            .map_err(|cause| wrong(&with_causes(&cause)))?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err(wrong("it names no host"));
        }
        config
            .ssl_mode(mode)
            .keepalives_idle(SILENCE / 2)
            .keepalives_interval(SILENCE / 6);
        if config.get_tcp_user_timeout().is_none() {
            config.tcp_user_timeout(SILENCE);
        }
        if config.get_application_name().is_none() {
            config.application_name("ocp-usage");
        }
        Ok(Self { config, check, trust })
    }

    /// The connection closes when the client is dropped.
    pub async fn connect(&self) -> Result<Client> {
        let tls = self
            .tls()
            .map_err(|cause| Error::misconfigured(format!("cannot set up TLS: {cause}")))?;
        // The driver's own time-out covers the socket, but not a server that accepts and stays silent.
        let limit = self
            .config
            .get_connect_timeout()
            .copied()
            .unwrap_or(CONNECT_TIMEOUT);
        let (client, connection) = tokio::time::timeout(limit, self.config.connect(tls))
            .await
            .map_err(|_| Error::unavailable(format!("cannot connect to {self}: no answer in {limit:?}")))?
            .map_err(|cause| self.failed("connect to", &cause))?;
        // The client's next request reports a broken connection.
        tokio::spawn(connection);
        Ok(client)
    }

    /// "cannot `verb` this database", with the server's reason.
    pub fn failed(&self, verb: &str, cause: &tokio_postgres::Error) -> Error {
        let cause = cause
            .as_db_error()
            .map_or_else(|| with_causes(cause), |said| printable(said.message()));
        Error::unavailable(format!("cannot {verb} {self}: {cause}"))
    }

    fn tls(&self) -> native_tls::Result<MakeTlsConnector> {
        let mut builder = TlsConnector::builder();
        for certificate in self.trust.certificates(Certificate::from_pem)? {
            builder.add_root_certificate(certificate);
        }
        builder.danger_accept_invalid_certs(self.check == Check::Nothing);
        builder.danger_accept_invalid_hostnames(self.check != Check::IssuerAndName);
        builder.build().map(MakeTlsConnector::new)
    }
}

fn decoded_value(pair: &str) -> String {
    let url = Url::parse(&format!("query:?{}", pair.replace('+', "%2B"))).ok();
    url.and_then(|url| Some(url.query_pairs().next()?.1.into_owned()))
        .unwrap_or_default()
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            Some(Host::Unix(folder)) => folder.display().to_string(),
            None => self
                .config
                .get_hostaddrs()
                .first()
                .map(ToString::to_string)
                .unwrap_or_default(),
        };
        let user = self
            .config
            .get_user()
            .map(|user| format!("{user}@"))
            .unwrap_or_default();
        let port = self.config.get_ports().first().unwrap_or(&5432);
        write!(
            f,
            "postgres://{user}{host}:{port}/{}",
            self.config.get_dbname().unwrap_or_default()
        )
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_database_prints_no_password() {
        let url = "postgres://koku:hunter2@db.example:6432/cost?sslmode=verify-full&password=hunter2";
        let database = Database::new(url, CaBundle::default()).unwrap();
        assert_eq!(format!("{database:?}"), "postgres://koku@db.example:6432/cost");
        assert_eq!(database.check, Check::IssuerAndName);
    }

    #[test]
    fn a_bad_url_is_explained_without_its_password() {
        for (url, cause) in [
            ("mysql://koku:hunter2@db/cost", "expected postgres://"),
            ("postgres://koku:hunter2@db:port/cost", "port"),
            (
                "postgres://koku:hunter2@db/cost?sslmode=always",
                "sslmode is \"always\"",
            ),
            (
                "postgres://koku:hunter2@db/cost?sslrootcert=%2Fno%2Fsuch.pem",
                "sslrootcert: cannot read",
            ),
            ("postgres:///cost?password=hunter2", "no host"),
        ] {
            let error = Database::new(url, CaBundle::default()).unwrap_err().to_string();
            assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
        }
    }
}
