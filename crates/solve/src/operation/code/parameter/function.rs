//! Finds the project's functions by name, and reads their parameters and the calls that they make.

use kinglet_index::Region;
use kinglet_lang::{
    Anatomy, CallExpression, DefinitionKind, Family, Function, Mention, MentionRole, Span, Syntax, line_number,
    line_offset, line_span,
};
use lazy_regex::{regex_captures, regex_find};
use std::rc::Rc;

use super::list::List;
use crate::draft::Draft;
use crate::error::{RequestResult, decline};
use crate::project::SourceFile;
use crate::request::Request;

const CONSTRUCTORS: [&str; 2] = ["__init__", "constructor"];
/// The names by which a method refers to its own instance or class.
const RECEIVERS: [&str; 4] = ["self", "this", "cls", "Self"];

/// A function or a method of the project, as it is in the draft.
#[derive(Clone)]
pub struct Callable {
    pub region: Region,
    pub source: Rc<SourceFile>,
    pub function: Function,
    pub list: List,
    /// One for each item of `list`.
    pub parameters: Vec<Parameter>,
}

/// One item in a list of parameters.
#[derive(Debug, Clone, Default)]
pub struct Parameter {
    /// What makes it more than a plain name: `*`, `**`, `...` or `/`.
    pub marker: String,
    /// This is empty for a bare marker, and for a pattern that takes its argument apart.
    pub name: String,
    pub annotation: Option<String>,
    pub default: Option<String>,
}

impl Parameter {
    /// Reads a parameter as it is written in a signature.
    pub fn read(text: &str, family: Family) -> Self {
        let parts = regex_captures!(
            r"(?s)^(?:&(?:'\w+ )?)?(?:(?:mut|public|private|protected|readonly) )*(\*\*?|\.\.\.|/)?(\w*)\??(.*)",
            text
        );
        let (_, marker, name, rest) = parts.unwrap_or_default();
        let equals = rest.match_indices('=').map(|(at, _)| at).find(|&at| !rest[at + 1..].starts_with('>'));
        let (before, default) = equals.map_or((rest, None), |at| (&rest[..at], Some(rest[at + 1..].trim())));
        let annotation = if family == Family::Go { Some(before) } else { before.trim_start().strip_prefix(':') };
        Self {
            marker: if family == Family::Go && rest.contains("...") { "..." } else { marker }.to_owned(),
            name: name.to_owned(),
            annotation: annotation.map(str::trim).filter(|written| !written.is_empty()).map(str::to_owned),
            default: default.map(str::to_owned),
        }
    }
}

impl Callable {
    /// Reads the function that `region` defines, if it has a body and brackets around its parameters.
    fn at(draft: &Draft, region: Region) -> RequestResult<Option<Self>> {
        let source = draft.source(&region.path)?;
        let heading = line_offset(&source.text, region.heading);
        let definition = source.definitions.iter().find(|found| found.name == region.name && found.span.end > heading);
        let Some(definition) = definition else { return Ok(None) };
        let syntax = source.syntax();
        let function = syntax.anatomy(&definition.span).functions.into_iter().next();
        Ok(function.and_then(|function| Self::new(region, source.clone(), &syntax, function)))
    }

    /// Reads every function of `source` that has brackets around its parameters. A nested one has the region of the
    /// function around it.
    pub fn all_in(source: &Rc<SourceFile>) -> Vec<Self> {
        let regions = kinglet_index::regions(&source.path, &source.text);
        let syntax = source.syntax();
        let read = |function: Function| {
            let line = line_number(&source.text, function.span.start);
            let region = regions.iter().rfind(|region| region.lines.contains(&line))?;
            Self::new(region.clone(), source.clone(), &syntax, function)
        };
        syntax.anatomy(&(0..source.text.len())).functions.into_iter().filter_map(read).collect()
    }

