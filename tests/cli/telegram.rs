//! The phone, through a Bot API on loopback.

use serde_json::json;
use std::process::{Child, Stdio};

use crate::bot_api::{BotApi, OWNER, TOKEN};
use crate::mock::*;
use crate::support::*;
use crate::terminal::Terminal;

const STRANGER: i64 = 77;

/// A running `kinglet telegram`, which is killed when this is dropped.
struct Daemon(Option<Child>);

impl Daemon {
    /// Starts it, and waits until it has greeted the phone.
    fn start(project: &Project, api: &BotApi) -> Self {
        let greetings = || api.all_text().matches("is listening in").count();
        let before = greetings();
        let child = project
            .command(&["--no-verify", "telegram"])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let daemon = Self(Some(child));
        wait_until("it listens", || greetings() > before);
        daemon
    }

    /// Interrupts it as Ctrl+C does, and returns what it printed.
    fn end(mut self) -> Ran {
        let child = self.0.take().unwrap();
        signal(child.id(), "INT");
        Ran::from(child.wait_with_output().unwrap()).ends(130, "")
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

/// Creates a project in agent mode that is paired with a phone, and whose model gives `replies`.
fn paired(files: &[(&str, &str)], replies: impl IntoIterator<Item = Response>) -> (BotApi, Mock, Project) {
    let api = BotApi::start();
    let (mock, project) = Mock::agent(files, replies);
    project.settings(&format!("mode = 'agent'\nagent.critic = false\n{}", api.pairing()));
    (api, mock, project)
}

#[test]
fn a_code_finds_the_chat_and_the_token_is_kept_only_in_the_settings() {
    let api = BotApi::start();
    let mock = Mock::counting();
    let project = mock.project(&[]);
    project.settings(&format!("telegram.api = '{}'", api.address));
    project.run(&["telegram"]).ends(2, "/telegram setup");
    assert!(!project.converse("/telegram setup 999:wrong-token").ends(1, "@BotFather").stderr.contains("wrong-token"));

    let mut terminal = Terminal::sized(&project, &[], 200, 30);
    let (row, column) = terminal.sees("Ready").types(&format!("/telegram setup {TOKEN}\r")).place_of("?start=");
    let code = terminal.screen().contents_between(row, column + 7, row, column + 17);
    api.receive_from(STRANGER, STRANGER, json!({"text": "/start 0000000000"}));
    api.receive(&format!("/start {code}"));
    terminal.sees("Paired through @my_bot");
    api.gets("is listening").receive("hello").gets("Reply 1.");
    terminal
        .sees("From Telegram: hello")
        .sees("Ready")
        .types("/telegram-off\r")
        .sees("Telegram is off")
        .types("\x04")
        .status();

    assert!(project.read(SETTINGS).contains(&format!("user = {OWNER}")) && !project.stored().contains(TOKEN));
    let ran = project.converse("/telegram-test\n/config\n/config show global\n/telegram").ends(0, "is off, for user");
    assert!(!ran.stdout.contains(TOKEN));
    api.gets("can reach you");
    project.converse(&format!("/telegram setup {TOKEN} 42\n/telegram")).ends(0, "is on, for user 42 in chat 42");
}

#[test]
fn only_the_paired_user_asks_and_approves_and_a_button_works_once() {
    let edit = |new| editing("calc.py", "a - b", new);
    let (api, mock, project) =
        paired(&[BUGGY], [edit("a * b"), edit("a + b"), Response::saying("Mended."), running("touch made")]);
    api.receive("sent before the start");
    let daemon = Daemon::start(&project, &api);
    api.receive_from(STRANGER, OWNER, json!({"text": "from a stranger"}));
    api.receive_from(OWNER, STRANGER, json!({"text": "from another chat"}));
    let first = api.receive("mend it").buttons(1);
    let labels: Vec<_> = first.iter().map(|(label, _)| label).collect();
    assert_eq!(labels, ["Yes", "No"]);
    api.gets("▸ edit calc.py").gets("+    return a * b").press(STRANGER, &first[0].1);
    let second = api.receive("add them").buttons(2);
    api.press(OWNER, &first[0].1);
    wait_until("the old button is refused", || api.state().acknowledged == ["That question is no longer open."]);
    assert_eq!(project.read("calc.py"), BUGGY.1);
    api.press(OWNER, &second[0].1);
    api.gets("Mended.");
    assert_eq!(project.read("calc.py"), MENDED);

    api.receive("run it").buttons(3);
    api.gets("touch made").receive("/stop@my_bot").gets("Interrupted");
    daemon.end();
    let chats = mock.chats().len();
    let _again = Daemon::start(&project, &api);
    project.run(&["telegram"]).ends(1, "another Kinglet");
    api.receive("/undo").gets("Undid");
    assert_eq!((mock.chats().len(), project.files().len(), project.read("calc.py").as_str()), (chats, 1, BUGGY.1));
    let told = json!(mock.chats()).to_string();
    assert!(["before the start", "a stranger", "another chat"].iter().all(|text| !told.contains(text)));
}

#[test]
fn the_phone_changes_no_permission_setting_or_trust_and_reads_only_the_project() {
    let (api, mock, project) =
        paired(&[(".kinglet/config.toml", "fix.seconds = 3"), ("../outside.txt", "private")], []);
    project.write("../config/kinglet/aliases.txt", "/sneak = /permissions files allow");
    let settings = project.read(SETTINGS);
    let _daemon = Daemon::start(&project, &api);
    let refused = [
        "/permissions shell allow",
        "/config set sandbox.enabled false",
        "/trust",
        "!touch made",
        "/run touch made",
        "/sneak",
        "/plan",
        "/clear all",
        "/telegram off",
        "/loop --max 1 /mode chat",
    ];
    for (count, line) in (1..).zip(refused) {
        api.receive(line);
        wait_until(line, || api.all_text().matches("not from Telegram").count() == count);
    }
    for (count, line) in (1..).zip(["/read ../outside.txt", "see @../outside.txt", "/diff ../outside.txt /dev/null"]) {
        api.receive(line);
        wait_until(line, || api.all_text().matches("is outside the project").count() == count);
    }
    api.receive_from(OWNER, OWNER, json!({"text": "/undo", "forward_origin": {}}));
    api.gets("Done.");
    assert!(mock.told().contains("A forwarded message:\n```\n/undo"));
    assert!(project.read(SETTINGS) == settings && project.files().len() == 1 && !project.stored().contains("private"));
}

#[test]
fn long_and_awkward_text_arrives_whole_through_faults() {
    let lines: String =
        (0..300).map(|number| format!("<b>{}_*[😀]</b> {}\n", number * 7919, number * number)).collect();
    let (api, _mock, project) = paired(&[], [Response::saying(&format!("{lines}```py\nx = '{TOKEN}'\n```\nThe end."))]);
    api.state().faults.extend([("getUpdates", 409), ("getUpdates", 502), ("sendMessage", 429), ("sendMessage", 502)]);
    let daemon = Daemon::start(&project, &api);
    api.receive("go").gets("The end.").gets(&lines).gets("x = '[key]'");
    assert_eq!(api.state().sent.last().unwrap()["entities"][0]["language"], "py");
    let ran = daemon.end().ends(130, "another program takes this bot's messages");
    assert!(!ran.stderr.contains(TOKEN));
}

#[test]
fn attachments_come_in_and_files_go_out() {
    let sending = |path| call("send_telegram", json!({"path": path, "message": "Here it is"}));
    let replies = [Response::saying("Read 1."), Response::saying("Read 2."), sending(".env"), sending("calc.py")];
    let (api, mock, project) = paired(&[BUGGY, (".env", "A=1")], replies);
    let _daemon = Daemon::start(&project, &api);
    let send = |id: &str, name: &str, bytes: Vec<u8>, claimed: usize| {
        api.state().files.insert(id.to_owned(), bytes);
        api.receive_from(
            OWNER,
            OWNER,
            json!({"caption": "look", "document": {"file_id": id, "file_name": name, "file_size": claimed}}),
        );
    };
    send("a", "../../calc.py", "\u{FEFF}one\r\ntwo\r\n".into(), 9);
    api.gets("Read 1.");
    assert!(mock.told().contains("calc.py:\n```\none\ntwo\n```"));
    send("b", "/tmp/$(x) hand book.pdf", std::fs::read(in_tests("documents/handbook.pdf")).unwrap(), 9);
    api.gets("Read 2.");
    assert!(mock.told().contains("hand_book.pdf"));
    send("c", "big.txt", Vec::new(), 30_000_000);
    api.gets("over 20 MB");
    send("d", "liar.txt", vec![b'a'; 21 << 20], 9);
    api.gets("file is too big");
    api.state().files.insert("large".into(), "no picture".into());
    api.receive_from(OWNER, OWNER, json!({"photo": [{"file_id": "small"}, {"file_id": "large"}]}));
    api.gets("photo.jpg cannot be read").receive("send it on telegram").gets("Here it is");
    assert!(
        matches!(&api.state().uploads[..], [only] if only.contains("filename=\"calc.py\"") && only.contains(BUGGY.1))
    );
    assert_eq!((project.files().len(), project.read("calc.py").as_str()), (2, BUGGY.1));
}

#[test]
fn a_question_on_the_full_screen_is_answered_from_either_side() {
    let edit = |old, new| editing("calc.py", old, new);
    let (api, _mock, project) =
        paired(&[BUGGY], [edit("a - b", "a * b"), edit("a * b", "a + b"), Response::saying("Mended.")]);
    let mut terminal = crate::screen::open(&project, &["--no-verify"]);
    terminal.types("mend it\r").sees("[a]lways");
    api.press(OWNER, &api.buttons(1)[0].1);
    api.buttons(2);
    terminal.sees("a + b").sees("[a]lways").types("y").sees("Mended.");
    api.gets("Mended.");
    assert_eq!(project.read("calc.py"), MENDED);
}

#[test]
fn the_plain_repl_hears_the_phone_and_goes_on_without_it() {
    let (api, _mock, project) = paired(&[], ["First.", "Second.", "Third.", "Fourth."].map(Response::saying));
    let mut terminal = Terminal::start(&project, &[]);
    api.gets("is listening").receive("hello").gets("First.");
    terminal.shows("First.").types("/loop --max 1 again\r").shows("Second.");
    api.gets("[round 1]").gets("The loop has ended");

    let mock = Mock::counting();
    let alone = mock.project(&[]);
    alone.settings(&api.pairing().replace(&api.address, &crate::hub::dead_address()));
    let mut terminal = Terminal::start(&alone, &[]);
    assert_eq!(
        terminal.shows("Telegram cannot be reached").types("hi\r").shows("Reply 1.").enters("/exit").status(),
        0
    );
}

#[test]
fn words_answer_only_a_question_that_has_arrived_and_settings_and_secrets_stay_at_the_computer() {
    let write = |path| call("write", json!({"path": path, "content": "x"}));
    let (api, _mock, project) =
        paired(&[(".env", "A=hunter2")], [write("one.txt"), write("two.txt"), write(".kinglet/config.toml")]);
    let _daemon = Daemon::start(&project, &api);
    api.receive("write them").buttons(1);
    api.state().faults.extend([("sendMessage", 429); 3]);
    api.receive("yes");
    wait_until("the first is written", || project.root.join("one.txt").exists());
    api.receive("yes").buttons(2);
    assert!(!project.root.join("two.txt").exists());
    api.receive("/stop").gets("Interrupted").receive("change the settings").gets("only if you agree in a terminal");
    api.receive("/diff .env one.txt").gets("may hold secrets");
    api.receive("/loop 1h again").gets("[round 1]").receive("/loop off").receive("/version").gets("kinglet 0.");
    assert!(!api.all_text().contains("hunter2") && project.files().len() == 2);
}
