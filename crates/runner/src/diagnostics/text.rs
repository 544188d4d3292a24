//! The formats that checkers print for people.

use lazy_regex::{regex, regex_captures, regex_is_match};
use regex::Captures;

use super::{Diagnostic, Position, Printed, rustc};

/// The extensions of the languages whose compilers print `error:` for what stops a build.
const COMPILED: [&str; 7] = [".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".java"];

/// Reads `file:line:column: message` and its variations, as mypy, flake8, Pyright, tsc, Go, GCC, Clang and Maven print
/// them.
pub fn lines(output: &str) -> Vec<Printed> {
    let mut found: Vec<Printed> = Vec::new();
    let mut is_in_finding = false;
    for line in output.lines() {
        let note = match read_line(line) {
            Some((printed, "note")) => printed.diagnostic.message,
            Some((printed, _)) => {
                found.push(printed);
                is_in_finding = true;
                continue;
            }
            None if line.starts_with([' ', '\t', '\u{a0}']) => line.trim().to_owned(),
            None => {
                is_in_finding = false;
                continue;
            }
        };
        let quotes_source = regex_is_match!(r"^(?:\d+|\+\+\+)? *\||^[\^~]", &note);
        if let Some(last) = found.last_mut().filter(|_| is_in_finding && !quotes_source) {
            last.diagnostic.notes.push(note);
        }
    }
    found
}

/// Reads one finding, and returns it with the word for its severity, which may be empty.
fn read_line(line: &str) -> Option<(Printed, &str)> {
    let place = regex!(
        r#"(?x) ^\s* (?<prefix> vet:\ | \[(?:ERROR|WARNING)\]\  )?
        (?<path> (?:[A-Za-z]:)? [^\s:"{] [^:"]*? \.\w+ )
        [:(] \[? (?<line> \d+ ) (?: [:,] (?<column> \d+ ) (?: : (?<end_line> \d+ ) : (?<end_column> \d+ ) )? )? [)\]]?
        (?: :\ + | \ -\  | \  ) (?: (?<severity> (?:fatal\ )?error | warning | note | information ) :?\ + )? (?<rest> \S.* )"#
    )
    .captures(line)?;
    let text = |name: &str| place.name(name).map_or("", |found| found.as_str());
    let (code, message) = split_code(text("rest"));
    let is_error = text("severity").ends_with("error") || text("prefix").contains("ERROR");
    let is_compiled = COMPILED.iter().any(|extension| text("path").ends_with(extension));
    let diagnostic = Diagnostic {
        start: position(&place, "line", "column")?,
        // Only mypy prints an end, which is the last character and not the place after it.
        end: position(&place, "end_line", "end_column").map(|last| Position { column: last.column + 1, ..last }),
        code: code.to_owned(),
        message: message.to_owned(),
        stops_build: text("prefix") == "vet: " || (is_error && is_compiled && !code.starts_with("-Werror")),
        ..Diagnostic::default()
    };
    Some((Printed { path: text("path").to_owned(), diagnostic }, text("severity")))
}

/// Separates the name of a rule, which stands first or last, from the message.
fn split_code(text: &str) -> (&str, &str) {
    if let Some((_, code, message)) = regex_captures!(r"^([A-Z]+\d+):? (?:\[\*\] )?(.*)", text) {
        return (code, message);
    }
    match regex_captures!(r"^(.*?) +(?:\[([-\w=+/,.]+)\]|\((report\w+)\))$", text) {
        Some((_, message, code, "")) | Some((_, message, _, code)) => (code, message),
        None => ("", text),
    }
}

/// Reads a heading that is followed by `--> file:line:column`, as rustc and Ruff print it.
pub fn arrows(output: &str) -> Vec<Printed> {
    let finding = regex!(
        r"(?mx) ^ (?: (?<level> error|warning ) (?: \[ (?<number> E\d+ ) \] )? : | (?<rule> [A-Z]+\d+ ) (?: \ \[\*\] )? )
        \  (?<message> .+ ) \n \ *-->\  (?<path> .+ ) : (?<line> \d+ ) : (?<column> \d+ ) (?<rest> (?: \n [\ \d].* )* )"
    );
    let read = |found: Captures| {
        let text = |name: &str| found.name(name).map_or("", |found| found.as_str());
        let lint = regex_captures!(r"index\.html#(\w+)", text("rest")).map(|(_, lint)| format!("clippy::{lint}"));
        let code = lint.unwrap_or_else(|| [text("number"), text("rule")].concat());
        let diagnostic = Diagnostic {
            start: position(&found, "line", "column")?,
            stops_build: rustc::stops_build(text("level"), &code),
            code,
            message: text("message").to_owned(),
            ..Diagnostic::default()
        };
        Some(Printed { path: text("path").to_owned(), diagnostic })
    };
    finding.captures_iter(output).filter_map(read).collect()
}

/// Reads ESLint's usual format, in which a file's name stands above a table of its findings.
pub fn stylish(output: &str) -> Vec<Printed> {
    let row = regex!(r"^ +(?<line>\d+):(?<column>\d+) +(?:error|warning) +(?<message>.+?)(?: {2,}(?<rule>\S+))? *$");
    let mut found = Vec::new();
    let mut path = "";
    for line in output.lines() {
        if let Some(cells) = row.captures(line)
            && let Some(start) = position(&cells, "line", "column")
        {
            let code = cells.name("rule").map_or("", |rule| rule.as_str()).to_owned();
            let diagnostic = Diagnostic { start, code, message: cells["message"].to_owned(), ..Diagnostic::default() };
            found.push(Printed { path: path.to_owned(), diagnostic });
        } else {
            path = line.trim();
        }
    }
    found
}

fn position(found: &Captures, line: &str, column: &str) -> Option<Position> {
    let number = |name: &str| found.name(name)?.as_str().parse::<u32>().ok().map(|number| number as usize);
    Some(Position { line: number(line)?, column: number(column).unwrap_or(0) })
}
