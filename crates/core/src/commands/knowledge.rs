//! Commands for documents, the web, memory and images.

use kinglet_knowledge::documents::Format;
use kinglet_knowledge::images::is_image;
use kinglet_knowledge::{Base, Scope, Source};
use kinglet_model::Api;
use kinglet_workspace::WorkspaceError;
use std::path::Path;

use super::words::{first_word, split_path, unquoted};
use super::{Command, Outcome, Takes, usage};
use crate::automation::line;
use crate::chat::attach::{locate, require_inside};
use crate::chat::{Chat, Instructions};
use crate::knowledge::memory::{self, Note};
use crate::knowledge::{self, documents, vision};
use crate::session::{Manner, Session};
use crate::settings::Mode;
use crate::settings::table::Key;
use crate::stop::Stop;
use crate::wording::{count, list, opening};
use crate::{Answer, Status};

const SHOWN_PASSAGES: usize = 3;
const MOST_LISTED: usize = 30;

pub const COMMANDS: &[Command] = &[
    Command {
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
        run: knowledge,
    },
    Command {
        name: "search",
        aliases: &[],
        forms: &[("[on|off]", "Let Gemini search with Google, or stop it")],
        takes: Takes::Keyword(&["on", "off"]),
        run: grounding,
    },
    Command {
        name: "memory",
        aliases: &["remember add"],
        forms: &[
            ("[list]", "Show the notes that each conversation in this project begins with"),
            ("add [CATEGORY:] NOTE", "Add one"),
            ("forget NUMBER|TEXT", "Remove one"),
        ],
        takes: Takes::Keyword(&["list", "add", "forget"]),
        run: memory,
    },
    Command {
        name: "vision",
        aliases: &[],
        forms: &[
            ("FILE [QUESTION]", "Ask about an image"),
            ("QUESTION", "Ask about the last image again"),
            ("model [NAME]", "Choose the model that describes images to one that cannot see"),
        ],
        takes: Takes::Paths,
        run: look,
    },
];

fn knowledge(chat: &mut Chat, arguments: &str) -> Outcome {
    let session = &chat.session;
    match first_word(arguments) {
        ("", _) => overview(session),
        ("learn", subject) if !unquoted(subject).trim().is_empty() => learn(chat, unquoted(subject)),
        ("search", query) if !query.is_empty() => {
            let passages = chat.knowledge.search(session, unquoted(query), SHOWN_PASSAGES)?;
            passages.iter().for_each(|it| session.user.output(format!("{}\n{}\n\n", it.citation(), it.headed())));
            let nothing =
                || Stop::not_achieved("nothing is known about that; `/knowledge learn` adds a document or a page");
            passages.first().map(|_| String::new()).ok_or_else(nothing)
        }
        ("forget", name) if !name.is_empty() => {
            session.require_user("drop a document")?;
            let (base, name) = (knowledge::open(session)?, unquoted(name));
            let name =
                session.workspace.relative(&locate(session, name)).map_or(name.to_owned(), |path| path.to_string());
            let unknown = || Stop::bad_usage(format!("{} is not known; /knowledge lists what is", opening(&name, 100)));
            base.forget(&base.source(&name)?.ok_or_else(unknown)?)?;
            Ok(format!("Dropped {name}."))
        }
        ("clear", "") => {
            session.require_user("drop documents")?;
            Ok(format!("Dropped {} of this project.", count(knowledge::open(session)?.forget_documents()?, "document")))
        }
        ("clear", "all") => {
            session.require_user("empty the knowledge base")?;
            let file = knowledge::file(session);
            if session.user.confirm("Drop every project's documents, and all pages?", false) == Answer::No {
                return Err(Stop::not_achieved("nothing was dropped"));
            } else if file.exists() {
                std::fs::remove_file(&file).map_err(WorkspaceError::io(&file))?;
            }
            Ok("The knowledge base is empty.".to_owned())
        }
        _ => Err(usage("knowledge")),
    }
}

