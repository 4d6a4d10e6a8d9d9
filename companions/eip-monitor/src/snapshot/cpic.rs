use std::net::IpAddr;

use serde::Deserialize;

use super::{Named, Resource, expect_kind, non_empty, or_default, parse_address};

/// A CloudPrivateIPConfig: the request that the cloud attach one address to one node.
#[derive(Debug)]
pub struct Cpic {
    pub requested_node: Option<String>,
    /// Where the cloud last attached the address.
    pub attached_node: Option<String>,
    conditions: Vec<Condition>,
}

#[derive(Debug, Deserialize)]
pub struct Condition {
    pub reason: Option<String>,
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Success,
    Pending,
    Error,
}

impl Condition {
    fn outcome(&self) -> Option<Outcome> {
        match self.reason.as_deref()? {
            "CloudResponseSuccess" => Some(Outcome::Success),
            "CloudResponsePending" => Some(Outcome::Pending),
            "CloudResponseError" => Some(Outcome::Error),
            _ => None,
        }
    }
}

impl Cpic {
    pub fn outcomes(&self) -> impl Iterator<Item = Outcome> {
        self.conditions.iter().filter_map(Condition::outcome)
    }

    pub fn reports(&self, wanted: Outcome) -> bool {
        self.outcomes().any(|outcome| outcome == wanted)
    }

    /// The condition worth showing: the cloud's answer, or else whatever there is.
    pub fn condition(&self) -> Option<&Condition> {
        self.conditions
            .iter()
            .find(|condition| condition.outcome().is_some())
            .or(self.conditions.first())
    }
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
pub(super) struct Json {
    kind: Option<String>,
    metadata: Named,
    #[serde(default, deserialize_with = "or_default")]
    spec: Spec,
    #[serde(default, deserialize_with = "or_default")]
    status: Status,
}

#[derive(Default, Deserialize)]
struct Spec {
    node: Option<String>,
}

#[derive(Default, Deserialize)]
struct Status {
    node: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    conditions: Vec<Condition>,
}

impl Resource for Cpic {
    const KIND: &'static str = "CloudPrivateIPConfig";
    type Key = IpAddr;
    type Json = Json;

    fn from_json(json: Json, _: &mut Vec<String>) -> Result<Option<(IpAddr, Self)>, String> {
        expect_kind::<Self>(json.kind.as_deref())?;
        let name = json.metadata.name;
        // Object names cannot hold colons, so an IPv6 address is written with dots.
        let address = parse_address(&name).or_else(|| parse_address(&name.replace('.', ":")));
        let cpic = Self {
            requested_node: non_empty(json.spec.node),
            attached_node: non_empty(json.status.node),
            conditions: json.status.conditions,
        };
        Ok(Some((address.ok_or("its name is not an IP address")?, cpic)))
    }
}
