//! `labels`: which label keys the summaries keep, and under which names.

use super::recomputed::{apply_change, current_settings};
use crate::base::error::Result;
use crate::base::text::printable;
use crate::cli::context::Context;
use crate::cli::output::{Exit, Output, say};
use crate::costing::summary::LabelRules;
use crate::lake::SettingsChange;

/// The operator turns these into `_`.
const REPLACED_IN_KEYS: [char; 3] = ['.', '/', '-'];

#[derive(clap::Subcommand)]
pub enum LabelsCommand {
    /// Keep only these keys, and those that a cost model prices
    Set {
        /// As stored, such as app_kubernetes_io_name
        #[arg(value_name = "KEY", required = true, value_parser = parse_key)]
        keys: Vec<String>,
        #[command(flatten)]
        output: Output,
    },
    /// Keep every key again
    Reset(Output),
    /// Rename the CHILD keys to PARENT; the first that a row has wins. No CHILD ends the mapping
    Map {
        #[arg(value_parser = parse_key)]
        parent: String,
        #[arg(value_name = "CHILD", value_parser = parse_key)]
        children: Vec<String>,
        #[command(flatten)]
        output: Output,
    },
    /// Show the kept keys and the mappings
    #[command(alias = "show")]
    List(Output),
}

fn parse_key(key: &str) -> Result<String, &'static str> {
    if key.is_empty() || key.contains(',') {
        return Err("give each key as an argument of its own");
    }
    Ok(key.to_owned())
}

impl LabelsCommand {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Set { keys, output } => {
                for key in keys.iter().filter(|key| key.contains(REPLACED_IN_KEYS)) {
                    tracing::warn!(
                        "the operator reports the key {key:?} as {:?}",
                        key.replace(REPLACED_IN_KEYS, "_")
                    );
                }
                let keys = Some(keys.into_iter().collect());
                apply_change(context, SettingsChange::Labels { keys }, output).await
            }
            Self::Reset(output) => apply_change(context, SettingsChange::Labels { keys: None }, output).await,
            Self::Map {
                parent,
                children,
                output,
            } => apply_change(context, SettingsChange::Mapping { parent, children }, output).await,
            Self::List(output) => {
                output.show(&current_settings(context).await?.labels, describe);
                Ok(0)
            }
        }
    }
}

fn describe(rules: &LabelRules) {
    if rules.keys.is_none() {
        say("Every key is kept.");
    }
    for key in rules.keys.iter().flatten() {
        say(printable(key));
    }
    for (parent, children) in &rules.mappings {
        say(printable(&format!("{parent} <- {}", children.join(", "))));
    }
}
