//! A database with the tables and columns that Koku keeps its sources in.

use reqwest::Url;

use super::{block_on, services, unique};

pub const PASSWORD: &str = "p@ss/hunter2";

pub struct Koku {
    admin: Url,
    pub name: String,
    /// May only select, and must give its password.
    pub user: String,
}

fn execute(url: &Url, sql: &str) {
    block_on(async {
        let (client, connection) = tokio_postgres::connect(url.as_str(), tokio_postgres::NoTls)
            .await
            .unwrap();
        tokio::spawn(connection);
        client.batch_execute(sql).await.unwrap();
    });
}

impl Koku {
    pub fn new() -> Self {
        let mut admin: Url = services::postgres_url().parse().unwrap();
        let [name, user] = ["koku", "password"].map(|prefix| unique(prefix).replace('-', "_"));
        execute(&admin, &format!("CREATE DATABASE {name}"));
        admin.set_path(&name);
        let koku = Self { admin, name, user };
        koku.execute(&format!(
            "CREATE TABLE api_customer (id int PRIMARY KEY, account_id varchar, schema_name text);
             CREATE TABLE api_providerauthentication (id int PRIMARY KEY, credentials jsonb);
             CREATE TABLE api_provider (uuid uuid, name varchar, authentication_id int, customer_id int);
             CREATE TABLE api_sources (source_id int, name varchar, org_id text, provider_id uuid);
             CREATE ROLE {0} LOGIN PASSWORD '{PASSWORD}';
             GRANT SELECT ON ALL TABLES IN SCHEMA public TO {0}",
            koku.user
        ));
        koku
    }

    pub fn execute(&self, sql: &str) {
        execute(&self.admin, sql);
    }

    pub fn port(&self) -> u16 {
        self.admin.port().unwrap()
    }

    pub fn url(&self) -> String {
        let mut url = self.admin.clone();
        url.set_username(&self.user).unwrap();
        url.set_password(Some(PASSWORD)).unwrap();
        url.into()
    }

    /// Adds a source. Its id is `number`, and its uuid `source_uuid(number)`.
    pub fn register(&self, number: u32, org: &str, cluster: &str, alias: &str) {
        let uuid = source_uuid(number);
        self.execute(&format!(
            "INSERT INTO api_customer VALUES ({number}, '1000{number}', 'acct1000{number}');
             INSERT INTO api_providerauthentication VALUES ({number}, '{{\"cluster_id\": \"{cluster}\"}}');
             INSERT INTO api_provider VALUES ('{uuid}', '{alias}', {number}, {number});
             INSERT INTO api_sources VALUES ({number}, '{alias}', '{org}', '{uuid}')"
        ));
    }
}

pub fn source_uuid(number: u32) -> String {
    format!("55555555-0000-4000-8000-{number:012}")
}
