//! Commands that edit a file, or lines of it, that the user names.

use std::ops::Range;

use kinglet_agent::guided;
use kinglet_agent::verify::Testing;
use kinglet_base::wording::count;
use kinglet_base::{ChangeSet, Error, FileChange, ProjectPath, Result, Text};
use kinglet_lang::line_offset;
use kinglet_model::reading::{EditKind, blocks_for, text_edits};
use kinglet_model::routing::Purpose;
use kinglet_protocol::{Answer, Ask, Event};
use kinglet_session::files::{Lines, line_range, read_text};
use kinglet_session::words::{first_word, split_path};
use kinglet_session::writing::{in_project, write_all};
use kinglet_session::{Env, Models, Thread, User, editing};
use kinglet_solve::guided::{Extent, Request};
use kinglet_solve::verify::syntax_error;
use kinglet_workspace::edit::{self, Replacement};
use kinglet_workspace::{Authority, elision};

use super::changes::repair;
use super::row::{SlashCommand, Takes};
use super::table::usage;

pub const COMMANDS: &[SlashCommand] = &[
    SlashCommand {
        name: "fix",
        forms: &[("FILE [FIRST-LAST] [HINT]", "Have the model correct one line"), ("", "The same as `/repair`")],
        takes: Takes::Paths,
        is_repeatable: true,
        agent_tool_rank: Some(12),
        run: |interpreter, arguments| {
            let turn = &mut interpreter.turn;
            match arguments {
                "" => repair(turn.env, turn.authority, turn.models, ""),
                _ => rewrite(turn.env, turn.authority, turn.models, arguments, Extent::OneLine),
            }
        },
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "patch",
        forms: &[
            ("FILE [FIRST-LAST] [HINT]", "Have the model change those lines"),
            ("FILE code", "Apply the SEARCH/REPLACE blocks or the diff in the last reply"),
        ],
        takes: Takes::Paths,
        is_repeatable: true,
        agent_tool_rank: Some(11),
        run: |interpreter, arguments| {
            let turn = &mut interpreter.turn;
            match split_path(arguments) {
                ("", _) => Err(usage("patch")),
                (name, rest) if is_code(rest) => patch_from_reply(turn.env, turn.authority, turn.thread, name),
                _ => rewrite(turn.env, turn.authority, turn.models, arguments, Extent::Any),
            }
        },
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "edit",
        forms: &[
            ("FILE LINE [TEXT]", "Replace a line with what you type"),
            (
                "FILE [LINE|FIRST-LAST] code",
                "Put the last reply's code in place of the file, before that line, or in place of those lines",
            ),
        ],
        takes: Takes::Paths,
        is_repeatable: true,
        agent_tool_rank: Some(9),
        run: |interpreter, arguments| {
            let turn = &mut interpreter.turn;
            edit(turn.env, turn.authority, turn.thread, arguments)
        },
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "insert",
        forms: &[("FILE LINE [code|TEXT]", "Before that line, insert the last reply, its code, or the text")],
        takes: Takes::Paths,
        is_repeatable: true,
        agent_tool_rank: Some(10),
        run: |interpreter, arguments| {
            let turn = &mut interpreter.turn;
            insert(turn.env, turn.authority, turn.thread, arguments)
        },
        ..SlashCommand::DEFAULT
    },
];

/// Has the model rewrite the lines that `arguments` names or hints at.
fn rewrite(
    env: &mut Env,
    authority: Authority,
    models: &mut Models,
    arguments: &str,
    extent: Extent,
) -> Result<String> {
    let (name, rest) = split_path(arguments);
    let file = EditedFile::open(env, authority, name)?;
    let (first, after_first) = first_word(rest);
    let lines = line_range(first);
    if let Some(lines) = &lines {
        file.require_lines(lines)?;
    }
    let hint = if lines.is_some() { after_first } else { rest.trim() }.trim_matches('"');
    let request = Request::new(if hint.is_empty() { "correct the mistake" } else { hint });
    let offer = guided::with_guide(env, authority, models, Purpose::Fast, request, Testing::Off, |guide| {
        guide.rewrite(&file.path, lines, extent)
    })?;
    guided::apply(env, authority, offer, if extent == Extent::OneLine { "/fix" } else { "/patch" })
}

fn patch_from_reply(env: &mut Env, authority: Authority, thread: &Thread, name: &str) -> Result<String> {
    let file = EditedFile::open(env, authority, name)?;
    let is_for_file = |path: &str| path.is_empty() || path.ends_with(file.path.file_name());
    let replacements: Vec<_> = text_edits(thread.last_reply()?)
        .unwrap_or_default()
        .into_iter()
        .filter(|edit| edit.kind == EditKind::Replace && is_for_file(&edit.path))
        .map(|edit| Replacement { old: edit.old, new: edit.new, line: edit.line, everywhere: false })
        .collect();
    if replacements.is_empty() {
        return Err(Error::not_achieved(format!(
            "the last reply has no whole SEARCH/REPLACE block or diff for {name}; ask for one"
        )));
    }
    let patched = edit::apply(file.view(), &replacements).map_err(Error::not_achieved)?;
    file.offer(env, authority, &patched, "/patch")
}

