//! The languages that are known only by name. They have no grammar, and are taken to look like C.

use super::Dialect;
use crate::{Family, Language};

const LANGUAGES: &[Language] = &[
    Language::without_grammar("ruby", &["rb"], Family::Other),
    Language::without_grammar("php", &["php"], Family::Other),
    Language::without_grammar("perl", &["pl", "pm", "t"], Family::Other),
    Language::without_grammar("bash", &["sh", "bash", "bats"], Family::Other),
    Language::without_grammar("lua", &["lua"], Family::Other),
    Language::without_grammar("csharp", &["cs"], Family::Other),
    Language::without_grammar("kotlin", &["kt"], Family::Other),
    Language::without_grammar("scala", &["scala"], Family::Other),
    Language::without_grammar("swift", &["swift"], Family::Other),
    Language::without_grammar("dart", &["dart"], Family::Other),
    Language::without_grammar("elixir", &["ex", "exs"], Family::Other),
    Language::without_grammar("haskell", &["hs"], Family::Other),
    Language::without_grammar("ocaml", &["ml"], Family::Other),
    Language::without_grammar("r", &["r"], Family::Other),
    Language::without_grammar("julia", &["jl"], Family::Other),
    Language::without_grammar("zig", &["zig"], Family::Other),
    Language::without_grammar("tcl", &["tcl"], Family::Other),
];

pub struct Generic;

impl Dialect for Generic {
    fn languages(&self) -> &'static [Language] {
        LANGUAGES
    }
}
