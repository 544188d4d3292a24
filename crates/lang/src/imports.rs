//! What an import statement brings into a file.

use crate::{Span, Syntax};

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
    pub(crate) fn new(module: &str, name: &str, local: &str) -> Self {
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
        let code = lines.map(|line| line.split(mark).next().unwrap_or(line)).collect::<Vec<_>>().join(" ");
        let found = self.language.dialect().imports(&code);
        let is_plain =
            |it: &Import| [&it.module, &it.name, &it.local].iter().all(|part| !part.contains(char::is_control));
        found.unwrap_or_default().into_iter().filter(is_plain).collect()
    }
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
