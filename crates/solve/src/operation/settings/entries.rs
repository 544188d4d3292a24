//! Lists the settings of a file: every key in configuration, and the constants and defaults in code.

use kinglet_base::ProjectPath;
use kinglet_lang::{Definition, DefinitionKind, Family, Language, Span, line_end, line_start};
use lazy_regex::{regex, regex_captures, regex_find, regex_is_match};

use super::scan::{Scanner, unquoted};
use crate::project::SourceFile;

/// Maps are read to this depth, so that no file can exhaust the stack.
const MAX_DEPTH: usize = 8;

/// How a file writes its settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Toml,
    Json,
    Yaml,
    /// Also a file of environment variables, which has no sections.
    Ini,
    Docker,
    Code,
    /// Lines with no keys, as in a requirements file.
    Plain,
}

/// A key with its value, or the heading of a section.
#[derive(Debug, Clone)]
pub struct Entry {
    /// The sections, owners and maps that hold the entry, and then its name.
    pub keys: Vec<String>,
    /// The offset of the key.
    pub start: usize,
    /// It is empty for a heading.
    pub value: Span,
}

impl Format {
    pub fn of(path: &ProjectPath) -> Self {
        let name = path.file_name().to_lowercase();
        match path.extension().as_str() {
            "toml" => Self::Toml,
            "json" | "jsonc" => Self::Json,
            "yml" | "yaml" => Self::Yaml,
            "ini" | "cfg" => Self::Ini,
            _ if Language::of_file(path).family() != Family::Other => Self::Code,
            _ if name.contains("dockerfile") => Self::Docker,
            _ if regex_is_match!(r"^\.(?:prettierrc|eslintrc|babelrc|nycrc)$", &name) => Self::Json,
            _ if regex_is_match!(r"^\.(?:flake8|coveragerc|pylintrc|editorconfig|env\.(?:example|sample))$", &name) => {
                Self::Ini
            }
            _ => Self::Plain,
        }
    }
}

impl Entry {
    pub fn name(&self) -> &str {
        self.keys.last().map_or("", String::as_str)
    }

    /// Returns the keys of what holds the entry.
    pub fn parent(&self) -> &[String] {
        &self.keys[..self.keys.len().saturating_sub(1)]
    }
}

pub fn scanner(source: &SourceFile, format: Format) -> Scanner<'_> {
    let has_slashes = format == Format::Json || (format == Format::Code && !source.language.is_python());
    Scanner { text: &source.text, comment: if has_slashes { "//" } else { "#" } }
}

/// Returns the offset of the bracket that opens a list or a map, past any wrapper such as `frozenset(` or `vec!`.
pub fn opening_bracket(text: &str, value: &Span) -> Option<usize> {
    let opening = regex_find!(
        r"^(?:(?:frozenset|set|new Set|Object\.freeze|\w+::from)\(|&|vec!|\[\]\w+|map\[\w+\]\w+)?[\[({]",
        &text[value.clone()]
    )?;
    Some(value.start + opening.len() - 1)
}

/// Returns the entries of a file. One that holds others comes before them.
pub fn entries(source: &SourceFile, format: Format) -> Vec<Entry> {
    let mut reader = Reader { scanner: scanner(source, format), entries: Vec::new() };
    match format {
        Format::Toml | Format::Ini => reader.read_sections(format),
        Format::Json => reader.add(Vec::new(), 0, reader.scanner.value(source.text.find('{').unwrap_or(0))),
        Format::Yaml => reader.read_yaml(),
        Format::Docker => reader.read_dockerfile(),
        Format::Code => {
            let definitions = source.definitions.iter().filter(|definition| !definition.is_test);
            definitions.for_each(|definition| reader.read_definition(definition));
        }
        Format::Plain => {}
    }
    reader.entries
}

/// Iterates over the lines in `span` that are neither blank nor comments, each without the white space around it.
pub fn content_lines(text: &str, span: Span) -> impl Iterator<Item = Span> {
    let lines = regex!(r"(?m)^[ \t]*([^\s#;].*?)(?:[ \t]+#.*)?[ \t]*$").captures_iter(&text[span.clone()]);
    lines.filter_map(|groups| groups.get(1)).map(move |line| span.start + line.start()..span.start + line.end())
}

fn with_key(keys: &[String], key: &str) -> Vec<String> {
    [keys, &[key.to_owned()]].concat()
}

fn dotted_keys(name: &str) -> Vec<String> {
    regex!(r#""[^"]*"|[^.\s]+"#).find_iter(name).map(|key| unquoted(key.as_str()).to_owned()).collect()
}

struct Reader<'t> {
    scanner: Scanner<'t>,
    entries: Vec<Entry>,
}

