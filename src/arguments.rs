//! The command line's grammar, and what a parsed command line asks for.
//!
//! The doc comments in the types that derive from clap are the text of `--help` and of the man page.

use clap::builder::NonEmptyStringValueParser;
use clap::error::ErrorKind;
use clap::{ArgAction, Args, CommandFactory, Parser, Subcommand};
use kinglet_agent::FixRequest;
use kinglet_agent::fix::{Checks, ReportFormat};
use kinglet_app::{StandaloneCommand, Start};
use kinglet_session::settings::Flags;
use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::PathBuf;

use crate::man;

const EXIT_STATUSES: &str = "Exit status: 0 done or already green, 1 not achieved, 2 bad usage or settings, \
    3 needed approval, 130 interrupted.";

#[derive(Parser)]
#[command(version, about, disable_version_flag = true, after_help = EXIT_STATUSES, max_term_width = 110)]
pub struct CliArguments {
    #[command(subcommand)]
    action: Option<CliCommand>,

    /// One turn, with any piped input attached; a last `-` waits for that input
    #[arg(short, long, num_args = 0.., value_name = "PROMPT", display_order = 1)]
    prompt: Option<Vec<String>>,
    /// Go on with this project's latest conversation
    #[arg(short, long = "continue", display_order = 1)]
    continues: bool,
    /// Pick one of this project's conversations to go on with
    #[arg(short, long, conflicts_with_all = ["continues", "prompt", "json"], display_order = 1)]
    resume: bool,
    /// Who steers: you, Kinglet, or the model with tools
    #[arg(long, value_parser = ["auto", "chat", "guided", "agent"], ignore_case = true, display_order = 1)]
    mode: Option<String>,
    /// When to ask before a model's command: ask, smart or allow [default: smart]
    #[arg(long, value_name = "MODE", display_order = 10)]
    shell_mode: Option<String>,
    /// Skip the syntax check, checks and tests after a model's edits
    #[arg(long, display_order = 10)]
    no_verify: bool,
    /// Converse in scrolling lines instead of on the full screen
    #[arg(long, display_order = 1)]
    pub plain: bool,
    /// Print events as JSON lines, and ask no questions
    #[arg(long, global = true, display_order = 2)]
    pub json: bool,
    /// Create the project's .kinglet folder
    #[arg(long, display_order = 12)]
    init: bool,
    /// Show the settings, and where each came from
    #[arg(long, display_order = 12)]
    config: bool,
    #[arg(long, hide = true)]
    selftest: bool,
    #[arg(long, hide = true)]
    scriptapply: Option<String>,
    #[arg(long = "param", hide = true, global = true)]
    parameters: Vec<String>,

    /// local, gemini, ollama://HOST, openai://HOST or a URL [env: KINGLET_HOST]
    #[arg(long, global = true, value_name = "URL", display_order = 10)]
    host: Option<String>,
    /// A server's model, or one from `kinglet models`, a repository, a file or a folder [env: KINGLET_MODEL]
    #[arg(short, long, global = true, value_name = "NAME", display_order = 10)]
    model: Option<String>,
    /// The project's folder [default: the repository or package that you are in]
    #[arg(short, long, global = true, value_name = "DIR", display_order = 10)]
    pub workspace: Option<PathBuf>,
    /// Approve edits and test runs, but not downloads or other commands
    #[arg(short, long, global = true, display_order = 10)]
    yes: bool,
    /// Trust the project's settings and automation as they are now
    #[arg(long, global = true, display_order = 10)]
    trust: bool,
    /// Let the tests, and so unvetted candidates, reach the network and local services
    #[arg(long, global = true, display_order = 11)]
    allow_network: bool,
    /// Run the tests, and so unvetted candidates, with all your rights
    #[arg(long, global = true, display_order = 11)]
    no_sandbox: bool,
    /// Print the version
    #[arg(short, long, action = ArgAction::Version, display_order = 12)]
    version: (),
}

#[derive(Subcommand)]
enum CliCommand {
    /// Make failing tests pass, or mend what compilers, type checkers and linters report
    Fix(FixArguments),
    /// Run a script of commands and messages
    Run {
        /// A file, or a name from `/script list`
        script: String,
        /// Values for the script's {{KEY}}
        #[arg(value_name = "KEY=VALUE")]
        values: Vec<String>,
        /// Go on from the step at which it stopped
        #[arg(long)]
        resume: bool,
    },
    /// Find code, and trace what depends on what
    #[command(after_help = map_help())]
    Map {
        /// One of the actions below. Options go before it
        #[arg(value_name = "ACTION", allow_hyphen_values = true, trailing_var_arg = true, value_parser = map_word)]
        words: Vec<String>,
    },
    /// List, fetch or remove models
    Models {
        #[command(subcommand)]
        action: Option<ModelsCommand>,
    },
    /// Take back the last change that Kinglet made in this project
    Undo,
    /// Try the model, and report on the machine
    Doctor,
    /// Bring over the settings, memory, plans and conversations of 1bcoder, aicoder and verysmolcode
    Import,
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
    /// Serve an editor, by the Agent Client Protocol
    Acp,
    /// Take requests from the paired phone, with no terminal
    Telegram,
}

