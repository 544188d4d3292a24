//! Turns Markdown on standard input into a page that needs no network.
//!
//! Invariant: the page runs no script and loads nothing. Its Content Security Policy forbids both, and any HTML in the
//! Markdown is escaped.

use pulldown_cmark::{CodeBlockKind, CowStr, Event, Options, Parser, Tag, TagEnd};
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

/// A link keeps its address only if that starts with one of these.
const SAFE_LINK_PREFIXES: [&str; 3] = ["http://", "https://", "#"];

/// Captures a MathML tag that only affects layout, or else matches a lone `<`.
///
/// Attribute names may not start with `o` or `h`, except `height`. That rules out event handlers and `href`.
static MATH_TAG: LazyLock<Regex> = LazyLock::new(|| {
    let tags = "math|m(?:i|o|n|text|space|row|frac|sqrt|root|style|error|padded|phantom|sub|sup|subsup|under|over|underover|table|tr|td)";
    let attribute = r#"(?:[a-gi-np-z][a-z-]*|height)="[^"<>]*""#;
    Regex::new(&format!(r"(</?(?:{tags})(?:\s+{attribute})*\s*/?>)|<")).expect("the pattern is valid")
});

/// Runs as the child process that reads Markdown on standard input, and writes the page to standard output.
pub fn serve() -> ExitCode {
    let written =
        io::read_to_string(io::stdin()).and_then(|text| io::stdout().write_all(render_page(&text).as_bytes()));
    if written.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn render_page(markdown: &str) -> String {
    let mut page = HEAD.to_owned();
    pulldown_cmark::html::push_html(&mut page, safe_events(markdown).into_iter());
    page
}

/// Parses `markdown`, draws its maths and diagrams, and disarms whatever could run or load something.
fn safe_events(markdown: &str) -> Vec<Event<'_>> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_MATH | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut parser = Parser::new_ext(markdown, options);
    let mut events = Vec::new();
    while let Some(event) = parser.next() {
        match event {
            Event::Html(text) | Event::InlineHtml(text) => events.push(Event::Text(text)),
            Event::InlineMath(tex) => events.push(math_event(tex, DisplayMode::Inline)),
            Event::DisplayMath(tex) => events.push(math_event(tex, DisplayMode::Block)),
            Event::Start(Tag::Link { link_type, dest_url, title, id }) => {
                let is_safe = SAFE_LINK_PREFIXES.iter().any(|prefix| dest_url.starts_with(prefix));
                let dest_url = if is_safe { dest_url } else { "#".into() };
                events.push(Event::Start(Tag::Link { link_type, dest_url, title, id }));
            }
            Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => {}
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(ref name))) if name.eq_ignore_ascii_case("mermaid") => {
                let source = take_code_block(&mut parser);
                match render_diagram(&source) {
                    Some(image) => events.push(Event::Html(image.into())),
                    None => events.extend([event, Event::Text(source.into()), Event::End(TagEnd::CodeBlock)]),
                }
            }
            other => events.push(other),
        }
    }
    events
}

/// Returns the text of the block of code that has just started, and consumes the event that ends it.
fn take_code_block<'a>(events: &mut impl Iterator<Item = Event<'a>>) -> String {
    let mut source = String::new();
    while let Some(Event::Text(text)) = events.next() {
        source.push_str(&text);
    }
    source
}

/// Shows a formula as MathML, or as code if it cannot be drawn.
fn math_event(tex: CowStr<'_>, display_mode: DisplayMode) -> Event<'_> {
    match render_mathml(&tex, display_mode) {
        Some(mathml) => Event::InlineHtml(escape_unknown_tags(&mathml).into()),
        None => Event::Code(tex),
    }
}

fn render_mathml(tex: &str, display_mode: DisplayMode) -> Option<String> {
    let rendered = std::panic::catch_unwind(|| {
        let storage = pulldown_latex::Storage::new();
        let config = pulldown_latex::RenderConfig { display_mode, ..Default::default() };
        let mut mathml = String::new();
        pulldown_latex::push_mathml(&mut mathml, pulldown_latex::Parser::new(tex, &storage), config).ok()?;
        Some(mathml)
    });
    rendered.ok().flatten()
}

/// Escapes each `<` that does not start a tag which [`MATH_TAG`] allows.
fn escape_unknown_tags(mathml: &str) -> String {
    let tag_or_escape = |found: &Captures| found.get(1).map_or("&lt;", |tag| tag.as_str()).to_owned();
    MATH_TAG.replace_all(mathml, tag_or_escape).into_owned()
}

/// Draws a Mermaid diagram as an image, in which a browser runs no script.
#[cfg(feature = "diagrams")]
fn render_diagram(source: &str) -> Option<String> {
    let svg = std::panic::catch_unwind(|| mermaid_rs_renderer::render(source).ok()).ok()??;
    let mut encoded = String::new();
    for byte in svg.bytes() {
        if byte.is_ascii_alphanumeric() {
            encoded.push(char::from(byte));
        } else {
            encoded += &format!("%{byte:02X}");
        }
    }
    Some(format!("<p><img alt=\"A diagram\" src=\"data:image/svg+xml,{encoded}\"></p>\n"))
}

#[cfg(not(feature = "diagrams"))]
fn render_diagram(_: &str) -> Option<String> {
    None
}
