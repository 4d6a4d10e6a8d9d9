//! Errors as data: a kind that says what to do next, a stable code, what they concern, and their source.
//!
//! A message states the cause alone. Whoever shows it adds the advice that suits its reader.

use std::fmt::{self, Display};
use std::io;
use std::sync::Arc;

use serde::Serialize;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What the caller should do next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The input is at fault, so trying again gives the same answer.
    Rejected,
    /// The payload's cluster is not in the source registry yet.
    Unregistered,
    /// An option or a setting is wrong.
    Misconfigured,
    /// A store or server failed; the same work may succeed later.
    Unavailable,
    /// The local disk failed or is full; the same work may succeed later.
    Scratch,
    /// Something in the lake is unreadable, or the database refuses it, and a person has to look.
    Damaged,
    /// The work panicked, or nobody waits for it any more.
    Crashed,
}

/// What went wrong. Where a code has a subject, its comment says what that is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    InvalidInput,
    /// The subject is the limit, such as `max_days`.
    LimitExceeded,
    /// The labels of a day would make its summary too large.
    LabelsTooLong,
    HostNotAllowed,
    PriceListNotRead,
    /// The model is Koku's for a cloud account. The subject is its markup, in percent.
    CloudCostModel,
    /// Two files of one import have the same rows.
    BillFilesOverlap,
    /// Two scopes of one bill have the same lines.
    ScopesOverlap,
    BillWouldShrink,
    BillPartMissing,
    /// A date could have its day or its month first.
    AmbiguousDate,
    /// The payload's sender may not write its cluster.
    ClusterNotAllowed,
    SourceExists,
    NameTaken,
    /// The subject is the currency.
    NoExchangeRate,
    /// A month's check fails, and nobody has accepted that.
    MonthNotReady,
    /// The months that are closed do not allow it.
    MonthConflict,

    /// The subject, if there is one, is the cluster.
    ClusterNotRegistered,

    /// The subject, if there is one, is the setting.
    InvalidSetting,
    /// One of librdkafka's own settings is wrong.
    InvalidKafkaSetting,
    InvalidSourcesFile,
    /// The subject is the effective-usage rule that was asked for.
    RuleDiffers,
    SourceTaken,
    MarkupExists,
    NoCredentials,
    NoSuchTopic,
    NoConditionalWrites,
    /// A table of our name in Trino lies somewhere else.
    ForeignTable,

    ServiceFailed,
    Unreachable,
    /// Unreachable, or it speaks another protocol on that port.
    BrokerUnreachable,
    CertificateNotTrusted,
    SaslRefused,
    KeysRefused,
    PasswordRefused,
    NoSuchBucket,
    /// The store does not let these keys do that.
    AccessDenied,
    /// The database does not let this user do that.
    PrivilegeMissing,

    ScratchFailed,

    /// The subject, if there is one, is the object's key.
    DamagedObject,
    /// The subject is the piece's key.
    DamagedPiece,
    /// The subject is the summary's key.
    DamagedSummary,
    /// The lake's record of its format and rule is lost or unreadable.
    DamagedFormatRecord,
    /// The database refuses rows that the lake holds.
    RowsRefused,

    Crashed,
}

impl Code {
    pub fn kind(self) -> Kind {
        match self {
            Self::InvalidInput
            | Self::LimitExceeded
            | Self::LabelsTooLong
            | Self::HostNotAllowed
            | Self::PriceListNotRead
            | Self::CloudCostModel
            | Self::AmbiguousDate
            | Self::ClusterNotAllowed
            | Self::SourceExists
            | Self::BillFilesOverlap
            | Self::ScopesOverlap
            | Self::BillWouldShrink
            | Self::BillPartMissing
            | Self::NoExchangeRate
            | Self::MonthNotReady
            | Self::MonthConflict
            | Self::NameTaken => Kind::Rejected,
            Self::ClusterNotRegistered => Kind::Unregistered,
            Self::InvalidSetting
            | Self::InvalidKafkaSetting
            | Self::InvalidSourcesFile
            | Self::RuleDiffers
            | Self::SourceTaken
            | Self::MarkupExists
            | Self::NoCredentials
            | Self::NoSuchTopic
            | Self::NoConditionalWrites
            | Self::ForeignTable => Kind::Misconfigured,
            Self::ServiceFailed
            | Self::Unreachable
            | Self::BrokerUnreachable
            | Self::CertificateNotTrusted
            | Self::SaslRefused
            | Self::KeysRefused
            | Self::PasswordRefused
            | Self::NoSuchBucket
            | Self::AccessDenied
            | Self::PrivilegeMissing => Kind::Unavailable,
            Self::ScratchFailed => Kind::Scratch,
            Self::DamagedObject
            | Self::DamagedPiece
            | Self::DamagedSummary
            | Self::DamagedFormatRecord
            | Self::RowsRefused => Kind::Damaged,
            Self::Crashed => Kind::Crashed,
        }
    }

