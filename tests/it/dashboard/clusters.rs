//! The clusters, their uploads and their bills.

use serde_json::json;

use super::{TODAY, Visit, assert_amount, exact, lake_with_teams};
use crate::support::days::Day;
use crate::support::lake::Lake;
use crate::support::payloads::Upload;
use crate::support::server::Client;
use crate::support::{assert_contains, eventually};

/// A bill of 1 July for the node `x` of `cluster-b`, and 10 for something else.
fn import_bill(lake: &Lake, node_cost: u32) {
    let bill = format!(
        "bill/BillingPeriodStartDate,bill/PayerAccountId,lineItem/UsageAccountId,lineItem/LineItemType,\
        lineItem/UsageStartDate,lineItem/UsageEndDate,lineItem/ProductCode,lineItem/ResourceId,\
        lineItem/UsageAmount,lineItem/CurrencyCode,lineItem/UnblendedCost\n\
        2026-07-01T00:00:00Z,111111111111,111111111111,Usage,2026-07-01T00:00:00Z,2026-07-02T00:00:00Z,AmazonEC2,i-x,24,USD,{node_cost}\n\
        2026-07-01T00:00:00Z,111111111111,111111111111,Usage,2026-07-01T00:00:00Z,2026-07-02T00:00:00Z,AmazonS3,backups,1,USD,10\n"
    );
    std::fs::write(lake.path("bill.csv"), bill).unwrap();
    lake.run(&["bill", "import", "bill.csv"]).exits(0);
}

#[test]
fn the_matched_part_of_a_bill_follows_a_new_bill_and_new_usage() {
    let lake = Lake::new();
    import_bill(&lake, 30);
    let reader = lake.client("read", &[]);
    let server = lake.serve(&["--today", TODAY]);
    let shows = |part: &str| {
        let page = server.get("/clusters/bills").by(&reader).send().is(200).text;
        page.contains(&format!(">{part}<"))
    };
    assert!(shows("0%"));
    let day = Day::after_june_first(30).steady("x:worker/lab/model", "", 0..24, 1.0);
    lake.accept(&day.upload(1).bytes());
    eventually("the node's line is matched", || shows("75%"));
    import_bill(&lake, 90);
    eventually("the new bill is shown", || shows("90%"));
}

#[test]
#[ignore = "needs chromium"]
fn the_clusters_show_which_hours_are_missing_and_how_much_of_a_bill_matched() {
    let lake = lake_with_teams();
    import_bill(&lake, 30);
    let visit = Visit::to(lake);
    let browser = &visit.browser;
    visit.sign_in_as("read", &[]);
    browser.click("Clusters");
    browser.check_page();
    let states = browser.table("Clusters", &["Cluster", "State"]);
    assert_eq!(states, ["cluster-b Stopped", "cluster-a Complete"]);
    let strip = browser.run("return document.querySelector('.strip').ariaLabel", json!([]));
    assert_eq!(strip, "Days: 1 whole, 1 partial, 7 missing");

    browser.click("cluster-b");
    browser.check_page();
    assert_eq!(
        browser.text("#day-1 small, #day-2 small, #day-3 small, #day-10 small"),
        "24 h\n12 h\n0 h"
    );
    let status = visit.command("status --json --cluster cluster-b --from 2026-07-01 --to 2026-07-09");
    assert_eq!(
        browser.figure("Missing hours"),
        status["sources"][0]["coverage"]["missing_hours"].to_string()
    );

    browser.click("Cloud bills");
    browser.check_page();
    let balance = &visit.command("bill show --json")["bills"][0];
    assert_amount(
        &browser.table("Cloud bills", &["In clusters"])[0],
        exact(&balance["matched"]),
    );
    assert_eq!(browser.table("Cloud bills", &["Matched"]), ["75%"]);
    assert_contains(&browser.text("main"), "backups");

    visit.sign_in_as("read", &["--team", "retail"]);
    browser.open("/clusters");
    assert_eq!(browser.text("h1"), "This is not open to you");
    browser.check_page();
}

#[test]
#[ignore = "needs chromium"]
fn a_cluster_is_connected_by_its_yaml_and_a_kept_upload_is_retried() {
    let lake = Lake::new();
    let sound = Upload::new(1).hours(0..30).bytes();
    lake.replay(&sound, &["--max-inflated-bytes", "100"]).exits(1);
    let visit = Visit::to(lake);
    let Visit {
        browser,
        server,
        lake,
    } = &visit;
    visit.sign_in_as("admin", &[]);
    browser.click("Connect a cluster");
    assert_eq!(
        browser.field("This server's URL").0,
        format!("http://{}", server.address)
    );
    browser.fill("Name", "prod");
    browser.fill("This server's URL", "cost.example.com");
    browser.click("Make the YAML");
    assert_eq!(browser.field("Name").0, "prod");
    assert_contains(&browser.field("This server's URL").1, "such as https://");
    browser.fill("This server's URL", "https://cost.example.com/");
    browser.click("Make the YAML");
    browser.check_page();
    let yaml = browser.text("#manifests");
    assert_contains(&yaml, "token_url: \"https://cost.example.com/token\"");
    let value = |name: &str| {
        yaml.split_once(name)
            .unwrap()
            .1
            .split('"')
            .nth(1)
            .unwrap()
            .to_owned()
    };
    let operator = Client {
        id: value("client_id:"),
        secret: value("client_secret:"),
    };
    server.upload(b"no archive").by(&operator).send().is(202);
    lake.await_empty_inbox();

    browser.click("Clusters");
    assert_contains(&browser.text("main"), "2 uploads could not be published");
    browser.click("See why");
    browser.check_page();
    let kept = lake.status()["unpublished"].clone();
    let reasons = browser.table("Unpublished uploads", &["Reason"]);
    assert_eq!(json!(reasons), json!([kept[1]["reason"], kept[0]["reason"]]));
    browser.click(&format!("Retry {}", kept[1]["id"].as_str().unwrap()));
    assert_contains(&browser.text("main"), "failed again");
    browser.click(&format!("Retry {}", kept[0]["id"].as_str().unwrap()));
    assert_contains(&browser.text("main"), "The upload is published");
    assert_eq!(lake.status()["sources"][0]["rows"]["published"], 30);
    assert_eq!(browser.table("Unpublished uploads", &["State"]), ["Rejected"]);
}
