//! What an import statement brings into a file.

use crate::{Family, Span, Syntax, WordKind, words};

const DEEPEST_GROUP: usize = 16;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Import {
    /// With `/` between its parts. One that begins with a dot starts from the importing file's folder.
    pub module: String,
    /// Empty for the module itself.
    pub name: String,
    /// What the file calls it; `*` for all of the module's names.
    pub local: String,
}

impl Import {
    fn new(module: &str, name: &str, local: &str) -> Self {
        Self { module: module.to_owned(), name: name.to_owned(), local: local.to_owned() }
    }
}

impl Syntax<'_> {
    /// Each statement, with what it brings in.
    pub fn imports(&self) -> Vec<(Span, Vec<Import>)> {
        self.mentions_and_imports().1.into_iter().map(|span| (span.clone(), self.read_import(&span))).collect()
    }

    /// What the import statement at `span` brings in.
    pub fn read_import(&self, span: &Span) -> Vec<Import> {
        let mark = if self.language.is_python() { "#" } else { " //" };
        let lines = self.text.get(span.clone()).unwrap_or_default().lines();
        let code = Vec::from_iter(lines.map(|line| line.split(mark).next().unwrap_or(line))).join(" ");
        let found = match self.language.family() {
            Family::Python => Some(python(&code)),
            Family::Script => script(&code),
            Family::Rust => Some(rust(&code)),
            Family::Go => quoted(&code).map(|(alias, module)| {
                let local = Some(alias.trim()).filter(|alias| !alias.is_empty()).unwrap_or(last_part(module));
                vec![Import::new(module, "", if local == "." { "*" } else { local })]
            }),
            Family::Java => code.trim_end_matches([';', ' ']).rsplit(' ').next().map(|path| {
                let path = path.replace('.', "/");
                vec![Import::new(path.trim_end_matches("/*"), "", last_part(&path))]
            }),
            Family::C => quoted(&code).map(|(_, file)| vec![Import::new(file, "", "*")]),
            Family::Other => None,
        };
        let is_plain =
            |it: &Import| [&it.module, &it.name, &it.local].iter().all(|part| !part.contains(char::is_control));
        found.unwrap_or_default().into_iter().filter(is_plain).collect()
    }
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// What comes before the first string, and the string.
fn quoted(code: &str) -> Option<(&str, &str)> {
    let found = words(code).find(|word| word.kind == WordKind::Quoted)?;
    Some((&code[..found.span.start], found.text.trim_matches(['"', '\''])))
}

/// The name and the local name of each of `a, b as c, d: e`.
fn items(list: &str) -> impl Iterator<Item = (&str, &str)> {
    list.split(',').filter_map(|item| {
        let parts = item.split(|c: char| c.is_whitespace() || "():\\".contains(c));
        let mut parts = parts.filter(|part| !part.is_empty() && *part != "type");
        let name = parts.next()?;
        Some((name, parts.next_back().unwrap_or(name)))
    })
}

fn python(code: &str) -> Vec<Import> {
    let Some((from, list)) = code.strip_prefix("from").and_then(|rest| rest.split_once(" import")) else {
        let list = code.trim_start_matches("import");
        return items(list).map(|(module, local)| Import::new(&module.replace('.', "/"), "", local)).collect();
    };
    let (from, path) = (from.trim(), from.trim().trim_start_matches('.'));
    let start = match from.len() - path.len() {
        0 => String::new(),
        dots => format!("./{}", "../".repeat(dots - 1)),
    };
    let module = start + &path.replace('.', "/");
    items(list).map(|(name, local)| Import::new(&module, name.trim_matches('*'), local)).collect()
}

fn script(code: &str) -> Option<Vec<Import>> {
    let (clause, module) = quoted(code)?;
    let clause = clause.split('=').next()?.trim_end().trim_end_matches("from");
    let clause = clause.strip_prefix("import").or(clause.strip_prefix("export")).unwrap_or(clause);
    let (whole, named) = clause.split_once('{').unwrap_or((clause, ""));
    let named = items(named.split('}').next()?)
        .map(|(name, local)| Import::new(module, if name == "default" { "" } else { name }, local));
    Some(items(whole).map(|(_, local)| Import::new(module, "", local)).chain(named).collect())
}

fn rust(code: &str) -> Vec<Import> {
    let (mut found, mut path, mut groups, mut alias) = (Vec::new(), Vec::<&str>::new(), vec![0], None);
    let mut parts = words(code).map(|word| word.text).skip_while(|word| *word != "use").skip(1);
    while let Some(part) = parts.next().filter(|_| groups.len() < DEEPEST_GROUP) {
        match part {
            "::" => {}
            "as" => alias = parts.next(),
            "{" => groups.push(path.len()),
            "," | "}" | ";" => {
                let shared = groups.last().copied().unwrap_or(0);
                if path.len() > shared {
                    let own = path.strip_suffix(&["self"]).unwrap_or(&path);
                    found.extend(own.split_last().map(|(name, module)| match module {
                        [] => Import::new(name, "", alias.unwrap_or(name)),
                        _ => Import::new(&module.join("/"), name.trim_matches('*'), alias.unwrap_or(name)),
                    }));
                }
                groups.truncate(groups.len().saturating_sub(usize::from(part == "}")));
                path.truncate(groups.last().copied().unwrap_or(0));
                alias = None;
            }
            name => path.push(name),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use crate::{Language, Syntax};

    #[test]
    fn each_language_says_what_it_imports() {
        for (extension, code, expected) in [
            (
                "py",
                "import a.b as c, d\nfrom ..x.y import (e,  # why\n  f as g)\nfrom . import *",
                "a/b::c d::d ./../x/y:e:e ./../x/y:f:g ./::*",
            ),
            ("ts", "import d, { type A, b as c } from './m';\nexport * from \"n\";", "./m::d ./m:A:A ./m:b:c n::*"),
            ("js", "const { a, b: c } = require('../m'), fs = require('fs');", "../m:a:a ../m:b:c fs::fs"),
            (
                "rs",
                "pub use crate::a::{self, b::{C, D as E}, f::*};",
                "crate:a:a crate/a/b:C:C crate/a/b:D:E crate/a/f::*",
            ),
            ("go", "package p\nimport (\n\t\"x.io/a/b\"\n\tq \"c\"\n)\n", "x.io/a/b::b c::q"),
            ("java", "import a.b.C;\nimport a.d.*;", "a/b/C::C a/d::*"),
        ] {
            let imports =
                Syntax::parse(Language::of(extension).unwrap(), code).imports().into_iter().flat_map(|(_, it)| it);
            assert_eq!(
                Vec::from_iter(imports.map(|it| format!("{}:{}:{}", it.module, it.name, it.local))).join(" "),
                expected
            );
        }
    }
}
