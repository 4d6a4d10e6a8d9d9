use super::*;
use crate::costing::matching::Markups;

#[test]
fn focus_lines_match_by_their_providers_rules() {
    let header = "BillingAccountId|SubAccountId|BillingCurrency|ChargePeriodStart|ProviderName|ResourceId|BilledCost|\
        EffectiveCost|CommitmentDiscountCategory|x_UsageType|Tags";
    let rows = [
        "111|222|USD|2026-06-01T00:00:00Z|AWS|arn:aws:ec2:r:222:instance/i-1|0|4|Spend|BoxUsage|NULL",
        "111|222|USD|2026-06-01T00:00:00Z|AWS|i-1|2|2||DataTransfer-Out-Bytes|{}",
        "/providers/Microsoft.Billing/billingAccounts/9|/subscriptions/S|EUR|2026-06-01T00:00Z|Microsoft|/subscriptions/s/resourcegroups/g/providers/microsoft.compute/virtualmachines/N|8|8",
    ];
    let lines = lines_from_rows(header, &rows).unwrap();
    let clusters = [
        cluster("a", &[pod("shop", "i-1", 1.0)]),
        cluster("b", &[pod("shop", "n", 1.0)]),
    ];
    assert_eq!(
        costs(&lines, &clusters),
        "a/Network unattributed 2, a/shop 4, b/shop 8"
    );
}

#[test]
fn a_stated_link_replaces_the_found_one() {
    let lines = aws(
        "resourceTags/user:openshift_project",
        &["i-1|1|Usage", "db|2|Usage|shop"],
    );
    let on = |node, link| {
        costs(
            &lines,
            &[ClusterDay {
                link,
                ..cluster("a", &[pod("shop", node, 1.0)])
            }],
        )
    };
    assert_eq!(on("i-1", Link::Found), "a/shop 3");
    assert_eq!(on("i-2", Link::Found), "unmatched 3");
    assert_eq!(
        on("i-2", Link::Stated(["aws:111".parse().unwrap()].into())),
        "a/shop 2, unmatched 1"
    );
    assert_eq!(on("i-1", Link::Stated([].into())), "unmatched 3");
}

#[test]
fn a_new_markup_leaves_earlier_months_alone() {
    let (mut markups, month) = (Markups::default(), |text: &str| text.parse().unwrap());
    markups.set(money("10"), None);
    markups.set(money("30"), Some(month("2026-08")));
    markups.set(money("20"), Some(month("2026-06")));
    assert_eq!(
        ["2026-05", "2026-06", "2026-09"].map(|each| markups.of(month(each))),
        ["10", "20", "20"].map(money)
    );
}
