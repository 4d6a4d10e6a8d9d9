//! Changes to what the tables are made with: sources, settings, links, markups and the lake's rule.

use uuid::Uuid;

use crate::base::calendar::Month;
use crate::base::error::{Code, Error, Result};
use crate::base::ids::{ClusterId, OrgId, Source};
use crate::base::money::Money;
use crate::bills::Account;
use crate::costing::matching::{Link, Markups};
use crate::lake::keys;
use crate::lake::org_settings::SettingsChange;
use crate::lake::scope::{DayRange, Scope};
use crate::lake::settle::{Rewrite, record_and_settle};
use crate::lake::state::markers::Work;
use crate::lake::state::sources::Registered;
use crate::lake::writer::Lake;
use crate::lake::written::Written;
use crate::tables::reports::EffectiveUsage;

/// Gives the cluster its source: the one remembered, else the one asked for, else a derived one.
pub async fn register_source(
    lake: &Lake,
    org: &OrgId,
    cluster: &ClusterId,
    asked: Option<Uuid>,
) -> Result<Source> {
    lake.reader.sources.register(org, cluster, asked).await
}

/// Renames a cluster, on its earlier days too.
pub async fn set_alias(lake: &Lake, source: &Source, alias: Option<&str>) -> Result<()> {
    let sources = &lake.reader.sources;
    let known = sources.get(source).await?;
    if known.alias.as_deref() == alias {
        return Ok(());
    }
    let renamed = Registered {
        alias: alias.map(str::to_owned),
        ..known
    };
    record_and_settle(
        lake,
        Work::of_scope(&renamed.scope()),
        sources.replace(&renamed),
        Rewrite::Stale,
    )
    .await?;
    Ok(())
}

/// Records the change, and then summarises again whatever it affects.
pub async fn change_settings(lake: &Lake, org: &OrgId, change: SettingsChange) -> Result<Vec<Written>> {
    let log = &lake.reader.settings;
    let mut settings = log.current(org).await?;
    let number = settings.change_count;
    settings.apply(&change);
    settings.check()?;

    let mut scope = Scope::of_org(org);
    if let SettingsChange::CostModel(dated) = &change {
        scope.cluster.clone_from(&dated.cluster);
        scope.days.from = dated.from.map(Month::first_day);
    }
    record_and_settle(
        lake,
        Work::of_scope(&scope),
        log.append(org, number, &change),
        Rewrite::Stale,
    )
    .await
}

/// States which accounts a cluster runs on.
pub async fn set_link(lake: &Lake, org: &OrgId, cluster: &ClusterId, link: &Link) -> Result<()> {
    let objects = &lake.reader.objects;
    let key = keys::bills::link(org, cluster);
    let record = async {
        match link {
            Link::Found => objects.store.switch(&key, None).await,
            Link::Stated(_) => objects.switch_json(&key, &(cluster, link)).await,
        }
    };
    record_and_settle(
        lake,
        Work::of_summaries(org, DayRange::ALL),
        record,
        Rewrite::Stale,
    )
    .await?;
    Ok(())
}

/// The billing months that a markup is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MarkupMonths {
    All,
    From(Month),
    /// All of them, unless that would replace another markup.
    NotStated,
}

pub async fn set_markup(
    lake: &Lake,
    org: &OrgId,
    account: &Account,
    percentage: Money,
    months: MarkupMonths,
) -> Result<()> {
    let objects = &lake.reader.objects;
    let key = keys::bills::markups(org, account);
    let stored = objects
        .get_json::<(Account, Markups)>(&key)
        .await?
        .map(|(_, markups)| markups);
    let first_month = match months {
        MarkupMonths::From(month) => Some(month),
        MarkupMonths::All | MarkupMonths::NotStated => None,
    };
    let mut markups = stored.clone().unwrap_or_default();
    markups.set(percentage, first_month);
    if months == MarkupMonths::NotStated && stored.is_some_and(|stored| stored != markups) {
        return Err(Error::new(
            Code::MarkupExists,
            format!("{account} has a markup already"),
        ));
    }
    // A billing month can have lines in the month before.
    let from = first_month.map(|month| month.plus(-1).first_day());
    let work = Work::of_summaries(org, DayRange { from, to: None });
    record_and_settle(
        lake,
        work,
        objects.switch_json(&key, &(account, markups)),
        Rewrite::Stale,
    )
    .await?;
    Ok(())
}

/// Changes the whole lake's rule for effective usage, and writes every table again.
pub async fn change_rule(lake: &Lake, rule: EffectiveUsage) -> Result<Vec<Written>> {
    let work = Work::of_scope(&Scope::WHOLE_LAKE);
    record_and_settle(lake, work, lake.reader.format.write_rule(rule), Rewrite::All).await
}

/// Writes the scope's tables again from the pieces, whatever their footers say.
pub async fn rebuild(lake: &Lake, scope: &Scope) -> Result<Vec<Written>> {
    record_and_settle(lake, Work::of_scope(scope), async { Ok(()) }, Rewrite::All).await
}

/// Brings the scope's tables and summaries up to date, and leaves alone those that are.
pub async fn refresh(lake: &Lake, scope: &Scope) -> Result<Vec<Written>> {
    record_and_settle(lake, Work::of_scope(scope), async { Ok(()) }, Rewrite::Stale).await
}
