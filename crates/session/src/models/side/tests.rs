//! Samples and scores on a hosted model go the same way as chats.

use kinglet_model::{Message, Role};
use kinglet_protocol::{Answer, Ask, Event, Frontend};
use kinglet_workspace::{Authority, Places, Workspace};
use std::cell::RefCell;
use std::num::NonZeroU32;
use std::rc::Rc;

use super::*;
use crate::env::{Setup, Strictness};
use crate::settings::Flags;

const SECRET: &str = "hunter2-9fK3xQ7vLm";

struct Nobody;

impl Frontend for Nobody {
    fn show(&self, _: Event) {}

    fn ask(&self, _: Ask, _: &Cancel) -> Answer {
        Answer::Nobody
    }
}

/// A hosted model that records each prompt, and whose samples repeat it.
struct Echo {
    info: ModelInfo,
    prompts: Rc<RefCell<Vec<String>>>,
}

impl Echo {
    fn record(&self, request: &ChatRequest) -> String {
        let prompt = format!("{}\n{}", request.messages[0].content, request.prefill);
        self.prompts.borrow_mut().push(prompt.clone());
        prompt
    }
}

impl Model for Echo {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn chat(&mut self, _: &ChatRequest, _: &Cancel, _: &mut dyn FnMut(ChatEvent)) -> Result<Reply, ModelError> {
        panic!("samples and scores need no chat")
    }

    fn sample(&mut self, sampling: &Sampling, _: &Cancel) -> Result<Vec<Sample>, ModelError> {
        Ok(vec![Sample { text: self.record(&sampling.request), logprob: 0.0 }; sampling.count])
    }

    fn scorer(&mut self) -> Option<&mut dyn Scorer> {
        Some(self)
    }
}

impl Scorer for Echo {
    fn score(&mut self, passage: &ScoringInput, _: &Cancel) -> Result<Vec<ScoredToken>, ModelError> {
        self.record(&passage.as_request());
        Ok(Vec::new())
    }

    fn branch(&mut self, _: &ScoringInput, _: &[Fork], _: &Cancel) -> Result<Vec<Option<Branch>>, ModelError> {
        panic!("a server is not asked to branch")
    }
}

/// Runs `work` with a route to `model` that allows `per_day` requests.
fn with_route(model: Echo, per_day: u32, work: impl FnOnce(&mut SideModel)) {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    let places =
        Places { home: at("home"), config: at("config"), data: at("data"), cache: at("cache"), secrets: Vec::new() };
    let workspace = Workspace::open(folder.path(), places).unwrap();
    // The model is put in place as if it were open, so nothing connects to this address.
    let flags = Flags { host: Some("127.0.0.1:1".to_owned()), model: Some("one".to_owned()), ..Flags::default() };
    let setup = Setup { workspace: &workspace, directory: at(""), store: None, frontend: &Nobody, flags };
    #[allow(clippy::disallowed_methods, reason = "the test is where input enters")]
    let env = Env::start(&setup, Authority::of_user(), Strictness::Stops, &Cancel::new()).unwrap();
    let mut models = Models::default();
    models.routes(&env).unwrap();
    models.routes[0].per_day = NonZeroU32::new(per_day);
    models.open.insert(0, Box::new(model));
    work(&mut SideModel::open(&env, &mut models, Purpose::Fast).unwrap());
}

#[test]
fn samples_and_scores_are_masked_counted_and_kept_within_the_budget() {
    let prompts = Rc::new(RefCell::new(Vec::new()));
    let info = ModelInfo { window: 4096, can_prefill: true, is_relayed: true, ..ModelInfo::default() };
    let line = format!("password = \"{SECRET}\"");
    let messages = vec![Message::new(Role::User, &line)];
    let passage = |text: &str| ScoringInput { messages: messages.clone(), prefill: String::new(), text: text.into() };
    let request = passage(&line).as_request();
    let sampling = Sampling::new(request, 4);
    let cancel = Cancel::new();

    with_route(Echo { info, prompts: prompts.clone() }, 2, |model| {
        assert_eq!(
            model.sample(&sampling, &cancel),
            Ok(vec![Sample { text: format!("{line}\n{line}"), logprob: 0.0 }])
        );
        let scorer = model.scorer().unwrap();
        assert!(matches!(scorer.score(&passage(&line), &cancel), Err(ModelError::Unsupported { .. })));
        assert_eq!(scorer.score(&passage("x = 1"), &cancel), Ok(Vec::new()));
        assert!(scorer.score(&passage("x = 2"), &cancel).unwrap_err().to_string().contains("spent for the day"));
        assert!(model.sample(&sampling, &cancel).unwrap_err().to_string().contains("spent for the day"));
        assert_eq!(model.models.spent().values().map(|spent| spent.requests).sum::<usize>(), 2);
    });
    let prompts = prompts.borrow();
    assert!(prompts.len() == 2 && !prompts.concat().contains(SECRET), "{prompts:?}");
}
