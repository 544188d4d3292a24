use clap::error::ErrorKind;
use clap::{ArgAction, CommandFactory, Parser, Subcommand};
use kinglet_core::{Command, FixRequest, Flags};
use std::num::NonZeroU32;
use std::path::PathBuf;

const EXIT_STATUSES: &str = "Exit status: 0 done or already green, 1 not achieved, 2 bad usage or settings, \
    3 needed approval, 130 interrupted.";

#[derive(Parser)]
#[command(version, about, disable_version_flag = true, after_help = EXIT_STATUSES, max_term_width = 110)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,

    /// One turn, with any piped input attached; a last `-` waits for that input
    #[arg(short, long, num_args = 0.., value_name = "PROMPT", display_order = 1)]
    prompt: Option<Vec<String>>,
    /// Go on with this project's latest conversation
    #[arg(short, long = "continue", display_order = 1)]
    pub continues: bool,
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
enum Action {
    /// Make failing tests pass
    Fix {
        /// Tests to fix, and source files or folders to look in [default: all]
        #[arg(value_name = "PATH|TEST")]
        targets: Vec<String>,
        /// The command that runs the tests [default: from the nearest manifest]
        #[arg(long, value_name = "CMD")]
        test: Option<String>,
        /// How long to search [default: 120]
        #[arg(long, value_name = "N")]
        seconds: Option<NonZeroU32>,
        /// Try candidates in the project itself, under the journal, instead of in a copy
        #[arg(long)]
        in_place: bool,
        /// Try only the edits that need no model
        #[arg(long)]
        no_model: bool,
        /// Have this profile's models write samples, all at once
        #[arg(long, value_name = "NAME", conflicts_with = "no_model")]
        profile: Option<String>,
    },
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
        action: Option<ModelsAction>,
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

#[derive(Subcommand)]
enum ModelsAction {
    /// Show the models, best first for the memory that is free
    List,
    /// Download a model, or resume its download
    Pull {
        /// [default: the configured model, else the best that fits unless one is installed]
        name: Option<String>,
    },
    /// Delete a model or its unfinished download
    Rm { name: String },
}

/// One page, with each command's options.
fn man_page() -> std::io::Result<Vec<u8>> {
    let (mut page, kinglet) = (Vec::new(), Arguments::command());
    let man = clap_mangen::Man::new(kinglet.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    for command in kinglet.get_subcommands() {
        let (mut options, about) = (Vec::new(), command.get_about().map(ToString::to_string).unwrap_or_default());
        if command.get_arguments().next().is_some() {
            clap_mangen::Man::new(command.clone().disable_help_flag(true)).render_options_section(&mut options)?;
        }
        let options = String::from_utf8_lossy(&options).replace(".SH OPTIONS\n", "");
        page.extend(format!(".SH \"kinglet {}\"\n{about}.\n{options}", command.get_name()).bytes());
    }
    page.extend(
        format!(
            ".SH NOTES\n{EXIT_STATUSES}\n.PP\nIn a conversation, /help lists the commands, and /doc shows the manual.\n"
        )
        .bytes(),
    );
    Ok(page)
}

fn map_help() -> String {
    format!(
        "Actions:\n{}",
        String::from_iter(kinglet_core::MAP_FORMS.iter().map(|(form, meaning)| format!("  {form}\n      {meaning}\n")))
    )
}

/// The map's own words may begin with a dash, so an option among them would be taken for one.
fn map_word(word: &str) -> Result<String, &'static str> {
    let is_option = Arguments::command()
        .get_arguments()
        .any(|it| it.is_global_set() && it.get_long().is_some_and(|long| word.strip_prefix("--") == Some(long)));
    if is_option { Err("put options before the action") } else { Ok(word.to_owned()) }
}

pub enum Task {
    Command(Command),
    Turn { prompt: String, waits_for_input: bool },
    Script { name: String, parameters: Vec<String>, resumes: bool },
    Converse,
    Acp,
    Telegram,
    Print(Vec<u8>),
}

impl Arguments {
    pub fn resolve(self) -> (Task, Flags) {
        let Self {
            action,
            prompt,
            init,
            config,
            selftest,
            scriptapply,
            parameters,
            host,
            model,
            mode,
            shell_mode,
            no_verify,
            yes,
            trust,
            allow_network,
            no_sandbox,
            ..
        } = self;
        let has_script = scriptapply.is_some() || matches!(action, Some(Action::Run { .. }));
        if !parameters.is_empty() && !has_script {
            Self::command().error(ErrorKind::ArgumentConflict, "--param is for a script; see `kinglet run`").exit();
        }
        let script = scriptapply.map(|script| Action::Run { script, values: Vec::new(), resume: false });
        let actions = action.into_iter().chain(script).map(|action| {
            Task::Command(match action {
                Action::Run { script, values, resume } => {
                    return Task::Script {
                        name: script,
                        parameters: [&parameters[..], &values].concat(),
                        resumes: resume,
                    };
                }
                Action::Fix { targets, test, seconds, in_place, no_model, profile } => {
                    Command::Fix(FixRequest { targets, test, seconds, in_place, no_model, profile })
                }
                Action::Models { action: None | Some(ModelsAction::List) } => Command::ListModels,
                Action::Models { action: Some(ModelsAction::Pull { name }) } => Command::PullModel(name),
                Action::Models { action: Some(ModelsAction::Rm { name }) } => Command::RemoveModel(name),
                Action::Map { words } => Command::Map(words),
                Action::Import => Command::Import,
                Action::Completions { shell } => {
                    let mut script = Vec::new();
                    clap_complete::generate(shell, &mut Self::command(), "kinglet", &mut script);
                    return Task::Print(script);
                }
                Action::Man => return Task::Print(man_page().unwrap_or_default()),
                Action::Acp => return Task::Acp,
                Action::Telegram => return Task::Telegram,
                Action::Undo => Command::Undo,
                Action::Doctor => Command::Doctor,
            })
        });
        let flagged = [(init, Command::Init), (config, Command::ShowSettings), (selftest, Command::Doctor)];
        let commands = flagged.into_iter().filter_map(|(is_given, command)| is_given.then_some(command));
        let turn = prompt.map(|mut words| {
            let waits_for_input = words.pop_if(|last| last == "-").is_some();
            Task::Turn { prompt: words.join(" "), waits_for_input }
        });
        let mut tasks = commands.map(Task::Command).chain(actions).chain(turn);
        let task = tasks.next().unwrap_or(Task::Converse);
        if tasks.next().is_some() {
            Self::command()
                .error(ErrorKind::ArgumentConflict, "give only one of a command, -p, --init and --config")
                .exit();
        }
        (task, Flags { host, model, mode, shell_mode, no_verify, yes, trust, allow_network, no_sandbox })
    }
}