    fn new(region: Region, source: Rc<SourceFile>, syntax: &Syntax, function: Function) -> Option<Self> {
        let list = List::of_parameters(syntax, function.parameters.start)?;
        let read = |item: &Span| Parameter::read(&source.text[item.clone()], source.language.family());
        let parameters = list.items.iter().map(read).collect();
        Some(Self { region, source, function, list, parameters })
    }

    /// Finds the functions outside the tests that are called `name`, with their stubs. A class stands for its
    /// constructor.
    fn with_stubs(draft: &Draft, name: &str) -> RequestResult<Vec<Self>> {
        let name = name.replace("::", ".");
        let mut regions = draft.symbols(&name)?;
        for constructor in CONSTRUCTORS {
            regions.extend(draft.symbols(&format!("{name}.{constructor}"))?);
        }
        if let Some((module, name)) = name.rsplit_once('.').filter(|_| regions.is_empty()) {
            regions = draft.symbols(name)?;
            regions.retain(|region| is_in_module(region, module));
        }
        regions.retain(|region| region.kind == DefinitionKind::Function && !region.is_test);
        regions.into_iter().filter_map(|region| Self::at(draft, region).transpose()).collect()
    }

    /// Finds the functions outside the tests that are called `name`. A class stands for its constructor.
    pub fn all_named(draft: &Draft, name: &str) -> RequestResult<Vec<Self>> {
        let mut found = Self::with_stubs(draft, name)?;
        found.retain(|callable| !callable.is_overload());
        Ok(found)
    }

    /// Finds the one function that `request` means by `name`, and declines if that could be any of several.
    pub fn named(draft: &Draft, name: &str, request: &Request) -> RequestResult<Option<Self>> {
        let mut found = Self::all_named(draft, name)?;
        let names_owner = |callable: &Self| request.has_word(&callable.region.owner);
        let names_file = |callable: &Self| request.has_word(callable.region.path.file_name());
        for is_meant in [&names_owner as &dyn Fn(&Self) -> bool, &names_file] {
            if found.iter().any(is_meant) {
                found.retain(is_meant);
            }
        }
        if let [first, second, ..] = &found[..] {
            let places = format!("{} or {}", first.region, second.region);
            return decline(format!("{name} could be {places}; name its class or its file"));
        }
        Ok(found.pop())
    }

    /// Finds the function that `subject` was, which edits may have moved.
    pub fn of_subject(draft: &Draft, subject: Option<&Region>) -> RequestResult<Option<Self>> {
        let Some(subject) = subject else { return Ok(None) };
        let found = Self::all_named(draft, &subject.full_name())?;
        Ok(found.into_iter().find(|callable| callable.region.path == subject.path))
    }

    /// Returns the function's `@overload` stubs.
    pub fn overloads(&self, draft: &Draft) -> RequestResult<Vec<Self>> {
        let mut found = Self::with_stubs(draft, &self.region.full_name())?;
        found.retain(|stub| stub.is_overload() && stub.id() == self.id());
        Ok(found)
    }

    fn is_overload(&self) -> bool {
        self.decorators().any(|decorator| decorator.ends_with("overload"))
    }

    pub fn decorators(&self) -> impl Iterator<Item = &str> {
        let start = line_span(&self.source.text, &self.region.lines).start.min(self.function.span.start);
        let above = &self.source.text[start..self.function.span.start];
        above.lines().filter_map(|line| line.trim().strip_prefix('@'))
    }

    /// Returns what tells the function from all others.
    pub fn id(&self) -> String {
        format!("{} {}", self.region.path, self.region.full_name())
    }

    pub fn family(&self) -> Family {
        self.source.language.family()
    }

    pub fn text(&self, span: &Span) -> &str {
        &self.source.text[span.clone()]
    }

    pub fn is_constructor(&self) -> bool {
        CONSTRUCTORS.contains(&self.region.name.as_str())
    }

