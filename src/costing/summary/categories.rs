//! Groups of namespaces.

use serde::{Deserialize, Serialize};

use super::PLATFORM_UNALLOCATED;

/// The id of the built-in category, whose cost is shared out as overhead.
pub const PLATFORM: i32 = 1;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Category {
    pub id: i32,
    pub name: String,
    /// As in SQL's LIKE: `%` is any run of characters and `_` any one.
    pub patterns: Vec<String>,
}

/// In order of id.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Categories(pub Vec<Category>);

impl Default for Categories {
    fn default() -> Self {
        let patterns = ["openshift-%", "kube-%", "openshift", PLATFORM_UNALLOCATED]
            .map(str::to_owned)
            .into();
        Self(vec![Category {
            id: PLATFORM,
            name: "Platform".to_owned(),
            patterns,
        }])
    }
}

impl Categories {
    /// Replaces the user's patterns of a category, which keeps its id for good. Built-in patterns stay.
    pub fn set(&mut self, name: &str, patterns: &[String]) {
        let built_in = Self::default()
            .0
            .into_iter()
            .filter(|category| category.name == name);
        let patterns = built_in
            .flat_map(|category| category.patterns)
            .chain(patterns.iter().cloned())
            .collect();
        match self.0.iter_mut().find(|category| category.name == name) {
            Some(category) => category.patterns = patterns,
            None => self.0.push(Category {
                id: self.0.len() as i32 + 1,
                name: name.to_owned(),
                patterns,
            }),
        }
    }

    /// Of several that match, the one with the greatest id.
    pub fn of(&self, namespace: &str) -> Option<i32> {
        let matching = self.0.iter().rfind(|category| {
            category
                .patterns
                .iter()
                .any(|pattern| is_like(namespace, pattern))
        });
        matching.map(|category| category.id)
    }
}

fn is_like(text: &str, pattern: &str) -> bool {
    let (mut text, mut pattern) = (text.chars(), pattern.chars());
    // Where to resume if the last `%` has to take one more character.
    let mut wildcard = None;
    loop {
        match (pattern.next(), text.clone().next()) {
            (Some('%'), _) => wildcard = Some((pattern.clone(), text.clone())),
            (None, None) => return true,
            (Some(wanted), Some(found)) if wanted == '_' || wanted == found => drop(text.next()),
            _ => {
                let Some((after, rest)) = &mut wildcard else {
                    return false;
                };
                if rest.next().is_none() {
                    return false;
                }
                (pattern, text) = (after.clone(), rest.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::is_like;

    #[test]
    fn a_pattern_matches_the_whole_name() {
        for (text, pattern, matches) in [
            ("kube-", "kube-%", true),
            ("my-kube-x", "kube-%", false),
            ("aab", "%ab", true),
            ("aéb", "a_b", true),
            ("ab", "a_b", false),
            ("abx", "%b", false),
            ("Kube", "kube", false),
        ] {
            assert_eq!(is_like(text, pattern), matches, "{text} {pattern}");
        }
    }
}
