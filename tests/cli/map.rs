//! The project map and the commands on it.

use serde_json::json;
use std::fs;

use crate::mock::{Mock, call, editing};
use crate::support::{BUGGY, Project, TEST, files_in};

const SHOP: [(&str, &str); 5] = [
    ("shop/tax.py", "RATE = 0.2\n\n\ndef vat_for(price):\n    \"\"\"Value added tax.\"\"\"\n    return price * RATE\n"),
    (
        "shop/cart.py",
        "from .tax import vat_for\n\n\nclass Cart:\n    def total(self, prices):\n        return sum(p + vat_for(p) for p in prices)\n",
    ),
    (
        "shop/till.py",
        "from shop.cart import Cart\nfrom shop import tax\n\n\ndef ring_up():\n    return Cart().total([tax.RATE])\n",
    ),
    ("shop/notes.py", "# vat_for is elsewhere\ndef note(vat_for):\n    return vat_for('vat_for')\n"),
    ("compose.yml", "services:\n  web:\n    ports: [8080]\nvolumes:\n  data: {}\n"),
];

/// The size of a page in the map's SQLite file.
const PAGE_BYTES: usize = 4096;

/// Runs `kinglet map` with `words`, which must succeed, and returns what it printed.
fn map(project: &Project, words: &str) -> String {
    let mut arguments = vec!["map"];
    arguments.extend(words.split(' '));
    project.run(&arguments).ends(0, "").stdout
}

#[test]
fn the_map_is_written_in_1bcoders_format_and_only_when_asked() {
    let project = Project::new(&SHOP);
    project.changes_nothing(&["map", "find", "cart"], 0, "");
    project.run(&["map", "index", "3"]).ends(0, "Wrote 5 files");
    let text = project.read(".kinglet/map.txt");
    let cart = "\nshop/cart.py\n  defines : Cart(ln:4), total(ln:5)\n  links  → shop/tax.py (import,call:vat_for)\n  vars    : prices(ln:5)\n";
    assert!(text.starts_with("# project map — ") && text.contains(cart), "{text}");
    assert!(
        text.contains("notes.py\n  defines : note(ln:2)\n  vars"),
        "a comment, a string and a parameter are no links: {text}"
    );

    project.write(
        ".1bcoder/map.txt",
        "# project map\r\n\r\nother\\kept.py\r\n  defines : kept(ln:1)\r\n\r\nshop/gone.py\r\n",
    );
    project.run(&["map", "index", "shop"]).ends(0, ".1bcoder/map.txt");
    let text = project.read(".1bcoder/map.txt");
    assert!(
        text.contains("other/kept.py\n  defines : kept(ln:1)")
            && !text.contains("gone")
            && text.contains("shop/tax.py")
    );
    assert!(
        project.read(".1bcoder/map_shop.txt").contains("vat_for")
            && project.read(".1bcoder/map.prev.txt").contains("gone")
    );
    project.run(&["map", "keyword", "index"]).ends(0, "keyword.txt");
    assert!(project.read(".1bcoder/keyword.txt").starts_with("word,count,lines\r\nCart,2,"));
}

#[test]
fn links_follow_each_languages_imports() {
    for (files, used) in [
        (
            &[
                ("p/__init__.py", "from .a import target\n"),
                ("p/a.py", "def target(): pass\n"),
                ("b.py", "from p import target as aim\ndef user(): aim()\n"),
                ("c.py", "from os import target\ndef no(): target()\n"),
            ][..],
            "b.py:2 user",
        ),
        (
            &[
                ("tsconfig.json", "\u{FEFF}{ // note\n\"compilerOptions\": {\"paths\": {\"@/*\": [\"./src/*\"],}}}"),
                ("src/a/index.ts", "export function target() {}\n"),
                ("b.ts", "import { target } from '@/a';\nexport const user = () => target();\n"),
            ],
            "b.ts:2 user",
        ),
        (
            &[
                ("a.js", "exports.target = function () {};\n"),
                ("b.js", "const a = require('./a');\nfunction user() { a.target(); }\n"),
            ],
            "b.js:2 user",
        ),
        (
            &[
                ("Cargo.toml", "[package]\nname = 'my-lib'\n"),
                ("src/lib.rs", "pub mod a;\n"),
                ("src/a.rs", "pub fn target() {}\n"),
                ("tests/b.rs", "use my_lib::a::*;\nfn user() { assert!(target()); }\n"),
            ],
            "tests/b.rs:2 user",
        ),
        (
            &[
                ("src/main.rs", "mod a;\nfn user() { crate::a::T::target(); }\n"),
                ("src/a.rs", "pub struct T;\nimpl T {\n    pub fn target() {}\n}\n"),
            ],
            "src/main.rs:2 user",
        ),
        (
            &[
                ("go.mod", "module x.io/m\n"),
                ("a/a.go", "package a\nfunc target() {}\n"),
                ("b.go", "package main\nimport \"x.io/m/a\"\nfunc user() { a.target() }\n"),
            ],
            "b.go:3 user",
        ),
        (
            &[
                ("s/p/A.java", "class A {\n  static void target() {}\n}\n"),
                ("s/q/B.java", "import p.A;\nclass B {\n  void user() { A.target(); }\n}\n"),
            ],
            "s/q/B.java:3 B.user",
        ),
        (
            &[("a.c", "int target(void) { return 1; }\n"), ("b.c", "int user(void) { return target(); }\n")],
            "b.c:1 user",
        ),
        (
            &[
                ("a.sql", "create table target (id int);\n"),
                ("b.sql", "CREATE VIEW user AS SELECT * FROM target;\n"),
                ("c.sql", "-- target\nselect 1;\n"),
            ],
            "b.sql:1 user",
        ),
        (
            &[("a.sh", "target() {\n  true\n}\n"), ("b.sh", "user() {\n  target\n}\n"), ("c.sh", "true # target\n")],
            "b.sh:1 user",
        ),
    ] {
        let shown = map(&Project::new(files), "symbol target");
        assert!(shown.ends_with(&format!("Used by:\n  {used}\n")), "{files:?}\n{shown}");
    }
}

