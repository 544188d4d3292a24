//! The languages that Kinglet knows, by their files' extensions.

use crate::{Dialect, Templates};

/// A language, with its grammar if this build has one.
#[derive(Debug, Clone, Copy)]
pub struct Language {
    /// As after a Markdown code fence.
    pub name: &'static str,
    extensions: &'static str,
    pub(crate) grammar: Option<fn() -> tree_sitter::Language>,
}

const fn parsed(name: &'static str, extensions: &'static str, grammar: fn() -> tree_sitter::Language) -> Language {
    Language { name, extensions, grammar: Some(grammar) }
}

const fn scanned(name: &'static str, extensions: &'static str) -> Language {
    Language { name, extensions, grammar: None }
}

macro_rules! optional {
    ($name:literal, $extensions:literal, $grammar:path) => {
        cfg_select! {
            feature = "grammars" => { parsed($name, $extensions, || $grammar.into()) }
            _ => { scanned($name, $extensions) }
        }
    };
}

const LANGUAGES: [Language; 26] = [
    parsed("python", "py", || tree_sitter_python::LANGUAGE.into()),
    parsed("javascript", "js jsx mjs cjs", || tree_sitter_javascript::LANGUAGE.into()),
    optional!("typescript", "ts mts cts", tree_sitter_typescript::LANGUAGE_TYPESCRIPT),
    optional!("tsx", "tsx", tree_sitter_typescript::LANGUAGE_TSX),
    optional!("rust", "rs", tree_sitter_rust::LANGUAGE),
    optional!("go", "go", tree_sitter_go::LANGUAGE),
    optional!("java", "java", tree_sitter_java::LANGUAGE),
    optional!("c", "c", tree_sitter_c::LANGUAGE),
    optional!("cpp", "cc cpp cxx h hh hpp hxx", tree_sitter_cpp::LANGUAGE),
    scanned("ruby", "rb"),
    scanned("php", "php"),
    scanned("perl", "pl pm t"),
    scanned("bash", "sh bash bats"),
    scanned("lua", "lua"),
    scanned("csharp", "cs"),
    scanned("kotlin", "kt"),
    scanned("scala", "scala"),
    scanned("swift", "swift"),
    scanned("dart", "dart"),
    scanned("elixir", "ex exs"),
    scanned("haskell", "hs"),
    scanned("ocaml", "ml"),
    scanned("r", "r"),
    scanned("julia", "jl"),
    scanned("zig", "zig"),
    scanned("tcl", "tcl"),
];

/// Languages that name each other's files and definitions in the same way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Family {
    Python,
    /// With TypeScript.
    JavaScript,
    Rust,
    Go,
    Java,
    C,
    Other,
}

impl Language {
    /// For code in a language that is not listed.
    pub const OTHER: Self = scanned("", "");

    /// `extension` is in lower case, without its dot.
    pub fn of(extension: &str) -> Option<Self> {
        LANGUAGES.into_iter().find(|language| language.extensions.split(' ').any(|e| e == extension))
    }

    pub fn of_file(path: &kinglet_workspace::ProjectPath) -> Self {
        Self::of(&path.extension()).unwrap_or(Self::OTHER)
    }

    pub fn family(&self) -> Family {
        match self.name {
            "python" => Family::Python,
            "javascript" | "typescript" | "tsx" => Family::JavaScript,
            "rust" => Family::Rust,
            "go" => Family::Go,
            "java" => Family::Java,
            "c" | "cpp" => Family::C,
            _ => Family::Other,
        }
    }

    /// How its family imports, writes the usual fixes and is watched.
    pub fn dialect(&self) -> &'static dyn Dialect {
        self.family().dialect()
    }

    /// How its family writes the usual fixes.
    pub fn templates(&self) -> &'static Templates {
        self.dialect().templates()
    }

    pub fn has_grammar(&self) -> bool {
        self.grammar.is_some()
    }

    pub fn is_python(&self) -> bool {
        self.name == "python"
    }
}
