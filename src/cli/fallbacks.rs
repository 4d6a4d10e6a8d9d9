//! The settings of a Koku deployment: Clowder's file, or else Koku's variables.
//!
//! They stand in for options that are not given. None of them turns on writing to another system.

use std::collections::BTreeMap;
use std::fmt::Display;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::base::text::printable;
use crate::base::tls::{CaBundle, InheritedFile};
use crate::lake::store::{S3Fallback, S3Keys};

/// Keeps the lake apart from Koku's own objects in a shared bucket.
const LAKE_PREFIX: &str = "ocp-usage";

#[derive(Default)]
pub struct Fallbacks {
    /// Values by the options' long names.
    pub options: BTreeMap<String, Vec<String>>,
    pub s3: S3Fallback,
    pub kafka_ca: Option<Authority>,
    /// What Koku trusts for S3, downloads and Trino.
    pub https_ca_files: Vec<InheritedFile>,
    /// Only for `--sources-database koku`.
    pub database: Option<KokusDatabase>,
    /// Only for `--trino koku`.
    pub trino: Option<String>,
    /// Clowder gives topics and buckets other names than those asked for.
    topics: BTreeMap<String, String>,
    buckets: BTreeMap<String, String>,
}

pub struct KokusDatabase {
    pub url: String,
    pub authority: Option<Authority>,
}

impl KokusDatabase {
    fn new(address: &str, login: [String; 3], authority: Option<Authority>) -> Self {
        let [user, password, name] =
            login.map(|text| utf8_percent_encode(&text, NON_ALPHANUMERIC).to_string());
        let mode = if authority.is_some() {
            "verify-full"
        } else {
            "prefer"
        };
        Self {
            url: format!("postgres://{user}:{password}@{address}/{name}?sslmode={mode}"),
            authority,
        }
    }
}

/// A service's certificate authority, which is read only when that service is used.
pub enum Authority {
    File(String),
    Pem(String),
}

impl Authority {
    pub fn read(&self) -> Result<CaBundle, String> {
        match self {
            Self::File(path) => CaBundle::from_file(path).map_err(|cause| format!("{path}: {cause}")),
            Self::Pem(text) => {
                CaBundle::from_pem(text).map_err(|cause| format!("a CA in ACG_CONFIG: {cause}"))
            }
        }
    }
}

