//! The project map, for commands and tools.

mod charts;
mod queries;
mod removed;

pub use queries::symbol;
pub use removed::dangling;

use kinglet_index::{Map, MapError, MapOptions, Region};
use kinglet_lang::line_span;
use kinglet_workspace::Text;

use crate::session::Session;
use crate::stop::Stop;
use crate::wording::opening;

/// Fewer files than this are read before a progress line could be.
const QUIET_FILES: usize = 50;

pub const FORMS: &[(&str, &str)] = &[
    ("locate TEXT", "Rank the regions that a request or a traceback is about"),
    ("suspects [PATH|TEST...]", "Run the tests, and rank the code that their failure may come from"),
    ("symbol NAME", "Show where a name is defined and used"),
    ("overview [TOKENS]", "Outline the project"),
    ("find [TERM...] [-d 1|2|3]", "Filter the map by `name`, `!name`, `\\line`, `\\!line`, `-shown` and `-!hidden`"),
    ("trace NAME [-d N]", "What depends on a name or a file"),
    ("trace deps NAME [-d N] [-leaf]", "What it depends on"),
    ("trace NAME NAME", "Paths between two"),
    ("index [FOLDER] [2|3]", "Write `map.txt`, with variables at depth 3"),
    ("diff", "Compare the last two `map.txt`"),
    ("idiff [FOLDER] [2|3]", "Write it again, then compare"),
    ("keyword index", "Write `keyword.txt`"),
    (
        "keyword extract TEXT|FILE [-f] [-a] [-n] [-c]",
        "The project's names in a text: by parts, sorted, counted, with commas",
    ),
];
pub const ACTIONS: &[&str] =
    &["locate", "suspects", "symbol", "overview", "find", "trace", "index", "diff", "idiff", "keyword"];

/// What a command has shown.
#[derive(Default)]
pub struct Shown {
    /// What is worth giving to the model.
    pub text: String,
    pub message: String,
    /// The user has already said that the model should get it.
    pub is_wanted: bool,
}

impl Shown {
    pub fn new(session: &Session, text: String) -> Self {
        session.user.output(&text);
        Self { text, ..Self::default() }
    }

    /// A script goes on, and its model hears of it.
    pub fn nothing(session: &Session, why: &str) -> Result<Self, Stop> {
        if !session.manner.is_scripted {
            return Err(Stop::not_achieved(why));
        }
        session.user.note(why);
        Ok(Self { text: "Nothing matches.".to_owned(), ..Self::default() })
    }

    fn saying(message: String) -> Self {
        Self { message, ..Self::default() }
    }
}

pub fn run(session: &Session, words: &[&str]) -> Result<Shown, Stop> {
    let words = Vec::from_iter(words.iter().copied().filter(|word| !word.eq_ignore_ascii_case("-y")));
    let (action, rest) =
        words.split_first().map_or((String::new(), &[][..]), |(first, rest)| (first.to_lowercase(), rest));
    match (action.as_str(), rest) {
        ("locate", [_, ..]) => queries::locate(session, &rest.join(" ")),
        ("suspects", _) => queries::suspects(session, rest),
        ("symbol", [name]) => symbol(session, name).map(|text| Shown::new(session, text)),
        ("overview", [] | [_]) => queries::overview(session, rest.first().copied()),
        ("find", _) => charts::find(session, rest),
        ("trace", [_, ..]) => charts::trace(session, rest),
        ("index", [] | [_] | [_, _]) => charts::index(session, rest).map(Shown::saying),
        ("diff", []) => charts::diff(session),
        ("idiff", [] | [_] | [_, _]) => charts::index_and_diff(session, rest),
        ("keyword", ["index"]) => charts::index_keywords(session).map(Shown::saying),
        ("keyword", ["extract", text @ ..]) if !text.is_empty() => charts::extract_keywords(session, text),
        _ => Err(usage(&action)),
    }
}

fn usage(action: &str) -> Stop {
    let forms = FORMS.iter().filter(|(form, _)| form.split(' ').next() == Some(action));
    Stop::bad_usage(match Vec::from_iter(forms.map(|(form, _)| format!("map {form}"))).join(", or ") {
        _ if action.is_empty() => format!("say what to do with the map: {}", ACTIONS.join(", ")),
        forms if forms.is_empty() => {
            format!("there is no map {}; choose from {}", opening(action, 40), ACTIONS.join(", "))
        }
        forms => format!("usage: {forms}"),
    })
}

pub fn open(session: &Session) -> Result<Map, MapError> {
    let (user, settings) = (&session.user, &session.settings.workspace);
    let on_progress = |done: usize, total: usize| {
        if done.is_multiple_of(QUIET_FILES) && (done * 10 / total) != ((done - QUIET_FILES) * 10 / total) {
            user.waiting(format!("Mapping the project: {done} of {total} files"));
        }
    };
    let (ignored_folders, ignored_extensions) = (&settings.ignore_dirs, &settings.ignore_extensions);
    Map::open(
        session.workspace,
        &MapOptions { ignored_folders, ignored_extensions, cancel: &user.cancel, on_progress: &on_progress },
    )
}

/// Damage to the stored map may show only in a query, which is then asked of a new one.
pub fn with<T>(session: &Session, query: impl Fn(&Map) -> Result<T, MapError>) -> Result<T, Stop> {
    let ask = || query(&open(session)?);
    match ask() {
        Err(MapError::Store(_)) => {
            Map::discard(session.workspace);
            Ok(ask()?)
        }
        answer => Ok(answer?),
    }
}

/// For work that can do without the map.
pub fn if_possible<T: Default>(session: &Session, query: impl Fn(&Map) -> Result<T, MapError>) -> T {
    session.settings.workspace.auto_scan.then(|| with(session, query).ok()).flatten().unwrap_or_default()
}

pub fn code_of(session: &Session, region: &Region) -> String {
    let text = session.workspace.read(&region.path).ok().flatten().and_then(Text::new);
    text.map_or(String::new(), |text| text.view()[line_span(text.view(), &region.lines)].to_owned())
}
