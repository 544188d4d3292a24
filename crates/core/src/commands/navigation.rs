//! Commands that find code, and offer what they find to the model.

use kinglet_workspace::{ProjectPath, Text, is_key_file};
use regex::RegexBuilder;
use std::collections::BTreeMap;

use super::words::{first_word, take_flag, words};
use super::{Command, Outcome, Takes, usage};
use crate::chat::{Chat, attach};
use crate::map::{self, Shown};
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::{count, opening};

const TREE_DEPTH: usize = 4;
const MOST_TREE_LINES: usize = 2000;
const MOST_MATCHES: usize = 200;
const LARGEST_SEARCHED: u64 = 2_000_000;

pub const COMMANDS: &[Command] = &[
    Command { name: "map", aliases: &[], forms: map::FORMS, takes: Takes::Keyword(map::ACTIONS), run: run_map },
    Command {
        name: "tree",
        aliases: &[],
        forms: &[("[FOLDER] [-d N] [ctx]", "Show the project's files; `ctx` gives them to the model unasked")],
        takes: Takes::Paths,
        run: |chat, arguments| showing(chat, "tree", arguments, tree),
    },
    Command {
        name: "find",
        aliases: &[],
        forms: &[(
            "REGEX [-f] [-c] [-i] [--ext EXT] [ctx]",
            "Search names and content; only names, only content, in any case",
        )],
        takes: Takes::Text(&[]),
        run: |chat, arguments| showing(chat, "find", arguments, find),
    },
];

fn run_map(chat: &mut Chat, arguments: &str) -> Outcome {
    // A traceback keeps its quotes and lines.
    let words = match first_word(arguments) {
        ("locate", text) if !text.is_empty() => vec!["locate", text.trim_end_matches(" -y")],
        _ => words(arguments),
    };
    let shown = map::run(&chat.session, &words)?;
    let is_wanted = shown.is_wanted || arguments.split_whitespace().any(|word| word.eq_ignore_ascii_case("-y"));
    offer(chat, &format!("/map {}", opening(arguments, 80)), Shown { is_wanted, ..shown })
}

fn showing(chat: &mut Chat, name: &str, arguments: &str, find: fn(&Session, Vec<&str>) -> Outcome) -> Outcome {
    let mut words = words(arguments);
    let is_wanted = take_flag(&mut words, "-y")
        || ((name == "tree" || words.len() > 1) && words.pop_if(|last| *last == "ctx").is_some());
    let shown = match find(&chat.session, words)? {
        found if found.is_empty() => Shown::nothing(&chat.session, "nothing matches; -i ignores letter case")?,
        found => Shown::new(&chat.session, found),
    };
    offer(chat, format!("/{name} {}", opening(arguments, 80)).trim_end(), Shown { is_wanted, ..shown })
}

fn offer(chat: &mut Chat, label: &str, Shown { text, message, is_wanted }: Shown) -> Outcome {
    if text.is_empty()
        || !(is_wanted || chat.session.manner.is_unattended || chat.session.user.agrees("Show it to the model?", true))
    {
        return Ok(message);
    }
    let entry = attach::output(chat, label, &text, "");
    chat.add(entry);
    Ok("The model has it.".to_owned())
}

/// The word after `flag`, which leaves `words` with it.
fn take_value<'w>(words: &mut Vec<&'w str>, flag: &str) -> Option<&'w str> {
    let at = words.iter().position(|word| *word == flag).filter(|at| at + 1 < words.len())?;
    words.drain(at..at + 2).next_back()
}

#[derive(Default)]
struct Folder<'p>(BTreeMap<&'p str, Folder<'p>>);

