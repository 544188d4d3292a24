//! `kinglet doctor`: what the machine offers, and what the model really does when it is asked.

mod abilities;
mod jobs;
mod machine;
mod tools;
mod trial;

use kinglet_agent::status::describe_model;
use kinglet_base::Result;
use kinglet_model::Speed;
use kinglet_session::settings::Mode;
use kinglet_session::{Env, Models};

use trial::Trial;

/// Reports on the machine and the model. It fails unless the model answers and can call a tool in some way.
pub fn run(env: &Env, models: &mut Models) -> Result<String> {
    machine::report_machine(env);
    let info = models.connect(env)?;
    let host = models.current().map_or(String::new(), |(route, _)| route.host.to_string());
    report(env, "model", format!("{} on {host} ({}), window {}", describe_model(&info), info.runner, info.window));

    let mut trial = Trial::new(env, models, info);
    jobs::check(&mut trial)?;
    let verdict = tools::check(&mut trial);
    trial.check_cancel()?;
    abilities::check(&mut trial)?;
    let speed = trial.speed();
    report_outlook(env, models, speed)?;
    verdict
}

fn report(env: &Env, topic: &str, finding: impl std::fmt::Display) {
    env.user.output(format!("{topic:10}{finding}"));
}

/// Says how requests will be handled with this model, and how long they will take.
fn report_outlook(env: &Env, models: &mut Models, speed: Option<Speed>) -> Result<()> {
    let is_guided = models.auto_mode(env)? == Mode::Guided;
    let mode =
        if is_guided { "guided: Kinglet finds the code, and the model writes" } else { "agent: the model steers" };
    report(env, "auto mode", mode);

    if let Some(speed) = speed {
        report(env, "speed", format!("reads {:.0} tokens a second, and writes {:.1}", speed.reading, speed.writing));
        let question = speed.question_seconds().round().max(1.0);
        let edit = speed.edit_seconds().round().max(1.0);
        let rest = if is_guided { "plus your tests" } else { "for each of the agent's steps" };
        report(env, "expect", format!("about {question} s for a question and {edit} s for a small edit, {rest}"));
    } else {
        report(env, "speed", "unknown, since the replies were too short or too quick to time");
    }
    Ok(())
}
