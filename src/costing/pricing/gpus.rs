//! GPU time, used and idle.

use std::collections::{BTreeMap, BTreeSet};

use super::ledger::{Booking, Ledger};
use super::rates::MetricRates;
use super::shares::{InRange, OutOfRange, times};
use crate::base::total::Total;
use crate::costing::summary::{
    CostColumn, DataSource, DaySummary, GPU_UNALLOCATED, GpuUse, Labels, LineUsage, MonthlyType, SummaryLine,
    SummaryNode, Text,
};
use crate::usage::reports::gpu::hardware_model;

/// Less idle time than this is what rounding left of a GPU in full use.
const LEAST_IDLE_HOURS: f64 = 1e-9;

/// The GPU lines of a summary.
#[derive(Default)]
pub struct GpuLines {
    used: Vec<GpuTime>,
    pub idle: Vec<IdleGpus>,
}

/// The hours of whole GPUs that one line pays for.
pub struct GpuTime {
    pub line: usize,
    vendor: Text,
    model: Text,
    hours: f64,
}

/// The idle time of one model on one node.
pub struct IdleGpus {
    pub time: GpuTime,
    /// The namespaces that used that model there, with their GPU-hours.
    pub users: BTreeMap<Text, Total>,
}

impl GpuLines {
    /// Adds a line for each use of a GPU, and then one for each node's idle time of each model.
    pub fn add_to(summary: &mut DaySummary) -> Self {
        let uses = std::mem::take(&mut summary.gpus);
        let mut lines = Self::default();
        let mut uses_by_node: BTreeMap<&Text, Vec<&GpuUse>> = BTreeMap::new();
        for gpu in &uses {
            uses_by_node.entry(&gpu.node).or_default().push(gpu);
            lines.used.push(add_used_line(summary, gpu));
        }
        for index in 0..summary.nodes.len() {
            let node = &summary.nodes[index];
            let name = node.name.clone();
            let on_node = uses_by_node.remove(&name).unwrap_or_default();
            for (model, hours) in idle_hours_by_model(node, &on_node) {
                lines
                    .idle
                    .push(add_idle_line(summary, &name, model, hours, &on_node));
            }
        }
        lines
    }

    /// Charges used and idle time alike. A rate's key begins a vendor's name, and its values are models.
    pub fn charge(&self, ledger: &mut Ledger, rates: &mut MetricRates) -> InRange {
        let booking = Booking::new(rates, Some(MonthlyType::Tag), CostColumn::Gpu);
        let idle_times = self.idle.iter().map(|idle| &idle.time);
        for time in self.used.iter().chain(idle_times) {
            let vendor = time.vendor.to_lowercase();
            let model_for = |key: &str| vendor.starts_with(&key.to_lowercase()).then_some(&*time.model);
            let Some(tariff) = rates.by_tag(model_for) else {
                continue;
            };
            let per_day = ledger.part_of_month(tariff.price)?;
            let amount = times(per_day, time.hours)?.scaled(1, 24).ok_or(OutOfRange)?;
            ledger.charge(time.line, booking, &tariff, amount)?;
        }
        Ok(())
    }

    /// Gives a row to each used GPU that no rate has charged.
    pub fn list_unpriced(&self, summary: &mut DaySummary) {
        for time in &self.used {
            let line = &mut summary.lines[time.line];
            if line.charges.is_empty() {
                line.usage = Some(LineUsage::Gpu);
            }
        }
    }
}

fn add_used_line(summary: &mut DaySummary, gpu: &GpuUse) -> GpuTime {
    let line = summary.add_line(SummaryLine {
        data_source: DataSource::Gpu,
        namespace: gpu.namespace.clone(),
        node: Some(gpu.node.clone()),
        resource_id: Some(gpu.uuid.clone()),
        labels: Some(gpu.labels.clone()),
        ..SummaryLine::default()
    });
    GpuTime {
        line,
        vendor: gpu.vendor.clone(),
        model: gpu.model.clone(),
        hours: gpu.gpu_hours(),
    }
}

fn add_idle_line(
    summary: &mut DaySummary,
    node: &Text,
    model: Text,
    hours: f64,
    on_node: &[&GpuUse],
) -> IdleGpus {
    let mut vendor = None;
    let mut users: BTreeMap<Text, Total> = BTreeMap::new();
    for gpu in on_node.iter().filter(|gpu| gpu.model == model) {
        vendor.get_or_insert_with(|| gpu.vendor.clone());
        users
            .entry(gpu.namespace.clone())
            .or_default()
            .add(gpu.gpu_hours());
    }
    // A GPU that nobody used is known only from NVIDIA's node labels.
    let vendor = vendor.unwrap_or_else(|| "nvidia".into());
    let line = summary.add_line(SummaryLine {
        data_source: DataSource::Gpu,
        namespace: GPU_UNALLOCATED.into(),
        node: Some(node.clone()),
        labels: Some(Labels::of([
            ("gpu-model", model.clone()),
            ("gpu-vendor", vendor.clone()),
        ])),
        ..SummaryLine::default()
    });
    let time = GpuTime {
        line,
        vendor,
        model,
        hours,
    };
    IdleGpus { time, users }
}

