//! Shares one day of an organisation's bills among its clusters.
//!
//! A line is looked up by the resource that it names, then by its tags. Both lookups are hash indexes,
//! so the work grows with the lines and the shares, and not with lines times nodes.

mod reconcile;
mod resources;
mod tagged;
mod terms;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use self::reconcile::{Balance, Reconciled, Reconciliation, UnbilledNode};
use self::resources::{Hit, Node, Resources, Volume};
use self::tagged::Tagged;
pub use self::terms::{Link, Markups};
use crate::bills::{Account, Amounts, BillLine};

pub const NETWORK_UNATTRIBUTED: &str = "Network unattributed";
pub const STORAGE_UNATTRIBUTED: &str = "Storage unattributed";
pub const WORKER_UNALLOCATED: &str = "Worker unallocated";

/// A row of a cluster's daily summary. A text that it lacks is empty.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Usage<'a> {
    /// Where the caller keeps the row. `None` in a share for overhead that has no row yet.
    pub position: Option<usize>,
    pub is_storage: bool,
    pub is_unallocated: bool,
    pub namespace: &'a str,
    pub node: &'a str,
    pub resource_id: &'a str,
    pub claim: &'a str,
    pub volume: &'a str,
    pub storage_class: &'a str,
    pub csi_handle: &'a str,
    pub labels: &'a [(Arc<str>, Arc<str>)],
    /// Hours of CPU or of memory, whichever the cluster's costs go by.
    pub effective_hours: f64,
    pub claim_gib: f64,
}

pub struct ClusterDay<'a> {
    pub id: String,
    pub alias: String,
    pub link: Link,
    pub rows: Vec<Usage<'a>>,
}

/// Why a line went where it did.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    Node,
    Network,
    Disk,
    Tag,
    /// Named after a node or a volume, without being it.
    Attached,
}

impl Rule {
    pub const ALL: [Self; 5] = [Self::Node, Self::Network, Self::Disk, Self::Tag, Self::Attached];

    pub fn name(self) -> &'static str {
        match self {
            Self::Node => "node",
            Self::Network => "network",
            Self::Disk => "disk",
            Self::Tag => "tag",
            Self::Attached => "attached",
        }
    }
}

/// A part of a line. The line and the cluster are positions in what was given to [`match_day`].
#[derive(Debug, Clone, PartialEq)]
pub struct Share<'a> {
    pub line: usize,
    pub cluster: usize,
    pub rule: Rule,
    pub to: Usage<'a>,
    pub amounts: Amounts,
}

#[derive(Debug, Default)]
pub struct Matching<'a> {
    /// In the order of their lines. A line has none, or shares that sum to it exactly.
    pub shares: Vec<Share<'a>>,
    pub unmatched: Vec<usize>,
    /// By cluster.
    pub node_counts: Vec<NodeCount>,
    /// The cluster and a row of each node that no line names.
    pub unbilled_nodes: Vec<(usize, Usage<'a>)>,
}

/// The nodes of a cluster that runs on an account. One that runs on none has 0 of each.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct NodeCount {
    pub matched: u64,
    pub unmatched: u64,
}

/// A cluster, one of its rows, and that row's fraction of a line.
type Claim<'a> = (usize, Usage<'a>, f64);

pub fn match_day<'a>(lines: &[BillLine], clusters: &[ClusterDay<'a>]) -> Matching<'a> {
    let resources = Resources::index(clusters);
    let hits: Vec<Hit> = lines.iter().map(|line| resources.find(&line.item)).collect();
    let (accounts, billed) = find_accounts(lines, &hits, clusters, &resources);
    let tagged = Tagged::index(lines, clusters);
    // A disk's lines for operations and throughput have no size, and go the way of its capacity.
    let mut disk_gib = vec![0; resources.volumes.len()];
    for (line, hit) in lines.iter().zip(&hits) {
        hit.volumes
            .iter()
            .for_each(|&id| disk_gib[id] = line.disk_gib.max(disk_gib[id]));
    }
    let mut matching = Matching::default();
    for (position, (line, hit)) in lines.iter().zip(&hits).enumerate() {
        let is_linked = |cluster: usize| accounts[cluster].contains(&line.item.account);
        let nodes = |ids: &[usize]| -> Vec<&Node> {
            ids.iter()
                .map(|&id| &resources.nodes[id])
                .filter(|node| is_linked(node.cluster))
                .collect()
        };
        let volumes = |ids: &[usize]| -> Vec<&Volume> {
            ids.iter()
                .map(|&id| &resources.volumes[id])
                .filter(|volume| is_linked(volume.cluster))
                .collect()
        };
        let claims_by = |rule| match (rule, line.item.direction) {
            (Rule::Node, None) => by_usage(&nodes(hit.nodes)),
            (Rule::Network, Some(_)) => to_network(&nodes(hit.nodes)),
            (Rule::Node | Rule::Network, _) => Vec::new(),
            (Rule::Disk, _) => by_size(
                &volumes(hit.volumes),
                hit.volumes.first().map_or(0, |&id| disk_gib[id]),
            ),
            (Rule::Tag, _) => tagged.claims(&line.item.tags, is_linked),
            (Rule::Attached, _) => to_overhead(&nodes(hit.near_nodes), &volumes(hit.near_volumes)),
        };
        let shared = Rule::ALL.into_iter().find_map(|rule| {
            let mut claims = claims_by(rule);
            claims.retain(|&(.., fraction)| fraction > 0.0);
            let fractions: Vec<f64> = claims.iter().map(|&(.., fraction)| fraction).collect();
            (!claims.is_empty()).then(|| Some((rule, claims, line.amounts.split(&fractions)?)))?
        });
        let Some((rule, claims, parts)) = shared else {
            matching.unmatched.push(position);
            continue;
        };
        let share = |((cluster, to, _), amounts)| Share {
            line: position,
            cluster,
            rule,
            to,
            amounts,
        };
        matching.shares.extend(claims.into_iter().zip(parts).map(share));
    }
    matching.node_counts = vec![NodeCount::default(); clusters.len()];
    for (node, is_billed) in resources.nodes.iter().zip(billed) {
        let count = &mut matching.node_counts[node.cluster];
        if is_billed {
            count.matched += 1;
        } else {
            count.unmatched += u64::from(!accounts[node.cluster].is_empty());
            matching.unbilled_nodes.push((node.cluster, node.idle()));
        }
    }
    matching
}

