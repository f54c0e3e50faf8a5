//! `execute_command`: runs a shell command and reports how it ended, or leaves it running as a task.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use praisonai_state::RunId;
use praisonai_state::event::{Outcome, Preview, ToolResult};
use praisonai_workspace::sandbox;
use praisonai_workspace::sandbox::Profile;
use praisonai_workspace::shell::{Console, Ending, Finished, Job, Shell, Streams};
use praisonai_workspace::{Access, Decision, Effect, Policy, ResolvedPath, Running, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{run_in_background, task_output};
use crate::arguments::nonzero;
use crate::{DeclaredTool, Host, LiveCommand, Plan, Planning, ShellTask, Tool, nearest, patch};

pub(super) const NAME: &str = "execute_command";
/// The longest that one call waits.
pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(3600);
/// A server runs until it is stopped, so this is as good as no limit.
const BACKGROUND_TIMEOUT: Duration = Duration::from_secs(30 * 86_400);
/// How much of a command's output the model is given.
pub(super) const KEPT_BYTES: usize = 24_000;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    pub(super) command: String,
    #[serde(default)]
    pub(super) cwd: String,
    /// Seconds to wait
    pub(super) timeout: Option<u64>,
    /// Start it as a task, and return at once
    #[serde(default)]
    pub(super) background: bool,
    /// Give it a terminal: for prompts, REPLs, debuggers
    #[serde(default)]
    pub(super) tty: bool,
    /// As a task that outlives this program
    #[serde(default)]
    pub(super) keep: bool,
    /// Only after a sandbox denial; asks the user
    #[serde(default)]
    pub(super) unsandboxed: bool,
}

pub(super) fn tool() -> DeclaredTool {
    let description = "Run a bash command. Each call starts a new shell.";
    DeclaredTool::with_optional_host(NAME, description, Effect::Execute, plan)
        .in_groups(&["basic"])
        .with_reading_calls()
        .waiting_if(|call, _| call["command"].as_str().is_some_and(pauses))
}

/// Whether a command holds one of the usual ways to let time pass.
fn pauses(command: &str) -> bool {
    let mut words = command.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.any(|word| ["sleep", "wait", "watch"].contains(&word))
}

pub(super) fn plan(
    arguments: Arguments,
    planning: &Planning,
    host: Option<Arc<dyn Host>>,
) -> Result<Plan, ToolError> {
    let Arguments { command, cwd, timeout, background, tty, keep, unsandboxed } = arguments;
    let Planning { workspace, policy, .. } = planning;
    if command.trim().is_empty() {
        return Err("the command is empty".into());
    }
    if let Some((folder, patch)) = patch::in_command(&command) {
        return patch::plan(&patch, &Path::new(&cwd).join(folder).to_string_lossy(), planning);
    }
    let cwd = nearest::locate(&cwd, planning)?;
    if !cwd.real.is_dir() {
        return Err(format!("{} is not a folder", cwd.shown).into());
    }
    if keep && workspace.kept_commands.is_none() && !workspace.is_confined() {
        return Err(
            "no command can be kept here, since there is no home folder to list it in".into()
        );
    }
    let is_task = background || keep;
    let (access, sandbox) = confine(&command, &cwd, unsandboxed, is_task || tty, policy);
    let is_limit = workspace.stops_at_timeout && nonzero(timeout).is_none() && !tty;
    let timeout = match nonzero(timeout) {
        _ if is_task => BACKGROUND_TIMEOUT,
        Some(seconds) => Duration::from_secs(seconds).min(LONGEST_WAIT),
        None => workspace.timeout,
    };
    let streams = match (tty, is_task) {
        (true, _) => Streams::Terminal,
        (false, true) => Streams::Pipes,
        (false, false) => Streams::Output,
    };
    let console = Console::new(streams, KEPT_BYTES).saving_in(workspace.saved_outputs.clone());
    let shown_cwd = if cwd.shown == "." { None } else { Some(cwd.shown.clone()) };
    let preview = Preview::Command { command: command.clone(), cwd: shown_cwd, keep };
    let job = Job { sandbox, ..Job::new(&command, &cwd.real, timeout, console.clone()) };
    let tool = run_in_background::NAME;
    let live = LiveCommand { console, command, cwd, is_sandboxed: job.sandbox.is_some(), tool };
    let task = ShellTask { job, rest: None, keep, live };

    if is_task {
        let host = host.ok_or("a task can be started only inside a running engine")?;
        let is_server = keep && !workspace.is_confined();
        let plan = Plan::asynchronous(access, preview, move |running| async move {
            let id = host.start_shell_task(task).await?;
            if is_server {
                running
                    .cancel
                    .run_until_cancelled(task_output::let_start(host.as_ref(), &id))
                    .await;
            }
            Ok(started(id))
        });
        return Ok(Plan { acts_as: Some(tool), ..plan });
    }
    let host = host.filter(|host| !is_limit && may_become_task(host.as_ref(), &access, policy));
    let shell = workspace.shell.clone();
    Ok(Plan::asynchronous(access, preview, |running| run(shell, task, host, running)))
}