impl Reader<'_> {
    /// Adds an entry, and those inside it if its value is a map.
    fn add(&mut self, keys: Vec<String>, start: usize, value: Span) {
        let text = self.scanner.text;
        self.entries.push(Entry { keys: keys.clone(), start, value: value.clone() });
        if let Some(opening) = opening_bracket(text, &value).filter(|&opening| text[opening..].starts_with('{')) {
            self.add_pairs(&keys, opening);
        }
    }

    fn add_pairs(&mut self, keys: &[String], opening: usize) {
        let scanner = self.scanner;
        let Some((items, _)) = scanner.items(opening).filter(|_| keys.len() < MAX_DEPTH) else { return };
        for item in items {
            if let Some((key, value)) = scanner.pair(&item) {
                self.add(with_key(keys, key), item.start, value);
            }
        }
    }

    fn read_sections(&mut self, format: Format) {
        let text = self.scanner.text;
        let mut section = Vec::new();
        let mut read_up_to = 0;
        for line in content_lines(text, 0..text.len()) {
            let code = &text[line.clone()];
            if line.start < read_up_to {
                continue;
            }
            if let Some((_, name)) = regex_captures!(r"^\[+(.+?)\]+$", code) {
                section = dotted_keys(name);
                self.entries.push(Entry { keys: section.clone(), start: line.start, value: line.end..line.end });
            } else if let Some((head, name)) = regex_captures!(r#"^("[^"]*"|[\w.-]+)[ \t]*[=:][ \t]*"#, code) {
                let start = line.start + head.len();
                let value = match format {
                    Format::Toml => self.scanner.value(start),
                    _ => start..self.block_end(&line),
                };
                read_up_to = value.end;
                self.add([section.clone(), dotted_keys(name)].concat(), line.start, value);
            }
        }
    }

    fn read_yaml(&mut self) {
        let text = self.scanner.text;
        let mut holders: Vec<Entry> = Vec::new();
        for line in content_lines(text, 0..text.len()) {
            let code = &text[line.clone()];
            let Some((head, dash, name)) = regex_captures!(r#"^(- +)?("[^"]*"|[\w.-]+):(?: +|$)"#, code) else {
                continue;
            };
            holders.retain(|holder| holder.value.end > line.start);
            if holders.last().is_some_and(|holder| text[holder.value.clone()].starts_with(['|', '>'])) {
                continue;
            }
            let start = line.start + dash.len();
            let keys = with_key(holders.last().map_or(&[], |holder| &holder.keys), unquoted(name));
            let entry = Entry { keys, start, value: line.start + head.len()..self.block_end(&(start..line.end)) };
            self.entries.push(entry.clone());
            holders.push(entry);
        }
    }

    /// Returns the end of the lines that belong to the key on `line`: deeper ones, and a YAML list at its own depth.
    fn block_end(&self, line: &Span) -> usize {
        let text = self.scanner.text;
        let column = |span: &Span| span.start - line_start(text, span.start);
        let is_inside = |next: &Span| {
            column(next) > column(line) || (column(next) == column(line) && text[next.start..].starts_with("- "))
        };
        let following = content_lines(text, line_end(text, line.end)..text.len());
        following.take_while(is_inside).last().map_or(line.end, |last| last.end)
    }

    fn read_dockerfile(&mut self) {
        let pattern = regex!(r#"(?m)^(?:ENV|ARG) +(\w+)[= ]("[^"\n]*"|\S+)"#);
        for groups in pattern.captures_iter(self.scanner.text) {
            if let (Some(name), Some(value)) = (groups.get(1), groups.get(2)) {
                self.add(vec![name.as_str().to_owned()], name.start(), value.range());
            }
        }
    }

    fn read_definition(&mut self, definition: &Definition) {
        let code = &self.scanner.text[definition.span.clone()];
        let base = definition.span.start;
        let mut keys: Vec<_> = definition.owner.iter().cloned().collect();
        if definition.kind == DefinitionKind::Function {
            keys.push(definition.name.clone());
            self.read_function(&keys, definition);
        } else if let Some(call) = regex_find!(r"^(?:setuptools\.)?setup\(", code) {
            self.add_pairs(&["setup".to_owned()], base + call.len() - 1);
        } else if let Some(export) = regex_find!(r"^(?:export default|module\.exports =) \{", code) {
            self.add_pairs(&keys, base + export.len() - 1);
        } else if definition.kind == DefinitionKind::Value || regex_is_match!(r"^(?:const|var) \(", code) {
            self.read_assignments(&keys, definition.span.clone());
        }
    }

    fn read_assignments(&mut self, keys: &[String], span: Span) {
        let pattern = regex!(
            r"(?m)^[ \t]*(?:(?:pub\S*|export|const|static|let|var|readonly|private|public) )*(\w+)(?: *:[^=\n]+| +\w+)? *= *"
        );
        let mut read_up_to = 0;
        for groups in pattern.captures_iter(&self.scanner.text[span.clone()]) {
            let Some(name) = groups.get(1).filter(|name| span.start + name.start() >= read_up_to) else { continue };
            let value = self.scanner.value(span.start + groups.get_match().end());
            read_up_to = value.end;
            self.add(with_key(keys, name.as_str()), span.start + name.start(), value);
        }
    }

    /// Adds the defaults of a function's parameters, or the fields that Rust's `default` sets.
    fn read_function(&mut self, keys: &[String], function: &Definition) {
        let text = self.scanner.text;
        let code = &text[function.span.clone()];
        if let Some(head) = regex_find!(r"(?s)^.*?fn default\(\)[^{]*\{\s*\w+ \{", code) {
            return self.add_pairs(keys, function.span.start + head.len() - 1);
        }
        let name = code.find(&format!("{}(", function.name)).or_else(|| code.find(&function.name)).unwrap_or(0);
        let opening = code[name..].find('(').map(|distance| function.span.start + name + distance);
        let Some((parameters, _)) = opening.and_then(|opening| self.scanner.items(opening)) else { return };
        for parameter in parameters {
            if let Some((head, name)) = regex_captures!(r"^(\w+)\s*(?::[^=]+)?=\s*", &text[parameter.clone()]) {
                self.add(with_key(keys, name), parameter.start, parameter.start + head.len()..parameter.end);
            }
        }
    }
}