fn method(session: &Session) -> String {
    match knowledge::embedder(session) {
        Some((host, name)) => format!("Passages are found by their words, and by their meaning to {name} on {host}."),
        None if session.store.is_some() && session.settings.knowledge.model.is_none() => {
            "Passages are found by their words; `kinglet models pull granite-embedding` adds their meaning.".to_owned()
        }
        None => {
            "Passages are found by their words; the setting knowledge.embedding_model adds their meaning.".to_owned()
        }
    }
}

fn overview(session: &Session) -> Outcome {
    let base = knowledge::open(session)?;
    let (mut sources, totals) = (base.sources()?, base.totals()?);
    sources.sort_by_key(|source| source.is_page);
    if !sources.is_empty() {
        let rows = sources.iter().take(MOST_LISTED).map(|it| [it.name.clone(), it.passages().to_string()]);
        let more =
            sources.len().checked_sub(MOST_LISTED + 1).map(|more| [format!("and {} more", more + 1), String::new()]);
        session.user.table(["SOURCE", "PASSAGES"], rows.chain(more));
    }
    let (all, file) = (count(totals.all, "passage"), knowledge::file(session));
    session.user.output(format!(
        "{all} in {}: {} of this project, {} of pages.",
        file.display(),
        totals.of_project,
        totals.of_pages
    ));
    Ok(method(session))
}

fn learn(chat: &mut Chat, subject: &str) -> Outcome {
    let Chat { session, knowledge, .. } = chat;
    let (base, file, origin) = (knowledge::open(session)?, locate(session, subject), session.manner.origin);
    let is_word = !subject.contains(char::is_whitespace);
    let sources = if is_word && subject.contains("://") {
        vec![knowledge.fetch(session, &base, subject, origin)?]
    } else if file.is_dir() {
        learn_folder(session, &base, &file)?
    } else if file.exists()
        || Format::of(&file).is_some()
        || subject.starts_with(['~', '.'])
        || first_word(subject).0.contains(['/', '\\'])
    {
        // A mistyped path is not sent to a search engine.
        vec![documents::learn(session, &base, &file)?]
    } else {
        knowledge.research(session, &base, subject, origin, 1)?;
        let found = base.earlier_search(subject)?.unwrap_or_default();
        base.sources()?.into_iter().filter(|source| found.contains(&source.name)).collect()
    };
    if sources.is_empty() {
        return Err(Stop::not_achieved("the search has no results; try other words"));
    }
    knowledge.find(session, &base, "", Scope::Within(&sources), 1)?;
    let passages = count(sources.iter().map(Source::passages).sum(), "passage");
    Ok(format!("Learned {passages} from {}. {}", list(sources.iter().map(|source| &source.name)), method(session)))
}

fn learn_folder(session: &Session, base: &Base, folder: &Path) -> Result<Vec<Source>, Stop> {
    require_inside(session, folder)?;
    let (mut sources, inside) =
        (Vec::new(), kinglet_workspace::Workspace::open(folder, session.workspace.places.clone())?);
    for path in inside.files()?.into_iter().filter(|path| Format::of(path.as_path()).is_some()) {
        match documents::learn(session, base, &path.under(inside.root())) {
            Ok(source) => sources.push(source),
            Err(stop) if stop.status == Status::Interrupted => return Err(stop),
            Err(stop) => session.user.warn(stop.message),
        }
    }
    let nothing = || Stop::not_achieved(format!("{} has no document that can be read", folder.display()));
    Some(sources).filter(|sources| !sources.is_empty()).ok_or_else(nothing)
}

