//! Finds the code that a file repeats, and the parameters in which its copies differ.

use kinglet_lang::{Mention, MentionRole, Span, line_start};
use std::collections::BTreeMap;

use super::fragment::{Ending, Fragment, Variation};
use super::layout::{encloses, indent_at};
use super::scopes::Scopes;
use crate::request::is_identifier;

/// Runs of up to this many statements are compared.
const MAX_RUN_STATEMENTS: usize = 8;
/// Code with fewer tokens than this is not worth a function, and is often alike by chance.
const MIN_TOKENS: usize = 6;
/// Copies may differ in at most this many literals.
const MAX_VARYING_LITERALS: usize = 2;

/// The copies of one piece of code.
pub struct Copies {
    pub fragments: Vec<Fragment>,
    pub parameters: Vec<Parameter>,
    /// The statement above which the function goes, if it is a method or is nested to see some variables.
    pub nested_at: Option<usize>,
}

/// A parameter of the function that would replace some copies.
pub struct Parameter {
    /// What each copy passes for it.
    pub arguments: Vec<String>,
    /// Where it stands in the first copy.
    pub places: Vec<Span>,
}

impl Copies {
    /// Works out the parameters for `fragments`, which have one shape. Returns `None` if no function could replace them.
    ///
    /// `names` are those that the request gives the parameters.
    pub fn new(file: &Scopes, fragments: Vec<Fragment>, names: &[&str]) -> Option<Self> {
        let first = fragments.first()?;
        let mut parameters: Vec<Parameter> = Vec::new();
        let mut varying_literals = 0;
        for (index, hole) in first.holes.iter().enumerate() {
            let holes: Vec<_> = fragments.iter().map(|fragment| fragment.holes.get(index)).collect::<Option<_>>()?;
            if holes.iter().all(|other| other.is_literal && file.text(&other.span) == file.text(&hole.span)) {
                continue;
            }
            varying_literals += usize::from(hole.is_literal);
            // Where the copies go on alike from a variable, only that is passed.
            let suffix = |hole: &super::fragment::Hole| {
                let root = hole.root.as_ref().filter(|root| !["self", "this"].contains(&file.text(root)))?;
                Some(file.text(&(root.end..hole.span.end)))
            };
            // A parameter called `limit` stands for `options.limit`, and not for `options`.
            let is_named =
                |suffix: &str| names.iter().any(|name| suffix.to_lowercase().ends_with(&name.to_lowercase()));
            let shares_suffix = suffix(hole).is_some_and(|suffix| !is_named(suffix))
                && holes.iter().all(|other| suffix(other) == suffix(hole));
            let spans: Vec<_> = holes
                .iter()
                .map(|hole| hole.root.clone().filter(|_| shares_suffix).unwrap_or(hole.span.clone()))
                .collect();
            let is_computed =
                !shares_suffix && holes.iter().any(|hole| !hole.is_literal && hole.root.as_ref() != Some(&hole.span));
            if is_computed && !is_evaluated_first(file, first, &hole.span) {
                return None;
            }
            let arguments: Vec<_> = spans.iter().map(|span| file.text(span).to_owned()).collect();
            match parameters.iter_mut().find(|parameter| parameter.arguments == arguments) {
                Some(parameter) => parameter.places.push(spans[0].clone()),
                None => parameters.push(Parameter { arguments, places: vec![spans[0].clone()] }),
            }
        }
        if fragments.iter().any(|other| other.updated != first.updated) || varying_literals > MAX_VARYING_LITERALS {
            return None;
        }
        for name in &first.updated {
            let places = file.variables_in(&first.span).filter(|mention| file.text(&mention.span) == name);
            let places = places.map(|mention| mention.span.clone()).collect();
            parameters.push(Parameter { arguments: vec![name.clone(); fragments.len()], places });
        }
        parameters.sort_by_key(|parameter| parameter.places.first().map(|place| place.start));
        Some(Self { fragments, parameters, nested_at: None })
    }

    /// Drops the parameters that are not among `names`, and that a function nested beside the copies would see anyway.
    pub fn nested(mut self, file: &Scopes, names: &[&str]) -> Option<Self> {
        let first = self.fragments.first()?;
        let host = file.functions_around(&first.span).last()?;
        let mut inside = file.anatomy.statements.iter().filter(|statement| host.body.start <= statement.start);
        let statement = inside.find(|statement| encloses(statement, &first.span) && **statement != host.body)?;
        let margin = indent_at(&file.source.text, statement.start);
        let is_shared = |name: &str| {
            let mut mentions = file.variables_in(&host.span).filter(|mention| file.text(&mention.span) == name);
            // A variable that is declared in an inner block may not be visible outside it.
            let is_in_sight =
                |mention: &Mention| indent_at(&file.source.text, mention.span.start).len() <= margin.len();
            mentions.all(|mention| {
                file.binder(mention) == Some(host) && (mention.role != MentionRole::Binding || is_in_sight(mention))
            })
        };
        self.parameters.retain(|Parameter { arguments, .. }| {
            let name = arguments[0].as_str();
            let is_fixed = arguments.iter().all(|other| other == name) && !first.updated.contains(&arguments[0]);
            names.contains(&name) || !(is_fixed && is_identifier(name) && is_shared(name))
        });
        self.nested_at = Some(statement.start);
        self.fragments.iter().all(|fragment| encloses(&host.body, &fragment.span)).then_some(self)
    }

