//! Tests of adding parameters and passing them on.

use crate::operation::testing::{NoTests, performed, performed_within, with_draft};
use crate::operation::{Step, perform};
use crate::request::Request;

const FETCH: &str = "def get(url, timeout=5):\n    return url, timeout\n\ndef fetch(url):\n    return get(url)\n";

/// Splits a text in which each change is marked as `«old|new»` into the texts before and after.
fn versions(marked: &str) -> (String, String) {
    let change = lazy_regex::regex!(r"«([^|»]*)\|([^»]*)»");
    (change.replace_all(marked, "$1").into_owned(), change.replace_all(marked, "$2").into_owned())
}

fn assert_edits(path: &str, cases: &[(&str, &str)]) {
    let mut failures = Vec::new();
    for (request, marked) in cases {
        let (before, after) = versions(marked);
        let outcome = performed(&[(path, &before)], request);
        if outcome.files.get(path) != Some(&after) {
            failures.push(format!("{request}: {:?} {:?}", outcome.result.map(|done| done.is_some()), outcome.files));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn reads_many_phrasings() {
    let marked =
        "def get(url, timeout=5):\n    pass\ndef fetch(url«|, timeout=5»):\n    return get(url«|, timeout=timeout»)\n";
    let requests = [
        "add a timeout parameter to fetch and pass it on to get",
        "Add an optional `timeout` argument to `fetch()` and forward it to `get()`.",
        "give fetch a timeout kwarg that is passed through to get",
        "let fetch take an optional timeout=5 and hand it to get()",
        "fetch should accept the same timeout that get has",
        "fetch should take a timeout and pass it along",
        "expose get's timeout in fetch",
        "expose the timeout parameter of get on fetch",
        "add a parameter called timeout (default 5) to the fetch function in a.py, and pass it to the get call",
        "fetch needs a timeout param, same default as get, passed down to get",
        "add a timeout parameter to fetch and use it in the call to get",
        "add timeout=5 to fetch and pass it to get",
        "thread a timeout parameter through fetch to get",
        "añade un parámetro timeout a fetch y pásalo a get",
        "ajoute un paramètre timeout à fetch et passe-le à get",
        "добавь параметр timeout в fetch и передай его в get",
        "给fetch添加timeout参数并传给get",
        "fetchにtimeout引数を追加してgetに渡して",
    ];
    assert_edits("a.py", &requests.map(|request| (request, marked)));
}

#[test]
fn edits_python() {
    assert_edits(
        "a.py",
        &[
            (
                "let f take an optional encoding='utf-8' and hand it to open()",
                "def f(p«|, encoding=\"utf-8\"»):\n    return open(p, \"r\"«|, encoding=encoding»)\n",
            ),
            (
                "add a mode parameter to f and pass it to open",
                "def f(p«|, mode='rb'»):\n    return open(p, «'rb'|mode»)\n",
            ),
            (
                "make the hard-coded 30 in f a timeout parameter",
                "def f(«|timeout=30»):\n    # 30 é\n    wait(«30|timeout»)\n",
            ),
            ("f should expose g's n", "def g(n=0o7): pass\ndef f(«|n=0o7»):\n    g(«|n=n»)\n"),
            ("add a \"strict\" boolean argument to f", "def f(«|strict=False»):\n    pass\n"),
            (
                "add a timeout parameter to f and pass it to g",
                "def f(«|timeout=None»):\n    g(a, b,\n      a_rather_long_name_for_an_argument, another_long_name_for_an_argument«|,\n      timeout=timeout»)\n",
            ),
            ("add a retries argument to f", "def f(«|retries=3»):\n«    retries = 3\n|»    go(retries)\n"),
            (
                "add a keyword-only n parameter to f and pass it to g",
                "def g(a, n: int = 1): pass\ndef f(\n    a: str,  # why\n«|    *,\n    n: int = 7,\n»    **kw,\n):\n    g(a, «7|n», **kw)\n",
            ),
            (
                "add an n parameter to f and pass it to g",
                "def g(n=1): pass\ndef f(\n    a,\n    b«|,»  # why\n«|    n=1\n»):\n    g(«|n=n»)\n    f(b, a«|, n=n»)\n",
            ),
            (
                "add an n parameter to f, default 9, and pass it to g",
                "def g(n=1): pass\ndef mid(«|n=2»):\n    g(n=«2|n»)\ndef f(«|n=9»):\n    mid(«|n=n»)\n",
            ),
            (
                "expose g's n in f and h",
                "def g(n=1): pass\ndef f(«|n=1»):\n    g(«|n=n»)\ndef h(«|n=1»):\n    f(«|n=n»)\n",
            ),
            (
                "add an n parameter to A.f and pass it to get",
                "class A:\n    def get(self, n=1): pass\n    def f(self, d«|, n=1»):\n        self.get(«|n=n»)\n        d.get(3)\n",
            ),
            (
                "add a label parameter to Box and store it on the instance",
                "class Box:\n    def __init__(self, a«|, label=None»):\n        self._a = a\n«|        self._label = label\n»",
            ),
            (
                "add n: int = 3 to f and pass it to g",
                "@overload\ndef f(a: int = ...«|, n: int = ...») -> int: ...\ndef f(a=1«|, n: int = 3»):\n    g(«|n=n»)\n",
            ),
            (
                "add an n=3 parameter to f and pass it to g",
                "def f(a«|, n=3»):\n    '''Do.\n\n    Args:\n        a: One\n            thing.\n«|        n: Passed on to `g`.\n»    '''\n    g(«|n=n»)\n",
            ),
            (
                "add an n=3 parameter to f and pass it to g",
                "def f(a«|, n=3»):\n    '''Do.\n\n    :param a: One.\n«|    :param n: Passed on to `g`.\n»    :return: Two.\n    '''\n    g(«|n=n»)\n",
            ),
        ],
    );
}

#[test]
fn edits_other_languages() {
    let request = "add an n parameter to f and pass it on to g";
    assert_edits(
        "a.js",
        &[
            (
                request,
                "function g(a, b, n = 2) {}\n/**\n * @param {string} a - One.\n«| * @param {number} [n] - Passed on to `g`.\n» */\nconst f = (a«|, n = 2») => g(a«|, undefined, n»);\n",
            ),
            (
                request,
                "function g(a, { n = 2, m } = {}) {}\nfunction f(«|n = 2») { g(1, { m: 1«|, n» }); g(2«|, { n }»); }\n",
            ),
        ],
    );
    assert_edits(
        "a.ts",
        &[(
            request,
            "function g(a: Map<A, B>, n?: number) {}\nexport function f(a: Map<A, B>«|, n?: number») { g(a«|, n»); }\n",
        )],
    );
    assert_edits(
        "a.rs",
        &[(
            request,
            "fn g(n: u8) {}\nfn f(c: char«|, n: u8») { g(«3|n») }\nfn h() { assert_eq!(f(','«|, 3»), ()); }\n",
        )],
    );
    assert_edits(
        "a.go",
        &[(
            "add an int parameter n to f and pass it to g; existing callers pass 4",
            "package p\nfunc g(n int) {}\nfunc f(«|n int») { g(«3|n») }\nfunc h() { f(«|4») }\n",
        )],
    );
}

#[test]
fn a_later_sentence_may_say_where_it_goes() {
    let order = "add a timeout parameter to fetch";
    let outcome =
        performed_within(&[("a.py", FETCH)], order, &format!("{order}. It defaults to 9. Pass it on to get."));
    assert!(outcome.files["a.py"].ends_with("fetch(url, timeout=9):\n    return get(url, timeout=timeout)\n"));
}

#[test]
fn it_is_the_subject() {
    for (request, marked, is_unused) in [
        (
            "ok and give it a precision argument for the decimals, default 1",
            "def f(a«|, precision=1»):\n    return a[1]\n",
            true,
        ),
        ("add a strict flag, off by default", "def f(a: int«|, strict: bool = False»):\n    return a\n", true),
        ("you forgot to pass it on", "def g(n=1): pass\ndef f(n=1):\n    g(«|n=n»)\n", false),
        ("you never passed n to h", "def f(n=1):\n    h(«|n=n»)\n", false),
    ] {
        let (before, after) = versions(marked);
        with_draft(&[("a.py", &before)], |draft| {
            let subject = draft.symbols("f").unwrap().remove(0);
            let order = Request::new(request);
            let done = perform(&Step { order: &order, whole: &order, subject: Some(&subject) }, draft, &mut NoTests);
            assert_eq!(done.unwrap().expect(request).unused_parameter.is_some(), is_unused, "{request}");
            assert_eq!(draft.source(&subject.path).unwrap().text, after);
        });
    }
}

#[test]
fn leaves_other_requests_alone() {
    for request in [
        "add a test for the timeout parameter of fetch",
        "add a check to fetch that the url parameter is not empty",
        "add a timeout parameter to get",
        "add a --timeout option to fetch",
        "add a required timeout parameter to fetch",
        "add timeout and retries parameters to fetch",
        "add a max retries parameter to fetch",
        "add a timeout parameter to fetch, defaulting to whatever the settings say",
        "add a timeout parameter to fetch, default 5 minutes",
        "add a timeout parameter to fetch and pass it to get only if it is set",
        "add a timeout parameter to download",
        "add a timeout argument to the get call in fetch",
        "fetch should accept bytes",
        "fetch should accept bytes like get does",
        "make fetch faster",
        "add a parameter é to",
    ] {
        assert!(performed(&[("a.py", FETCH)], request).files.is_empty(), "{request}");
    }
}

#[test]
fn declines_with_the_reason() {
    for (code, reason) in [
        ("def g(n=1): pass\ndef f(): pass\n", "f does not call g"),
        ("def f():\n    g(n=1)\n    g(n=2)\n", "the calls in f use different values"),
        ("def f():\n    g()\n", "the default of n in g is not known"),
        ("def f():\n    a.g()\n    b.g()\n", "f calls both a.g and b.g"),
    ] {
        let outcome = performed(&[("a.py", code)], "add an n parameter to f and pass it to g");
        assert!(outcome.result.unwrap_err().starts_with(reason), "{reason}");
    }
}
