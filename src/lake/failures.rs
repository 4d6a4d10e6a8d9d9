//! Lasting failures, kept aside so that the rest of the work can go on.

use crate::base::error::{Error, Result};

/// An error lists this many failures, and counts the others.
const LISTED: usize = 10;

#[derive(Debug, Default)]
pub struct Failures(Vec<Error>);

impl Failures {
    pub fn add(&mut self, failure: Error) {
        // One damaged object fails each table that is made from it.
        let is_known = failure.is_damage()
            && failure.subject().is_some()
            && self.0.iter().any(|known| known.subject() == failure.subject());
        if !is_known {
            self.0.push(failure);
        }
    }

    /// Keeps a lasting failure and gives `None`. An outage is passed on, since nothing else would work either.
    pub fn set_aside<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(error) if error.is_transient() => Err(error),
            Err(error) => {
                self.add(error);
                Ok(None)
            }
        }
    }

    /// One error for them all, with the first one's code.
    pub fn into_result(self) -> Result<()> {
        let Some(first) = self.0.first() else {
            return Ok(());
        };
        if self.0.len() == 1 {
            return Err(first.clone());
        }
        let mut listed: Vec<String> = self.0.iter().take(LISTED).map(Error::to_string).collect();
        if self.0.len() > LISTED {
            listed.push(format!("and {} more", self.0.len() - LISTED));
        }
        let message = format!("{} failures: {}", self.0.len(), listed.join(". "));
        Err(Error::new(first.code(), message).caused_by(first.clone()))
    }
}
