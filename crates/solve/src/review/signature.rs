//! Reads which arguments a function takes, and whether a call gives it those.

use kinglet_lang::{Anatomy, CallExpression, Function, Syntax};
use lazy_regex::{regex_captures, regex_is_match};

/// The parameters that a caller has to do with, which leaves out `self`.
#[derive(PartialEq, Eq)]
pub struct Signature {
    parameters: Vec<Parameter>,
    takes_any_number: bool,
    takes_any_keyword: bool,
}

#[derive(PartialEq, Eq)]
struct Parameter {
    name: String,
    is_required: bool,
    is_keyword_only: bool,
}

impl Signature {
    /// Reads the parameters of `function`, which is one of those in `anatomy`.
    pub fn of(syntax: &Syntax, anatomy: &Anatomy, function: &Function) -> Self {
        let mut signature = Self { parameters: Vec::new(), takes_any_number: false, takes_any_keyword: false };
        let is_python = syntax.language.is_python();
        let mut is_keyword_only = false;
        for (index, item) in split_parameters(syntax, anatomy, function).iter().enumerate() {
            let is_receiver = index == 0 && regex_is_match!(r"^(?:&(?:'\w+ )?)?(?:mut )?(?:self|cls|this)\b", item);
            if is_python && item.starts_with("**") {
                signature.takes_any_keyword = true;
            } else if is_python && item.starts_with('*') {
                signature.takes_any_number |= item != "*";
                is_keyword_only = true;
            } else if !is_python && item.contains("...") {
                signature.takes_any_number = true;
            } else if !is_receiver && item != "/" {
                let name = item.chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect();
                let is_required = !regex_is_match!(r"=(?:[^>]|$)|^\w+\?", item);
                signature.parameters.push(Parameter { name, is_required, is_keyword_only });
            }
        }
        signature
    }

    /// Whether `call` gives every required argument and no unknown one. It is `None` if the call unpacks a collection.
    pub fn accepts(&self, syntax: &Syntax, call: &CallExpression) -> Option<bool> {
        let mut positional = 0;
        let mut keywords = Vec::new();
        for argument in call.arguments.iter().map(|span| &syntax.text[span.clone()]) {
            let is_python = syntax.language.is_python();
            if (is_python && argument.starts_with('*')) || argument.starts_with("...") || argument.ends_with("...") {
                return None;
            }
            match regex_captures!(r"^(\w+)\s*=[^=]", argument) {
                Some((_, keyword)) if is_python => keywords.push(keyword),
                _ => positional += 1,
            }
        }
        let room = self.parameters.iter().filter(|parameter| !parameter.is_keyword_only).count();
        let rest = &self.parameters[positional.min(room)..];
        let is_given = |parameter: &Parameter| !parameter.is_required || keywords.contains(&parameter.name.as_str());
        let is_known = |keyword: &&str| self.takes_any_keyword || rest.iter().any(|left| left.name == *keyword);
        Some(
            (positional <= room || self.takes_any_number) && rest.iter().all(is_given) && keywords.iter().all(is_known),
        )
    }
}

/// Returns each parameter's text, without its comments, its strings or what it has in brackets.
fn split_parameters(syntax: &Syntax, anatomy: &Anatomy, function: &Function) -> Vec<String> {
    let text = &syntax.text[function.parameters.clone()];
    let outer_depth = usize::from(text.starts_with('('));
    let has_generics = !syntax.language.is_python();
    let mut outermost = String::new();
    let mut depth = 0_usize;
    let mut previous = ' ';
    for (index, character) in text.char_indices() {
        let offset = function.parameters.start + index;
        if anatomy.is_prose(offset) || anatomy.strings.iter().any(|string| string.contains(&offset)) {
            continue;
        }
        let closes_generics = has_generics && character == '>' && !matches!(previous, '-' | '=');
        if "([{".contains(character) || (has_generics && character == '<') {
            // A pattern such as `{a, b}` has to leave something behind to be counted.
            outermost.extend((depth == outer_depth).then_some('#'));
            depth += 1;
        } else if ")]}".contains(character) || closes_generics {
            depth = depth.saturating_sub(1);
        } else if depth == outer_depth {
            outermost.push(character);
        }
        previous = character;
    }
    outermost.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}