#[derive(Args)]
struct FixArguments {
    /// Tests to fix, and source files or folders to look in; `-` reads a checker's output [default: all]
    #[arg(value_name = "PATH|TEST")]
    targets: Vec<String>,
    /// Mend the findings of the project's linters and type checkers
    #[arg(long)]
    checks: bool,
    /// Mend the findings of this command, which prints FILE:LINE: MESSAGE
    #[arg(long = "check", value_name = "CMD", value_parser = NonEmptyStringValueParser::new())]
    check_commands: Vec<String>,
    /// The command that runs the tests [default: from the nearest manifest]
    #[arg(long, value_name = "CMD")]
    test: Option<String>,
    /// Look for a fix after each save, and ask before writing it
    #[arg(long)]
    watch: bool,
    /// Print a report for CI instead of the patch
    #[arg(long, value_parser = ["github", "sarif"], conflicts_with_all = ["watch", "json"])]
    format: Option<String>,
    /// How long to search [default: 120, or up to 480 with a slow model]
    #[arg(long, value_name = "N")]
    seconds: Option<NonZeroU32>,
    /// Try candidates in the project itself, under the journal, instead of in a copy
    #[arg(long, conflicts_with_all = ["checks", "check_commands", "watch"])]
    in_place: bool,
    /// Try only the edits that need no model
    #[arg(long)]
    no_model: bool,
    /// Have this profile's models write samples, all at once
    #[arg(long, value_name = "NAME", conflicts_with_all = ["no_model", "checks", "check_commands"])]
    profile: Option<String>,
}

impl FixArguments {
    fn into_invocation(self) -> Invocation {
        let Self { mut targets, checks, check_commands, test, watch, format, seconds, in_place, no_model, profile } =
            self;
        let waits_for_input = targets.extract_if(.., |target| target == "-").count() > 0;
        if waits_for_input && (watch || in_place || !check_commands.is_empty()) {
            exit_with_conflict("`-` cannot be used with --watch, --in-place or --check");
        }
        let may_read_input = checks && check_commands.is_empty() && !watch;
        let checks = match check_commands.is_empty() {
            true => checks.then_some(Checks::Configured),
            false => Some(Checks::Commands(check_commands)),
        };
        let format = format.map(|name| if name == "sarif" { ReportFormat::Sarif } else { ReportFormat::Github });
        let request = FixRequest {
            targets,
            test,
            seconds,
            in_place,
            no_model,
            profile,
            checks,
            format,
            watch,
            ..FixRequest::default()
        };
        if waits_for_input || may_read_input {
            Invocation::FixPiped { request, waits_for_input }
        } else {
            Invocation::Command(StandaloneCommand::Fix(request))
        }
    }
}

#[derive(Subcommand)]
enum ModelsCommand {
    /// Show the models, with their expected speed on this machine
    List,
    /// Download a model, or resume its download
    Pull {
        /// [default: the configured model, else the best for this machine unless one is installed]
        name: Option<String>,
    },
    /// Delete a model or its unfinished download
    Rm { name: String },
}

fn map_help() -> String {
    let mut help = "Actions:\n".to_owned();
    for (form, meaning) in kinglet_app::MAP_FORMS.iter() {
        help += &format!("  {form}\n      {meaning}\n");
    }
    help
}

/// Refuses a global option among the map's words. Those may begin with a dash, so it would be taken for one.
fn map_word(word: &str) -> Result<String, &'static str> {
    let is_global_option = word.strip_prefix("--").is_some_and(|name| {
        CliArguments::command()
            .get_arguments()
            .any(|argument| argument.is_global_set() && argument.get_long() == Some(name))
    });
    if is_global_option { Err("put options before the action") } else { Ok(word.to_owned()) }
}

/// The one thing that a command line asks Kinglet to do.
pub enum Invocation {
    /// Run a command that needs no conversation.
    Command(StandaloneCommand),
    /// Mend the findings that are piped in, or else do as `request` says. `waits_for_input` is set by a `-`.
    FixPiped { request: FixRequest, waits_for_input: bool },
    /// Answer one prompt. `waits_for_input` is set by a last `-`.
    Turn { prompt: String, waits_for_input: bool },
    /// Run a script, with `KEY=VALUE` parameters. If it `resumes`, it starts at the step at which it stopped.
    Script { name: String, parameters: Vec<String>, resumes: bool },
    /// Hold a conversation until the user leaves.
    Converse,
    /// Serve an editor.
    Acp,
    /// Serve the paired phone.
    Telegram,
    /// Write these bytes to standard output.
    Print(Vec<u8>),
}

