//! The options that narrow a command to a cluster or to some days.

use crate::base::calendar::Day;
use crate::base::ids::ClusterId;

#[derive(clap::Args)]
pub struct SelectionOptions {
    /// Only this cluster
    #[arg(long, value_name = "ID")]
    pub cluster: Option<ClusterId>,
    /// Only days from this one on
    #[arg(long, value_name = "YYYY-MM-DD")]
    pub from: Option<Day>,
    /// Only days up to and including this one
    #[arg(long, value_name = "YYYY-MM-DD")]
    pub to: Option<Day>,
}
