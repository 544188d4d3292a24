//! The built-in processors that take something out of a reply.

use std::collections::HashSet;

use kinglet_agent::TurnContext;
use kinglet_base::wording::count;
use kinglet_base::{Error, ProjectPath, Result};
use kinglet_model::reading::code_blocks;
use kinglet_session::files::locate;
use kinglet_session::library::{self, LibraryFile};
use kinglet_session::words::take_flag;
use lazy_regex::regex;
use regex::{Regex, RegexBuilder};

use super::{BuiltInProcessor, ProcessorInput, ProcessorOutput};

pub const PROCESSORS: &[BuiltInProcessor] = &[
    BuiltInProcessor {
        name: "extract-files",
        meaning: "List the files that are named; offers to read a single one",
        run: |_, input| extract_files(input.text),
    },
    BuiltInProcessor {
        name: "extract-code",
        meaning: "Print the blocks of code; offers to save a single one under the name given",
        run: |_, input| extract_code(input.text),
    },
    BuiltInProcessor {
        name: "extract-list",
        meaning: "Put the first list on one line, with commas",
        run: |_, input| extract_list(input.text),
    },
    BuiltInProcessor {
        name: "regexp-extract",
        meaning: "PATTERN [-i] [-u] [-g N]: print matches, in any case, each once, or a group",
        run: |_, input| extract_matches(input.text, &input.arguments),
    },
    BuiltInProcessor {
        name: "collect-files",
        meaning: "[FILE]: add the files that are named to collected-files.txt",
        run: collect_files,
    },
];

fn without_duplicates(mut items: Vec<String>) -> Vec<String> {
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(item.clone()));
    items
}

/// Finds the file names in `text`, leaving out URLs, absolute paths and paths that climb out with `..`.
fn file_names(text: &str) -> Vec<String> {
    let pattern = regex!(
        r"(?ix) [\w.:/\\-]* \w \.
        (?: py|pyi|js|jsx|mjs|cjs|ts|tsx|rs|go|java|kt|cs|c|h|cc|cpp|hpp|rb|php|swift|sh|bat|ps1|sql|html|css|scss|vue
          | xml|json|yaml|yml|toml|ini|cfg|conf|env|md|rst|txt|csv|tf
        ) \b"
    );
    let names = pattern.find_iter(text).map(|name| name.as_str().replace('\\', "/"));
    without_duplicates(names.filter(|name| !name.contains(':') && ProjectPath::new(name).is_some()).collect())
}

fn text_has_no(what: &str) -> Error {
    Error::not_achieved(format!("the text has no {what}; ask again, or give a file with -f"))
}

fn extract_files(text: &str) -> Result<ProcessorOutput> {
    let names = file_names(text);
    let first = names.first().ok_or_else(|| text_has_no("names of files"))?;
    let output = ProcessorOutput::of_text(names.join("\n")).with_value("file", first).with_value("count", names.len());
    Ok(if names.len() == 1 { output.with_action("/read {{file}}") } else { output })
}

fn extract_code(text: &str) -> Result<ProcessorOutput> {
    let blocks: Vec<String> = code_blocks(text).into_iter().map(|block| block.trim_end().to_owned()).collect();
    let first = blocks.first().ok_or_else(|| text_has_no("whole block of code"))?;
    let language = text.split("```").nth(1).and_then(|fence| fence.lines().next()).unwrap_or_default().trim();
    let output =
        ProcessorOutput::of_text(blocks.join("\n")).with_value("code_count", blocks.len()).with_value("lang", language);
    let names_outside_code = file_names(&text.replace(first, ""));
    Ok(match &names_outside_code[..] {
        // The model chose this file name, so the code is saved through `/edit`, which needs the usual approval.
        [name] if blocks.len() == 1 => output.with_value("file", name).with_action("/edit {{file}} code"),
        _ => output,
    })
}

fn extract_list(text: &str) -> Result<ProcessorOutput> {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    let first_list = lines.map(list_item).skip_while(Option::is_none);
    let items: Vec<String> = first_list.map_while(|item| item).collect();
    if items.is_empty() {
        return Err(text_has_no("list"));
    }
    let joined = items.join(", ");
    Ok(ProcessorOutput::of_text(joined.clone()).with_value("count", items.len()).with_value("list", joined))
}

