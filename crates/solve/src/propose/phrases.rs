//! Indexes phrases: the short statements, conditions and calls that the project already contains. The code that a fix
//! adds can usually be found nearby.

use kinglet_base::{ProjectPath, indentation};
use kinglet_lang::{Anatomy, Definition, DefinitionKind, Span, Syntax, line_start, words};
use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use crate::project::SourceFile;

/// How much code is read for one file's phrases.
const MAX_BYTES: usize = 200_000;
/// Code with more bytes than this is no phrase.
const MAX_PHRASE_BYTES: usize = 160;
/// A statement with more lines than this is no phrase.
const MAX_STATEMENT_LINES: usize = 3;
/// What a use in another file counts for, where one in the file itself counts for 1.
const OTHER_FILE_WEIGHT: f32 = 0.3;

/// Phrases, each with how much it is used.
pub type Tally = BTreeMap<String, f32>;

/// Each file's phrases, gathered when they are first needed.
#[derive(Default)]
pub struct PhraseCache(RefCell<HashMap<ProjectPath, Rc<PhraseIndex>>>);

/// The phrases of one file and of those nearest to it.
#[derive(Default)]
pub struct PhraseIndex {
    /// Short statements, with the indentation of their first line taken off every line.
    pub statements: Tally,
    /// Conditions, and the sides of each `and` and `or`.
    pub conditions: Tally,
    /// Whole calls of what the project defines.
    pub calls: Tally,
    /// Functions that are called with one argument, and so may convert a value.
    pub wrappers: Tally,
    /// Methods that are called with no argument, written as `.strip()`.
    pub suffixes: Tally,
    /// What follows each name and a dot, with its opening bracket if it is called.
    pub members: BTreeMap<String, Tally>,
    /// The last argument of calls that have several, by the callee's last name.
    pub last_arguments: BTreeMap<String, Tally>,
    /// For each method's name, all methods of the classes that have it.
    pub siblings: BTreeMap<String, BTreeSet<String>>,
    /// The names that the file itself defines or imports.
    pub globals: BTreeSet<String>,
    /// Each function's parameters, by the name with which it is called.
    pub parameters: BTreeMap<String, Vec<String>>,
    /// Every run of three words.
    trigrams: HashSet<String>,
}

impl PhraseCache {
    /// Returns the phrases of `home`, and of the nearest of `sources`.
    pub(super) fn of(&self, home: &SourceFile, sources: &[Rc<SourceFile>]) -> Rc<PhraseIndex> {
        let mut indexes = self.0.borrow_mut();
        indexes.entry(home.path.clone()).or_insert_with(|| Rc::new(PhraseIndex::gather(home, sources))).clone()
    }
}

impl PhraseIndex {
    fn gather(home: &SourceFile, sources: &[Rc<SourceFile>]) -> Self {
        let mut index = Self { globals: globals_of(home), ..Self::default() };
        let mut bytes = home.text.len();
        index.read(home, 1.0);
        for other in nearest_files(home, sources) {
            if bytes + other.text.len() <= MAX_BYTES {
                bytes += other.text.len();
                index.read(other, OTHER_FILE_WEIGHT);
            }
        }
        index.calls.retain(|call, _| {
            let callee = call.split('(').next().unwrap_or(call);
            index.parameters.contains_key(last_name(callee))
        });
        index
    }

    /// Adds the phrases that a file has before its first test, counting each use as `weight`.
    fn read(&mut self, source: &SourceFile, weight: f32) {
        let first_test = source.definitions.iter().find(|definition| definition.is_test);
        let text = &source.text[..first_test.map_or(source.text.len(), |test| test.span.start)];
        let anatomy = Syntax::parse(source.language, text).anatomy(&(0..text.len()));
        self.trigrams.extend(trigrams(text));
        for span in anatomy.conditions.iter().chain(&anatomy.clauses) {
            count(&mut self.conditions, &text[span.clone()], weight);
        }
        self.read_statements(text, &anatomy, weight);
        self.read_members(text, &anatomy, weight);
        self.read_calls(text, &anatomy, weight);
        self.read_functions(source, &anatomy);
        self.read_fields(source);
    }

    fn read_statements(&mut self, text: &str, anatomy: &Anatomy, weight: f32) {
        for span in &anatomy.statements {
            let statement = &text[span.clone()];
            if statement.lines().count() <= MAX_STATEMENT_LINES {
                let indent = indentation(&text[line_start(text, span.start)..]);
                count(&mut self.statements, &statement.replace(&format!("\n{indent}"), "\n"), weight);
            }
        }
    }

    fn read_members(&mut self, text: &str, anatomy: &Anatomy, weight: f32) {
        for &Span { start, end } in &anatomy.members {
            let object = last_name(text[..start].trim_end_matches(['.', '?', '-', '>']));
            let end = if text[end..].starts_with('(') { end + 1 } else { end };
            count(self.members.entry(object.to_owned()).or_default(), &text[start..end], weight);
        }
    }

    fn read_calls(&mut self, text: &str, anatomy: &Anatomy, weight: f32) {
        let without_terminator = |span: &Span| span.start..span.start + text[span.clone()].trim_end_matches(';').len();
        let statements: HashSet<_> = anatomy.statements.iter().map(without_terminator).collect();
        for call in &anatomy.calls {
            let callee = &text[call.callee.clone()];
            if !text[call.span.clone()].contains(['\n', '"', '\'']) {
                count(&mut self.calls, &text[call.span.clone()], weight);
            }
            // A call that is a whole statement gives no value, so it converts nothing.
            let is_statement = statements.contains(&call.span);
            match &call.arguments[..] {
                [] | [_] if is_statement => {}
                [] if callee.contains('.') => count(&mut self.suffixes, &format!(".{}()", last_name(callee)), weight),
                [] => {}
                [_] if !callee.contains(['(', '[', '\n', '"', '\'']) => count(&mut self.wrappers, callee, weight),
                [.., last] => {
                    let tally = self.last_arguments.entry(last_name(callee).to_owned()).or_default();
                    count(tally, &text[last.clone()], weight);
                }
            }
        }
    }

