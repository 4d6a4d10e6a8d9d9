//! Markup and the pools that only cloud cost fills.

use super::{parse, price};
use crate::base::money::Money;
use crate::costing::summary::{
    Builder, Categories, Charge, CloudCost, DataSource, LabelRules, Line, NETWORK_UNATTRIBUTED, Quantities,
    STORAGE_UNATTRIBUTED, StorageUsage, Summary, Usage,
};
use crate::tables::reports::EffectiveUsage;

fn money(text: &str) -> Money {
    text.parse().unwrap()
}

/// Shop has three quarters of the CPU and a fifth of the storage.
fn priced(model: Option<&str>) -> Summary {
    let mut summary = Builder::new(EffectiveUsage::Min, &LabelRules::default())
        .finish("2026-06-01".parse().unwrap(), &Categories::default());
    for (namespace, effective, request_months) in [("shop", 3.0, 1.0), ("batch", 1.0, 4.0)] {
        let pod = Usage::Pod {
            cpu: Quantities {
                effective,
                ..Quantities::default()
            },
            memory: Quantities::default(),
        };
        let storage = Usage::Storage(StorageUsage {
            request_months,
            ..StorageUsage::default()
        });
        for (data_source, usage) in [(DataSource::Pod, pod), (DataSource::Storage, storage)] {
            summary.add_line(Line {
                data_source,
                namespace: namespace.into(),
                usage: Some(usage),
                ..Line::default()
            });
        }
    }
    for (namespace, raw, currency) in [
        (STORAGE_UNATTRIBUTED, "10", "USD"),
        (NETWORK_UNATTRIBUTED, "4.80", "USD"),
        (NETWORK_UNATTRIBUTED, "400", "JPY"),
    ] {
        let cloud = Some(Box::new(CloudCost {
            raw: money(raw),
            ..CloudCost::default()
        }));
        let charges = vec![Charge {
            currency: currency.into(),
            cloud,
            ..Charge::default()
        }];
        summary.add_line(Line {
            namespace: namespace.into(),
            charges,
            ..Line::default()
        });
    }
    assert_eq!(
        price(
            &mut summary,
            model.map(|model| parse(model.as_bytes()).unwrap()).as_ref()
        )
        .error,
        None
    );
    summary
}

fn received(summary: &Summary, kind: &str, currency: &str) -> [Money; 2] {
    ["shop", "batch"].map(|namespace| {
        let charges = summary
            .lines
            .iter()
            .filter(|line| &*line.namespace == namespace)
            .flat_map(|line| &line.charges);
        charges
            .filter(|charge| charge.rate_type == Some(kind) && &*charge.currency == currency)
            .map(|charge| charge.distributed)
            .sum()
    })
}

#[test]
fn c14_without_a_model_unattributed_cost_goes_by_cpu_in_its_own_currency() {
    let summary = priced(None);
    assert_eq!(
        received(&summary, "unattributed_storage", "USD"),
        ["7.5", "2.5"].map(money)
    );
    assert_eq!(
        received(&summary, "unattributed_network", "USD"),
        ["3.6", "1.2"].map(money)
    );
    assert_eq!(
        received(&summary, "unattributed_network", "JPY"),
        ["300", "100"].map(money)
    );
}

#[test]
fn the_pvc_type_shares_storage_by_request_and_markup_is_shared_too() {
    let summary = priced(Some(
        r#"{"markup": 10, "distribution_info": {"distribution_type": "pvc", "storage_unattributed": true, "network_unattributed": true}}"#,
    ));
    assert_eq!(
        received(&summary, "unattributed_storage", "USD"),
        ["2.2", "8.8"].map(money)
    );
    assert_eq!(
        received(&summary, "unattributed_network", "USD"),
        ["3.96", "1.32"].map(money)
    );
    assert_eq!(
        received(&priced(Some("{}")), "unattributed_storage", "USD"),
        [Money::ZERO; 2]
    );
}
