//! Cuts definitions out of a file and puts new ones in, with the spacing and the indentation that the file has.

use kinglet_base::indentation;
use kinglet_index::Region;
use kinglet_lang::{Span, line_end, line_offset, line_span, line_start};

use crate::edit::Edit;
use crate::project::SourceFile;

/// Returns `text` after all `edits`.
pub fn edited(text: &str, edits: &[Edit]) -> String {
    Edit::joined(text, edits).and_then(|edit| edit.apply(text)).unwrap_or_else(|| text.to_owned())
}

/// Returns the whole lines of the definition that begins at `symbol`, with its comments and decorators.
pub fn definition_span(source: &SourceFile, symbol: &Region) -> Span {
    let own = line_span(&source.text, &symbol.lines);
    let heading = line_offset(&source.text, symbol.heading);
    // A region may be only the first piece of a class or of a long function.
    let syntax = source.syntax();
    match syntax.outline().iter().find(|definition| definition.span.start == heading) {
        Some(whole) => own.start.min(syntax.with_decorators(&whole.span).start)..whole.span.end,
        None => own,
    }
}

/// Returns the start of the top-level definition that holds `offset`, above its comments and decorators.
pub fn top_level_start(source: &SourceFile, offset: usize) -> Option<usize> {
    let outline = source.syntax().outline();
    let outermost = outline.iter().find(|definition| definition.span.contains(&offset))?;
    let regions = kinglet_index::regions(&source.path, &source.text);
    let region = regions.iter().find(|region| line_offset(&source.text, region.heading) == outermost.span.start)?;
    indent_at(&source.text, outermost.span.start).is_empty().then(|| definition_span(source, region).start)
}

/// Removes the lines that `span` touches, and leaves one gap where there were two.
pub fn cut_lines(text: &str, span: &Span) -> Edit {
    let start = line_start(text, span.start);
    let end = line_end(text, span.end);
    let above = text[..start].trim_end();
    let below = text[end..].trim_start();
    if below.is_empty() {
        return Edit::new(above.len()..text.len(), if above.is_empty() { "" } else { "\n" });
    }
    let next = line_start(text, text.len() - below.len()).max(end);
    let gap_above = &text[above.len()..start];
    let gap_below = &text[end..next];
    let is_wider_below = gap_below.matches('\n').count() > gap_above.matches('\n').count();
    let opens_block = above.is_empty() || above.ends_with([':', '{']);
    let gap = if below.starts_with('}') || (is_wider_below && !opens_block) { gap_below } else { gap_above };
    Edit::new(above.len()..next, gap)
}

/// Returns the indentation of the line that holds `offset`.
pub fn indent_at(text: &str, offset: usize) -> &str {
    indentation(&text[line_start(text, offset)..line_end(text, offset)])
}

/// Returns one level of the file's indentation.
pub fn indent_unit(text: &str) -> &str {
    let mut pairs = text.lines().zip(text.lines().skip(1));
    let opens_block = |line: &str| indentation(line).is_empty() && line.ends_with([':', '{']);
    let first = pairs.find(|(line, next)| opens_block(line) && !indentation(next).is_empty());
    first.map_or("    ", |(_, next)| indentation(next))
}

/// Replaces the indentation `from` with `to` in all lines of `code` but the first.
pub fn reindented(code: &str, from: &str, to: &str) -> String {
    let mut lines = code.split('\n');
    let mut result = lines.next().unwrap_or_default().to_owned();
    for line in lines {
        result.push('\n');
        if !line.trim().is_empty() {
            result.extend([to, line.strip_prefix(from).unwrap_or(line)]);
        }
    }
    result
}

/// Returns the line breaks that go between two top-level definitions.
pub fn gap(source: &SourceFile) -> &'static str {
    if source.language.is_python() { "\n\n\n" } else { "\n\n" }
}

/// Returns what ends a statement in the file.
pub fn terminator(source: &SourceFile) -> &'static str {
    if !source.language.is_python() && source.text.contains(";\n") { ";" } else { "" }
}

/// Returns the keyword with which a JavaScript file declares a name. One that has only `var` may target old engines.
pub fn declaration_keyword(text: &str) -> &'static str {
    let declares_with = |keyword: &str| text.lines().any(|line| line.trim_start().starts_with(keyword));
    if declares_with("var ") && !declares_with("const ") && !declares_with("let ") { "var" } else { "const" }
}

/// Whether `inner` lies wholly inside `outer`.
pub fn encloses(outer: &Span, inner: &Span) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}
