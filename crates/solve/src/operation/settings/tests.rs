//! Tries steps on small projects, and compares the lines that change.

use similar::{ChangeTag, TextDiff};

use super::change_settings;
use crate::operation::Step;
use crate::operation::testing::{NoTests, with_draft};
use crate::request::Request;

type Files = &'static [(&'static str, &'static str)];

const PYTHON: Files = &[
    (
        "pyproject.toml",
        "[project]\nname = \"shelf\"\nversion = \"1.4.2\"\nrequires-python = \">=3.8,<4\"\nclassifiers = [\n    \
         \"Programming Language :: Python :: 3.8\",\n    \"Programming Language :: Python :: 3.9\",\n]\n\
         dependencies = [\"click>=8.0\", \"PyYAML>=5; os_name == 'nt'\"]\n\n[project.optional-dependencies]\ndev = [\"pytest\"]\n\n\
         [tool.ruff]\nline-length = 80  # é\n",
    ),
    ("tox.ini", "[tox]\nenvlist = py{38,39}, lint\n\n[flake8]\nmax-line-length = 80\nignore = E203,W503\n"),
    ("Dockerfile", "FROM python:3.9-slim\nENV PORT=8000\n"),
    (
        ".github/workflows/ci.yml",
        "jobs:\n  test:\n    strategy:\n      matrix:\n        python-version:\n          - 3.8\n          - 3.9\n",
    ),
    (".gitignore", "dist/\n"),
    ("CHANGES.rst", "Changes\n=======\n\n1.4.2\n-----\n\n* Old news.\n"),
    ("shelf/__init__.py", "__version__ = '1.4.2'\n"),
    (
        "shelf/loans.py",
        "LOAN_DAYS = 7\nMAX_RETRIES: int = 3\nTIMEOUT = 2.5\nIMAGE_EXTENSIONS = {'.gif', '.jpg', '.png'}\nROLES = ('staff', 'guest')\n\
         ALIASES = {\n    'md': 'markdown',  # short\n    'py': 'python'\n}\n\n\nclass Options:\n    verbose: bool = False\n\n\n\
         def hold(book, days=7, encoding='ascii'):\n    tries = 5\n    return book\n",
    ),
];

const NODE: Files = &[
    (
        "package.json",
        "{\n  \"version\": \"0.3.0\",\n  \"scripts\": {\n    \"test\": \"node --test\"\n  },\n  \"dependencies\": {\n    \
         \"chalk\": \"^4.0.0\",\n    \"ms\": \"~2.0.0\"\n  }\n}\n",
    ),
    ("tsconfig.json", "{\n  // Shared.\n  \"compilerOptions\": {\n    \"strict\": false\n  }\n}\n"),
    ("Dockerfile", "FROM node:18-alpine\n"),
    (".github/workflows/ci.yml", "steps:\n  - uses: setup\n    with:\n      node-version: 18\n"),
    ("CHANGELOG.md", "# Log\n\n## [Unreleased]\n\n### Added\n\n- Colours\n\n## [0.3.0]\n\n- First\n"),
    ("src/page.js", "export const DEFAULTS = { pageSize: 20, theme: 'light' };\n"),
];

const RUST: Files = &[
    (
        "Cargo.toml",
        "[package]\nname = \"pace\"\nversion = \"0.1.0\"\n\n[dependencies]\nserde = { version = \"1.0\" }\n",
    ),
    (
        "src/lib.rs",
        "pub const UNITS: [&str; 2] = [\"km\", \"mi\"];\nimpl Default for Track {\n    fn default() -> Self {\n        \
         Self { laps: 4 }\n    }\n}\n",
    ),
];

