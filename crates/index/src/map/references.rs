//! The names that a region uses from outside itself, and the form in which they are stored.
//!
//! A reference is stored as its usage's digit and then `name`, `receiver.name` or, for a receiver of unknown type,
//! `.name`. A region's references have spaces between them.

use kinglet_lang::{Import, Mention, MentionRole, NameUsage, Span};
use std::collections::{BTreeSet, HashSet};

/// A chain of member accesses is begun anew once it has this many bytes.
const MAX_CHAIN_LENGTH: usize = 200;
const MEMBER_OPERATORS: [&str; 4] = [".", "::", "?.", "->"];

/// One use of a name.
#[derive(Debug, Clone, Copy)]
pub struct Reference<'r> {
    pub usage: NameUsage,
    /// What stands before the last dot. It is `None` for a bare name, and empty for a value of unknown type.
    pub receiver: Option<&'r str>,
    pub name: &'r str,
}

impl<'r> Reference<'r> {
    /// Splits a chain such as `shop.cart.total` into its receiver and its last name.
    pub fn from_chain(usage: NameUsage, chain: &'r str) -> Self {
        match chain.rsplit_once('.') {
            Some((receiver, name)) => Self { usage, receiver: Some(receiver), name },
            None => Self { usage, receiver: None, name: chain },
        }
    }

    /// Reads one reference in its stored form.
    pub fn decode(stored: &'r str) -> Option<Self> {
        let (digit, chain) = stored.split_at_checked(1)?;
        let usage = *NameUsage::ALL.get(digit.parse::<usize>().ok()?)?;
        Some(Self::from_chain(usage, chain))
    }
}

/// The names that a region binds for itself, and which therefore refer to nothing outside it.
pub struct Locals<'t> {
    names: HashSet<&'t str>,
    /// Where each of them is first bound, in order.
    pub first_bindings: Vec<Span>,
}

impl<'t> Locals<'t> {
    /// Finds the names that `mentions` bind, apart from the name of their own region. A method's own name is not in
    /// scope, so it may call a function of that name.
    pub fn find(text: &'t str, region_name: &str, mentions: &[Mention]) -> Self {
        let mut names = HashSet::new();
        let mut first_bindings = Vec::new();
        for mention in mentions.iter().filter(|mention| mention.role == MentionRole::Binding) {
            let name = &text[mention.span.clone()];
            if name != region_name && names.insert(name) {
                first_bindings.push(mention.span.clone());
            }
        }
        Self { names, first_bindings }
    }
}

/// Returns, in the stored form, what a region with these `mentions` and `imports` refers to outside itself.
pub fn encode_references<'i>(
    text: &str,
    mentions: &[Mention],
    locals: &Locals,
    imports: impl Iterator<Item = &'i Import>,
) -> String {
    let mut references = encode_uses(text, mentions, locals);
    for import in imports.filter(|import| import.local != "*" && !import.local.contains(' ')) {
        references.insert(encode(NameUsage::Import, &import.local));
    }
    references.into_iter().collect::<Vec<_>>().join(" ")
}

/// Encodes each use of a name that is not local, with the chain of member accesses that leads to it.
fn encode_uses(text: &str, mentions: &[Mention], locals: &Locals) -> BTreeSet<String> {
    let mut references = BTreeSet::new();
    let mut chain = String::new();
    let mut previous_end = 0;
    for mention in mentions.iter().filter(|mention| mention.role == MentionRole::Use) {
        let name = &text[mention.span.clone()];
        let follows_operator =
            text.get(previous_end..mention.span.start).is_some_and(|gap| MEMBER_OPERATORS.contains(&gap));
        previous_end = mention.span.end;
        if !follows_operator || chain.len() >= MAX_CHAIN_LENGTH {
            chain.clear();
        }
        if mention.is_member {
            chain.push('.');
        } else if locals.names.contains(name) && !matches!(name, "self" | "cls") {
            // The chain stays without a start, so that the local's members get a receiver of unknown type.
            continue;
        }
        chain += name;
        if name.len() > 1 && !matches!(name, "self" | "this") {
            references.insert(encode(mention.usage(text), &chain));
        }
    }
    references
}

fn encode(usage: NameUsage, chain: &str) -> String {
    let mut stored = String::with_capacity(chain.len() + 1);
    stored.push(char::from(b'0' + usage as u8));
    stored + chain
}
