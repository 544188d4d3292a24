//! What people call well-known files, so that a request about "the CI pipeline" finds `.github/workflows/`.

use kinglet_base::ProjectPath;

/// Pairs a part of a path, in lower case, with the words that people use for such a file.
const NICKNAMES: [(&str, &str); 9] = [
    ("dockerfile", "docker image container"),
    ("compose.y", "docker container"),
    (".github/workflows/", "ci pipeline action"),
    (".gitlab-ci", "pipeline"),
    ("package.json", "npm node dependency"),
    ("pyproject.toml", "pip package dependency"),
    ("requirements", "pip package dependency"),
    ("cargo.toml", "crate dependency"),
    ("readme", "documentation docs"),
];

/// Returns the words that people use for the file at `path`, separated by spaces. Most files have none.
pub fn nicknames(path: &ProjectPath) -> String {
    let path = path.as_str().to_lowercase();
    let matching = NICKNAMES.into_iter().filter(|(part, _)| path.contains(part));
    matching.map(|(_, words)| words).collect::<Vec<_>>().join(" ")
}