const MESSAGES: Files = &[
    (
        "bank.py",
        "DEFAULT_MARK = '-'\nPAIRS = [\n    ('a', 1),\n]\n\n\ndef pay(amount, mark='*'):\n    # We recieve the sum form the caller.\n    \
         if amount < 0:\n        raise ValueError('bad amount %d' % amount)\n    return 'all done'\n\n\n\
         def close(form):\n    if form:\n        raise KeyError('cannot recieve')\n    raise KeyError('open')\n",
    ),
    ("README.md", "It says `all done` when all done. One day is shown as '1 days'.\n"),
    ("CHANGELOG.md", "# 1.0\n\n- Fix recieve.\n"),
    ("pyproject.toml", "[project]\nclassifiers = [\n  \"Typing :: Typed\",\n]\n\n[tool.black]\npreview = true\n"),
    ("tox.ini", "[tox]\nenvlist = py{3.11,3.12}, pypy{3.11}\n"),
    (".github/workflows/ci.yml", "steps:\n  - uses: actions/cache@v3\n"),
];

const GO: Files = &[
    ("go.mod", "module pace\n\ngo 1.20\n\nrequire (\n\texample.org/x/yaml v1.2.0\n)\n"),
    ("pool.go", "package pace\n\nconst (\n\tmaxWorkers = 4\n)\n\nvar schemes = []string{\"http\"}\n"),
];

/// Returns the lines that a step adds, and those that it removes if it adds none. They are trimmed and joined by `|`.
fn changed_lines(files: Files, order: &str, subject: Option<&str>) -> String {
    with_draft(files, |draft| {
        let whole = Request::new(order);
        let steps = whole.steps();
        let request = if order.contains(". ") { &steps[0] } else { &whole };
        let subject = subject.map(|name| draft.symbols(name).unwrap().remove(0));
        let step = Step { order: request, whole: &whole, subject: subject.as_ref() };
        change_settings(&step, draft, &mut NoTests).unwrap();
        let mut lines = Vec::new();
        for (path, new) in draft.patch() {
            let old = draft.original(&path).unwrap();
            let diff = TextDiff::from_lines(&old.text, &new);
            let adds = diff.iter_all_changes().any(|line| line.tag() == ChangeTag::Insert);
            let (tag, sign) = if adds { (ChangeTag::Insert, "") } else { (ChangeTag::Delete, "gone: ") };
            let shown = diff.iter_all_changes().filter(|line| line.tag() == tag && !line.value().trim().is_empty());
            lines.extend(shown.map(|line| format!("{sign}{}", line.value().trim())));
        }
        lines.join("|")
    })
}

