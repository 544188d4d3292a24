//! Reads a chain of shell commands by the grammar of Bash.

use tree_sitter::{Node, Parser};

use crate::syntax::walk;

/// The kinds of named node that a chain of literal commands is made of.
const PLAIN_NODES: [&str; 12] = [
    "program",
    "list",
    "pipeline",
    "command",
    "command_name",
    "word",
    "number",
    "raw_string",
    "string",
    "string_content",
    "concatenation",
    "redirected_statement",
];
/// The punctuation that such a chain may have.
const PLAIN_TOKENS: [&str; 5] = ["&&", "||", ";", "|", "\""];
/// The redirections that write to no file, as they read without spaces.
const HARMLESS_REDIRECTS: [&str; 3] = ["2>&1", "2>/dev/null", ">/dev/null"];

/// The words of each command, or `None` if the line does more than chain commands with literal words.
pub fn plain_commands(line: &str) -> Option<Vec<Vec<String>>> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let tree = parser.parse(line, None)?;
    if tree.root_node().has_error() || has_ambiguous_word_breaks(line) {
        return None;
    }
    let mut commands = Vec::new();
    let mut is_plain = true;
    walk(tree.root_node(), |node| {
        let source = line.get(node.byte_range()).unwrap_or_default();
        is_plain &= is_plain_node(node, source);
        if node.kind() == "command" {
            commands.push(source);
        }
        is_plain && node.kind() != "file_redirect"
    });
    if !is_plain || commands.is_empty() {
        return None;
    }
    commands.into_iter().map(shlex::split).collect()
}

/// Whether `line` has unusual white space or an escaped line break. Shells and the grammar disagree on whether those
/// end a word, so the parse might not match what the shell would run.
fn has_ambiguous_word_breaks(line: &str) -> bool {
    let is_unusual =
        |character: char| (character.is_whitespace() || character.is_control()) && !" \t\n".contains(character);
    line.contains(is_unusual) || line.contains("\\\n")
}

/// Whether `node`, whose text is `source`, is free of expansions and of effects of its own.
fn is_plain_node(node: Node, source: &str) -> bool {
    match node.kind() {
        "file_redirect" => HARMLESS_REDIRECTS.contains(&source.replace(' ', "").as_str()),
        "word" => !source.contains(['$', '`', '{', '}']),
        "string_content" => !source.contains(['$', '`']),
        kind if node.is_named() => PLAIN_NODES.contains(&kind),
        kind => PLAIN_TOKENS.contains(&kind),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_chains_of_literal_commands_are_plain() {
        let commands = plain_commands("a 'b c' 2>&1 | d -e\"f\" && g *.py\nh").unwrap();
        assert_eq!(commands, [&["a", "b c"][..], &["d", "-ef"], &["g", "*.py"], &["h"]]);
        for line in [
            "a $(b)", "a `b`", "a \"$B\"", "a > b", "a & b", "A=1 b", "(a)", "a <(b)", "a {b,c}", "a 'b", "a <<< b",
            "", "a 2>&1 b",
        ] {
            assert_eq!(plain_commands(line), None, "{line}");
        }
    }
}
