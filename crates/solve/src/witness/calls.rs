//! Makes a call runnable, by borrowing its receiver and its setup from the nearest test.

use kinglet_base::indentation;
use kinglet_lang::{Syntax, WordKind, line_start, words};

use super::framework::has_assertion;
use super::slot::{Neighbour, TestSlot};
use crate::listing::indented;
use crate::request::{Call, is_literal};

/// A call, with the statements that must run before it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PreparedCall {
    pub setup: Vec<String>,
    pub call: Call,
    /// Whether it needs the parameters of the test that it was borrowed from.
    pub has_fixtures: bool,
}

impl PreparedCall {
    /// Prepares `call`, all of whose arguments are literals, to run in `slot`.
    pub fn new(call: &Call, slot: &TestSlot) -> Self {
        let Some(borrowed) = Self::in_neighbour(call.name(), slot).filter(|_| !call.callee.contains(['(', '"'])) else {
            return Self { setup: Vec::new(), call: call.clone(), has_fixtures: false };
        };
        borrowed.with_arguments(call.arguments.clone(), slot)
    }

    /// Returns the first call of the function `name` in the slot's neighbour.
    pub fn in_neighbour(name: &str, slot: &TestSlot) -> Option<Self> {
        Self::first_in_neighbour(slot, |call| call.name() == name)
    }

    /// Returns the first call in the slot's neighbour that is wanted.
    pub fn first_in_neighbour(slot: &TestSlot, is_wanted: impl Fn(&Call) -> bool) -> Option<Self> {
        let neighbour = slot.beside()?;
        let code = indented(&neighbour.code, "");
        let anatomy = Syntax::parse(neighbour.source.language, &code).anatomy(&(0..code.len()));
        let calls = anatomy.calls.iter().map(|found| {
            let arguments = found.arguments.iter().map(|argument| code[argument.clone()].to_owned()).collect();
            (found.span.start, Call { callee: code[found.callee.clone()].to_owned(), arguments })
        });
        let (start, call) = calls.into_iter().find(|(_, call)| is_wanted(call))?;

        let body_indent = code.lines().skip(1).map(indentation).find(|indent| !indent.is_empty())?;
        let statements = anatomy.statements.iter().filter(|statement| statement.end <= start);
        let outermost =
            statements.filter(|statement| code[line_start(&code, statement.start)..statement.start] == *body_indent);
        let setup = outermost.map(|statement| indented(&code[statement.start - body_indent.len()..statement.end], ""));
        let setup = setup.filter(|statement| !has_assertion(statement) && !statement.starts_with("t.plan")).collect();
        Some(Self { setup, call, has_fixtures: true })
    }

    /// Gives the call other arguments, and drops the setup if nothing needs it any more.
    pub fn with_arguments(mut self, arguments: Vec<String>, slot: &TestSlot) -> Self {
        self.call.arguments = arguments;
        if slot.beside().is_some_and(|neighbour| !uses_locals(&self.call, neighbour)) {
            self.setup.clear();
            self.has_fixtures = false;
        }
        self
    }

    /// Whether it can run in a test of its own, which gets no values from the decorators of the neighbour.
    pub fn stands_alone(&self, slot: &TestSlot) -> bool {
        !self.has_fixtures || slot.beside().is_none_or(|neighbour| !neighbour.is_decorated)
    }
}

/// Whether `call` uses a parameter or a variable of the test that it comes from.
fn uses_locals(call: &Call, test: &Neighbour) -> bool {
    let heading = test.code.lines().next().unwrap_or_default();
    let parameters = heading.split_once('(').map_or("", |(_, rest)| rest);
    let is_parameter = |name: &str| words(parameters).any(|word| word.text == name);
    let is_assigned =
        |name: &str| test.code.contains(&format!("{name} = ")) || test.code.contains(&format!(" as {name}"));
    let is_local = |code: &str| {
        words(code).any(|word| word.kind == WordKind::Name && (is_parameter(word.text) || is_assigned(word.text)))
    };
    let receiver = call.callee.rsplit_once('.').map_or("", |(receiver, _)| receiver);
    is_local(receiver) || call.arguments.iter().any(|argument| !is_literal(argument) && is_local(argument))
}
