//! The built-in processors that show a reply: in the terminal, or as a web page.

use std::path::Path;
use std::time::Duration;

use kinglet_agent::TurnContext;
use kinglet_base::{Error, Result, quote};
use kinglet_protocol::Event;
use kinglet_session::Env;
use kinglet_session::program::Program;
use kinglet_session::writing::write_named;
use kinglet_workspace::{Authority, StatePath};

use super::{BuiltInProcessor, ProcessorInput, ProcessorOutput};

/// Started with this argument, the binary turns Markdown on standard input into a web page.
pub const PAGE_ARGUMENT: &str = "--render-page";
/// The command that opens a file in the program that the user has for it.
const OPENER: &str = if cfg!(windows) {
    "start \"\""
} else if cfg!(target_os = "macos") {
    "open"
} else {
    "xdg-open"
};
/// How long the opener is waited for. It may go on for as long as the browser does.
const OPENER_WAIT: Duration = Duration::from_secs(1);

pub const PROCESSORS: &[BuiltInProcessor] = &[
    BuiltInProcessor { name: "md", meaning: "Show as Markdown", run: show_markdown },
    BuiltInProcessor {
        name: "mdx",
        meaning: "[FILE]: write a page with Markdown, maths and Mermaid diagrams",
        run: write_page,
    },
];

fn show_markdown(turn: &mut TurnContext, input: &ProcessorInput) -> Result<ProcessorOutput> {
    turn.env.user.show(Event::Document(input.text.to_owned()));
    Ok(ProcessorOutput::default())
}

/// Writes the page under the name that is given. Without a name, it stays in the cache, and the user may open it.
fn write_page(turn: &mut TurnContext, input: &ProcessorInput) -> Result<ProcessorOutput> {
    let env = &*turn.env;
    let cached = render(env, turn.authority, input.text)?;
    let name = if let Some(name) = input.arguments.first() {
        let page = std::fs::read_to_string(&cached).map_err(Error::not_achieved)?;
        write_named(env, turn.authority, name, &page, "mdx")?;
        (*name).to_owned()
    } else {
        if !turn.authority.is_unattended() && env.user.agrees("Open it in your browser?", true) {
            open_in_browser(env, turn.authority, &cached)?;
        }
        cached.display().to_string()
    };
    Ok(ProcessorOutput::of_text(name.clone()).with_value("file", name))
}

/// Turns `markdown` into a page in the cache. A process of its own draws it, since a diagram may take without end.
fn render(env: &Env, authority: Authority, markdown: &str) -> Result<StatePath> {
    let kinglet = std::env::current_exe().map_err(Error::not_achieved)?;
    let page = env.workspace.cache_path("reply.html")?;
    page.write(b"")?;
    let name = "the page's renderer";
    let line = format!("{} {PAGE_ARGUMENT} > {}", quote(&kinglet.to_string_lossy()), quote(&page.to_string_lossy()));
    let seconds = env.settings().automation.seconds;
    let renderer = Program { name, line: &line, directory: &env.directory, variables: Vec::new(), seconds };
    let ran = renderer.run(env, authority, markdown)?;
    if ran.status != 0 {
        return Err(Error::not_achieved(format!("{name} failed ({}); try `/proc run md`", ran.tail())));
    }
    Ok(page)
}

fn open_in_browser(env: &Env, authority: Authority, page: &Path) -> Result<()> {
    let permit = env.gate().run_for_user(authority.for_trusted_setup())?;
    let line = format!("{OPENER} {}", quote(&page.to_string_lossy()));
    env.workspace.shell(&env.directory, permit).launch(&line, OPENER_WAIT, &env.user.cancel)?;
    Ok(())
}
