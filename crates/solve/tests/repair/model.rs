//! What the search makes of a model's scores, samples and replies. No other proposer could write these fixes.

use kinglet_base::Cancel;
use kinglet_lang::words;
use kinglet_model::*;

use crate::{PATIENCE, believed, best_patch, python, search};

/// A model that knows one thing in each of the ways that it can be asked, and notes its prompts.
#[derive(Default)]
struct Scripted {
    info: ModelInfo,
    /// A word that surprises it, the one that it would have written, and how that line would go on.
    fork: Option<[&'static str; 3]>,
    /// What it writes after `if`.
    sample: Option<&'static str>,
    /// What it replies when it is shown the first text.
    reply: Option<[&'static str; 2]>,
    prompts: Vec<String>,
}

impl Model for Scripted {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn chat(&mut self, request: &ChatRequest, _: &Cancel, _: &mut dyn FnMut(ChatEvent)) -> Result<Reply, ModelError> {
        let prompt = &request.messages[0].content;
        self.prompts.push(prompt.clone());
        let text = self.reply.filter(|[shown, _]| prompt.contains(shown)).map_or("", |[_, reply]| reply);
        Ok(Reply { text: text.to_owned(), ..Reply::default() })
    }

    fn sample(&mut self, _: &Sampling, _: &Cancel) -> Result<Vec<Sample>, ModelError> {
        Ok(self.sample.map(|text| Sample { text: text.to_owned(), logprob: -0.1 }).into_iter().collect())
    }

    fn scorer(&mut self) -> Option<&mut dyn Scorer> {
        self.reply.is_none().then_some(self as &mut dyn Scorer)
    }
}

impl Scorer for Scripted {
    /// Each word is a token.
    fn score(&mut self, passage: &ScoringInput, _: &Cancel) -> Result<Vec<ScoredToken>, ModelError> {
        let tokens = words(&passage.text).map(|word| match self.fork.filter(|[written, ..]| *written == word.text) {
            Some([_, other, _]) => {
                let alternatives = vec![Alternative { token: 0, text: other.to_owned(), logprob: -0.1 }];
                ScoredToken { span: word.span, logprob: -6.0, alternatives }
            }
            None => ScoredToken { span: word.span, logprob: -0.1, alternatives: Vec::new() },
        });
        Ok(tokens.collect())
    }

    fn branch(&mut self, _: &ScoringInput, forks: &[Fork], _: &Cancel) -> Result<Vec<Option<Branch>>, ModelError> {
        let branch = self.fork.map(|[_, other, rest]| Branch { text: format!("{other}{rest}"), logprob: -1.0 });
        Ok(vec![branch; forks.len()])
    }
}

#[test]
fn a_surprising_word_is_swapped_or_its_line_is_written_anew() {
    let code = "def f(name):\n    return name.capitalize()\n";
    for (fork, check, line) in [
        (["capitalize", "title", "()"], "assert f('de la mare') == 'De La Mare'", "name.title()"),
        (["capitalize", "center", "(len(name) + 2)"], "assert f('ab') == ' ab '", "name.center(len(name) + 2)"),
    ] {
        let info = ModelInfo { can_branch: true, ..ModelInfo::default() };
        let mut model = Scripted { info, fork: Some(fork), ..Scripted::default() };
        let fixed = believed(search(&python(code, &[check]), Some(&mut model), PATIENCE));
        assert_eq!(fixed, code.replace("name.capitalize()", line));
    }
}

#[test]
fn a_sampled_guard_is_put_in_its_blank() {
    let code = "def f(name):\n    return name.title()\n";
    let info = ModelInfo { can_prefill: true, ..ModelInfo::default() };
    let mut model = Scripted { info, sample: Some(" name.isupper():\n        return name"), ..Scripted::default() };
    let project = python(code, &["assert f('de la') == 'De La'", "assert f('UNO') == 'UNO' and f('a B') == 'A B'"]);
    let fixed = believed(search(&project, Some(&mut model), PATIENCE));
    assert_eq!(fixed, code.replace("    return", "    if name.isupper():\n        return name\n    return"));
}

#[test]
fn a_model_is_shown_the_evidence_and_may_rewrite_a_function_with_fewer_lines() {
    let code = "def f(text):\n    parts = []\n    for part in text.split(' '):\n        parts.append(part)\n    \
        size = len(parts)\n    return size\n";
    let rewritten = "def f(text):\n    return len(shlex.split(text))";
    let reply = "Quotes must be respected:\n```python\ndef f(text):\n    return len(shlex.split(text))\n```";
    let mut model = Scripted { reply: Some([code.trim_end(), reply]), ..Scripted::default() };
    let code = format!("import shlex\n\n{code}");
    let project = python(&code, &["assert f('a b c') == 3", "assert [f('a \"b c\"'), f('\"x y z\" w v')] == [2, 3]"]);
    let fixed = believed(search(&project, Some(&mut model), PATIENCE));
    assert_eq!(fixed, format!("import shlex\n\n{rewritten}\n"));
    let prompt = model.prompts.last().unwrap();
    assert!(prompt.contains("== [2, 3]") && prompt.contains("[3, 5] is not [2, 3]"), "{prompt}");
}

#[test]
fn a_patch_that_only_the_failing_test_supports_is_in_doubt_if_the_model_objects() {
    // No test reaches the refusal rightly, so they cannot tell a mended guard from an inverted one.
    let code = "def f(size):\n    if size != 3:\n        raise ValueError(size)\n    return size\n";
    let project = python(code, &["assert f(7) == 7"]);
    let is_believed = |surprising| {
        let mut model = Scripted { fork: Some([surprising, "!=", ""]), ..Scripted::default() };
        let (text, doubt) = best_patch(&project, Some(&mut model));
        doubt.is_none() && text.contains("size == 3")
    };
    assert!(is_believed("nothing"));
    assert!(!is_believed("=="));
}
