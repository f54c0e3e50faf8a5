//! `execute_command`: runs a shell command and reports how it ended.

use std::time::Duration;

use futures_util::FutureExt;
use praisonai_state::event::{Outcome, Preview, ToolResult};

use crate::shell::{Ending, Finished, Job};
use crate::tool::Builtin;
use crate::{Access, Action, Arguments, Effect, Parameter, Plan, Planning, ToolError, Type};

const LONGEST_TIMEOUT: Duration = Duration::from_secs(3600);
const KEPT_BYTES: usize = 24_000;
/// How programs report a write that the sandbox refused.
const DENIALS: &[&str] = &["Permission denied", "permission denied", "EACCES"];
const DENIED: &str = "[The sandbox may have denied a write: in auto mode, commands can write only to the workspace, \
    temp folders and package caches. If the write is needed, repeat the call with unsandboxed=true, which asks the \
    user, or have them add the folder to sandbox.writable.]";

pub(super) const EXECUTE_COMMAND: Builtin = Builtin {
    name: "execute_command",
    description: "Run a bash command, with no stdin or terminal. Each call starts a new shell.",
    twin_of: None,
    effect: Effect::Execute,
    parameters: &[
        Parameter::required("command", ""),
        Parameter::optional("cwd", Type::Text, "Default: the workspace"),
        Parameter::optional("timeout", Type::Count, "Seconds"),
        Parameter::optional(
            "unsandboxed",
            Type::Flag,
            "Only after a sandbox denial; asks the user",
        ),
    ],
    plan,
};

pub(super) const ACP_EXECUTE_COMMAND: Builtin = Builtin {
    name: "acp_execute_command",
    description: "The same as execute_command.",
    twin_of: Some(EXECUTE_COMMAND.name),
    ..EXECUTE_COMMAND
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
    let unsandboxed = arguments.flag("unsandboxed");
    let sandbox = (planning.policy.sandboxes() && !unsandboxed).then(|| workspace.writable());
    let sandboxed = sandbox.is_some();
    let job =
        Job { command: command.clone(), cwd: cwd.real.clone(), timeout, sandbox, keep: KEPT_BYTES };
    let shell = workspace.shell.clone();
    let action: Action = Box::new(move |running| {
        shell
            .run(job, running)
            .map(move |finished| Ok(report(finished?, timeout, sandboxed)))
            .boxed()
    });
    let shown_cwd = (cwd.shown != ".").then(|| cwd.shown.clone());
    let preview = Preview::Command { command: command.clone(), cwd: shown_cwd };
    Ok(Plan { access: Access::Command { command, cwd, unsandboxed }, preview, action })
}

fn report(finished: Finished, timeout: Duration, sandboxed: bool) -> ToolResult {
    let outcome = match finished.ending {
        Ending::Exit(0) => Outcome::Ok,
        Ending::Cancelled => Outcome::Interrupted,
        _ => Outcome::Error,
    };
    let mut summary = finished.ending.describe(timeout);
    let output = Some(finished.output.trim_end()).filter(|output| !output.is_empty());
    let mut content = format!("{}\n[{summary}]", output.unwrap_or("(no output)"));
    if sandboxed && DENIALS.iter().any(|denial| finished.output.contains(denial)) {
        content += &format!("\n{DENIED}");
        summary += "; the sandbox may have denied a write (allow its folder with sandbox.writable in the config)";
    }
    ToolResult {
        printed: output.map(|output| output.lines().count()),
        ..ToolResult::new(outcome, content, summary)
    }
}
