//! 1bcoder's map commands, and the files that they write.

use kinglet_index::chart::{Chart, Extraction, Filter, Keywords, Start};
use kinglet_workspace::{ProjectPath, Text, WorkspaceError, write_own_file};

use super::{Shown, usage, with};
use crate::Answer;
use crate::chat::attach::{locate, read_exact};
use crate::commands::words::take_flag;
use crate::session::Session;
use crate::stop::Stop;
use crate::wording::{count, list, nearest, opening};

const MAP: &str = "map.txt";
const PREVIOUS: &str = "map.prev.txt";
const TRACE_DEPTH: usize = 8;
const PATHS_AT_ONCE: usize = 10;
const MOST_STARTS: usize = 5;

/// Beside 1bcoder's own files, in a project that has them.
fn place(session: &Session, name: &str) -> Result<ProjectPath, Stop> {
    let folder = if session.workspace.root().join(".1bcoder").is_dir() { ".1bcoder" } else { ".kinglet" };
    let outside = || Stop::not_achieved(format!("{folder}/{name} leads out of the project; make it an ordinary file"));
    session.workspace.confine(&format!("{folder}/{name}")).ok_or_else(outside)
}

fn stored(session: &Session, name: &str) -> Result<Option<String>, Stop> {
    Ok(session.workspace.read(&place(session, name)?)?.and_then(Text::new).map(|text| text.view().to_owned()))
}

/// Outside the journal, so that `/undo` still means the last edit.
fn store(session: &Session, name: &str, text: &str) -> Result<ProjectPath, Stop> {
    let path = place(session, name)?;
    let file = path.under(session.workspace.root());
    file.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(WorkspaceError::io(&file))?;
    write_own_file(&file, text.as_bytes())?;
    Ok(path)
}

fn chart(session: &Session, has_variables: bool, is_wanted: impl Fn(&ProjectPath) -> bool) -> Result<Chart, Stop> {
    with(session, |map| map.chart(&is_wanted, has_variables, &session.user.cancel))
}

fn take_depth(words: &mut Vec<&str>, action: &str) -> Result<Option<usize>, Stop> {
    let Some(at) = words.iter().position(|word| *word == "-d") else { return Ok(None) };
    let depth = words
        .get(at + 1)
        .and_then(|depth| depth.parse().ok())
        .filter(|depth| *depth > 0)
        .ok_or_else(|| usage(action))?;
    words.drain(at..at + 2);
    Ok(Some(depth))
}

pub fn index(session: &Session, words: &[&str]) -> Result<String, Stop> {
    let number = |word: &&str| word.parse::<usize>().ok().filter(|_| !locate(session, word).is_dir());
    let depth = words.iter().find_map(number).unwrap_or(2).clamp(2, 3);
    let folder = match words.iter().find(|word| number(word).is_none()) {
        None => ProjectPath::default(),
        Some(name) => {
            session.workspace.relative(&locate(session, name)).filter(|_| locate(session, name).is_dir()).ok_or_else(
                || Stop::bad_usage(format!("{name} is not a folder of the project; give one, or none for all of it")),
            )?
        }
    };
    let (is_inside, root) =
        (|path: &ProjectPath| path.within(&folder).is_some(), session.workspace.root().display().to_string());
    let (fresh, old) = (chart(session, depth > 2, is_inside)?, stored(session, MAP)?);
    let definitions: usize = fresh.0.values().map(|block| block.defines.len()).sum();
    let summary = format!("{} and {}", count(fresh.0.len(), "file"), count(definitions, "definition"));
    let mut whole = Chart::read(old.as_deref().unwrap_or_default());
    whole.0.retain(|path, _| ProjectPath::new(path).is_some_and(|path| !is_inside(&path)));
    if !folder.as_str().is_empty() {
        let segment = format!("map_{}.txt", folder.as_str().replace(|c: char| !c.is_alphanumeric(), "_"));
        store(session, &segment, &fresh.text(&root, depth))?;
    }
    whole.0.extend(fresh.0);
    old.map(|old| store(session, PREVIOUS, &old)).transpose()?;
    let path = store(session, MAP, &whole.text(&root, depth))?;

    let mut skipped = with(session, |map| map.skipped())?;
    skipped.retain(|(path, _)| is_inside(path));
    skipped.sort_by_key(|(_, why)| *why);
    for group in skipped.chunk_by(|a, b| a.1 == b.1) {
        session.user.note(format!(
            "Left out as {}: {}.",
            group[0].1.reason(),
            list(group.iter().map(|(path, _)| path))
        ));
    }
    Ok(format!("Wrote {summary} to {path}."))
}

pub fn diff(session: &Session) -> Result<Shown, Stop> {
    let (Some(old), Some(new)) = (stored(session, PREVIOUS)?, stored(session, MAP)?) else {
        return Err(Stop::not_achieved(
            "there are not two maps to compare; run `map index` before a change, and `map idiff` after it",
        ));
    };
    Ok(Shown::new(
        session,
        format!("[map diff]  {PREVIOUS} → {MAP}\n\n{}", Chart::read(&new).changes_since(&Chart::read(&old))),
    ))
}

pub fn index_and_diff(session: &Session, words: &[&str]) -> Result<Shown, Stop> {
    let (is_first, message) = (stored(session, MAP)?.is_none(), index(session, words)?);
    if is_first {
        Ok(Shown::saying(format!("{message} The next `map idiff` compares with it.")))
    } else {
        diff(session)
    }
}

