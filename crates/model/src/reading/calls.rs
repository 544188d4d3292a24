//! The syntaxes in which model families write a tool call into their text.

use serde_json::{Map, Value};

use super::literal::{self, Parsed, Unreadable};
use super::{Call, IsTool, pattern};

const NAME_KEYS: [&str; 6] = ["name", "tool", "tool_name", "function", "action", "recipient_name"];
const ARGUMENT_KEYS: [&str; 7] = ["arguments", "parameters", "args", "input", "params", "action_input", "tool_input"];
/// Arguments whose presence beside a name shows an object to be a call, and not data.
const TELLING_KEYS: [&str; 4] = ["path", "file_path", "command", "pattern"];

/// Without a namespace, or the special tokens that leak into it.
pub fn tool_name(written: &str) -> &str {
    let name = written.split('<').next().unwrap_or(written).trim();
    name.rsplit('.').next().unwrap_or(name)
}

/// The arguments of a native call, however many times they were wrapped.
pub fn arguments(text: &str) -> Result<Map<String, Value>, Unreadable> {
    let text = pattern!(r"\A\s*```\w*").replace(text, "");
    match literal::value(&text)? {
        (_, rest) if rest.trim_start().starts_with(['{', '"', ',']) => Err(Unreadable::Malformed),
        (value, _) => unwrapped(value),
    }
}

fn unwrapped(value: Value) -> Result<Map<String, Value>, Unreadable> {
    match value {
        Value::Null => Ok(Map::new()),
        Value::String(text) if text.trim().is_empty() => Ok(Map::new()),
        Value::String(text) => arguments(&text),
        Value::Array(mut items) if items.len() == 1 => unwrapped(items.remove(0)),
        Value::Object(mut members) => {
            let is_envelope = members
                .keys()
                .all(|key| [&NAME_KEYS[..], &ARGUMENT_KEYS, &["type", "id"]].concat().contains(&key.as_str()));
            let is_inner =
                |inner: &Value| inner.is_object() || inner.as_str().is_some_and(|text| text.starts_with('{'));
            let key = ARGUMENT_KEYS.iter().find(|key| is_envelope && members.get(**key).is_some_and(is_inner));
            key.and_then(|key| members.remove(*key)).map_or(Ok(members), unwrapped)
        }
        _ => Err(Unreadable::Malformed),
    }
}

fn call<'t>(name: &str, parsed: Parsed<'t, Value>) -> Parsed<'t, Call> {
    let (value, rest) = parsed?;
    Ok((Call { name: tool_name(name).to_owned(), arguments: unwrapped(value)? }, rest))
}

/// `{"name": ..., "arguments": ...}` and its relatives. In a tag, the name need not be a known one.
pub fn object<'t>(text: &'t str, is_tool: IsTool, is_tagged: bool) -> Option<Parsed<'t, Call>> {
    text.starts_with('{').then_some(())?;
    let (mut members, rest) = match literal::value(text) {
        Ok((Value::Object(members), rest)) => (members, rest),
        Ok(_) => return None,
        Err(fault) => {
            let named = pattern!(
                r#"\A\{\s*(?:"type": *"function",\s*)?["']?(?:name|tool)["']?\s*:\s*["']([\w.]+)["']\s*,\s*["']?(?:arg|param)"#
            );
            return (is_tagged || named.captures(text).is_some_and(|found| is_tool(tool_name(&found[1]))))
                .then_some(Err(fault));
        }
    };
    let Some(key) = NAME_KEYS.iter().find(|key| members.get(**key).is_some_and(Value::is_string)) else {
        let (name, inner) =
            members.iter().next().filter(|(name, inner)| members.len() == 1 && is_tool(name) && inner.is_object())?;
        return TELLING_KEYS.iter().any(|key| inner.get(key).is_some()).then(|| call(name, Ok((inner.clone(), rest))));
    };
    let name = members.remove(*key)?.as_str()?.to_owned();
    // A tool's declaration, echoed, has a name and parameters too.
    if (!is_tagged && !is_tool(tool_name(&name)))
        || members.get("parameters").is_some_and(|it| it.get("properties").is_some())
    {
        return None;
    }
    let is_flat = is_tagged || members.is_empty() || TELLING_KEYS.iter().any(|key| members.contains_key(*key));
    let arguments = ARGUMENT_KEYS.iter().find_map(|key| members.remove(*key)).or(is_flat.then(|| members.into()))?;
    Some(call(&name, Ok((arguments, rest))))
}

