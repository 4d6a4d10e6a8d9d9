//! `month close` for 500 teams.

use std::time::Instant;

use crate::expected::Expected;
use crate::lakes::{ASKED_MONTH, MONTH_BEFORE, set_many_owners};
use crate::support::lake::Lake;

/// Closes the asked month in three settings, and leaves every month open again.
pub fn measure_closing(lake: &Lake, clusters: usize) {
    let expected = Expected::of(lake, clusters);
    let rules = "[[fixed]]\nname = 'Support'\nper_month = 3000\nsplit = 'even'\n\
        [[shared]]\nname = 'Monitoring'\nnamespaces = ['project-0']\nsplit = 'cost'";
    lake.run(&["chargeback", "set", &lake.file(rules), "--from", "all"])
        .exits(0);
    set_many_owners(lake, clusters, 0);
    let close = |month| {
        lake.run(&["month", "close", month, "--accept", "one hour a day", "--json"])
            .exits(0)
    };
    let reopen = |month| {
        lake.run(&["month", "reopen", month, "--reason", "measured"])
            .exits(0)
    };
    let time_closing = |setting: &str| {
        let start = Instant::now();
        let closed = close(ASKED_MONTH).json();
        let time = start.elapsed();
        let total: f64 = closed["total"].as_str().unwrap().parse().unwrap();
        assert!((total - expected.cost - 3000.0).abs() < 0.01);
        let statements = lake.run(&["statement", "--month", ASKED_MONTH, "--json"]).json();
        let teams = statements["teams"].as_array().unwrap().len();
        println!("closing a month of {clusters} clusters and {teams} teams, {setting}: {time:.1?}");
        reopen(ASKED_MONTH);
    };
    time_closing("as the first");
    close(MONTH_BEFORE);
    time_closing("after a closed month");
    set_many_owners(lake, clusters, 1);
    time_closing("with every charge of that month adjusted");
    reopen(MONTH_BEFORE);

    let server = lake.serve(&[]);
    let client = lake.client("read", &[]);
    for round in ["first", "second", "third"] {
        let start = Instant::now();
        let path = format!("/api/v1/statements?month={ASKED_MONTH}&team=team-1");
        server.get(&path).by(&client).send().is(200);
        println!(
            "a team's draft from the server, {round} request: {:.0?}",
            start.elapsed()
        );
    }
}
