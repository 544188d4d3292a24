//! The project's own turns of phrase. What a fix adds is nearly always written somewhere nearby.

use kinglet_lang::{Anatomy, Kind, Span, Syntax, WordKind, line_start, words};
use kinglet_workspace::edit::indentation;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;

use crate::project::Source;

const MOST_BYTES: usize = 200_000;
const LONGEST_PHRASE: usize = 160;
const MOST_STATEMENT_LINES: usize = 3;
/// What a use in another file counts for.
const ELSEWHERE: f32 = 0.3;

/// Phrases, by how much they are used.
pub type Tally = BTreeMap<String, f32>;

#[derive(Default)]
pub struct Stock {
    /// Without their first line's indentation, on any line.
    pub statements: Tally,
    pub conditions: Tally,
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
    /// Each parameter that some function declares, by the function's name.
    pub parameters: BTreeMap<String, Vec<String>>,
    triples: HashSet<String>,
}

pub fn last_name(callee: &str) -> &str {
    callee.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or(callee)
}

fn triples(code: &str) -> Vec<String> {
    Vec::from_iter(words(code).map(|word| word.text)).windows(3).map(|three| three.join(" ")).collect()
}

fn count(tally: &mut Tally, phrase: &str, weight: f32) {
    if phrase.len() <= LONGEST_PHRASE {
        *tally.entry(phrase.to_owned()).or_default() += weight;
    }
}

impl Stock {
    /// From `home` and the files nearest to it.
    pub fn gather(home: &Source, sources: &[Rc<Source>]) -> Self {
        let is_kin = |it: &&Rc<Source>| it.path != home.path && it.language.family() == home.language.family();
        let mut others = Vec::from_iter(sources.iter().filter(is_kin).filter(|it| !it.path.is_test()));
        let shared =
            |it: &Source| it.path.as_str().bytes().zip(home.path.as_str().bytes()).take_while(|(a, b)| a == b).count();
        others.sort_by_key(|it| std::cmp::Reverse(shared(it)));
        let (mut stock, mut bytes) = (Self::default(), home.text.len());
        stock.read(home, 1.0);
        for other in others {
            if bytes + other.text.len() <= MOST_BYTES {
                bytes += other.text.len();
                stock.read(other, ELSEWHERE);
            }
        }
        for definition in home.definitions.iter().filter(|it| it.owner.is_none() && !home.is_test(it)) {
            stock.globals.extend((!definition.name.is_empty()).then(|| definition.name.clone()));
        }
        let imports = Syntax::parse(home.language, &home.text).imports();
        stock.globals.extend(imports.into_iter().flat_map(|(_, imports)| imports).map(|import| import.local));
        stock
    }

    fn read(&mut self, source: &Source, weight: f32) {
        let first_test = source.definitions.iter().find(|it| it.is_test).map(|it| it.span.start);
        let text = &source.text[..first_test.unwrap_or(source.text.len())];
        let anatomy = Syntax::parse(source.language, text).anatomy(&(0..text.len()));
        self.triples.extend(triples(text));
        for span in anatomy.statements.iter().filter(|it| text[(*it).clone()].lines().count() <= MOST_STATEMENT_LINES) {
            let indent = indentation(&text[line_start(text, span.start)..]);
            count(&mut self.statements, &text[span.clone()].replace(&format!("\n{indent}"), "\n"), weight);
        }
        let joined = anatomy
            .operands
            .iter()
            .filter(|(left, right)| ["and", "or", "&&", "||"].contains(&text[left.end..right.start].trim()));
        for span in anatomy.conditions.iter().chain(joined.flat_map(|(left, right)| [left, right])) {
            count(&mut self.conditions, &text[span.clone()], weight);
        }
        self.read_calls(text, &anatomy, weight);
        for Span { start, end } in anatomy.members {
            let object = last_name(text[..start].trim_end_matches(['.', '?', '-', '>']));
            let end = end + usize::from(text[end..].starts_with('('));
            count(self.members.entry(object.to_owned()).or_default(), &text[start..end], weight);
        }
        let functions = || source.definitions.iter().filter(|it| it.kind == Kind::Function && !it.is_test);
        for function in functions() {
            let siblings = functions().filter(|it| it.owner == function.owner && it.owner.is_some());
            self.siblings.entry(function.name.clone()).or_default().extend(siblings.map(|it| it.name.clone()));
            self.parameters
                .insert(function.name.clone(), parameters(&source.text[function.span.clone()], &function.name));
        }
    }

    fn read_calls(&mut self, text: &str, anatomy: &Anatomy, weight: f32) {
        for (callee, brackets) in &anatomy.invocations {
            let callee = &text[callee.clone()];
            match anatomy.arguments(text, brackets) {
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

    /// How many of the runs of three words that `new` has, and `old` lacks, the project has too.
    pub fn familiarity(&self, old: &str, new: &str) -> usize {
        let old = triples(old);
        triples(new).iter().filter(|triple| !old.contains(triple) && self.triples.contains(*triple)).count()
    }
}

/// The names that open each item of the first brackets after `name`.
fn parameters(code: &str, name: &str) -> Vec<String> {
    let (mut depth, mut opens_item, mut names) = (0, false, Vec::new());
    for word in words(code).skip_while(|word| word.text != name).skip_while(|word| word.text != "(") {
        match word.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" if depth == 1 => break,
            ")" | "]" | "}" => depth -= 1,
            _ if opens_item && word.kind == WordKind::Name => names.push(word.text.to_owned()),
            _ => {}
        }
        opens_item = depth == 1 && ["(", ","].contains(&word.text);
    }
    names
}
