//! The commands that set other agents to work: `/handoff`, `/auto`, `/btw` and `/tasks`.

use futures_util::FutureExt;
use praisonai_state::event::{Fact, Level, RunKind, Switch};
use praisonai_state::report::Report;
use praisonai_state::ui::Task;
use praisonai_state::{Command, EventKind, Input};

use super::Then;
use super::general::toggle;
use crate::run::{Agent, Brief, specialist};
use crate::supervisor::Supervisor;

const ASIDE: &str = "Answer the user's side question briefly. You have no tools, and cannot see their conversation.";

pub(super) fn handoff(supervisor: &mut Supervisor, arguments: &str) -> Result<Then, String> {
    let (kind, task) = arguments
        .split_once(char::is_whitespace)
        .ok_or("Usage: /handoff code|research|review|docs TASK")?;
    let assignments = vec![specialist(kind, task.trim())?];
    supervisor.journal.notify(Level::Info, format!("🔄 Handing off to {kind} agent..."));
    Ok(Then::Submit(Input {
        typed: Some(format!("/handoff {arguments}")),
        assignments,
        ..Input::new(task.trim())
    }))
}

pub(super) fn auto(supervisor: &mut Supervisor, _: &str) -> Result<Then, String> {
    Ok(match toggle(supervisor, Switch::Autonomy, "Autonomy mode") {
        Then::Print(text) => Then::Print(text + "."),
        other => other,
    })
}

pub(super) fn aside(supervisor: &mut Supervisor, arguments: &str) -> Result<Then, String> {
    let kept =
        arguments.strip_prefix("--keep").filter(|rest| rest.is_empty() || rest.starts_with(' '));
    let question = Some(kept.unwrap_or(arguments).trim())
        .filter(|question| !question.is_empty())
        .ok_or("Usage: /btw [--keep] QUESTION")?;
    if kept.is_some() {
        supervisor.journal.record(
            None,
            EventKind::FactChanged(Fact {
                name: "btw".to_owned(),
                text: format!("[btw] {question}"),
            }),
        );
    }
    let work = |mut agent: Agent| async move {
        agent.brief = Brief {
            instructions: ASIDE.into(),
            read_only: true,
            is_errand: true,
            ..Brief::default()
        };
        agent.notify(Level::Output, format!("[btw] {}", agent.answer().await?));
        Ok(None)
    };
    supervisor.start_beside(
        "Aside",
        RunKind::Side,
        question,
        Box::new(move |agent| work(agent).boxed()),
    );
    Ok(Then::Done)
}

pub(super) fn tasks(supervisor: &mut Supervisor, arguments: &str) -> Result<Then, String> {
    let ui = supervisor.journal.read(|state| state.ui.clone());
    let now = supervisor.effects.clock.now();
    Ok(match arguments.split_whitespace().collect::<Vec<_>>().as_slice() {
        [] => {
            let tasks = ui.tasks().map(|task| Task::of(task, now)).collect();
            supervisor.journal.report(Level::Output, Report::Tasks { tasks });
            Then::Done
        }
        ["cancel", id] => match ui.task(id).map_err(|error| error.to_string())? {
            task if task.ended_at.is_some() => Then::Print(format!(
                "Task {} has already ended: {}.",
                task.id,
                Task::of(task, now).status
            )),
            task => Then::Command(Command::Cancel { run_id: Some(task.id.clone()) }),
        },
        [id] => {
            let run = ui.task(id).map_err(|error| error.to_string())?;
            let report = Report::TaskDetails {
                task: Task::of(run, now),
                output: run.output().into(),
                error: run.error.clone(),
            };
            supervisor.journal.report(Level::Output, report);
            Then::Done
        }
        _ => return Err("Usage: /tasks, /tasks ID or /tasks cancel ID".to_owned()),
    })
}
