//! Storage lines. The report has a row for each pod that mounts a volume, so a volume is taken once an
//! hour and then split among the nodes that mount it.

use std::collections::{BTreeMap, BTreeSet};

use super::builder::{Context, labels_of};
use super::labels::Pool;
use super::machines::Machines;
use super::pods::{Placement, Pods};
use super::{DataSource, GIB, Labels, Line, StorageUsage, Text, Usage, Volume};
use crate::base::calendar::Day;
use crate::base::total::Total;
use crate::tables::hourly::Batch;
use crate::tables::reports::ReportType;

/// By namespace, claim and volume name, then by hour.
#[derive(Default)]
pub(super) struct Volumes(BTreeMap<[Text; 3], BTreeMap<usize, VolumeHour>>);

#[derive(Default)]
struct VolumeHour {
    /// The storage class, the CSI handle, and the JSON of the volume's and the claim's labels.
    described: [Text; 4],
    label_sets: [u32; 2],
    bytes: f64,
    /// Capacity, request and usage.
    byte_seconds: [f64; 3],
    pods: Vec<Text>,
}

struct Share {
    labels: Labels,
    vm: Option<Text>,
    bytes: f64,
    byte_seconds: [Total; 3],
}

impl Volumes {
    pub fn add(&mut self, batch: &Batch, pool: &mut Pool) {
        let at = |name| ReportType::StorageUsage.position(name);
        let identity = ["namespace", "persistentvolumeclaim", "persistentvolume"].map(at);
        let description = [
            "storageclass",
            "csi_volume_handle",
            "persistentvolume_labels",
            "persistentvolumeclaim_labels",
        ]
        .map(at);
        let measures = [
            "persistentvolumeclaim_capacity_byte_seconds",
            "volume_request_storage_byte_seconds",
            "persistentvolumeclaim_usage_byte_seconds",
        ]
        .map(at);
        let (pod, size) = (at("pod"), at("persistentvolumeclaim_capacity_bytes"));
        for run in batch.runs() {
            let hours = self
                .0
                .entry(identity.map(|column| pool.text(run.text(column))))
                .or_default();
            let (described, pod) = (
                description.map(|column| pool.text(run.text(column))),
                pool.text(run.text(pod)),
            );
            let label_sets = [pool.set(&described[2]), pool.set(&described[3])];
            for (hour, byte_seconds) in run.rows(measures) {
                let known = hours.entry(hour).or_default();
                if described > known.described {
                    (known.described, known.label_sets) = (described.clone(), label_sets);
                }
                known.bytes = known.bytes.max(run.size(size));
                known.byte_seconds =
                    std::array::from_fn(|index| known.byte_seconds[index].max(byte_seconds[index]));
                known.pods.push(pod.clone());
            }
        }
    }

    pub fn lines(&self, day: Day, context: &Context, pods: &Pods, machines: &Machines) -> Vec<Line> {
        let month = 86_400.0 * f64::from(day.month().days()) * GIB;
        let mut lines = Vec::new();
        for ([namespace, claim, name], hours) in &self.0 {
            let (mut shares, mut merged) = (BTreeMap::new(), BTreeMap::new());
            for (&hour, volume) in hours {
                let placements = volume
                    .pods
                    .iter()
                    .filter_map(|pod| pods.placements.get(&(namespace.clone(), pod.clone())));
                let placements: Vec<&Placement> = placements.flatten().collect();
                let mounts = mounts(&placements, hour);
                for &mount in &mounts {
                    let of_node = mount.map_or(0, |(node, _)| labels_of(&context.nodes, node).sets[hour]);
                    let sets = [
                        of_node,
                        labels_of(&context.namespaces, namespace).sets[hour],
                        volume.label_sets[0],
                        volume.label_sets[1],
                    ];
                    let labels: &Labels = merged
                        .entry(sets)
                        .or_insert_with(|| context.pool.merge(&sets, false));
                    let key = (mount, &volume.described[..2], labels.json().to_owned());
                    let share = shares.entry(key).or_insert_with(|| Share {
                        labels: labels.clone(),
                        vm: None,
                        bytes: 0.0,
                        byte_seconds: Default::default(),
                    });
                    share.vm = placements
                        .iter()
                        .filter_map(|placement| placement.vm.clone())
                        .chain(share.vm.take())
                        .max();
                    share.bytes = share.bytes.max(volume.bytes);
                    share
                        .byte_seconds
                        .iter_mut()
                        .zip(volume.byte_seconds)
                        .for_each(|(total, term)| total.add(term / mounts.len() as f64));
                }
            }
            for ((mount, described, _), share) in shares {
                let [capacity_months, request_months, usage_months] =
                    share.byte_seconds.map(|total| total.value() / month);
                let csi_handle = Some(described[1].clone()).filter(|handle| !handle.is_empty());
                lines.push(Line {
                    data_source: DataSource::Storage,
                    namespace: namespace.clone(),
                    node: mount.map(|(node, _)| node.clone()),
                    resource_id: mount.map(|(_, resource_id)| resource_id.clone()),
                    volume: Some(Volume {
                        claim: claim.clone(),
                        name: name.clone(),
                        storage_class: described[0].clone(),
                        csi_handle,
                    }),
                    labels: Some(share.labels),
                    vm: machines.vm_of_claim(namespace, claim).or(share.vm),
                    usage: Some(Usage::Storage(StorageUsage {
                        gibibytes: share.bytes / GIB,
                        capacity_months,
                        request_months,
                        usage_months,
                    })),
                    ..Line::default()
                });
            }
        }
        lines
    }
}

/// The nodes on which the pods ran in that hour, else on that day, else no node.
fn mounts<'a>(placements: &[&'a Placement], hour: usize) -> BTreeSet<Option<(&'a Text, &'a Text)>> {
    let any_then = placements.iter().any(|placement| placement.hours.contains(hour));
    let chosen = placements
        .iter()
        .filter(|placement| !any_then || placement.hours.contains(hour));
    let nodes = chosen.map(|placement| Some((&placement.node, &placement.resource_id)));
    nodes.chain(placements.is_empty().then_some(None)).collect()
}
