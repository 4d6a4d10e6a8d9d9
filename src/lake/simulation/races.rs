//! The races that the lake's steps exist for, each forced in full.

use super::model::{History, Job};
use super::store::{Fate, Request, Sabotage};
use super::world::World;

/// An older upload's table writes land after a newer upload has finished.
async fn stale_write(sabotage: Sabotage, fate: Fate) -> Result<(), String> {
    let mut history = History::default();
    history.upload(1, std::slice::from_ref(&(0..2)));
    history.upload(2, std::slice::from_ref(&(0..3)));
    let mut world = World::new(&history, sabotage).await;
    let older = world.start(Job::Deliver(0));
    let stale = world.run(older, Request::changes_table).await;
    assert_eq!(stale.len(), 2);
    let newer = world.start(Job::Deliver(1));
    world.run(newer, |_| false).await;
    assert!(world.succeeded(newer).await?);
    // A sweep while the older writer may live must leave its marker.
    let sweeper = world.start(Job::Sweep);
    world.run(sweeper, |_| false).await;
    for request in &stale {
        world.resolve(request, fate)?;
    }
    world.drain().await?;
    world.check(&history).await
}

#[tokio::test(start_paused = true)]
async fn the_second_look_undoes_a_stale_write() {
    stale_write(Sabotage::None, Fate::Succeeds).await.unwrap();
    assert!(
        stale_write(Sabotage::NoSecondLook, Fate::Succeeds)
            .await
            .unwrap_err()
            .contains("differs")
    );
}

#[tokio::test(start_paused = true)]
async fn the_marker_undoes_the_stale_write_of_a_writer_that_stopped() {
    for fate in [Fate::WriterStops, Fate::LandsAfterTimeout, Fate::ReplyIsLost] {
        stale_write(Sabotage::None, fate).await.unwrap();
        assert!(
            stale_write(Sabotage::NoPendingMarker, fate)
                .await
                .unwrap_err()
                .contains("differs"),
            "{fate:?}"
        );
    }
}

/// Each of the last two tarballs of a manifest starts out believing that another is missing. The day of
/// the first tarball is in neither, and changes hands only when the manifest is complete.
#[tokio::test(start_paused = true)]
async fn tarballs_that_race_to_complete_a_manifest_publish_all_its_days() {
    let mut history = History::default();
    history.upload(1, std::slice::from_ref(&(0..6)));
    history.upload(2, &[0..3, 3..4, 4..6]);
    let mut world = World::new(&history, Sabotage::NoPendingMarker).await;
    for job in [Job::Deliver(0), Job::Deliver(1)] {
        let writer = world.start(job);
        world.run(writer, |_| false).await;
    }
    let racers = [world.start(Job::Deliver(2)), world.start(Job::Deliver(3))];
    for racer in racers {
        let receipts = world
            .run(racer, |request| {
                request.is_write() && request.key.contains("/manifests/")
            })
            .await;
        assert_eq!(receipts.len(), 1);
    }
    world.drain().await.unwrap();
    world.check(&history).await.unwrap();
}

/// The first delivery stops after its receipt. Without a marker only the redelivery can publish the day.
#[tokio::test(start_paused = true)]
async fn a_redelivery_does_not_trust_its_receipt() {
    let mut history = History::default();
    history.upload(1, std::slice::from_ref(&(0..6)));
    let mut world = World::new(&history, Sabotage::NoPendingMarker).await;
    let first = world.start(Job::Deliver(0));
    let receipt = world
        .run(first, |request| {
            request.is_write() && request.key.contains("/manifests/")
        })
        .await;
    world.resolve(&receipt[0], Fate::WriterStops).unwrap();
    world.start(Job::Deliver(0));
    world.drain().await.unwrap();
    world.check(&history).await.unwrap();
}
