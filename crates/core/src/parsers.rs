//! Core's parsers behind one function, for the property tests and the fuzzer.

use crate::automation::agents::definition::Definition;
use crate::automation::aliases::Aliases;
use crate::automation::expand::{self, Values};
use crate::automation::library::{self, File};
use crate::automation::profiles::Worker;
use crate::automation::script::Script;
use crate::automation::{legacy, team, variables};
use crate::chat::attach;
use crate::commands::{self, words};
use crate::conversation::transcript;
use crate::jobs::develop::decision;
use crate::settings::file;
use crate::settings::table::Key;

/// Reads `text` as a command line and as each kind of file, and does nothing with it.
pub fn parse_every_way(text: &str) {
    let (name, values) = (File::BuiltIn("file"), Values::default());
    let _ = (words::words(text), words::split_path(text), words::unquoted(text), commands::name_in(text));
    let _ = (expand::split_capture(text), values.fill(text), values.fill_words(text), values.fill_shell(text));
    let _ = (
        variables::parameter(text),
        Worker::parse(text),
        Key::find(text),
        attach::lines(text),
        attach::shortened(text, 9),
    );
    let _ = Aliases::default().with(&name, library::lines(text)).map(|aliases| aliases.expand(text));
    let _ = (Definition::default().amended(&name, text), team::parse(&name, text), legacy::parse(&name, text));
    let _ = Script::parse(&name, text).map(|script| script.needs().len());
    let _ = (file::parse("file", text, true), transcript::from_sections(text));
    let _ = (decision::in_file(text), decision::digest(text, 40), decision::split(text));
}
