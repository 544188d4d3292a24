//! Tells what a step wants written, from what it names and what the project has.

use kinglet_base::ProjectPath;
use kinglet_lang::Language;
use lazy_regex::regex;

use crate::draft::Draft;
use crate::edit::names::is_built_in;
use crate::error::RequestResult;
use crate::request::{Cue, Request, is_literal};

/// A word with one of these extensions is taken for a file, although it is not code.
const DATA_EXTENSIONS: [&str; 16] = [
    "json", "yaml", "yml", "toml", "ini", "cfg", "md", "txt", "rst", "html", "css", "sql", "xml", "csv", "example",
    "conf",
];
/// A shorter word that begins with a dot, such as `.py`, is not taken for a file.
const MIN_DOTFILE_BYTES: usize = 5;

static ADDING: Cue = Cue::new(
    "add, create, write, implement, introduce, new, need, want, i'd like, give me, can we have, can we get, can i have, can i get, make a, \
     añad*, agreg*, crea*, crie, adicion*, ajout*, crée*, füge, erstell*, aggiungi, dodaj, добав*, созда*, напиши, \
     添加, 加, 创建, 追加, 作って",
);
static FUNCTION: Cue = Cue::new(
    "function, method, helper, classmethod, property, fn, def, función, método, função, fonction, méthode, funktion, \
     methode, функци*, метод, 函数, 方法, 関数, メソッド",
);
static TEST: Cue = Cue::new("test, tests, prueba*, teste, testes, тест*, 测试, テスト");
static DOCUMENTATION: Cue = Cue::new("docstring*, doc comment*, jsdoc, godoc, rustdoc, document, comment, comments");

/// A function or a method that a request asks for.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct NewFunction {
    /// Its name, or nothing if the request leaves that open.
    pub name: String,
    /// Its parameters with their brackets, and any return type, if the request spells them out.
    pub signature: Option<String>,
    /// What the request calls it on, such as `cart` in `cart.total()`.
    pub receiver: Option<String>,
}

/// Whether the step `order` of the request `whole` asks for new tests.
pub fn tests(order: &Request, whole: &Request) -> bool {
    let names_tests = regex!(
        r"(?i)^\W*(?:\S+ ){0,3}?(?:add|write|create|need|needs)(?: [\w-]+){0,4}? tests?\b|^(?:unit |regression )?tests? (?:for |that |\w+_)"
    );
    let adds_one = regex!(r"(?i)\b(?:add|write) (?:one|some|a few|a couple)\b").is_match(&order.prose);
    let is_foreign = !order.brief.is_ascii() && order.says(&ADDING) && order.says(&TEST);
    names_tests.is_match(&order.prose) || (adds_one && whole.says(&TEST)) || is_foreign
}

/// Whether the request asks for comments or docstrings.
pub fn documentation(request: &Request) -> bool {
    request.says(&DOCUMENTATION) && request.steps().iter().any(|step| step.says(&DOCUMENTATION))
}

/// Returns the flag or the route that the request asks to add.
pub fn new_flag_or_route(request: &Request) -> Option<&str> {
    let calls = request.calls();
    // An example's argument or a closing tag may look like a route.
    let is_data = |start: usize| {
        calls.iter().any(|(_, span)| span.contains(&start)) || request.brief[..start].ends_with(['<', '{'])
    };
    let is_flag_or_route = |token: &&str| (token.starts_with("--") || token.starts_with('/')) && !token.contains('.');
    let mut tokens = request.tokens().filter(|token| !is_data(token.span.start)).map(|token| token.text);
    tokens
        .find(is_flag_or_route)
        .filter(|_| request.says(&ADDING) && request.expectation_in(0..request.brief.len(), false).is_none())
}

/// Returns the file that the request asks to create.
pub fn new_file(request: &Request, draft: &Draft) -> Option<ProjectPath> {
    let is_missing = |file: &str| {
        let is_in_another_folder = !file.contains('/') && !draft.map.files_named(file).is_empty();
        !file.starts_with('/') && !is_in_another_folder && !draft.workspace.root().join(file).exists()
    };
    let is_example =
        |start: usize| request.prose[start..].starts_with('_') && request.brief[..start].ends_with(['"', '\'', '(']);
    let mut words = request.tokens().filter(|token| !token.is_called && !is_example(token.span.start));
    let missing = words.find(|word| looks_like_file(word.text) && is_missing(word.text))?;
    draft.workspace.confine(missing.text).filter(|_| request.says(&ADDING) && request.reported_error().is_none())
}

/// Returns the function that the request asks to add.
pub fn new_function(request: &Request, language: Language, draft: &Draft) -> RequestResult<Option<NewFunction>> {
    if let Some(name) = special_method(request).filter(|_| language.is_python()) {
        return Ok(Some(NewFunction { name: name.to_owned(), signature: None, receiver: Some(String::new()) }));
    }
    let adds_part = regex!(
        r"(?i)\b(?:add|need|want|give it)(?: [^\s(]+){0,3}? (?:param(?:eter)?|arg(?:ument)?|kwarg|option|flag|field|keyword|check|case|support)\b"
    );
    let part = adds_part.find(&request.prose);
    let adds_part = part.is_some_and(|part| !FUNCTION.is_in(part.as_str()));
    if !request.says(&ADDING) || request.reported_error().is_some() {
        return Ok(None);
    }
    for (name, is_called) in possible_names(request) {
        let is_new = draft.symbols(name)?.is_empty() && !is_built_in(language, name) && !name.ends_with("Error");
        if is_new && !(adds_part && (!is_called || !draft.containing(name).is_empty())) {
            return Ok(Some(spelled_out(request, name)));
        }
    }
    let is_unnamed = regex!(r"(?i)\b(?:a|an|new) (?:\w+ )?(?:function|method|helper)\b").is_match(&request.prose);
    Ok((is_unnamed && !adds_part).then(NewFunction::default))
}

