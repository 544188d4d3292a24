//! Tells which function, if any, a name in a file belongs to.

use kinglet_lang::{Anatomy, Definition, DefinitionKind, Function, Mention, MentionRole, Span, line_start};
use lazy_regex::regex_is_match;
use std::collections::HashSet;
use std::rc::Rc;

use crate::project::SourceFile;

/// A parsed file, with the names that each of its functions binds.
pub struct Scopes {
    pub source: Rc<SourceFile>,
    pub anatomy: Anatomy,
    pub mentions: Vec<Mention>,
    pub outline: Vec<Definition>,
    /// Each local name, with the start of the function that binds it.
    locals: HashSet<(usize, String)>,
}

impl Scopes {
    pub fn new(source: Rc<SourceFile>) -> Self {
        let syntax = source.syntax();
        let anatomy = syntax.anatomy(&(0..source.text.len()));
        let mentions = syntax.mentions();
        let outline = syntax.outline();
        let mut scopes = Self { source, anatomy, mentions, outline, locals: HashSet::new() };
        scopes.locals = scopes.find_locals();
        scopes
    }

    pub fn text(&self, span: &Span) -> &str {
        &self.source.text[span.clone()]
    }

    pub fn mentions_of<'s>(&'s self, name: &'s str) -> impl Iterator<Item = &'s Mention> {
        self.mentions.iter().filter(move |mention| self.text(&mention.span) == name)
    }

    /// Iterates over the names in `span` that are neither members nor labels.
    pub fn variables_in(&self, span: &Span) -> impl Iterator<Item = &Mention> {
        let first = self.mentions.partition_point(|mention| mention.span.start < span.start);
        let end = self.mentions.partition_point(|mention| mention.span.start < span.end);
        self.mentions[first..end.max(first)].iter().filter(|mention| is_variable(mention))
    }

    /// Returns the function whose parameter or variable `mention` is.
    pub fn binder(&self, mention: &Mention) -> Option<&Function> {
        let name = self.text(&mention.span);
        let binds = |function: &&Function| self.locals.contains(&(function.span.start, name.to_owned()));
        self.functions_around(&mention.span).find(binds).filter(|_| is_variable(mention))
    }

    /// Iterates over the functions in whose scope `span` is, innermost first. A function's name and its default values
    /// are outside its scope.
    pub fn functions_around(&self, span: &Span) -> impl Iterator<Item = &Function> {
        let span = span.clone();
        let functions = self.anatomy.functions.iter().rev();
        functions
            .filter(move |function| function.body.contains(&span.start) || function.parameter_names.contains(&span))
    }

    /// Returns the innermost definition that holds `offset`.
    pub fn definition_at(&self, offset: usize) -> Option<&Definition> {
        self.outline.iter().rfind(|definition| definition.span.contains(&offset))
    }

    /// Returns the name of the class or the struct that holds `offset`.
    pub fn type_at(&self, offset: usize) -> Option<&str> {
        let definition = self.definition_at(offset)?;
        if definition.kind == DefinitionKind::Type { Some(&definition.name) } else { definition.owner.as_deref() }
    }

    /// Whether `mention` gives its name a value, for the first time or again.
    pub fn is_assignment(&self, mention: &Mention) -> bool {
        let after = &self.source.text[mention.span.end..];
        mention.role == MentionRole::Binding
            || regex_is_match!(r"^(?: ?(?:[-+*/%|&^]|//|\*\*|<<|>>|\|\||\?\?)?=[^=>]|\+\+|--)", after)
            || self.source.text[..mention.span.start].ends_with("++")
    }

    fn find_locals(&self) -> HashSet<(usize, String)> {
        let text = &self.source.text;
        let mut locals = HashSet::new();
        let mut declared_outside = Vec::new();
        for mention in self.mentions.iter().filter(|mention| is_variable(mention)) {
            let Some(function) = self.functions_around(&mention.span).next() else { continue };
            let local = (function.span.start, self.text(&mention.span).to_owned());
            let line = text[line_start(text, mention.span.start)..].trim_start();
            let is_short_declaration = regex_is_match!(r"^(?:, \w+)* :=", &text[mention.span.end..]);
            if line.starts_with("global ") || line.starts_with("nonlocal ") {
                declared_outside.push(local);
            } else if mention.role == MentionRole::Binding
                || is_short_declaration
                || function.parameter_names.contains(&mention.span)
            {
                locals.insert(local);
            }
        }
        locals.retain(|local| !declared_outside.contains(local));
        locals
    }
}

/// Whether `mention` stands by itself, rather than after a dot or as a label.
pub fn is_variable(mention: &Mention) -> bool {
    !mention.is_member && mention.role != MentionRole::Label
}

/// Returns the name with which `text` ends, which may be empty.
pub fn final_name(text: &str) -> &str {
    &text[text.trim_end_matches(|c: char| c == '_' || c.is_alphanumeric()).len()..]
}

/// Returns the name before the dot or the `::` that comes before `offset`.
pub fn receiver(text: &str, offset: usize) -> &str {
    final_name(text[..offset].trim_end_matches(['.', ':', '?']))
}

/// Returns the offset of the innermost bracket that is open at `offset`.
pub fn open_bracket(text: &str, offset: usize) -> Option<usize> {
    let mut depth = 0;
    for (index, byte) in text.as_bytes()[..offset].iter().enumerate().rev() {
        match byte {
            b')' | b']' | b'}' => depth += 1,
            b'(' | b'[' | b'{' if depth == 0 => return Some(index),
            b'(' | b'[' | b'{' => depth -= 1,
            _ => {}
        }
    }
    None
}
