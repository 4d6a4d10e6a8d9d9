//! Storage lines. The report has a row for each pod that mounts a volume, so a volume is taken once an
//! hour and then split among the nodes that mount it.

use std::collections::{BTreeMap, BTreeSet};

use super::label_sets::{DayLabels, Interner, TextId};
use super::label_store::SetId;
use super::labels::Text;
use super::line::{BYTES_PER_GIB, DataSource, LineUsage, PersistentVolume, StorageUsage, SummaryLine};
use super::merged_labels::Labels;
use super::pods::{NamespacedName, Placement, Pods};
use super::vms::Vms;
use crate::base::calendar::{Day, Hours};
use crate::base::total::Total;
use crate::tables::hourly::Batch;
use crate::tables::reports::ReportType;

const SECONDS_PER_DAY: f64 = 86_400.0;

#[derive(Default)]
pub struct Volumes {
    by_key: BTreeMap<VolumeKey, Volume>,
    hours: usize,
    mounts: usize,
}

#[derive(Default)]
struct Volume {
    /// Those that have a row, in order.
    hours: Vec<VolumeHour>,
    /// The pods that mount it, and when. One can be here several times.
    pods: Vec<(TextId, Hours)>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct VolumeKey {
    namespace: Text,
    claim: Text,
    name: Text,
}

/// The greatest of what an hour's rows say about a volume, so that their order makes no difference.
struct VolumeHour {
    hour: usize,
    description: VolumeDescription,
    bytes: f64,
    capacity_byte_seconds: f64,
    request_byte_seconds: f64,
    usage_byte_seconds: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct VolumeDescription {
    storage_class: TextId,
    csi_handle: TextId,
    volume_labels: SetId,
    claim_labels: SetId,
}

impl VolumeDescription {
    /// The texts decide the order, because their ids depend on which row came first.
    fn rank(self, interner: &Interner) -> impl Ord {
        (
            [self.storage_class, self.csi_handle].map(|text| interner.text_of(text)),
            [self.volume_labels, self.claim_labels].map(|set| interner.sets().reported_json(set)),
        )
    }
}

impl Volume {
    /// An hour's record, which starts with this description if it is new.
    fn at(&mut self, hour: usize, description: VolumeDescription) -> &mut VolumeHour {
        let position = self.hours.partition_point(|known| known.hour < hour);
        if self.hours.get(position).is_none_or(|known| known.hour != hour) {
            let new = VolumeHour {
                hour,
                description,
                bytes: 0.0,
                capacity_byte_seconds: 0.0,
                request_byte_seconds: 0.0,
                usage_byte_seconds: 0.0,
            };
            self.hours.reserve_exact(1);
            self.hours.insert(position, new);
        }
        &mut self.hours[position]
    }
}

/// A machine that mounts a volume.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Mount<'a> {
    node: &'a Text,
    resource_id: &'a Text,
}

/// What tells the lines of one volume apart.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PartKey<'a> {
    mount: Option<Mount<'a>>,
    storage_class: &'a Text,
    csi_handle: &'a Text,
    labels_json: Text,
}

/// The part of a volume that becomes one line.
#[derive(Default)]
struct VolumePart {
    labels: Option<Labels>,
    vm: Option<Text>,
    bytes: f64,
    capacity_byte_seconds: Total,
    request_byte_seconds: Total,
    usage_byte_seconds: Total,
}

impl Volumes {
    pub fn add(&mut self, batch: &Batch, interner: &mut Interner, pods: &mut Pods) {
        let at = |name| ReportType::StorageUsage.position(name);
        let namespace = at("namespace");
        let claim = at("persistentvolumeclaim");
        let name = at("persistentvolume");
        let pod = at("pod");
        let storage_class = at("storageclass");
        let csi_handle = at("csi_volume_handle");
        let volume_labels = at("persistentvolume_labels");
        let claim_labels = at("persistentvolumeclaim_labels");
        let bytes = at("persistentvolumeclaim_capacity_bytes");
        let measures = [
            at("persistentvolumeclaim_capacity_byte_seconds"),
            at("volume_request_storage_byte_seconds"),
            at("persistentvolumeclaim_usage_byte_seconds"),
        ];
        for run in batch.runs() {
            let key = VolumeKey {
                namespace: interner.text(run.text(namespace)),
                claim: interner.text(run.text(claim)),
                name: interner.text(run.text(name)),
            };
            let description = VolumeDescription {
                storage_class: interner.text_id(run.text(storage_class)),
                csi_handle: interner.text_id(run.text(csi_handle)),
                volume_labels: interner.set(run.text(volume_labels)),
                claim_labels: interner.set(run.text(claim_labels)),
            };
            let pod = interner.text_id(run.text(pod));
            pods.follow(&key.namespace, interner.text_of(pod));
            let volume = self.by_key.entry(key).or_default();
            let earlier_hours = volume.hours.len();
            let mut mounted = Hours::default();
            for (hour, [capacity, request, usage]) in run.rows(measures) {
                mounted.insert(hour);
                let known = volume.at(hour, description);
                if description != known.description
                    && description.rank(interner) > known.description.rank(interner)
                {
                    known.description = description;
                }
                known.bytes = known.bytes.max(run.size(bytes));
                known.capacity_byte_seconds = known.capacity_byte_seconds.max(capacity);
                known.request_byte_seconds = known.request_byte_seconds.max(request);
                known.usage_byte_seconds = known.usage_byte_seconds.max(usage);
            }
            volume.pods.push((pod, mounted));
            self.hours += volume.hours.len() - earlier_hours;
            self.mounts += 1;
        }
    }

