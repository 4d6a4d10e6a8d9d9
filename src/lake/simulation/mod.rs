//! Writers on a store that delays, fails, loses replies and stops them at any step, and
//! lasting damage to what they leave.
//!
//! `OCP_USAGE_TEST_SEEDS=7..8 cargo test --lib simulation` replays one seed; a wider range searches further.

mod bills;
mod damage;
mod model;
mod races;
mod requests;
mod roll_ups;
pub mod store;
mod world;

use std::ops::Range;

use fastrand::Rng;

use self::model::History;
use self::store::{Fate, Sabotage};
use self::world::World;

fn seeds() -> Range<u64> {
    seeds_or(0..120)
}

/// The seeds that the environment asks for, if it does.
pub fn seeds_or(default: Range<u64>) -> Range<u64> {
    let Ok(range) = std::env::var("OCP_USAGE_TEST_SEEDS") else {
        return default;
    };
    let (first, end) = range.split_once("..").expect("a range such as 7..8");
    first.parse().unwrap()..end.parse().unwrap()
}

/// A history that has been played to its end.
struct Played {
    world: World,
    history: History,
    random: Rng,
}

/// Returns every step that the store took, or how the lake differs from the model.
async fn simulate(seed: u64, sabotage: Sabotage) -> Result<Vec<String>, String> {
    Ok(play(seed, sabotage).await?.world.trace())
}

async fn play(seed: u64, sabotage: Sabotage) -> Result<Played, String> {
    let mut random = Rng::with_seed(seed);
    let history = History::random(&mut random);
    let mut world = World::new(&history, sabotage).await;
    let mut queue = history.jobs.clone();
    let mut running = Vec::new();
    let writers = random.usize(2..=4);
    let mut faults = random.u32(0..8);
    while !queue.is_empty() || !running.is_empty() {
        if running.len() < writers && !queue.is_empty() {
            running.push(world.start(queue.swap_remove(random.usize(..queue.len()))));
        }
        let waiting = world.quiesce().await;
        for writer in running
            .extract_if(.., |writer| world.has_ended(*writer))
            .collect::<Vec<_>>()
        {
            // Kafka redelivers, but nobody repeats a `replay` or a `forget` that was killed.
            let may_be_dropped = world.has_decided(writer) && random.u8(..4) > 0;
            if !world.succeeded(writer).await? && !may_be_dropped {
                queue.push(world.job_of(writer));
            }
        }
        // Table writes are slow, which is what makes them stale.
        let weight = |index: usize| if waiting[index].changes_table() { 1 } else { 12 };
        let lottery: Vec<usize> = (0..waiting.len())
            .flat_map(|index| vec![index; weight(index)])
            .collect();
        let Some(request) = random.choice(lottery).map(|index| &waiting[index]) else {
            continue;
        };
        let is_fault = faults > 0 && random.u32(..if request.changes_table() { 8 } else { 150 }) == 0;
        faults -= u32::from(is_fault);
        let fates = [
            Fate::Fails,
            Fate::ReplyIsLost,
            Fate::LandsAfterTimeout,
            Fate::WriterStops,
            Fate::WriterStops,
        ];
        world.resolve(
            request,
            if is_fault {
                fates[random.usize(..fates.len())]
            } else {
                Fate::Succeeds
            },
        )?;
        world.pass(chrono::TimeDelta::seconds(if random.u8(..) == 0 {
            660
        } else {
            1
        }));
    }
    world.drain().await?;
    world.check(&history).await?;
    Ok(Played {
        world,
        history,
        random,
    })
}

/// Plays a history and then damages its lake. Returns the store's steps, and whether a command was refused.
async fn play_and_damage(seed: u64) -> Result<(Vec<String>, bool), String> {
    let Played {
        mut world,
        history,
        mut random,
    } = play(seed, Sabotage::None).await?;
    let was_refused = damage::harm_and_heal(&mut world, &history, &mut random).await?;
    if random.u8(..4) == 0 {
        damage::refuse_a_day(&mut world, &history, &mut random).await?;
    }
    Ok((world.trace(), was_refused))
}

#[tokio::test(start_paused = true)]
async fn the_tables_equal_the_model_whatever_fails() {
    let mut forgets = 0;
    let mut prunes = 0;
    let mut refusals = 0;
    for seed in seeds() {
        let (trace, was_refused) = play_and_damage(seed)
            .await
            .unwrap_or_else(|cause| panic!("seed {seed}: {cause}"));
        refusals += usize::from(was_refused);
        forgets += usize::from(trace.iter().any(|step| step.contains("/forgotten")));
        prunes += usize::from(trace.iter().any(|step| step.contains("/before=")));
    }
    assert!(seeds().count() < 20 || (forgets > 0 && prunes > 0 && refusals > 0));
}

#[tokio::test(start_paused = true)]
async fn a_seed_replays_step_for_step() {
    for seed in 0..3 {
        assert_eq!(
            simulate(seed, Sabotage::None).await.unwrap(),
            simulate(seed, Sabotage::None).await.unwrap()
        );
    }
}

async fn assert_is_caught(sabotage: Sabotage) {
    for seed in 0..120 {
        if simulate(seed, sabotage)
            .await
            .is_err_and(|cause| cause.contains("differs from the model"))
        {
            return println!("{sabotage:?} is caught by seed {seed}");
        }
    }
    panic!("no seed notices {sabotage:?}");
}

#[tokio::test(start_paused = true)]
async fn it_catches_a_lake_without_the_second_look() {
    assert_is_caught(Sabotage::NoSecondLook).await;
}

#[tokio::test(start_paused = true)]
async fn it_catches_a_lake_without_pending_markers() {
    assert_is_caught(Sabotage::NoPendingMarker).await;
}
