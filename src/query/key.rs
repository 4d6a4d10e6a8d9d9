//! What rows can be grouped and filtered by.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::base::json::name_of;
use crate::base::text::quoted;

/// How a missing value is shown, and how a filter asks for it.
pub const NO_VALUE: &str = "(none)";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    Project,
    Cluster,
    Node,
    Day,
    Month,
    /// Who owns the project in the day's month. A project with several owners is split among them.
    Team,
    CostCentre,
    Category,
    /// The name of the rate that a cost comes from, or else what kind of cost it is.
    Rate,
    /// A label of the workload, which has those of its namespace and node too.
    Label(String),
    /// A label of the namespace itself.
    NamespaceLabel(String),
    /// Only a breakdown can name one.
    Field(Field),
}

/// A further value of a row. Those of GPUs and machines need a breakdown of that subject.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Field {
    /// The category of a row that has one, and otherwise its project.
    ProjectOrCategory,
    /// `Pod`, `Storage` or `GPU`.
    DataSource,
    Claim,
    StorageClass,
    Vm,
    /// Vendor, model and node.
    GpuName,
    GpuVendor,
    GpuModel,
    GpuMode,
    GpuUuid,
    GpuMebibytes,
    GpuSlices,
    MigProfile,
    MigInstance,
    MigSlices,
}

impl Key {
    pub fn is_time(&self) -> bool {
        matches!(self, Self::Day | Self::Month)
    }

    pub(super) fn is_owner(&self) -> bool {
        matches!(self, Self::Team | Self::CostCentre)
    }

    pub fn label(&self) -> Option<&str> {
        match self {
            Self::Label(label) | Self::NamespaceLabel(label) => Some(label),
            Self::Project
            | Self::Cluster
            | Self::Node
            | Self::Day
            | Self::Month
            | Self::Team
            | Self::CostCentre
            | Self::Category
            | Self::Rate
            | Self::Field(_) => None,
        }
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (text, text.split_once(':')) {
            ("project", _) => Ok(Self::Project),
            ("cluster", _) => Ok(Self::Cluster),
            ("node", _) => Ok(Self::Node),
            ("day", _) => Ok(Self::Day),
            ("month", _) => Ok(Self::Month),
            ("team", _) => Ok(Self::Team),
            ("cost-centre" | "cost-center" | "cost_centre" | "cost_center", _) => Ok(Self::CostCentre),
            ("category", _) => Ok(Self::Category),
            ("rate", _) => Ok(Self::Rate),
            (_, Some(("label", label))) if !label.is_empty() => Ok(Self::Label(label.to_owned())),
            (_, Some(("namespace-label", label))) if !label.is_empty() => {
                Ok(Self::NamespaceLabel(label.to_owned()))
            }
            _ => Err(format!(
                "{} is not project, cluster, node, day, month, team, cost-centre, category, rate, label:KEY or namespace-label:KEY",
                quoted(text)
            )),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Project => f.write_str("project"),
            Self::Cluster => f.write_str("cluster"),
            Self::Node => f.write_str("node"),
            Self::Day => f.write_str("day"),
            Self::Month => f.write_str("month"),
            Self::Team => f.write_str("team"),
            Self::CostCentre => f.write_str("cost-centre"),
            Self::Category => f.write_str("category"),
            Self::Rate => f.write_str("rate"),
            Self::Label(label) => write!(f, "label:{label}"),
            Self::NamespaceLabel(label) => write!(f, "namespace-label:{label}"),
            Self::Field(field) => f.write_str(&name_of(field)),
        }
    }
}

pub fn join_keys(keys: &[Key], separator: &str) -> String {
    let names: Vec<String> = keys.iter().map(Key::to_string).collect();
    names.join(separator)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_reads_back_as_it_prints() {
        for text in
            "project node cluster day month team cost-centre category rate label:a:b namespace-label:a"
                .split(' ')
        {
            assert_eq!(text.parse::<Key>().unwrap().to_string(), text);
        }
        for text in ["", "label:", "label", "namespace-label:", "Project"] {
            assert!(text.parse::<Key>().is_err(), "{text}");
        }
    }
}
