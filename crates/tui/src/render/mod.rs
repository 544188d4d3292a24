//! Turns text into styled rows, for both the full screen and the plain front end.

mod diff;
mod element;
mod highlight;
mod markdown;
mod prose;
mod style;
mod table;
mod text;
mod tool_result;
mod wrap;

pub use diff::diff;
pub use element::{Element, lines_with_gutter};
pub use markdown::Markdown;
pub use style::{ACCENT, BOLD, DIM, PLAIN, Spans, to_ansi};
pub use table::Table;
pub use text::{is_terminal_control, needs_escaping, one_line, printable, truncate};
pub use tool_result::{format_duration, tool_result_preview};
pub use wrap::{DisplayRow, Paragraph};

/// Lays `elements` out at `width`, and returns the text without styles or trailing spaces.
#[cfg(test)]
fn plain_text(elements: &[Element], width: usize) -> String {
    let rows = elements.iter().flat_map(|element| element.rows(width));
    let lines: Vec<String> = rows.map(|row| row.line.to_string().trim_end().to_owned()).collect();
    lines.join("\n")
}
