//! The full screen: the conversation and the input.

use serde_json::json;

use crate::mock::*;
use crate::support::*;
use crate::terminal::Terminal;

/// The Esc key in the kitty keyboard protocol, which cannot be mistaken for the start of a sequence.
pub const ESC: &str = "\x1b[27u";
pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";
/// A reply with a thought, a heading, wide characters, code, a table and a list.
pub const MARKDOWN: &str = "<think>Let me see.</think>## Fines\n\nUse **`fine`**, which 日本語 and 🎉 leave alone:\n\n\
    ```python\ndef fine(days):\n    return days * 25  # cents\n```\n\n| Days | Fine |\n|---|---|\n| 1 | 25 |\n\n- one\n- two";

/// Starts the full screen, waits until it is ready for input, and clears the greeting.
pub fn open(project: &Project, arguments: &[&str]) -> Terminal {
    let mut terminal = Terminal::sized(project, arguments, 80, 24);
    terminal.sees("Using one").sees("Ready").types("\x0c").loses("Using one");
    terminal
}

/// Makes a reply that says `text` and then never ends.
pub fn stalling(text: &str) -> Response {
    Response { stalls: true, ..Response::events([json!({"choices": [{"delta": {"content": text}}]})]) }
}

/// Drags the mouse between two cells, each a row and a column. If they are the same, it clicks.
fn mouse(terminal: &mut Terminal, from: (u16, u16), to: (u16, u16)) {
    let at = |(row, column): (u16, u16)| format!("{};{}", column + 1, row + 1);
    let drag = if from == to { String::new() } else { format!("\x1b[<32;{}M", at(to)) };
    terminal.types(&format!("\x1b[<0;{}M{drag}\x1b[<0;{}m", at(from), at(to)));
}

#[test]
fn a_reply_is_rendered_and_can_be_unfolded_selected_and_copied() {
    let mock = Mock::openai(8192, |_, _| Response::saying(MARKDOWN));
    let project = mock.project(&[]);
    let mut terminal = open(&project, &[]);
    terminal.matches("empty").types("fines?\r").sees("• two").matches("reply");
    let (row, column) = terminal.place_of("def fine");
    assert_eq!(terminal.screen().cell(row, column).unwrap().fgcolor(), vt100::Color::Idx(5));

    // In base 64: `def fine(days):`, a line break, and `    return`.
    mouse(&mut terminal, (row, 0), (row + 1, column + 9));
    terminal.shows("\x1b]52;c;ZGVmIGZpbmUoZGF5cyk6CiAgICByZXR1cm4=").sees("Sent 26 characters");
    let thought = terminal.place_of("Thought for");
    mouse(&mut terminal, thought, thought);
    terminal.sees("Let me see.").types("\x0f\x0f").loses("Let me see.");
    terminal.types("/copy code\r").shows("\x1b]52;c;ZGVmIGZpbmUo");
    assert_eq!(terminal.sees("Ready").types("\x04").is_restored().sees("`kinglet -c` goes on").status(), 0);
}

#[test]
fn tools_fold_and_the_tasks_are_a_key_away() {
    let add = |text| json!({"action": "add", "text": text});
    let replies = [calling("todo_update", &[add("Read it"), add("Mend it")]), call("read", json!({"path": "calc.py"}))];
    let (_mock, project) = Mock::agent(&[BUGGY], replies);
    let mut terminal = open(&project, &[]);
    terminal.types("make a todo list\r").sees("Done.").sees("Ready").types("\x14").matches("tools");
    terminal.types("\x14\x0f").loses("Tasks:").sees("return a - b").types("/plan\r").sees("[agent] [PLAN]");
}

