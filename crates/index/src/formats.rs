//! Files that are not programs: which are worth mapping, and where their entries begin.

use kinglet_workspace::ProjectPath;
use regex::Regex;
use std::sync::OnceLock;

use kinglet_lang::{Definition, Kind, line_start};

pub struct Format {
    /// Extensions, or the first words of file names, in lower case.
    names: &'static str,
    kind: Kind,
    /// Its first group that matches is the entry's name.
    heading: &'static str,
    compiled: OnceLock<Regex>,
}

const fn entries(names: &'static str, heading: &'static str) -> Format {
    Format { names, kind: Kind::Entry, heading, compiled: OnceLock::new() }
}

static FORMATS: [Format; 12] = [
    entries("yaml yml", r#"^["']?([\w./-]+)["']?:|^- (?:name|id): *["']?([\w./-]+)"#),
    entries("json jsonc json5", r#"^(?: {2}|\t)"([^"\n]+)" *:"#),
    entries("toml ini cfg conf editorconfig pipfile flake8 service", r"^\[+([^\]\n]+)\]"),
    entries("properties env", r"^(?:export )?([\w.-]+) *[=:]"),
    entries("tf hcl tfvars", r#"^(?:resource|data) +"[^"\n]+" +"([^"\n]+)"|^\w+ +"([^"\n]+)"|^(\w+) *\{"#),
    entries(
        "sql",
        r#"(?i)^ *create +(?:or +replace +|unique +|temp\w* +|materialized +)*\w+ +(?:if +not +exists +)?(?:\w+\.)?["`\[]?(\w+)"#,
    ),
    entries(
        "html htm xml vue svelte jinja j2 erb ejs hbs",
        r#"^[^\n]*?\s(?:id|name)=["']([\w-]+)["']|^ *(?:export )?(?:async )?function +(\w+)"#,
    ),
    entries("css scss less", r"^[.#@]([\w-]+)[^\n]*\{"),
    entries("makefile mk justfile", r"^(\w[\w./-]*) *[:?+]?[:=]"),
    entries("dockerfile containerfile", r"(?i)^FROM +\S+(?: +AS +(\S+))?"),
    entries(
        "proto graphql gql prisma gradle cmake requirements constraints mod gemfile procfile gitignore dockerignore nvmrc ps1 bat",
        r"^(?:message|service|enum|type|input|interface|model|function) +([\w-]+)",
    ),
    Format {
        names: "md mdx rst adoc txt readme",
        kind: Kind::Prose,
        heading: r"^#+ +([^\n]{1,80})",
        compiled: OnceLock::new(),
    },
];

/// What people call these files.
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

pub fn nicknames(path: &ProjectPath) -> String {
    let path = path.as_str().to_lowercase();
    Vec::from_iter(NICKNAMES.into_iter().filter(|(part, _)| path.contains(part)).map(|(_, words)| words)).join(" ")
}

impl Format {
    pub fn of(path: &ProjectPath) -> Option<&'static Self> {
        let (name, extension) = (path.file_name().to_lowercase(), path.extension());
        let first_word = name.split(['.', '-', '_']).find(|word| !word.is_empty()).unwrap_or_default();
        let named = |word: &str| FORMATS.iter().find(|format| format.names.split(' ').any(|own| own == word));
        named(&extension).filter(|_| extension != "txt").or_else(|| named(first_word)).or_else(|| named(&extension))
    }

    /// Each runs from its heading to the next. What is before the first has no name.
    pub fn outline(&self, text: &str) -> Vec<Definition> {
        let heading =
            self.compiled.get_or_init(|| Regex::new(&format!("(?m){}", self.heading)).expect("the pattern is valid"));
        let headings = heading.captures_iter(text).map(|found| {
            let name = found.iter().skip(1).flatten().next().map_or("", |name| name.as_str().trim());
            (line_start(text, found.get_match().start()), name)
        });
        let starts = Vec::from_iter([(0, "")].into_iter().chain(headings).chain([(text.len(), "")]));
        let entries = starts.windows(2).filter_map(|pair| {
            let (start, name) = pair[0];
            let body = text[start..pair[1].0].trim_end();
            let entry = Definition {
                kind: self.kind,
                name: name.to_owned(),
                ..Definition::of_lines(start..start + body.len())
            };
            body.contains(char::is_alphanumeric).then_some(entry)
        });
        entries.collect()
    }
}
