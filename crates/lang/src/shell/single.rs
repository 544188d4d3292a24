//! The fallback for builds without the Bash grammar. It accepts only a single command made of harmless characters.

/// The words of the line's one command, or `None` if the line may do more than run a command with literal words.
pub fn plain_commands(line: &str) -> Option<Vec<Vec<String>>> {
    let is_harmless = |character: char| character.is_ascii_alphanumeric() || " -_./=:,@+*'\"".contains(character);
    if !line.chars().all(is_harmless) {
        return None;
    }
    let words = shlex::split(line)?;
    let sets_variable = words.first()?.contains('=');
    if sets_variable { None } else { Some(vec![words]) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_literal_command_is_plain() {
        assert_eq!(plain_commands("a 'b c' --d=\"e\" *.py").unwrap(), [["a", "b c", "--d=e", "*.py"]]);
        for line in ["a; b", "a && b", "a | b", "a\nb", "a $B", "a `b`", "a > b", "A=1 b", "a {b,c}", "a 'b", "a ~", ""]
        {
            assert_eq!(plain_commands(line), None, "{line}");
        }
    }
}
