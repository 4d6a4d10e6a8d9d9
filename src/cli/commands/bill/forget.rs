//! `bill forget`.

use crate::base::calendar::Month;
use crate::base::error::{Error, Result};
use crate::bills::Account;
use crate::cli::context::{Access, Context};
use crate::cli::output::say;
use crate::lake::operations::forget_bill;

#[derive(clap::Args)]
pub struct ForgetBill {
    #[arg(value_name = "ACCOUNT")]
    account: Account,
    #[arg(value_name = "MONTH")]
    billing_month: Month,
}

impl ForgetBill {
    pub async fn run(self, context: &Context) -> Result<()> {
        let lake = context.existing_lake(Access::Write).await?;
        let org = context.org();
        let name = format!("bill of {} for {}", self.account, self.billing_month);
        let bills = lake
            .reader
            .bills
            .of_months(&org, |month| month == self.billing_month)
            .await?
            .bills;
        let Some(bill) = bills.iter().find(|bill| bill.summary.account == self.account) else {
            return Err(Error::misconfigured(format!("there is no {name}")));
        };
        forget_bill(&lake, &org, bill).await?;
        say(format!("Removed the {name}"));
        Ok(())
    }
}