#[test]
fn lines_are_edited_joined_and_remembered() {
    let mock = Mock::counting();
    let project = mock.project(&[]);
    let mut terminal = open(&project, &[]);
    terminal.types("junk\x15world a.b\x17\x01hello \x05\\\rtwo\x0ethree\x1b[13;2ufour\r").sees("Reply 1.");
    assert_eq!(mock.told(), "hello world\ntwo\nthree\nfour");
    assert_eq!(terminal.types("other\r").sees("Reply 2.").sees("Ready").types("/exit\r").is_restored().status(), 0);

    let mut terminal = open(&project, &[]);
    terminal.types("\x12thre").matches("history").types("\r\r").sees("Reply 3.");
    assert_eq!(mock.told(), "hello world\ntwo\nthree\nfour");
    let mut terminal = open(&project, &[]);
    terminal.types(&format!("{}\r", UP.repeat(6))).sees("Reply 4.");
    assert_eq!(mock.told(), "other");
    terminal.sees("Ready").types(&format!("draft\x12oth\r{UP}\r")).sees("Reply 5.");
    assert_eq!(mock.told(), "draft");
}

#[test]
fn commands_and_files_are_completed() {
    let mock = Mock::counting();
    let project = mock.project(&[("deep/down/my notes.txt", "one\n"), ("src/fines.py", "a\nb\nc\n")]);
    let mut terminal = open(&project, &[]);
    terminal.types("/re").matches("commands").types("\x15/vers\r").sees("kinglet 0.");
    terminal.types("\x0c\x10take back").matches("palette").types("\r").sees("nothing to undo");
    terminal.types("see @fines").sees("› @src/fines.py").types("\t\x7f#2-3 and @notes").sees("› @deep");
    terminal.types("\r\r").sees("Reply 1.");
    let sent = mock.told();
    assert!(sent.contains("b\nc") && !sent.contains("a\nb") && sent.contains("one\n"), "{sent}");
    terminal.types("!echo $((6 * 7))\r").sees("\n42\n");
    terminal.types("/clear\r").sees("Forgot").loses("\n42\n");
    terminal.types("\x1b[123;7u").sees("> {");
}

#[test]
fn typing_goes_on_during_a_turn_and_esc_stops_it() {
    let mock =
        Mock::openai(8192, |number, _| if number == 1 { stalling("Once upon") } else { Response::saying("End.") });
    let project = mock.project(&[]);
    let mut terminal = open(&project, &[]);
    terminal.types("story\r").sees("Once upon").sees("Writing").types("shorter\r").sees("next: shorter");
    terminal.types("\x1b").sees("Interrupted.").sees("Ready").sees("─\n> shorter");
    assert_eq!(mock.chats().len(), 1);
    terminal.types("\r").sees("End.").types("/run sleep 1000\r").sees("Running `sleep").types(ESC).sees("Ready");

    terminal.types("/run until [ -e go ]; do sleep 0.05; done\rthen this\r").sees("next: then this");
    project.write("go", "");
    wait_until("it was sent", || mock.told().ends_with("then this"));
}

#[test]
fn a_long_conversation_scrolls_and_holds_its_place() {
    let mock = Mock::counting();
    let project = mock.project(&[]);
    let mut terminal = open(&project, &[]);
    terminal.types("\x1b[1;5Hx").sees("> x").loses("more below").types("\x7f");
    terminal.types("/doc commands\r").sees("/exit").sees("Ready").types("\x1b[5~").sees("more below").loses("/exit");
    terminal.types("\x1b[1;5H").sees("> /doc commands").types("\x1b[<65;5;5M").loses("> /doc commands");
    terminal.types("\x1b[1;5F").sees("/exit").loses("more below");
}

#[test]
fn the_plain_repl_renders_the_same() {
    let mock = Mock::openai(8192, |_, _| Response::saying(MARKDOWN));
    let project = mock.project(&[]);
    let mut terminal = Terminal::start(&project, &[]);
    terminal.enters("fines?").sees(
        "Fines\n\nUse fine, which 日本語 and 🎉 leave alone:\n\n  def fine(days):\n      return days * 25  # cents\n\n\
         Days  Fine\n────  ────\n1     25\n\n• one\n• two\n",
    );
    project.run(&["-p", "fines?"]).prints("Use **`fine`**");
}
