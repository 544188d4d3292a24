//! Finds a file's import statements, and has its dialect read what each brings in.

use crate::{Import, Span, Syntax};

impl Syntax<'_> {
    /// The span of each import statement, with the names that it brings in.
    pub fn imports(&self) -> Vec<(Span, Vec<Import>)> {
        let (_, statements) = self.mentions_and_imports();
        statements.into_iter().map(|span| (span.clone(), self.read_import(&span))).collect()
    }

    /// The names that the import statement at `span` brings in.
    pub fn read_import(&self, span: &Span) -> Vec<Import> {
        let dialect = self.language.dialect();
        let statement = self.text.get(span.clone()).unwrap_or_default();
        let code = on_one_line(statement, dialect.trailing_comment_marker());
        let mut imports = dialect.imports(&code).unwrap_or_default();
        imports.retain(|import| !has_control_characters(import));
        imports
    }
}

/// Joins the lines of `statement`, each without its comment.
fn on_one_line(statement: &str, comment_marker: &str) -> String {
    let lines: Vec<_> = statement.lines().map(|line| line.split(comment_marker).next().unwrap_or(line)).collect();
    lines.join(" ")
}

fn has_control_characters(import: &Import) -> bool {
    [&import.module, &import.name, &import.local].iter().any(|part| part.contains(char::is_control))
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
            let statements = Syntax::parse(Language::of(extension).unwrap(), code).imports();
            let imports = statements.into_iter().flat_map(|(_, imports)| imports);
            let described: Vec<_> =
                imports.map(|import| format!("{}:{}:{}", import.module, import.name, import.local)).collect();
            assert_eq!(described.join(" "), expected);
        }
    }
}