pub fn find(session: &Session, words: &[&str]) -> Result<Shown, Stop> {
    let mut words = words.to_vec();
    let depth = take_depth(&mut words, "find")?.unwrap_or(3);
    let filter = Filter::new(&words);
    match chart(session, true, |path| filter.admits_name(path.as_str()))?.find(&filter, depth) {
        blocks if blocks.is_empty() => {
            Shown::nothing(session, "no file matches; a bare term looks in file names, and \\term in what files hold")
        }
        blocks => Ok(Shown::new(session, blocks.join(if depth == 1 { "\n" } else { "\n\n" }))),
    }
}

fn starts<'c>(chart: &'c Chart, word: &str) -> Result<Vec<Start<'c>>, Stop> {
    Some(chart.starts(word)).filter(|starts| !starts.is_empty()).ok_or_else(|| {
        let remedy = nearest(word, chart.names())
            .map_or("`map locate` finds code by its words".to_owned(), |meant| format!("did you mean {meant}?"));
        Stop::not_achieved(format!("no definition or file is called {}; {remedy}", opening(word, 80)))
    })
}

pub fn trace(session: &Session, words: &[&str]) -> Result<Shown, Stop> {
    let mut words = words.to_vec();
    let (depth, only_leaves) =
        (take_depth(&mut words, "trace")?.unwrap_or(TRACE_DEPTH), take_flag(&mut words, "-leaf"));
    let chart = chart(session, false, |_| true)?;
    let (backwards, word) = match words[..] {
        ["deps", word] => (false, word),
        [word] if !only_leaves => (true, word),
        [from, to] if !only_leaves => return paths(session, &chart, [from, to], depth),
        _ => return Err(usage("trace")),
    };
    let starts = starts(&chart, word)?;
    let trees = starts
        .iter()
        .take(MOST_STARTS)
        .map(|start| if only_leaves { chart.leaves(start, depth) } else { chart.tree(start, backwards, depth) });
    let others = starts.get(MOST_STARTS..).filter(|others| !others.is_empty());
    let others = others.map(|others| format!("Not traced: {}", list(others.iter().map(|start| start.path))));
    Ok(Shown::new(session, Vec::from_iter(trees.chain(others)).join("\n\n")))
}

fn paths(session: &Session, chart: &Chart, [from, to]: [&str; 2], depth: usize) -> Result<Shown, Stop> {
    let (starts, ends) = (starts(chart, from)?, starts(chart, to)?);
    let mut paths = starts.iter().flat_map(|start| chart.paths(start, &ends, depth)).zip(1..).peekable();
    if paths.peek().is_none() {
        let is_one_file = starts.iter().any(|start| ends.iter().any(|end| end.path == start.path));
        let why = if is_one_file {
            "both are in one file".to_owned()
        } else {
            format!("no chain of up to {depth} links joins them")
        };
        return Err(Stop::not_achieved(format!("there is no path from {from} to {to}: {why}")));
    }
    let (mut kept, mut unasked, mut is_wanted) = (Vec::new(), 0, false);
    while let Some((path, number)) = paths.next() {
        let Shown { text, .. } = Shown::new(session, format!("path {number}: {from} → {to}\n{path}\n\n"));
        let options =
            ["Keep it, and find another", "Skip it, and find another", "Keep it and the next ten", "Keep it, and stop"];
        let choice = match paths.peek() {
            Some(_) if unasked == 0 => {
                session.user.choose("There are more paths.", options.map(str::to_owned).to_vec())
            }
            _ => Ok(0),
        };
        is_wanted |= choice.is_ok() && paths.peek().is_some() && unasked == 0;
        unasked = if choice == Ok(2) { PATHS_AT_ONCE } else { unasked.saturating_sub(1) };
        kept.extend(matches!(choice, Ok(0 | 2 | 3) | Err(Answer::Nobody)).then_some(text));
        if !matches!(choice, Ok(0..=2)) && (choice != Err(Answer::Nobody) || number == PATHS_AT_ONCE) {
            break;
        }
    }
    Ok(Shown { text: kept.concat(), is_wanted, ..Shown::default() })
}

pub fn index_keywords(session: &Session) -> Result<String, Stop> {
    // Its line numbers are those of the stored map.
    if stored(session, MAP)?.is_none() {
        session.user.note(index(session, &[])?);
    }
    let keywords = Keywords::of(&stored(session, MAP)?.unwrap_or_default());
    Ok(format!("Wrote {} to {}.", count(keywords.count(), "keyword"), store(session, "keyword.txt", &keywords.csv())?))
}

pub fn extract_keywords(session: &Session, words: &[&str]) -> Result<Shown, Stop> {
    let mut words = words.to_vec();
    let [is_fuzzy, is_alphabetical, is_counted, is_sorted, has_commas] =
        ["-f", "-a", "-n", "-s", "-c"].map(|flag| take_flag(&mut words, flag));
    let text = match words[..] {
        [name] if locate(session, name).is_file() => read_exact(session, name)?.view().to_owned(),
        _ => words.join(" "),
    };
    let keywords = Keywords::of(&chart(session, true, |_| true)?.text("", 3));
    let found = keywords.extract(&text, Extraction { is_fuzzy, is_alphabetical, is_by_count: is_counted || is_sorted });
    if found.is_empty() {
        return Err(Stop::not_achieved(format!(
            "none of the project's names is in that{}",
            if is_fuzzy { "" } else { "; -f matches parts of names" }
        )));
    }
    let found =
        found.iter().map(|(name, count)| if is_counted { format!("{name}({count})") } else { (*name).to_owned() });
    Ok(Shown::new(session, Vec::from_iter(found).join(if has_commas { ", " } else { "\n" })))
}
