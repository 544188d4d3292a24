//! Commands for the documents and pages that Kinglet answers from.

use std::path::Path;

use kinglet_agent::knowledge::{self, Knowledge};
use kinglet_base::wording::{count, excerpt, list};
use kinglet_base::{Error, Result, Status};
use kinglet_knowledge::documents::Format;
use kinglet_knowledge::{KnowledgeBase, KnowledgeSource, SearchScope};
use kinglet_model::Api;
use kinglet_protocol::Answer;
use kinglet_session::files::{locate, require_may_access};
use kinglet_session::models::embedding_model;
use kinglet_session::settings::SettingKey;
use kinglet_session::words::{first_word, unquoted};
use kinglet_session::{Env, Models};
use kinglet_workspace::{Authority, Workspace};

use super::row::{SlashCommand, Takes};
use super::table::usage;

const SHOWN_PASSAGES: usize = 3;
const MAX_LISTED: usize = 30;
/// A message quotes at most this many bytes of an unknown name.
const MAX_QUOTED_BYTES: usize = 100;

pub const COMMANDS: &[SlashCommand] = &[
    SlashCommand {
        name: "knowledge",
        aliases: &["kb"],
        forms: &[
            ("", "Show the documents and pages that Kinglet can answer from"),
            ("learn FILE|FOLDER|URL|TOPIC", "Read documents or a page, or search the web for a topic"),
            ("search QUERY", "Show the passages that bear on a query"),
            ("forget NAME", "Drop one document or page"),
            ("clear [all]", "Drop this project's documents, or everything of every project"),
        ],
        takes: Takes::Keyword(&["learn", "search", "forget", "clear"]),
        run: |interpreter, arguments| {
            let turn = &mut interpreter.turn;
            run(turn.env, turn.authority, &mut turn.tools.knowledge, arguments)
        },
        ..SlashCommand::DEFAULT
    },
    SlashCommand {
        name: "search",
        forms: &[("[on|off]", "Let Gemini search with Google, or stop it")],
        takes: Takes::Keyword(&["on", "off"]),
        run: |interpreter, state| {
            let turn = &mut interpreter.turn;
            set_grounding(turn.env, turn.authority, turn.models, state)
        },
        ..SlashCommand::DEFAULT
    },
];

fn run(env: &Env, authority: Authority, known: &mut Knowledge, arguments: &str) -> Result<String> {
    match first_word(arguments) {
        ("", _) => overview(env),
        ("learn", subject) if !unquoted(subject).trim().is_empty() => learn(env, authority, known, unquoted(subject)),
        ("search", query) if !query.is_empty() => search(env, authority, known, unquoted(query)),
        ("forget", name) if !name.is_empty() => forget(env, authority, unquoted(name)),
        ("clear", "") => clear_project(env, authority),
        ("clear", "all") => clear_all(env, authority),
        _ => Err(usage("knowledge")),
    }
}

fn overview(env: &Env) -> Result<String> {
    let base = knowledge::open(env)?;
    let mut sources = base.sources()?;
    let totals = base.totals()?;
    sources.sort_by_key(|source| source.is_page);

    let mut rows: Vec<_> =
        sources.iter().take(MAX_LISTED).map(|source| [source.name.clone(), source.passages().to_string()]).collect();
    if sources.len() > MAX_LISTED {
        rows.push([format!("and {} more", sources.len() - MAX_LISTED), String::new()]);
    }
    if !rows.is_empty() {
        env.user.table(["SOURCE", "PASSAGES"], rows);
    }
    env.user.output(format!(
        "{} in {}: {} of this project, {} of pages.",
        count(totals.all, "passage"),
        knowledge::file(env).display(),
        totals.of_project,
        totals.of_pages
    ));
    Ok(search_method(env))
}

/// Says how passages are found, and how to improve on that.
fn search_method(env: &Env) -> String {
    match embedding_model(env) {
        Some((host, name)) => format!("Passages are found by their words, and by their meaning to {name} on {host}."),
        None if env.has_engine() && env.settings().knowledge.model.is_none() => {
            "Passages are found by their words; `kinglet models pull granite-embedding` adds their meaning.".to_owned()
        }
        None => {
            "Passages are found by their words; the setting knowledge.embedding_model adds their meaning.".to_owned()
        }
    }
}

