//! The tools that edit and write files.

use kinglet_base::{ProjectPath, Text, fingerprint};
use kinglet_protocol::ToolKind;
use kinglet_session::Seen;
use kinglet_workspace::edit::Replacement;
use kinglet_workspace::elision;
use schemars::JsonSchema;
use serde::Deserialize;

use super::arguments::missing_argument;
use super::draft::{FileDraft, apply, draft_of};
use super::{Arguments, BuiltInTool, ToolContext, ToolError, ToolOutput, advice};
use crate::declarations::{ToolSpec, parameters_of};

/// A `write` may drop at most this many lines of a file that the model has not read.
const MAX_LINES_LOST_UNSEEN: usize = 5;

pub const TOOLS: &[BuiltInTool] = &[EDIT, WRITE];

pub const EDIT: BuiltInTool = BuiltInTool {
    spec: ToolSpec {
        name: "edit",
        aliases: &["edit_file", "str_replace", "replace_in_file", "search_replace", "multi_edit"],
        hook_name: Some("edit_file"),
        description: "Replace text in a file",
        parameters: parameters_of::<EditParameters>,
        kind: ToolKind::Edit,
        is_edit: true,
        ..ToolSpec::BASIC
    },
    run: edit,
};

const WRITE: BuiltInTool = BuiltInTool {
    spec: ToolSpec {
        name: "write",
        aliases: &["write_file", "create_file", "write_to_file", "save_file"],
        hook_name: Some("write_file"),
        description: "Create a file",
        parameters: parameters_of::<WriteParameters>,
        kind: ToolKind::Edit,
        is_edit: true,
        ..ToolSpec::BASIC
    },
    run: write,
};

/// One edit. A call may also bring a list of them, as `edits`, in which each may leave its path to the call.
#[derive(JsonSchema)]
struct EditParameters {
    path: String,
    #[serde(flatten)]
    texts: EditTexts,
}

#[derive(Deserialize, JsonSchema)]
struct EditTexts {
    old_text: String,
    new_text: String,
    #[serde(default)]
    #[schemars(extend("advertised" = false))]
    replace_all: bool,
}

impl EditParameters {
    /// Reads `edit`, which is either `call` itself or an item of the call's `edits` list.
    fn read(edit: &Arguments, call: &Arguments) -> Result<Self, ToolError> {
        let mut texts: EditTexts = edit.read()?;
        texts.replace_all |= call.flag("replace_all") == Some(true);
        let path = edit.word("path").or_else(|| call.text("path")).ok_or_else(|| missing_argument("path"))?;
        Ok(Self { path, texts })
    }

    fn into_replacement(self) -> Replacement {
        let EditTexts { old_text, new_text, replace_all } = self.texts;
        Replacement { old: old_text, new: new_text, everywhere: replace_all, line: None }
    }
}

fn edit(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let Some(mut edits) = arguments.objects("edits") else {
        return advice("edits cannot be read; give path, old_text and new_text");
    };
    if edits.is_empty() || arguments.text("old_text").is_some() {
        edits.push(arguments.clone());
    }
    let turn = &mut context.turn;
    let mut drafts = Vec::new();
    for of_one_file in edits.chunk_by(|a, b| a.word("path") == b.word("path")) {
        let edits: Vec<_> =
            of_one_file.iter().map(|edit| EditParameters::read(edit, arguments)).collect::<Result<_, _>>()?;
        let draft = draft_of(turn.env, turn.authority, &mut drafts, &edits[0].path)?;
        let replacements: Vec<_> = edits.into_iter().map(EditParameters::into_replacement).collect();
        draft.replace(turn.env, &replacements)?;
    }
    apply(turn, drafts)
}

#[derive(Deserialize, JsonSchema)]
struct WriteParameters {
    path: String,
    content: String,
}

fn write(context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
    let WriteParameters { path, content } = arguments.read()?;
    let turn = &mut context.turn;
    let mut draft = FileDraft::open(turn.env, turn.authority, &path)?;
    if let Some(original) = &draft.original {
        refuse_blind_overwrite(&turn.thread.seen, &draft.path, original, &content)?;
    }
    draft.text = Some(content);
    apply(turn, vec![draft])
}

/// Fails if the file has changed since the model read it, or if `content` would drop too many lines. More may be
/// dropped from a file that the model has read than from one that it has not.
fn refuse_blind_overwrite(seen: &Seen, path: &ProjectPath, original: &Text, content: &str) -> Result<(), ToolError> {
    let seen = seen.get(path);
    if seen.is_some_and(|seen| *seen != fingerprint(original.bytes())) {
        return advice(format!("{path} has changed since you read it; read it again first"));
    }
    let lost = elision::lines_lost(original.view(), content);
    let loses_most = lost * 2 > original.view().lines().count();
    let loses_too_much = lost > MAX_LINES_LOST_UNSEEN && (seen.is_none() || loses_most);
    let empties_file = lost > 0 && content.trim().is_empty();
    if loses_too_much || empties_file {
        return advice(format!(
            "nothing was changed: that would drop {lost} lines of {path}; use edit on only the lines that change"
        ));
    }
    Ok(())
}
