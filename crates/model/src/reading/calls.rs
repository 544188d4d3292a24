//! The syntaxes in which model families write a tool call into their text.
//!
//! Each reader returns `None` if the text does not start with a call in its syntax, and an error if it starts with one
//! that cannot be read.

use lazy_regex::{Captures, regex};
use serde_json::{Map, Value};

use super::literal::{self, Parsed, Unreadable};

/// The keys under which an object may give the name of the tool.
const NAME_KEYS: [&str; 6] = ["name", "tool", "tool_name", "function", "action", "recipient_name"];
/// The keys under which an object may give the arguments.
const ARGUMENT_KEYS: [&str; 7] = ["arguments", "parameters", "args", "input", "params", "action_input", "tool_input"];
/// The other keys that an object may have if it only wraps the arguments of a call.
const METADATA_KEYS: [&str; 2] = ["type", "id"];
/// The arguments whose presence beside a name shows an object to be a call, and not data.
const TYPICAL_ARGUMENTS: [&str; 4] = ["path", "file_path", "command", "pattern"];

/// A function that says whether a name is that of a tool which the model may call.
pub type IsTool<'a> = &'a dyn Fn(&str) -> bool;

/// A call of a tool that was read from the text of a reply.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TextCall {
    /// The name of the tool, without a namespace. There may be no such tool.
    pub name: String,
    /// The arguments, under the names that the model gave them.
    pub arguments: Map<String, Value>,
}

/// Returns a tool's name without its namespace, and without the special tokens that leak into it.
pub fn tool_name(written: &str) -> &str {
    let name = written.split('<').next().unwrap_or(written).trim();
    name.rsplit('.').next().unwrap_or(name)
}

/// Reads the arguments of a native call, however many times they were wrapped.
pub fn arguments(text: &str) -> Result<Map<String, Value>, Unreadable> {
    let unfenced = regex!(r"\A\s*```\w*").replace(text, "");
    let (value, rest) = literal::value(&unfenced)?;
    let has_second_value = rest.trim_start().starts_with(['{', '"', ',']);
    if has_second_value {
        return Err(Unreadable::Malformed);
    }
    unwrap_arguments(value)
}

/// Takes arguments out of the strings, lists of one item and whole calls that models wrap them in.
fn unwrap_arguments(value: Value) -> Result<Map<String, Value>, Unreadable> {
    match value {
        Value::Null => Ok(Map::new()),
        Value::String(text) if text.trim().is_empty() => Ok(Map::new()),
        Value::String(text) => arguments(&text),
        Value::Array(mut items) if items.len() == 1 => unwrap_arguments(items.remove(0)),
        Value::Object(mut members) => match take_wrapped_arguments(&mut members) {
            Some(inner) => unwrap_arguments(inner),
            None => Ok(members),
        },
        _ => Err(Unreadable::Malformed),
    }
}

/// If `members` are those of a whole call and not its arguments, removes and returns the arguments.
fn take_wrapped_arguments(members: &mut Map<String, Value>) -> Option<Value> {
    if !members.keys().all(|key| is_wrapper_key(key)) {
        return None;
    }
    let key = ARGUMENT_KEYS.into_iter().find(|&key| members.get(key).is_some_and(holds_object))?;
    members.remove(key)
}

fn is_wrapper_key(key: &str) -> bool {
    NAME_KEYS.contains(&key) || ARGUMENT_KEYS.contains(&key) || METADATA_KEYS.contains(&key)
}

/// Whether `value` is an object, or a string that seems to spell one.
fn holds_object(value: &Value) -> bool {
    value.is_object() || value.as_str().is_some_and(|text| text.starts_with('{'))
}

/// Makes a call of a tool's name as it was written and the outcome of reading its arguments.
fn make_call<'t>(name: &str, arguments: Parsed<'t, Value>) -> Parsed<'t, TextCall> {
    let (value, rest) = arguments?;
    Ok((TextCall { name: tool_name(name).to_owned(), arguments: unwrap_arguments(value)? }, rest))
}