/// The hours that a node's GPUs were there, less those that they were used.
fn idle_hours_by_model(node: &SummaryNode, uses: &[&GpuUse]) -> Vec<(Text, f64)> {
    let Some(count) = gpu_count(node, uses) else {
        return Vec::new();
    };
    let mut idle = Vec::new();
    for (model, count) in counts_by_model(node, uses, count) {
        let of_model = uses.iter().filter(|gpu| gpu.model == model);
        let used = Total::of(of_model.map(|gpu| gpu.gpu_hours()));
        let hours = f64::from(node.labelled_hours.count()) * count - used;
        if hours > LEAST_IDLE_HOURS {
            idle.push((model, hours));
        }
    }
    idle
}

/// How many whole GPUs the node's labels say that it has.
fn gpu_count(node: &SummaryNode, uses: &[&GpuUse]) -> Option<f64> {
    if !node
        .labels
        .get("nvidia_com_gpu_present")?
        .eq_ignore_ascii_case("true")
    {
        return None;
    }
    let count: u16 = node.labels.get("nvidia_com_gpu_count")?.parse().ok()?;
    let strategy = node.labels.get("nvidia_com_mig_strategy");
    if strategy.is_some_and(|strategy| &*strategy == "single") {
        // Under this strategy the label counts slices.
        let slices_per_gpu = uses.iter().map(|gpu| gpu.slices.total).fold(1.0, f64::max);
        return Some(f64::from(count) / slices_per_gpu);
    }
    Some(f64::from(count))
}

