//! Commands that change the lines which the user names.

use kinglet_lang::line_offset;
use kinglet_model::reading::{EditKind, blocks_for, text_edits};
use kinglet_model::routing::Purpose;
use kinglet_solve::guided::{Extent, GuideError, Request};
use kinglet_solve::verify::syntax_error;
use kinglet_workspace::edit::{self, Replacement};
use kinglet_workspace::{ChangeSet, FileChange, Origin, ProjectPath, Text, elision};
use std::ops::Range;

use super::words::{first_word, split_path};
use super::writing::{in_project, last_reply, write_all};
use super::{Command, Outcome, Takes, usage};
use crate::chat::Chat;
use crate::chat::attach::{self, Lines};
use crate::guided;
use crate::stop::Stop;
use crate::verify::Testing;
use crate::wording::count;
use crate::{Answer, Ask, Event, FixRequest, editing, fix};

pub const COMMANDS: &[Command] = &[
    Command {
        name: "fix",
        aliases: &[],
        forms: &[("FILE [FIRST-LAST] [HINT]", "Have the model correct one line"), ("", "The same as `/repair`")],
        takes: Takes::Paths,
        run: |chat, arguments| match arguments {
            "" => fix::run(&chat.session, &mut chat.providers, &FixRequest::default()),
            _ => rewrite(chat, arguments, Extent::OneLine),
        },
    },
    Command {
        name: "patch",
        aliases: &[],
        forms: &[
            ("FILE [FIRST-LAST] [HINT]", "Have the model change those lines"),
            ("FILE code", "Apply the SEARCH/REPLACE blocks or the diff in the last reply"),
        ],
        takes: Takes::Paths,
        run: |chat, arguments| match split_path(arguments) {
            ("", _) => Err(usage("patch")),
            (name, rest) if is_code(rest) => patch_from_reply(chat, name),
            _ => rewrite(chat, arguments, Extent::Any),
        },
    },
    Command {
        name: "edit",
        aliases: &[],
        forms: &[
            ("FILE LINE [TEXT]", "Replace a line with what you type"),
            (
                "FILE [LINE|FIRST-LAST] code",
                "Put the last reply's code in place of the file, before that line, or in place of those lines",
            ),
        ],
        takes: Takes::Paths,
        run: edit,
    },
    Command {
        name: "insert",
        aliases: &[],
        forms: &[("FILE LINE [code|TEXT]", "Before that line, insert the last reply, its code, or the text")],
        takes: Takes::Paths,
        run: insert,
    },
];

/// Or the word cut short, which would otherwise be written into the file.
fn is_code(word: &str) -> bool {
    ["co", "cod", "code"].contains(&word.trim().to_lowercase().as_str())
}

struct Target {
    path: ProjectPath,
    /// `None` for a file that does not exist.
    text: Option<Text>,
}

impl Target {
    fn open(chat: &Chat, name: &str, may_be_new: bool) -> Result<Self, Stop> {
        let path = in_project(&chat.session, name)?;
        let is_new = may_be_new && !path.under(chat.session.workspace.root()).exists();
        Ok(Self { path, text: (!is_new).then(|| attach::read_text(&chat.session, name)).transpose()? })
    }

    fn view(&self) -> &str {
        self.text.as_ref().map_or("", Text::view)
    }

    /// `extra` allows for the place after the last line.
    fn check(&self, lines: &Lines, extra: usize) -> Result<(), Stop> {
        let total = self.view().lines().count();
        match *lines.start() >= 1 && !lines.is_empty() && *lines.end() <= total + extra {
            true => Ok(()),
            false => Err(Stop::bad_usage(format!(
                "{} has {}; give lines from 1, first to last",
                self.path,
                count(total, "line")
            ))),
        }
    }

    /// With `new` in place of `lines`, which count from 1.
    fn spliced(&self, lines: Range<usize>, new: &str) -> String {
        let text = self.view();
        let (above, below) = (&text[..line_offset(text, lines.start)], &text[line_offset(text, lines.end)..]);
        let is_open = !text.is_empty() && !text.ends_with('\n') && below.is_empty();
        let gap = if above.is_empty() || above.ends_with('\n') { "" } else { "\n" };
        format!("{above}{gap}{}{}{below}", new.trim_end_matches('\n'), if is_open { "" } else { "\n" })
    }

    fn change(&self, chat: &Chat, new: &str) -> Result<FileChange, Stop> {
        let path = self.path.clone();
        let after = self.text.as_ref().map_or(Some(new.into()), |text| text.edited(new));
        let after = after
            .ok_or_else(|| Stop::not_achieved(format!("those lines of {path} are not UTF-8; save it as UTF-8")))?;
        let change =
            FileChange { before: self.text.as_ref().map(|text| text.bytes().to_vec()), after: Some(after), path };
        if change.before == change.after {
            return Err(Stop::not_achieved(format!("that would leave {} as it is", self.path)));
        } else if let Some(error) = syntax_error(&change) {
            chat.session.user.warn(format!("this gives {} a {}", self.path, error.detail));
        }
        Ok(change)
    }