type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Fallbacks {
    pub fn from_environment() -> Result<Self, String> {
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let is_disabled = variable("CLOWDER_ENABLED").is_some_and(|value| !is_true(&value));
        let clowder = match variable("ACG_CONFIG") {
            Some(path) if !is_disabled => {
                let wrong = |cause: &dyn Display| format!("ACG_CONFIG names {}: {cause}", printable(&path));
                let bytes = std::fs::read(&path).map_err(|cause| wrong(&cause))?;
                Some(serde_json::from_slice(&bytes).map_err(|cause| wrong(&cause))?)
            }
            _ => None,
        };
        Ok(Self::of(&variable, clowder.as_ref()))
    }

    fn of(variable: Variables, clowder: Option<&Value>) -> Self {
        let mut this = Self::default();
        this.s3.region = variable("S3_REGION");
        for name in ["AWS_CA_BUNDLE", "REQUESTS_CA_BUNDLE"] {
            if let Some(path) = variable(name) {
                this.https_ca_files.push(InheritedFile { variable: name, path });
            }
        }
        let port = variable("TRINO_PORT").unwrap_or("8080".to_owned());
        this.trino = variable("TRINO_HOST").map(|host| format!("http://{host}:{port}"));
        this.set(
            "ros-url-lifetime",
            variable("ROS_URL_EXPIRATION").map(|seconds| seconds + "s"),
        );
        this.set(
            "log-level",
            variable("KOKU_LOG_LEVEL").and_then(|level| log_level(&level)),
        );
        let bucket = match clowder {
            Some(clowder) => {
                this.read_clowder(clowder);
                this.buckets
                    .get(&variable("REQUESTED_BUCKET").unwrap_or("koku-report".to_owned()))
                    .cloned()
            }
            None => {
                this.read_variables(variable);
                variable("S3_BUCKET_NAME").or_else(|| variable("REQUESTED_BUCKET"))
            }
        };
        this.set(
            "lake",
            bucket.map(|bucket| format!("s3://{bucket}/{LAKE_PREFIX}")),
        );
        this
    }

    pub fn topic(&self, requested: &str) -> String {
        self.topics
            .get(requested)
            .map_or(requested, String::as_str)
            .to_owned()
    }

    pub fn bucket(&self, requested: &str) -> String {
        self.buckets
            .get(requested)
            .map_or(requested, String::as_str)
            .to_owned()
    }

    fn set(&mut self, option: &str, value: Option<String>) {
        if let Some(value) = value {
            self.options.insert(option.to_owned(), vec![value]);
        }
    }

    fn read_variables(&mut self, variable: Variables) {
        let or = |name: &str, default: &str| variable(name).unwrap_or(default.to_owned());
        let port = or("INSIGHTS_KAFKA_PORT", "29092");
        self.set(
            "brokers",
            variable("INSIGHTS_KAFKA_HOST").map(|host| format!("{host}:{port}")),
        );
        if let Some(mechanism) = variable("KAFKA_SASL_MECHANISM") {
            self.set("kafka-mechanism", Some(mechanism));
            self.set("kafka-username", variable("KAFKA_SASL_USERNAME"));
            self.set("kafka-password", variable("KAFKA_SASL_PASSWORD"));
            self.set("kafka-protocol", variable("KAFKA_SECURITY_PROTOCOL"));
        }
        self.kafka_ca = variable("KAFKA_SSL_CA_LOCATION").map(Authority::File);

        let with_scheme = |place: String| {
            if place.contains("://") {
                place
            } else {
                format!("https://{place}")
            }
        };
        self.s3.endpoint = variable("S3_ENDPOINT").map(with_scheme);
        self.s3.keys = variable("S3_ACCESS_KEY")
            .zip(variable("S3_SECRET"))
            .map(S3Keys::from);

        let service = or("DATABASE_SERVICE_NAME", "").to_uppercase().replace('-', "_");
        let port = or(&format!("{service}_SERVICE_PORT"), "15432");
        let address = format!("{}:{port}", or(&format!("{service}_SERVICE_HOST"), "localhost"));
        let names = ["DATABASE_USER", "DATABASE_PASSWORD", "DATABASE_NAME"].map(|name| or(name, "postgres"));
        let ca = variable("DATABASE_SERVICE_CERT")
            .map(|_| Authority::File(or("DATABASE_SERVICE_CERTFILE", "/etc/ssl/certs/server.pem")));
        self.database = Some(KokusDatabase::new(&address, names, ca));
    }

    fn read_clowder(&mut self, clowder: &Value) {
        let kafka = &clowder["kafka"];
        let store = &clowder["objectStore"];
        let database = &clowder["database"];
        let brokers: Vec<String> = items(&kafka["brokers"]).filter_map(address).collect();
        self.set("brokers", (!brokers.is_empty()).then(|| brokers.join(",")));
        let broker = &kafka["brokers"][0];
        let sasl = &broker["sasl"];
        self.set("kafka-mechanism", text(&sasl["saslMechanism"]));
        self.set("kafka-username", text(&sasl["username"]));
        self.set("kafka-password", text(&sasl["password"]));
        self.set(
            "kafka-protocol",
            text(&sasl["securityProtocol"]).or(text(&broker["securityProtocol"])),
        );
        self.kafka_ca = text(&broker["cacert"]).map(Authority::Pem);
        self.set(
            "listen",
            text(&clowder["metricsPort"]).map(|port| format!("0.0.0.0:{port}")),
        );

        let renamed = |item: &Value| text(&item["requestedName"]).zip(text(&item["name"]));
        self.topics = items(&kafka["topics"]).filter_map(renamed).collect();
        self.buckets = items(&store["buckets"]).filter_map(renamed).collect();

        let scheme = if text(&store["tls"]).is_some_and(|tls| is_true(&tls)) {
            "https"
        } else {
            "http"
        };
        self.s3.endpoint = address(store).map(|address| format!("{scheme}://{address}"));
        let keys = |item: &Value| {
            text(&item["accessKey"])
                .zip(text(&item["secretKey"]))
                .map(S3Keys::from)
        };
        self.s3.keys = keys(&store["buckets"][0]).or_else(|| keys(store));
        for bucket in items(&store["buckets"]) {
            self.s3
                .keys_by_bucket
                .extend(text(&bucket["name"]).zip(keys(bucket)));
            self.s3
                .region_by_bucket
                .extend(text(&bucket["name"]).zip(text(&bucket["region"])));
        }

        let names = ["username", "password", "name"].map(|key| text(&database[key]).unwrap_or_default());
        let ca = text(&database["rdsCa"]).map(Authority::Pem);
        self.database = address(database).map(|address| KokusDatabase::new(&address, names, ca));
    }
}

