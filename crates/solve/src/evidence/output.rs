//! Reads the exception and the compared values out of what a test runner prints for a failure.

use lazy_regex::{regex, regex_captures};

/// The exception that a failure's output names.
pub struct Exception<'d> {
    /// Its class, without the module. It is empty if the output names none.
    pub class: &'d str,
    /// The line of output that says what went wrong.
    pub message: &'d str,
}

/// Finds the exception in `detail`. Where there is none, the last line serves as the message.
pub fn exception(detail: &str) -> Exception<'_> {
    let by_pytest = regex!(r"(?m)^E +((?:[\w.<>]+\.)?([A-Z]\w*)(?::.*)?)$").captures(detail);
    let by_others = || {
        let named = regex!(r"(?m)^\s*((?:[\w.]+\.)?(\w*(?:Error|Exception|Iteration))(?: \[\w+\])?(?::.*)?)$");
        named.captures_iter(detail).last()
    };
    if let Some(found) = by_pytest.or_else(by_others) {
        let (_, [message, class]) = found.extract();
        return Exception { class, message };
    }
    // Node's TAP output gives the class and the message in separate fields.
    let class = regex_captures!(r"(?m)^ *name: '(\w+)'$", detail).map_or("", |(_, class)| class);
    let message = regex_captures!(r"(?m)^ *error: (?:\|-\n *)?(.+)$", detail).map(|(_, message)| message);
    let last_line = detail.lines().map(str::trim).rfind(|line| !line.is_empty());
    Exception { class, message: message.or(last_line).unwrap_or_default() }
}

/// Finds the two sides of a failed comparison, each on one line. Either may be the expected one.
pub fn compared(detail: &str) -> Option<[String; 2]> {
    unmatched_message(detail).or_else(|| unequal_values(detail))
}

/// Finds the message that a test expected of an exception, and the actual message.
fn unmatched_message(detail: &str) -> Option<[String; 2]> {
    let by_pytest =
        regex_captures!(r#"(?m)^E +(?:Expected r|R)egex: (['"].+['"])\nE +(?:Input|Actual message): (.+)$"#, detail);
    let by_unittest = || regex_captures!(r#"(?m)AssertionError: (".+") does not match (".+")$"#, detail);
    let (_, pattern, message) = by_pytest.or_else(by_unittest)?;
    Some([format!("'{}'", matching_text(pattern)), message.to_owned()])
}

fn unequal_values(detail: &str) -> Option<[String; 2]> {
    // Each pattern is one runner's way of showing two values.
    let patterns = [
        regex!(r"(?m)^(?:E)? *left: (.+)\n(?:E)? *right: (.+)$"),
        regex!(r"(?m)^ *expected: (.+)\n *actual: (.+)$"),
        regex!(r"(?ms)^ *expected:\n(.+?)\n *actual:\n(.+?)\n *operator:"),
        regex!(r"(?m)^ *actual: (.+),\n *expected: (.+),$"),
        regex!(r"(?m)^ *Expected(?: \w+)?: +(.+)\n *Received(?: \w+)?: +(.+)$"),
        regex!(r"(?m)AssertionError(?: \[\w+\])?: (?:\w+ differ: )?(.+) (?:!=|!==|==) (.+)$"),
        regex!(r"(?m)expected (.+) to (?:\w+ )?(?:be|equal) (.+?)(?: //.*)?$"),
    ];
    let (_, sides) = patterns.iter().find_map(|pattern| pattern.captures(detail))?.extract();
    Some(sides.map(|side| regex!(r"\n *").replace_all(side.trim_start(), ", ").into_owned()))
}

/// Returns a plain text that a quoted regular expression matches, if the expression is a simple one.
pub fn matching_text(quoted: &str) -> String {
    let pattern = quoted[1..quoted.len() - 1].trim_start_matches('^').trim_end_matches('$');
    let without_gaps = regex!(r" *\.\*\?? *").replace_all(pattern, " ");
    regex!(r"\\+(\W)").replace_all(without_gaps.trim(), "$1").into_owned()
}