/// Reads `{"name": ..., "arguments": ...}` and its relatives.
///
/// `is_tagged` says that a tag has announced a call, in which case the name need not be a known one.
pub fn json_call<'t>(text: &'t str, is_tool: IsTool, is_tagged: bool) -> Option<Parsed<'t, TextCall>> {
    if !text.starts_with('{') {
        return None;
    }
    let (mut members, rest) = match literal::value(text) {
        Ok((Value::Object(members), rest)) => (members, rest),
        Err(fault) if is_tagged || begins_like_json_call(text, is_tool) => return Some(Err(fault)),
        _ => return None,
    };
    let Some(name) = take_name(&mut members) else { return call_keyed_by_name(&members, rest, is_tool) };
    let may_be_called = is_tagged || is_tool(tool_name(&name));
    if !may_be_called || is_declaration(&members) {
        return None;
    }

    // The arguments may stand beside the name, and not in an object of their own.
    let may_be_flat = is_tagged || members.is_empty() || has_typical_argument(&members);
    let nested = ARGUMENT_KEYS.into_iter().find_map(|key| members.remove(key));
    let arguments = match nested {
        Some(arguments) => arguments,
        None if may_be_flat => Value::Object(members),
        None => return None,
    };
    Some(make_call(&name, Ok((arguments, rest))))
}

/// Whether an object that cannot be read was at least meant as the call of a known tool.
fn begins_like_json_call(text: &str, is_tool: IsTool) -> bool {
    let beginning = regex!(
        r#"\A\{\s*(?:"type": *"function",\s*)?["']?(?:name|tool)["']?\s*:\s*["']([\w.]+)["']\s*,\s*["']?(?:arg|param)"#
    );
    beginning.captures(text).is_some_and(|captures| is_tool(tool_name(&captures[1])))
}

/// Removes and returns the member that names the tool.
fn take_name(members: &mut Map<String, Value>) -> Option<String> {
    let key = NAME_KEYS.into_iter().find(|&key| members.get(key).is_some_and(Value::is_string))?;
    members.remove(key)?.as_str().map(str::to_owned)
}

/// Reads an object such as `{"read": {"path": ...}}`, whose only key is the name of a tool.
fn call_keyed_by_name<'t>(
    members: &Map<String, Value>,
    rest: &'t str,
    is_tool: IsTool,
) -> Option<Parsed<'t, TextCall>> {
    let (name, arguments) = members.iter().next()?;
    let is_call = members.len() == 1 && is_tool(name) && arguments.as_object().is_some_and(has_typical_argument);
    is_call.then(|| make_call(name, Ok((arguments.clone(), rest))))
}

/// Whether the model has echoed a tool's declaration, which has a name and parameters as a call does.
fn is_declaration(members: &Map<String, Value>) -> bool {
    members.get("parameters").is_some_and(|parameters| parameters.get("properties").is_some())
}

fn has_typical_argument(members: &Map<String, Value>) -> bool {
    TYPICAL_ARGUMENTS.into_iter().any(|key| members.contains_key(key))
}

/// Reads a marker that no prose has, then a name, then arguments in any form.
pub fn marked_call(text: &str) -> Option<Parsed<'_, TextCall>> {
    let marker_and_name = regex!(
        r#"\A(?:<function=|<(?:function|invoke|tool_call|tool) name="|\[TOOL_CALLS\]\s*|to=functions\.|<\|tool_call_begin\|>\s*|(?:<\|tool_call>|<start_function_call>)\s*call:|<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?|<tool_call>\s*|Action: *)([A-Za-z_][\w.]*)(?::\d+)?"?>?"#
    );
    let separators =
        regex!(r"\A(?:\s|<\|[a-z_]+\|>|<｜tool▁sep｜>|\[CALL_ID\]\w+|\[ARGS\]|```|json|commentary|Action Input:)*");
    let captures = marker_and_name.captures(text)?;
    let name = &captures[1];
    let after_name = &text[captures.get_match().end()..];
    let rest = &after_name[separators.find(after_name)?.end()..];
    let arguments = match rest.chars().next() {
        Some('{') => literal::value(rest),
        Some('(') => literal::keyword_arguments(&rest[1..]),
        // `Action:` also occurs in prose, so it counts only with arguments in brackets.
        Some('<') | None if !text.starts_with("Action") => xml_arguments(rest),
        _ => return None,
    };
    Some(make_call(name, arguments))
}

