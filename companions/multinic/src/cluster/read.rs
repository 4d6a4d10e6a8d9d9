//! Reading a workload cluster.

use std::collections::HashSet;
use std::fmt::Debug;

use kube::api::ListParams;
use kube::{Api, Resource, ResourceExt};
use serde::de::DeserializeOwned;

use super::{Cluster, KubeError, call, workload_of};
use crate::node::Workload;

/// Above this many nodes, one list is cheaper than reading each by name.
const MAX_READS_BY_NAME: usize = 8;
const PAGE_SIZE: u32 = 500;

#[derive(Clone, Copy)]
pub enum Names<'a> {
    All,
    /// Each must be a valid node name.
    Only(&'a [&'a str]),
}

impl Cluster {
    /// The objects and Nodes that exist among `names`. A role without the right to Nodes gives the objects.
    pub async fn read(&self, names: Names<'_>) -> Result<Workload, KubeError> {
        let (objects, nodes) = tokio::join!(existing(&self.objects, names), existing(&self.nodes, names));
        let objects = objects?;
        let nodes = match nodes {
            Ok(nodes) => Some(nodes),
            Err(KubeError::Forbidden(_)) => None,
            Err(error) => return Err(error),
        };
        Ok(workload_of(objects, nodes))
    }
}

pub(super) async fn existing<K>(api: &Api<K>, names: Names<'_>) -> Result<Vec<K>, KubeError>
where
    K: Resource + Clone + Debug + DeserializeOwned,
{
    let Names::Only(names) = names else {
        return list(api).await;
    };
    if names.len() > MAX_READS_BY_NAME {
        let wanted: HashSet<&str> = names.iter().copied().collect();
        let mut found = list(api).await?;
        found.retain(|object| wanted.contains(object.name_any().as_str()));
        return Ok(found);
    }
    let mut found = Vec::new();
    for name in names {
        found.extend(call(api.get_opt(name)).await?);
    }
    Ok(found)
}

async fn list<K: Clone + Debug + DeserializeOwned>(api: &Api<K>) -> Result<Vec<K>, KubeError> {
    let mut found = Vec::new();
    let mut params = ListParams::default().limit(PAGE_SIZE);
    loop {
        let page = call(api.list(&params)).await?;
        found.extend(page.items);
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(found);
        }
    }
}
