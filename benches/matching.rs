//! How the time to match one day grows with its nodes and lines.

use std::time::Instant;

use ocp_usage::harness::CloudDay;

const RUNS: usize = 7;

fn main() {
    println!("| Nodes | Lines | Shares | Seconds | ÷ the row above |\n|--:|--:|--:|--:|--:|");
    let days = [1_000, 10_000, 100_000].map(|nodes| (nodes, CloudDay::with_nodes(nodes)));
    let mut samples = [(); 3].map(|()| Vec::new());
    let mut shares = [0; 3];
    // The sizes take turns, so that a change in the machine's load meets them all.
    for _ in 0..RUNS {
        for (size, (_, day)) in days.iter().enumerate() {
            let match_day = day.matcher();
            let start = Instant::now();
            shares[size] = match_day();
            samples[size].push(start.elapsed().as_secs_f64());
        }
    }
    let mut previous = None;
    for (((nodes, day), mut seconds), shares) in days.iter().zip(samples).zip(shares) {
        seconds.sort_by(f64::total_cmp);
        let median = seconds[RUNS / 2];
        let growth = previous
            .replace(median)
            .map_or(String::new(), |previous| format!("{:.1}", median / previous));
        println!(
            "| {nodes} | {} | {shares} | {median:.4} | {growth} |",
            day.line_count()
        );
    }
}