#[test]
fn find_trace_and_keywords_answer_from_the_files_as_they_are() {
    let project = Project::new(&SHOP);
    for (words, expected) in [
        ("find TAX -d 1", "shop/tax.py\n"),
        ("find shop !t.py !till -d 1", "shop/notes.py\nshop/tax.py\n"),
        ("find \\call \\vat_for -d 1", "shop/cart.py\n"),
        ("find .py \\!links -d 1", "shop/notes.py\nshop/tax.py\n"),
        ("find cart -links", "shop/cart.py\n  links  → shop/tax.py (import,call:vat_for)\n"),
        ("find cart -!vars -d 2", "shop/cart.py\n  defines : Cart(ln:4), total(ln:5)\n"),
        (
            "trace vat_for",
            "shop/tax.py  [defines vat_for(ln:4)]\n  ← import,call:vat_for  shop/cart.py\n    ← import,call:Cart, call:total  shop/till.py\n",
        ),
        ("trace vat_for -d 1 -y", "shop/tax.py  [defines vat_for(ln:4)]\n  ← import,call:vat_for  shop/cart.py\n"),
        ("trace deps Cart -leaf", "deps (leaves): shop/cart.py  [defines Cart(ln:4)]\n  shop/tax.py  [vat_for]\n"),
        ("keyword extract the Cart and vat", "Cart\n"),
        ("keyword extract vat ring -f -a -c -n", "ring_up(1), vat_for(3)\n"),
    ] {
        assert_eq!(map(&project, words), expected, "{words}");
    }
    let paths = map(&project, "trace tax.py ring_up");
    assert!(
        paths.contains("path 1: tax.py → ring_up\n  shop/tax.py\n    ↓ ")
            && paths.contains("shop/cart.py")
            && !paths.contains("path 3"),
        "{paths}"
    );
    project.write("shop/tax.py", "def duty(price):\n    return 0\n");
    project.run(&["map", "trace", "dutty"]).ends(1, "did you mean duty?");
    for (words, remedy) in [
        (&["map"][..], "locate, suspects"),
        (&["map", "find", "-d", "x"], "usage: map find"),
        (&["map", "find", "--json"], "before the action"),
    ] {
        project.run(words).ends(2, remedy);
    }
}

#[test]
fn a_diff_shows_orphans_and_ghosts() {
    let project = Project::new(&SHOP);
    project.run(&["map", "diff"]).ends(1, "run `map index`");
    project.run(&["map", "idiff"]).ends(0, "The next `map idiff`");
    fs::remove_file(project.root.join("shop/cart.py")).unwrap();
    let diff = map(&project, "idiff");
    for part in [
        "- defines: Cart(ln:4)",
        "2 identifier(s) removed",
        "ORPHAN_DRIFT = +1  [DEGRADATION]",
        "+ vat_for    ← shop/tax.py",
        "GHOST ALERT",
        "called: Cart, total",
    ] {
        assert!(diff.contains(part), "{part}\n{diff}");
    }
    assert_eq!(map(&project, "diff"), diff);
}

