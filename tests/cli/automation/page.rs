//! The page of `mdx`, in a real browser.

use std::process::Command;

use super::*;

const MARK: &str = "document.title='ran'";

fn loaded(project: &Project, name: &str) -> String {
    let arguments = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"];
    let run = |browser| {
        let mut command = Command::new(browser);
        command.args(arguments).arg("--host-resolver-rules=MAP * ~NOTFOUND").arg("--no-proxy-server");
        command.arg(format!("--user-data-dir={}", project.root.with_file_name("browser").display()));
        command.arg(project.root.join(name)).output()
    };
    String::from_utf8(run("chromium").or_else(|_| run("chromium-browser")).unwrap().stdout).unwrap()
}

#[test]
fn it_shows_markdown_maths_and_diagrams_and_runs_nothing() {
    let script = format!("<script>{MARK}</script><img src=x onerror=\"{MARK}\">");
    let reply = format!(
        "# Hi\n\n|a|b|\n|-|-|\n|1|2|\n\n$$\\frac{{a}}{{b}} < c$$\n\n```mermaid\ngraph LR\n A[\"<script>1</script>\"] --> B\n```\n\n\
         {script}\n\n$\\text{{{script}}}$ [x](javascript:{MARK}) ![y](http://127.0.0.1:1/y)\n\n```mermaid\n{script}\n```\n"
    );
    let (_mock, project) = saying(&[("control.html", &script)], &[&reply]);
    project.converse("draw\n/proc run mdx page.html").ends(0, "");
    assert!(loaded(&project, "control.html").contains("<title>ran</title>"));
    let page = loaded(&project, "page.html");
    for part in ["<title>Reply</title>", "<h1>Hi</h1>", "<td>2</td>", "<mfrac>", "<mo>&lt;</mo>"] {
        assert!(page.contains(part), "{part} in {page}");
    }
    assert_eq!(page.contains("src=\"data:image/svg+xml,%3Csvg"), cfg!(feature = "diagrams"));
    assert!(
        !["<script", "<img src", "href=\"javascript", "127.0.0.1"].iter().any(|part| page.contains(part)),
        "{page}"
    );
    // The policy would hold even if the escaping did not.
    project.write("page.html", project.read("page.html") + &script);
    assert!(loaded(&project, "page.html").contains("<title>Reply</title>"));
}
