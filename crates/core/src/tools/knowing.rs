//! Tools that bring facts from outside the code.

use kinglet_index::search_terms;
use kinglet_knowledge::images::from_base64;
use kinglet_knowledge::{Base, Passage, Scope, Source};
use kinglet_workspace::Origin;

use super::{Arguments, Failure, Offered, Outcome, Tool, advice, existing, hooked};
use crate::agent::Agent;
use crate::automation::hooks::ToolUse;
use crate::chat::secrets;
use crate::conversation::{Entry, Kind};
use crate::knowledge::memory::{self, Note};
use crate::knowledge::{self, OUTSIDE, documents, vision};
use crate::mcp::Borrowed;
use crate::stop::Stop;
use crate::wording::opening;
use crate::{Event, Status};

const MOST_FOUND: usize = 5;
const MOST_READ: usize = 200;
const WEB_CUES: &str = "web online internet research latest newest changelog google";

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "rag_search",
        aliases: "search_knowledge",
        parameters: "query",
        description: "Search the documents and pages that were read before",
        offered: Offered::For("knowledge documents prd spec specification manual"),
        run: |agent, arguments| {
            let chat = &mut *agent.chat;
            let passages = chat.knowledge.search(&chat.session, &arguments.required("query")?, MOST_FOUND)?;
            Ok(shown(agent, passages, "Nothing is known about that."))
        },
    },
    Tool {
        name: "read_document",
        aliases: "",
        parameters: "path query? offset?#",
        description: "Read a PDF, Word or other document, or what it says about query",
        offered: Offered::For("pdf docx document prd spec specification manual"),
        run: read_document,
    },
    Tool {
        name: "research",
        aliases: "web_search search_web",
        parameters: "query",
        description: "Look something up on the web",
        offered: Offered::For(WEB_CUES),
        run: |agent, arguments| {
            let (chat, query) = (&mut *agent.chat, arguments.required("query")?);
            let found = chat.knowledge.research(
                &chat.session,
                &knowledge::open(&chat.session)?,
                &query,
                Origin::Model,
                MOST_FOUND,
            );
            let passages = unless_refused(agent, found, &query)?;
            Ok(shown(agent, passages, "The search has no results; try other words."))
        },
    },
    Tool {
        name: "fetch_url",
        aliases: "web_fetch fetch",
        parameters: "url query? offset?#",
        description: "Read a web page, or what it says about query",
        offered: Offered::For("http https url www fetch website"),
        run: |agent, arguments| {
            let (url, base) = (arguments.required("url")?, knowledge::open(&agent.chat.session)?);
            let fetched = agent.chat.knowledge.fetch(&agent.chat.session, &base, &url, Origin::Model);
            let source = unless_refused(agent, fetched, &url)?;
            part_of(agent, &base, source, arguments)
        },
    },
    Tool {
        name: "read_image",
        aliases: "view_image",
        parameters: "path",
        description: "Look at an image",
        offered: Offered::For("image screenshot picture photo png jpg jpeg webp gif"),
        run: read_image,
    },
    Tool {
        name: "remember",
        aliases: "save_memory",
        parameters: "note category?",
        description: "Keep a fact about the project for later conversations",
        offered: Offered::For("remember memorise memorize"),
        run: remember,
    },
    Tool {
        name: "recall",
        aliases: "",
        parameters: "query?",
        description: "Look through those facts",
        offered: Offered::For("remember recall memory decided"),
        run: |agent, arguments| {
            let terms = search_terms(&arguments.word("query").unwrap_or_default());
            let lines = notes(agent)?.into_iter().rev().map(|note| note.line());
            let lines = String::from_iter(
                lines.filter(|line| terms.is_empty() || terms.iter().any(|it| line.to_lowercase().contains(it))),
            );
            Ok(if lines.is_empty() { "No note is about that.".to_owned() } else { lines })
        },
    },
];

/// A refusal is the model's to work around, and the turn's to report.
fn unless_refused<T>(agent: &mut Agent, result: Result<T, Stop>, subject: &str) -> Result<T, Failure> {
    result.or_else(|stop| {
        if stop.status != Status::NeededApproval {
            return Err(stop.into());
        }
        agent.refused.push(format!("`{}`: {}", opening(subject, 80), stop.message));
        advice("the user has not allowed that; go on without it")
    })
}

fn shown(agent: &mut Agent, passages: Vec<Passage>, nothing: &str) -> String {
    let entries = agent.chat.knowledge.show(passages, agent.room.saturating_sub(50));
    if entries.is_empty() { nothing.to_owned() } else { knowledge::as_text(&entries) }
}

