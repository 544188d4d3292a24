//! Adds a parameter to a docstring or a JSDoc comment, in the style in which that lists the others.

use kinglet_base::indentation;
use kinglet_lang::{Family, Span, line_end, line_start};
use regex::Regex;

use super::function::{Callable, Parameter};
use super::signature::inferred_type;
use crate::edit::Edit;

/// Returns the edit that lists `new` after the other parameters, if the last of those is listed.
pub fn entry(host: &Callable, new: &Parameter, description: &str) -> Option<Edit> {
    let text = &host.source.text;
    let comment = comment_of(host)?;
    let last = host.explicit_parameters().iter().rfind(|parameter| parameter.marker.is_empty())?;
    let old = regex::escape(&last.name);
    let name = &new.name;
    let annotation = new.annotation.as_deref().or(inferred_type(host, new));
    let any = if host.family() == Family::Python { "optional" } else { "*" };
    let kind = annotation.unwrap_or(any);
    let styles = [
        (format!(r":param [^:\n]+ {old}:"), format!(":param {} {name}: {description}", annotation.unwrap_or("object"))),
        (format!(r":param {old}:"), format!(":param {name}: {description}")),
        (format!(r"\* @param \{{.*\}} +\[?{old}\b\S* -"), format!("* @param {{{kind}}} [{name}] - {description}")),
        (format!(r"\* @param \{{.*\}} +\[?{old}\b"), format!("* @param {{{kind}}} [{name}] {description}")),
        (format!(r"\* @param {old} -"), format!("* @param {name} - {description}")),
        (format!(r"\* @param {old}\b"), format!("* @param {name} {description}")),
        (format!(r"{old} \(.*\):"), format!("{name} ({kind}): {description}")),
        (format!(r"{old} : "), format!("{name} : {kind}\n    {description}")),
        (format!(r"{old}:"), format!("{name}: {description}")),
        (format!(r"{old} -- "), format!("{name} -- {description}")),
    ];
    let (start, lines) = styles.into_iter().find_map(|(pattern, lines)| {
        let found = Regex::new(&format!(r"(?m)^[ \t]*{pattern}")).ok()?.find(&text[comment.clone()])?;
        Some((comment.start + found.start(), lines))
    })?;
    let indent = indentation(&text[start..]);
    let end = end_of_entry(text, start);
    // A default with a backslash or with quotes could change or end the comment.
    let is_safe = end < comment.end && !description.contains('\\') && !description.contains("\"\"\"");
    is_safe.then(|| Edit::insert(end, lines.lines().map(|line| format!("\n{indent}{line}")).collect::<String>()))
}

/// Finds the function's docstring, or the block comment right above it.
fn comment_of(host: &Callable) -> Option<Span> {
    let text = &host.source.text;
    if host.family() == Family::Python {
        let start = host.function.body.start;
        return host.body().prose.into_iter().find(|prose| prose.start == start);
    }
    let above = text[..line_start(text, host.function.span.start)].trim_end().strip_suffix("*/")?;
    Some(above.rfind("/**")?..above.len())
}

/// Returns the end of the last line of the entry whose line starts at `start`.
fn end_of_entry(text: &str, start: usize) -> usize {
    let depth = indentation(&text[start..]).len();
    let mut end = line_end(text, start);
    for line in text[end..].split('\n').skip(1) {
        let content = line.trim();
        let continues_tag = content.strip_prefix("* ").is_some_and(|rest| !rest.trim_start().starts_with('@'));
        let is_deeper = !content.is_empty() && indentation(line).len() > depth;
        if !(is_deeper || continues_tag || content.starts_with(":type ")) {
            break;
        }
        end += line.len() + 1;
    }
    end
}
