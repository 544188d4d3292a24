//! Without the grammar, only one command of harmless characters is plain.

pub fn plain_commands(line: &str) -> Option<Vec<Vec<String>>> {
    let is_harmless = |c: char| c.is_ascii_alphanumeric() || " -_./=:,@+*'\"".contains(c);
    let words = shlex::split(line).filter(|_| line.chars().all(is_harmless))?;
    (!words.first()?.contains('=')).then(|| vec![words])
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
