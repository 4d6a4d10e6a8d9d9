//! A month's cloud bills, and how much of each reached a cluster.

use std::cmp::Reverse;

use askama::Template;
use axum::response::Response;

use super::tabs::{BILLS, frame};
use crate::costing::matching::Balance;
use crate::server::error::ApiResult;
use crate::server::routes::pages::frame::{Frame, show};
use crate::server::routes::pages::parts::numbers::{month_name, percent};
use crate::server::routes::pages::parts::{Address, Cell, Column, Currency, MonthPicker, Table, Tone};
use crate::server::routes::pages::viewer::{WideViewer, page};
use crate::server::routes::route::Route;

pub fn routes() -> Vec<Route> {
    vec![page(
        BILLS,
        "A month's cloud bills, and how much of each matched",
        bills,
    )]
}

#[derive(Template)]
#[template(path = "pages/bills.html")]
struct BillsPage {
    frame: Frame,
    months: MonthPicker,
    has_any_bill: bool,
    bills: Table,
    unmatched: Table,
}

async fn bills(WideViewer(viewer): WideViewer) -> ApiResult<Response> {
    let lake = &viewer.app.lake().reader;
    let all = lake.bills.all(viewer.org()).await?.bills;
    let latest = all.iter().map(|bill| bill.summary.month).max();
    let month = viewer
        .address
        .parsed("month")?
        .or(latest)
        .unwrap_or(viewer.today.month());
    let engine = &viewer.app.engine;
    let balances = engine.bill_balances(viewer.org(), month, viewer.today).await?;

    let columns = vec![
        Column::text("Account"),
        Column::number("Total"),
        Column::number("In clusters").wide_only(),
        Column::number("In none").wide_only(),
        Column::graphic("Share").wide_only(),
        Column::number("Matched"),
    ];
    let mut bills = Table::new(
        "Cloud bills",
        format!("{} has no bill.", month_name(month)),
        columns,
    );
    for balance in &balances[bills.page(&viewer.address, "page", balances.len())] {
        let currency = Currency::new(&balance.currency);
        let parts = currency.rounded([balance.matched, balance.unmatched], balance.total);
        bills.rows.push(vec![
            Cell::text(&balance.account).remark(format!("In {}", currency.code)),
            Cell::amount(&currency, balance.total),
            Cell::amount(&currency, parts[0]),
            Cell::amount(&currency, parts[1]),
            Cell::bar(balance.matching_rate, Tone::Good),
            Cell::text(percent(balance.matching_rate)),
        ]);
    }
    show(&BillsPage {
        frame: frame(&viewer, "Clusters", BILLS),
        months: viewer.month_picker(month),
        has_any_bill: latest.is_some(),
        bills,
        unmatched: unmatched_of(&balances, &viewer.address),
    })
}

fn unmatched_of(balances: &[Balance], address: &Address) -> Table {
    let mut resources = Vec::new();
    for balance in balances {
        resources.extend(
            balance
                .unmatched_resources
                .iter()
                .map(|resource| (balance, resource)),
        );
    }
    resources.sort_by_key(|(_, resource)| Reverse(resource.cost));
    let columns = vec![
        Column::text("Service"),
        Column::text("Account").wide_only(),
        Column::number("Cost"),
    ];
    let mut table = Table::new("What matched no cluster", "", columns);
    for (balance, resource) in &resources[table.page(address, "unmatched-page", resources.len())] {
        let name = if resource.resource_name.is_empty() {
            &resource.resource_id
        } else {
            &resource.resource_name
        };
        let amount = Currency::new(&balance.currency).amount(resource.cost);
        table.rows.push(vec![
            Cell::text(&resource.service).remark(name),
            Cell::text(&balance.account),
            Cell::text(format!("{amount} {}", balance.currency)),
        ]);
    }
    table
}