/// Reads `<edit><path>a</path>...</edit>`, in which the outer element is named after a known tool.
pub fn xml_call<'t>(text: &'t str, is_tool: IsTool) -> Option<Parsed<'t, TextCall>> {
    let captures = regex!(r"\A<(\w+)>\s*(<(?:path|file_path|command|pattern)>)").captures(text)?;
    let name = &captures[1];
    if !is_tool(name) {
        return None;
    }
    let first_argument = captures.get(2)?.start();
    Some(make_call(name, xml_arguments(&text[first_argument..])))
}

/// Reads arguments that are written as XML-like elements, up to and including the closing tag of their call.
fn xml_arguments(mut text: &str) -> Parsed<'_, Value> {
    let mut members = Map::new();
    loop {
        text = text.trim_start();
        if let Some(closer) = regex!(r"\A</[\w:]+>").find(text) {
            return Ok((members.into(), &text[closer.end()..]));
        }
        let (argument, rest) = xml_argument(text)?;
        members.insert(argument.key.to_owned(), argument.value.into());
        text = rest;
    }
}

struct XmlArgument<'t> {
    key: &'t str,
    value: &'t str,
}

/// Reads one argument in any of three forms of element. Its text is not escaped.
fn xml_argument(text: &str) -> Parsed<'_, XmlArgument<'_>> {
    /// The groups that capture the argument's name, one for each form.
    const KEY_GROUPS: [usize; 3] = [2, 3, 6];
    /// The groups that capture the name of the tag around the value, one for each form.
    const TAG_GROUPS: [usize; 3] = [1, 4, 5];
    let opener = regex!(
        r#"\A(?:<(param(?:eter)?)(?:=| name=")(\w+)"?[^>]*>|<arg_key>\s*(\w+)\s*</arg_key>\s*<(arg_value)>|<((\w+))>)"#
    );
    let Some(captures) = opener.captures(text) else {
        return Err(if text.contains('>') { Unreadable::Malformed } else { Unreadable::CutOff });
    };
    let key = first_captured(&captures, KEY_GROUPS);
    let closer = format!("</{}>", first_captured(&captures, TAG_GROUPS));
    let (value, rest) = text[captures.get_match().end()..].split_once(&closer).ok_or(Unreadable::CutOff)?;
    // The closing tag was left out, and the value has swallowed the next argument.
    if value.contains("\n<parameter=") {
        return Err(Unreadable::Malformed);
    }
    Ok((XmlArgument { key, value: trim_line_breaks(key, value) }, rest))
}

/// Returns the text of the first of `groups` that took part in the match.
fn first_captured<'t>(captures: &Captures<'t>, groups: [usize; 3]) -> &'t str {
    groups.into_iter().find_map(|group| captures.get(group)).map_or("", |captured| captured.as_str())
}

/// Removes the line breaks that only set a value apart from its tags.
fn trim_line_breaks<'t>(key: &str, value: &'t str) -> &'t str {
    match value.strip_prefix('\n') {
        // The line break before the closing tag also ends a file's last line.
        Some(lines) if key == "content" && !lines.ends_with("\n\n") => lines,
        Some(lines) => lines.strip_suffix('\n').unwrap_or(lines),
        None => value,
    }
}

/// Reads `edit(path="a", ...)`. Only literals are accepted, so that real code is not mistaken for a call.
pub fn python_call<'t>(text: &'t str, is_tool: IsTool) -> Option<Parsed<'t, TextCall>> {
    let captures = regex!(r"\A(?:print\()?((?:default_api\.|functions\.)?\w+)\(").captures(text)?;
    let name = &captures[1];
    if !is_tool(tool_name(name)) {
        return None;
    }
    let end_of_statement = regex!(r"\A\)?[ \t]*(?:\z|[\n,;\]<])");
    match literal::keyword_arguments(&text[captures.get_match().end()..]) {
        Err(Unreadable::Malformed) => None,
        Ok((_, rest)) if !end_of_statement.is_match(rest) => None,
        arguments => Some(make_call(name, arguments)),
    }
}
