//! Passes a variable at one call, in place of the value that the call has had.

use kinglet_lang::{CallExpression, Family, Span};
use lazy_regex::regex_captures;

use super::function::{Callable, Parameter};
use super::list::List;
use super::value::{is_constant, is_same};
use crate::edit::Edit;

/// The leading parameters of the Python built-ins that are often given them by position.
const BUILT_INS: [(&str, &[&str]); 6] = [
    ("open", &["file", "mode", "buffering", "encoding"]),
    ("round", &["number", "ndigits"]),
    ("encode", &["encoding", "errors"]),
    ("decode", &["encoding", "errors"]),
    ("split", &["sep", "maxsplit"]),
    ("int", &["x", "base"]),
];

/// A call that is to pass a variable.
pub struct Site<'s> {
    pub host: &'s Callable,
    pub call: &'s CallExpression,
    /// The parameters of the function that is called, if it is the project's.
    pub parameters: Option<&'s [Parameter]>,
    /// What that function calls the value.
    pub keyword: &'s str,
    pub variable: &'s str,
    /// The variable's default, by which the argument that it replaces can be recognised.
    pub default: Option<&'s str>,
}

/// The edits that pass a variable.
pub struct Argument {
    pub edits: Vec<Edit>,
    /// The value that was hard-coded in its place.
    pub replaced: Option<String>,
}

impl Site<'_> {
    /// Returns `None` if it is not certain where the variable goes, or if it would displace a computed value.
    pub fn argument(&self) -> Option<Argument> {
        let list = List::of_values(&self.host.source.syntax(), self.call.callee.end)?;
        let is_lone_generator = self.call.arguments.first() == Some(&list.span);
        if is_lone_generator || list.items.iter().any(|item| self.host.text(item).starts_with("...")) {
            return None;
        }
        if let Some(value) = self.current_value(&list) {
            return self.replace(&value);
        }
        if self.host.family() == Family::Python { self.add_keyword(&list) } else { self.add_in_place(&list) }
    }

    /// Finds the argument that the call gives for the keyword today.
    pub fn current_value(&self, list: &List) -> Option<Span> {
        if let Some(value) = self.labelled_value(list) {
            return Some(value);
        }
        let is_positional = |item: &&Span| self.label_of(item).is_none() && !self.host.text(item).starts_with('*');
        let positional: Vec<_> = list.items.iter().take_while(is_positional).collect();
        if let Some(position) = self.position() {
            return positional.get(position).map(|&item| item.clone());
        }
        let is_default = |item: &&Span| self.default.is_some_and(|default| is_same(default, self.host.text(item)));
        let has_keyword = self.parameters.is_some_and(|all| all.iter().any(|one| one.name == self.keyword));
        let mut equal = positional.into_iter().filter(is_default);
        equal.next().filter(|_| equal.next().is_none() && !has_keyword).cloned()
    }

    /// Finds the value of `keyword=value` among the arguments, or of `keyword: value` in an object among them.
    fn labelled_value(&self, list: &List) -> Option<Span> {
        let items = self.options(list).map_or(list.items.clone(), |options| options.items);
        items
            .iter()
            .find_map(|item| self.label_of(item).filter(|(label, _)| *label == self.keyword))
            .map(|(_, value)| value)
    }

    fn label_of(&self, item: &Span) -> Option<(&str, Span)> {
        let (_, label, value) = regex_captures!(r"(?s)^(\w+)\s*[=:]\s*([^=:>\s].*)", self.host.text(item))?;
        Some((label, item.end - value.len()..item.end))
    }

    /// Returns the members of the last argument, if that is a JavaScript object and the keyword is not a parameter.
    fn options(&self, list: &List) -> Option<List> {
        let is_object = |last: &&Span| self.host.text(last).starts_with('{');
        let last = list.items.last().filter(is_object)?;
        let takes_options = self.host.family() == Family::JavaScript && self.position().is_none();
        List::of_values(&self.host.source.syntax(), last.start).filter(|_| takes_options)
    }

    /// Returns the keyword's position among the arguments, if that is known and it can be given so.
    fn position(&self) -> Option<usize> {
        let Some(parameters) = self.parameters else {
            let (receiver, name) = self.host.callee_of(self.call);
            let (_, names) =
                BUILT_INS.iter().find(|(known, _)| *known == name && self.host.family() == Family::Python)?;
            let is_method = ["encode", "decode", "split"].contains(&name);
            return names.iter().position(|name| *name == self.keyword).filter(|_| is_method != receiver.is_empty());
        };
        let named = parameters.iter().filter(|parameter| parameter.marker != "/");
        named.take_while(|parameter| parameter.marker.is_empty()).position(|parameter| parameter.name == self.keyword)
    }

    fn replace(&self, value: &Span) -> Option<Argument> {
        let old = self.host.text(value);
        if old == self.variable {
            return Some(Argument { edits: Vec::new(), replaced: None });
        }
        let is_fixed = is_constant(old) || self.default.is_some_and(|default| is_same(default, old));
        is_fixed
            .then(|| Argument { edits: vec![Edit::new(value.clone(), self.variable)], replaced: Some(old.to_owned()) })
    }

    fn add_keyword(&self, list: &List) -> Option<Argument> {
        let splat = list.items.iter().position(|item| self.host.text(item).starts_with("**"));
        // Only the function's own `**kwargs` is sure not to hold the keyword as well.
        let is_own = |index: usize| {
            self.host
                .list
                .items
                .iter()
                .any(|own| self.host.text(own).split(':').next() == Some(self.host.text(&list.items[index])))
        };
        let mut from_keyword = self.parameters.unwrap_or_default().iter().skip_while(|one| one.name != self.keyword);
        if splat.is_some_and(|index| !is_own(index)) || from_keyword.any(|parameter| parameter.marker == "/") {
            return None;
        }
        let new = format!("{}={}", self.keyword, self.variable);
        Some(self.insert(list, splat.unwrap_or(list.items.len()), &[new]))
    }

    fn add_in_place(&self, list: &List) -> Option<Argument> {
        let member = if self.keyword == self.variable {
            self.keyword.to_owned()
        } else {
            format!("{}: {}", self.keyword, self.variable)
        };
        if let Some(options) = self.options(list) {
            return Some(self.insert(&options, options.items.len(), &[member]));
        }
        let is_pattern = |parameter: &Parameter| parameter.name.is_empty() && parameter.marker.is_empty();
        let (position, new) = match self.position() {
            Some(position) => (position, self.variable.to_owned()),
            None => (self.parameters?.iter().rposition(is_pattern)?, format!("{{ {member} }}")),
        };
        let mut items = vec!["undefined".to_owned(); position.checked_sub(list.items.len())?];
        items.push(new);
        Some(self.insert(list, list.items.len(), &items))
    }

    fn insert(&self, list: &List, index: usize, new: &[String]) -> Argument {
        Argument { edits: list.insert(&self.host.source.text, index, new), replaced: None }
    }
}
