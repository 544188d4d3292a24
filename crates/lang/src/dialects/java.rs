//! Java, which can be parsed and edited but has no probes.

use super::text::last_part;
use super::{Dialect, Import};
use crate::language::with_optional_grammar;
use crate::{Family, Language};

const LANGUAGES: &[Language] = &[with_optional_grammar!("java", &["java"], Family::Java, tree_sitter_java::LANGUAGE)];

pub struct Java;

impl Dialect for Java {
    fn languages(&self) -> &'static [Language] {
        LANGUAGES
    }

    fn imports(&self, statement: &str) -> Option<Vec<Import>> {
        let dotted_name = statement.trim_end_matches([';', ' ']).rsplit(' ').next()?;
        let path = dotted_name.replace('.', "/");
        Some(vec![Import::new(path.trim_end_matches("/*"), "", last_part(&path))])
    }
}