    pub fn count(&self) -> usize {
        self.by_key.len()
    }

    /// About how much memory it takes, with the charges of its lines, which are all priced together.
    pub fn bytes(&self) -> usize {
        const BYTES_PER_VOLUME: usize = 512;
        let mounts = 2 * self.mounts * size_of::<(TextId, Hours)>();
        self.count() * BYTES_PER_VOLUME + self.hours * size_of::<VolumeHour>() + mounts
    }

    pub fn add_lines(
        self,
        day: Day,
        labels: &DayLabels,
        pods: &Pods,
        vms: &Vms,
        lines: &mut Vec<SummaryLine>,
    ) {
        for (volume, reported) in self.by_key {
            for (key, part) in split_volume(&volume.namespace, &reported, labels, pods) {
                let has_handle = !key.csi_handle.is_empty();
                lines.push(SummaryLine {
                    data_source: DataSource::Storage,
                    namespace: volume.namespace.clone(),
                    node: key.mount.map(|mount| mount.node.clone()),
                    resource_id: key.mount.map(|mount| mount.resource_id.clone()),
                    volume: Some(Box::new(PersistentVolume {
                        claim: volume.claim.clone(),
                        name: volume.name.clone(),
                        storage_class: key.storage_class.clone(),
                        csi_handle: has_handle.then(|| key.csi_handle.clone()),
                    })),
                    usage: Some(LineUsage::Storage(part.usage(day))),
                    labels: part.labels,
                    vm: vms.owner_of_claim(&volume.namespace, &volume.claim).or(part.vm),
                    ..SummaryLine::default()
                });
            }
        }
    }
}

/// Splits each of a volume's hours equally among the machines that mount it.
fn split_volume<'a>(
    namespace: &Text,
    reported: &Volume,
    labels: &'a DayLabels,
    pods: &'a Pods,
) -> BTreeMap<PartKey<'a>, VolumePart> {
    let namespace_labels = labels.namespaces.of(namespace);
    let mut parts: BTreeMap<PartKey, VolumePart> = BTreeMap::new();
    let mut merged_labels: BTreeMap<[SetId; 4], (Labels, Text)> = BTreeMap::new();
    let interner = &labels.interner;
    for volume in &reported.hours {
        let hour = volume.hour;
        let placements: Vec<&Placement> = reported
            .pods
            .iter()
            .filter(|(_, mounted)| mounted.contains(hour))
            .filter_map(|&(pod, _)| {
                pods.placements
                    .get(&NamespacedName::new(namespace, interner.text_of(pod)))
            })
            .flatten()
            .collect();
        let vm = placements
            .iter()
            .filter_map(|placement| placement.vm.as_ref())
            .max();
        let mounts = mounts_at(hour, &placements);
        for &mount in &mounts {
            let node_labels = mount.map(|mount| labels.nodes.of(mount.node).at(hour));
            let sets = [
                node_labels.unwrap_or_default(),
                namespace_labels.at(hour),
                volume.description.volume_labels,
                volume.description.claim_labels,
            ];
            let (merged, json) = merged_labels.entry(sets).or_insert_with(|| {
                let merged = interner.merge(&sets);
                let json = merged.json().into();
                (merged, json)
            });
            let key = PartKey {
                mount,
                storage_class: interner.text_of(volume.description.storage_class),
                csi_handle: interner.text_of(volume.description.csi_handle),
                labels_json: json.clone(),
            };
            let part = parts.entry(key).or_default();
            part.labels = Some(merged.clone());
            if vm > part.vm.as_ref() {
                part.vm = vm.cloned();
            }
            part.add_hour(volume, mounts.len());
        }
    }
    parts
}

