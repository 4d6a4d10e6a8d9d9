//! What the asked month must add up to.

use serde_json::Value;

use crate::lakes::{ASKED_DAYS, ASKED_MONTH, CORES_OF_A_POD, PODS, cluster_name};
use crate::support::lake::Lake;

pub struct Expected {
    core_hours: f64,
    pub cost: f64,
}

fn cost_of(report: &Value) -> f64 {
    let cost = &report["total"]["costs"]["USD"]["after_distribution"];
    cost.as_str().unwrap().parse().unwrap()
}

impl Expected {
    /// The clusters are alike, and the command reads one's summaries and no roll-up.
    pub fn of(lake: &Lake, clusters: usize) -> Self {
        let cluster = cluster_name(0);
        let command = [
            "report",
            "--format",
            "json",
            "--month",
            ASKED_MONTH,
            "--cluster",
            &cluster,
        ];
        Self {
            core_hours: (clusters * ASKED_DAYS * PODS) as f64 * CORES_OF_A_POD,
            cost: cost_of(&lake.run(&command).exits(0).json()) * clusters as f64,
        }
    }

    pub fn check(&self, report: &Value) {
        assert_eq!(report["total"]["cpu_core_hours"]["usage"], self.core_hours);
        assert!((cost_of(report) / self.cost - 1.0).abs() < 1e-12);
        // Each day has one hour, and nothing else may be amiss.
        let gaps = report["gaps"].as_array().unwrap();
        assert_eq!(
            Vec::from_iter(gaps.iter().map(|gap| &gap["kind"])),
            ["partial_day"]
        );
    }
}