/// Whether a command that goes on could be followed and stopped, and the user's setup allows a task.
fn may_become_task(host: &dyn Host, access: &Access, policy: &Policy) -> bool {
    let is_denied =
        matches!(policy.decide(&run_in_background::tool() as &dyn Tool, access), Decision::Deny(_));
    !is_denied
        && host.has_room_for_task()
        && host.accepts(task_output::NAME)
        && host.accepts(run_in_background::NAME)
}

/// With a `host`, a command that is still running when the wait is over becomes a task.
async fn run(
    shell: Arc<dyn Shell>,
    mut task: ShellTask,
    host: Option<Arc<dyn Host>>,
    running: Running,
) -> Result<ToolResult, ToolError> {
    task.job.may_go_on = host.is_some();
    let mut finished = shell.run(task.job.clone(), running).await?;
    let mut result = report(&finished, task.job.timeout);
    let (Some(host), Some(rest)) = (host, finished.rest.take()) else { return Ok(result) };
    // The result has the output so far.
    task.live.console.take();
    let id = host.start_shell_task(ShellTask { rest: Some(rest), ..task }).await?;
    result.content += &if finished.ending == Ending::TimedOut {
        format!(
            "\nIt is still running. Started task {id}. With task_output, wait for it or cancel it."
        )
    } else {
        format!("\nStarted task {id}. task_output types into it.")
    };
    result.summary += &format!(", task {id}");
    result.task_id = Some(id);
    Ok(result)
}

/// The result of a call that has started a background task.
pub(super) fn started(id: RunId) -> ToolResult {
    let content = format!("Started task {id}. task_output shows how it is going.");
    let summary = format!("task {id}");
    ToolResult { task_id: Some(id), ..ToolResult::ok(content, summary) }
}

/// Chooses a command's sandbox, and the access that it makes from there. One that `takes_input`
/// never counts as a read.
fn confine(
    command: &str,
    cwd: &ResolvedPath,
    unsandboxed: bool,
    takes_input: bool,
    policy: &Policy,
) -> (Access, Option<Arc<Profile>>) {
    let as_usual = Access::Command { command: command.to_owned(), cwd: cwd.clone(), unsandboxed };
    if unsandboxed {
        return (as_usual, None);
    }
    if takes_input {
        return (as_usual, policy.sandbox(command, cwd));
    }
    match policy.sandbox_for_read(&tool() as &dyn Tool, command, cwd) {
        Some(sandbox) => (
            Access::ReadingCommand { command: command.to_owned(), cwd: cwd.clone() },
            Some(sandbox),
        ),
        None => (as_usual, policy.sandbox(command, cwd)),
    }
}

fn report(finished: &Finished, timeout: Duration) -> ToolResult {
    let outcome = match finished.ending {
        Ending::Exit(0) | Ending::StillRunning => Outcome::Ok,
        Ending::Cancelled => Outcome::Interrupted,
        _ => Outcome::Error,
    };
    let status = finished.ending.describe(timeout);
    let output = finished.output.trim_end();
    let shown = if output.is_empty() { "(no output)" } else { output };
    let mut result = ToolResult::new(outcome, format!("{shown}\n[{status}]"), status);
    if !output.is_empty() {
        result.printed = Some(output.lines().count());
    }
    match finished.ending {
        Ending::Exit(code) => result.exit_code = Some(code),
        Ending::Signal(signal) => result.signal = Some(signal),
        Ending::TimedOut => result.timed_out = true,
        Ending::StillRunning | Ending::Cancelled => {}
    }
    result.content += &sandbox::explain(&finished.blocked);
    result.summary += &sandbox::summarize(&finished.blocked);
    result.blocked = finished.blocked.clone();
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reported(output: &str, ending: Ending) -> ToolResult {
        report(
            &Finished { output: output.to_owned(), ending, blocked: Vec::new(), rest: None },
            Duration::from_secs(1),
        )
    }

    #[test]
    fn how_a_command_ended_is_a_fact_of_its_result() {
        for (ending, expected) in [
            (Ending::Exit(0), (Outcome::Ok, Some(0), None, false)),
            (Ending::Exit(3), (Outcome::Error, Some(3), None, false)),
            (Ending::Signal(9), (Outcome::Error, None, Some(9), false)),
            (Ending::TimedOut, (Outcome::Error, None, None, true)),
            (Ending::Cancelled, (Outcome::Interrupted, None, None, false)),
        ] {
            let result = reported("", ending);
            assert_eq!(
                (result.outcome, result.exit_code, result.signal, result.timed_out),
                expected
            );
        }
    }

    #[test]
    fn only_what_the_command_wrote_counts_as_printed() {
        let silent = reported("\n", Ending::Exit(0));
        assert_eq!((silent.content.as_str(), silent.printed), ("(no output)\n[exit 0]", None));
        assert_eq!(reported("a\nb\n", Ending::Exit(0)).printed, Some(2));
    }
}