/// The machines on which the pods ran in that hour, else on that day, else a single `None`.
fn mounts_at<'a>(hour: usize, placements: &[&'a Placement]) -> BTreeSet<Option<Mount<'a>>> {
    if placements.is_empty() {
        return BTreeSet::from([None]);
    }
    let any_ran_then = placements.iter().any(|placement| placement.hours.contains(hour));
    let mut mounts = BTreeSet::new();
    for placement in placements {
        if placement.hours.contains(hour) || !any_ran_then {
            mounts.insert(Some(Mount {
                node: &placement.node,
                resource_id: &placement.resource_id,
            }));
        }
    }
    mounts
}

impl VolumePart {
    fn add_hour(&mut self, volume: &VolumeHour, mount_count: usize) {
        let mounts = mount_count as f64;
        self.bytes = self.bytes.max(volume.bytes);
        self.capacity_byte_seconds
            .add(volume.capacity_byte_seconds / mounts);
        self.request_byte_seconds
            .add(volume.request_byte_seconds / mounts);
        self.usage_byte_seconds.add(volume.usage_byte_seconds / mounts);
    }

    fn usage(&self, day: Day) -> StorageUsage {
        let gibibyte_month = SECONDS_PER_DAY * f64::from(day.month().days()) * BYTES_PER_GIB;
        StorageUsage {
            gibibytes: self.bytes / BYTES_PER_GIB,
            capacity_months: self.capacity_byte_seconds.value() / gibibyte_month,
            request_months: self.request_byte_seconds.value() / gibibyte_month,
            usage_months: self.usage_byte_seconds.value() / gibibyte_month,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::costing::fixtures::{Series, claim, namespace_labels, node_labels, pod, summarize};

    fn storage_lines(reports: &[Series]) -> Vec<SummaryLine> {
        let mut lines = summarize(reports).lines;
        lines.retain(|line| line.data_source == DataSource::Storage);
        lines
    }

    #[test]
    fn a_day_is_its_part_of_its_own_month_even_when_no_pod_mounts_the_claim() {
        let lines = storage_lines(&[claim("shop", "data", [120.0, 90.0, 15.0])]);
        let expected = StorageUsage {
            gibibytes: 120.0,
            capacity_months: 4.0,
            request_months: 3.0,
            usage_months: 0.5,
        };
        assert_eq!(lines[0].storage(), expected);
        assert_eq!(lines[0].node, None);

        let mut part = VolumePart::default();
        part.usage_byte_seconds.add(56.0 * BYTES_PER_GIB * 86_400.0);
        assert_eq!(part.usage("2026-02-10".parse().unwrap()).usage_months, 2.0);
    }

    #[test]
    fn a_volume_counts_once_and_is_split_among_the_nodes_that_mount_it_in_each_hour() {
        let mut reports = Vec::new();
        for (name, node, hours) in [("a", "one", 0..24), ("b", "one", 0..24), ("c", "two", 12..24)] {
            reports.push(pod("shop", node).with("pod", name).during(hours.clone()));
            reports.push(claim("shop", "data", [120.0; 3]).with("pod", name).during(hours));
        }
        let lines = storage_lines(&reports);
        let months: Vec<_> = lines
            .iter()
            .map(|line| (line.node.as_deref(), line.storage().capacity_months))
            .collect();
        assert_eq!(months, [(Some("one"), 3.0), (Some("two"), 1.0)]);
    }

    #[test]
    fn the_claims_labels_win_and_the_pods_play_no_part() {
        let lines = storage_lines(&[
            node_labels("w", r#"{"a": "node", "b": "node"}"#),
            namespace_labels("shop", r#"{"b": "namespace", "c": "namespace"}"#),
            pod("shop", "w").with("pod", "db").labelled(r#"{"e": "pod"}"#),
            claim("shop", "data", [30.0; 3])
                .with("pod", "db")
                .with("persistentvolume_labels", r#"{"c": "volume", "d": "volume"}"#)
                .with("persistentvolumeclaim_labels", r#"{"d": "claim"}"#),
        ]);
        assert_eq!(
            lines[0].labels.as_ref().unwrap().json(),
            r#"{"a": "node", "b": "namespace", "c": "volume", "d": "claim"}"#
        );
    }
}
