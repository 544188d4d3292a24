//! A function's name and parameters, as its callers see them.

use kinglet_lang::{Span, line_end, line_start};

use crate::project::SourceFile;

/// What is needed to call a function, and to put a statement at its start.
#[derive(Clone)]
pub struct Signature {
    pub name: String,
    /// The function up to the end of its parameters, on one line.
    pub heading: String,
    /// The parameters without the receiver.
    pub parameters: Vec<Parameter>,
    pub is_method: bool,
    /// The first statement of the body, after any docstring.
    pub first_statement: Option<Span>,
}

#[derive(Clone)]
pub struct Parameter {
    pub name: String,
    /// The parameter with its type, as it is declared.
    pub declaration: String,
    pub has_default: bool,
}

impl Signature {
    /// Reads the function whose definition holds `offset`. Returns `None` if that is no function.
    pub fn at(source: &SourceFile, offset: usize) -> Option<Self> {
        let text = &source.text;
        let definition = source.definitions.iter().rfind(|definition| definition.span.contains(&offset))?;
        let anatomy = source.syntax().anatomy(&definition.span);
        let function = anatomy.functions.first()?;
        let ends = function.parameter_names.iter().skip(1).map(|next| next.start).chain([function.parameters.end]);
        let parameters = function.parameter_names.iter().zip(ends).map(|(name, end)| Parameter {
            name: text[name.clone()].to_owned(),
            declaration: text[name.start..end].trim_end_matches([' ', '\n', '\t', ',', ')']).to_owned(),
            has_default: text[name.end..end].contains('=') || text[..name.start].ends_with(['*', '.']),
        });
        let is_in_body = |statement: &&Span| {
            let opens_line = text[line_start(text, statement.start)..statement.start].trim().is_empty();
            statement.start >= function.body.start && opens_line && !anatomy.is_prose(statement.start)
        };
        Some(Self {
            name: definition.name.clone(),
            heading: text[function.span.start..function.parameters.end]
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" "),
            parameters: parameters.filter(|parameter| !["self", "cls"].contains(&parameter.name.as_str())).collect(),
            is_method: definition.owner.is_some(),
            first_statement: anatomy
                .statements
                .iter()
                .find(is_in_body)
                .map(|found| found.start..line_end(text, found.end)),
        })
    }

    /// Counts the parameters that every call must give.
    pub fn required(&self) -> usize {
        self.parameters.iter().filter(|parameter| !parameter.has_default).count()
    }
}
