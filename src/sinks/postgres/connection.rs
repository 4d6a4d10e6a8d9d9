//! Where a database is, and how to reach it.

use std::fmt;
use std::time::Duration;

use native_tls::{Certificate, TlsConnector};
use percent_encoding::percent_decode_str;
use postgres_native_tls::MakeTlsConnector;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{Client, Config};

use super::sql_state::code_of;
use crate::base::error::{Code, Error, Result};
use crate::base::text::{printable, quoted, with_causes};
use crate::base::tls::CaBundle;

const DEFAULT_PORT: u16 = 5432;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a server that vanished without closing the connection goes unnoticed.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

const IS_WRITABLE: &str = "
    SELECT has_database_privilege(current_database(), 'CREATE')
        AND current_setting('transaction_read_only') = 'off'";

/// How much of the server's certificate is checked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum CertificateCheck {
    Nothing,
    Issuer,
    IssuerAndName,
}

/// A PostgreSQL database. It prints as `postgres://user@host:port/name`, never with its password.
#[derive(Clone)]
pub struct Database {
    config: Config,
    check: CertificateCheck,
    authorities: CaBundle,
}

impl Database {
    /// Takes a URL as libpq does, with its `sslmode` and `sslrootcert`.
    pub fn new(url: &str, mut authorities: CaBundle) -> Result<Self> {
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(invalid_url(
                "expected postgres://USER:PASSWORD@HOST:PORT/DATABASE",
            ));
        }
        // The driver knows neither the verifying modes nor `sslrootcert`, so those are taken out.
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        let mut sslmode = "prefer";
        let mut for_driver = Vec::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", value)) => sslmode = value,
                Some(("sslrootcert", "system")) => {}
                Some(("sslrootcert", path)) => authorities = authorities.and(read_root_certificates(path)?),
                _ => for_driver.push(pair),
            }
        }
        let (mode, check) = parse_sslmode(sslmode, &authorities)?;
        let mut config = driver_config(&format!("{address}?{}", for_driver.join("&")))?;
        config.ssl_mode(mode);
        Ok(Self {
            config,
            check,
            authorities,
        })
    }

    /// Opens a connection, which closes when the client is dropped.
    pub async fn connect(&self) -> Result<Client> {
        let tls = self
            .tls()
            .map_err(|cause| Error::misconfigured(format!("cannot set up TLS: {cause}")).caused_by(cause))?;
        // The driver's own time-out covers the socket, but not a server that accepts and stays silent.
        let limit = *self.config.get_connect_timeout().unwrap_or(&CONNECT_TIMEOUT);
        let Ok(connected) = tokio::time::timeout(limit, self.config.connect(tls)).await else {
            let message = format!("cannot connect to {self}: no answer in {limit:?}");
            return Err(Error::new(Code::Unreachable, message));
        };
        let (client, connection) =
            connected.map_err(|cause| self.failed("connect to", &cause).caused_by(cause))?;
        // The client's next request reports a broken connection.
        tokio::spawn(connection);
        Ok(client)
    }

    /// Checks that this user may create an organisation's schema here.
    pub async fn check_writable(&self) -> Result<()> {
        let client = self.connect().await?;
        let answer = client
            .query_one(IS_WRITABLE, &[])
            .await
            .map_err(|cause| self.failed("ask", &cause).caused_by(cause))?;
        let is_writable: bool = answer.get(0);
        if !is_writable {
            let message = format!("{self} is read-only, or lets this user create no schema");
            return Err(Error::misconfigured(message));
        }
        Ok(())
    }

    /// The error "cannot `verb` this database", with the server's reason and the code for it.
    pub fn failed(&self, verb: &str, cause: &tokio_postgres::Error) -> Error {
        let reason = match cause.as_db_error() {
            Some(refusal) => printable(refusal.message()),
            None => with_causes(cause),
        };
        Error::new(code_of(cause), format!("cannot {verb} {self}: {reason}"))
    }

    fn tls(&self) -> native_tls::Result<MakeTlsConnector> {
        let mut builder = TlsConnector::builder();
        for certificate in self.authorities.certificates(Certificate::from_pem)? {
            builder.add_root_certificate(certificate);
        }
        builder.danger_accept_invalid_certs(self.check == CertificateCheck::Nothing);
        builder.danger_accept_invalid_hostnames(self.check != CertificateCheck::IssuerAndName);
        builder.build().map(MakeTlsConnector::new)
    }
}

fn invalid_url(cause: &str) -> Error {
    Error::misconfigured(format!("the PostgreSQL URL is not valid: {cause}"))
}

fn read_root_certificates(encoded_path: &str) -> Result<CaBundle> {
    let path = percent_decode_str(encoded_path).decode_utf8_lossy();
    CaBundle::from_file(&path).map_err(|cause| invalid_url(&format!("sslrootcert: {cause}")))
}

fn parse_sslmode(sslmode: &str, authorities: &CaBundle) -> Result<(SslMode, CertificateCheck)> {
    match sslmode {
        "disable" => Ok((SslMode::Disable, CertificateCheck::Nothing)),
        "allow" | "prefer" => Ok((SslMode::Prefer, CertificateCheck::Nothing)),
        "require" if authorities.is_empty() => Ok((SslMode::Require, CertificateCheck::Nothing)),
        "require" | "verify-ca" => Ok((SslMode::Require, CertificateCheck::Issuer)),
        "verify-full" => Ok((SslMode::Require, CertificateCheck::IssuerAndName)),
        other => Err(invalid_url(&format!(
            "sslmode is {}; expected disable, prefer, require, verify-ca or verify-full",
            quoted(other)
        ))),
    }
}

/// Parses a URL that the driver understands, and adds our defaults.
fn driver_config(url: &str) -> Result<Config> {
    let mut config: Config = url.parse().map_err(|cause| invalid_url(&with_causes(&cause)))?;
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        return Err(invalid_url("it names no host"));
    }
    config.keepalives_idle(LONGEST_SILENCE / 2);
    config.keepalives_interval(LONGEST_SILENCE / 6);
    if config.get_tcp_user_timeout().is_none() {
        config.tcp_user_timeout(LONGEST_SILENCE);
    }
    if config.get_application_name().is_none() {
        config.application_name("ocp-usage");
    }
    Ok(config)
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("postgres://")?;
        if let Some(user) = self.config.get_user() {
            write!(f, "{user}@")?;
        }
        match (self.config.get_hosts(), self.config.get_hostaddrs()) {
            ([Host::Tcp(name), ..], _) => f.write_str(name)?,
            ([Host::Unix(folder), ..], _) => write!(f, "{}", folder.display())?,
            ([], [address, ..]) => write!(f, "{address}")?,
            ([], []) => {}
        }
        let port = self.config.get_ports().first().unwrap_or(&DEFAULT_PORT);
        write!(f, ":{port}/{}", self.config.get_dbname().unwrap_or_default())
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
        assert_eq!(database.check, CertificateCheck::IssuerAndName);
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
