//! The phases of a design, which are data in `data/phases.toml`.

use kinglet_base::wording::excerpt;
use kinglet_base::{Error, Result};
use serde::Deserialize;
use std::sync::LazyLock;

/// How much of an unknown name an error repeats.
const MAX_QUOTED_NAME_LEN: usize = 40;

/// One topic of a design, such as requirements or architecture.
#[derive(Deserialize, PartialEq, Eq)]
pub struct Phase {
    /// The word that stands for the phase in commands and stored files.
    pub id: String,
    /// The file in the project that holds its decision.
    pub file: String,
    /// The phase's name, as the user and the model see it.
    pub title: String,
    /// The part that the model plays in it, such as Product Manager.
    pub role: String,
    /// The label and the question of each item that a decision must answer.
    pub checklist: Vec<(String, String)>,
    /// Whether the web is searched before it is drafted.
    #[serde(default)]
    pub researches: bool,
    /// Whether the phase matters enough to get several drafts, if the settings allow that.
    #[serde(default)]
    pub is_critical: bool,
    /// The kind of item, such as an endpoint, that the phase lists and then designs one at a time, if any.
    pub unit: Option<Unit>,
}

/// A kind of item that a phase designs several of, such as an endpoint.
#[derive(Deserialize, PartialEq, Eq)]
pub struct Unit {
    /// The noun for one item, as used in prompts.
    pub name: String,
    /// The question that the model answers about each item.
    pub question: String,
}

#[derive(Deserialize)]
struct PhasesFile {
    phase: Vec<Phase>,
}

/// Every phase, in the order in which they are decided.
pub fn all() -> &'static [Phase] {
    static PHASES: LazyLock<PhasesFile> =
        LazyLock::new(|| toml::from_str(include_str!("../../data/phases.toml")).expect("the phases are valid"));
    &PHASES.phase
}

/// Finds a phase by its number, its id, or a part of its id or title that no other phase has.
pub fn named(name: &str) -> Result<&'static Phase> {
    let lower = name.to_lowercase();
    if let Some(exact) = all().iter().find(|phase| phase.id == lower || lower.parse() == Ok(phase.index() + 1)) {
        return Ok(exact);
    }
    let is_alike = |phase: &&Phase| format!("{} {}", phase.id, phase.title.to_lowercase()).contains(&lower);
    let alike: Vec<&Phase> = all().iter().filter(is_alike).collect();
    if let [only] = alike[..] {
        return Ok(only);
    }
    let ids: Vec<&str> = all().iter().map(|phase| phase.id.as_str()).collect();
    let name = excerpt(name, MAX_QUOTED_NAME_LEN);
    Err(Error::bad_usage(format!("\"{name}\" is not one phase; choose from {}", ids.join(", "))))
}

impl Phase {
    /// Its position among [`all`], from 0.
    pub fn index(&self) -> usize {
        all().iter().position(|phase| phase.id == self.id).unwrap_or(0)
    }

    /// Whether this is the review phase, whose text criticises the other decisions and does not count as one.
    pub fn is_review(&self) -> bool {
        self.id == "review"
    }

    /// Whether this is the phase whose decision becomes the project's instruction file.
    pub fn is_conventions(&self) -> bool {
        self.id == "conventions"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phase_is_found_by_its_number_or_a_part_of_its_name() {
        for (name, expected) in [
            ("3", Some("requirements")),
            ("Product", Some("product")),
            ("market", Some("competitors")),
            ("e", None),
            ("99", None),
        ] {
            assert_eq!(named(name).ok().map(|phase| phase.id.as_str()), expected, "{name}");
        }
    }
}
