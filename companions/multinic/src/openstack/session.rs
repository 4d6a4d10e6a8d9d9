//! Authenticated requests: token reuse, renewal and paging.

use std::collections::HashSet;
use std::sync::Arc;

use reqwest::{StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio::sync::Mutex;

use super::keystone::{self, Token};
use super::{Cloud, OpenstackError, Subject};
use crate::http::{self, HttpError};

const MAX_PAGES: usize = 10_000;

type Document = Map<String, Value>;

pub struct Session {
    pub cloud: Cloud,
    client: reqwest::Client,
    token: Mutex<Option<Arc<Token>>>,
}

#[derive(Deserialize)]
struct Link {
    rel: String,
    href: String,
}

impl Session {
    pub fn new(cloud: Cloud) -> Result<Self, String> {
        Ok(Self {
            client: http::client(&cloud.trust, cloud.timeout)?,
            cloud,
            token: Mutex::default(),
        })
    }

    pub(super) async fn get<T: DeserializeOwned>(
        &self,
        what: Subject,
        id: &str,
    ) -> Result<T, OpenstackError> {
        let mut reply = self.fetch(what, Some(id), None).await?;
        take(&mut reply, what.collection().trim_end_matches('s')).map_err(|error| what.failed(error))
    }

    /// Every page, or an error.
    pub(super) async fn list<T: DeserializeOwned>(
        &self,
        what: Subject,
        filters: &[(&str, &str)],
    ) -> Result<Vec<T>, OpenstackError> {
        let failed = |error| what.failed(error);
        let mut items = Vec::new();
        let mut query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(filters)
            .finish();
        let mut visited = HashSet::new();
        // Nova's plain list has only ids and names.
        let view = (what == Subject::Servers).then_some("detail");
        while visited.len() < MAX_PAGES && visited.insert(query.clone()) {
            let mut page = self.fetch(what, view, Some(&query)).await?;
            items.extend(take::<Vec<T>>(&mut page, what.collection()).map_err(failed)?);
            match next_query(&mut page, what).map_err(failed)? {
                Some(next) => query = next,
                None => return Ok(items),
            }
        }
        Err(failed(HttpError::Malformed("the pages never end".to_owned())))
    }

    async fn fetch(
        &self,
        what: Subject,
        segment: Option<&str>,
        query: Option<&str>,
    ) -> Result<Document, OpenstackError> {
        let send = |token: &Token| {
            let service = if matches!(what, Subject::Servers) {
                &token.nova
            } else {
                &token.neutron
            };
            let mut url = service.join(&[what.collection()].into_iter().chain(segment).collect::<Vec<_>>());
            url.set_query(query);
            let request = self.client.get(url).header("x-auth-token", token.secret.expose());
            async { http::json(request.header("accept", "application/json").send().await?).await }
        };
        let token = self.token(None).await?;
        let mut reply = send(&token).await;
        if let Err(HttpError::Status(StatusCode::UNAUTHORIZED)) = reply {
            let renewed = self.token(Some(&token)).await?;
            reply = send(&renewed).await;
        }
        reply.map_err(|error| what.failed(error))
    }

    /// The lock is held while logging in, so requests that were refused together cause one login.
    async fn token(&self, refused: Option<&Arc<Token>>) -> Result<Arc<Token>, OpenstackError> {
        let mut current = self.token.lock().await;
        current
            .take_if(|token| !token.is_fresh() || refused.is_some_and(|refused| Arc::ptr_eq(token, refused)));
        if let Some(token) = &*current {
            return Ok(Arc::clone(token));
        }
        let token = keystone::log_in(&self.client, &self.cloud).await?;
        Ok(Arc::clone(current.insert(Arc::new(token))))
    }
}

fn take<T: DeserializeOwned>(document: &mut Document, key: &str) -> Result<T, HttpError> {
    http::decode(
        document
            .remove(key)
            .ok_or_else(|| HttpError::Malformed(format!("no {key} field")))?,
    )
}

/// Only the link's query is used, so the token never follows a link to another host.
fn next_query(page: &mut Document, what: Subject) -> Result<Option<String>, HttpError> {
    let links = page
        .remove(&format!("{}_links", what.collection()))
        .unwrap_or_default();
    let links: Option<Vec<Link>> = http::decode(links)?;
    let Some(next) = links.into_iter().flatten().find(|link| link.rel == "next") else {
        return Ok(None);
    };
    let query = Url::parse(&next.href)
        .ok()
        .and_then(|url| url.query().map(str::to_owned));
    query
        .map(Some)
        .ok_or_else(|| HttpError::Malformed("the link to the next page has no query".to_owned()))
}
