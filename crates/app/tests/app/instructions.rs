//! Instruction files, their imports, and skills.

use serde_json::json;

use crate::harness::*;

fn system_prompt(project: &Project) -> String {
    project.model.requests()[0].contents().remove(0)
}

#[test]
fn imports_are_followed_but_not_in_code_in_circles_or_out_of_the_project() {
    let agents = "See @docs/style.md. Ask @someone, not `@docs/unused.md`.\n@.env @../outside.md @notes/private.md\n";
    let project = Project::counting(&[
        ("AGENTS.md", &from_windows(agents)),
        ("docs/style.md", "Use tabs.\n@names.md\n```\n@unused.md\n```\n"),
        ("docs/names.md", "Spell names out. @../AGENTS.md\n"),
        ("docs/unused.md", "LEAK"),
        (".env", "A=LEAK"),
        ("../outside.md", "LEAK"),
        ("notes/private.md", "LEAK"),
        (".kingletignore", "notes/\n"),
    ]);
    project.prompt("hi").ends(Done, "ignoring .env").says("outside.md").says("ignoring notes/private.md");
    let system = system_prompt(&project);
    assert!(system.contains("Use tabs.") && system.contains("Spell names out."), "{system}");
    assert!(!system.contains("LEAK") && system.matches("Ask @someone").count() == 1, "{system}");
}

#[test]
fn a_folders_instructions_come_once_when_work_goes_there() {
    let files = [("web/AGENTS.md", "No semicolons."), ("web/app/a.js", "one\n"), ("db/AGENTS.md", "No joins.")];
    let reading = || call("read", json!({"path": "web/app/a.js"}));
    let project = Project::agent(&files, [reading(), saying("Seen."), reading(), saying("Seen again.")]);
    project.converse("look\nagain").ends(Done, "");
    let told = |index: usize| project.model.requests()[index].contents().concat();
    assert!(!told(0).contains("For the files in"), "{}", told(0));
    assert!(told(1).contains("For the files in web/, follow these instructions, from web/AGENTS.md:\nNo semicolons."));
    assert_eq!(told(3).matches("For the files in").count(), 1);
}

#[test]
fn folders_share_the_room_for_their_instructions() {
    let long = "Keep each line short.\n".repeat(WINDOW);
    let files = [("a/AGENTS.md", long.as_str()), ("a/b/AGENTS.md", &long), ("a/b/c.js", "one\n")];
    let project = Project::agent(&files, [call("read", json!({"path": "a/b/c.js"})), saying("Seen."), saying("Hi.")]);
    project.converse("look\n/clear\nhello").ends(Done, "tokens of the subfolders' instructions are sent");
    let told = project.model.requests()[1].contents().concat();
    assert_eq!(told.matches("For the files in").count(), 1);
    assert!(!project.model.last_seen().concat().contains("For the files in"));
}

#[test]
fn a_skill_is_described_to_the_agent_and_loaded_only_when_asked_for() {
    let skill = "---\nname: release\ndescription: >\n  Cut a release:\n  tag and publish.\n---\nBump VERSION first.\n";
    let project = Project::agent(&[(".agents/skills/release/SKILL.md", &from_windows(skill))], []);
    project.converse("hi\n/skill").prints("Cut a release: tag and publish.");
    let first = project.model.requests()[0].contents().concat();
    assert!(first.contains("- .agents/skills/release/SKILL.md: Cut a release") && !first.contains("Bump"), "{first}");
    project.converse("/skill Release\ngo").ends(Done, "has the skill release");
    assert!(project.model.last_seen().concat().contains("Bump VERSION first."));
    project.prompt("/skill deploy").ends(BadUsage, "choose from release");
}
