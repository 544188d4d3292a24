//! Tools that bring facts from outside the code: documents, the web and images.

use kinglet_base::Error;
use kinglet_knowledge::{KnowledgeBase, KnowledgeSource, Passage, SearchScope};
use kinglet_protocol::ToolKind;
use kinglet_session::Env;
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::PathBuf;

use super::paths::existing;
use super::{Arguments, BuiltInTool, ToolContext, ToolError, ToolOutput, advice};
use crate::declarations::{Offered, ToolSpec, parameters_of};
use crate::{knowledge, vision};

const MAX_PASSAGES_FOUND: usize = 5;
const MAX_PASSAGES_READ: usize = 200;
/// The tokens that are left for the warning before the passages.
const WARNING_TOKENS: usize = 50;
/// The tokens that are left for the line that says how to get more.
const FOOTER_TOKENS: usize = 20;

pub const TOOLS: &[BuiltInTool] = &[
    BuiltInTool {
        spec: ToolSpec {
            name: "rag_search",
            aliases: &["search_knowledge"],
            description: "Search the documents and pages that were read before",
            parameters: parameters_of::<QueryParameters>,
            offered: Offered::IfRoomOrCued(&["knowledge", "documents", "prd", "spec", "specification", "manual"]),
            kind: ToolKind::Search,
            ..ToolSpec::BASIC
        },
        run: search_knowledge,
    },
    BuiltInTool {
        spec: ToolSpec {
            name: "read_document",
            description: "Read a PDF, Word or other document, or what it says about query",
            parameters: parameters_of::<DocumentParameters>,
            offered: Offered::IfRoomOrCued(&["pdf", "docx", "document", "prd", "spec", "specification", "manual"]),
            kind: ToolKind::Read,
            ..ToolSpec::BASIC
        },
        run: read_document,
    },
    BuiltInTool {
        spec: ToolSpec {
            name: "research",
            aliases: &["web_search", "search_web"],
            description: "Look something up on the web",
            parameters: parameters_of::<QueryParameters>,
            offered: Offered::IfRoomOrCued(&[
                "web",
                "online",
                "internet",
                "research",
                "latest",
                "newest",
                "changelog",
                "google",
            ]),
            kind: ToolKind::Fetch,
            ..ToolSpec::BASIC
        },
        run: research,
    },
    BuiltInTool {
        spec: ToolSpec {
            name: "fetch_url",
            aliases: &["web_fetch", "fetch"],
            description: "Read a web page, or what it says about query",
            parameters: parameters_of::<FetchParameters>,
            offered: Offered::IfRoomOrCued(&["http", "https", "url", "www", "fetch", "website"]),
            kind: ToolKind::Fetch,
            ..ToolSpec::BASIC
        },
        run: fetch_url,
    },
    BuiltInTool {
        spec: ToolSpec {
            name: "read_image",
            aliases: &["view_image"],
            description: "Look at an image",
            parameters: parameters_of::<ImageParameters>,
            offered: Offered::IfRoomOrCued(&[
                "image",
                "screenshot",
                "picture",
                "photo",
                "png",
                "jpg",
                "jpeg",
                "webp",
                "gif",
            ]),
            kind: ToolKind::Read,
            ..ToolSpec::BASIC
        },
        run: read_image,
    },
];

#[derive(Deserialize, JsonSchema)]
struct QueryParameters {
    query: String,
}

fn search_knowledge(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let QueryParameters { query } = arguments.read()?;
    let turn = &mut context.turn;
    let passages = turn.tools.knowledge.search(turn.env, turn.authority, &query, MAX_PASSAGES_FOUND)?;
    Ok(show(context, passages, "Nothing is known about that."))
}

fn research(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let QueryParameters { query } = arguments.read()?;
    let turn = &mut context.turn;
    let base = knowledge::open(turn.env)?;
    let found = turn.tools.knowledge.research(turn.env, turn.authority.for_model(), &base, &query, MAX_PASSAGES_FOUND);
    let passages = context.unless_refused(found, &query)?;
    Ok(show(context, passages, "The search has no results; try other words."))
}

/// Which part of a document or a page is wanted.
#[derive(Deserialize, JsonSchema)]
struct WantedPart {
    query: Option<String>,
    /// The first passage, counted from 1.
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct DocumentParameters {
    path: String,
    #[serde(flatten)]
    part: WantedPart,
}

pub fn read_document(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let DocumentParameters { path, part } = arguments.read()?;
    let turn = &context.turn;
    let base = knowledge::open(turn.env)?;
    let source = knowledge::learn(turn.env, turn.authority, &base, &existing_file(turn.env, &path)?)?;
    show_part(context, &base, source, part)
}

#[derive(Deserialize, JsonSchema)]
struct FetchParameters {
    url: String,
    #[serde(flatten)]
    part: WantedPart,
}

fn fetch_url(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let FetchParameters { url, part } = arguments.read()?;
    let turn = &mut context.turn;
    let base = knowledge::open(turn.env)?;
    let fetched = turn.tools.knowledge.fetch(turn.env, turn.authority.for_model(), &base, &url);
    let source = context.unless_refused(fetched, &url)?;
    show_part(context, &base, source, part)
}

#[derive(Deserialize, JsonSchema)]
struct ImageParameters {
    path: String,
}

pub fn read_image(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let ImageParameters { path } = arguments.read()?;
    let turn = &mut context.turn;
    let file = existing_file(turn.env, &path)?;
    let name = file.strip_prefix(&turn.env.directory).unwrap_or(&file).display().to_string();
    let knowledge = &mut turn.tools.knowledge;
    let entry = vision::of_files(turn.env, turn.authority, turn.models, knowledge, &[name], &context.request)?;
    Ok(context.with_images(entry))
}

fn existing_file(env: &Env, written: &str) -> Result<PathBuf, ToolError> {
    Ok(existing(env, written)?.under(env.workspace.root()))
}

fn show(context: &mut ToolContext, passages: Vec<Passage>, nothing: &str) -> String {
    let entries = context.turn.tools.knowledge.show(passages, context.room.saturating_sub(WARNING_TOKENS));
    if entries.is_empty() { nothing.to_owned() } else { knowledge::as_text(&entries) }
}

fn show_part(context: &mut ToolContext, base: &KnowledgeBase, source: KnowledgeSource, part: WantedPart) -> ToolOutput {
    let turn = &mut context.turn;
    let knowledge = &mut turn.tools.knowledge;
    if let Some(query) = part.query {
        let passages = knowledge.find(turn.env, base, &query, SearchScope::Within(&[source]), MAX_PASSAGES_FOUND)?;
        return Ok(show(context, passages, "It says nothing about that."));
    }
    let first = part.offset.unwrap_or(1);
    let total = source.passages();
    let passages = base.passages(&source, first - 1, MAX_PASSAGES_READ).map_err(Error::from)?;
    let entries = knowledge.show(passages, context.room.saturating_sub(WARNING_TOKENS + FOOTER_TOKENS));
    if entries.is_empty() {
        return advice(format!("it has only {total} passages"));
    }
    let mut text = knowledge::as_text(&entries);
    let last = first - 1 + entries.len();
    if last < total {
        text += &format!("\n[Passages {first}-{last} of {total}. For more, give a query, or offset {}.]", last + 1);
    }
    Ok(text)
}
