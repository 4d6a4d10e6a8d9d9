//! What one look at the store shows of an organisation's billed days.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::base::calendar::Day;
use crate::base::error::{Error, Result};
use crate::base::ids::{Digest, OrgId, Source};
use crate::lake::keys;
use crate::lake::objects::concurrently;
use crate::lake::read::summary_inputs::{SummaryInputs, bills_of_days, usage_of_source};
use crate::lake::reader::LakeReader;
use crate::lake::state::bills::OrgBills;
use crate::lake::state::sharing::{DayNotes, Entry};
use crate::tables::Footer;

pub type DaysBySource = BTreeMap<Source, BTreeSet<Day>>;

/// A cluster whose own state was read.
pub struct Member {
    pub inputs: SummaryInputs,
    /// That of its stored summary.
    pub footer: Option<Footer>,
}

impl Member {
    pub fn stored_fingerprint(&self) -> Option<Digest> {
        self.footer.as_ref().and_then(Footer::fingerprint)
    }
}

/// A cluster that has usage, and may run on one of the day's accounts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Party {
    /// The fingerprint of its own inputs.
    pub own: Digest,
    /// `None` until it is worked out from the usage.
    pub outline: Option<Digest>,
}

pub struct DayLook {
    pub org: OrgId,
    pub day: Day,
    pub bills: Arc<OrgBills>,
    /// All of the organisation's.
    pub sources: Arc<BTreeSet<Source>>,
    pub members: BTreeMap<Source, Member>,
    pub unreadable: BTreeMap<Source, Error>,
    pub notes: DayNotes,
    /// The fingerprints for which the day is recorded as settled.
    pub settled: Vec<Digest>,
}

impl DayLook {
    pub fn has_bills(&self) -> bool {
        self.bills.on(self.day).next().is_some()
    }

    /// The sources of which nothing certain is known.
    pub fn unknown_sources(&self) -> BTreeSet<Source> {
        let is_unknown =
            |source: &&Source| !self.members.contains_key(source) && self.notes.only_entry(source).is_none();
        self.sources.iter().filter(is_unknown).cloned().collect()
    }

    pub fn parties(&self) -> BTreeMap<Source, Party> {
        let mut parties = BTreeMap::new();
        if !self.has_bills() {
            return parties;
        }
        for source in self.sources.iter().chain(self.members.keys()) {
            let noted = match self.notes.only_entry(source) {
                Some(Entry::Billed { own, outline, .. }) => Some(Party {
                    own,
                    outline: Some(outline),
                }),
                Some(Entry::Idle) | None => None,
            };
            let party = match self.members.get(source) {
                None => noted,
                Some(member) => member.inputs.billed_fingerprint().map(|own| Party {
                    own,
                    outline: noted
                        .filter(|noted| noted.own == own)
                        .and_then(|noted| noted.outline),
                }),
            };
            parties.extend(party.map(|party| (source.clone(), party)));
        }
        parties
    }

    /// Changes with all that a writer decides by.
    pub fn digest(&self) -> Digest {
        let mut members = Vec::new();
        for (source, member) in &self.members {
            members.push((source, member.inputs.fingerprint(), member.stored_fingerprint()));
        }
        let terms = self.bills.fingerprint_on(self.day);
        let unreadable = Vec::from_iter(self.unreadable.keys());
        let seen = (terms, members, unreadable, &self.notes, &self.settled);
        Digest::of(format!("{seen:?}"))
    }
}

/// Looks at each of the days. `members` names whose state is read, and `None` stands for everyone's.
pub async fn look(
    lake: &LakeReader,
    org: &OrgId,
    days: &BTreeSet<Day>,
    members: Option<&DaysBySource>,
) -> Result<Vec<DayLook>> {
    let sources_and_members = async {
        let Some(members) = members else {
            let sources = lake.sources.ids_of(org).await?;
            let everyone = sources.iter().map(|source| (source.clone(), days.clone()));
            let read = read_members(lake, &everyone.collect()).await?;
            return Ok((sources, read));
        };
        futures::try_join!(lake.sources.ids_of(org), read_members(lake, members))
    };
    let ((sources, read), bills, notes, shared_days) = futures::try_join!(
        sources_and_members,
        bills_of_days(lake, org, days),
        concurrently(days.iter().map(|&day| lake.sharing.of_day(org, day))),
        lake.sharing.shared_days(org)
    )?;
    let sources = Arc::new(sources);
    let mut looks = BTreeMap::new();
    for (&day, notes) in days.iter().zip(notes) {
        let of_day = shared_days.iter().filter(|(other, _)| *other == day);
        let look = DayLook {
            org: org.clone(),
            day,
            bills: bills.clone(),
            sources: sources.clone(),
            members: BTreeMap::new(),
            unreadable: BTreeMap::new(),
            notes,
            settled: of_day.map(|&(_, fingerprint)| fingerprint).collect(),
        };
        looks.insert(day, look);
    }
    for (source, day, member) in read {
        let look = looks
            .get_mut(&day)
            .expect("a member's days are among the writer's");
        match member {
            Ok(mut member) => {
                member.inputs.apply_bills(&bills);
                look.members.insert(source, member);
            }
            Err(damage) => {
                look.unreadable.insert(source, damage);
            }
        }
    }
    Ok(looks.into_values().collect())
}

type MemberDays = Vec<(Source, Day, Result<Member>)>;

async fn read_members(lake: &LakeReader, members: &DaysBySource) -> Result<MemberDays> {
    let reads = members
        .iter()
        .map(|(source, days)| read_member(lake, source, days));
    Ok(concurrently(reads).await?.into_iter().flatten().collect())
}

async fn read_member(lake: &LakeReader, source: &Source, days: &BTreeSet<Day>) -> Result<MemberDays> {
    let keys: Vec<String> = days
        .iter()
        .map(|&day| keys::summary_object(source, day))
        .collect();
    let read = futures::try_join!(
        usage_of_source(lake, source, days, None),
        concurrently(keys.iter().map(|key| lake.tables.footer(key)))
    );
    let mut member_days = Vec::new();
    match read {
        Ok((usage, footers)) => {
            for (inputs, footer) in usage.into_iter().zip(footers) {
                member_days.push((source.clone(), inputs.day, Ok(Member { inputs, footer })));
            }
        }
        Err(damage) if damage.is_damage() => {
            member_days.extend(days.iter().map(|&day| (source.clone(), day, Err(damage.clone()))));
        }
        Err(other) => return Err(other),
    }
    Ok(member_days)
}
