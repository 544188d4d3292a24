//! Renders a chat template as Hugging Face's `transformers` does, which is what templates are written for.

use kinglet_model::Message;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind, Value};
use serde_json::json;

/// Renders `messages` and the opening of the assistant's turn. `bos` and `eos` are the texts of the tokens that begin
/// and end a sequence.
pub fn render(
    template: &str,
    messages: &[Message],
    bos: &str,
    eos: &str,
    enable_thinking: bool,
) -> Result<String, minijinja::Error> {
    let mut jinja = Environment::new();
    jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    jinja.add_function("raise_exception", |message: String| -> Result<String, _> {
        Err(minijinja::Error::new(ErrorKind::InvalidOperation, message))
    });
    let context = json!({
        "messages": messages,
        "add_generation_prompt": true,
        "enable_thinking": enable_thinking,
        "bos_token": bos,
        "eos_token": eos,
    });
    jinja.render_str(template, Value::from(Serde(context)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use kinglet_model::Role;

    #[test]
    fn templates_get_python_methods_whitespace_control_and_the_thinking_switch() {
        let template = "{{ bos_token }}\n{% for m in messages %}\n  {% if m.content.startswith('hi') %}\n\
            [{{ m.role }}]{{ m.content.strip() }}{{ eos_token }}\n  {% endif %}\n{% endfor %}\n\
            {% if enable_thinking is defined and enable_thinking is false %}<think></think>{% endif %}";
        let rendered = render(template, &[Message::new(Role::User, "hi <b> ")], "<s>", "</s>", false);
        assert_eq!(rendered.unwrap(), "<s>\n[user]hi <b></s>\n<think></think>");
    }

    #[test]
    fn a_template_may_refuse_a_conversation() {
        let error = render("{{ raise_exception('roles must alternate') }}", &[], "", "", false).unwrap_err();
        assert!(error.to_string().contains("roles must alternate"));
    }
}