/// Returns the method that Python needs for the syntax which the request wants to work, as in "make `x in cart` work".
fn special_method(request: &Request) -> Option<&'static str> {
    let syntaxes = [
        (regex!(r"`for \w+ in \w+|\biterable\b|\biterate over\b"), "__iter__"),
        (regex!(r"`[^`]*\S in \w+:?`"), "__contains__"),
        (regex!(r"\blen\(\w+\)"), "__len__"),
        (regex!(r"`\w+\[[^`]+\]`"), "__getitem__"),
    ];
    let wants_syntax = regex!(r"(?i)\b(?:work|support|able to|(?:nice|want|like) to (?:write|do|use|call))\b");
    let (_, method) = syntaxes.into_iter().find(|(syntax, _)| syntax.is_match(&request.brief))?;
    wants_syntax.is_match(&request.prose).then_some(method)
}

/// Lists the words that may name a new function, likeliest first, each with whether it is written as a call.
fn possible_names(request: &Request) -> Vec<(&str, bool)> {
    let introduced = regex!(
        r"(?i)\b(?:call it|name it|called|named|fn|def|func) `?([A-Za-z_]\w*)|\b(?:an?|add) `?(?:\w+\.)?([A-Za-z_]\w*)(?:\(|`? (?:function|method|helper|property)\b)|\badd `?(\w+_\w+)`?,? (?:that|which)\b"
    );
    let is_adjective =
        |word: &str| regex!(r"^(?:a|an|new|small|little|helper|private|public|static|class|simple)$").is_match(word);
    let introduced = introduced.captures_iter(&request.brief).filter_map(|found| found.iter().skip(1).flatten().next());
    let mut names: Vec<_> =
        introduced.map(|name| (name.as_str(), request.brief[name.end()..].starts_with('('))).collect();
    names.retain(|(name, _)| !is_adjective(name));
    // A call that is given as a keyword's value makes an argument, of a type that exists.
    let called = request.tokens().filter(|token| token.is_called && !request.brief[..token.span.start].ends_with('='));
    names.extend(called.filter_map(|token| Some((token.text.rsplit(['.', '/', '-']).next()?, true))));
    if request.says(&FUNCTION) {
        names.extend(request.names().into_iter().map(|name| (name, false)));
    }
    names
}

/// Reads what the request shows of the function `name`.
fn spelled_out(request: &Request, name: &str) -> NewFunction {
    let is_signature = |arguments: &[String]| {
        arguments.iter().all(|argument| {
            regex!(r"^[&*]*[A-Za-z_]").is_match(argument) && (argument.contains(['=', ':']) || !is_literal(argument))
        })
    };
    let calls = request.calls().into_iter();
    let spelled = calls
        .into_iter()
        .find(|(call, _)| call.name() == name && !call.arguments.is_empty() && is_signature(&call.arguments));
    let signature = spelled.map(|(call, span)| {
        let result = regex!(r"^ ?-> ?[A-Za-z&][\w:&]*(?:[<\[][^`]*?[>\]]+)?").find(&request.brief[span.end..]);
        format!("({}){}", call.arguments.join(", "), result.map_or("", |result| result.as_str()))
    });
    let receiver = request.brief.split_once(&format!(".{name}")).map(|(before, _)| {
        regex!(r"[\w)]*$").find(before).map_or(String::new(), |receiver| receiver.as_str().to_owned())
    });
    NewFunction { name: name.to_owned(), signature, receiver }
}

fn looks_like_file(word: &str) -> bool {
    let Some(path) = ProjectPath::new(word) else { return false };
    let name = path.file_name();
    if name.starts_with('.') {
        return name.len() >= MIN_DOTFILE_BYTES && !name.contains(char::is_uppercase);
    }
    let extension = path.extension();
    let has_known_extension = Language::of(&extension).is_some() || DATA_EXTENSIONS.contains(&extension.as_str());
    // Product names such as Node.js are not files.
    let is_product = !path.as_str().contains('/') && extension == "js" && name.starts_with(char::is_uppercase);
    (has_known_extension && !is_product) || matches!(name, "Dockerfile" | "Makefile")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operation::testing::with_draft;

    #[test]
    fn a_new_function_has_the_name_and_the_signature_that_the_request_gives() {
        with_draft(&[("a.py", "def total(cart):\n    return sum(cart)\n")], |draft| {
            for (text, expected) in [
                ("add mean(cart, digits=2) next to total()", Some(("mean", Some("(cart, digits=2)")))),
                ("add `fn is_free(n: u32) -> bool`", Some(("is_free", Some("(n: u32) -> bool")))),
                ("I want to write total(scale([1], 2)), like range()", Some(("scale", None))),
                ("we need the inverse of total, call it spread", Some(("spread", None))),
                ("add a function that counts the items", Some(("", None))),
                ("add a round_up option to total()", None),
                ("total([]) should be 0", None),
            ] {
                let found = new_function(&Request::new(text), Language::of("py").unwrap(), draft).unwrap();
                let found = found.as_ref().map(|function| (function.name.as_str(), function.signature.as_deref()));
                assert_eq!(found, expected, "{text}");
            }
        });
    }

    #[test]
    fn tests_are_wanted_only_as_the_object_of_the_order() {
        for (text, expected) in [
            ("could you add a regression test for that", true),
            ("write some pytest tests for load", true),
            ("test late_fee", true),
            ("add a flag that makes the runner skip slow tests", false),
        ] {
            assert_eq!(tests(&Request::new(text), &Request::new(text)), expected, "{text}");
        }
    }
}
