//! Turns Markdown on standard input into a page that needs no network.
//!
//! Invariant: the page runs no script and loads nothing. Its policy forbids both, and the text's own HTML is escaped.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use pulldown_latex::config::DisplayMode;
use regex::{Captures, Regex};
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::LazyLock;

const HEAD: &str = "<!doctype html>\n<meta charset=utf-8>\n\
    <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n\
    <title>Reply</title>\n<style>body{font:16px/1.5 system-ui;max-width:50em;margin:2em auto;padding:0 1em}\
    pre{background:#f4f4f4;padding:1em;overflow:auto}td,th{border:1px solid #ccc;padding:.3em .6em}\
    table{border-collapse:collapse}img{max-width:100%}</style>\n";

/// A tag of MathML that can only lay out, or else a lone `<`.
static MATH_TAG: LazyLock<Regex> = LazyLock::new(|| {
    let tags = "math|m(?:i|o|n|text|space|row|frac|sqrt|root|style|error|padded|phantom|sub|sup|subsup|under|over|underover|table|tr|td)";
    let attribute = r#"(?:[a-gi-np-z][a-z-]*|height)="[^"<>]*""#;
    Regex::new(&format!(r"(</?(?:{tags})(?:\s+{attribute})*\s*/?>)|<")).expect("the pattern is valid")
});

pub fn serve() -> ExitCode {
    let written = io::read_to_string(io::stdin()).and_then(|text| io::stdout().write_all(page(&text).as_bytes()));
    if written.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn page(markdown: &str) -> String {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_MATH | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let (mut events, mut shown) = (Parser::new_ext(markdown, options), Vec::new());
    while let Some(event) = events.next() {
        match event {
            Event::Html(text) | Event::InlineHtml(text) => shown.push(Event::Text(text)),
            Event::InlineMath(tex) => shown.push(maths(&tex, DisplayMode::Inline).unwrap_or(Event::Code(tex))),
            Event::DisplayMath(tex) => shown.push(maths(&tex, DisplayMode::Block).unwrap_or(Event::Code(tex))),
            Event::Start(Tag::Link { link_type, dest_url, title, id }) => {
                let is_plain = ["http://", "https://", "#"].iter().any(|start| dest_url.starts_with(start));
                let dest_url = if is_plain { dest_url } else { "#".into() };
                shown.push(Event::Start(Tag::Link { link_type, dest_url, title, id }));
            }
            Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => {}
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(ref name))) if name.eq_ignore_ascii_case("mermaid") => {
                let texts = events
                    .by_ref()
                    .map_while(|it| if let Event::Text(text) = it { Some(text.into_string()) } else { None });
                let source = String::from_iter(texts);
                match diagram(&source) {
                    Some(image) => shown.push(Event::Html(image.into())),
                    None => shown.extend([event, Event::Text(source.into()), Event::End(TagEnd::CodeBlock)]),
                }
            }
            other => shown.push(other),
        }
    }
    let mut page = HEAD.to_owned();
    pulldown_cmark::html::push_html(&mut page, shown.into_iter());
    page
}

fn maths(tex: &str, display_mode: DisplayMode) -> Option<Event<'static>> {
    let drawn = std::panic::catch_unwind(|| {
        let (storage, mut mathml) = (pulldown_latex::Storage::new(), String::new());
        let config = pulldown_latex::RenderConfig { display_mode, ..Default::default() };
        pulldown_latex::push_mathml(&mut mathml, pulldown_latex::Parser::new(tex, &storage), config)
            .ok()
            .map(|()| mathml)
    });
    let escaped = |found: &Captures| found.get(1).map_or("&lt;", |tag| tag.as_str()).to_owned();
    Some(Event::InlineHtml(MATH_TAG.replace_all(&drawn.ok()??, escaped).into_owned().into()))
}

/// As an image, in which a browser runs no script.
#[cfg(feature = "diagrams")]
fn diagram(source: &str) -> Option<String> {
    let svg = std::panic::catch_unwind(|| mermaid_rs_renderer::render(source).ok()).ok()??;
    let encoded = svg
        .bytes()
        .map(|byte| if byte.is_ascii_alphanumeric() { char::from(byte).to_string() } else { format!("%{byte:02X}") });
    Some(format!("<p><img alt=\"A diagram\" src=\"data:image/svg+xml,{}\"></p>\n", String::from_iter(encoded)))
}

#[cfg(not(feature = "diagrams"))]
fn diagram(_: &str) -> Option<String> {
    None
}
