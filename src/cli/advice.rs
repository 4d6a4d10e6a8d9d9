//! What an error means for someone at the command line.

use crate::base::error::{Code, Error, Kind};

pub fn exit_code(error: &Error) -> u8 {
    match error.kind() {
        Kind::Rejected | Kind::Unregistered | Kind::Damaged | Kind::Crashed => 1,
        Kind::Misconfigured => 2,
        Kind::Unavailable | Kind::Scratch => 3,
    }
}

/// The error's message, with the option or the command that would help.
pub fn explain(error: &Error) -> String {
    let subject = error.subject().unwrap_or_default();
    let option = format!("--{}", subject.replace('_', "-"));
    match error.code() {
        Code::LimitExceeded => format!("{error} ({option})"),
        Code::LabelsTooLong => format!("{error}; `ocp-usage labels set KEY...` leaves out all other keys"),
        Code::AmbiguousDate => format!("{error}; pass --date-order day-first or --date-order month-first"),
        Code::HostNotAllowed => format!("{error} by --download-host"),
        Code::CloudCostModel => format!("{error}; `ocp-usage bill markup ACCOUNT {subject}` sets it"),
        Code::ClusterNotRegistered if !subject.is_empty() => {
            format!("{error}; register it, then run `ocp-usage retry`")
        }
        Code::InvalidSetting if !subject.is_empty() => format!("{option}: {error}"),
        Code::InvalidKafkaSetting => format!("--kafka {error}"),
        Code::InvalidSourcesFile => format!("--sources-file {error}"),
        Code::RuleDiffers => format!("{error}; `ocp-usage rebuild --effective-usage {subject}` changes it"),
        Code::SourceTaken => format!("{error}; `ocp-usage forget --source` frees the cluster"),
        Code::SourceExists => format!("{error}; `ocp-usage source rename` changes that"),
        Code::MarkupExists => {
            format!("{error}; --from MONTH leaves earlier months as they are, and --from all reprices them")
        }
        Code::NoExchangeRate => format!("{error}; `ocp-usage chargeback set FILE` sets one"),
        Code::MonthNotReady => format!("{error}; --accept REASON closes it all the same"),
        Code::BillFilesOverlap => {
            format!("{error}; import only the latest issue, or pass --force if they are parts of one")
        }
        Code::ScopesOverlap => format!(
            "{error}; import it under the stored scope, or `ocp-usage bill forget` that one, or pass --force"
        ),
        Code::BillWouldShrink => format!(
            "{error}; give all the files of the month, or pass --scope NAME to add them beside it, \
             --month to import only another month, or --force to replace it"
        ),
        Code::BillPartMissing => format!("{error}; give all the parts, or pass --force"),
        Code::NoCredentials => format!(
            "{error}: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or pass --s3-instance-credentials"
        ),
        Code::ForeignTable => format!("{error}; drop it, or choose another --trino-schema-prefix"),
        Code::DamagedFormatRecord => format!(
            "{error}; a command that writes restores it from the tables, or else from --effective-usage"
        ),
        Code::DamagedSummary => format!("{error}; `ocp-usage summarize` writes it again"),
        _ => error.to_string(),
    }
}

/// What to change when a service fails like this, if the code tells.
pub fn fix_for(error: &Error) -> Option<&'static str> {
    Some(match error.code() {
        Code::CertificateNotTrusted => {
            "name the authority that signed its certificate in --ca-file, and use a host name that the certificate has"
        }
        Code::SaslRefused => {
            "check --kafka-username, --kafka-password, --kafka-mechanism and --kafka-protocol"
        }
        Code::NoSuchTopic => {
            "create the topic or grant access to it, or correct its name; --no-replies needs no validation topic"
        }
        Code::NoConditionalWrites => {
            "use a store that honours If-None-Match, or change settings one at a time"
        }
        Code::KeysRefused => "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION",
        Code::NoSuchBucket => "create the bucket, or correct its name",
        Code::AccessDenied => "allow these keys to list, get, put and delete objects there",
        Code::PasswordRefused => "check the user and password in its URL",
        Code::PrivilegeMissing => "grant this user the right that the message names",
        Code::Unreachable => "check its host and port, and that the network lets us reach it",
        Code::BrokerUnreachable => {
            "check its host and port, that the network lets us reach it, and that --kafka-protocol is what the port speaks"
        }
        _ => return None,
    })
}
