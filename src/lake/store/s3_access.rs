//! Where S3 is and how we sign in: the `AWS_*` variables, else Koku's settings.

use std::collections::BTreeMap;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Setting};
use object_store::{Certificate, ClientConfigKey, ClientOptions};
use reqwest::Url;

use crate::base::error::{Code, Error, Result};
use crate::base::secret;
use crate::base::tls::CaBundle;

#[derive(Clone)]
pub struct S3Access {
    /// Without keys or a role in the environment, the machine's metadata service may be asked.
    pub uses_instance_credentials: bool,
    pub ca_bundle: CaBundle,
    pub fallback: S3Fallback,
}

/// What stands in for the `AWS_*` variables that are not set.
#[derive(Clone, Default)]
pub struct S3Fallback {
    pub endpoint: Option<String>,
    pub region: Option<String>,
    pub region_by_bucket: BTreeMap<String, String>,
    pub keys: Option<S3Keys>,
    pub keys_by_bucket: BTreeMap<String, S3Keys>,
}

#[derive(Clone)]
pub struct S3Keys {
    id: String,
    secret: String,
}

impl From<(String, String)> for S3Keys {
    fn from((id, secret): (String, String)) -> Self {
        Self { id, secret }
    }
}

impl S3Access {
    /// The server's address, or `None` for Amazon's own.
    pub fn endpoint(&self) -> Result<Option<Url>> {
        let builder = AmazonS3Builder::from_env();
        let given = [Setting::S3Endpoint, Setting::Endpoint]
            .iter()
            .find_map(|key| builder.get_config_value(key));
        let parse = |text: String| {
            let url = Url::parse(&text)
                .ok()
                .filter(|url| matches!(url.scheme(), "http" | "https"));
            let advice = "AWS_ENDPOINT_URL must be a URL that starts with http:// or https://";
            url.ok_or_else(|| Error::misconfigured(advice.to_owned()))
        };
        given.or(self.fallback.endpoint.clone()).map(parse).transpose()
    }

    pub(super) fn builder(&self, bucket: &str) -> Result<AmazonS3Builder> {
        let mut builder = AmazonS3Builder::from_env()
            .with_bucket_name(bucket)
            .with_client_options(self.client_options()?);
        if let Some(endpoint) = self.endpoint()? {
            builder = builder.with_endpoint(endpoint.as_str().trim_end_matches('/'));
            builder = builder.with_allow_http(endpoint.scheme() == "http");
        }
        let region = self
            .fallback
            .region_by_bucket
            .get(bucket)
            .or(self.fallback.region.as_ref());
        if let (None, Some(region)) = (builder.get_config_value(&Setting::Region), region) {
            builder = builder.with_region(region);
        }
        self.sign_in(builder, bucket)
    }

    fn sign_in(&self, mut builder: AmazonS3Builder, bucket: &str) -> Result<AmazonS3Builder> {
        for (key, name) in [
            (Setting::AccessKeyId, "AWS_ACCESS_KEY_ID"),
            (Setting::SecretAccessKey, "AWS_SECRET_ACCESS_KEY"),
        ] {
            if let Some(value) = secret::from_file_of(name).map_err(Error::misconfigured)? {
                builder = builder.with_config(key, value);
            }
        }
        let sources = [
            Setting::AccessKeyId,
            Setting::WebIdentityTokenFile,
            Setting::ContainerCredentialsRelativeUri,
            Setting::ContainerCredentialsFullUri,
        ];
        if self.uses_instance_credentials || sources.iter().any(|key| builder.get_config_value(key).is_some())
        {
            return Ok(builder);
        }
        let keys = self
            .fallback
            .keys_by_bucket
            .get(bucket)
            .or(self.fallback.keys.as_ref());
        let keys =
            keys.ok_or_else(|| Error::new(Code::NoCredentials, format!("no credentials for s3://{bucket}")))?;
        Ok(builder
            .with_access_key_id(&keys.id)
            .with_secret_access_key(&keys.secret))
    }

    /// Certificates can only be given with a whole new set of options, so the variables are read again.
    fn client_options(&self) -> Result<ClientOptions> {
        let certificates = self.ca_bundle.certificates(Certificate::from_pem);
        let certificates =
            certificates.map_err(|cause| Error::misconfigured(cause.to_string()).about("ca_file"))?;
        let options = ClientOptions::new().with_config(ClientConfigKey::Timeout, "120s");
        let mut options = certificates
            .into_iter()
            .fold(options, ClientOptions::with_root_certificate);
        for (name, value) in std::env::vars_os() {
            if let (Some(name), Some(value)) = (
                name.to_str().filter(|name| name.starts_with("AWS_")),
                value.to_str(),
            ) && let Ok(Setting::Client(key)) = name.to_ascii_lowercase().parse()
            {
                options = options.with_config(key, value);
            }
        }
        Ok(options)
    }
}