/// Divides a node's GPUs among the models. Those that nobody used are of its main model, which comes last.
fn counts_by_model(node: &SummaryNode, uses: &[&GpuUse], total: f64) -> Vec<(Text, f64)> {
    let mut uuids_by_model: BTreeMap<Text, BTreeSet<&Text>> = BTreeMap::new();
    for gpu in uses {
        uuids_by_model
            .entry(gpu.model.clone())
            .or_default()
            .insert(&gpu.uuid);
    }
    let product = node.labels.get("nvidia_com_gpu_product");
    let labelled_model = product.map(|product| Text::from(hardware_model(&product)));
    let main_model = match labelled_model {
        Some(model) if uses.is_empty() || uuids_by_model.contains_key(&model) => model,
        _ => uuids_by_model.keys().next().cloned().unwrap_or_default(),
    };
    uuids_by_model.remove(&main_model);

    let mut counts = Vec::new();
    let mut remaining = total;
    for (model, uuids) in uuids_by_model {
        let seen = uuids.len() as f64;
        counts.push((model, remaining.min(seen)));
        remaining = (remaining - seen).max(0.0);
    }
    counts.push((main_model, remaining));
    counts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::costing::fixtures::{
        Series, bookings, by_namespace, namespace_labels, node_labels, own_costs, pod, priced,
    };
    use crate::costing::summary::LineCharge;
    use crate::tables::reports::ReportType;

    /// An A100 costs 7 an hour, and a T4 costs 1.
    const MODEL: &str = r#"{"distribution_info": {"gpu_unallocated": true},
        "tag_rates": {"NVIDIA": {"metric": "gpu_cost_per_month", "A100": 5040, "Tesla-T4": 720}}}"#;

    fn gpu(namespace: &str, uuid: &str, model: &str) -> Series {
        Series::new(ReportType::GpuUsage)
            .with("node", "g")
            .with("namespace", namespace)
            .with("gpu_uuid", uuid)
            .with("gpu_vendor_name", "nvidia")
            .with("gpu_model_name", model)
            .with("gpu_pod_uptime", 3600)
    }

    fn gpu_node(product: &str, count: u32, strategy: &str) -> Series {
        let labels = serde_json::json!({
            "nvidia_com_gpu_present": "True",
            "nvidia_com_gpu_product": product,
            "nvidia_com_gpu_count": count.to_string(),
            "nvidia_com_mig_strategy": strategy,
        });
        node_labels("g", &labels.to_string())
    }

    #[test]
    fn idle_time_is_charged_and_goes_to_those_who_used_that_model() {
        let reports = [
            gpu_node("Tesla-T4", 3, "none"),
            gpu("shop", "t", "Tesla T4").during(0..4),
            gpu("batch", "t", "Tesla T4").during(4..16),
            gpu("lab", "a", "A100").during(0..20),
        ];
        let summary = priced(&reports, MODEL);
        // Two T4s idle for 32 hours, and one A100 for 4.
        assert_eq!(
            own_costs(&summary),
            "GPU unallocated 60, batch 12, lab 140, shop 4"
        );
        assert_eq!(bookings(&summary), "Infrastructure/Tag/Gpu");
        assert_eq!(
            by_namespace(&summary, LineCharge::distributed),
            "GPU unallocated -60, batch 24, lab 28, shop 8"
        );
    }

    #[test]
    fn a_slice_pays_its_part_whether_the_label_counts_gpus_or_slices() {
        let slice = gpu("lab", "a", "A100")
            .with("mig_profile", "3g.20gb")
            .with("gpu_max_slices", 7);
        for node in [gpu_node("A100", 1, "mixed"), gpu_node("A100", 7, "single")] {
            let summary = priced(&[node.during(0..14), slice.clone().during(0..14)], MODEL);
            assert_eq!(own_costs(&summary), "GPU unallocated 56, lab 42");
        }
    }

    #[test]
    fn a_gpu_that_nobody_used_costs_its_whole_day_and_stays_unallocated() {
        let summary = priced(&[gpu_node("Tesla-T4", 2, "none")], MODEL);
        assert_eq!(own_costs(&summary), "GPU unallocated 48");
        assert_eq!(by_namespace(&summary, LineCharge::distributed), "");
    }

    #[test]
    fn a_gpu_without_a_price_is_still_listed() {
        let summary = priced(&[gpu("lab", "h", "H100")], MODEL);
        assert_eq!(own_costs(&summary), "");
        assert!(matches!(summary.lines[0].usage, Some(LineUsage::Gpu)));
    }

    #[test]
    fn a_time_sliced_gpu_is_charged_once_and_split_hour_by_hour() {
        let reports = [
            gpu_node("Tesla-T4-SHARED", 2, "none"),
            gpu("shop", "t", "Tesla T4").during(0..12),
            gpu("batch", "t", "Tesla T4 SHARED").during(6..18),
            gpu("lab", "t", "Tesla T4").during(6..9),
        ];
        // Of the 48 hours of two GPUs, one ran for 18.
        assert_eq!(
            own_costs(&priced(&reports, MODEL)),
            "GPU unallocated 30, batch 8.5, lab 1, shop 8.5"
        );
    }

    #[test]
    fn pods_share_a_mig_instance_only_if_it_has_the_same_id() {
        let slice = |namespace, instance| {
            gpu(namespace, "a", "A100")
                .with("mig_profile", "1g.5gb+me")
                .with("mig_instance_id", instance)
                .with("gpu_max_slices", 4)
        };
        let reports = [
            slice("a", "1"),
            slice("b", "1"),
            slice("c", "2"),
            slice("d", ""),
            slice("e", ""),
        ];
        assert_eq!(
            own_costs(&priced(&reports, MODEL)),
            "a 21, b 21, c 42, d 42, e 42"
        );
    }

    #[test]
    fn gpus_without_a_uuid_are_not_taken_for_one() {
        let reports = [gpu("shop", "", "Tesla T4"), gpu("lab", "", "Tesla T4")];
        assert_eq!(own_costs(&priced(&reports, MODEL)), "lab 24, shop 24");
    }

    #[test]
    fn gpu_time_has_the_labels_that_its_pod_had_in_each_hour() {
        let trainer = pod("lab", "g").with("pod", "trainer");
        let reports = [
            namespace_labels("lab", r#"{"team": "research"}"#),
            trainer.clone().during(1..6).labelled(r#"{"run": "one"}"#),
            trainer.during(6..24).labelled(r#"{"run": "two"}"#),
            gpu("lab", "t", "Tesla T4").with("pod", "trainer"),
        ];
        let summary = priced(&reports, MODEL);
        let mut found = Vec::new();
        for line in summary
            .lines
            .iter()
            .filter(|line| line.data_source == DataSource::Gpu)
        {
            let label = |key| line.labels.as_ref().unwrap().get(key).unwrap();
            let cost = line.charges[0].own_cost();
            found.push(format!(
                "{} {} {} {cost}",
                label("team"),
                label("run"),
                label("gpu-uuid")
            ));
        }
        assert_eq!(found, ["research one t 6", "research two t 18"]);
    }
}
