//! GPU time, used and idle.

use std::collections::{BTreeMap, BTreeSet};

use super::OutOfRange;
use super::model::Metric;
use super::rates::{Pricer, TAG};
use crate::base::total::Total;
use crate::costing::summary::{DataSource, GPU_UNALLOCATED, GpuUse, Labels, Line, Node, Text, Usage};
use crate::usage::reports::gpu::model_name;

/// The idle time of one model on one node.
pub struct IdleGpus {
    pub line: usize,
    /// The namespaces that used that model there, with their GPU-hours.
    pub users: BTreeMap<Text, Total>,
}

struct Priced {
    line: usize,
    vendor: Text,
    model: Text,
    gpu_hours: f64,
}

pub fn price(pricer: &mut Pricer) -> Result<Vec<IdleGpus>, OutOfRange> {
    let gpus = std::mem::take(&mut pricer.summary.gpus);
    let (mut priced, mut idle) = (Vec::new(), Vec::new());
    let mut on_node: BTreeMap<&Text, Vec<&GpuUse>> = BTreeMap::new();
    for gpu in &gpus {
        on_node.entry(&gpu.node).or_default().push(gpu);
        let line = Line {
            resource_id: Some(gpu.uuid.clone()),
            ..gpu_line(&gpu.namespace, &gpu.node, gpu.attributes.clone())
        };
        priced.push(Priced {
            line: pricer.summary.add_line(line),
            vendor: gpu.vendor.clone(),
            model: gpu.model.clone(),
            gpu_hours: gpu_hours(gpu),
        });
    }
    for index in 0..pricer.summary.nodes.len() {
        let node = &pricer.summary.nodes[index];
        let (name, uses) = (node.name.clone(), on_node.remove(&node.name).unwrap_or_default());
        for (model, gpu_hours) in idle_hours(node, &uses) {
            let of_model = || uses.iter().filter(|gpu| gpu.model == model);
            let vendor = of_model()
                .next()
                .map_or("nvidia".into(), |gpu| gpu.vendor.clone());
            let labels = Labels::of([("gpu-model", model.clone()), ("gpu-vendor", vendor.clone())]);
            let mut idle_gpus = IdleGpus {
                line: pricer
                    .summary
                    .add_line(gpu_line(&GPU_UNALLOCATED.into(), &name, labels)),
                users: BTreeMap::new(),
            };
            of_model().for_each(|gpu| {
                idle_gpus
                    .users
                    .entry(gpu.namespace.clone())
                    .or_default()
                    .add(self::gpu_hours(gpu))
            });
            priced.push(Priced {
                line: idle_gpus.line,
                vendor,
                model,
                gpu_hours,
            });
            idle.push(idle_gpus);
        }
    }
    pricer.with_rates(Metric::GpuCostPerMonth, |pricer, rates| {
        for Priced {
            line,
            vendor,
            model,
            gpu_hours,
        } in &priced
        {
            let vendor = vendor.to_lowercase();
            if let Some(rate) =
                rates.by_tag(|key| vendor.starts_with(&key.to_lowercase()).then_some(&**model))
            {
                let amount = pricer
                    .daily(rate)?
                    .times(*gpu_hours)
                    .and_then(|amount| amount.scaled(1, 24))
                    .ok_or(OutOfRange)?;
                pricer.charge(*line, rates, TAG, |charge| &mut charge.gpu, amount);
            }
        }
        Ok(())
    })?;
    for used in &priced[..gpus.len()] {
        let line = &mut pricer.summary.lines[used.line];
        line.usage = line.charges.is_empty().then_some(Usage::Gpu);
    }
    Ok(idle)
}

fn gpu_line(namespace: &Text, node: &Text, labels: Labels) -> Line {
    Line {
        data_source: DataSource::Gpu,
        namespace: namespace.clone(),
        node: Some(node.clone()),
        labels: Some(labels),
        ..Line::default()
    }
}

fn gpu_hours(gpu: &GpuUse) -> f64 {
    gpu.seconds / 3600.0 * gpu.slices.0 / gpu.slices.1
}

/// By model. The node's labels say how many GPUs it has; those that nobody used are of the labelled product.
fn idle_hours(node: &Node, uses: &[&GpuUse]) -> Vec<(Text, f64)> {
    let label = |name| {
        node.labels
            .get(&format!("nvidia_com_{name}"))
            .map(|value| &**value)
    };
    let count = label("gpu_count").and_then(|count| count.parse::<u16>().ok());
    let Some(count) =
        count.filter(|_| label("gpu_present").is_some_and(|flag| flag.eq_ignore_ascii_case("true")))
    else {
        return Vec::new();
    };
    // Under this strategy the label counts slices.
    let slices = uses
        .iter()
        .filter(|_| label("mig_strategy") == Some("single"))
        .map(|gpu| gpu.slices.1)
        .fold(1.0, f64::max);
    let mut uncounted = f64::from(count) / slices;

    let mut seen: BTreeMap<Text, BTreeSet<&Text>> = BTreeMap::new();
    uses.iter()
        .for_each(|gpu| seen.entry(gpu.model.clone()).or_default().extend([&gpu.uuid]));
    let product = label("gpu_product").map(|product| Text::from(model_name(product)));
    let main = product
        .filter(|product| seen.is_empty() || seen.contains_key(product))
        .or_else(|| seen.keys().next().cloned());
    let main = main.unwrap_or_default();
    seen.remove(&main);
    let mut counts: Vec<(Text, f64)> = Vec::new();
    for (model, uuids) in seen {
        counts.push((model, uncounted.min(uuids.len() as f64)));
        uncounted = (uncounted - uuids.len() as f64).max(0.0);
    }
    counts.push((main, uncounted));
    let idle = counts.into_iter().map(|(model, count)| {
        let used = Total::of(
            uses.iter()
                .filter(|gpu| gpu.model == model)
                .map(|gpu| gpu_hours(gpu)),
        );
        (model, f64::from(node.labelled_hours.count()) * count - used)
    });
    idle.filter(|&(_, hours)| hours > 1e-9).collect()
}
