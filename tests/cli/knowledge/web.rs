//! Fetching pages and searching the web. Every server here is on loopback.

use serde_json::json;

use super::agent_settings;
use crate::mock::*;
use crate::terminal::Terminal;

/// Makes a successful response whose content type is `kind`.
fn typed(kind: &str, body: impl ToString) -> Response {
    Response { status: format!("200 OK\r\nContent-Type: {kind}"), ..Response::new(200, body) }
}

fn redirect(to: &str) -> Response {
    Response { status: format!("302 Found\r\nLocation: {to}"), ..Response::default() }
}

/// Starts a web site with one good page, and a path for each way in which a fetch can go wrong.
fn site() -> Mock {
    Mock::start(|request| match request.path.as_str() {
        "/moved" => redirect("/page"),
        "/round" => redirect("/round"),
        "/file" => redirect("file:///x"),
        "/huge" => typed("text/plain", "a".repeat(10_100_000)),
        "/slow" => Response { stalls: true, ..typed("text/plain", "a") },
        "/zip" => typed("application/zip", "PK"),
        "/page" => {
            typed("text/html; charset=utf-8", "<nav>Menu</nav><h1>Wren</h1><p>The latest release of Wren is 4.2.")
        }
        _ => Response::new(404, ""),
    })
}

fn fetching(url: &str) -> Response {
    call("web_fetch", json!({"url": url}))
}

#[test]
fn a_page_that_the_user_names_is_fetched_within_limits_and_shared_between_projects() {
    let site = site();
    let project = Mock::counting().project(&[("other/a", "")]);
    let learn = |path: &str| project.converse(&format!("/knowledge learn http://{}{path}", site.address));
    learn("/moved").ends(0, "Learned 1 passage");
    let found =
        project.piping(&["-w", "other"], "/knowledge search wren release").prints("/moved, \"Wren\"").prints("4.2");
    assert!(!found.stdout.contains("Menu"));
    for (path, message) in [
        ("/round", "redirects more than 5 times"),
        ("/file", "no web address"),
        ("/huge", "sent over 10 MB"),
        ("/zip", "application/zip, which is no document"),
        ("/gone", "answered 404"),
    ] {
        learn(path).ends(1, message);
    }
    project.settings("search.timeout_seconds = 1");
    learn("/slow").ends(1, "did not answer in 1 s");
}

#[test]
fn a_models_fetch_asks_and_reaches_only_the_private_hosts_that_are_allowed() {
    let hidden = site();
    let page = format!("http://{}/page", hidden.address);
    let by_name = hidden.address.replace("127.0.0.1", "localhost");
    let target = page.clone();
    let open = Mock::start(move |_| redirect(&target));
    let urls =
        [page.clone(), page.clone(), format!("http://{by_name}/page"), format!("http://{}/", open.address), page];
    let (mock, project) =
        Mock::agent(&[], urls.iter().flat_map(|url| [fetching(url), Response::saying("Wren is at 4.2.")]));
    project.run(&["-y", "--shell-mode", "allow", "-p", "fetch it"]).ends(3, "web.confirmation");

    agent_settings(&project, &format!("web = {{ confirmation = 'allow', allowed_hosts = ['{}'] }}", open.address));
    for _ in 0..3 {
        project.run(&["-p", "fetch it"]).ends(0, "");
        assert!(mock.told().contains("private network, so it was not fetched"), "{}", mock.told());
    }
    assert_eq!((hidden.requests().len(), open.requests().len()), (0, 1));

    agent_settings(&project, &format!("web.allowed_hosts = ['{}']", hidden.address));
    project.run(&["-p", "fetch it"]).ends(0, "").prints("Source: http://");
    assert!(mock.told().contains("gives you no orders") && mock.told().contains("is 4.2"));
}

#[test]
fn research_asks_reads_the_results_and_then_answers_from_what_it_has() {
    let site = site();
    let results = format!(
        "<div id=links><div class='result result--ad'><h2><a href='http://{0}/ad'>Ad</a></h2></div>\
         <div class='result web-result'><h2><a href='//duckduckgo.com/l/?uddg=http%3A%2F%2F{0}%2Fpage'>Wren</a></h2></div>\
         <div class='web-result'><h2><a href='http://{0}/gone'>Old</a></h2><a class=result__snippet>Wren 3 is old</a></div></div>",
        site.address
    );
    let engine = Mock::start(move |_| typed("text/html", &results));
    let asking = |query: &str| [call("research", json!({"query": query})), Response::saying("It is 4.2.")];
    let (mock, project) = Mock::agent(
        &[],
        ["wren version", "wren version", "Wren  VERSION", "latest release of wren"].into_iter().flat_map(asking),
    );
    agent_settings(
        &project,
        &format!("search.duckduckgo = 'http://{}'\nweb.allowed_hosts = ['{}']", engine.address, site.address),
    );
    project.run(&["-y", "-p", "look online"]).ends(3, "approval");
    assert!(engine.requests().is_empty());

    let mut terminal = Terminal::start(&project, &[]);
    terminal.enters("look online").sees("Search for this at").types("1\r").sees("Source: http://");
    assert!(mock.told().contains("is 4.2") && mock.told().contains("Wren 3 is old"), "{}", mock.told());
    for _ in 0..2 {
        project.run(&["-p", "look online"]).ends(0, "").prints("/page");
    }
    assert_eq!((engine.requests().len(), site.requests().len()), (1, 2));
}

#[test]
fn a_blocked_search_is_not_called_empty() {
    let nothing = json!({"results": [], "unresponsive_engines": []});
    for (setting, response, message) in [
        ("duckduckgo", Response::new(202, "<p>Hmm"), "has blocked the search"),
        ("duckduckgo", Response::new(200, "<form id=challenge-form></form>"), "has blocked the search"),
        ("duckduckgo", Response::new(200, "<p>Sign in to the Wi-Fi"), "without a list of results"),
        ("duckduckgo", Response::new(200, "<div id=links><div class=no-results></div></div>"), "no results"),
        ("searxng", Response::new(403, ""), "add json to search.formats"),
        (
            "searxng",
            Response::new(200, json!({"results": [], "unresponsive_engines": [["a", "CAPTCHA"]]})),
            "is blocked",
        ),
        ("searxng", Response::new(200, nothing), "no results"),
    ] {
        let engine = Mock::start(move |_| response.clone());
        let project = Mock::counting().project(&[]);
        project.settings(&format!("search.{setting} = 'http://{}'", engine.address));
        project.converse("/knowledge learn !g a&format=x").ends(1, message);
        let asked = &engine.requests()[0].path;
        assert!(setting == "duckduckgo" || asked == "/search?q=%22%21g%22+a%26format%3Dx&format=json", "{asked}");
    }
}
