//! The model's tools. Each is one row in its topic's table, with a struct for its parameters. The prompt, the server's
//! declarations, dispatch, hooks and `/tools` all read those rows.
//!
//! Invariant: listing a tool grants it nothing. Its permits come from the gate, which enforces the user's approvals.

mod allowed;
mod arguments;
mod changing;
mod context;
mod draft;
mod error;
mod exact;
mod git;
mod knowing;
mod looking;
mod mcp;
mod memory;
mod messaging;
mod patch;
mod paths;
mod planning;
mod running;
mod shell;

pub(crate) use arguments::Arguments;
pub(crate) use context::ToolContext;
pub use draft::loses_key;
pub(crate) use error::{ToolError, ToolOutput, advice};
pub(crate) use mcp::call_mcp;
pub(crate) use patch::is_applicable;
pub use planning::todo_list;
pub(crate) use shell::BASH;

use kinglet_model::reading::TEXT_EDITS;
use serde_json::{Value, json};

use crate::declarations::{Offered, ToolSpec, ToolSpecs};
use crate::hooks::ToolUse;
use crate::knowledge::Knowledge;
use crate::mcp::McpServers;
use crate::toolbox::Toolbox;
use arguments::folded;

/// The order of the tables, and of their rows, is the order in the prompt.
const TABLES: &[&[BuiltInTool]] = &[
    looking::TOOLS,
    changing::TOOLS,
    exact::TOOLS,
    patch::TOOLS,
    shell::TOOLS,
    running::TOOLS,
    git::TOOLS,
    knowing::TOOLS,
    memory::TOOLS,
    planning::TOOLS,
    messaging::TOOLS,
];

/// One of Kinglet's own tools.
pub(crate) struct BuiltInTool {
    pub spec: ToolSpec,
    run: fn(&mut ToolContext, &Arguments) -> ToolOutput,
}

fn all() -> impl Iterator<Item = &'static BuiltInTool> {
    TABLES.iter().copied().flatten()
}

/// Makes a toolbox with all of Kinglet's own tools. `help` explains a command or a setting, for the help tool.
pub fn toolbox(help: fn(&str) -> String) -> Toolbox {
    Toolbox {
        mcp: McpServers::default(),
        knowledge: Knowledge::default(),
        help,
        built_in: ToolSpecs(all().map(|tool| &tool.spec).collect()),
    }
}

/// Lists the signature and the description of each tool that a model may be told about.
pub fn rows() -> Vec<[String; 2]> {
    let offered = all().map(|tool| &tool.spec).filter(|spec| spec.offered != Offered::Never);
    offered.map(|spec| [spec.signature(), spec.description.to_owned()]).collect()
}

/// Finds a tool by its name or an alias, whatever the letter case, and however the words are joined.
pub(crate) fn find(name: &str) -> Option<&'static BuiltInTool> {
    let name = folded(name);
    all().find(|tool| tool.spec.names().any(|own| folded(own) == name))
}

impl BuiltInTool {
    /// Returns the call's first argument, which shows the user what the call is about.
    pub fn subject(&self, arguments: &Arguments) -> String {
        let first = self.spec.advertised_parameters().next().map(|parameter| parameter.name);
        arguments.text(first.as_deref().unwrap_or("path")).unwrap_or_default()
    }

    /// Runs the tool between the user's hooks.
    pub fn call(&self, context: &mut ToolContext, arguments: &Arguments) -> ToolOutput {
        context.between_hooks(&self.uses(arguments), |context| (self.run)(context, arguments))
    }

    /// Describes a call to hooks. The arguments appear under aicoder's names as well as the model's, and a patch
    /// appears as one edit for each file.
    fn uses(&self, arguments: &Arguments) -> Vec<ToolUse<'static>> {
        if self.spec.name == TEXT_EDITS {
            let as_edit = |path: String| changing::EDIT.as_use(json!({"path": path}));
            return patch::patched_files(arguments).into_iter().map(as_edit).collect();
        }
        let mut given = arguments.0.clone();
        for parameter in self.spec.advertised_parameters() {
            if let Some(text) = arguments.text(&parameter.name) {
                given.insert(parameter.name.replace("_text", "_string"), text.into());
            }
        }
        vec![self.as_use(given.into())]
    }

    fn as_use(&self, arguments: Value) -> ToolUse<'static> {
        let mut names = vec![self.spec.hook_name.unwrap_or(self.spec.name)];
        names.extend(self.spec.names());
        ToolUse { names, arguments }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_leads_to_its_own_tool() {
        for tool in all() {
            for name in tool.spec.names() {
                assert_eq!(find(&name.to_uppercase()).map(|found| found.spec.name), Some(tool.spec.name));
            }
        }
    }

    #[test]
    fn the_signatures_that_prompts_have() {
        let signatures: Vec<_> = rows().into_iter().map(|[signature, _]| signature).collect();
        let expected = [
            "read(path, offset?)",
            "ls(path?)",
            "grep(pattern, path?)",
            "find(pattern)",
            "find_symbol(name)",
            "edit(path, old_text, new_text)",
            "write(path, content)",
            "refactor(request)",
            "try_call(call)",
            "bash(command)",
            "run_tests()",
            "run_checks()",
            "repair()",
            "git_status()",
            "git_diff(path?, staged?)",
            "git_log(count?)",
            "git_add(files)",
            "git_commit(message)",
            "git_branch(name?)",
            "git_checkout(branch)",
            "git_push(remote?, branch?)",
            "git_pull(remote?)",
            "rag_search(query)",
            "read_document(path, query?, offset?)",
            "research(query)",
            "fetch_url(url, query?, offset?)",
            "read_image(path)",
            "remember(note, category?)",
            "recall(query?)",
            "todo_update(action, text?, id?)",
            "task(prompt, read_only?)",
            "kinglet_help(topic?)",
            "send_telegram(message?, path?)",
        ];
        assert_eq!(signatures, expected);
    }

    #[test]
    fn a_declaration_has_nothing_but_names_and_types() {
        for (name, expected) in [
            (
                "read",
                r#"{"type":"object","properties":{"path":{"type":"string"},"offset":{"type":"integer"}},"required":["path"]}"#,
            ),
            ("git_diff", r#"{"type":"object","properties":{"path":{"type":"string"},"staged":{"type":"boolean"}}}"#),
            ("git_add", r#"{"type":"object","properties":{"files":{"type":"string"}},"required":["files"]}"#),
            ("run_tests", r#"{"type":"object","properties":{}}"#),
        ] {
            assert_eq!(find(name).unwrap().spec.declaration().parameters.to_string(), expected, "{name}");
        }
    }
}
