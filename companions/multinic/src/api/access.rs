//! Who may write to which cluster. No I/O.

use std::collections::HashMap;

use ring::digest::{SHA256, digest};

use super::refusal::Refusal;
use crate::cluster::Cluster;
use crate::text::Secret;

const MIN_TOKEN_LENGTH: usize = 16;

pub struct Caller {
    pub name: String,
    pub providers: Vec<String>,
}

pub struct Access {
    clusters: HashMap<String, Cluster>,
    /// By the digest of the token, so the time that a lookup takes says nothing about any token.
    callers: HashMap<Vec<u8>, Caller>,
}

impl Access {
    pub fn new<'a>(
        clusters: HashMap<String, Cluster>,
        tokens: impl Iterator<Item = (&'a Secret, Caller)>,
    ) -> Result<Self, String> {
        // An id also serves as a header value and as a metric label.
        let is_id = |id: &str| {
            !id.is_empty()
                && id
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_.:/".contains(c))
        };
        if let Some(id) = clusters.keys().find(|id| !is_id(id)) {
            return Err(format!(
                "provider id {id:?} must consist of letters, digits and -_.:/"
            ));
        }
        let mut callers = HashMap::new();
        for (token, caller) in tokens {
            let name = caller.name.clone();
            if token.expose().len() < MIN_TOKEN_LENGTH || !token.fits_in_header() {
                return Err(format!(
                    "the token of client {name:?} must be at least {MIN_TOKEN_LENGTH} ASCII characters, without spaces"
                ));
            }
            if let Some(id) = caller.providers.iter().find(|id| !clusters.contains_key(*id)) {
                return Err(format!(
                    "client {name:?} is bound to {id:?}, which is not among the providers"
                ));
            }
            if let Some(other) = callers.insert(fingerprint(token.expose()), caller) {
                return Err(format!(
                    "clients {:?} and {name:?} have the same token",
                    other.name
                ));
            }
        }
        if callers.is_empty() {
            return Err("no clients are listed, and the API does not run without authentication".to_owned());
        }
        Ok(Self { clusters, callers })
    }

    pub fn authenticate(&self, authorization: Option<&str>) -> Result<&Caller, Refusal> {
        authorization
            .and_then(|header| header.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .and_then(|(_, token)| self.callers.get(&fingerprint(token.trim())))
            .ok_or(Refusal::Unauthenticated)
    }

    pub fn authorize(&self, caller: &Caller, provider: &str) -> Result<&Cluster, Refusal> {
        let cluster = self.clusters.get(provider).ok_or(Refusal::UnknownProvider)?;
        if caller.providers.iter().any(|id| id == provider) {
            Ok(cluster)
        } else {
            Err(Refusal::Forbidden)
        }
    }
}

fn fingerprint(token: &str) -> Vec<u8> {
    digest(&SHA256, token.as_bytes()).as_ref().to_vec()
}
