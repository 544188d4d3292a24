//! The full screen in hard conditions.

use crate::mock::*;
use crate::screen::{MARKDOWN, open, stalling};
use crate::support::*;
use crate::terminal::Terminal;

#[test]
fn any_size_of_window_works() {
    let mock = Mock::openai(8192, |_, _| Response::saying(MARKDOWN));
    let project = mock.project(&[]);
    let mut terminal = open(&project, &[]);
    terminal.types("罰金は?\r").sees("• two").resize(40, 24).matches("narrow").types("/claer\r").sees("Did you mean");
    for (columns, rows) in [(2, 2), (3, 30), (300, 2), (12, 5)] {
        terminal.resize(columns, rows).types("\t");
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    // Crossterm holds back a key that arrives together with a resize, so the redraw must come first.
    terminal.resize(80, 24).sees("PgUp/PgDn scroll").types("n").sees("Ready").types("/version\r").sees("kinglet 0.");
}

#[test]
fn a_huge_paste_arrives_whole_and_is_never_run() {
    let mock = Mock::openai(2_000_000, |_, _| Response::saying("Seen."));
    let project = mock.project(&[]);
    project.settings("context.compact_tokens = 2000000");
    let mut terminal = open(&project, &[]);
    let text = "!touch x é\r\n".repeat(84_000);
    terminal
        .types(&format!("why \x1b[200~{text}\x1b[201~?"))
        .sees("> why [paste 1: 1.0 MB]?")
        .types("\r")
        .sees("Seen.");
    assert!(mock.told() == format!("why {}?", text.replace('\r', "")) && project.files().is_empty());
}

#[test]
fn no_color_leaves_no_colour_and_a_reply_cannot_drive_the_terminal() {
    let mock = Mock::openai(8192, |_, _| Response::saying(&format!("{MARKDOWN}\n\n\x1b[31mred &#27;[2J")));
    let mut project = mock.project(&[]);
    project.environment.insert("NO_COLOR", "1".into());
    let mut terminal = open(&project, &[]);
    let screen = terminal.types("hi\r").sees("\\u{1b}[31mred \\u{1b}[2J").screen();
    let mut cells = (0..24).flat_map(|row| (0..80).filter_map(move |column| screen.cell(row, column)));
    assert!(cells.all(|cell| cell.fgcolor() == vt100::Color::Default && cell.bgcolor() == vt100::Color::Default));
}

#[cfg(unix)]
#[test]
fn the_terminal_is_given_back_for_a_pause_or_a_signal() {
    let mock = Mock::openai(8192, |_, _| stalling("Once upon"));
    let project = mock.project(&[]);
    for name in ["TERM", "HUP"] {
        let mut terminal = open(&project, &[]);
        terminal.types("story\r").sees("Once upon").types("half\x1a").is_restored();
        wait_until("it has stopped", || state(terminal.process()) == Some(b'T'));
        signal(terminal.process(), "CONT");
        terminal.sees("Once upon").types(" a line").sees("> half a line");
        signal(terminal.process(), name);
        assert_ne!(terminal.is_restored().status(), 0);
    }
}

#[test]
fn a_failure_at_the_start_can_still_be_read() {
    let project = Project::new(&[]);
    let mut terminal = Terminal::sized(&project, &["--shell-mode", "sometimes"], 200, 24);
    assert_eq!(terminal.sees("kinglet: ").is_restored().sees("must be one of").status(), 2);
}

#[test]
fn a_first_run_offers_a_model_at_once() {
    let project = Project::new(&[]).using("", "");
    let mut terminal = Terminal::sized(&project, &[], 80, 24);
    terminal.sees("a download of").sees("Download it?").types("n").sees("kinglet models pull").sees("Ready");
}
