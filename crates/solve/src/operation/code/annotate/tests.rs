//! Tests of type hints, with a sandbox that replays recorded values.

use kinglet_lang::Probe;
use kinglet_runner::Observation;

use crate::draft::Draft;
use crate::edit::Patch;
use crate::error::RequestResult;
use crate::operation::testing::{performed, with_draft};
use crate::operation::{Sandbox, Step, perform};
use crate::project::SourceFile;
use crate::request::Request;

/// Each line is the number of a probe and the values that it reports.
struct Script(&'static str);

impl Sandbox for Script {
    fn holds(&mut self, _: &Draft, _: &Patch) -> RequestResult<bool> {
        Ok(true)
    }

    fn observe(&mut self, _: &Draft, _: &SourceFile, probes: &[Probe]) -> RequestResult<Vec<Observation>> {
        let report = |line: &str| {
            let mut fields = line.split(' ');
            let probe: usize = fields.next().unwrap().parse().unwrap();
            let values: Vec<_> = fields.map(|value| Some(format!("'{value}'"))).collect();
            assert!(matches!(&probes[probe], Probe::Record { values: asked, .. } if asked.len() == values.len()));
            Observation { probe, values, ..Observation::default() }
        };
        Ok(self.0.lines().map(report).collect())
    }
}

#[test]
fn hints_follow_the_values_the_request_and_the_file() {
    for (request, before, script, heading) in [
        (
            "add type hints to f",
            "def f(a, b=2):\n    return a\n",
            "0 list;str,str; float;;\n1 str;;",
            "def f(a: list[str], b: float = 2) -> str:",
        ),
        (
            "annotate f",
            "def f(a=None):\n    if a:\n        return 1\n",
            "0 str;;",
            "from typing import Optional\n\n\ndef f(a: Optional[str] = None) -> Optional[int]:",
        ),
        (
            "annotate f",
            "x: int | None\ndef f(a=None):\n    if a:\n        return a\n    else:\n        raise E\n",
            "0 dict;str;int\n1 tuple;int,str;",
            "def f(a: dict[str, int] | None = None) -> tuple[int, str]:",
        ),
        (
            "f needs type annotations",
            "from typing import List\nx: List[int]\ndef f(*a):\n    print(a)\n",
            "0 list;int;",
            "def f(*a: List[int]) -> None:",
        ),
        (
            "add type hints to A.f",
            "class A:\n    def f(self, b, c):\n        return self\n",
            "0 A;; Mock;;\n1 A;;",
            "def f(self, b: \"A\", c) -> \"A\":",
        ),
        (
            "annotate f: a is a list of strings, b: bytes, returns bool",
            "def f(a, b):\n    return g\n",
            "",
            "def f(a: list[str], b: bytes) -> bool:",
        ),
        (
            "annotate f, a should be a float",
            "def f(a, b):\n    if b:\n        return a\n    return b\n",
            "0 int;; int;;\n1 int;;",
            "def f(a: float, b: int):",
        ),
    ] {
        let after = with_draft(&[("a.py", before)], |draft| {
            let request = Request::new(request);
            perform(&Step { order: &request, whole: &request, subject: None }, draft, &mut Script(script)).unwrap();
            draft.patch().into_values().next().unwrap_or_default()
        });
        assert!(after.contains(heading), "{request}: {after}");
    }
}

#[test]
fn declines_without_a_test_and_leaves_other_requests_alone() {
    let files = [("a.py", "def f(a):\n    return a\n")];
    assert!(performed(&files, "add type hints to f").result.unwrap_err().starts_with("no test calls f"));
    for request in ["remove the type hints of f", "annotate f with @cache", "add type hints to a.py"] {
        assert!(matches!(performed(&files, request).result, Ok(None)), "{request}");
    }
}
