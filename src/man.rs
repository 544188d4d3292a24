//! Renders the man page: one page, with a section for each subcommand.

use clap::{Arg, Command};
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
    // A subcommand may refer to global options, which it gets only when the whole is built.
    let mut built = kinglet.clone().disable_help_subcommand(true);
    built.build();
    for subcommand in built.get_subcommands() {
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
    let is_own = |argument: &Arg| !argument.is_global_set() && argument.get_id() != "help";
    if subcommand.get_arguments().any(is_own) {
        let own =
            subcommand.clone().mut_args(|argument| if is_own(&argument) { argument } else { argument.hide(true) });
        Man::new(own).render_options_section(&mut options)?;
    }
    Ok(String::from_utf8_lossy(&options).replace(".SH OPTIONS\n", ""))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::arguments::CliArguments;

    fn row(argument: &Arg) -> String {
        let short = argument.get_short().map(|letter| format!("-{letter}, ")).unwrap_or_default();
        let values = argument.get_possible_values();
        let values: Vec<_> = values.iter().map(|value| format!(" `{}`", value.get_name())).collect();
        let choices = if values.is_empty() { String::new() } else { format!(". One of{}", values.join(",")) };
        let help = argument.get_help().map(ToString::to_string).unwrap_or_default();
        let usage = format!("{short}{argument}").replace('|', "\\|");
        format!("| `{usage}` | {} |\n", format!("{help}{choices}").trim_start_matches(". "))
    }

    fn sections(name: &str, command: &Command) -> String {
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        let is_own = |argument: &&Arg| name == "kinglet" || !argument.is_global_set();
        let shown = command.get_arguments().filter(|argument| !argument.is_hide_set() && argument.get_id() != "help");
        let rows: String = shown.filter(is_own).map(row).collect();
        let mut text = format!("\n## {name}\n\n{about}.\n");
        if !rows.is_empty() {
            text += &format!("\n| Argument | Meaning |\n|---|---|\n{rows}");
        }
        for subcommand in command.get_subcommands().filter(|subcommand| subcommand.get_name() != "help") {
            text += &sections(&format!("{name} {}", subcommand.get_name()), subcommand);
        }
        text
    }

    #[test]
    fn the_manual_lists_every_flag() {
        const MARKER: &str = "make test`. -->\n";
        let mut command = CliArguments::command();
        command.build();
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/flags.md");
        let page = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
        let wanted = format!("{}{MARKER}{}", page.split_once(MARKER).unwrap().0, sections("kinglet", &command));
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(path, wanted).unwrap();
        } else {
            assert!(page == wanted, "docs/flags.md is out of date; run `UPDATE_DOCS=1 make test`");
        }
    }
}