fn edit(env: &mut Env, authority: Authority, thread: &Thread, arguments: &str) -> Result<String> {
    let (name, rest) = split_path(arguments);
    if is_code(rest) {
        let code = code_of_reply(thread, name)?;
        return EditedFile::open_or_new(env, authority, name)?.offer(env, authority, &code, "/edit");
    }
    match lines_and_text(rest) {
        Some((lines, word)) if is_code(word) => {
            let code = code_of_reply(thread, name)?;
            let file = EditedFile::open_or_new(env, authority, name)?;
            let is_range = first_word(rest).0.contains('-');
            let edited =
                if is_range { file.with_lines_replaced(&lines, &code)? } else { file.with_inserted(&lines, &code)? };
            file.offer(env, authority, &edited, "/edit")
        }
        Some((lines, text)) if lines.start() == lines.end() => retype_line(env, authority, name, *lines.start(), text),
        _ => Err(usage("edit")),
    }
}

/// Replaces a line with `text`. If `text` is empty, lets the user edit the line instead.
fn retype_line(env: &Env, authority: Authority, name: &str, line: usize, text: &str) -> Result<String> {
    let file = EditedFile::open(env, authority, name)?;
    file.require_lines(&(line..=line))?;
    let answer = if text.is_empty() {
        let initial = file.view().lines().nth(line - 1).unwrap_or_default().to_owned();
        env.user.ask(Ask::Line { question: format!("{line}:"), initial })
    } else {
        Answer::Typed(text.to_owned())
    };
    match answer {
        Answer::Typed(text) => file.write(env, authority, &spliced(file.view(), line..line + 1, &text), "/edit"),
        Answer::Nobody => Err(usage("edit")),
        _ => Err(Error::not_achieved("nothing was changed")),
    }
}

fn insert(env: &mut Env, authority: Authority, thread: &Thread, arguments: &str) -> Result<String> {
    let (name, rest) = split_path(arguments);
    let (lines, text) = lines_and_text(rest).ok_or_else(|| usage("insert"))?;
    let file = EditedFile::open(env, authority, name)?;
    file.require_lines_or_end(&lines)?;
    let gap = *lines.start()..*lines.start();
    let reply = match text {
        "" => thread.last_reply()?.to_owned(),
        _ if is_code(text) => code_of_reply(thread, name)?,
        _ => return file.write(env, authority, &spliced(file.view(), gap, text), "/insert"),
    };
    file.offer(env, authority, &spliced(file.view(), gap, &reply), "/insert")
}

/// Recognises the keyword `code`. `co` and `cod` count too, since such a typo would otherwise be written into the file
/// as text.
fn is_code(word: &str) -> bool {
    ["co", "cod", "code"].contains(&word.trim().to_lowercase().as_str())
}

/// Splits `arguments` into a range of lines and the text after it. Only one space separates them, so the text keeps its
/// indentation.
fn lines_and_text(arguments: &str) -> Option<(Lines, &str)> {
    let arguments = arguments.trim_start();
    let (first, text) = arguments.split_once(' ').unwrap_or((arguments, ""));
    Some((line_range(first)?, text))
}

fn code_of_reply(thread: &Thread, name: &str) -> Result<String> {
    match blocks_for(name, thread.last_reply()?).first() {
        Some(&code) => Ok(code.to_owned()),
        None => Err(Error::not_achieved("the last reply has no whole block of code; ask for one")),
    }
}

/// Returns `text` with `new` in place of `lines`, which count from 1. A missing final newline stays missing.
fn spliced(text: &str, lines: Range<usize>, new: &str) -> String {
    let above = &text[..line_offset(text, lines.start)];
    let below = &text[line_offset(text, lines.end)..];
    let gap = if above.is_empty() || above.ends_with('\n') { "" } else { "\n" };
    let ends_open = !text.is_empty() && !text.ends_with('\n') && below.is_empty();
    let newline = if ends_open { "" } else { "\n" };
    format!("{above}{gap}{}{newline}{below}", new.trim_end_matches('\n'))
}

/// A file of the project, as it is before an edit.
struct EditedFile {
    path: ProjectPath,
    /// `None` if the file does not exist yet.
    text: Option<Text>,
}

impl EditedFile {
    fn open(env: &Env, authority: Authority, name: &str) -> Result<Self> {
        let path = in_project(env, name)?;
        Ok(Self { path, text: Some(read_text(env, authority, name)?) })
    }

