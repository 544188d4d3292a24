//! C and C++, which can be parsed and edited but have no probes.

use super::text::split_at_first_string;
use super::{Dialect, Import};
use crate::language::with_optional_grammar;
use crate::{Family, Language};

const LANGUAGES: &[Language] = &[
    with_optional_grammar!("c", &["c"], Family::C, tree_sitter_c::LANGUAGE),
    with_optional_grammar!("cpp", &["cc", "cpp", "cxx", "h", "hh", "hpp", "hxx"], Family::C, tree_sitter_cpp::LANGUAGE),
];

pub struct C;

impl Dialect for C {
    fn languages(&self) -> &'static [Language] {
        LANGUAGES
    }

    fn imports(&self, statement: &str) -> Option<Vec<Import>> {
        let (_, file) = split_at_first_string(statement)?;
        Some(vec![Import::new(file, "", "*")])
    }
}
