//! Plans and Developer Mode, with a scripted model.

mod build;
mod design;
mod plan;

use serde_json::{Value, json};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::mock::*;
use crate::support::*;

const TOOL: &str = "def double(number):\n    return number * 2\n";
const TOOL_TEST: &str =
    "from tool import double\n\n\ndef test_double():\n    assert double(4) == 8\n    assert double(5) == 10\n";

fn schema(chat: &Value) -> &Value {
    &chat["response_format"]["json_schema"]["schema"]
}

fn wants(chat: &Value, key: &str) -> bool {
    schema(chat)["properties"][key].is_object()
}

fn last(chat: &Value) -> String {
    contents(chat).pop().unwrap()
}

fn saying_json(reply: Value) -> Response {
    Response::saying(&reply.to_string())
}

fn code(text: &str) -> Response {
    Response::saying(&format!("Here:\n```python\n{text}```"))
}

/// A reply that fits `schema`, in which each text is named after its key.
fn fitting(key: &str, schema: &Value) -> Value {
    match schema["type"].as_str().unwrap() {
        "object" => {
            let properties = schema["properties"].as_object().unwrap();
            Value::Object(properties.iter().map(|(key, schema)| (key.clone(), fitting(key, schema))).collect())
        }
        "array" => json!([fitting(key, &schema["items"])]),
        "integer" => json!(1),
        "boolean" => json!(false),
        _ => json!(format!("some {}", key.to_lowercase())),
    }
}

/// A model that designs and builds a small tool. `special` may answer first.
fn designer(mut special: impl FnMut(&Value) -> Option<Response> + Send + 'static) -> (Mock, Project) {
    let file = |path: &str, phase: &str| json!([{"path": path, "purpose": "Doubles.", "implements": [phase]}]);
    let mock = Mock::openai(8192, move |_, chat| {
        if let Some(response) = special(chat) {
            response
        } else if wants(chat, "files") {
            saying_json(json!({"files": file("tool.py", "requirements"), "tests": file("test_tool.py", "testing")}))
        } else if !schema(chat).is_null() {
            saying_json(fitting("", schema(chat)))
        } else if contents(chat)[0].contains("Write test_tool.py") {
            code(TOOL_TEST)
        } else {
            code(TOOL)
        }
    });
    let project = mock.project(&[]);
    (mock, project)
}

/// A design as aicoder leaves it.
fn with_design(project: &Project, decisions: &[(&str, &str)]) {
    project.write("docs/dev/state.json", "\u{FEFF}{\"idea\": \"a doubler\", \"theirs\": 1,\r\n\"phases\": {\"api\": {\"status\": \"skipped\"}}, \"digests\": {\"product\": \"stale\"}}");
    for (file, decision) in decisions {
        let text = format!(
            "# T\n\n_Decided: 2026-05-01 09:30_\n\n## Decision\n\n{decision}\n\n---\n\n<details><summary>Discussion</summary>\n\nchatter\n</details>\n"
        );
        project.write(&format!("docs/dev/{file}.md"), text.replace('\n', "\r\n"));
    }
}

/// Lets a scripted model answer a number of requests, and stalls the next.
#[derive(Clone)]
struct Fuse(Arc<AtomicUsize>);

impl Fuse {
    fn new() -> Self {
        Self(Arc::new(AtomicUsize::new(usize::MAX)))
    }

    fn stall(&self) -> Option<Response> {
        (self.0.fetch_sub(1, SeqCst) == 1).then(|| Response { stalls: true, ..Response::default() })
    }

    /// Kills Kinglet at its request number `at`. False if it ended before that.
    fn kills(&self, project: &Project, line: &str, at: usize) -> bool {
        self.0.store(at, SeqCst);
        let mut child =
            project.command(&["-y", "-p", line]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        wait_until("it stalled or ended", || self.0.load(SeqCst) == 0 || child.try_wait().unwrap().is_some());
        let _ = child.kill();
        let _ = child.wait();
        self.0.swap(usize::MAX, SeqCst) == 0
    }
}
