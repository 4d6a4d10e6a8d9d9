//! A spec, checked and with its defaults filled in.

use std::collections::HashSet;
use std::time::Duration;

use k8s_openapi::jiff::SignedDuration;
use regex::Regex;

use super::resource::{SecretKeyRef, ServerSelectorSpec, SettingsSpec, Spec};
use crate::http::BaseUrl;
use crate::node::is_label_value;
use crate::openstack::{EndpointChoice, ServerSelector, SubnetSelector};
use crate::text::is_uuid;

const SHORTEST: Duration = Duration::from_millis(100);
const LONGEST: Duration = Duration::from_secs(24 * 3600);

#[derive(Debug)]
pub struct Settings {
    pub selection: Selection,
    pub subnets: SubnetSelector,
    pub project_id: String,
    pub cloud_secret: String,
    pub endpoints: EndpointChoice,
    pub timeout: Duration,
    pub insecure_tls: bool,
    pub route: Route,
    pub polling: Polling,
}

/// Which servers become nodes, under what name, and with which of their ports.
#[derive(Debug)]
pub struct Selection {
    /// In lower case, without repeats. An entry that is no UUID fails only its own node.
    pub server_ids: Vec<String>,
    /// Finds more servers.
    pub selector: Option<ServerSelector>,
    pub node_name_key: Option<String>,
    pub port_statuses: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum Route {
    Direct {
        kubeconfig: SecretKey,
    },
    MiddleApi {
        endpoint: BaseUrl,
        provider: String,
        token: SecretKey,
    },
}

#[derive(Debug, PartialEq)]
pub struct SecretKey {
    pub secret: String,
    pub key: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Polling {
    pub fast_interval: Duration,
    pub fast_window: Duration,
    pub slow_interval: Duration,
    pub error_interval: Duration,
}

impl Default for Polling {
    fn default() -> Self {
        Self {
            fast_interval: Duration::from_secs(20),
            fast_window: Duration::from_secs(180),
            slow_interval: Duration::from_secs(120),
            error_interval: Duration::from_secs(30),
        }
    }
}

impl Settings {
    pub fn new(spec: &Spec, default_endpoint: Option<&str>) -> Result<Self, String> {
        let settings = &spec.settings;
        Ok(Self {
            selection: selection(spec)?,
            subnets: subnets(spec)?,
            project_id: given(&spec.credentials.project_id).ok_or("credentials.projectID is required")?,
            cloud_secret: secret_name("credentials.secretRef", &spec.credentials.secret_ref.name)?,
            endpoints: EndpointChoice {
                interface: given(&settings.openstack_endpoint_interface).unwrap_or("public".to_owned()),
                region: given(&settings.openstack_endpoint_region),
                nova: url(
                    "settings.openstackNovaEndpoint",
                    &settings.openstack_nova_endpoint,
                )?,
                neutron: url(
                    "settings.openstackNeutronEndpoint",
                    &settings.openstack_neutron_endpoint,
                )?,
            },
            timeout: duration(
                "openstackTimeout",
                &settings.openstack_timeout,
                Duration::from_secs(30),
            )?,
            insecure_tls: settings.openstack_insecure_tls,
            route: route(spec, default_endpoint)?,
            polling: polling(settings)?,
        })
    }
}

impl Spec {
    pub fn server_ids(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        let ids = self.vm_names.iter().map(|id| id.trim().to_ascii_lowercase());
        ids.filter(|id| seen.insert(id.clone())).collect()
    }
}

fn selection(spec: &Spec) -> Result<Selection, String> {
    if spec.vm_names.is_empty() && spec.server_selector.is_none() {
        return Err("vmNames needs at least one server UUID, unless serverSelector is set".to_owned());
    }
    let mut port_statuses = spec.settings.openstack_port_allowed_statuses.clone();
    if port_statuses.is_empty() {
        port_statuses = vec!["ACTIVE".to_owned(), "DOWN".to_owned()];
    }
    let node_name_key = given(&spec.settings.openstack_node_name_metadata_key);
    Ok(Selection {
        server_ids: spec.server_ids(),
        selector: spec.server_selector.as_ref().map(server_selector).transpose()?,
        node_name_key,
        port_statuses,
    })
}

fn server_selector(spec: &ServerSelectorSpec) -> Result<ServerSelector, String> {
    let name = given(&spec.name_pattern)
        .map(|pattern| whole_name(&pattern))
        .transpose()?;
    if name.is_none() && spec.metadata.is_empty() {
        return Err("serverSelector needs namePattern or metadata".to_owned());
    }
    Ok(ServerSelector {
        name,
        metadata: spec.metadata.clone(),
    })
}

/// The pattern is tried alone first, as an unbalanced one such as `a)|(b` would escape the anchors.
fn whole_name(pattern: &str) -> Result<Regex, String> {
    let anchored = Regex::new(pattern).and_then(|_| Regex::new(&format!("^(?:{pattern})$")));
    anchored.map_err(|error| {
        // The lines before the last only quote the pattern.
        let text = error.to_string();
        let cause = text
            .lines()
            .last()
            .unwrap_or_default()
            .trim_start_matches("error: ");
        format!("serverSelector.namePattern: {pattern:?} is not a regular expression: {cause}")
    })
}

fn subnets(spec: &Spec) -> Result<SubnetSelector, String> {
    let ids = match (
        &spec.subnet_ids[..],
        given(&spec.subnet_id),
        given(&spec.subnet_name),
    ) {
        ([_, ..], _, _) => spec.subnet_ids.clone(),
        ([], Some(id), _) => vec![id],
        ([], None, Some(name)) => return Ok(SubnetSelector::Name(name)),
        ([], None, None) => return Err("one of subnetIDs, subnetID and subnetName is required".to_owned()),
    };
    let ids: Vec<String> = ids.iter().map(|id| id.trim().to_ascii_lowercase()).collect();
    match ids.iter().find(|id| !is_uuid(id)) {
        Some(id) => Err(format!("subnet id {id:?} is not a UUID")),
        None => Ok(SubnetSelector::Ids(ids)),
    }
}

fn route(spec: &Spec, default_endpoint: Option<&str>) -> Result<Route, String> {
    let token = match (&spec.kubeconfig_secret_ref, &spec.viola_token_secret_ref) {
        (Some(kubeconfig), None) => {
            return Ok(Route::Direct {
                kubeconfig: secret_key("kubeconfigSecretRef", kubeconfig, "kubeconfig")?,
            });
        }
        (None, Some(token)) => secret_key("violaTokenSecretRef", token, "token")?,
        _ => return Err("exactly one of kubeconfigSecretRef and violaTokenSecretRef is required".to_owned()),
    };
    let endpoint = match url("settings.violaEndpoint", &spec.settings.viola_endpoint)? {
        Some(endpoint) => endpoint,
        None => url("VIOLA_ENDPOINT", default_endpoint.unwrap_or_default())?
            .ok_or("settings.violaEndpoint is required, as VIOLA_ENDPOINT is not set")?,
    };
    let provider = spec.credentials.provider_id.clone();
    if provider.is_empty() || !provider.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err("credentials.k8sProviderID must be printable ASCII without spaces".to_owned());
    }
    Ok(Route::MiddleApi {
        endpoint,
        provider,
        token,
    })
}

fn polling(settings: &SettingsSpec) -> Result<Polling, String> {
    let default = Polling::default();
    Ok(Polling {
        fast_interval: duration(
            "pollFastInterval",
            &settings.poll_fast_interval,
            default.fast_interval,
        )?,
        fast_window: duration("pollFastWindow", &settings.poll_fast_window, default.fast_window)?,
        slow_interval: duration(
            "pollSlowInterval",
            &settings.poll_slow_interval,
            default.slow_interval,
        )?,
        error_interval: duration(
            "pollErrorInterval",
            &settings.poll_error_interval,
            default.error_interval,
        )?,
    })
}

fn given(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn url(field: &str, text: &str) -> Result<Option<BaseUrl>, String> {
    given(text)
        .map(|text| BaseUrl::parse(&text).map_err(|problem| format!("{field} {problem}")))
        .transpose()
}

fn duration(field: &str, text: &str, default: Duration) -> Result<Duration, String> {
    let Some(text) = given(text) else {
        return Ok(default);
    };
    let parsed = text
        .parse::<SignedDuration>()
        .ok()
        .and_then(|signed| Duration::try_from(signed).ok());
    parsed
        .filter(|duration| (SHORTEST..=LONGEST).contains(duration))
        .ok_or_else(|| {
            format!("settings.{field}: {text:?} is not a duration from 100ms to 24h, such as 1m30s")
        })
}

fn secret_key(field: &str, reference: &SecretKeyRef, default_key: &str) -> Result<SecretKey, String> {
    let key = given(&reference.key).unwrap_or(default_key.to_owned());
    Ok(SecretKey {
        secret: secret_name(field, &reference.name)?,
        key,
    })
}

/// The name becomes part of a URL, so it must not be able to point at another namespace.
fn secret_name(field: &str, name: &str) -> Result<String, String> {
    if name
        .split(['.', '-'])
        .filter(|word| !word.is_empty())
        .all(is_label_value)
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
    {
        Ok(name.to_owned())
    } else {
        Err(format!("{field}.name: {name:?} is not the name of a Secret"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const SUBNET: &str = "5b000000-0000-4000-8000-00000000000a";

    fn settings(overrides: Value, default_endpoint: Option<&str>) -> Result<Settings, String> {
        let mut spec = json!({
            "vmNames": ["A", "b", " a"],
            "subnetName": "storage",
            "credentials": {"projectID": "p", "k8sProviderID": "east", "secretRef": {"name": "cloud"}},
            "kubeconfigSecretRef": {"name": "east"},
        });
        spec.as_object_mut()
            .unwrap()
            .extend(overrides.as_object().unwrap().clone());
        Settings::new(&serde_json::from_value(spec).unwrap(), default_endpoint)
    }

    #[test]
    fn repeated_server_counts_once() {
        assert_eq!(
            settings(json!({}), None).unwrap().selection.server_ids,
            ["a", "b"]
        );
    }

    #[test]
    fn first_subnet_field_that_is_set_wins() {
        let by_id = SubnetSelector::Ids(vec![SUBNET.to_owned()]);
        let chosen = |overrides| settings(overrides, None).unwrap().subnets;
        assert_eq!(
            chosen(json!({"subnetIDs": [SUBNET.to_uppercase()], "subnetID": "other"})),
            by_id
        );
        assert_eq!(chosen(json!({"subnetIDs": [], "subnetID": SUBNET})), by_id);
        assert_eq!(chosen(json!({})), SubnetSelector::Name("storage".to_owned()));
    }

    #[test]
    fn endpoint_of_the_object_beats_that_of_the_operator() {
        let endpoint = |own: &str, default| {
            let overrides = json!({
                "kubeconfigSecretRef": null,
                "violaTokenSecretRef": {"name": "viola"},
                "settings": {"violaEndpoint": own},
            });
            match settings(overrides, default)?.route {
                Route::MiddleApi { endpoint, .. } => Ok::<_, String>(endpoint),
                direct => panic!("{direct:?}"),
            }
        };
        assert_eq!(
            endpoint("https://own", Some("https://default")),
            BaseUrl::parse("https://own")
        );
        assert_eq!(
            endpoint("", Some("https://default")),
            BaseUrl::parse("https://default")
        );
        assert!(
            endpoint("", None)
                .unwrap_err()
                .starts_with("settings.violaEndpoint is required")
        );
    }

    #[test]
    fn durations_are_written_as_in_other_kubernetes_objects() {
        let polling = settings(json!({"settings": {"pollSlowInterval": "1m30s"}}), None)
            .unwrap()
            .polling;
        assert_eq!(
            polling,
            Polling {
                slow_interval: Duration::from_secs(90),
                ..Polling::default()
            }
        );
    }

    #[test]
    fn mistake_is_named_with_its_field() {
        for (overrides, expected) in [
            (json!({"vmNames": []}), "vmNames needs"),
            (json!({"serverSelector": {}}), "serverSelector needs"),
            (
                json!({"serverSelector": {"namePattern": "*-worker"}}),
                "serverSelector.namePattern: \"*-worker\" is not",
            ),
            (
                json!({"serverSelector": {"namePattern": "a)|(b"}}),
                "serverSelector.namePattern",
            ),
            (json!({"subnetName": ""}), "one of subnetIDs"),
            (json!({"subnetID": ".."}), "subnet id \"..\" is not a UUID"),
            (json!({"kubeconfigSecretRef": null}), "exactly one of"),
            (
                json!({"violaTokenSecretRef": {"name": "viola"}}),
                "exactly one of",
            ),
            (
                json!({"kubeconfigSecretRef": {"name": "a/../../other"}}),
                "kubeconfigSecretRef.name",
            ),
            (
                json!({"credentials": {"projectID": "p"}}),
                "credentials.secretRef.name",
            ),
            (
                json!({"settings": {"pollFastInterval": "0s"}}),
                "settings.pollFastInterval: \"0s\"",
            ),
            (
                json!({"settings": {"pollErrorInterval": "-5s"}}),
                "settings.pollErrorInterval",
            ),
            (
                json!({"settings": {"openstackTimeout": "30"}}),
                "settings.openstackTimeout",
            ),
            (
                json!({"settings": {"openstackNovaEndpoint": "nova:8774"}}),
                "settings.openstackNovaEndpoint must",
            ),
        ] {
            let error = settings(overrides, None).unwrap_err();
            assert!(error.starts_with(expected), "{error}");
        }
    }
}