fn learn(env: &Env, authority: Authority, known: &mut Knowledge, subject: &str) -> Result<String> {
    let base = knowledge::open(env)?;
    let file = locate(env, subject);
    let is_address = subject.contains("://") && !subject.contains(char::is_whitespace);
    let sources = if is_address {
        vec![known.fetch(env, authority, &base, subject)?]
    } else if file.is_dir() {
        learn_folder(env, authority, &base, &file)?
    } else if file.exists() || is_like_a_path(subject, &file) {
        vec![knowledge::learn(env, authority, &base, &file)?]
    } else {
        known.research(env, authority, &base, subject, 1)?;
        let found = base.earlier_search(subject)?.unwrap_or_default();
        base.sources()?.into_iter().filter(|source| found.contains(&source.name)).collect()
    };
    if sources.is_empty() {
        return Err(Error::not_achieved("the search has no results; try other words"));
    }
    // This search is run only for its side effect: it computes embeddings for the new passages, so that the first
    // question need not wait for them.
    known.find(env, &base, "", SearchScope::Within(&sources), 1)?;
    let passages = count(sources.iter().map(KnowledgeSource::passages).sum(), "passage");
    let names = list(sources.iter().map(|source| &source.name));
    Ok(format!("Learned {passages} from {names}. {}", search_method(env)))
}

/// Whether `subject` looks like a path. A mistyped path must not be taken for a topic and sent to a search engine.
fn is_like_a_path(subject: &str, file: &Path) -> bool {
    Format::of(file).is_some() || subject.starts_with(['~', '.']) || first_word(subject).0.contains(['/', '\\'])
}

fn learn_folder(env: &Env, authority: Authority, base: &KnowledgeBase, folder: &Path) -> Result<Vec<KnowledgeSource>> {
    require_may_access(env, authority, folder)?;
    let inside = Workspace::open(folder, env.workspace.places.clone())?;
    let mut sources = Vec::new();
    for path in inside.files()?.into_iter().filter(|path| Format::of(path.as_path()).is_some()) {
        match knowledge::learn(env, authority, base, &path.under(inside.root())) {
            Ok(source) => sources.push(source),
            Err(error) if error.status == Status::Interrupted => return Err(error),
            Err(error) => env.user.warn(error.message),
        }
    }
    if sources.is_empty() {
        return Err(Error::not_achieved(format!("{} has no document that can be read", folder.display())));
    }
    Ok(sources)
}

fn search(env: &Env, authority: Authority, known: &mut Knowledge, query: &str) -> Result<String> {
    let passages = known.search(env, authority, query, SHOWN_PASSAGES)?;
    if passages.is_empty() {
        return Err(Error::not_achieved("nothing is known about that; `/knowledge learn` adds a document or a page"));
    }
    for passage in &passages {
        env.user.output(format!("{}\n{}\n\n", passage.citation(), passage.headed()));
    }
    Ok(String::new())
}

fn forget(env: &Env, authority: Authority, typed: &str) -> Result<String> {
    authority.require_user("drop a document")?;
    let base = knowledge::open(env)?;
    let name = env.workspace.relative(&locate(env, typed)).map_or(typed.to_owned(), |path| path.to_string());
    let Some(source) = base.source(&name)? else {
        let name = excerpt(&name, MAX_QUOTED_BYTES);
        return Err(Error::bad_usage(format!("{name} is not known; /knowledge lists what is")));
    };
    base.forget(&source)?;
    Ok(format!("Dropped {name}."))
}

fn clear_project(env: &Env, authority: Authority) -> Result<String> {
    authority.require_user("drop documents")?;
    let dropped = knowledge::open(env)?.forget_documents()?;
    Ok(format!("Dropped {} of this project.", count(dropped, "document")))
}

fn clear_all(env: &Env, authority: Authority) -> Result<String> {
    authority.require_user("empty the knowledge base")?;
    match env.user.confirm("Drop every project's documents, and all pages?", false) {
        Answer::Yes => {}
        Answer::Nobody if env.approves => {}
        Answer::Nobody => return Err(Error::needed_approval("nothing was dropped; add --yes")),
        _ => return Err(Error::not_achieved("nothing was dropped")),
    }
    knowledge::file(env).remove()?;
    Ok("The knowledge base is empty.".to_owned())
}

fn set_grounding(env: &mut Env, authority: Authority, models: &mut Models, state: &str) -> Result<String> {
    authority.require_user("turn searching on or off")?;
    let is_on = if state.is_empty() { !env.settings().search.grounding } else { state == "on" };
    if is_on && models.routes(env)?.iter().all(|route| route.host.api() != Some(Api::Gemini)) {
        return Err(Error::not_achieved(
            "only Gemini searches by itself; `/knowledge learn TOPIC` searches for any model",
        ));
    }
    env.set(authority, &SettingKey::known("search.grounding"), is_on)?;
    Ok(format!("Google Search is {}.", if is_on { "on" } else { "off" }))
}
