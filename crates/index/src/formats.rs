//! Files that are not programs: which are worth mapping, and where their entries begin.

use kinglet_base::ProjectPath;
use kinglet_lang::{Definition, DefinitionKind, line_start};
use regex::Regex;
use std::sync::OnceLock;

/// A format of configuration, data or prose, whose entries are found with a regular expression.
pub struct FileFormat {
    /// The extensions, or first words of file names, that mean this format. They are in lower case.
    names: &'static [&'static str],
    kind: DefinitionKind,
    /// Matches the line that begins an entry. The first group that matches is the entry's name.
    heading_pattern: &'static str,
    heading_regex: OnceLock<Regex>,
}

/// The line at which an entry begins.
struct EntryHeading<'t> {
    offset: usize,
    name: &'t str,
}

static FORMATS: [FileFormat; 12] = [
    FileFormat::data(&["yaml", "yml"], r#"^["']?([\w./-]+)["']?:|^- (?:name|id): *["']?([\w./-]+)"#),
    FileFormat::data(&["json", "jsonc", "json5"], r#"^(?: {2}|\t)"([^"\n]+)" *:"#),
    FileFormat::data(
        &["toml", "ini", "cfg", "conf", "editorconfig", "pipfile", "flake8", "service"],
        r"^\[+([^\]\n]+)\]",
    ),
    FileFormat::data(&["properties", "env"], r"^(?:export )?([\w.-]+) *[=:]"),
    FileFormat::data(
        &["tf", "hcl", "tfvars"],
        r#"^(?:resource|data) +"[^"\n]+" +"([^"\n]+)"|^\w+ +"([^"\n]+)"|^(\w+) *\{"#,
    ),
    FileFormat::data(
        &["sql"],
        r#"(?i)^ *create +(?:or +replace +|unique +|temp\w* +|materialized +)*\w+ +(?:if +not +exists +)?(?:\w+\.)?["`\[]?(\w+)"#,
    ),
    FileFormat::data(
        &["html", "htm", "xml", "vue", "svelte", "jinja", "j2", "erb", "ejs", "hbs"],
        r#"^[^\n]*?\s(?:id|name)=["']([\w-]+)["']|^ *(?:export )?(?:async )?function +(\w+)"#,
    ),
    FileFormat::data(&["css", "scss", "less"], r"^[.#@]([\w-]+)[^\n]*\{"),
    FileFormat::data(&["makefile", "mk", "justfile"], r"^(\w[\w./-]*) *[:?+]?[:=]"),
    FileFormat::data(&["dockerfile", "containerfile"], r"(?i)^FROM +\S+(?: +AS +(\S+))?"),
    FileFormat::data(
        &[
            "proto",
            "graphql",
            "gql",
            "prisma",
            "gradle",
            "cmake",
            "requirements",
            "constraints",
            "mod",
            "gemfile",
            "procfile",
            "gitignore",
            "dockerignore",
            "nvmrc",
            "ps1",
            "bat",
        ],
        r"^(?:message|service|enum|type|input|interface|model|function) +([\w-]+)",
    ),
    FileFormat::prose(&["md", "mdx", "rst", "adoc", "txt", "readme"], r"^#+ +([^\n]{1,80})"),
];

impl FileFormat {
    const fn data(names: &'static [&'static str], heading_pattern: &'static str) -> Self {
        Self { names, kind: DefinitionKind::Entry, heading_pattern, heading_regex: OnceLock::new() }
    }

    const fn prose(names: &'static [&'static str], heading_pattern: &'static str) -> Self {
        Self { names, kind: DefinitionKind::Prose, heading_pattern, heading_regex: OnceLock::new() }
    }

    /// Recognises a file by its extension, or else by the first word of its name, as in `Dockerfile.dev`.
    pub fn of(path: &ProjectPath) -> Option<&'static Self> {
        let file_name = path.file_name().to_lowercase();
        let first_word = file_name.split(['.', '-', '_']).find(|word| !word.is_empty()).unwrap_or_default();
        let extension = path.extension();
        if extension == "txt" {
            // The name says more than this extension does: `requirements.txt` is not prose.
            Self::named(first_word).or_else(|| Self::named(&extension))
        } else {
            Self::named(&extension).or_else(|| Self::named(first_word))
        }
    }

    fn named(name: &str) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.names.contains(&name))
    }

    /// Lists the entries of `text`. Each runs from its heading to the next, and the text before the first heading
    /// is an entry without a name.
    pub fn outline(&self, text: &str) -> Vec<Definition> {
        let headings = self.headings(text);
        let mut entries = Vec::new();
        for (index, heading) in headings.iter().enumerate() {
            let end = headings.get(index + 1).map_or(text.len(), |next| next.offset);
            let body = text[heading.offset..end].trim_end();
            if body.contains(char::is_alphanumeric) {
                let span = heading.offset..heading.offset + body.len();
                entries.push(Definition {
                    kind: self.kind,
                    name: heading.name.to_owned(),
                    ..Definition::of_lines(span)
                });
            }
        }
        entries
    }

    /// Finds the headings in `text`, after a nameless one that stands for its start.
    fn headings<'t>(&self, text: &'t str) -> Vec<EntryHeading<'t>> {
        let regex = self
            .heading_regex
            .get_or_init(|| Regex::new(&format!("(?m){}", self.heading_pattern)).expect("the pattern is valid"));
        let mut headings = vec![EntryHeading { offset: 0, name: "" }];
        for captures in regex.captures_iter(text) {
            let name = captures.iter().skip(1).flatten().next().map_or("", |group| group.as_str().trim());
            headings.push(EntryHeading { offset: line_start(text, captures.get_match().start()), name });
        }
        headings
    }
}
