//! Each page of the dashboard, from the folder.

use std::time::Instant;

use crate::BETWEEN_QUERIES;
use crate::lakes::{LAST_DAY, set_many_owners};
use crate::support::lake::Lake;
use crate::support::server::{Client, Server};

const WARM_PAGE_REQUESTS: usize = 15;

const TEAM_PAGES: [&str; 8] = [
    "/overview",
    "/teams",
    "/team?name=team-1",
    "/project?name=project-11",
    "/explore",
    "/explore?filter=team=team-1",
    "/explore?filter=project=project-11&cluster=cluster-000",
    "/explore?from=2026-06-01&to=2026-08-29&group-by=cluster,project",
];
const ADMIN_PAGES: [&str; 13] = [
    "/month-end",
    "/month-end/close?month=2026-07",
    "/clusters",
    "/cluster?id=cluster-000",
    "/clusters/uploads",
    "/clusters/bills",
    "/clusters/connect",
    "/settings/prices",
    "/settings/progress",
    "/settings/owners",
    "/settings/rules",
    "/settings/history",
    "/settings/access",
];

fn measure_page(server: &Server, client: &Client, who: &str, path: &str) {
    let request = server.get(path).by(client);
    let fetch = || {
        let start = Instant::now();
        let page = request.send().is(200).text;
        (start.elapsed(), page.len())
    };
    let (cold, bytes) = fetch();
    let mut warm = Vec::new();
    for _ in 0..WARM_PAGE_REQUESTS {
        std::thread::sleep(BETWEEN_QUERIES);
        warm.push(fetch().0);
    }
    warm.sort_unstable();
    println!(
        "{who}, {path}: first {cold:.0?}; warm median {:.1?}, slowest {:.1?}; {} kB",
        warm[warm.len() / 2],
        warm[warm.len() - 1],
        bytes.div_ceil(1000)
    );
}

/// The pages as an admin and as the lead of one of 500 teams, on the last day that has usage.
pub fn measure_pages(lake: &Lake, clusters: usize) {
    set_many_owners(lake, clusters, 0);
    let rules =
        "budgets = { team-1 = 150000 }\n[[fixed]]\nname = 'Support'\nper_month = 3000\nsplit = 'cost'";
    lake.run(&["chargeback", "set", &lake.file(rules), "--from", "all"])
        .exits(0);
    let admin = lake.client("admin", &[]);
    let lead = lake.client("read", &["--team", "team-1"]);
    let server = lake.serve(&["--sweep-interval", "30s", "--today", LAST_DAY]);
    for path in TEAM_PAGES.into_iter().chain(ADMIN_PAGES) {
        measure_page(&server, &admin, "admin", path);
    }
    for path in TEAM_PAGES {
        measure_page(&server, &lead, "team lead", path);
    }
    let weight = |name: &str| server.get(&format!("/assets/{name}")).send().is(200).text.len();
    let assets: usize = ["dashboard.css", "dashboard.js", "icon.svg"]
        .map(weight)
        .iter()
        .sum();
    println!(
        "pages: {} kB more of files that a browser keeps; peak {} MiB",
        assets.div_ceil(1000),
        server.peak_mebibytes()
    );
}
