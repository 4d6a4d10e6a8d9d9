//! The cloud providers, and the accounts that they bill.

use std::fmt;
use std::str::FromStr;

use uuid::Uuid;

use crate::base::ids::{OrgId, stored_as_text};
use crate::base::text::quoted;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Provider {
    #[default]
    Aws,
    Azure,
    Gcp,
}

impl Provider {
    pub const ALL: [Self; 3] = [Self::Aws, Self::Azure, Self::Gcp];

    pub fn name(self) -> &'static str {
        match self {
            Self::Aws => "aws",
            Self::Azure => "azure",
            Self::Gcp => "gcp",
        }
    }
}

/// Who is billed: an AWS payer account, an Azure subscription or a GCP billing account.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Account {
    pub provider: Provider,
    pub(super) id: String,
}

impl Account {
    /// Checks an id and gives it its one spelling, so that an account is not billed once for each.
    pub fn new(provider: Provider, id: &str) -> Result<Self, String> {
        if id.is_empty() || id.len() > 255 || id.contains(char::is_control) {
            return Err(format!(
                "the account {} must be 1 to 255 printable characters",
                quoted(id)
            ));
        }
        let is_formatted_number = id.contains(['.', '+', ',']) && id.replace(',', "").parse::<f64>().is_ok();
        if is_formatted_number {
            let advice = "as a spreadsheet does to long numbers; import the file as the provider wrote it";
            return Err(format!(
                "the account {} has been reformatted, {advice}",
                quoted(id)
            ));
        }
        let id = match provider {
            Provider::Aws if id.bytes().all(|byte| byte.is_ascii_digit()) => format!("{id:0>12}"),
            Provider::Azure => id.trim_start_matches("/subscriptions/").to_lowercase(),
            Provider::Aws | Provider::Gcp => id.to_owned(),
        };
        Ok(Self { provider, id })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// The source under which the account's lines are stored. It is never a cluster's, whose id has no `/`.
    pub fn source_uuid(&self, org: &OrgId) -> Uuid {
        Uuid::new_v5(
            &Uuid::NAMESPACE_URL,
            format!("ocp-usage:{org}/cloud/{self}").as_bytes(),
        )
    }
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.provider.name(), self.id)
    }
}

impl FromStr for Account {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, id) = text.split_once(':').unwrap_or_default();
        let provider = Provider::ALL
            .into_iter()
            .find(|provider| provider.name().eq_ignore_ascii_case(name));
        match provider {
            Some(provider) => Self::new(provider, id),
            None => Err(format!(
                "{} is not an account such as aws:ID, azure:ID or gcp:ID",
                quoted(text)
            )),
        }
    }
}

stored_as_text!(Account);
