//! Asks the backend's questions as requests for permission, which is the only kind of question that the protocol has.

use agent_client_protocol::v1::schema::*;
use kinglet_base::Cancel;
use kinglet_protocol::Answer;

use super::Editor;

/// A button that the editor shows, and the answer that the backend gets if the user presses it.
pub struct AnswerOption {
    label: String,
    kind: PermissionOptionKind,
    answer: Answer,
}

impl AnswerOption {
    /// Makes an option that agrees this once.
    pub fn yes(label: &str) -> Self {
        Self { label: label.to_owned(), kind: PermissionOptionKind::AllowOnce, answer: Answer::Yes }
    }

    /// Makes an option that approves this request and similar ones from now on.
    pub fn always(label: String) -> Self {
        Self { label, kind: PermissionOptionKind::AllowAlways, answer: Answer::All }
    }

    /// Makes one option for each of `labels`, which picks that one alone.
    pub fn picks(labels: Vec<String>) -> Vec<Self> {
        let options = labels.into_iter().enumerate().map(|(index, label)| Self {
            label,
            kind: PermissionOptionKind::AllowOnce,
            answer: Answer::Picked(vec![index]),
        });
        options.collect()
    }

    fn no() -> Self {
        Self { label: "No".to_owned(), kind: PermissionOptionKind::RejectOnce, answer: Answer::No }
    }
}

impl Editor {
    /// Offers `options` and then "No", and waits for the user.
    ///
    /// The protocol ties every permission request to a tool call. The running call is used if there is one. Otherwise a
    /// placeholder call is announced, and completed once the question is answered.
    pub(super) fn ask_permission(&self, question: String, mut options: Vec<AnswerOption>, cancel: &Cancel) -> Answer {
        options.push(AnswerOption::no());
        let running_call = self.open_calls.borrow().last().map(|call| (call.id.clone(), call.content.clone()));
        let has_own_call = running_call.is_none();
        let (id, mut content) = match running_call {
            Some(call) => call,
            None => (self.announce_call(question.clone(), ToolKind::Other), Vec::new()),
        };
        if let Some(excerpt) = self.last_excerpt.take() {
            content.push(excerpt.into());
        }
        let call = ToolCallUpdate::new(id.clone(), ToolCallUpdateFields::new().title(question).content(content));
        let answer = self.request_answer(call, &options, cancel);
        if has_own_call {
            self.complete_call(&id);
        }
        answer
    }

    /// Sends the request, in which the id of each option is its index.
    fn request_answer(&self, call: ToolCallUpdate, options: &[AnswerOption], cancel: &Cancel) -> Answer {
        let mut offered = Vec::new();
        for (index, option) in options.iter().enumerate() {
            offered.push(PermissionOption::new(index.to_string(), &option.label, option.kind));
        }
        let Some(response) = self.request(|id| RequestPermissionRequest::new(id, call, offered), cancel) else {
            return Answer::Nobody;
        };
        let RequestPermissionOutcome::Selected(selected) = response.outcome else {
            cancel.cancel();
            return Answer::No;
        };
        let index = selected.option_id.0.parse::<usize>().ok();
        index.and_then(|index| options.get(index)).map_or(Answer::No, |option| option.answer.clone())
    }
}
