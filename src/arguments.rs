use clap::{ArgAction, Parser, Subcommand};
use kinglet_core::{Command, FixRequest, Flags};
use std::num::NonZeroU32;
use std::path::PathBuf;

const EXIT_STATUSES: &str = "Exit status: 0 done or already green, 1 not achieved, 2 bad usage or settings, \
    3 needed approval, 130 interrupted.";

#[derive(Parser)]
#[command(version, about, disable_version_flag = true, after_help = EXIT_STATUSES, max_term_width = 110)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,

    /// Where the model runs: `local` is the embedded engine
    #[arg(long, global = true, env = "KINGLET_HOST", hide_env_values = true, value_name = "URL", display_order = 10)]
    host: Option<String>,
    /// A name from `kinglet models`, a Hugging Face repository, a GGUF file or a folder
    #[arg(short, long, global = true, env = "KINGLET_MODEL", value_name = "NAME", display_order = 10)]
    model: Option<String>,
    /// The project's folder [default: the repository or package that you are in]
    #[arg(short, long, global = true, value_name = "DIR", display_order = 10)]
    pub workspace: Option<PathBuf>,
    /// Approve edits and test runs, but not downloads
    #[arg(short, long, global = true, display_order = 10)]
    yes: bool,
    /// Trust the project's .kinglet/config.toml as it is now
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
    },
    /// List, fetch or remove models
    Models {
        #[command(subcommand)]
        action: Option<ModelsAction>,
    },
    /// Take back the last change that Kinglet made in this project
    Undo,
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

impl Arguments {
    /// `directory` is what relative paths start from.
    pub fn resolve(self, directory: PathBuf) -> (Command, Flags) {
        let Self { action, host, model, yes, trust, allow_network, no_sandbox, .. } = self;
        let command = match action {
            Action::Fix { targets, test, seconds, in_place } => {
                Command::Fix(FixRequest { directory, targets, test, seconds, in_place })
            }
            Action::Models { action: None | Some(ModelsAction::List) } => Command::ListModels,
            Action::Models { action: Some(ModelsAction::Pull { name }) } => Command::PullModel(name),
            Action::Models { action: Some(ModelsAction::Rm { name }) } => Command::RemoveModel(name),
            Action::Undo => Command::Undo,
        };
        (command, Flags { host, model, yes, trust, allow_network, no_sandbox })
    }
}
