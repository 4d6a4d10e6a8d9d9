//! How the time to match one day grows with its nodes and lines.

use std::time::Instant;

use ocp_usage::harness::CloudDay;

const RUNS: usize = 7;

/// One size of day, with its timings so far.
struct Case {
    nodes: usize,
    day: CloudDay,
    shares: usize,
    seconds: Vec<f64>,
}

impl Case {
    fn new(nodes: usize) -> Self {
        Self {
            nodes,
            day: CloudDay::with_nodes(nodes),
            shares: 0,
            seconds: Vec::new(),
        }
    }

    fn run(&mut self) {
        let match_day = self.day.matcher();
        let start = Instant::now();
        self.shares = match_day();
        self.seconds.push(start.elapsed().as_secs_f64());
    }
}

fn main() {
    let mut cases = [1_000, 10_000, 100_000].map(Case::new);
    // The sizes take turns, so that a change in the machine's load meets them all.
    for _ in 0..RUNS {
        for case in &mut cases {
            case.run();
        }
    }

    println!("| Nodes | Lines | Shares | Seconds | ÷ the row above |\n|--:|--:|--:|--:|--:|");
    let mut previous_median = None;
    for mut case in cases {
        case.seconds.sort_by(f64::total_cmp);
        let median = case.seconds[RUNS / 2];
        let growth = match previous_median {
            Some(previous) => format!("{:.1}", median / previous),
            None => String::new(),
        };
        let lines = case.day.line_count();
        println!(
            "| {} | {lines} | {} | {median:.4} | {growth} |",
            case.nodes, case.shares
        );
        previous_median = Some(median);
    }
}
