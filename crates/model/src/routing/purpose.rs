//! Judges how demanding a request is, and from that the order in which the tiers are tried.

use super::{Route, Tier};

/// A message that has a word beginning with one of these is hard.
const HARD_TOPICS: [&str; 10] = [
    "refactor",
    "architect",
    "design pattern",
    "debug",
    "fix bug",
    "optimi",
    "performance",
    "security",
    "migrat",
    "redesign",
];
/// A message that has a word beginning with one of these is hard if it also has one of the [`BROAD_SCOPE_WORDS`].
const TASK_STEMS: [&str; 7] = ["implement", "create", "build", "analy", "explain", "review", "why"];
/// These whole words show that a task covers much ground.
const BROAD_SCOPE_WORDS: [&str; 9] =
    ["multiple", "across", "entire", "full", "complete", "all", "complex", "system", "integration"];
/// A message with more bytes than this is hard, whatever it says.
const LONG_MESSAGE_BYTES: usize = 300;
/// A message with more lines than this is hard, whatever it says.
const LONG_MESSAGE_LINES: usize = 5;

/// What a request is for, which decides the tier that is tried first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The request is an ordinary one, for which speed matters most.
    Fast,
    /// The request is a hard one, which deserves the best model.
    Smart,
    /// The request is for side work, which the user did not ask for directly, such as summaries and samples.
    Side,
}

impl Purpose {
    /// Judges whether a user's message is hard. Length counts in any language; the English keywords only add to it.
    pub fn of(message: &str) -> Self {
        let is_long = message.len() > LONG_MESSAGE_BYTES || message.lines().count() > LONG_MESSAGE_LINES;
        if is_long || has_hard_keywords(message) { Self::Smart } else { Self::Fast }
    }

    /// Returns the indexes of the routes to try, best first. Side work stays in the cheapest tier there is.
    pub fn order(self, routes: &[Route]) -> Vec<usize> {
        let cheapest = routes.iter().map(|route| route.tier).min().unwrap_or_default();
        let tiers: &[Tier] = match self {
            Self::Smart => &[Tier::Smart, Tier::Fast, Tier::Lite],
            Self::Fast => &[Tier::Fast, Tier::Lite, Tier::Smart],
            Self::Side => &[cheapest],
        };
        let mut indexes = Vec::new();
        for &tier in tiers {
            indexes.extend((0..routes.len()).filter(|&index| routes[index].tier == tier));
        }
        indexes
    }
}

fn has_hard_keywords(message: &str) -> bool {
    let words = message.to_lowercase().replace(|character: char| !character.is_alphanumeric(), " ");
    // With a space on each side of every word, a space in a search marks a word's boundary.
    let padded = format!(" {words} ");
    let has_stem = |stems: &[&str]| stems.iter().any(|stem| padded.contains(&format!(" {stem}")));
    let has_broad_scope = BROAD_SCOPE_WORDS.iter().any(|word| padded.contains(&format!(" {word} ")));
    has_stem(&HARD_TOPICS) || (has_stem(&TASK_STEMS) && has_broad_scope)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_or_hard_messages_go_to_the_smart_tier() {
        for (message, expected) in [
            ("what is 2 + 2?", Purpose::Fast),
            ("explain this small call", Purpose::Fast),
            ("Explain the entire module", Purpose::Smart),
            ("Refactoring plan?", Purpose::Smart),
            (&"почему ".repeat(30), Purpose::Smart),
        ] {
            assert_eq!(Purpose::of(message), expected, "{message}");
        }
    }
}
