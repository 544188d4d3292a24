//! The traits that a dialect implements, and the values that pass through them.

use std::path::Path;
use std::sync::LazyLock;

use crate::{Function, Insertions, Language, Span, Syntax, Templates};

/// The environment variable that holds the number of the variant to run.
pub const VARIANT_VARIABLE: &str = "KINGLET_VARIANT";

/// The behaviour specific to a family of languages: its import syntax, its templates for common fixes, and its probes.
///
/// Only [`Self::languages`] is required. The defaults suit a language that looks like C and has no probes.
pub trait Dialect: Sync {
    /// The languages that this dialect handles.
    fn languages(&self) -> &'static [Language];

    /// Reads what an import statement brings in. The statement is given on one line, without comments.
    fn imports(&self, _statement: &str) -> Option<Vec<Import>> {
        None
    }

    /// The text that opens a comment at the end of a line of an import statement.
    fn trailing_comment_marker(&self) -> &'static str {
        " //"
    }

    /// The family's usual ways of writing a guard, a handler or a conversion.
    fn templates(&self) -> &'static Templates {
        static TEMPLATES: LazyLock<Templates> = LazyLock::new(|| Templates::parse("functions = ['abs']"));
        &TEMPLATES
    }

    /// Whether a file's top-level statements run when the file is loaded.
    fn runs_code_on_load(&self) -> bool {
        false
    }

    /// Whether the dialect implements [`Self::instrument`].
    fn has_probes(&self) -> bool {
        false
    }

    /// The code to add to a file so that each numbered probe reports to `log`. Unsupported probes are left out. Returns
    /// `None` if the file cannot be instrumented at all.
    fn instrument(&self, _syntax: &Syntax, _probes: &[(usize, Probe)], _log: &Path) -> Option<Insertions> {
        None
    }

    /// The syntax for choosing among several function bodies at run time. Languages that are slow to compile use it to
    /// test many candidate fixes with one build.
    fn switch(&self) -> Option<&'static dyn Switch> {
        None
    }
}

/// The parts of a function body that picks one of several variants by [`VARIANT_VARIABLE`].
pub trait Switch: Sync {
    /// Whether the function with this heading can have a switch for its body.
    fn allows(&self, _heading: &str) -> bool {
        true
    }

    /// The code that a file needs besides the switches themselves, such as an import.
    fn support(&self, _syntax: &Syntax) -> Insertions {
        Insertions::default()
    }

    /// The code that opens the function's body and the switch inside it.
    fn opening(&self) -> String;

    /// The label that leads to the block of a numbered variant, or with `None` to the original block.
    fn arm(&self, variant: Option<usize>) -> String;
}

/// One name that an import statement brings into a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Import {
    /// The module's path, with `/` between its parts. One that begins with a dot starts from the importing
    /// file's folder.
    pub module: String,
    /// The name that is taken from the module. It is empty if the module itself is imported.
    pub name: String,
    /// What the importing file calls it, or `*` if all of the module's names are brought in.
    pub local: String,
}

impl Import {
    pub(super) fn new(module: &str, name: &str, local: &str) -> Self {
        Self { module: module.to_owned(), name: name.to_owned(), local: local.to_owned() }
    }
}

/// What to find out at one place while the tests run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Probe {
    /// Counts how often these statements, one of [`Syntax::basic_blocks`], are reached.
    Reach(Span),
    /// Records the value of some expressions, and the truth of others, each time a statement is about to run.
    Record {
        /// The statement before which the expressions are evaluated.
        statement: Span,
        /// The expressions whose values are recorded.
        values: Vec<String>,
        /// The expressions of which only the truth is recorded.
        predicates: Vec<String>,
    },
    /// Records the outcome of each call of a function.
    Calls {
        /// The function to watch.
        function: Function,
        /// Whether the function is also called with arguments similar to those that it is given.
        nearby: bool,
    },
}