#[test]
fn words_tracebacks_and_failing_tests_lead_to_regions() {
    let project = Project::new(&SHOP);
    for (text, place) in [
        ("the value added tax is too high", "shop/tax.py:4-6"),
        ("which port does the web service use?", "compose.yml:1-3"),
        (
            "Traceback:\n  File \"/srv/shop/till.py\", line 6, in x\n  File \"/srv/shop/cart.py\", line 6, in y\nTypeError",
            "shop/cart.py:5-6",
        ),
        ("\"total\" OR * NEAR(", "shop/cart.py:5-6"),
    ] {
        let table = project.run(&["map", "locate", text]).ends(0, "").stdout;
        assert!(table.lines().nth(1).unwrap().starts_with(place), "{text}\n{table}");
    }
    project.run(&["map", "locate", "zeppelin"]).ends(1, "none of those words");
    assert!(map(&project, "overview").contains("shop/cart.py: Cart, total\n"));
    assert!(kinglet_base::estimate_tokens(&map(&project, "overview 30")) <= 30);
    Project::new(&[BUGGY, TEST]).changes_nothing(&["map", "suspects"], 0, "").prints("calc.py:1-2  add");
}

#[test]
fn bad_files_are_left_out_and_a_damaged_map_is_rebuilt() {
    let project = Project::new(&SHOP);
    project.write("crlf.PY", "\u{FEFF}def saved():\r\n    return (\r\n\r\ndef other(:\r\n");
    project.write("latin.py", b"# caf\xe9\ndef latin(): pass\n");
    project.write("blob.py", b"def blob():\0");
    project.write("app.js", "function f(){};".repeat(500));
    project.write("made.py", "# @generated\ndef made(): pass\n");
    project.write("deep.py", format!("x = {}\n", "[\n".repeat(20_000)));
    project.write(".gitignore", "ignored.py\n");
    project.write("ignored.py", "def ignored(): pass\n");
    project.write("secrets.yml", "hidden: 1\n");
    std::os::unix::fs::symlink(&project.root, project.root.join("shop/loop")).unwrap();
    project
        .run(&["map", "index"])
        .ends(0, "minified or generated: app.js, made.py")
        .ends(0, "binary or UTF-16: blob.py");
    let text = project.read(".kinglet/map.txt");
    assert!(
        text.contains("crlf.PY")
            && text.contains("latin(ln:2)")
            && !text.contains("ignored")
            && !text.contains("hidden"),
        "{text}"
    );

    let answer = map(&project, "symbol vat_for");
    let (file, sound) = files_in(&project.outside.path().join("cache"))
        .into_iter()
        .find(|(file, _)| file.extension() == Some("sqlite".as_ref()))
        .unwrap();
    let damaged_pages = (1..sound.len() / PAGE_BYTES)
        .take(12)
        .map(|page| [&sound[..page * PAGE_BYTES], &[7; PAGE_BYTES], &sound[(page + 1) * PAGE_BYTES..]].concat());
    for bytes in damaged_pages.chain([b"rubbish".repeat(999), sound[..5000].to_vec()]) {
        fs::write(&file, bytes).unwrap();
        assert_eq!(map(&project, "symbol vat_for"), answer);
    }
    fs::remove_file(file).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(map(&project, "symbol vat_for"), answer));
        }
    });

    let mut at_home = Project::new(&SHOP);
    at_home.environment.insert("HOME", at_home.root.clone());
    at_home.run(&["map", "find"]).ends(2, "is not a project");
}

#[test]
fn tree_and_find_give_the_model_what_they_show_if_told_to() {
    let mock = Mock::counting();
    let ran = mock.project(&SHOP).converse(
        "/tree -d 1 ctx\n/find VALUE.added -i --ext py ctx\n/find till -f\n/map symbol ring_up -y\n/find (\nGo\n",
    );
    let ran = ran
        .prints("./\n├── shop/ … (4 entries)\n└── compose.yml\n")
        .prints("shop/tax.py:5: \"\"\"Value added")
        .prints("\nshop/till.py\n");
    assert!(ran.stderr.contains("no regular expression"), "{ran:?}");
    let told = mock.told();
    assert!(
        told.contains("└── compose.yml")
            && told.contains("tax.py:5")
            && told.contains("def ring_up")
            && !told.contains("/find till"),
        "{told}"
    );
}

#[test]
fn the_agent_is_shown_the_place_and_told_of_callers_that_it_strands() {
    let (mock, project) = Mock::agent(
        &SHOP,
        [call("find_symbol", json!({"name": "Cart.total"})), editing("shop/tax.py", "def vat_for", "def duty")],
    );
    let stranded = "vat_for is gone from shop/tax.py, but still used at shop/cart.py:1, shop/cart.py:5 Cart.total";
    project.run(&["--yes", "-p", "Lower the value added tax"]).ends(0, stranded);
    let seen = mock.last_seen();
    assert!(seen[0].contains("return price * RATE") && seen[0].contains("shop/till.py"), "{seen:?}");
    assert!(
        seen[2].contains("Used by:\n  shop/till.py:5 ring_up")
            && seen[4].contains(stranded)
            && !seen[4].contains("notes"),
        "{seen:?}"
    );
}
