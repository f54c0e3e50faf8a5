//! Answers for hooks from the script, so that none has to run.

use praisonai_state::event::{HookEvent, HookOutput};
use serde::Deserialize;

/// One run of a hook that is played back.
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ScriptedHook {
    /// When it runs.
    pub(super) event: HookEvent,
    /// Its command, as it is written.
    pub(super) command: String,
    /// What it exits with.
    #[serde(default)]
    exit_code: i32,
    /// Whether it reaches its timeout.
    #[serde(default)]
    timed_out: bool,
    /// Its standard output.
    #[serde(default)]
    stdout: String,
    /// Its standard error.
    #[serde(default)]
    stderr: String,
}

impl From<ScriptedHook> for HookOutput {
    fn from(hook: ScriptedHook) -> Self {
        let ScriptedHook { exit_code, timed_out, stdout, stderr, .. } = hook;
        Self {
            exit_code: if timed_out { None } else { Some(exit_code) },
            timed_out,
            stdout,
            stderr,
        }
    }
}