/// A marker that no prose has, then a name, then arguments in any form.
pub fn marked(text: &str) -> Option<Parsed<'_, Call>> {
    let opener = pattern!(
        r#"\A(?:<function=|<(?:function|invoke|tool_call|tool) name="|\[TOOL_CALLS\]\s*|to=functions\.|<\|tool_call_begin\|>\s*|(?:<\|tool_call>|<start_function_call>)\s*call:|<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?|<tool_call>\s*|Action: *)([A-Za-z_][\w.]*)(?::\d+)?"?>?"#
    );
    let glue =
        pattern!(r"\A(?:\s|<\|[a-z_]+\|>|<｜tool▁sep｜>|\[CALL_ID\]\w+|\[ARGS\]|```|json|commentary|Action Input:)*");
    let found = opener.captures(text)?;
    let (name, rest) = (&found[1], &text[found.get_match().end()..]);
    let rest = &rest[glue.find(rest)?.end()..];
    match rest.chars().next() {
        Some('{') => Some(call(name, literal::value(rest))),
        Some('(') => Some(call(name, literal::keywords(&rest[1..]))),
        _ if text.starts_with("Action") => None,
        Some('<') | None => Some(call(name, elements(rest))),
        _ => None,
    }
}

/// `<edit><path>a</path>...</edit>`
pub fn element<'t>(text: &'t str, is_tool: IsTool) -> Option<Parsed<'t, Call>> {
    let found =
        pattern!(r"\A<(\w+)>\s*(<(?:path|file_path|command|pattern)>)").captures(text).filter(|it| is_tool(&it[1]))?;
    Some(call(&found[1], elements(&text[found.get(2)?.start()..])))
}

/// Arguments as XML-like elements, up to the closing tag of their call. Their text is not escaped.
fn elements(mut text: &str) -> Parsed<'_, Value> {
    let opener = pattern!(
        r#"\A(?:<(param(?:eter)?)(?:=| name=")(\w+)"?[^>]*>|<arg_key>\s*(\w+)\s*</arg_key>\s*<(arg_value)>|<((\w+))>)"#
    );
    let mut members = Map::new();
    loop {
        text = text.trim_start();
        if let Some(closer) = pattern!(r"\A</[\w:]+>").find(text) {
            return Ok((members.into(), &text[closer.end()..]));
        }
        let found =
            opener.captures(text).ok_or(if text.contains('>') { Unreadable::Malformed } else { Unreadable::CutOff })?;
        let group =
            |groups: [usize; 3]| groups.into_iter().find_map(|group| found.get(group)).map_or("", |it| it.as_str());
        let (key, closer) = (group([2, 3, 6]), format!("</{}>", group([1, 4, 5])));
        let (value, rest) = text[found.get_match().end()..].split_once(&closer).ok_or(Unreadable::CutOff)?;
        if value.contains("\n<parameter=") {
            return Err(Unreadable::Malformed);
        }
        let value = match value.strip_prefix('\n') {
            // The line break before the closing tag also ends a file's last line.
            Some(lines) if key == "content" && !lines.ends_with("\n\n") => lines,
            Some(lines) => lines.strip_suffix('\n').unwrap_or(lines),
            None => value,
        };
        members.insert(key.to_owned(), value.into());
        text = rest;
    }
}

/// `edit(path="a", ...)`, with only literals, so that real code is not mistaken for it.
pub fn pythonic<'t>(text: &'t str, is_tool: IsTool) -> Option<Parsed<'t, Call>> {
    let found = pattern!(r"\A(?:print\()?((?:default_api\.|functions\.)?\w+)\(")
        .captures(text)
        .filter(|it| is_tool(tool_name(&it[1])))?;
    match literal::keywords(&text[found.get_match().end()..]) {
        Err(Unreadable::Malformed) => None,
        Ok((_, rest)) if !pattern!(r"\A\)?[ \t]*(?:\z|[\n,;\]<])").is_match(rest) => None,
        parsed => Some(call(&found[1], parsed)),
    }
}
