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
/// The command that opens a file in the user's default application.
const OPENER: &str = if cfg!(windows) {
    "start \"\""
} else if cfg!(target_os = "macos") {
    "open"
} else {
    "xdg-open"
};
/// How long to wait for [`OPENER`], which may not exit until the browser does.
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

/// Writes the page to the file named by the first argument. Without one, leaves the page in the cache and offers to
/// open it in the browser.
fn write_page(turn: &mut TurnContext, input: &ProcessorInput) -> Result<ProcessorOutput> {
    let env = &*turn.env;
    let cached = render(env, turn.authority, input.text)?;
    let name = if let Some(name) = input.arguments.first() {
        let page = std::fs::read_to_string(&cached).map_err(Error::not_achieved)?;
        write_named(env, turn.authority, name, &page, "mdx")?;
        (*name).to_owned()
    } else {
        if !turn.authority.is_unattended() && env.user.agrees("Open it in your browser?", false) {
            open_in_browser(env, turn.authority, &cached)?;
        }
        cached.display().to_string()
    };
    Ok(ProcessorOutput::of_text(name.clone()).with_value("file", name))
}

/// Renders `markdown` to a page in the cache. This runs in a child process with a time limit, since laying out a
/// diagram may never finish.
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
