//! Every setting, declared once. Validation, defaults, `/config` and the manual's page come from here.

use kinglet_base::ProjectPath;
use kinglet_model::routing::Route;
use kinglet_runner::SuiteCommands;
use std::collections::BTreeMap;

use super::hooks::Hooks;
use super::kind::ValueKind::{self, *};
use super::kind::has_shape;

/// The declaration of one setting.
pub struct Setting {
    /// Its full name, with dots between the groups.
    pub key: &'static str,
    /// What its value must look like.
    pub kind: ValueKind,
    /// Its default value in TOML, or empty if it has none.
    pub default: &'static str,
    /// Its meaning, as `/config get` and the manual give it.
    pub help: &'static str,
    /// Its names in the tools that Kinglet replaces (1bcoder, aicoder and verysmolcode). `/config` and `/param` accept
    /// these.
    pub aliases: &'static [&'static str],
    /// Whether it grants authority, so that a project's file cannot set it.
    pub is_personal: bool,
}

const fn setting(key: &'static str, kind: ValueKind, default: &'static str, help: &'static str) -> Setting {
    Setting { key, kind, default, help, aliases: &[], is_personal: false }
}

impl Setting {
    const fn also(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    const fn personal(self) -> Self {
        Self { is_personal: true, ..self }
    }

    /// Returns the names of the tables that lead to it, and then its own.
    pub fn path(&self) -> Vec<String> {
        self.key.split('.').map(str::to_owned).collect()
    }

    /// Whether `name` is one that another tool has for it.
    pub(super) fn has_alias(&self, name: &str) -> bool {
        self.aliases.iter().any(|alias| alias.eq_ignore_ascii_case(name))
    }
}

const SECONDS: ValueKind = Whole(1, 1_000_000);
const TOKENS: ValueKind = Whole(1, 100_000_000);
const COUNT: ValueKind = Whole(0, 1_000_000);
const ID: ValueKind = Whole(-(1 << 53), 1 << 53);
const TEMPERATURE: ValueKind = Decimal(0.0, 2.0);

/// Every setting, in the order of `/config all` and of the manual.
#[rustfmt::skip]
pub static SETTINGS: &[Setting] = &[
    setting("version", Whole(1, 1), "1", "The file's format"),
    setting("auto", Flag, "true", "Whether this file's host, model, routes, window, sampling and parameters apply at the start"),
    setting("host", Host, "", "Where the model runs. Default: a running server, else `local`").also(&["model.base_url", "base_url"]),
    setting("model", Text, "", "The model's name on that host").also(&["model.name"]),
    setting("mode", Choice(&["auto", "chat", "guided", "agent"]), "'auto'", "Who steers: you (`chat`), Kinglet (`guided`) or the model (`agent`). `auto` goes by the model"),
    setting("keys", Texts, "", "API keys, by `HOST`, `HOST:PORT`, `gemini` or `telegram`").personal(),
    setting("routes", Shaped(has_shape::<Vec<Route>>), "", "Models to route between, when neither host nor model is set"),
    setting("params", Map, "", "Sent with each request, such as `top_p`"),
    setting("sampling.temperature", TEMPERATURE, "0.3", "For replies").also(&["temperature", "temp", "model.temperature"]),
    setting("sampling.precise_temperature", TEMPERATURE, "0.1", "For summaries").also(&["temperature_precise", "model.temperature_precise"]),
    setting("sampling.max_tokens", TOKENS, "4096", "The longest reply").also(&["max_tokens", "max_tokens_per_response", "num_predict"]),
    setting("context.window", Whole(512, 100_000_000), "", "Tokens for a prompt and its reply. Default: 4096 on the embedded engine, else what the server has loaded, else 8192")
        .also(&["ctx", "num_ctx", "context_length", "model.context_length", "max_conversation_tokens"]),
    setting("context.compact_tokens", Whole(512, 100_000_000), "160000", "Compact at this size even if the window is larger").also(&["compact_threshold", "auto_compact_threshold"]),
    setting("context.max_file_kb", Whole(1, 1_000_000), "10000", "The largest file that is read into a conversation").also(&["workspace.max_file_size_kb"]),
    setting("think.enabled", Flag, "", "Whether a model that can think does. Default: by tier on Gemini and routes, else as the server pleases").also(&["enable_thinking", "think"]),
    setting("think.show", Flag, "true", "Show thinking").also(&["think_show"]),
    setting("think.exclude", Flag, "true", "Leave thinking out of later requests").also(&["think_exclude"]),
    setting("think.budget.smart", COUNT, "2048", "Thinking tokens in the smart tier"),
    setting("think.budget.fast", COUNT, "1024", "In the fast tier"),
    setting("think.budget.lite", COUNT, "512", "In the lite tier"),
    setting("routing.retries", Whole(0, 20), "", "How often a busy model is asked again. Default: 6 on Gemini, else 3"),
    setting("routing.side_calls", COUNT, "40", "The most summaries and samples a day on a hosted or budgeted model"),
    setting("routing.gemini_paid", Flag, "false", "Drop the free tier's budgets and warning"),
    setting("servers.silence_seconds", SECONDS, "120", "How long a server may send nothing; before its first token, as long again for each 500 tokens of prompt").also(&["timeout"]),
    setting("servers.ollama", Host, "", "Where to look for Ollama. Default: `OLLAMA_HOST`, else port 11434").personal(),
    setting("servers.lmstudio", Host, "'openai://127.0.0.1:1234'", "Where to look for LM Studio, and to start it").personal(),
    setting("servers.llama", Host, "'openai://127.0.0.1:8080'", "Where to look for llama-server").personal(),
    setting("privacy.hosted_fallback", Flag, "false", "Fall back from your own model to a hosted one without asking").personal(),
    setting("privacy.send_key_files", Flag, "false", "Send `.env` and key files to another machine without asking").personal(),
    setting("privacy.mask_secrets", Flag, "true", "Mask passwords and tokens in all else that goes to another machine").personal(),
    setting("engine.threads", Whole(1, 256), "", "Threads for inference. Default: one for each physical core"),
    setting("engine.unload_seconds", SECONDS, "300", "Idle time before the model is unloaded"),
    setting("guided.seconds", SECONDS, "90", "Time for the model to do one step of a request in guided mode. Unless it is set, a slow model gets up to four times as long"),
    setting("guided.apply_guesses", Flag, "false", "Whether `--yes` also applies a change that is only a [guess](guided.md#guesses)").personal(),
    setting("fix.seconds", SECONDS, "120", "Search time. Unless it is set, a slow model gets up to four times as long"),
    setting("tests.silence_seconds", SECONDS, "", "Silence after which tests count as hung. Default: the search time, at least 10"),
    setting("tests.memory_mb", Whole(1, 100_000_000), "", "Memory for one run of the tests. Default: 80% of what is free"),
    setting("folders", Shaped(has_shape::<BTreeMap<ProjectPath, SuiteCommands>>), "", "A folder's `test` command and `checks`, instead of its manifest's"),
    setting("shell.seconds", SECONDS, "120", "Time for `/run`, `!` and a model's command").also(&["command_timeout"]),
    setting("shell.confirmation", Choice(&["ask", "smart", "allow"]), "'smart'", "Before a model's command: `ask`, `smart` (unless it only reads or tests) or `allow`").personal(),
    setting("files.confirmation", Choice(&["ask", "auto", "allow"]), "'ask'", "Before a model's edit: `ask`, `auto` (show the diff and apply) or `allow` (apply)").personal(),
    setting("files.backup", Flag, "false", "Also keep an edited file's last version as `NAME.bak`"),
    setting("agent.max_turns", Whole(1, 10_000), "25", "The most replies in one turn").also(&["max_turns"]),
    setting("agent.verify", Flag, "true", "Check syntax, checks and tests after edits; `--no-verify` turns it off"),
    setting("agent.verify_seconds", SECONDS, "120", "Time for those tests"),
    setting("agent.critic", Flag, "", "Have the diff reviewed before a turn ends. Default: unless the model's file is under 3 GB"),
    setting("agent.auto_apply", Flag, "false", "Apply the edits of `/agent` unasked").also(&["auto_apply"]).personal(),
    setting("agent.tools", List, "['read', 'insert', 'save', 'patch']", "The commands that `/agent` may use"),
    setting("agent.result_limit", COUNT, "4000", "The most bytes that a named agent gets from one command").also(&["ask_limit"]),
    setting("agent.result_shown", COUNT, "2000", "What is kept of a longer result").also(&["ask_show"]),
    setting("automation.seconds", SECONDS, "30", "Time for a processor"),
    setting("vars", Texts, "", "Variables"),
    setting("procs", List, "", "Processors that run after each reply"),
    setting("hooks", Shaped(Hooks::check), "", "Hooks around commands and tools"),
    setting("workspace.ignore_dirs", List, "[]", "Names of folders to leave out of the project map"),
    setting("workspace.ignore_extensions", List, "[]", "Extensions to leave out of it"),
    setting("workspace.auto_scan", Flag, "true", "Use the map unasked in agent mode and repair"),
    setting("workspace.max_context_files", COUNT, "3", "The most regions that go with a request to the agent"),
    setting("sandbox.enabled", Flag, "true", "`--no-sandbox` turns it off").also(&["safety", "safety_enabled"]).personal(),
    setting("sandbox.network", Flag, "false", "`--allow-network` turns it on").personal(),
    setting("sandbox.readable", List, "[]", "Files and folders in your home folder that tests and commands may read, such as `~/data`").personal(),
    setting("knowledge.embedding_model", Text, "", "Finds passages by their meaning; `none` uses only words. Default: one that `kinglet models` has installed"),
    setting("knowledge.host", Host, "", "Where that model runs. Default: `local` if it is installed there, else `host`"),
    setting("search.max_results", COUNT, "5", "Results of a web search; the first three are read"),
    setting("search.timeout_seconds", SECONDS, "15", "Time for a web request"),
    setting("search.searxng", Text, "", "The address of a SearXNG, to use instead of DuckDuckGo").personal(),
    setting("search.duckduckgo", Text, "'https://html.duckduckgo.com/html/'", "DuckDuckGo's address").personal(),
    setting("search.grounding", Flag, "false", "Let Gemini search with Google; `/search` toggles it"),
    setting("web.confirmation", Choice(&["ask", "allow"]), "'ask'", "Before a model's search or fetch: `ask` or `allow`").personal(),
    setting("web.allowed_hosts", List, "[]", "Each `HOST` or `HOST:PORT` that is fetched unasked, even if it is private").personal(),
    setting("vision.model", Text, "", "Describes images to a model that cannot see"),
    setting("vision.host", Host, "", "Where that model runs. Default: `host`"),
    setting("memory.enabled", Flag, "true", "Give the model the project's notes, and let it add to them"),
    setting("memory.max_history", COUNT, "60", "The most notes that it is given"),
    setting("mcp.servers", Map, "", "MCP servers, by name"),
    setting("mcp.seconds", SECONDS, "60", "Time for one of them to start, and for each call"),
    setting("telegram.enabled", Flag, "false", "Whether conversations reach the phone").personal(),
    setting("telegram.chat", ID, "", "The chat that `/telegram setup` found").personal(),
    setting("telegram.user", ID, "", "The one user who is obeyed there. Default: the other side of a private chat").personal(),
    setting("telegram.api", Text, "'https://api.telegram.org'", "The Bot API's address").personal(),
    setting("devmode.profile", Choice(&["fast", "balanced", "thorough"]), "", "Which of the next four are on. Default: `fast` for a model under about 4B, else `balanced`"),
    setting("devmode.reflect", Flag, "", "Criticise and revise each decision; on in every profile"),
    setting("devmode.consistency_check", Flag, "", "Compare each decision with the earlier ones; on from `balanced`"),
    setting("devmode.build_review", Flag, "", "Criticise and revise each new file; on from `balanced`"),
    setting("devmode.best_of", Flag, "", "Have `judge_model` choose among three drafts; on in `thorough`"),
    setting("devmode.decompose", Flag, "true", "Design components, entities and resources one at a time"),
    setting("devmode.research", Flag, "true", "Search the web in the phases that depend on current facts"),
    setting("devmode.judge_model", Text, "", "`MODEL` or `HOST|MODEL`, for judging, comparing and reviewing"),
];
