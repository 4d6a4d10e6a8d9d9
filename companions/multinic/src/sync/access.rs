//! Turns the Secrets that a config names into a cloud and a destination.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1;
use kube::{Api, Client};

use super::middle_api::MiddleApi;
use super::{Destination, SyncError};
use crate::cluster::{self, Cluster};
use crate::config::{Route, SecretKey, Settings};
use crate::http::{BaseUrl, Trust};
use crate::openstack::{Cloud, Credentials};
use crate::text::Secret;

pub async fn cloud(management: &Client, settings: &Settings) -> Result<Cloud, SyncError> {
    let values = Values::read(management, &settings.cloud_secret).await?;
    let auth_url = BaseUrl::parse(values.required("OS_AUTH_URL")?);
    let credentials = match values.optional("OS_APPLICATION_CREDENTIAL_ID")? {
        Some(id) => Credentials::Application {
            id: id.to_owned(),
            secret: Secret::new(values.required("OS_APPLICATION_CREDENTIAL_SECRET")?),
        },
        None => Credentials::Password {
            user: values.required("OS_USERNAME")?.to_owned(),
            domain: values
                .optional("OS_USER_DOMAIN_NAME")?
                .unwrap_or("Default")
                .to_owned(),
            password: Secret::new(values.required("OS_PASSWORD")?),
        },
    };
    Ok(Cloud {
        auth_url: auth_url.map_err(|problem| values.error(&format!("OS_AUTH_URL {problem}")))?,
        credentials,
        project_id: settings.project_id.clone(),
        trust: if settings.insecure_tls {
            Trust::Anyone
        } else {
            values.trust()?
        },
        endpoints: settings.endpoints.clone(),
        timeout: settings.timeout,
    })
}

pub async fn destination(management: &Client, route: &Route) -> Result<Destination, SyncError> {
    let (Route::Direct {
        kubeconfig: reference,
    }
    | Route::MiddleApi { token: reference, .. }) = route;
    let SecretKey { secret, key } = reference;
    let values = Values::read(management, secret).await?;
    let credential = Secret::new(values.required(key)?);
    let destination = match route {
        Route::Direct { .. } => cluster::from_secret(&credential)
            .await
            .map(|client| Destination::Direct(Box::new(Cluster::new(client)))),
        Route::MiddleApi {
            endpoint, provider, ..
        } => MiddleApi::new(endpoint, provider, credential, &values.trust()?).map(Destination::MiddleApi),
    };
    destination.map_err(|problem| values.error(&problem))
}

struct Values<'a> {
    secret: &'a str,
    data: BTreeMap<String, ByteString>,
}

impl<'a> Values<'a> {
    async fn read(management: &Client, secret: &'a str) -> Result<Self, SyncError> {
        let secrets = Api::<v1::Secret>::default_namespaced(management.clone());
        match cluster::call(secrets.get_opt(secret))
            .await
            .map_err(SyncError::Management)?
        {
            Some(found) => Ok(Self {
                secret,
                data: found.data.unwrap_or_default(),
            }),
            None => Err(SyncError::Config(format!("Secret {secret} does not exist"))),
        }
    }

    /// Drops the line ending that a value made from a file usually has.
    fn optional(&self, key: &str) -> Result<Option<&str>, SyncError> {
        let Some(ByteString(bytes)) = self.data.get(key) else {
            return Ok(None);
        };
        let text = str::from_utf8(bytes).map_err(|_| self.error(&format!("{key} is not UTF-8")))?;
        Ok(Some(text.trim_end_matches(['\r', '\n'])).filter(|text| !text.is_empty()))
    }

    fn required(&self, key: &str) -> Result<&str, SyncError> {
        self.optional(key)?
            .ok_or_else(|| self.error(&format!("{key} is missing or empty")))
    }

    fn trust(&self) -> Result<Trust, SyncError> {
        Ok(self
            .optional("ca.crt")?
            .map_or(Trust::System, |pem| Trust::Bundle(pem.to_owned())))
    }

    fn error(&self, problem: &str) -> SyncError {
        SyncError::Config(format!("Secret {}: {problem}", self.secret))
    }
}
