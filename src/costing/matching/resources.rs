//! The day's nodes and volumes, by every name under which a bill can know them.
//!
//! Names are compared whole and without case, so `node-1` is never taken for a part of `node-10`.

use foldhash::HashMap;

use super::{ClusterDay, STORAGE_UNATTRIBUTED, Usage, WORKER_UNALLOCATED};
use crate::bills::{Item, Provider};

pub struct Node<'a> {
    pub cluster: usize,
    pub rows: Vec<Usage<'a>>,
}

impl<'a> Node<'a> {
    pub fn idle(&self) -> Usage<'a> {
        let row = self.rows.iter().rfind(|row| row.is_unallocated);
        let Usage {
            node, resource_id, ..
        } = *row.unwrap_or(&self.rows[0]);
        let namespace = row.map_or(WORKER_UNALLOCATED, |row| row.namespace);
        Usage {
            is_unallocated: true,
            namespace,
            node,
            resource_id,
            ..Usage::default()
        }
    }
}

pub struct Volume<'a> {
    pub cluster: usize,
    pub rows: Vec<Usage<'a>>,
    pub gib: f64,
}

impl<'a> Volume<'a> {
    pub fn unattributed(&self) -> Usage<'a> {
        let Usage {
            volume,
            storage_class,
            ..
        } = self.rows[0];
        Usage {
            is_storage: true,
            namespace: STORAGE_UNATTRIBUTED,
            volume,
            storage_class,
            ..Usage::default()
        }
    }
}

#[derive(Default)]
struct Index(HashMap<String, Vec<usize>>);

impl Index {
    fn add(&mut self, name: &str, id: usize) {
        if !name.is_empty() {
            let ids = self.0.entry(name.to_lowercase()).or_default();
            if !ids.contains(&id) {
                ids.push(id);
            }
        }
    }

    /// The owners of the first of the names that has any.
    fn first<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> &[usize] {
        names
            .into_iter()
            .find_map(|name| self.0.get(name))
            .map_or(&[], Vec::as_slice)
    }
}

/// What a line names, as positions among the nodes and the volumes.
#[derive(Default)]
pub struct Hit<'r> {
    pub nodes: &'r [usize],
    pub volumes: &'r [usize],
    pub near_nodes: &'r [usize],
    pub near_volumes: &'r [usize],
}

#[derive(Default)]
pub struct Resources<'a> {
    pub nodes: Vec<Node<'a>>,
    pub volumes: Vec<Volume<'a>>,
    node_ids: Index,
    node_names: Index,
    handles: Index,
    volume_names: Index,
}

fn last_segment(id: &str) -> &str {
    id.rsplit(['/', ':']).next().unwrap_or(id)
}

impl<'a> Resources<'a> {
    pub fn index(clusters: &[ClusterDay<'a>]) -> Self {
        let mut found = Self::default();
        for (cluster, day) in clusters.iter().enumerate() {
            let (mut nodes, mut volumes) = (HashMap::default(), HashMap::default());
            for row in &day.rows {
                if row.is_storage && !row.volume.is_empty() {
                    let id = *volumes
                        .entry(row.volume)
                        .or_insert_with(|| found.add_volume(cluster, row.volume));
                    found.handles.add(last_segment(row.csi_handle), id);
                    let volume = &mut found.volumes[id];
                    volume.gib = volume.gib.max(row.claim_gib);
                    volume.rows.push(*row);
                } else if !row.is_storage && !row.node.is_empty() {
                    let id = *nodes
                        .entry(row.node)
                        .or_insert_with(|| found.add_node(cluster, row.node));
                    if found.nodes[id]
                        .rows
                        .last()
                        .is_none_or(|last| last.resource_id != row.resource_id)
                    {
                        found.node_ids.add(last_segment(row.resource_id), id);
                    }
                    found.nodes[id].rows.push(*row);
                }
            }
        }
        found
    }

    fn add_node(&mut self, cluster: usize, name: &str) -> usize {
        let id = self.nodes.len();
        self.nodes.push(Node {
            cluster,
            rows: Vec::new(),
        });
        self.node_names.add(name, id);
        // A node can go by its machine's full host name.
        self.node_names.add(name.split('.').next().unwrap_or(name), id);
        id
    }

    fn add_volume(&mut self, cluster: usize, name: &str) -> usize {
        self.volume_names.add(name, self.volumes.len());
        self.volumes.push(Volume {
            cluster,
            rows: Vec::new(),
            gib: 0.0,
        });
        self.volumes.len() - 1
    }

    pub fn find(&self, item: &Item) -> Hit<'_> {
        let (path, name) = (
            item.resource_id.to_lowercase(),
            last_segment(&item.resource_name).to_lowercase(),
        );
        let (id, name) = (last_segment(&path), name.as_str());
        if item.account.provider == Provider::Aws {
            let ids = [
                id,
                id.strip_prefix("i-").or(id.strip_prefix("vol-")).unwrap_or(id),
            ];
            let (nodes, volumes) = (self.node_ids.first(ids), self.handles.first(ids));
            return Hit {
                nodes,
                volumes,
                near_volumes: self.volume_names.first(ids),
                ..Hit::default()
            };
        }
        let name = if name.is_empty() { id } else { name };
        let machine = name.split("_osdisk").next().unwrap_or(name);
        // Provisioners put the cluster's name before the volume's.
        let provisioned = name.match_indices("pvc-").map(|(start, _)| &name[start..]);
        let volumes = match self.handles.first([name, id]) {
            [] => self.volume_names.first([name].into_iter().chain(provisioned)),
            by_handle => by_handle,
        };
        // Another machine is not a node's attachment, whatever it is called.
        let is_machine =
            path.contains("/virtualmachines/") || path.contains("/instances/") || path.is_empty();
        let owners = || {
            name.rmatch_indices(['-', '_', '.'])
                .map(|(end, _)| &name[..end])
                .filter(|_| !is_machine)
        };
        Hit {
            nodes: self.node_names.first([machine]),
            volumes,
            near_nodes: self.node_names.first(owners()),
            near_volumes: self
                .volume_names
                .first(owners().filter(|owner| owner.starts_with("pvc-"))),
        }
    }
}
