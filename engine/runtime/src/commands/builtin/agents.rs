//! The commands that set other agents to work: `/handoff`, `/agents`, `/auto`, `/btw` and `/tasks`.

use praisonai_state::event::{Fact, Level, Switch};
use praisonai_state::report::Report;
use praisonai_state::ui::Task;
use praisonai_state::{Command, EventKind, Input};

use crate::commands::declaration::{Builtin, Completion, Timing};
use crate::commands::{CommandContext, CommandError, CommandOutcome, CommandResult};
use crate::run::{AgentProfile, RunError, Work, listed_agents, specialist};

pub(super) const COMMANDS: &[Builtin] = &[
    Builtin::new(
        "handoff",
        "Hand a task to a code, research, review or docs agent, or your own",
        handoff,
    )
    .arguments("agent task")
    .completion(Completion::Specialists)
    .timing(Timing::AfterMessages),
    Builtin::new("agents", "List the agents that work can be handed to", agents),
    Builtin::new("auto", "Toggle whether the model may delegate by itself", auto),
    Builtin::new("btw", "Ask something on the side, even during a turn", side_question)
        .arguments("[--keep] question"),
    Builtin::new("tasks", "Show or stop background tasks", tasks)
        .arguments("[id|cancel id]")
        .urgent_with("cancel"),
];

const SIDE_QUESTION: &str = "Answer the user's side question briefly. You have no tools, and cannot see their conversation.";

fn handoff(context: &CommandContext, arguments: &str) -> CommandResult {
    let Some((kind, task)) = arguments.split_once(char::is_whitespace) else {
        return Err(CommandError::Usage("/handoff code|research|review|docs TASK"));
    };
    let (kind, task, typed) =
        (kind.to_owned(), task.trim().to_owned(), format!("/handoff {arguments}"));
    Ok(context.compute(move |context| {
        let assignment = specialist(&kind, &task, &context.effects, &context.ui().model);
        let (assignment, limits) = assignment.map_err(CommandError::own)?;
        context.recorder.notify(Level::Info, format!("🔄 Handing off to {kind} agent..."));
        let input = Input {
            typed: Some(typed),
            assignments: vec![assignment],
            limits,
            ..Input::new(&task)
        };
        Ok(context.submit(input.into(), &task))
    }))
}

fn agents(context: &CommandContext, _: &str) -> CommandResult {
    Ok(context.compute(|context| {
        let agents = listed_agents(&context.effects.extensions);
        Ok(CommandOutcome::report(Report::Agents { agents }))
    }))
}

fn auto(context: &CommandContext, _: &str) -> CommandResult {
    Ok(context.toggle(Switch::Autonomy, |state| format!("Autonomy mode {state}.")))
}

fn side_question(context: &CommandContext, arguments: &str) -> CommandResult {
    let keep = arguments.split_whitespace().next() == Some("--keep");
    let question = if keep { arguments.trim_start_matches("--keep").trim() } else { arguments };
    if question.is_empty() {
        return Err(CommandError::Usage("/btw [--keep] QUESTION"));
    }
    if keep {
        let note = Fact { name: "btw".to_owned(), text: format!("[btw] {question}") };
        context.recorder.record(EventKind::FactChanged(note));
    }
    let work = Work::new(|mut agent| async move {
        agent.profile = AgentProfile::internal(SIDE_QUESTION);
        let answer = agent.answer().await?;
        agent.recorder.notify(Level::Output, format!("[btw] {answer}"));
        Ok::<(), RunError>(())
    });
    Ok(CommandOutcome::SideQuestion { question: question.to_owned(), work })
}

fn tasks(context: &CommandContext, arguments: &str) -> CommandResult {
    let ui = context.ui();
    let now = context.effects.clock.now();
    let words: Vec<_> = arguments.split_whitespace().collect();
    match words.as_slice() {
        [] => {
            let tasks = ui.tasks().map(|run| Task::of(run, now)).collect();
            Ok(CommandOutcome::report(Report::Tasks { tasks }))
        }
        ["cancel", id] => {
            let run = ui.task(id).map_err(CommandError::own)?;
            let Task { id, status, .. } = Task::of(run, now);
            if run.ended_at.is_some() {
                Ok(CommandOutcome::print(format!("Task {id} has already ended: {status}.")))
            } else {
                Ok(CommandOutcome::send(Command::Cancel { run_id: Some(id) }))
            }
        }
        [id] => {
            let run = ui.task(id).map_err(CommandError::own)?;
            Ok(CommandOutcome::report(Report::TaskDetails {
                task: Task::of(run, now),
                output: run.output().into(),
                error: run.error.clone(),
            }))
        }
        _ => Err(CommandError::Usage("/tasks, /tasks ID or /tasks cancel ID")),
    }
}
