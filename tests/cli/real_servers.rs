//! The same conversation on the embedded engine, on real Ollama and on real llama-server.

use kinglet_base::Cancel;
use kinglet_model::{ChatRequest, Infill, Message, Role, Sampling};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use crate::hub::dead_address;
use crate::servers::{chat, open, prefilled};
use crate::support::*;

const MODELFILE: &str = r#"PARAMETER num_thread 1
PARAMETER stop <|im_end|>
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
"#;

/// A real server's process, which is stopped when this is dropped.
pub struct Server(Child);

impl Server {
    /// Runs `command`, and waits until it listens on `address`.
    pub fn start(command: &mut Command, address: &str) -> Self {
        let server = Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        wait_until("the server listened", || TcpStream::connect(address).is_ok());
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Ollama stops its runner only if it is asked nicely.
        signal(self.0.id(), "TERM");
        let _ = self.0.wait();
    }
}

/// Returns a free port on loopback, as `IP:PORT`.
pub fn free_address() -> String {
    dead_address().replace("http://", "")
}

/// Returns a command for the test tools' Ollama, which keeps its files beside the project.
pub fn ollama(project: &Project, address: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(in_target("test-tools/ollama/bin/ollama"));
    command.args(arguments).env("HOME", project.outside.path()).env("OLLAMA_HOST", address).env("OLLAMA_NO_CLOUD", "1");
    command.env_remove("OLLAMA_MODELS").current_dir(project.outside.path());
    command
}

/// Checks a conversation of two turns, an overflow and `doctor` on the project's model.
/// Returns the tokens that the second turn read, and those of the first turn's prompt.
fn converses(project: &Project, runner: &str) -> (u64, u64) {
    let script = "/param temperature 0\n/param max_tokens 40\nWhat is the capital of France?\nAnd of Italy?\n/status\n";
    let ran = project.piping(&["--json"], script).ends(0, "").prints(runner);
    let said: String = ran.events("text").iter().map(|event| event["text"].as_str().unwrap()).collect();
    assert!(said.contains("Paris") && said.contains("Rome"), "{said}");
    let tokens = |turn: usize, kind: &str| ran.events("reply")[turn]["tokens"][kind].as_u64().unwrap();
    assert!(tokens(1, "input") > tokens(0, "input") + 5 && tokens(0, "output") > 0, "{ran:?}");

    // The estimate takes this for a token a word, and the model for several: the server has to notice.
    let long = "qzxj ".repeat(500);
    project.converse(&format!("/param max_tokens 5\n{long}\n")).ends(1, "taken out again");
    project.run(&["doctor"]).prints("reply     \"").prints("tools     native calls");
    (tokens(1, "input") - tokens(1, "cached"), tokens(0, "input"))
}

/// Checks a healed prefill, log-probabilities and samples on the model `name` at `host`.
fn gives_all_that_it_can(host: &str, name: &str) {
    let mut model = open(host, name);
    let messages = vec![Message::new(Role::User, "Write a Python function that adds a and b.")];
    let asking = |prefill: &str| ChatRequest { messages: messages.clone(), max_tokens: 30, ..prefilled(prefill) };

    // SmolLM2 has one token for a line break and the indentation after it, and does not indent after a bare line break.
    let request = ChatRequest { wants_logprobs: true, ..asking("```python\ndef add(a, b):\n") };
    let reply = chat(&mut *model, &request);
    assert!(reply.text.starts_with("    ") && reply.text.contains("a + b"), "{reply:?}");
    let spelled: String = reply.tokens.iter().map(|token| &reply.text[token.span.clone()]).collect();
    assert!(spelled.contains("a + b") && reply.text.starts_with(&spelled), "{reply:?}");
    assert!(reply.tokens.iter().all(|token| token.logprob <= 0.0) && !reply.tokens[1].alternatives.is_empty());

    let one_line = chat(&mut *model, &ChatRequest { stop: vec!["\n".to_owned()], ..request.clone() });
    assert_eq!(Some(one_line.text.as_str()), reply.text.lines().next());
    // SmolLM2 cannot fill in the middle, so it is given the prefill.
    let infill = Some(Infill { prefix: "x = ".to_owned(), suffix: "\n".to_owned() });
    assert!(chat(&mut *model, &ChatRequest { infill, ..request }).text.contains("a + b"));

    let request = ChatRequest { temperature: 0.7, stop: vec!["```".to_owned()], ..asking("```python\ndef add(a, b):") };
    let sampling = Sampling { depth: Some(0), banned: vec![" #".to_owned()], ..Sampling::new(request, 4) };
    let samples = model.sample(&sampling, &Cancel::new()).unwrap();
    assert!(samples.len() > 1 && samples[0].text.starts_with("\n    "), "{samples:?}");
    assert!(samples.iter().all(|sample| sample.logprob < 0.0 && !sample.text.contains("\nprint")), "{samples:?}");
}

/// Checks that `fix` repairs a slip, and can use the project's model for it.
fn repairs(project: &Project) {
    project.write(BUGGY.0, BUGGY.1);
    project.write(TEST.0, TEST.1);
    let ran = project.run(&["fix", "--yes", "--seconds", "300"]).ends(0, "Fixed calc.py");
    assert!(!ran.stderr.contains("without the model"), "{ran:?}");
}

#[test]
fn the_embedded_engine_reads_only_the_new_tokens_of_a_second_turn() {
    let project = Project::new(&[]);
    project.settings("context.window = 1024");
    let (read, first) = converses(&project, "llama.cpp on 1 threads");
    assert!(read < 20 && first > 40, "{read} after {first}");
}

#[test]
fn ollama_is_discovered_and_used() {
    let project = Project::new(&[]).using("", "");
    let address = free_address();
    let ollama = |arguments: &[&str]| ollama(&project, &address, arguments);
    let _server = Server::start(&mut ollama(&["serve"]), &address);
    project.write("../Modelfile", format!("FROM {}\n{MODELFILE}", MODEL.display()));
    assert!(ollama(&["create", "small"]).output().unwrap().status.success());
    project.settings(&format!("servers.ollama = '{address}'\ncontext.window = 1024"));

    converses(&project, "small:latest [");
    gives_all_that_it_can(&address, "small");
    let loaded = || String::from_utf8(ollama(&["ps"]).output().unwrap().stdout).unwrap();
    assert!(loaded().contains(" 1024 "), "{}", loaded());
    project.converse("/model unload").ends(0, "Unloaded");
    wait_until("Ollama unloaded the model", || !loaded().contains("small"));
    project.run(&["--host", &address, "-m", "absent", "-p", "hi"]).ends(1, "`ollama pull absent` fetches it; it has ");
    repairs(&project);
}

#[test]
fn llama_server_is_discovered_with_its_real_window() {
    let project = Project::new(&[]).using("", "");
    let address = free_address();
    let mut command = Command::new(in_target("test-tools/llama/bin/llama-server"));
    command
        .args(["-c", "1024", "-t", "1", "-np", "2", "-kvu", "--port", address.split_once(':').unwrap().1, "-m"])
        .arg(&*MODEL);
    let _server = Server::start(&mut command, &address);
    project.settings(&format!("servers.llama = 'openai://{address}'"));
    wait_until("the model was loaded", || project.converse("/status").stdout.contains("/ 1024 tokens"));

    let (read, first) = converses(&project, "(llama-server)");
    assert!(read < first, "{read} after {first}");
    gives_all_that_it_can(&format!("http://{address}"), "any");
    repairs(&project);
}
