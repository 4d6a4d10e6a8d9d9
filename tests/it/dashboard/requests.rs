//! What the pages refuse and withhold, whatever sends the request.

use super::{TODAY, lake_with_teams};
use crate::support::assert_contains;
use crate::support::days::Day;
use crate::support::http::Request;
use crate::support::lake::Lake;

#[test]
fn a_team_is_not_warned_of_the_hours_that_today_still_lacks_on_other_clusters() {
    let lake = Lake::new();
    let own = Day::after_june_first(30).steady("w/shop/web", "", 0..24, 1.0);
    lake.accept(&own.upload(1).bytes());
    let other = Day::after_june_first(30).steady("x/lab/model", "", 0..6, 1.0);
    lake.accept(&other.upload(2).with("cluster_id", "cluster-b").bytes());
    let lead = lake.client("read", &["--project", "shop"]);
    for path in ["/explore", "/project?name=shop"] {
        let is_warned_on = |today| {
            let server = lake.serve(&["--today", today]);
            let page = server.get(path).by(&lead).send().is(200).text;
            page.contains("a cluster that shows none of your projects")
        };
        assert!(!is_warned_on("2026-07-01"), "{path}");
        assert!(is_warned_on("2026-07-02"), "{path}");
    }
}

#[test]
fn a_form_from_another_site_is_refused_on_both_listeners() {
    let lake = Lake::new();
    lake.run(&["grant", "add", "--user", "owner", "--role", "admin"])
        .exits(0);
    let admin = lake.client("admin", &[]);
    let server = lake.serve(&["--proxy-listen", "127.0.0.1:0"]);
    let form = [("kind", "user"), ("name", "guest"), ("role", "read")];
    let direct = server.post("/settings/access").by(&admin);
    let proxied =
        Request::new("POST", &server.proxy_address(), "/settings/access").header("x-forwarded-user", "owner");
    let requests = [direct, proxied].map(|request| request.header("accept", "text/html").form(&form));
    let grants = || {
        lake.run(&["grant", "list", "--json"])
            .json()
            .as_array()
            .unwrap()
            .len()
    };
    for request in &requests {
        for (name, value) in [("sec-fetch-site", "cross-site"), ("origin", "http://127.0.0.1:1")] {
            let refusal = request.clone().header(name, value).send().is(403);
            assert_contains(&refusal.text, "Another site may not write here");
        }
    }
    assert_eq!(grants(), 1);
    for request in requests {
        request.header("sec-fetch-site", "same-origin").send().is(303);
    }
    assert_eq!(grants(), 3);
}

#[test]
fn a_session_is_guarded_and_pages_load_nothing_inline_or_from_elsewhere() {
    let lake = Lake::new();
    let reader = lake.client("read", &[]);
    let server = lake.serve(&[]);
    let form = [
        ("client_id", &*reader.id),
        ("client_secret", &reader.secret),
        ("next", "//elsewhere"),
    ];
    let answer = server
        .post("/sign-in")
        .header("x-forwarded-proto", "https")
        .form(&form)
        .send()
        .is(303);
    assert_eq!(answer.header("location"), Some("/"));
    let (cookie, attributes) = answer.header("set-cookie").unwrap().split_once(';').unwrap();
    assert_contains(attributes, "HttpOnly; SameSite=Lax; Secure");
    let page = server.get("/").header("cookie", cookie).send().is(200);
    let policy = page.header("content-security-policy").unwrap();
    assert!(
        policy.starts_with("default-src 'none'") && !policy.contains("unsafe"),
        "{policy}"
    );
    // A program keeps getting JSON, and so does a browser from the API.
    server.get("/").send().refuses(401, "not_signed_in");
    server
        .get("/api/v1/me")
        .header("accept", "text/html")
        .send()
        .refuses(401, "not_signed_in");
}

#[test]
fn no_page_tells_a_narrowed_admin_of_another_team_or_fails_on_odd_parameters() {
    let lake = lake_with_teams();
    let lead = lake.client("admin", &["--team", "retail"]);
    let admin = lake.client("admin", &[]);
    let server = lake.serve(&["--today", TODAY]);
    let document = server.read(&admin, "/api/v1/openapi.json");
    let mut pages = 0;
    for (path, operations) in document["paths"].as_object().unwrap() {
        if path.starts_with("/api/") || path.starts_with("/assets/") || operations["get"].is_null() {
            continue;
        }
        pages += 1;
        for query in [
            "",
            "name=retail",
            "name=shop",
            "group-by=project,cluster,label:app",
        ] {
            let text = server.get(&format!("{path}?{query}")).by(&lead).send().text;
            for foreign in ["R&#38;D", "R%26D", "stray", "cluster-b", "CC-2", "=lab&", ">lab<"] {
                assert!(!text.contains(foreign), "{path}?{query} has {foreign}");
            }
        }
        let is_for_everything = ["/settings", "/month-end", "/cluster"]
            .iter()
            .any(|start| path.starts_with(start));
        if is_for_everything {
            server.get(path).by(&lead).send().is(403);
        }
        for query in [
            "month=0000-01&name=retail&id=cluster-a",
            "month=9999-12&name=shop&id=cluster-a&page=99999999999999999999",
            "from=0000-01-01&to=9999-12-31&sort=second-name",
            "from=2026-07-05&to=2026-07-01&currency=%00&name=",
        ] {
            let answer = server.get(&format!("{path}?{query}")).by(&admin).send();
            assert!(answer.status < 500, "{path}?{query}: {}", answer.text);
        }
    }
    assert!(pages > 15);
}

#[test]
fn a_closed_months_pages_say_when_its_live_figures_have_moved() {
    let lake = lake_with_teams();
    lake.run(&["month", "close", "2026-06", "--accept", "three days"])
        .exits(0);
    let reader = lake.client("read", &[]);
    let pages_say_so = || {
        let server = lake.serve(&["--today", TODAY]);
        ["/overview?", "/team?name=retail&", "/explore?"].map(|page| {
            let request = server.get(&format!("{page}month=2026-06")).by(&reader);
            request.send().is(200).text.contains("its live figures differ")
        })
    };
    assert_eq!(pages_say_so(), [false; 3]);
    let prices = serde_json::json!({"infrastructure": {"node_cost_per_month": 9000}});
    lake.set_model(&prices, &["--from", "2026-06"]).exits(0);
    assert_eq!(pages_say_so(), [true; 3]);
}
