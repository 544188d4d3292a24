//! Families that are read and edited, but not watched as they run.

use std::sync::LazyLock;

use super::{Dialect, last_part, quoted};
use crate::{Import, Templates};

static BRACES: LazyLock<Templates> = LazyLock::new(|| Templates::parse("functions = ['abs']"));

pub struct Java;

impl Dialect for Java {
    fn imports(&self, statement: &str) -> Option<Vec<Import>> {
        let path = statement.trim_end_matches([';', ' ']).rsplit(' ').next()?.replace('.', "/");
        Some(vec![Import::new(path.trim_end_matches("/*"), "", last_part(&path))])
    }

    fn templates(&self) -> &'static Templates {
        &BRACES
    }
}

pub struct C;

impl Dialect for C {
    fn imports(&self, statement: &str) -> Option<Vec<Import>> {
        quoted(statement).map(|(_, file)| vec![Import::new(file, "", "*")])
    }

    fn templates(&self) -> &'static Templates {
        &BRACES
    }
}

/// A language without a grammar is taken to look like C.
pub struct Unknown;

impl Dialect for Unknown {
    fn templates(&self) -> &'static Templates {
        &BRACES
    }
}
