//! Where a database is, and how to reach it.

use std::fmt;
use std::time::Duration;

use tokio_postgres::config::Host;
use tokio_postgres::{Client, Config};

use super::sql_state::code_of;
use super::tls::TlsPolicy;
use crate::base::error::{Code, Error, Result};
use crate::base::text::{printable, with_causes};
use crate::base::tls::CaBundle;

const DEFAULT_PORT: u16 = 5432;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a server that vanished without closing the connection goes unnoticed.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

const IS_READ_ONLY: &str = "SELECT current_setting('transaction_read_only') = 'on'";

/// `CREATE` is for an organisation's schema, and `TEMP` for the table that a day is copied to.
const MISSING_RIGHTS: &str = "
    SELECT string_agg(name, ' and ') FROM unnest(ARRAY['CREATE', 'TEMP']) AS name
    WHERE NOT has_database_privilege(current_database(), name)";

/// A PostgreSQL database. It prints as `postgres://user@host:port/name`, never with its password.
#[derive(Clone)]
pub struct Database {
    config: Config,
    tls: TlsPolicy,
}

impl Database {
    /// Takes a URL as libpq does, with its `sslmode` and `sslrootcert`.
    pub fn new(url: &str, authorities: CaBundle) -> Result<Self> {
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(invalid_url(
                "expected postgres://USER:PASSWORD@HOST:PORT/DATABASE",
            ));
        }
        // The driver knows neither the verifying modes nor `sslrootcert`, so those are taken out.
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        let mut sslmode = None;
        let mut sslrootcert = None;
        let mut for_driver = Vec::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", value)) => sslmode = Some(value),
                Some(("sslrootcert", value)) => sslrootcert = Some(value),
                _ => for_driver.push(pair),
            }
        }
        let tls = TlsPolicy::new(sslmode, sslrootcert, authorities).map_err(|cause| invalid_url(&cause))?;
        let mut config = driver_config(&format!("{address}?{}", for_driver.join("&")))?;
        config.ssl_mode(tls.mode);
        Ok(Self { config, tls })
    }

    /// Opens a connection, which closes when the client is dropped.
    pub async fn connect(&self) -> Result<Client> {
        let tls = self
            .tls
            .connector()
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

    /// Checks that this user may publish here.
    pub async fn check_writable(&self) -> Result<()> {
        let client = self.connect().await?;
        let unanswered = |cause| self.failed("ask", &cause).caused_by(cause);
        let is_read_only: bool = client
            .query_one(IS_READ_ONLY, &[])
            .await
            .map_err(unanswered)?
            .get(0);
        if is_read_only {
            return Err(Error::misconfigured(format!("{self} is read-only")));
        }
        let missing: Option<String> = client
            .query_one(MISSING_RIGHTS, &[])
            .await
            .map_err(unanswered)?
            .get(0);
        if let Some(rights) = missing {
            let message = format!("this user lacks {rights} on the database {self}");
            return Err(Error::new(Code::PrivilegeMissing, message));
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
}

fn invalid_url(cause: &str) -> Error {
    Error::misconfigured(format!("the PostgreSQL URL is not valid: {cause}"))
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
