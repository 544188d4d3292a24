//! The parsers of commands, settings and automation behind one function, for the property tests and the fuzzer.

use kinglet_automation::agents::AgentDefinition;
use kinglet_automation::aliases::Aliases;
use kinglet_automation::develop::decision;
use kinglet_automation::expand::{self, Values};
use kinglet_automation::script::Script;
use kinglet_automation::{CommandLookup, team, variables};
use kinglet_session::conversation::transcript;
use kinglet_session::library::{self, LibraryFile};
use kinglet_session::profiles::Worker;
use kinglet_session::settings::{SettingKey, file};
use kinglet_session::{files, fitting, legacy, words};

use crate::commands::Commands;

/// A token limit so low that most inputs exercise the code that shortens text.
const SHORTENED_TOKENS: usize = 9;
/// A byte limit so low that most inputs exercise the code that cuts a design decision down to a digest.
const DIGEST_LENGTH: usize = 40;

/// Parses `text` as a command line and as each kind of file, and discards the results. No input may cause a panic.
pub fn parse_every_way(text: &str) {
    parse_as_line(text);
    parse_as_argument(text);
    parse_as_library_file(text);
    parse_as_stored_file(text);
}

fn parse_as_line(text: &str) {
    let _ = words::words(text);
    let _ = words::split_path(text);
    let _ = words::unquoted(text);
    let _ = Commands.name_in(text);
    let _ = expand::split_capture(text);
    let values = Values::default();
    let _ = values.fill(text);
    let _ = values.fill_words(text);
    let _ = values.fill_shell(text);
}

fn parse_as_argument(text: &str) {
    let _ = variables::parameter(text);
    let _ = Worker::parse(text);
    let _ = SettingKey::find(text);
    let _ = files::line_range(text);
    let _ = fitting::shortened(text, SHORTENED_TOKENS);
}

fn parse_as_library_file(text: &str) {
    let file = LibraryFile::BuiltIn("file");
    if let Ok(aliases) = Aliases::default().with(&Commands, &file, library::lines(text)) {
        let _ = aliases.expand(&Commands, text);
    }
    let _ = AgentDefinition::default().amended(&Commands, &file, text);
    let _ = team::parse(&file, text);
    let _ = legacy::parse(&file, text);
    if let Ok(script) = Script::parse(&file, text) {
        let _ = script.needs();
    }
}

fn parse_as_stored_file(text: &str) {
    let _ = file::parse("file", text, true);
    let _ = transcript::from_sections(text);
    let _ = decision::in_file(text);
    let _ = decision::digest(text, DIGEST_LENGTH);
    let _ = decision::split(text);
}