fn part_of(agent: &mut Agent, base: &Base, source: Source, arguments: &Arguments) -> Outcome {
    let chat = &mut *agent.chat;
    if let Some(query) = arguments.word("query") {
        let passages = chat.knowledge.find(&chat.session, base, &query, Scope::Within(&[source]), MOST_FOUND)?;
        return Ok(shown(agent, passages, "It says nothing about that."));
    }
    let (skipped, total) = (arguments.number("offset").unwrap_or(1) - 1, source.passages());
    let entries = chat
        .knowledge
        .show(base.passages(&source, skipped, MOST_READ).map_err(Stop::from)?, agent.room.saturating_sub(70));
    match skipped + entries.len() {
        _ if entries.is_empty() => advice(format!("it has only {total} passages")),
        last if last < total => Ok(format!(
            "{}\n[Passages {}-{last} of {total}. For more, give a query, or offset {}.]",
            knowledge::as_text(&entries),
            skipped + 1,
            last + 1
        )),
        _ => Ok(knowledge::as_text(&entries)),
    }
}

fn file(agent: &Agent, arguments: &Arguments) -> Result<std::path::PathBuf, Failure> {
    let session = &agent.chat.session;
    Ok(existing(session, &arguments.required("path")?)?.under(session.workspace.root()))
}

pub fn read_document(agent: &mut Agent, arguments: &Arguments) -> Outcome {
    let base = knowledge::open(&agent.chat.session)?;
    let source = documents::learn(&agent.chat.session, &base, &file(agent, arguments)?)?;
    part_of(agent, &base, source, arguments)
}

pub fn read_image(agent: &mut Agent, arguments: &Arguments) -> Outcome {
    let file = file(agent, arguments)?;
    let name = file.strip_prefix(&agent.chat.session.directory).unwrap_or(&file).display().to_string();
    let entry = vision::of_files(agent.chat, &[name], &agent.request)?;
    Ok(agent.with_images(entry))
}

fn notes(agent: &Agent) -> Result<Vec<Note>, Failure> {
    match agent.chat.session.settings.memory.enabled {
        true => Ok(memory::all(&agent.chat.session)?),
        false => advice("the user has turned memory off"),
    }
}

/// A note outlasts the conversation, so one that a file or a page may have dictated always needs a yes.
fn remember(agent: &mut Agent, arguments: &Arguments) -> Outcome {
    let note = Note::new(&arguments.required("note")?, &arguments.word("category").unwrap_or_default())?;
    notes(agent)?;
    let (chat, session) = (&*agent.chat, &agent.chat.session);
    let is_foreign = |entry: &Entry| match entry.kind {
        Kind::Attachment => !entry.is_note(),
        Kind::Result => !entry.label.starts_with("remember"),
        kind => kind == Kind::Summary,
    };
    let is_exposed =
        agent.is_delegated || secrets::are_in(&note.text) || chat.conversation.entries().iter().any(is_foreign);
    let permit = session.gate.act_outside(Origin::Model, false, || {
        session.user.show(Event::Excerpt(note.text.clone()));
        (session.gate.edits && !is_exposed) || session.user.agrees("Remember this for later conversations?", false)
    });
    let added = permit
        .ok_or(Stop::needed_approval("not remembered; `/memory add` does that"))
        .and_then(|_| memory::add(session, note));
    unless_refused(agent, added, "remember")
}

pub fn call_borrowed(agent: &mut Agent, tool: &Borrowed, arguments: &Arguments) -> Outcome {
    let arguments = tool.typed(arguments.0.clone());
    if agent.chat.session.user.has_secret_in(&serde_json::Value::from(arguments.clone()).to_string()) {
        return advice("that holds one of the user's secrets, so it was not sent");
    }
    let names = [format!("{}__{}", tool.server, tool.tool.name), format!("mcp_{}_{}", tool.server, tool.tool.name)];
    let uses = [ToolUse { names: vec![&names[0], &names[1], &tool.name], arguments: arguments.clone().into() }];
    hooked(agent, &uses, |agent| {
        let reply = agent.chat.mcp.call(&agent.chat.session, tool, arguments, Origin::Model);
        let mut reply = unless_refused(agent, reply, &tool.name)?;
        if !reply.images.is_empty() {
            let images = reply.images.iter().take(4).map(|image| Ok(from_base64("the image", &image.base64)?));
            let images = images.collect::<Result<_, Stop>>();
            reply.text +=
                &match images.and_then(|images| vision::of_images(agent.chat, &tool.name, images, &agent.request)) {
                    Ok(entry) => format!("\n{}", agent.with_images(entry)),
                    Err(stop) => format!("\n[An image is left out: {}.]", stop.message),
                };
        }
        if reply.is_error { advice(reply.text) } else { Ok(format!("{OUTSIDE}\n{}", reply.text)) }
    })
}
