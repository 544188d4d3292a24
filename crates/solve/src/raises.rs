//! Finds the statements by which code fails on purpose: `raise`, `throw`, and their like in Rust and Go.

use kinglet_lang::{Span, line_end};
use lazy_regex::regex;

use crate::project::SourceFile;

/// A statement that raises an error.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Raise {
    /// From its keyword to the end of its statement.
    pub span: Span,
    /// The class of the error, in a language that names one.
    pub class: Option<Span>,
    /// The string that its message begins with, with the quotation marks.
    pub message: Option<Span>,
    /// The condition of the branch that it opens.
    pub condition: Option<Span>,
}

/// Lists the statements in `span` that raise an error, in order.
pub fn raises_in(source: &SourceFile, span: &Span) -> Vec<Raise> {
    let text = &source.text;
    let anatomy = source.syntax().anatomy(&(0..text.len()));
    let keywords = regex!(r"\b(?:(?:raise|throw(?: new)?) ([\w.]+)|Err\(|panic!?\(|bail!\(|errors\.New\(|Errorf\()");
    let mut raises = Vec::new();
    for found in keywords.captures_iter(text).filter(|found| span.contains(&found.get_match().start())) {
        let start = found.get_match().start();
        if anatomy.is_prose(start) || anatomy.strings.iter().any(|string| string.contains(&start)) {
            continue;
        }
        let end = anatomy.statement_at(start).map_or(line_end(text, start), |statement| statement.end);
        let opens_message =
            |string: &&Span| string.start > start && regex!(r"^[\w .:!(]+\(\s*$").is_match(&text[start..string.start]);
        let leads_to_it = |condition: &&Span| {
            condition.end <= start && regex!(r"^[\s):{]*(?:return )?$").is_match(&text[condition.end..start])
        };
        raises.push(Raise {
            span: start..end,
            class: found.get(1).map(|class| class.range()),
            message: anatomy.strings.iter().find(opens_message).cloned(),
            condition: anatomy.conditions.iter().find(leads_to_it).cloned(),
        });
    }
    raises
}

#[cfg(test)]
mod tests {
    use super::*;
    use kinglet_base::ProjectPath;

    #[test]
    fn a_raise_has_its_class_its_message_and_its_condition() {
        for (name, code, expected) in [
            ("a.py", "if n < 0:\n    raise ValueError('low %d' % n)\n# raise X\n", "ValueError, 'low %d', n < 0"),
            ("a.py", "s = 'raise it'\nraise Stop\n", "Stop, , "),
            ("a.js", "if (!ok) {\n  throw new TypeError(\"no\");\n}\n", "TypeError, \"no\", !ok"),
            ("a.rs", "fn f() { if n == 0 { panic!(\"zero\"); } }", ", \"zero\", n == 0"),
        ] {
            let source = SourceFile::new(ProjectPath::new(name).unwrap(), code.to_owned());
            let [raise] = &raises_in(&source, &(0..code.len()))[..] else { panic!("{code} has one") };
            let parts = [&raise.class, &raise.message, &raise.condition];
            let parts = parts.map(|part| part.clone().map_or("", |span| &code[span]));
            assert_eq!(parts.join(", "), expected);
        }
    }
}
