//! The scripts, agents and teams that come with Kinglet.

macro_rules! with_texts {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("../../data/automation/", $path)))),*] };
}

const FILES: &[(&str, &str)] = with_texts![
    "agent.txt",
    "profiles.txt",
    "agents/ask.txt",
    "agents/advance.txt",
    "agents/planning.txt",
    "agents/fill.txt",
    "scripts/team-tree-worker.txt",
    "scripts/team-search-worker.txt",
    "scripts/team-map-worker.txt",
    "scripts/team-summarize.txt",
    "scripts/SQLiteSchema.txt",
    "teams/code-analysis.yaml",
];

pub(super) fn paths() -> impl Iterator<Item = &'static str> {
    FILES.iter().map(|(path, _)| *path)
}

/// Returns a built-in file's text, or nothing if there is no such file.
pub(super) fn text(path: &str) -> &'static str {
    FILES.iter().find(|(known, _)| *known == path).map_or("", |(_, text)| text)
}
