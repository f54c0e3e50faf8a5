//! `execute_command`: runs a shell command and reports how it ended.

use std::sync::Arc;
use std::time::Duration;

use praisonai_state::event::{Outcome, Preview, ToolResult};
use praisonai_workspace::sandbox;
use praisonai_workspace::sandbox::Profile;
use praisonai_workspace::shell::{Ending, Finished, Job};
use praisonai_workspace::{Access, Effect, Policy, ResolvedPath, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::arguments::nonzero;
use crate::{DeclaredTool, Plan, Planning, Tool};

const LONGEST_TIMEOUT: Duration = Duration::from_secs(3600);
/// How much of a command's output the model is given.
pub(super) const KEPT_BYTES: usize = 24_000;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    command: String,
    /// Default: the workspace
    #[serde(default)]
    cwd: String,
    /// Seconds
    timeout: Option<u64>,
    /// Only after a sandbox denial; asks the user
    #[serde(default)]
    unsandboxed: bool,
}

pub(super) fn tool() -> DeclaredTool {
    let description =
        "Run a bash command, with no stdin or terminal. Each call starts a new shell.";
    DeclaredTool::new("execute_command", description, Effect::Execute, plan)
        .in_groups(&["basic"])
        .with_reading_calls()
        .waiting_if(|call, _| call["command"].as_str().is_some_and(pauses))
}

/// Whether a command holds one of the usual ways to let time pass.
fn pauses(command: &str) -> bool {
    let mut words = command.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.any(|word| ["sleep", "wait", "watch"].contains(&word))
}

fn plan(arguments: Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let Arguments { command, cwd, timeout, unsandboxed } = arguments;
    let workspace = &planning.workspace;
    if command.trim().is_empty() {
        return Err("the command is empty".into());
    }
    let cwd = workspace.locate(&cwd)?;
    if !cwd.real.is_dir() {
        return Err(format!("the folder {} does not exist", cwd.shown).into());
    }
    let timeout = match nonzero(timeout) {
        Some(seconds) => Duration::from_secs(seconds).min(LONGEST_TIMEOUT),
        None => workspace.timeout,
    };
    let (access, sandbox) = confine(&command, &cwd, unsandboxed, &planning.policy);
    let job =
        Job { command: command.clone(), cwd: cwd.real.clone(), timeout, sandbox, keep: KEPT_BYTES };
    let shown_cwd = if cwd.shown == "." { None } else { Some(cwd.shown.clone()) };
    let preview = Preview::Command { command, cwd: shown_cwd };
    let shell = workspace.shell.clone();
    Ok(Plan::asynchronous(access, preview, move |running| async move {
        Ok(report(&shell.run(job, running).await?, timeout))
    }))
}

/// Chooses a command's sandbox, and the access that it makes from there.
fn confine(
    command: &str,
    cwd: &ResolvedPath,
    unsandboxed: bool,
    policy: &Policy,
) -> (Access, Option<Arc<Profile>>) {
    let as_usual = Access::Command { command: command.to_owned(), cwd: cwd.clone(), unsandboxed };
    if unsandboxed {
        return (as_usual, None);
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
        Ending::Exit(0) => Outcome::Ok,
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
        Ending::Cancelled => {}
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
            &Finished { output: output.to_owned(), ending, blocked: Vec::new() },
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
