//! Checks that the tables match what was received.

use super::findings::{Finding, Verification, VerifyMode};
use super::verify_bills::verify_bills;
use super::verify_usage::SourceCheck;
use crate::base::error::Result;
use crate::lake::keys;
use crate::lake::scope::Scope;
use crate::lake::writer::Lake;

pub async fn verify(lake: &Lake, scope: &Scope, mode: VerifyMode) -> Result<Verification> {
    let pending_work = lake.markers.leftovers().await?.len();
    let mut found = Verification {
        pending_work,
        ..Verification::default()
    };
    for registered in lake.reader.sources.list(scope).await? {
        let mut check = SourceCheck {
            lake,
            registered: &registered,
            mode,
            found: &mut found,
        };
        match check.run(scope.days).await {
            Err(error) if error.is_damage() => found
                .findings
                .push(Finding::new(keys::manifests(&registered.source), error)),
            other => other?,
        }
    }
    // A bill's lines belong to no cluster.
    if scope.cluster.is_none() {
        for org in lake.reader.bills.billed_orgs(&scope.orgs).await? {
            verify_bills(lake, &org, scope.days, mode, &mut found).await?;
        }
    }
    Ok(found)
}
