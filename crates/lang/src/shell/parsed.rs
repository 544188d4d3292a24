//! Chains of commands, by the grammar of Bash.

use tree_sitter::Parser;

use crate::syntax::walk;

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
const PLAIN_TOKENS: [&str; 5] = ["&&", "||", ";", "|", "\""];
const HARMLESS_REDIRECTS: [&str; 3] = ["2>&1", "2>/dev/null", ">/dev/null"];

/// The words of each command; `None` if the line does more than chain commands with literal words.
pub fn plain_commands(line: &str) -> Option<Vec<Vec<String>>> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    // Shells and the grammar differ on where these end a word.
    let is_odd = |c: char| (c.is_whitespace() || c.is_control()) && !" \t\n".contains(c);
    let tree = parser
        .parse(line, None)
        .filter(|tree| !tree.root_node().has_error() && !line.contains(is_odd) && !line.contains("\\\n"))?;
    let (mut commands, mut is_plain) = (Vec::new(), true);
    walk(tree.root_node(), |node| {
        let (kind, source) = (node.kind(), line.get(node.byte_range()).unwrap_or_default());
        is_plain &= match kind {
            "file_redirect" => HARMLESS_REDIRECTS.contains(&source.replace(' ', "").as_str()),
            "word" | "string_content" => {
                !source.contains(['$', '`']) && (kind != "word" || !source.contains(['{', '}']))
            }
            _ if node.is_named() => PLAIN_NODES.contains(&kind),
            _ => PLAIN_TOKENS.contains(&kind),
        };
        if kind == "command" {
            commands.push(shlex::split(source));
        }
        is_plain && kind != "file_redirect"
    });
    commands.into_iter().collect::<Option<Vec<_>>>().filter(|commands| is_plain && !commands.is_empty())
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