    fn open_or_new(env: &Env, authority: Authority, name: &str) -> Result<Self> {
        let path = in_project(env, name)?;
        if path.under(env.workspace.root()).exists() {
            Self::open(env, authority, name)
        } else {
            Ok(Self { path, text: None })
        }
    }

    fn view(&self) -> &str {
        self.text.as_ref().map_or("", Text::view)
    }

    fn line_count(&self) -> usize {
        self.view().lines().count()
    }

    fn require_lines(&self, lines: &Lines) -> Result<()> {
        self.require_up_to(lines, self.line_count())
    }

    /// Like [`Self::require_lines`], but also accepts the line after the last, for appending.
    fn require_lines_or_end(&self, lines: &Lines) -> Result<()> {
        self.require_up_to(lines, self.line_count() + 1)
    }

    fn require_up_to(&self, lines: &Lines, last: usize) -> Result<()> {
        if *lines.start() >= 1 && !lines.is_empty() && *lines.end() <= last {
            return Ok(());
        }
        let length = count(self.line_count(), "line");
        Err(Error::bad_usage(format!("{} has {length}; give lines from 1, first to last", self.path)))
    }

    /// Returns the text with `new` in place of `lines`. For a new file, the line numbers are not checked.
    fn with_lines_replaced(&self, lines: &Lines, new: &str) -> Result<String> {
        if self.text.is_some() {
            self.require_lines(lines)?;
        }
        Ok(spliced(self.view(), *lines.start()..lines.end().saturating_add(1), new))
    }

    /// Returns the text with `new` inserted before `lines`. For a new file, the line numbers are not checked.
    fn with_inserted(&self, lines: &Lines, new: &str) -> Result<String> {
        if self.text.is_some() {
            self.require_lines_or_end(lines)?;
        }
        Ok(spliced(self.view(), *lines.start()..*lines.start(), new))
    }

    /// Makes the change that gives the file the text `new`, and warns if that breaks its syntax.
    fn change_to(&self, user: &User, new: &str) -> Result<ChangeSet> {
        let path = &self.path;
        let after = match &self.text {
            Some(text) => text
                .edited(new)
                .ok_or_else(|| Error::not_achieved(format!("those lines of {path} are not UTF-8; save it as UTF-8")))?,
            None => new.into(),
        };
        let before = self.text.as_ref().map(|text| text.bytes().to_vec());
        let change = FileChange { path: path.clone(), before, after: Some(after) };
        if change.before == change.after {
            return Err(Error::not_achieved(format!("that would leave {path} as it is")));
        }
        if let Some(error) = syntax_error(&change) {
            user.warn(format!("this gives {path} a {}", error.detail));
        }
        Ok(ChangeSet(vec![change]))
    }

    /// Offers a model's text for approval, and writes it.
    fn offer(&self, env: &mut Env, authority: Authority, new: &str, label: &str) -> Result<String> {
        // An edit that changes nothing is normally an error, but it must not stop a script that is being run again.
        if authority.is_scripted() && self.text.is_some() && self.view() == new {
            return Ok(format!("{} is like that already.", self.path));
        }
        if let Some(line) = elision::placeholder(self.view(), new) {
            return Err(Error::not_achieved(format!(
                "the reply leaves code out (`{}`); name the lines that it replaces",
                line.trim()
            )));
        }
        let changes = self.change_to(&env.user, new)?;
        editing::offer(env, authority, changes, label)?;
        Ok(self.changed_message())
    }

    /// Writes text that was given with the command, and so is not offered for approval like text from a reply.
    fn write(&self, env: &Env, authority: Authority, new: &str, label: &str) -> Result<String> {
        let changes = self.change_to(&env.user, new)?;
        // When a model gave the command, `write_all` shows the patch, so it is not shown twice.
        if !authority.is_model() {
            env.user.show(Event::Patch(changes.clone()));
        }
        write_all(env, authority, changes, label)?;
        Ok(self.changed_message())
    }

    fn changed_message(&self) -> String {
        format!("Changed {}; /undo takes that back.", self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splicing_keeps_the_end_of_the_file_as_it_is() {
        for (case, text, lines, expected) in [
            ("replace", "a\nb\n", 1..2, "x\nb\n"),
            ("insert", "a\nb\n", 2..2, "a\nx\nb\n"),
            ("append", "a\n", 2..2, "a\nx\n"),
            ("no final newline", "a\nb", 2..3, "a\nx"),
            ("empty", "", 1..1, "x\n"),
        ] {
            assert_eq!(spliced(text, lines, "x\n"), expected, "{case}");
        }
    }

    #[test]
    fn typed_text_keeps_its_indentation() {
        assert_eq!(lines_and_text(" 3   pass"), Some((3..=3, "  pass")));
        assert_eq!(lines_and_text("pass"), None);
    }
}
