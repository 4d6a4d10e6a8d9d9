//! Which PostgreSQL servers are trusted, and which rights `doctor` asks for.

use crate::support::database::Database;
use crate::support::lake::{Lake, Ran};
use crate::support::{services, unique};

const UNTRUSTED: &str = "certificate verify failed";

struct Setup {
    lake: Lake,
    database: Database,
    /// The authority that signed the server's certificate.
    signer: String,
    /// An authority that signed nothing.
    stranger: String,
}

impl Setup {
    fn new() -> Self {
        let lake = Lake::new();
        let request =
            "req -x509 -newkey rsa:2048 -nodes -subj /CN=stranger -keyout stranger.key -out stranger.pem";
        Ran::of(lake.command_of("openssl").args(request.split(' '))).exits(0);
        Self {
            lake,
            database: Database::new(),
            signer: services::ca_file(),
            stranger: "stranger.pem".to_owned(),
        }
    }

    /// Runs `doctor` on a system that trusts the authority in the file `system`.
    fn doctor(&self, system: &str, parameters: &str, options: &[&str]) -> Ran {
        let url = format!("{}?{parameters}", self.database.url);
        let mut command = self.lake.command(&["doctor", "--postgres", &url]);
        Ran::of(command.args(options).env("SSL_CERT_FILE", system))
    }
}

#[test]
#[ignore = "needs postgres"]
fn sslrootcert_system_verifies_the_server_and_allows_no_weaker_mode() {
    let setup = Setup::new();
    setup.doctor(&setup.signer, "sslrootcert=system", &[]).exits(0);
    setup
        .doctor(&setup.stranger, "sslrootcert=system", &[])
        .exits(1)
        .says(UNTRUSTED);
    for mode in ["disable", "prefer", "require", "verify-ca"] {
        setup
            .doctor(&setup.signer, &format!("sslrootcert=system&sslmode={mode}"), &[])
            .exits(1)
            .says("needs verify-full");
    }
}

#[test]
#[ignore = "needs postgres"]
fn a_file_in_sslrootcert_is_the_only_authority() {
    let setup = Setup::new();
    let Setup { signer, stranger, .. } = &setup;
    for mode in ["require", "verify-ca", "verify-full"] {
        setup
            .doctor(stranger, &format!("sslmode={mode}&sslrootcert={signer}"), &[])
            .exits(0);
        setup
            .doctor(
                signer,
                &format!("sslmode={mode}&sslrootcert={stranger}"),
                &["--ca-file", signer],
            )
            .exits(1)
            .says(UNTRUSTED);
    }
}

#[test]
#[ignore = "needs postgres"]
fn the_systems_authorities_count_only_where_the_name_is_checked() {
    let setup = Setup::new();
    let Setup { signer, stranger, .. } = &setup;
    setup
        .doctor(signer, "sslmode=verify-full", &["--ca-file", stranger])
        .exits(0);
    setup
        .doctor(stranger, "sslmode=verify-ca", &["--ca-file", signer])
        .exits(0);
    setup
        .doctor(signer, "sslmode=verify-ca", &["--ca-file", stranger])
        .exits(1)
        .says(UNTRUSTED);
    setup
        .doctor(signer, "sslmode=verify-ca", &[])
        .exits(1)
        .says("needs a file in sslrootcert");
}

#[test]
#[ignore = "needs postgres"]
fn doctor_names_each_right_that_publishing_needs() {
    let lake = Lake::new();
    let database = Database::new();
    let name = database.url.rsplit('/').next().unwrap();
    let role = unique("role");
    let url = database.url.replace("//postgres@", &format!("//{role}@"));
    let doctor = || lake.run(&["doctor", "--postgres", &url]);
    let grant = |right: &str| database.query(&format!("GRANT {right} ON DATABASE \"{name}\" TO \"{role}\""));

    database.query(&format!(
        "CREATE ROLE \"{role}\" LOGIN; REVOKE TEMP ON DATABASE \"{name}\" FROM PUBLIC"
    ));
    doctor().exits(1).says("lacks CREATE and TEMP");
    grant("CREATE");
    doctor().exits(1).says("lacks TEMP").says("Fix: grant");
    grant("TEMP");
    doctor().exits(0);
    let payload = &lake.generate(&["--pods", "4", "--hours", "1"])[0];
    lake.run(&["replay", payload, "--postgres", &url]).exits(0);
}