    pub fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters.iter().find(|parameter| parameter.name == name && parameter.marker.is_empty())
    }

    /// Returns the parameters that a call gives, which do not include the instance.
    pub fn explicit_parameters(&self) -> &[Parameter] {
        let has_receiver = self.parameters.first().is_some_and(|first| RECEIVERS.contains(&first.name.as_str()));
        &self.parameters[usize::from(has_receiver)..]
    }

    pub fn body(&self) -> Anatomy {
        self.source.syntax().anatomy(&self.function.body)
    }

    /// Returns the statements that are directly in the body.
    pub fn statements(&self) -> Vec<Span> {
        outermost(&self.body().statements, &self.function.body)
    }

    /// Returns the places in the body where `name` is a variable.
    pub fn uses_of(&self, name: &str) -> Vec<Mention> {
        let mut mentions = self.source.syntax().mentions();
        mentions.retain(|mention| self.function.body.contains(&mention.span.start) && self.text(&mention.span) == name);
        mentions.retain(|mention| !mention.is_member && mention.role != MentionRole::Label);
        mentions
    }

    /// Splits what `call` calls into its receiver, which may be empty, and its name.
    pub fn callee_of(&self, call: &CallExpression) -> (&str, &str) {
        let callee = self.text(&call.callee).trim().trim_start_matches("new ");
        let name = regex_find!(r"[\w#$]*$", callee).unwrap_or_default();
        (callee[..callee.len() - name.len()].trim_end_matches(['.', ':', '?']).trim_end(), name)
    }

    /// Finds the project's function that `call` calls, if the text leaves no doubt about it.
    pub fn resolve(&self, draft: &Draft, call: &CallExpression) -> RequestResult<Option<Self>> {
        let (receiver, name) = self.callee_of(call);
        let mut found = Self::all_named(draft, name)?;
        let last_part = receiver.rsplit(['.', '_']).next().unwrap_or_default();
        found.retain(|other| {
            let owner = &other.region.owner;
            let is_free = owner.is_empty() || owner == name;
            let is_visible = || other.region.path == self.region.path || self.family() == Family::Go;
            other.family() == self.family()
                && match receiver {
                    "" => is_free && (is_visible() || self.imports(name, &other.region)),
                    _ if RECEIVERS.contains(&receiver) => !is_free,
                    _ if is_free => is_in_module(&other.region, receiver),
                    _ => owner.eq_ignore_ascii_case(last_part),
                }
        });
        let is_near = |other: &Self| {
            other.region.path == self.region.path && (receiver.is_empty() || other.region.owner == self.region.owner)
        };
        if found.iter().any(is_near) {
            found.retain(is_near);
        }
        Ok(found.pop().filter(|_| found.is_empty()))
    }

    /// Whether the function's file imports `name` from the part of the project that holds `home`.
    fn imports(&self, name: &str, home: &Region) -> bool {
        let is_its_module = |module: &str| {
            let last_part = module.rsplit(['/', ':']).next().unwrap_or_default();
            module.starts_with('.') || home.path.as_str().split(['/', '.']).any(|part| part == last_part)
        };
        let mut imports = self.source.syntax().imports().into_iter().flat_map(|(_, imports)| imports);
        imports.any(|import| import.local == name && is_its_module(&import.module))
    }
}

/// Returns those of `statements` that lie in `holder`, and in no other statement there.
pub fn outermost(statements: &[Span], holder: &Span) -> Vec<Span> {
    let mut found: Vec<Span> = Vec::new();
    for statement in statements.iter().filter(|statement| holder.contains(&statement.start)) {
        if found.last().is_none_or(|previous| previous.end <= statement.start) {
            found.push(statement.clone());
        }
    }
    found
}

/// Whether the last part of the dotted name `module` is the file or the folder of `region`.
fn is_in_module(region: &Region, module: &str) -> bool {
    let last_part = module.rsplit(['.', ':']).next();
    region.path.as_str().rsplit('/').take(2).any(|part| part.split('.').next() == last_part)
}
