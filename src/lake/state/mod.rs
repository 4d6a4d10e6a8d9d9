//! One part for each kind of object that the lake stores. Each owns its keys and its cache.

pub mod bills;
pub mod closings;
pub mod format;
pub mod grants;
pub mod inbox;
pub mod markers;
pub mod outbox;
pub mod parked;
pub mod receipts;
pub mod requests;
pub mod retractions;
pub mod roll_ups;
pub mod settings;
pub mod sharing;
pub mod sources;
pub mod tables;
pub mod witnesses;