    /// For a model's text.
    fn offer(&self, chat: &mut Chat, new: &str, label: &str) -> Outcome {
        // A script that runs again finds its work done.
        if chat.session.manner.is_scripted && self.text.is_some() && self.view() == new {
            return Ok(format!("{} is like that already.", self.path));
        } else if let Some(line) = elision::placeholder(self.view(), new) {
            return Err(Stop::not_achieved(format!(
                "the reply leaves code out (`{}`); name the lines that it replaces",
                line.trim()
            )));
        }
        let change = self.change(chat, new)?;
        editing::offer(&mut chat.session, ChangeSet(vec![change]), label)?;
        Ok(format!("Changed {}; /undo takes that back.", self.path))
    }

    /// For the user's own.
    fn write(&self, chat: &Chat, new: &str, label: &str) -> Outcome {
        let change = self.change(chat, new)?;
        if chat.session.manner.origin == Origin::User {
            chat.session.user.show(Event::Patch(ChangeSet(vec![change.clone()])));
        }
        write_all(&chat.session, ChangeSet(vec![change]), label)?;
        Ok(format!("Changed {}; /undo takes that back.", self.path))
    }
}

fn reply_code(chat: &Chat, name: &str) -> Outcome {
    let blocks = blocks_for(name, last_reply(chat)?);
    let none = || Stop::not_achieved("the last reply has no whole block of code; ask for one");
    blocks.first().map(|code| (*code).to_owned()).ok_or_else(none)
}

fn rewrite(chat: &mut Chat, arguments: &str, extent: Extent) -> Outcome {
    let (name, rest) = split_path(arguments);
    let (target, lines) = (Target::open(chat, name, false)?, attach::lines(first_word(rest).0));
    let hint = if lines.is_some() { first_word(rest).1 } else { rest.trim() }.trim_matches('"');
    lines.iter().try_for_each(|lines| target.check(lines, 0))?;
    let request = Request::new(if hint.is_empty() { "correct the mistake" } else { hint }, None);
    let offer = guided::with_guide(chat, Purpose::Fast, request, Testing::Off, |guide, _| {
        match guide.places_in(&target.path, lines)? {
            places if places.is_empty() => {
                Err(GuideError::Nothing(format!("give the lines of {name}, or words that are in them")))
            }
            places => guide.change(&places, extent),
        }
    })?;
    guided::apply(&mut chat.session, offer, if extent == Extent::OneLine { "/fix" } else { "/patch" })
}

fn patch_from_reply(chat: &mut Chat, name: &str) -> Outcome {
    let (target, edits) = (Target::open(chat, name, false)?, text_edits(last_reply(chat)?).unwrap_or_default());
    let is_for_it = |path: &str| path.is_empty() || path.ends_with(target.path.file_name());
    let edits = edits.into_iter().filter(|it| it.kind == EditKind::Replace && is_for_it(&it.path));
    let edits =
        Vec::from_iter(edits.map(|it| Replacement { old: it.old, new: it.new, line: it.line, everywhere: false }));
    if edits.is_empty() {
        return Err(Stop::not_achieved(format!(
            "the last reply has no whole SEARCH/REPLACE block or diff for {name}; ask for one"
        )));
    }
    target.offer(chat, &edit::apply(target.view(), &edits).map_err(Stop::not_achieved)?, "/patch")
}

/// The first word, and the rest with all but one of the spaces before it.
fn line_and_text(rest: &str) -> (Option<Lines>, &str) {
    let (first, text) = rest.trim_start().split_once(' ').unwrap_or((rest.trim_start(), ""));
    (attach::lines(first), text)
}

fn edit(chat: &mut Chat, arguments: &str) -> Outcome {
    let (name, rest) = split_path(arguments);
    match line_and_text(rest) {
        _ if is_code(rest) => {
            let code = reply_code(chat, name)?;
            Target::open(chat, name, true)?.offer(chat, &code, "/edit")
        }
        (Some(lines), word) if is_code(word) => {
            let (code, target, is_range) =
                (reply_code(chat, name)?, Target::open(chat, name, true)?, first_word(rest).0.contains('-'));
            if target.text.is_some() {
                target.check(&lines, usize::from(!is_range))?;
            }
            let end = if is_range { lines.end().saturating_add(1) } else { *lines.start() };
            target.offer(chat, &target.spliced(*lines.start()..end, &code), "/edit")
        }
        (Some(lines), text) if lines.start() == lines.end() => {
            let (target, line) = (Target::open(chat, name, false)?, *lines.start());
            target.check(&lines, 0)?;
            let initial = target.view().lines().nth(line - 1).unwrap_or_default().to_owned();
            let asked = || chat.session.user.ask(Ask::Line { question: format!("{line}:"), initial });
            match if text.is_empty() { asked() } else { Answer::Typed(text.to_owned()) } {
                Answer::Typed(text) => target.write(chat, &target.spliced(line..line + 1, &text), "/edit"),
                Answer::Nobody => Err(usage("edit")),
                _ => Err(Stop::not_achieved("nothing was changed")),
            }
        }
        _ => Err(usage("edit")),
    }
}

fn insert(chat: &mut Chat, arguments: &str) -> Outcome {
    let (name, rest) = split_path(arguments);
    let (Some(lines), text) = line_and_text(rest) else { return Err(usage("insert")) };
    let (target, gap) = (Target::open(chat, name, false)?, *lines.start()..*lines.start());
    target.check(&lines, 1)?;
    let reply = match text {
        "" => last_reply(chat)?.to_owned(),
        _ if is_code(text) => reply_code(chat, name)?,
        _ => return target.write(chat, &target.spliced(gap, text), "/insert"),
    };
    target.offer(chat, &target.spliced(gap, &reply), "/insert")
}