/// Each cluster's accounts, and whether each node has a line in one of them.
/// Only a node links a cluster to an account: volumes move, and tags are reused.
fn find_accounts(
    lines: &[BillLine],
    hits: &[Hit],
    clusters: &[ClusterDay],
    resources: &Resources,
) -> (Vec<BTreeSet<Account>>, Vec<bool>) {
    let stated = |cluster: &ClusterDay| match &cluster.link {
        Link::Stated(accounts) => accounts.clone(),
        Link::Found => BTreeSet::new(),
    };
    let mut accounts: Vec<_> = clusters.iter().map(stated).collect();
    let mut billed = vec![false; resources.nodes.len()];
    for (line, hit) in lines.iter().zip(hits) {
        for &node in hit.nodes {
            let (cluster, account) = (resources.nodes[node].cluster, &line.item.account);
            if clusters[cluster].link == Link::Found && !accounts[cluster].contains(account) {
                accounts[cluster].insert(account.clone());
            }
            billed[node] |= accounts[cluster].contains(account);
        }
    }
    (accounts, billed)
}

/// The idle row makes usage sum to capacity. A node that was used beyond it has no idle part.
fn by_usage<'a>(nodes: &[&Node<'a>]) -> Vec<Claim<'a>> {
    let mut claims = Vec::new();
    for node in nodes {
        let total: f64 = node.rows.iter().map(|row| row.effective_hours.max(0.0)).sum();
        if total > 0.0 {
            claims.extend(
                node.rows
                    .iter()
                    .map(|&row| (node.cluster, row, row.effective_hours / total)),
            );
        } else {
            claims.push((node.cluster, node.idle(), 1.0));
        }
    }
    claims
}

fn to_network<'a>(nodes: &[&Node<'a>]) -> Vec<Claim<'a>> {
    let row = |node: &Node<'a>| Usage {
        namespace: NETWORK_UNATTRIBUTED,
        is_unallocated: false,
        ..node.idle()
    };
    nodes.iter().map(|node| (node.cluster, row(node), 1.0)).collect()
}

/// A volume counts once, however many rows it has. Claims that exceed their disk share all of it.
fn by_size<'a>(volumes: &[&Volume<'a>], disk_gib: u32) -> Vec<Claim<'a>> {
    let gib_of = |volume: &Volume| if disk_gib == 0 { 1.0 } else { volume.gib };
    let mut claims = Vec::new();
    for volume in volumes {
        let gib = gib_of(volume) / volume.rows.len() as f64;
        let owner = |row: &Usage<'a>| {
            if row.claim.is_empty() {
                volume.unattributed()
            } else {
                *row
            }
        };
        claims.extend(volume.rows.iter().map(|row| (volume.cluster, owner(row), gib)));
    }
    let rest = f64::from(disk_gib) - volumes.iter().map(|volume| gib_of(volume)).sum::<f64>();
    let of_cluster: BTreeMap<usize, &Volume> =
        volumes.iter().map(|&volume| (volume.cluster, volume)).collect();
    let each = rest / of_cluster.len() as f64;
    claims.extend(
        of_cluster
            .into_iter()
            .map(|(cluster, volume)| (cluster, volume.unattributed(), each)),
    );
    claims
}

fn to_overhead<'a>(nodes: &[&Node<'a>], volumes: &[&Volume<'a>]) -> Vec<Claim<'a>> {
    let of_nodes = nodes.iter().map(|node| (node.cluster, node.idle(), 1.0));
    of_nodes
        .chain(
            volumes
                .iter()
                .map(|volume| (volume.cluster, volume.unattributed(), 1.0)),
        )
        .collect()
}
