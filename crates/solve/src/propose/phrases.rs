//! The project's own turns of phrase. What a fix adds is nearly always written somewhere nearby.

use kinglet_lang::{Anatomy, Kind, Span, Syntax, line_start, words};
use kinglet_workspace::ProjectPath;
use kinglet_workspace::edit::indentation;
use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use crate::project::Source;

/// How much code is read for one file's phrases.
const MOST_BYTES: usize = 200_000;
const LONGEST_PHRASE: usize = 160;
const MOST_STATEMENT_LINES: usize = 3;
/// What a use in another file counts for.
const ELSEWHERE: f32 = 0.3;

/// Phrases, by how much they are used.
pub type Tally = BTreeMap<String, f32>;

/// Each file's phrases, gathered when they are first needed.
#[derive(Default)]
pub struct PhraseCache(RefCell<HashMap<ProjectPath, Rc<PhraseIndex>>>);

/// The phrases of one file and of those nearest to it.
#[derive(Default)]
pub struct PhraseIndex {
    /// Without their first line's indentation, on any line.
    pub statements: Tally,
    pub conditions: Tally,
    /// Whole calls of what the project defines.
    pub calls: Tally,
    /// What is called with one argument.
    pub wrappers: Tally,
    /// Methods called with none, as `.strip()`.
    pub suffixes: Tally,
    /// What follows each name and a dot, with its bracket if it is called.
    pub members: BTreeMap<String, Tally>,
    /// The last argument of calls that have several, by the callee's last name.
    pub last_arguments: BTreeMap<String, Tally>,
    /// The methods of the class that has a method of this name.
    pub siblings: BTreeMap<String, BTreeSet<String>>,
    /// What the file defines or imports.
    pub globals: BTreeSet<String>,
    /// Each function's parameters, by its name.
    pub parameters: BTreeMap<String, Vec<String>>,
    triples: HashSet<String>,
}

impl PhraseCache {
    pub(super) fn of(&self, home: &Source, sources: &[Rc<Source>]) -> Rc<PhraseIndex> {
        self.0
            .borrow_mut()
            .entry(home.path.clone())
            .or_insert_with(|| Rc::new(PhraseIndex::gather(home, sources)))
            .clone()
    }
}

impl PhraseIndex {
    fn gather(home: &Source, sources: &[Rc<Source>]) -> Self {
        let is_kin = |other: &&Rc<Source>| {
            other.path != home.path && other.language.family() == home.language.family() && !other.path.is_test()
        };
        let mut others: Vec<_> = sources.iter().filter(is_kin).collect();
        others.sort_by_key(|other| Reverse(shared_prefix(other.path.as_str(), home.path.as_str())));
        let mut index = Self::default();
        let mut bytes = home.text.len();
        index.read(home, 1.0);
        for other in others {
            if bytes + other.text.len() <= MOST_BYTES {
                bytes += other.text.len();
                index.read(other, ELSEWHERE);
            }
        }
        index.calls.retain(|call, _| index.parameters.contains_key(last_name(call.split('(').next().unwrap_or(call))));
        let own = home.definitions.iter().filter(|it| it.owner.is_none() && !it.name.is_empty() && !home.is_test(it));
        index.globals.extend(own.map(|definition| definition.name.clone()));
        index.globals.extend(home.definitions.iter().filter_map(|definition| definition.owner.clone()));
        index.globals.extend(home.syntax().imports().into_iter().flat_map(|(_, imports)| imports).map(|it| it.local));
        index
    }

    fn read(&mut self, source: &Source, weight: f32) {
        let first_test = source.definitions.iter().find(|definition| definition.is_test);
        let text = &source.text[..first_test.map_or(source.text.len(), |test| test.span.start)];
        let anatomy = Syntax::parse(source.language, text).anatomy(&(0..text.len()));
        self.triples.extend(triples(text));
        for span in &anatomy.statements {
            if text[span.clone()].lines().count() <= MOST_STATEMENT_LINES {
                let indent = indentation(&text[line_start(text, span.start)..]);
                count(&mut self.statements, &text[span.clone()].replace(&format!("\n{indent}"), "\n"), weight);
            }
        }
        for span in anatomy.conditions.iter().chain(&anatomy.clauses) {
            count(&mut self.conditions, &text[span.clone()], weight);
        }
        for &Span { start, end } in &anatomy.members {
            let object = last_name(text[..start].trim_end_matches(['.', '?', '-', '>']));
            let end = end + usize::from(text[end..].starts_with('('));
            count(self.members.entry(object.to_owned()).or_default(), &text[start..end], weight);
        }
        self.read_calls(text, &anatomy, weight);
        self.read_functions(source, &anatomy);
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

    fn read_functions(&mut self, source: &Source, anatomy: &Anatomy) {
        let functions = || source.definitions.iter().filter(|it| it.kind == Kind::Function && !it.is_test);
        for definition in functions() {
            let siblings = functions().filter(|other| other.owner == definition.owner && other.owner.is_some());
            self.siblings.entry(definition.name.clone()).or_default().extend(siblings.map(|it| it.name.clone()));
            let function = anatomy.functions.iter().find(|function| definition.span.contains(&function.span.start));
            let names = function.iter().flat_map(|function| &function.parameter_names);
            let is_constructor = ["__init__", "constructor"].contains(&definition.name.as_str());
            let called_as = definition.owner.clone().filter(|_| is_constructor).unwrap_or(definition.name.clone());
            self.parameters
                .entry(called_as)
                .or_insert(names.map(|name| source.text[name.clone()].to_owned()).collect());
        }
        // A class without a constructor of its own, such as a data class, takes its fields.
        let fields: Vec<_> = source.definitions.iter().filter(|definition| definition.kind == Kind::Value).collect();
        for own in fields.chunk_by(|a, b| a.owner == b.owner) {
            if let Some(class) = &own[0].owner {
                self.parameters.entry(class.clone()).or_insert(own.iter().map(|field| field.name.clone()).collect());
            }
        }
    }

    /// How many of the runs of three words that `new` has, and `old` lacks, the project has too.
    pub fn familiarity(&self, old: &str, new: &str) -> usize {
        let old = triples(old);
        triples(new).iter().filter(|triple| !old.contains(triple) && self.triples.contains(*triple)).count()
    }
}

/// The part of a dotted name after its last dot.
pub fn last_name(callee: &str) -> &str {
    callee.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or(callee)
}

/// The `most` heaviest of some weighed phrases.
pub fn heaviest(phrases: impl Iterator<Item = (String, f32)>, most: usize) -> Vec<(String, f32)> {
    let mut phrases: Vec<_> = phrases.collect();
    phrases.sort_by(|a, b| b.1.total_cmp(&a.1));
    phrases.truncate(most);
    phrases
}

/// Weighs a list that is in order of how common its items are, from 1 down.
pub fn by_rank(items: &[String]) -> impl Iterator<Item = (String, f32)> {
    items.iter().zip(1..).map(|(item, rank)| (item.clone(), 1.0 / (rank as f32).sqrt()))
}

fn shared_prefix(a: &str, b: &str) -> usize {
    a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count()
}

fn triples(code: &str) -> Vec<String> {
    let words: Vec<_> = words(code).map(|word| word.text).collect();
    words.windows(3).map(|three| three.join(" ")).collect()
}

fn count(tally: &mut Tally, phrase: &str, weight: f32) {
    if phrase.len() <= LONGEST_PHRASE {
        *tally.entry(phrase.to_owned()).or_default() += weight;
    }
}