fn check(files: Files, cases: &[(&str, &str)]) {
    let results = cases.iter().map(|(order, expected)| (order, expected, changed_lines(files, order, None)));
    let wrong: Vec<_> = results.filter(|(_, expected, actual)| actual != *expected).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn configuration_as_setuptools_writes_it_is_changed_in_full_or_not_at_all() {
    const FILES: Files = &[(
        "setup.cfg",
        "[metadata]\nurl = http://example.org/a\nclassifiers = \n\tProgramming Language :: Python :: 3.7\n\t\
         Programming Language :: Python :: 3.8\n\tProgramming Language :: Python :: 3.9\n\n[flake8]\nexclude = .git, build\nignore = E1, E2\n",
    )];
    let both = "gone: Programming Language :: Python :: 3.7|gone: Programming Language :: Python :: 3.8";
    check(
        FILES,
        &[
            ("drop the 3.7 and 3.8 classifiers", both),
            ("We are on 3.9+. Remove the old classifiers", both),
            ("have flake8 skip the dist folder", "exclude = .git, build, dist"),
            ("make flake8 ignore W503", "ignore = E1, E2, W503"),
            ("fix the flake8 warnings but skip the dist folder", ""),
            ("We are dropping 3.7 and 3.8. Update the classifiers", both),
            ("have pytest skip the dist folder", ""),
            ("switch the url to https", ""),
        ],
    );
}

#[test]
fn nothing_changes_in_a_file_that_is_generated_or_of_another_kind() {
    const FILES: Files = &[
        ("README.md", "Runs on localhost.\n"),
        ("site.toml", "host = \"localhost\"\n"),
        ("third_party/limits.py", "MAX_SIZE = 5\n"),
        ("pyproject.toml", "[project]\nversion = \"1.2.0\"\n"),
    ];
    check(
        FILES,
        &[
            ("replace 'localhost' with 'home' in the docs", "Runs on home."),
            ("replace 'localhost' with 'home' in the comments", "Runs on home."),
            ("set MAX_SIZE to 10", ""),
            ("set MAX_SIZE to 10 in third_party/limits.py", "MAX_SIZE = 10"),
            ("Bump the minor version. Pin lxml to 6.0.2", "version = \"1.3.0\""),
            ("We release 2.0.0 today. Bump the version", "version = \"2.0.0\""),
        ],
    );
}

#[test]
fn a_described_setting_gets_its_value() {
    check(
        PYTHON,
        &[
            ("LOAN_DAYS should be 14", "LOAN_DAYS = 14"),
            ("把LOAN_DAYS改成14", "LOAN_DAYS = 14"),
            ("cambia LOAN_DAYS a 14", "LOAN_DAYS = 14"),
            ("Loans should last 21 days instead of a week.", "LOAN_DAYS = 21"),
            ("set the loan time to 10 days", "LOAN_DAYS = 10"),
            ("holds should last 3 days by default", "def hold(book, days=3, encoding='ascii'):"),
            ("make the default encoding utf-8", "def hold(book, days=7, encoding='utf-8'):"),
            ("the retry limit of 3 is too low, make it 5", "MAX_RETRIES: int = 5"),
            ("bump max retries from 3 to 6 because the network is poor", "MAX_RETRIES: int = 6"),
            ("set the timeout to 10 seconds", "TIMEOUT = 10.0"),
            ("enable verbose by default", "verbose: bool = True"),
            ("raise the line length to 100", "line-length = 100  # é|max-line-length = 100"),
            ("set ruff's line length to 100", "line-length = 100  # é"),
            ("change the port in the Dockerfile to 80", "ENV PORT=80"),
        ],
    );
    check(
        NODE,
        &[
            ("turn on strict in tsconfig", "\"strict\": true"),
            ("change the default theme to dark", "export const DEFAULTS = { pageSize: 20, theme: 'dark' };"),
        ],
    );
    check(RUST, &[("a track should have 8 laps by default", "Self { laps: 8 }")]);
    check(GO, &[("set max workers to 16", "maxWorkers = 16")]);
}

#[test]
fn a_bare_value_is_for_the_subject() {
    for order in ["no, 30", "make it 30"] {
        assert_eq!(changed_lines(PYTHON, order, Some("LOAN_DAYS")), "LOAN_DAYS = 30");
        assert_eq!(changed_lines(PYTHON, order, Some("hold")), "");
        assert_eq!(changed_lines(PYTHON, order, None), "");
    }
}

#[test]
fn a_step_that_leaves_doubt_is_passed_on() {
    let orders = [
        "the cache's TTL of 80 is too short, make it 200",
        "set the cache timeout to 30",
        "set the timeout to 2 minutes",
        "increase the timeout by 5",
        "change LOAN_DAYS from 10 to 14",
        "LOAN_DAYS should be \"long\"",
        "don't set LOAN_DAYS to 14",
        "make the encoding configurable",
        "change the encoding to lowercase",
        "hold(book, days=0) should return None",
        "hold should raise ValueError if days is 0",
        "make it 14 days",
        "set tries to 9",
        "add more formats to the image extensions",
        "add a comment to ROLES",
        "add 'mp4' to the video extensions",
        "remove click",
        "add logging to the roles",
        "add dependency injection",
        "add the missing dependency",
        "set the minimum to 3.5",
        "add a .gitignore for Python",
        "add build artifacts to .gitignore",
        "add a changelog entry that describes this change",
        "add a --version flag",
        "bump python to 3.12 in the docker image and in CI",
        "",
    ];
    check(PYTHON, &orders.map(|order| (order, "")));
    check(NODE, &[("add a script \"all\" that runs the tests and then lints", "")]);
}

#[test]
fn versions_change_in_the_places_named() {
    check(
        PYTHON,
        &[
            ("bump the version to 2.0.0", "version = \"2.0.0\"|__version__ = '2.0.0'"),
            ("bump the minor version", "version = \"1.5.0\"|__version__ = '1.5.0'"),
            ("require 3.10+", "requires-python = \">=3.10,<4\""),
            (
                "take 3.8 out of tox and the classifiers",
                "gone: \"Programming Language :: Python :: 3.8\",|envlist = py{39}, lint",
            ),
            ("add python 3.10 to the CI matrix and tox", "- \"3.10\"|envlist = py{38,39,310}, lint"),
            ("drop support for Python 3.8", "gone: - 3.8|requires-python = \">=3.9,<4\"|envlist = py{39}, lint"),
        ],
    );
    check(
        NODE,
        &[
            ("Require node 22 or newer in package.json.", "},|\"engines\": {|\"node\": \">=22\""),
            ("we need node 22 or later", "},|\"engines\": {|\"node\": \">=22\""),
            ("use node 22 in docker and CI", "node-version: 22|FROM node:22-alpine"),
        ],
    );
    check(RUST, &[("set the MSRV to 1.74", "rust-version = \"1.74\"")]);
    check(GO, &[("require go 1.22", "go 1.22")]);
}

#[test]
fn dependencies_are_added_changed_and_removed() {
    check(
        PYTHON,
        &[
            ("pin pyyaml to 6.0.1", "dependencies = [\"click>=8.0\", \"PyYAML==6.0.1; os_name == 'nt'\"]"),
            ("remove the click dependency", "dependencies = [\"PyYAML>=5; os_name == 'nt'\"]"),
            ("add mypy>=1.8 as a dev dependency", "dev = [\"pytest\", \"mypy>=1.8\"]"),
        ],
    );
    check(
        &[("requirements.txt", "flask==2.0  # web\n")],
        &[("upgrade flask to 3.0.1", "flask==3.0.1  # web"), ("add redis 5.0 to requirements.txt", "redis==5.0")],
    );
    check(
        NODE,
        &[
            ("bump chalk to 5.3.0", "\"chalk\": \"^5.3.0\","),
            ("add debug@4.3.0 to the dependencies", "\"debug\": \"^4.3.0\","),
            ("drop ms from the dependencies", "\"chalk\": \"^4.0.0\""),
        ],
    );
    check(
        RUST,
        &[
            ("pin serde to 1.0.200", "serde = { version = \"=1.0.200\" }"),
            ("add tempfile 3 as a dev dependency", "[dev-dependencies]|tempfile = \"3\""),
        ],
    );
    check(GO, &[("bump yaml to v1.3.0", "example.org/x/yaml v1.3.0")]);
}

#[test]
fn dictated_keys_scripts_and_patterns_are_written() {
    check(
        PYTHON,
        &[
            ("add strict = true to [tool.mypy]", "[tool.mypy]|strict = true"),
            ("set target-version to \"py39\" in the ruff section", "target-version = \"py39\""),
            ("remove max-line-length from tox.ini", "gone: max-line-length = 80"),
            ("add a console script shelf that runs shelf.cli:main", "[project.scripts]|shelf = \"shelf.cli:main\""),
            ("add dist, .venv and log files to .gitignore", ".venv|*.log"),
        ],
    );
    check(
        NODE,
        &[
            ("add a \"fmt\" script that runs prettier on lib", "\"test\": \"node --test\",|\"fmt\": \"prettier lib\""),
            ("enable noImplicitAny in tsconfig.json", "\"strict\": false,|\"noImplicitAny\": true"),
            ("create a .dockerignore with node_modules", "node_modules"),
        ],
    );
}

#[test]
fn rows_join_their_peers() {
    check(
        PYTHON,
        &[
            (
                "add 'tif' and 'heic' to the image extensions",
                "IMAGE_EXTENSIONS = {'.gif', '.heic', '.jpg', '.png', '.tif'}",
            ),
            ("map 'yml' to 'yaml' in ALIASES", "'py': 'python',|'yml': 'yaml'"),
            ("add \"rb\": \"ruby\" to the aliases", "'py': 'python',|'rb': 'ruby'"),
            ("remove py from ALIASES", "'md': 'markdown'  # short"),
            ("remove guest from the roles", "ROLES = ('staff',)"),
            ("add E501 to flake8's ignore list", "ignore = E203,W503,E501"),
        ],
    );
    check(RUST, &[("add \"m\" to UNITS", "pub const UNITS: [&str; 3] = [\"km\", \"mi\", \"m\"];")]);
    check(GO, &[("add https to the list of schemes", "var schemes = []string{\"http\", \"https\"}")]);
}

#[test]
fn a_changelog_entry_takes_the_format_of_its_file() {
    check(
        PYTHON,
        &[
            ("add a changelog entry: Loans last longer.", "Unreleased|----------|* Loans last longer."),
            ("add \"Fix a crash\" to the changelog under 1.4.2", "* Fix a crash"),
        ],
    );
    check(
        NODE,
        &[
            ("add a line to CHANGELOG.md saying \"Add themes\"", "- Add themes"),
            ("note in the changelog under Fixed that paging no longer skips", "### Fixed|- paging no longer skips"),
        ],
    );
}

#[test]
fn a_text_is_replaced_where_it_is_meant() {
    check(
        MESSAGES,
        &[
            (
                "change the message 'all done' to \"it's paid\"",
                "It says `it's paid` when all done. One day is shown as '1 days'.|return 'it\\'s paid'",
            ),
            ("typo: recieve -> receive", "# We receive the sum form the caller.|raise KeyError('cannot receive')"),
            ("change pay's error message to 'negative: %d'", "raise ValueError('negative: %d' % amount)"),
            ("change 'the sum' to 'it' in the comment", "# We recieve it form the caller."),
            ("change pay's error message to 'negative'", ""),
            ("change close's error message to 'no way'", ""),
            ("typo: form -> from", ""),
            ("'1 days' should be '1 day'", ""),
            ("change 'open' to 'shut'", ""),
            ("pay(1) should say 'paid up' instead of 'all done'", ""),
            ("change 'all done' to 'no sum' when the amount is 0", ""),
            ("change the message 'not there' to 'gone'", ""),
        ],
    );
    let done = crate::operation::testing::performed(MESSAGES, "'all done' should be 'paid'").result.unwrap().unwrap();
    assert_eq!(done.replaced.map(|change| [change.old, change.new]), Some(["all done", "paid"].map(String::from)));
}

#[test]
fn other_clauses_give_reasons_versions_and_exceptions() {
    check(
        PYTHON,
        &[
            ("set LOAN_DAYS to 14, it's too short and we don't mind", "LOAN_DAYS = 14"),
            ("set LOAN_DAYS to 14, but only for staff", ""),
            ("we don't support python 3.8 anymore. take it out of tox", "envlist = py{39}, lint"),
            ("3.8 is ancient. bump requires-python", ""),
            ("raise the line length to 100. leave flake8 alone", ""),
            ("set LOAN_DAYS to 14. don't touch the tests", "LOAN_DAYS = 14"),
        ],
    );
}

#[test]
fn well_known_settings_are_found() {
    check(
        MESSAGES,
        &[
            ("change the default mark to '_'", "DEFAULT_MARK = '_'"),
            ("add ('b', 2) to PAIRS", "('b', 2),"),
            ("add ('b', 2, 3) to PAIRS", ""),
            ("add the \"Topic :: Office\" classifier", "\"Topic :: Office\","),
            ("set black's line length to 99", "line-length = 99"),
            ("add 3.13 to tox", "envlist = py{3.11,3.12,3.13}, pypy{3.11}"),
            ("bump actions/cache to v4", "- uses: actions/cache@v4"),
        ],
    );
}
