//! `execute_command`: runs a shell command and reports how it ended.

use std::time::Duration;

use futures_util::FutureExt;
use praisonai_state::event::{Outcome, Preview, ToolResult};

use crate::shell::{Ending, Finished, Job};
use crate::tool::Builtin;
use crate::{Access, Action, Arguments, Effect, Parameter, Plan, Planning, ToolError, Type};

const LONGEST_TIMEOUT: Duration = Duration::from_secs(3600);

pub(super) const EXECUTE_COMMAND: Builtin = Builtin {
    name: "execute_command",
    description: "Run a bash command, with no stdin or terminal. Each call starts a new shell.",
    effect: Effect::Execute,
    parameters: &[
        Parameter::required("command", ""),
        Parameter::optional("cwd", Type::Text, "Default: the workspace"),
        Parameter::optional("timeout", Type::Count, "Seconds"),
    ],
    plan,
};

fn plan(arguments: &Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let workspace = &planning.workspace;
    let command = arguments.text("command").to_owned();
    if command.trim().is_empty() {
        return Err("the command is empty".into());
    }
    let cwd = workspace.locate(arguments.text("cwd"))?;
    if !cwd.real.is_dir() {
        return Err(format!("the folder {} does not exist", cwd.shown).into());
    }
    let asked =
        arguments.count("timeout").map(|seconds| Duration::from_secs(seconds).min(LONGEST_TIMEOUT));
    let timeout = asked.unwrap_or(workspace.timeout);
    let job = Job { command: command.clone(), cwd: cwd.real.clone(), timeout };
    let shell = workspace.shell.clone();
    let action: Action = Box::new(move |running| {
        shell.run(job, running).map(move |finished| Ok(report(finished?, timeout))).boxed()
    });
    let shown_cwd = (cwd.shown != ".").then(|| cwd.shown.clone());
    let preview = Preview::Command { command: command.clone(), cwd: shown_cwd };
    Ok(Plan { access: Access::Command { command, cwd }, preview, action })
}

fn report(finished: Finished, timeout: Duration) -> ToolResult {
    let (outcome, summary) = match finished.ending {
        Ending::Exit(0) => (Outcome::Ok, "exit 0".to_owned()),
        Ending::Exit(code) => (Outcome::Error, format!("exit {code}")),
        Ending::Signal(signal) => (Outcome::Error, format!("killed by signal {signal}")),
        Ending::TimedOut => {
            (Outcome::Error, format!("timed out after {} s", timeout.as_secs_f64()))
        }
        Ending::Cancelled => (Outcome::Interrupted, "interrupted".to_owned()),
    };
    let output = Some(finished.output.trim_end()).filter(|output| !output.is_empty());
    ToolResult::new(outcome, format!("{}\n[{summary}]", output.unwrap_or("(no output)")), summary)
}
