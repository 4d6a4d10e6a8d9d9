//! The caller's own filters and exclusions.

use super::key::{Key, NO_VALUE};
use crate::base::wildcards::fits_wildcards;

/// What a value must be like.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Pattern {
    /// A whole value, in which `*` stands for any run of characters.
    Wildcard(String),
    /// A whole value, in which nothing is special.
    Equal(String),
    /// A part of the value, in lower case. Any value has the empty part.
    Part(String),
    AnyOf(Vec<Self>),
    AllOf(Vec<Self>),
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        Self::Wildcard(text.to_owned())
    }

    /// Matches the values that have `text` in them, in either case.
    pub fn containing(text: &str) -> Self {
        Self::Part(text.to_lowercase())
    }

    /// The one value that a wildcard pattern matches, if it has no `*`.
    pub fn exact(&self) -> Option<&str> {
        match self {
            Self::Wildcard(text) if !text.contains('*') => Some(text),
            _ => None,
        }
    }

    /// A missing value matches [`NO_VALUE`] alone, and no wildcard.
    pub fn matches(&self, value: Option<&str>) -> bool {
        self.matches_any_of(value.as_slice())
    }

    /// Whether it matches something that goes by all of these names. With none, the value is missing.
    fn matches_any_of(&self, names: &[&str]) -> bool {
        match self {
            Self::Wildcard(pattern) if names.is_empty() => pattern == NO_VALUE,
            Self::Wildcard(pattern) => names.iter().any(|name| fits_wildcards(pattern, name)),
            Self::Equal(text) => names.contains(&text.as_str()),
            Self::Part(part) => names.iter().any(|name| name.to_lowercase().contains(part)),
            Self::AnyOf(patterns) => patterns.iter().any(|pattern| pattern.matches_any_of(names)),
            Self::AllOf(patterns) => patterns.iter().all(|pattern| pattern.matches_any_of(names)),
        }
    }
}

/// What a query asks of one key's value.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Filter {
    /// The value must match one of these, if there are any.
    pub included: Vec<Pattern>,
    pub excluded: Vec<Pattern>,
}

impl Filter {
    pub fn only(pattern: Pattern) -> Self {
        Self {
            included: vec![pattern],
            excluded: Vec::new(),
        }
    }

    /// Narrows it to the values that match `pattern` too.
    pub fn require(&mut self, pattern: Pattern) {
        let before = std::mem::take(&mut self.included);
        self.included.push(if before.is_empty() {
            pattern
        } else {
            Pattern::AllOf(vec![Pattern::AnyOf(before), pattern])
        });
    }

    pub fn admits(&self, value: Option<&str>) -> bool {
        self.admits_any_of(value.as_slice())
    }

    /// Whether it admits something that goes by all of these names.
    pub fn admits_any_of(&self, names: &[&str]) -> bool {
        let matches = |pattern: &Pattern| pattern.matches_any_of(names);
        let is_included = self.included.is_empty() || self.included.iter().any(matches);
        is_included && !self.excluded.iter().any(matches)
    }
}

/// A row must pass all of them.
pub type Filters = std::collections::BTreeMap<Key, Filter>;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_the_whole_value_and_only_a_star_is_special() {
        for (pattern, value, expected) in [
            ("web", "web", true),
            ("web", "webhooks", false),
            ("web", "Web", false),
            ("web*", "web", true),
            ("*-prod", "shop-prod-2", false),
            ("a*a", "a", false),
            ("*a*b*", "xbxax", false),
            ("é*a**b*é", "éxaxbxé", true),
            ("w_b%", "webs", false),
            ("*", "", true),
        ] {
            assert_eq!(
                Pattern::new(pattern).matches(Some(value)),
                expected,
                "{pattern} {value}"
            );
        }
    }

    #[test]
    fn a_missing_value_is_matched_by_name_and_never_by_a_wildcard() {
        let patterns = |text| vec![Pattern::new(text)];
        let filter = |included, excluded| Filter { included, excluded };
        assert!(!filter(patterns("*"), Vec::new()).admits(None));
        assert!(filter(Vec::new(), patterns("*")).admits(None));
        assert!(filter(patterns("(none)"), Vec::new()).admits(None));
        assert!(!filter(patterns("a*"), patterns("ab")).admits(Some("ab")));
    }
}
