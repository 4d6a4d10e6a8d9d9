//! The private certificate authorities that every client trusts beside the system's.

use std::fmt;

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";

/// Each entry is one certificate in PEM form that is known to parse.
#[derive(Clone, Default)]
pub struct CaBundle(Vec<String>);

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
        Ok(Self(certificates))
    }

    /// Both bundles together.
    pub fn and(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// One PEM bundle, for a client that cannot add to the system's certificates.
    pub fn with_those_of_the_system(&self) -> String {
        let bundle = openssl_probe::probe()
            .cert_file
            .and_then(|path| Self::from_file(path.to_str()?).ok());
        self.clone().and(bundle.unwrap_or_default()).0.concat()
    }

    /// The certificates, as the type that `parse` makes of one in PEM form.
    pub fn certificates<T, E>(&self, parse: impl Fn(&[u8]) -> Result<T, E>) -> Result<Vec<T>, E> {
        self.0.iter().map(|pem| parse(pem.as_bytes())).collect()
    }
}

impl fmt::Debug for CaBundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} private certificates", self.0.len())
    }
}
