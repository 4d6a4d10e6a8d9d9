//! What libpq's `sslmode` and `sslrootcert` ask of a connection.

use native_tls::{Certificate, TlsConnector};
use percent_encoding::percent_decode_str;
use postgres_native_tls::MakeTlsConnector;
use tokio_postgres::config::SslMode;

use crate::base::text::quoted;
use crate::base::tls::CaBundle;

/// How much of the server's certificate is checked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum CertificateCheck {
    Nothing,
    Issuer,
    IssuerAndName,
}

#[derive(Clone)]
pub struct TlsPolicy {
    pub mode: SslMode,
    check: CertificateCheck,
    authorities: CaBundle,
    trusts_the_system: bool,
}

impl TlsPolicy {
    /// Takes the two parameters as the URL has them. A file in `sslrootcert` takes the place of `authorities`.
    pub fn new(
        sslmode: Option<&str>,
        sslrootcert: Option<&str>,
        authorities: CaBundle,
    ) -> Result<Self, String> {
        let root = percent_decode_str(sslrootcert.unwrap_or_default()).decode_utf8_lossy();
        match root.as_ref() {
            "" => Self::of_mode(sslmode.unwrap_or("prefer"), authorities),
            "system" => match sslmode {
                None | Some("verify-full") => Self::of_mode("verify-full", authorities),
                Some(weaker) => Err(format!(
                    "sslmode is {}, but sslrootcert=system needs verify-full",
                    quoted(weaker)
                )),
            },
            path => {
                let roots = CaBundle::from_file(path).map_err(|cause| format!("sslrootcert: {cause}"))?;
                Ok(Self {
                    trusts_the_system: false,
                    ..Self::of_mode(sslmode.unwrap_or("prefer"), roots)?
                })
            }
        }
    }

    fn of_mode(sslmode: &str, authorities: CaBundle) -> Result<Self, String> {
        let (mode, check) = match sslmode {
            "disable" => (SslMode::Disable, CertificateCheck::Nothing),
            "allow" | "prefer" => (SslMode::Prefer, CertificateCheck::Nothing),
            "require" if authorities.is_empty() => (SslMode::Require, CertificateCheck::Nothing),
            "verify-ca" if authorities.is_empty() => {
                return Err("sslmode=verify-ca needs a file in sslrootcert; \
                    with the system's authorities, use verify-full"
                    .to_owned());
            }
            "require" | "verify-ca" => (SslMode::Require, CertificateCheck::Issuer),
            "verify-full" => (SslMode::Require, CertificateCheck::IssuerAndName),
            other => {
                return Err(format!(
                    "sslmode is {}; expected disable, prefer, require, verify-ca or verify-full",
                    quoted(other)
                ));
            }
        };
        Ok(Self {
            mode,
            check,
            authorities,
            // Anybody can get a public authority's certificate for some name.
            trusts_the_system: check == CertificateCheck::IssuerAndName,
        })
    }

    pub fn connector(&self) -> native_tls::Result<MakeTlsConnector> {
        let mut builder = TlsConnector::builder();
        builder.disable_built_in_roots(!self.trusts_the_system);
        for certificate in self.authorities.certificates(Certificate::from_pem)? {
            builder.add_root_certificate(certificate);
        }
        builder.danger_accept_invalid_certs(self.check == CertificateCheck::Nothing);
        builder.danger_accept_invalid_hostnames(self.check != CertificateCheck::IssuerAndName);
        builder.build().map(MakeTlsConnector::new)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_systems_authorities_come_with_a_check_of_the_name() {
        for (sslmode, sslrootcert) in [(Some("verify-full"), None), (None, Some("system"))] {
            let policy = TlsPolicy::new(sslmode, sslrootcert, CaBundle::default()).unwrap();
            assert_eq!(policy.mode, SslMode::Require);
            assert_eq!(policy.check, CertificateCheck::IssuerAndName);
            assert!(policy.trusts_the_system);
        }
    }
}
