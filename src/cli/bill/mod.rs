//! `bill`: cloud bills, and which clusters they are for.

mod import;
mod show;

use super::Exit;
use super::output::{Output, say};
use super::shared::Shared;
use crate::base::calendar::Month;
use crate::base::error::{Error, Result};
use crate::base::ids::ClusterId;
use crate::base::money::Money;
use crate::base::text::printable;
use crate::bills::Account;
use crate::costing::matching::Link;

#[derive(clap::Subcommand)]
pub enum Bill {
    /// Import AWS, Azure, GCP or FOCUS exports; the files replace their accounts' billing months
    Import(import::Import),
    /// List the bills, stated links and markups
    List(Output),
    /// Reconcile bills with clusters: what matched, what did not, and which nodes have no line
    Show(show::Show),
    /// State which accounts a cluster runs on, in place of finding them by its nodes
    Link(SetLink),
    /// Add a percentage to what an account's lines cost the clusters
    Markup(SetMarkup),
    /// Remove an account's billing month
    Forget(Forget),
}

impl Bill {
    pub async fn run(self, shared: &Shared) -> Result<Exit> {
        match self {
            Self::Import(args) => args.run(shared).await,
            Self::List(output) => show::list(shared, output).await,
            Self::Show(args) => args.run(shared).await,
            Self::Link(args) => args.run(shared).await,
            Self::Markup(args) => args.run(shared).await,
            Self::Forget(args) => args.run(shared).await,
        }
        .map(|()| 0)
    }
}

#[derive(clap::Args)]
pub struct SetLink {
    #[arg(value_name = "CLUSTER")]
    cluster_id: ClusterId,
    /// Accounts as `bill list` names them; or `none` for a cluster on premises; or `auto` to find them again
    #[arg(value_name = "ACCOUNT", required = true)]
    accounts: Vec<String>,
}

impl SetLink {
    async fn run(self, shared: &Shared) -> Result<()> {
        let link = match &self.accounts[..] {
            [word] if word == "auto" => Link::Found,
            [word] if word == "none" => Link::Stated([].into()),
            all => Link::Stated(
                all.iter()
                    .map(|each| each.parse())
                    .collect::<Result<_, _>>()
                    .map_err(Error::misconfigured)?,
            ),
        };
        let lake = shared.new_or_existing_lake().await?;
        if let Link::Stated(accounts) = &link {
            warn_of_unknown(shared, &lake, accounts).await?;
        }
        lake.set_link(&shared.org(), &self.cluster_id, link.clone())
            .await?;
        say(show::describe_link(&self.cluster_id, &link));
        Ok(())
    }
}

/// Only a warning, since an account's first bill may still be to come.
async fn warn_of_unknown(
    shared: &Shared,
    lake: &crate::lake::Lake,
    accounts: impl IntoIterator<Item = &Account>,
) -> Result<()> {
    let bills = lake.bills(&shared.org(), |_| true).await?.bills;
    for account in accounts {
        if !bills.iter().any(|bill| bill.summary.account == *account) {
            tracing::warn!("{account} has no bill yet; `ocp-usage bill list` shows the accounts that have");
        }
    }
    Ok(())
}

#[derive(clap::Args)]
pub struct SetMarkup {
    #[arg(value_name = "ACCOUNT")]
    account: Account,
    /// Negative for a discount
    #[arg(value_name = "PERCENT", allow_negative_numbers = true, value_parser = percentage)]
    percentage: Money,
    /// The first billing month, or `all`; needed to replace a markup
    #[arg(long, value_name = "MONTH")]
    from: Option<String>,
}

fn percentage(text: &str) -> Result<Money, String> {
    let percentage: Money = text.trim_end_matches('%').parse()?;
    let is_sensible = (-100.0..=1000.0).contains(&percentage.approximate());
    is_sensible
        .then_some(percentage)
        .ok_or_else(|| "a markup lies between -100 and 1000 percent".to_owned())
}

impl SetMarkup {
    async fn run(self, shared: &Shared) -> Result<()> {
        let month = |text: &str| (text != "all").then(|| text.parse::<Month>()).transpose();
        let from = self
            .from
            .as_deref()
            .map(month)
            .transpose()
            .map_err(Error::misconfigured)?;
        let lake = shared.new_or_existing_lake().await?;
        warn_of_unknown(shared, &lake, [&self.account]).await?;
        lake.set_markup(&shared.org(), &self.account, self.percentage, from)
            .await?;
        let months = from
            .flatten()
            .map_or("in all months".to_owned(), |month| format!("from {month}"));
        say(printable(&format!(
            "{} has a markup of {}% {months}",
            self.account, self.percentage
        )));
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Forget {
    #[arg(value_name = "ACCOUNT")]
    account: Account,
    #[arg(value_name = "MONTH")]
    billing_month: Month,
}

impl Forget {
    async fn run(self, shared: &Shared) -> Result<()> {
        let (lake, org) = (shared.existing_lake(true).await?, shared.org());
        let bills = lake.bills(&org, |month| month == self.billing_month).await?.bills;
        let name = format!("bill of {} for {}", self.account, self.billing_month);
        let bill = bills.iter().find(|bill| bill.summary.account == self.account);
        lake.forget_bill(
            &org,
            bill.ok_or_else(|| Error::misconfigured(format!("there is no {name}")))?,
        )
        .await?;
        say(format!("Removed the {name}"));
        Ok(())
    }
}
