//! Sets up where and how the tests run, asking for whatever is not safe.

use kinglet_runner::{Suite, TestLimits, Tester};
use kinglet_workspace::{RunPermit, TrialTree, configured_service};

use crate::session::Session;
use crate::stop::Stop;

const SERVICE_RISK: &str = "Candidates are unvetted code, and may change or delete its data.";

pub fn tester<'a>(session: &Session<'a>, suite: Suite, limits: TestLimits, in_place: bool) -> Result<Tester<'a>, Stop> {
    let Session { workspace, user, gate, .. } = session;
    let unconfined = "No sandbox works on this machine, so the model's code would run with all your rights. Go on?";
    let mut permit = session.confined(|| user.agrees_in_person(unconfined)).ok_or_else(|| {
        Stop::needed_approval(
            "no sandbox works on this machine, and candidate fixes are unvetted programs; \
             on Linux install bubblewrap, or pass --no-sandbox to run them with all your rights",
        )
    })?;
    if let Some(service) = configured_service(workspace, &suite.folder).filter(|_| !permit.hides_local_services()) {
        permit = allow_service(session, &permit, &service)?;
    }
    let tree = if in_place {
        let question = "Try candidates in your own files? Each is journalled and taken back.";
        let permit = gate.try_in_place(|| user.agrees(question, true));
        let refused = || Stop::needed_approval("--in-place edits your files as it searches; add --yes to allow that");
        TrialTree::in_place(workspace, permit.ok_or_else(refused)?)?
    } else {
        user.waiting("Copying the project");
        TrialTree::copy(workspace, &user.cancel)?
    };
    Ok(Tester::new(tree, suite, permit, limits, &user.cancel)?)
}

/// `evidence` is what shows that the tests use a service.
pub fn allow_service(session: &Session, permit: &RunPermit, evidence: &str) -> Result<RunPermit, Stop> {
    let question = format!("The tests use a database or other service ({evidence}). {SERVICE_RISK} Let them reach it?");
    session.gate.with_network(permit, || session.user.agrees_in_person(question)).ok_or_else(|| {
        Stop::needed_approval(format!(
            "the tests use a database or other service ({evidence}). {SERVICE_RISK} \
             Point them at a disposable one and pass --allow-network, or name tests that do not need it"
        ))
    })
}