    /// Why a connection or a request failed, as far as the types of its causes tell.
    pub fn of_connection(failure: &(dyn std::error::Error + 'static)) -> Self {
        /// OpenSSL's `SSL_R_CERTIFICATE_VERIFY_FAILED`.
        const VERIFY_FAILED: i32 = 134;
        for cause in std::iter::successors(Some(failure), |cause| cause.source()) {
            if let Some(stack) = cause.downcast_ref::<openssl::error::ErrorStack>()
                && stack
                    .errors()
                    .iter()
                    .any(|error| error.reason_code() == VERIFY_FAILED)
            {
                return Self::CertificateNotTrusted;
            }
            let has_timed_out = cause.downcast_ref().is_some_and(reqwest::Error::is_timeout);
            if has_timed_out || cause.is::<io::Error>() {
                return Self::Unreachable;
            }
        }
        Self::ServiceFailed
    }
}

#[derive(Debug, Clone)]
pub struct Error {
    code: Code,
    message: String,
    subject: Option<String>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            subject: None,
            source: None,
        }
    }

    pub fn rejected(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidInput, message)
    }

    pub fn misconfigured(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidSetting, message)
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(Code::ServiceFailed, message)
    }

    pub fn crashed(message: impl Into<String>) -> Self {
        Self::new(Code::Crashed, message)
    }

    pub fn scratch(cause: impl Display) -> Self {
        Self::new(
            Code::ScratchFailed,
            format!("cannot use the scratch disk: {cause}"),
        )
    }

    /// A stored file that cannot be decoded, from code that does not know its key.
    pub fn unreadable(cause: impl Display) -> Self {
        Self::new(Code::DamagedObject, cause.to_string())
    }

    pub fn damaged(key: &str, cause: impl Display) -> Self {
        Self::unreadable(format!("the lake's object {key} is damaged: {cause}")).about(key)
    }

    pub fn with_code(self, code: Code) -> Self {
        Self { code, ..self }
    }

    /// Names the field, setting or object concerned.
    pub fn about(self, subject: impl Into<String>) -> Self {
        Self {
            subject: Some(subject.into()),
            ..self
        }
    }

    pub fn caused_by(self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self {
            source: Some(Arc::new(source)),
            ..self
        }
    }

    /// Says where it happened, in front of the message.
    pub fn within(self, place: impl Display) -> Self {
        Self {
            message: format!("{place}: {}", self.message),
            ..self
        }
    }

    /// Adds to the end of the message.
    pub fn followed_by(self, more: impl Display) -> Self {
        Self {
            message: format!("{}; {more}", self.message),
            ..self
        }
    }

    pub fn code(&self) -> Code {
        self.code
    }

    pub fn kind(&self) -> Kind {
        self.code.kind()
    }

    pub fn subject(&self) -> Option<&str> {
        self.subject.as_deref()
    }

    pub fn is_damage(&self) -> bool {
        self.kind() == Kind::Damaged
    }

    /// Whether the same work may succeed later, with nothing changed by a person.
    pub fn is_transient(&self) -> bool {
        matches!(self.kind(), Kind::Unavailable | Kind::Scratch)
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        let source = self.source.as_deref()?;
        Some(source)
    }
}