    /// Notes the siblings and the parameters of each function. Of two with one name, the first to be read counts.
    fn read_functions(&mut self, source: &SourceFile, anatomy: &Anatomy) {
        let functions: Vec<_> = source
            .definitions
            .iter()
            .filter(|definition| definition.kind == DefinitionKind::Function && !definition.is_test)
            .collect();
        for definition in &functions {
            let siblings = functions.iter().filter(|other| other.owner == definition.owner && other.owner.is_some());
            self.siblings.entry(definition.name.clone()).or_default().extend(siblings.map(|other| other.name.clone()));
            let parameters = parameter_names(source, anatomy, definition);
            self.parameters.entry(called_as(definition).to_owned()).or_insert(parameters);
        }
    }

    /// Treats the fields of a class that has no constructor, such as a data class, as its parameters.
    fn read_fields(&mut self, source: &SourceFile) {
        let values: Vec<_> =
            source.definitions.iter().filter(|definition| definition.kind == DefinitionKind::Value).collect();
        for fields in values.chunk_by(|a, b| a.owner == b.owner) {
            if let Some(class) = &fields[0].owner {
                self.parameters.entry(class.clone()).or_insert(fields.iter().map(|field| field.name.clone()).collect());
            }
        }
    }

    /// Counts the runs of three words that `new` has and `old` lacks, and that the project has too.
    pub fn familiarity(&self, old: &str, new: &str) -> usize {
        let old = trigrams(old);
        trigrams(new).iter().filter(|trigram| !old.contains(trigram) && self.trigrams.contains(*trigram)).count()
    }
}

/// Returns the other files in the language of `home` that are not tests, those with the most similar paths first.
fn nearest_files<'s>(home: &SourceFile, sources: &'s [Rc<SourceFile>]) -> Vec<&'s Rc<SourceFile>> {
    let is_related = |other: &&Rc<SourceFile>| {
        other.path != home.path && other.language.family() == home.language.family() && !other.path.is_test()
    };
    let mut others: Vec<_> = sources.iter().filter(is_related).collect();
    others.sort_by_key(|other| Reverse(shared_prefix_length(other.path.as_str(), home.path.as_str())));
    others
}

/// Returns the names that a file defines at its top level or imports.
fn globals_of(source: &SourceFile) -> BTreeSet<String> {
    let mut globals = BTreeSet::new();
    for definition in &source.definitions {
        if let Some(owner) = &definition.owner {
            globals.insert(owner.clone());
        } else if !definition.name.is_empty() && !source.is_test(definition) {
            globals.insert(definition.name.clone());
        }
    }
    let imports = source.syntax().imports().into_iter().flat_map(|(_, imports)| imports);
    globals.extend(imports.map(|import| import.local));
    globals
}

fn parameter_names(source: &SourceFile, anatomy: &Anatomy, definition: &Definition) -> Vec<String> {
    let function = anatomy.functions.iter().find(|function| definition.span.contains(&function.span.start));
    let Some(function) = function else { return Vec::new() };
    function.parameter_names.iter().map(|name| source.text[name.clone()].to_owned()).collect()
}

/// Returns the name with which a function is called, which for a constructor is that of its class.
fn called_as(function: &Definition) -> &str {
    match &function.owner {
        Some(class) if ["__init__", "constructor"].contains(&function.name.as_str()) => class.as_str(),
        _ => function.name.as_str(),
    }
}

/// Returns the name that `code` ends with, such as the part of a dotted name after its last dot.
pub fn last_name(code: &str) -> &str {
    code.rsplit(|character: char| !character.is_alphanumeric() && character != '_').next().unwrap_or(code)
}

/// Keeps the `most` heaviest of some weighed phrases, heaviest first.
pub fn heaviest(phrases: impl Iterator<Item = (String, f32)>, most: usize) -> Vec<(String, f32)> {
    let mut phrases: Vec<_> = phrases.collect();
    phrases.sort_by(|a, b| b.1.total_cmp(&a.1));
    phrases.truncate(most);
    phrases
}

/// Weighs a list that is in order of how common its items are, from 1 down.
pub fn by_rank(items: &[String]) -> impl Iterator<Item = (String, f32)> {
    items.iter().enumerate().map(|(index, item)| (item.clone(), rank_weight(index)))
}

/// Returns the weight of the item at `index` in a list that has the likeliest first.
pub fn rank_weight(index: usize) -> f32 {
    1.0 / ((index + 1) as f32).sqrt()
}

fn shared_prefix_length(first: &str, second: &str) -> usize {
    first.bytes().zip(second.bytes()).take_while(|(a, b)| a == b).count()
}

fn trigrams(code: &str) -> Vec<String> {
    let words: Vec<_> = words(code).map(|word| word.text).collect();
    words.windows(3).map(|three| three.join(" ")).collect()
}

fn count(tally: &mut Tally, phrase: &str, weight: f32) {
    if phrase.len() <= MAX_PHRASE_BYTES {
        *tally.entry(phrase.to_owned()).or_default() += weight;
    }
}
