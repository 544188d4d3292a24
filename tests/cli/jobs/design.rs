//! Developer Mode's design, with a search engine and with kills.

use serde_json::json;

use super::*;

const PHASES: usize = 14;

fn decided_phases(project: &Project) -> usize {
    project.converse("/dev status").stdout.matches(" done ").count()
}

#[test]
fn research_feeds_the_phases_that_need_it() {
    let results =
        json!({"results": [{"url": crate::hub::dead_address(), "title": "Searches", "content": "Rival 9 is popular"}]});
    let engine = Mock::start(move |_| Response::new(200, &results));
    let (mock, project) = designer(|_| None);
    project.settings(&format!("search.searxng = 'http://{}'\nweb.confirmation = 'allow'", engine.address));
    project.converse("/develop a doubler\ndone").ends(0, "[2/14]");
    assert!(last(mock.chats().iter().find(|chat| wants(chat, "Alternatives")).unwrap()).contains("Rival 9"));
}

#[test]
fn a_kill_at_any_request_loses_no_decision() {
    let fuse = Fuse::new();
    let held = fuse.clone();
    let (mock, project) = designer(move |_| held.stall());
    project.settings("devmode.profile = 'fast'");
    let mut at = 1;
    let mut decided = 0;
    let mut kills = 0;
    while fuse.kills(&project, "/develop --fast a doubler", at) {
        let now = decided_phases(&project);
        assert!(now >= decided);
        at = if now > decided { 1 } else { at + 1 };
        decided = now;
        kills += 1;
    }
    assert!(kills > 2 * PHASES, "{kills}");
    assert_eq!(decided_phases(&project), PHASES);
    let chats = mock.chats();
    let last_on_users = chats.iter().rposition(|chat| wants(chat, "Users"));
    let first_on_features = chats.iter().position(|chat| wants(chat, "Features"));
    assert!(last_on_users < first_on_features);
}
