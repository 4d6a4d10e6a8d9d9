//! The private certificate authorities that every client trusts beside the system's.

use std::fmt;

use super::text::printable;

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";

#[derive(Clone, Default)]
pub struct CaBundle {
    /// Each is one certificate in PEM form that is known to parse.
    pems: Vec<String>,
    inherited: Vec<InheritedFile>,
}

/// A file of certificates that a variable names for other programs too.
///
/// It often holds all the system's, so it is read only when a client needs it.
#[derive(Clone)]
pub struct InheritedFile {
    pub variable: &'static str,
    pub path: String,
}

impl CaBundle {
    pub fn from_file(path: &str) -> Result<Self, String> {
        Self::from_pem(&std::fs::read_to_string(path).map_err(|cause| format!("cannot read it: {cause}"))?)
    }

    /// Reads every certificate in the text, and fails if one is damaged or there is none.
    pub fn from_pem(text: &str) -> Result<Self, String> {
        let mut certificates = Vec::new();
        for (index, rest) in text.split(BEGIN).skip(1).enumerate() {
            let pem = format!("{BEGIN}{}{END}\n", rest.split(END).next().unwrap_or_default());
            native_tls::Certificate::from_pem(pem.as_bytes())
                .map_err(|_| format!("its certificate number {} is damaged", index + 1))?;
            certificates.push(pem);
        }
        if certificates.is_empty() {
            return Err(format!("it holds no certificate; expected {BEGIN}"));
        }
        Ok(Self {
            pems: certificates,
            inherited: Vec::new(),
        })
    }

    pub fn inheriting(mut self, files: &[InheritedFile]) -> Self {
        self.inherited.extend_from_slice(files);
        self
    }

    /// Both bundles together.
    pub fn and(mut self, more: Self) -> Self {
        self.pems.extend(more.pems);
        self.inheriting(&more.inherited)
    }

    pub fn is_empty(&self) -> bool {
        self.pems.is_empty() && self.inherited.is_empty()
    }

    /// One PEM bundle, for a client that cannot add to the system's certificates.
    pub fn with_those_of_the_system(&self) -> String {
        let bundle = openssl_probe::probe()
            .cert_file
            .and_then(|path| Self::from_file(path.to_str()?).ok());
        self.clone().and(bundle.unwrap_or_default()).all_pems().concat()
    }

    /// The certificates, as the type that `parse` makes of one in PEM form.
    pub fn certificates<T, E>(&self, parse: impl Fn(&[u8]) -> Result<T, E>) -> Result<Vec<T>, E> {
        self.all_pems().iter().map(|pem| parse(pem.as_bytes())).collect()
    }

    /// Reads the inherited files. One that is unusable is left out, since we may not need it at all.
    fn all_pems(&self) -> Vec<String> {
        let mut pems = self.pems.clone();
        for InheritedFile { variable, path } in &self.inherited {
            match Self::from_file(path) {
                Ok(bundle) => pems.extend(bundle.pems),
                Err(cause) => tracing::warn!("{variable} is ignored: {}: {cause}", printable(path)),
            }
        }
        pems
    }
}

impl fmt::Debug for CaBundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} private certificates", self.pems.len())
    }
}
