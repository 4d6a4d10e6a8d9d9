//! The same under `/api/v1`, for callers who see all or a part.

use serde_json::json;

use super::*;
use crate::support::http::Request;

const SUPPORT: &str = "[[fixed]]\nname = 'Support'\nper_month = 100\nsplit = 'even'";

#[test]
fn the_routes_give_the_commands_json() {
    let lake = two_months();
    let admin = lake.client("admin", &[]);
    let server = lake.serve(&[]);
    let put_rules = |rules: &str| {
        let request = Request::new("PUT", &server.address, "/api/v1/chargeback");
        request.body("application/toml", rules).by(&admin).send()
    };
    let agrees = |path: &str, command: &[&str]| {
        let printed = lake.run(&[command, &["--json"]].concat()).json();
        assert_eq!(server.read(&admin, &format!("/api/v1/{path}")), printed, "{path}");
    };
    agrees("statements?month=2026-06", &["statement", "--month", JUNE]);
    put_rules("currency = 1").refuses(400, "invalid_request");
    put_rules(SUPPORT).is(200);
    agrees("chargeback", &["chargeback", "show"]);
    agrees("statements?month=2026-06", &["statement", "--month", JUNE]);
    agrees("months/2026-06/check", &["month", "check", JUNE]);

    // A closing reads the lake itself, whatever the server has cached.
    lake.accept(&day(0, 2.0).upload(3).bytes());
    let post = |path: &str| server.post(&format!("/api/v1/months/{path}")).by(&admin);
    post("2026-06/close").send().refuses(409, "month_not_ready");
    assert_eq!(
        post("2026-06/close?accept=one+day").send().is(200).json()["total"],
        "190.00"
    );
    post("2026-06/close?accept=again")
        .send()
        .refuses(409, "month_conflict");
    agrees("months", &["month", "list"]);
    agrees(
        "statements?month=2026-06&team=search",
        &["statement", "--month", JUNE, "--team", "search"],
    );
    let journal = server
        .get("/api/v1/journal.csv?month=2026-06")
        .by(&admin)
        .send()
        .is(200);
    assert!(
        journal.text.contains(",closed,payments,CC-1,95.7"),
        "{}",
        journal.text
    );

    post("2026-06/reopen").send().refuses(400, "invalid_request");
    let reopened = post("2026-06/reopen")
        .json(json!({"reason": "late"}))
        .send()
        .is(200);
    assert_eq!(reopened.json()["reopened_because"], "late");
}

#[test]
fn a_narrowed_caller_sees_its_own_part_with_the_same_cents_and_nothing_else() {
    let lake = two_months();
    set_rules(&lake, SUPPORT).exits(0);
    close(&lake, JUNE).exits(0);
    lake.accept(&day(0, 2.0).upload(3).bytes());
    let search = lake.client("admin", &["--team", "search"]);
    let shop = lake.client("read", &["--project", "shop"]);
    let server = lake.serve(&[]);

    let own = server.read(&search, "/api/v1/statements?month=2026-06");
    assert_eq!(
        own["teams"],
        statements(&lake, JUNE, &["--team", "search"])["teams"]
    );
    assert_eq!(
        server.read(&search, "/api/v1/months")["months"][0]["total"],
        own["total"]
    );
    let of_shop = server.read(&shop, "/api/v1/statements?month=2026-06");
    assert_ne!(of_shop["total"], own["total"]);
    assert_eq!(
        server.read(&shop, "/api/v1/months")["months"][0]["total"],
        of_shop["total"]
    );
    assert_eq!(
        server.read(&search, "/api/v1/months/2026-06/diff")["differs"],
        false
    );
    for path in [
        "months",
        "months/2026-06/diff",
        "statements?month=2026-07",
        "statements?month=2026-07&team=payment",
        "statements.html?month=2026-06",
        "statements.csv?month=2026-07",
        "journal.csv?month=2026-06",
    ] {
        let answer = server.get(&format!("/api/v1/{path}")).by(&search).send().text;
        for secret in [
            "payments",
            "platform",
            "shop",
            "CC-1",
            "166.00",
            "one day is enough",
        ] {
            assert!(!answer.contains(secret), "{path} tells of {secret}: {answer}");
        }
    }
    for request in [
        server.get("/api/v1/chargeback"),
        server.get("/api/v1/months/2026-07/check"),
        server.post("/api/v1/months/2026-07/close?accept=x"),
        server.post("/api/v1/months/2026-06/reopen?reason=x"),
    ] {
        request.by(&search).send().refuses(403, "forbidden");
    }

    // A project has its usage and its adjustments, and no part in a team's fixed costs.
    assert_eq!(
        totals(&server.read(&shop, "/api/v1/statements?month=2026-07")),
        "payments 48.00"
    );
    let notes = |caller| server.read(caller, "/api/v1/report?month=2026-06")["notes"].to_string();
    assert!(notes(&shop).contains("24.00 USD would now come to 48.00"));
    assert!(!notes(&search).contains("closed"));
}