fn grounding(chat: &mut Chat, state: &str) -> Outcome {
    chat.session.require_user("turn searching on or off")?;
    let is_on = if state.is_empty() { !chat.session.settings.search.grounding } else { state == "on" };
    if is_on && chat.providers.routes(&chat.session)?.iter().all(|route| route.host.api() != Some(Api::Gemini)) {
        return Err(Stop::not_achieved(
            "only Gemini searches by itself; `/knowledge learn TOPIC` searches for any model",
        ));
    }
    chat.session.set(&Key::known("search.grounding"), is_on)?;
    Ok(format!("Google Search is {}.", if is_on { "on" } else { "off" }))
}

fn memory(chat: &mut Chat, arguments: &str) -> Outcome {
    let session = &chat.session;
    let message = match first_word(arguments) {
        ("" | "list", "") => {
            let notes = memory::all(session)?;
            if notes.is_empty() {
                return Ok("There are no notes; `/memory add NOTE` makes one.".to_owned());
            }
            let rows = (1..).zip(notes).map(|(number, it): (usize, _)| [number.to_string(), it.category, it.text]);
            session.user.table(["#", "CATEGORY", "NOTE"], rows);
            return Ok(if session.settings.memory.enabled { "" } else { "Memory is off (memory.enabled)." }.to_owned());
        }
        ("add", text) if !text.is_empty() => {
            session.require_user("add a note this way")?;
            let labelled = text.split_once(": ").filter(|(category, _)| category.chars().all(char::is_alphabetic));
            let (category, text) = labelled.unwrap_or(("", text));
            memory::add(session, Note::new(unquoted(text), category)?)?
        }
        ("forget", which) if !which.is_empty() => {
            session.require_user("remove a note")?;
            memory::change(session, |notes| forget(notes, unquoted(which)))?
        }
        _ => return Err(usage("memory")),
    };
    chat.instructions = Instructions::read(&chat.session);
    Ok(message)
}

fn forget(notes: &mut Vec<Note>, which: &str) -> Outcome {
    let is_meant = |index: &usize| match which.parse::<usize>() {
        Ok(number) => number == index + 1,
        Err(_) => notes[*index].text.to_lowercase().contains(&which.to_lowercase()),
    };
    match Vec::from_iter((0..notes.len()).filter(is_meant))[..] {
        [only] => Ok(format!("Forgot: {}", notes.remove(only).text)),
        ref others => {
            Err(Stop::bad_usage(format!("that fits {}; give a number from /memory", count(others.len(), "note"))))
        }
    }
}

fn look(chat: &mut Chat, arguments: &str) -> Outcome {
    let is_file = |name: &str| is_image(Path::new(name));
    let (path, rest) = if is_file(unquoted(arguments)) && locate(&chat.session, unquoted(arguments)).exists() {
        (unquoted(arguments), "")
    } else {
        split_path(arguments)
    };
    let (path, rest) = (path.trim_start_matches('@'), rest.trim());
    let (entry, question) = match path {
        "" => return Err(usage("vision")),
        "model" if !rest.contains(' ') => {
            return chat.session.require_user("choose a model").and_then(|()| vision::choose(chat, rest));
        }
        _ if is_file(path) || locate(&chat.session, path).is_file() => {
            (vision::of_files(chat, &[path.to_owned()], rest)?, rest)
        }
        _ if chat.knowledge.last_images.is_empty() => {
            return Err(Stop::bad_usage("there is no image yet; give `/vision FILE`, or paste one with Ctrl+V"));
        }
        _ => (vision::of_images(chat, "the last image", chat.knowledge.last_images.clone(), arguments)?, arguments),
    };
    if entry.images.is_empty() && question.is_empty() {
        chat.add(entry);
        return Ok(String::new());
    }
    let is_known =
        !entry.images.is_empty() && chat.conversation.entries().iter().any(|known| known.images == entry.images);
    let manner = Manner { only_talks: chat.session.mode() != Mode::Agent, ..chat.session.manner };
    let question = if question.is_empty() { "Describe this image." } else { question };
    chat.in_manner(manner, |chat| line::say(chat, question, Vec::from_iter((!is_known).then_some(entry))))
}
