//! Operations on definitions and their uses.

mod alias;
mod annotate;
mod constant;
mod delete;
mod derive;
mod destination;
mod duplicates;
mod errors;
mod exceptions;
mod exports;
mod extract;
mod fragment;
mod helper;
mod hoist;
mod layout;
mod modules;
mod name_lists;
mod new_names;
mod old_name;
mod parameter;
mod references;
mod relocate;
mod rename;
mod rename_target;
mod scopes;
mod selection;
mod target;
mod wording;

pub use annotate::{MissingHints, RESULT, Style};
pub use exceptions::{Exceptions, is_document, is_generated};
pub use exports::export_like_peer;
pub use parameter::function::{Callable, Parameter, outermost};
pub use parameter::list::List;
pub use parameter::value::is_constant;

use super::Operation;

/// The operations in the order in which they are offered a step.
pub const OPERATIONS: &[Operation] = &[
    annotate::type_hints,
    derive::derive,
    errors::improve_error,
    rename::rename,
    alias::alias,
    parameter::add,
    parameter::pass_on,
    delete::delete,
    relocate::relocate,
    extract::extract,
    constant::name_literal,
    hoist::hoist,
    exports::export,
];

#[cfg(test)]
mod tests;