impl CliArguments {
    /// Returns the options that override settings or answer questions.
    pub fn flags(&self) -> Flags {
        Flags {
            host: self.host.clone(),
            model: self.model.clone(),
            mode: self.mode.clone(),
            shell_mode: self.shell_mode.clone(),
            no_verify: self.no_verify,
            yes: self.yes,
            trust: self.trust,
            allow_network: self.allow_network,
            no_sandbox: self.no_sandbox,
        }
    }

    /// Returns the conversation to start with.
    pub fn start(&self) -> Start {
        if self.resume && !crate::print::is_interactive() {
            exit_with_conflict("--resume needs a terminal; use --continue, or the line `/resume ID`");
        }
        match (self.resume, self.continues) {
            (true, _) => Start::Picked,
            (false, true) => Start::Latest,
            (false, false) => Start::New,
        }
    }

    /// Works out what is asked for. If the arguments conflict, it exits with a usage error.
    pub fn into_invocation(self) -> Invocation {
        let has_script = self.scriptapply.is_some() || matches!(self.action, Some(CliCommand::Run { .. }));
        if !self.parameters.is_empty() && !has_script {
            exit_with_conflict("--param is for a script; see `kinglet run`");
        }
        let mut invocations = self.into_all_invocations();
        if invocations.len() > 1 {
            exit_with_conflict("give only one of a command, -p, --init and --config");
        }
        invocations.pop().unwrap_or(Invocation::Converse)
    }

    fn into_all_invocations(self) -> Vec<Invocation> {
        let mut invocations = Vec::new();
        if self.init {
            invocations.push(Invocation::Command(StandaloneCommand::Init));
        }
        if self.config {
            invocations.push(Invocation::Command(StandaloneCommand::ShowSettings));
        }
        if self.selftest {
            invocations.push(Invocation::Command(StandaloneCommand::Doctor));
        }
        if let Some(command) = self.action {
            invocations.push(command.into_invocation(&self.parameters));
        }
        if let Some(name) = self.scriptapply {
            invocations.push(Invocation::Script { name, parameters: self.parameters, resumes: true });
        }
        if let Some(mut words) = self.prompt {
            let waits_for_input = words.pop_if(|last| last == "-").is_some();
            invocations.push(Invocation::Turn { prompt: words.join(" "), waits_for_input });
        }
        invocations
    }
}

impl CliCommand {
    /// `parameters` are the values of `--param`, which go before a script's own.
    fn into_invocation(self, parameters: &[String]) -> Invocation {
        match self {
            Self::Fix(arguments) => arguments.into_invocation(),
            Self::Run { script, values, resume } => {
                Invocation::Script { name: script, parameters: [parameters, &values[..]].concat(), resumes: resume }
            }
            Self::Map { words } => Invocation::Command(StandaloneCommand::Map(words)),
            Self::Models { action: None | Some(ModelsCommand::List) } => {
                Invocation::Command(StandaloneCommand::ListModels)
            }
            Self::Models { action: Some(ModelsCommand::Pull { name }) } => {
                Invocation::Command(StandaloneCommand::PullModel(name))
            }
            Self::Models { action: Some(ModelsCommand::Rm { name }) } => {
                Invocation::Command(StandaloneCommand::RemoveModel(name))
            }
            Self::Undo => Invocation::Command(StandaloneCommand::Undo),
            Self::Doctor => Invocation::Command(StandaloneCommand::Doctor),
            Self::Import => Invocation::Command(StandaloneCommand::Import),
            Self::Completions { shell } => Invocation::Print(completion_script(shell)),
            Self::Man => Invocation::Print(man::render(&CliArguments::command(), EXIT_STATUSES).unwrap_or_default()),
            Self::Acp => Invocation::Acp,
            Self::Telegram => Invocation::Telegram,
        }
    }
}

fn completion_script(shell: clap_complete::Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut CliArguments::command(), "kinglet", &mut script);
    script
}

fn exit_with_conflict(message: &str) -> ! {
    CliArguments::command().error(ErrorKind::ArgumentConflict, message).exit()
}

/// Joins `-p` to a following sentence that begins with a hyphen, such as "--zip loses its zeros", which would otherwise
/// be taken for a flag.
pub fn with_prompts_kept_whole(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut kept: Vec<OsString> = Vec::new();
    for argument in arguments {
        let text = argument.to_string_lossy();
        let is_sentence = text.starts_with('-') && text.split('=').next().is_some_and(|start| start.contains(' '));
        match kept.last_mut() {
            Some(flag) if is_sentence && (flag == "-p" || flag == "--prompt") => {
                *flag = format!("--prompt={text}").into()
            }
            _ => kept.push(argument),
        }
    }
    kept
}