impl Folder<'_> {
    fn draw(&self, margin: &str, depth: usize, lines: &mut Vec<String>) {
        let mut entries = Vec::from_iter(&self.0);
        entries.sort_by_key(|(name, inside)| (inside.0.is_empty(), name.to_lowercase()));
        for (index, (name, inside)) in entries.iter().enumerate() {
            let (branch, trunk) =
                if index + 1 == entries.len() { ("└── ", "    ") } else { ("├── ", "│   ") };
            lines.push(match inside.0.len() {
                0 => format!("{margin}{branch}{name}"),
                1 if depth <= 1 => format!("{margin}{branch}{name}/ … (1 entry)"),
                entries if depth <= 1 => format!("{margin}{branch}{name}/ … ({entries} entries)"),
                _ => format!("{margin}{branch}{name}/"),
            });
            if depth > 1 {
                inside.draw(&format!("{margin}{trunk}"), depth - 1, lines);
            }
        }
    }
}

fn tree(session: &Session, mut words: Vec<&str>) -> Outcome {
    let depth = take_value(&mut words, "-d").map_or(Ok(TREE_DEPTH), str::parse).map_err(|_| usage("tree"))?;
    let name = match words[..] {
        [] => ".",
        [name] => name,
        _ => return Err(usage("tree")),
    };
    let start =
        session.workspace.relative(&attach::locate(session, name)).filter(|_| attach::locate(session, name).is_dir());
    let start =
        start.ok_or_else(|| Stop::bad_usage(format!("{name} is not a folder of the project; check the path")))?;
    let (files, mut top) =
        (Vec::from_iter(session.workspace.files()?.iter().filter_map(|file| file.within(&start))), Folder::default());
    for file in &files {
        file.as_str().split('/').fold(&mut top, |folder, part| folder.0.entry(part).or_default());
    }
    let mut lines = vec![format!("{start}/")];
    top.draw("", depth, &mut lines);
    if lines.len() > MOST_TREE_LINES {
        let more = lines.split_off(MOST_TREE_LINES).len();
        lines.push(format!("… and {more} more; name a folder, or lower -d"));
    }
    Ok(lines.join("\n"))
}

fn find(session: &Session, mut words: Vec<&str>) -> Outcome {
    let extension = take_value(&mut words, "--ext").map(|it| it.trim_start_matches(['*', '.']).to_lowercase());
    let [only_names, only_content, any_case] = ["-f", "-c", "-i"].map(|flag| take_flag(&mut words, flag));
    let pattern = Some(words.join(" ")).filter(|pattern| !pattern.is_empty()).ok_or_else(|| usage("find"))?;
    let regex = RegexBuilder::new(&pattern).case_insensitive(any_case).build().map_err(|error| {
        let cause = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
        Stop::bad_usage(format!(
            "that is no regular expression ({cause}); for the text itself, try {}",
            regex::escape(&pattern)
        ))
    })?;
    let mut files = session.workspace.files()?;
    files.retain(|file| extension.as_ref().is_none_or(|wanted| file.extension() == *wanted));
    let named = files.iter().filter(|file| (only_names || !only_content) && regex.is_match(file.file_name()));
    let (mut found, mut skipped) = (Vec::from_iter(named.map(ProjectPath::to_string)), 0);
    for file in files.iter().filter(|_| only_content || !only_names) {
        if session.user.cancel.is_cancelled() {
            return Err(Stop::interrupted());
        } else if found.len() > MOST_MATCHES {
            break;
        } else if is_key_file(file.as_path())
            || file.under(session.workspace.root()).metadata().is_ok_and(|it| it.len() > LARGEST_SEARCHED)
        {
            skipped += 1;
        } else if let Some(text) = session.workspace.read(file).ok().flatten().and_then(Text::new) {
            let matches =
                (1..).zip(text.view().lines()).filter(|(_, line)| regex.is_match(line)).take(MOST_MATCHES + 1);
            found.extend(matches.map(|(number, line): (usize, _)| format!("{file}:{number}: {}", opening(line, 200))));
        }
    }
    if skipped > 0 {
        session.user.note(format!("Not searched: {}, too large or holding keys.", count(skipped, "file")));
    }
    if found.len() > MOST_MATCHES {
        found.truncate(MOST_MATCHES);
        found.push(format!("… only the first {MOST_MATCHES}; narrow the pattern"));
    }
    Ok(found.join("\n"))
}
