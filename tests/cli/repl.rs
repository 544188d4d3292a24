//! The REPL on a terminal.

use serde_json::json;

use crate::mock::*;
use crate::terminal::Terminal;

#[test]
fn editing_completion_correction_history_and_the_status_line() {
    let mock = Mock::counting();
    let project = mock.project(&[("notes.txt", "text")]);
    let mut terminal = Terminal::start(&project, &[]);
    terminal.shows("Using one on openai://").shows("one [8K]  │  ctx ").shows(" / 8192 (");
    terminal.enters("/readl\t no\t").shows("Read notes.txt");
    terminal.enters("/claer").shows("Did you mean /clear? [Y/n]").types("\n").shows("Forgot 1 message");
    terminal.enters("/model").shows("2  two").shows("Which model?").types("2\n").shows("two [8K]");
    terminal.enters("world\x01hello \x05 \\\rsecond\x0ethird").shows("Reply 1.");
    assert_eq!(mock.last_seen(), ["hello world\nsecond\nthird"]);
    assert_eq!(terminal.shows("> ").types("\x04").status(), 0);

    let mut terminal = Terminal::start(&project, &["-c"]);
    terminal.shows("Reply 1.").enters("\x1b[A").shows("Reply 2.");
    assert_eq!(mock.last_seen()[2], "hello world\nsecond\nthird");
}

#[test]
fn a_signal_at_the_prompt_gives_the_terminal_back() {
    let project = Mock::counting().project(&[]);
    let mut terminal = Terminal::start(&project, &[]);
    terminal.shows("> ").types("half").shows("half");
    crate::support::signal(terminal.process(), "TERM");
    assert_ne!(terminal.is_restored().status(), 0);
}

#[test]
fn ctrl_c_stops_a_reply_or_a_command_and_the_conversation_goes_on() {
    let mock = Mock::openai(8192, |number, _| match number {
        1 => Response { stalls: true, ..Response::events([json!({"choices": [{"delta": {"content": "Once upon"}}]})]) },
        2 => Response { stalls: true, ..Response::default() },
        _ => Response::saying("Done."),
    });
    let project = mock.project(&[]);
    let mut terminal = Terminal::start(&project, &[]);
    terminal.enters("story").shows("Once upon").types("\x03").shows("Interrupted.");
    terminal.enters("never mind");
    crate::support::wait_until("it was sent", || mock.chats().len() == 2);
    terminal.types("\x03").shows("Interrupted.");
    terminal.enters("/run sleep 1000").shows("Running `sleep").types("\x03").shows("Interrupted.");
    terminal.enters("/claer").shows("[Y/n]").types("\x03").shows("Interrupted.");
    terminal.enters("end").shows("Done.");
    assert_eq!(mock.last_seen(), ["story", "Once upon", "end"]);
    assert_eq!(terminal.shows("> ").types("\x03").shows("Ctrl+C again").shows("> ").types("\x03").status(), 0);
}