    /// Drops the parameters that a method reaches through `self`. Returns `None` unless all of the copies are in methods
    /// of one Python class.
    pub fn within_class(mut self, file: &Scopes) -> Option<Self> {
        let class_of = |fragment: &Fragment| {
            let method = file.functions_around(&fragment.span).last()?;
            let has_self = method.parameter_names.first().is_some_and(|name| file.text(name) == "self");
            file.type_at(fragment.span.start).filter(|_| has_self && file.source.language.is_python())
        };
        let first = self.fragments.first()?;
        let class = class_of(first)?;
        let method = file.functions_around(&first.span).last()?;
        self.nested_at = Some(file.source.syntax().with_decorators(&method.span).start);
        self.parameters.retain(|Parameter { arguments, .. }| {
            arguments[0].split('.').next() != Some("self") || arguments.iter().any(|other| *other != arguments[0])
        });
        self.fragments.iter().all(|fragment| class_of(fragment) == Some(class)).then_some(self)
    }

    /// Whether each of these copies lies inside one of `other`.
    pub fn is_part_of(&self, other: &Self) -> bool {
        self.fragments.iter().all(|own| other.fragments.iter().any(|outer| encloses(&outer.span, &own.span)))
    }
}

/// Whether the sub-expression at `hole` can be evaluated before the fragment runs: nothing guards it, and it needs none
/// of the fragment's own variables.
fn is_evaluated_first(file: &Scopes, fragment: &Fragment, hole: &Span) -> bool {
    let is_guarded = lazy_regex::regex_is_match!(
        r"\b(?:and|or|if|for|while|try|lambda)\b|&&|\|\||\? |=>|\n",
        file.text(&(fragment.span.start..hole.start))
    );
    let is_conditional = fragment.ending == Ending::Expression
        && lazy_regex::regex_is_match!(r" (?:if|for) ", file.text(&fragment.span));
    !is_guarded && !is_conditional
}

/// Returns the expressions and the runs of statements in `file`, outside its tests.
pub fn pieces(file: &Scopes) -> Vec<(Span, Ending)> {
    let text = &file.source.text;
    let anatomy = &file.anatomy;
    let is_value = |span: &&Span| {
        !file.text(span).starts_with("not ")
            && !lazy_regex::regex_is_match!(r"^(?:\(| ?[-+*/|&]?=[^=])", &text[span.end..])
    };
    let mut pieces: Vec<_> =
        anatomy.compounds.iter().filter(is_value).map(|span| (span.clone(), Ending::Expression)).collect();
    for first in &anatomy.statements {
        if let Some(thrown) = file.text(first).trim_end_matches(';').strip_prefix("throw ") {
            let start = first.start + "throw ".len();
            pieces.push((start..start + thrown.len(), Ending::Expression));
        }
        let runs = runs_from(file, first).into_iter().take(MAX_RUN_STATEMENTS);
        pieces.extend(runs.filter(|(span, _)| file.text(span).contains('\n')));
    }
    pieces.retain(|(span, _)| !file.source.is_in_test(span.start));
    pieces
}

/// Returns the runs of statements that begin with `first`, shortest first.
pub fn runs_from(file: &Scopes, first: &Span) -> Vec<(Span, Ending)> {
    let text = &file.source.text;
    let indent = indent_at(text, first.start);
    let mut runs = Vec::new();
    let mut next = Some(first).filter(|_| line_start(text, first.start) + indent.len() == first.start);
    while let Some(last) = next {
        let returns = lazy_regex::regex_is_match!(r"^return\b", file.text(last));
        runs.push((first.start..last.end, if returns { Ending::Return } else { Ending::FallThrough }));
        let statements = &file.anatomy.statements;
        next = statements.get(statements.partition_point(|statement| statement.start < last.end)).filter(|following| {
            let mut between = text[last.end..following.start].lines().map(str::trim);
            indent_at(text, following.start) == indent
                && between.all(|line| line.is_empty() || line.starts_with(['#', '/']))
        });
    }
    runs
}

/// Finds the code that occurs more than once in those parts of `file` that `is_in_scope` accepts.
pub fn duplicates(file: &Scopes, is_in_scope: impl Fn(&Span) -> bool, names: &[&str]) -> Vec<Copies> {
    let mut pieces = pieces(file);
    pieces.retain(|(span, _)| is_in_scope(span));
    let mut found = Vec::new();
    for variation in [Variation::Chains, Variation::ChainsAndLiterals, Variation::Names] {
        let mut by_shape: BTreeMap<String, Vec<Fragment>> = BTreeMap::new();
        for fragment in pieces.iter().filter_map(|(span, ending)| Fragment::new(file, span.clone(), *ending, variation))
        {
            let copies = by_shape.entry(fragment.shape.clone()).or_default();
            if copies.last().is_none_or(|last| last.span.end <= fragment.span.start) {
                copies.push(fragment);
            }
        }
        by_shape.retain(|shape, copies| copies.len() > 1 && shape.split(' ').count() > MIN_TOKENS);
        found.extend(by_shape.into_values().filter_map(|fragments| Copies::new(file, fragments, names)));
    }
    found
}
