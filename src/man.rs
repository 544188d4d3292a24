//! Renders the man page: one page, with a section for each subcommand.

use clap::Command;
use clap_mangen::Man;
use std::io::{self, Write};

/// Returns the page for `kinglet` as roff. Its notes begin with `exit_statuses`.
pub fn render(kinglet: &Command, exit_statuses: &str) -> io::Result<Vec<u8>> {
    let mut page = Vec::new();
    let man = Man::new(kinglet.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    for subcommand in kinglet.get_subcommands() {
        let about = subcommand.get_about().map(ToString::to_string).unwrap_or_default();
        let options = render_options(subcommand)?;
        write!(page, ".SH \"kinglet {}\"\n{about}.\n{options}", subcommand.get_name())?;
    }
    writeln!(page, ".SH NOTES\n{exit_statuses}")?;
    writeln!(page, ".PP\nIn a conversation, /help lists the commands, and /doc shows the manual.")?;
    Ok(page)
}

/// Renders the options of `subcommand`, without a heading of their own.
fn render_options(subcommand: &Command) -> io::Result<String> {
    let mut options = Vec::new();
    if subcommand.get_arguments().next().is_some() {
        Man::new(subcommand.clone().disable_help_flag(true)).render_options_section(&mut options)?;
    }
    Ok(String::from_utf8_lossy(&options).replace(".SH OPTIONS\n", ""))
}