fn is_true(text: &str) -> bool {
    ["true", "1", "yes", "on"].contains(&text.to_lowercase().as_str())
}

fn log_level(python: &str) -> Option<String> {
    let level = match python.to_uppercase().as_str() {
        "DEBUG" => "debug",
        "INFO" => "info",
        "WARNING" => "warn",
        "ERROR" | "CRITICAL" => "error",
        _ => return None,
    };
    Some(level.to_owned())
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

fn address(server: &Value) -> Option<String> {
    let port = text(&server["port"]).map(|port| format!(":{port}"));
    Some(text(&server["hostname"])? + &port.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(variables: &[(&str, &str)], clowder: Option<&Value>) -> Fallbacks {
        let variable = |name: &str| {
            variables
                .iter()
                .find(|pair| pair.0 == name)
                .map(|pair| pair.1.to_owned())
        };
        Fallbacks::of(&variable, clowder)
    }

    #[test]
    fn a_database_or_trino_in_kokus_variables_sets_no_option() {
        let variables = [
            ("DATABASE_SERVICE_NAME", "koku-db"),
            ("KOKU_DB_SERVICE_HOST", "db"),
            ("DATABASE_PASSWORD", "p@ss/word"),
            ("TRINO_HOST", "trino"),
            ("REQUESTED_ROS_BUCKET", "ros"),
            ("KAFKA_SECURITY_PROTOCOL", "SASL_SSL"),
        ];
        let fallbacks = of(&variables, None);
        assert_eq!(fallbacks.options, BTreeMap::new());
        let url = fallbacks.database.unwrap().url;
        assert_eq!(
            url,
            "postgres://postgres:p%40ss%2Fword@db:15432/postgres?sslmode=prefer"
        );
    }

    #[test]
    fn clowders_file_replaces_the_variables() {
        let clowder = serde_json::json!({
            "metricsPort": 9000,
            "kafka": {"brokers": [{"hostname": "a", "port": 1}, {"hostname": "b", "port": 2}]},
            "objectStore": {"hostname": "s3", "port": 443, "tls": "True",
                "buckets": [{"requestedName": "koku-report", "name": "report-7"}]},
        });
        let fallbacks = of(
            &[("INSIGHTS_KAFKA_HOST", "other"), ("S3_BUCKET_NAME", "other")],
            Some(&clowder),
        );
        let options: Vec<_> = fallbacks
            .options
            .iter()
            .map(|(key, value)| format!("{key}={}", value[0]))
            .collect();
        assert_eq!(
            options,
            [
                "brokers=a:1,b:2",
                "lake=s3://report-7/ocp-usage",
                "listen=0.0.0.0:9000"
            ]
        );
        assert_eq!(fallbacks.s3.endpoint.as_deref(), Some("https://s3:443"));
    }
}
