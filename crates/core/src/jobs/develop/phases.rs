use serde::Deserialize;
use std::sync::LazyLock;

use crate::stop::Stop;
use crate::wording::opening;

#[derive(Deserialize, PartialEq, Eq)]
pub struct Phase {
    pub id: String,
    pub file: String,
    pub title: String,
    pub role: String,
    /// Each item's label and question.
    pub checklist: Vec<(String, String)>,
    #[serde(default)]
    pub researches: bool,
    #[serde(default)]
    pub is_critical: bool,
    pub unit: Option<Unit>,
}

#[derive(Deserialize, PartialEq, Eq)]
pub struct Unit {
    pub name: String,
    pub question: String,
}

#[derive(Deserialize)]
struct Phases {
    phase: Vec<Phase>,
}

pub fn all() -> &'static [Phase] {
    static PHASES: LazyLock<Phases> =
        LazyLock::new(|| toml::from_str(include_str!("../../../data/phases.toml")).expect("the phases are valid"));
    &PHASES.phase
}

/// By its number, its id, or a part of that or of its title that no other has.
pub fn named(name: &str) -> Result<&'static Phase, Stop> {
    let lower = name.to_lowercase();
    let exact = all().iter().find(|phase| phase.id == lower || lower.parse() == Ok(phase.index() + 1));
    let alike =
        Vec::from_iter(all().iter().filter(|it| format!("{} {}", it.id, it.title.to_lowercase()).contains(&lower)));
    exact.or(alike.first().copied().filter(|_| alike.len() == 1)).ok_or_else(|| {
        let ids = Vec::from_iter(all().iter().map(|phase| phase.id.as_str())).join(", ");
        Stop::bad_usage(format!("\"{}\" is not one phase; choose from {ids}", opening(name, 40)))
    })
}

impl Phase {
    pub fn index(&self) -> usize {
        all().iter().position(|phase| phase.id == self.id).unwrap_or(0)
    }

    /// It criticises the decisions, and is none itself.
    pub fn is_review(&self) -> bool {
        self.id == "review"
    }

    pub fn is_conventions(&self) -> bool {
        self.id == "conventions"
    }
}
