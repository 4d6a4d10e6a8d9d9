//! The keys under which writers note how a day's bills are shared. This is the stored format.

use super::{name, org_state};
use crate::base::calendar::Day;
use crate::base::ids::{Digest, OrgId};

pub fn days(org: &OrgId) -> String {
    format!("{}sharing/", org_state(org))
}

pub fn day(org: &OrgId, day: Day) -> String {
    format!("{}{day}/", days(org))
}

pub fn outlines(org: &OrgId, of_day: Day) -> String {
    format!("{}outlines.json.gz", day(org, of_day))
}

pub fn settled_days(org: &OrgId) -> String {
    format!("{}shared-days/", org_state(org))
}

pub fn settled_day(org: &OrgId, day: Day, fingerprint: Digest) -> String {
    format!("{}{day}.{fingerprint}", settled_days(org))
}

pub fn parse_settled_day(key: &str) -> Option<(Day, Digest)> {
    let (day, fingerprint) = name(key).split_once('.')?;
    Some((day.parse().ok()?, fingerprint.parse().ok()?))
}