/// Returns the text of a bulleted or numbered line, without its emphasis.
fn list_item(line: &str) -> Option<String> {
    let item = regex!(r"^\s*(?:[-*•+]|\d+[.)])\s+(.+)").captures(line)?;
    Some(item[1].replace("**", "").replace('`', ""))
}

fn extract_matches(text: &str, arguments: &[&str]) -> Result<ProcessorOutput> {
    let usage = || Error::bad_usage("usage: /proc run regexp-extract PATTERN [-i] [-u] [-g N]");
    let mut words = arguments.to_vec();
    let ignores_case = take_flag(&mut words, "-i");
    let is_unique = take_flag(&mut words, "-u");
    let (pattern, group) = match words[..] {
        [pattern] => (pattern, 0),
        [pattern, "-g", group] | ["-g", group, pattern] => (pattern, group.parse().map_err(|_| usage())?),
        _ => return Err(usage()),
    };
    let regex = compile(pattern, ignores_case)?;
    let mut matches: Vec<String> =
        regex.captures_iter(text).filter_map(|found| Some(found.get(group)?.as_str().to_owned())).collect();
    if is_unique {
        matches = without_duplicates(matches);
    }
    let first = matches.first().ok_or_else(|| text_has_no("match"))?;
    Ok(ProcessorOutput::of_text(matches.join("\n"))
        .with_value("count", matches.len())
        .with_value("first", first)
        .with_value("matches", matches.join(",")))
}

fn compile(pattern: &str, ignores_case: bool) -> Result<Regex> {
    RegexBuilder::new(pattern).case_insensitive(ignores_case).multi_line(true).build().map_err(|error| {
        let cause = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
        Error::bad_usage(format!("that is no regular expression ({cause}); correct it"))
    })
}

fn collect_files(turn: &mut TurnContext, input: &ProcessorInput) -> Result<ProcessorOutput> {
    let env = &*turn.env;
    let file = match input.arguments.first() {
        Some(name) => LibraryFile::at(env, &locate(env, name)),
        None => library::in_project(env, "collected-files.txt")?,
    };
    let collected: Vec<String> = file.text(env)?.lines().map(str::to_owned).collect();
    let added: Vec<String> = file_names(input.text).into_iter().filter(|name| !collected.contains(name)).collect();
    if !added.is_empty() {
        let text: String = collected.iter().chain(&added).map(|name| format!("{name}\n")).collect();
        // The user chose this file when setting up the processor. A file of the user's own is therefore written with
        // the user's rights, whoever triggered this run.
        let is_own = matches!(file, LibraryFile::Own(_));
        file.write(env, if is_own { turn.authority.for_trusted_setup() } else { turn.authority }, &text)?;
        env.user.note(format!("Added {} to {file}.", count(added.len(), "name")));
    }
    Ok(ProcessorOutput::default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_files_inside_a_project_are_named() {
        for (text, expected) in [
            (r"See `src\a.PY`, b.json and b.json.", &["src/a.PY", "b.json"][..]),
            ("Not ../up.py, /etc/x.conf or https://host/y.html", &[]),
        ] {
            assert_eq!(file_names(text), expected, "{text}");
        }
    }

    #[test]
    fn only_the_first_list_is_taken() {
        let output = extract_list("Steps:\n1. **a**\n\n2) `b`\nThen:\n- c").unwrap();
        assert_eq!(output.text, "a, b");
        assert!(extract_list("no list").is_err());
    }

    #[test]
    fn matches_follow_the_options() {
        for (arguments, expected) in
            [(&[r"a\d"][..], "a1\na1"), (&[r"a\d", "-i", "-u"], "a1\nA2"), (&["-g", "1", r"A(\d)"], "2")]
        {
            assert_eq!(extract_matches("a1 A2 a1", arguments).unwrap().text, expected, "{arguments:?}");
        }
    }
}
