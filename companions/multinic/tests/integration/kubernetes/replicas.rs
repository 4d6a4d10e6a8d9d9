//! Two operators on one namespace.

use serde_json::json;

use super::site::{Delivery, SYNCS, Site, next_sync};
use crate::support::eventually;

const LEADER: &str = "multinic_operator_leader";

async fn site() -> Site {
    let site = Site::new(Delivery::Direct).await;
    site.add_server(1, &[10]).await;
    site.create(site.config("east", &[1])).await;
    site
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn one_replica_works_and_hands_over_when_it_is_stopped() {
    let site = site().await;
    let (mut leader, mut standby) = tokio::join!(site.operator(), site.operator());
    eventually("a leader", async || {
        (leader.metric(LEADER).await + standby.metric(LEADER).await > 0).then_some(())
    })
    .await;
    if standby.metric(LEADER).await == 1 {
        std::mem::swap(&mut leader, &mut standby);
    }
    next_sync(&leader).await;
    site.openstack.cloud().attach(1, 20);
    next_sync(&leader).await;
    assert_eq!(
        (standby.metric(LEADER).await, standby.metric(SYNCS).await),
        (0, 0)
    );
    assert_eq!((site.openstack.cloud().logins, site.workload.writes()), (1, 2));

    // The lease is longer than the test's patience, so only releasing it lets the standby in.
    leader.signal("TERM");
    assert_eq!(leader.exit().await.code(), Some(0));
    site.openstack.cloud().attach(1, 5);
    next_sync(&standby).await;
    assert_eq!(site.layout(1).await, "multinic0=10 multinic1=20 multinic2=5");
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn frozen_leader_is_replaced_and_stands_down_when_it_wakes() {
    let site = site().await;
    let frozen = site.operator_with_lease(6).await;
    site.status_with("NoChange").await;
    frozen.signal("STOP");

    site.openstack.cloud().attach(1, 20);
    let successor = site.operator().await;
    next_sync(&successor).await;
    assert_eq!(site.layout(1).await, "multinic0=10 multinic1=20");

    frozen.signal("CONT");
    eventually("the old leader to stand down", async || {
        (frozen.metric(LEADER).await == 0).then_some(())
    })
    .await;
    next_sync(&successor).await;
    assert_eq!((successor.metric(LEADER).await, site.workload.writes()), (1, 2));
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn replica_that_cannot_reach_the_lease_is_not_ready() {
    let site = site().await;
    let operator = site.operator().await;
    let role = format!(
        "/apis/rbac.authorization.k8s.io/v1/namespaces/{}/roles/multinic-operator",
        site.namespace
    );
    site.admin.patch(&role, json!({"rules": []})).await;
    eventually("/readyz to fail", async || {
        (operator.probe("readyz").await.status() == 503).then_some(())
    })
    .await;
    assert_eq!(operator.probe("healthz").await.status(), 200);
}
