//! Answers shell commands from the script, so that none runs for real.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use praisonai_workspace::shell::{Ending, Finished, Job, Shell};
use praisonai_workspace::{Running, ToolError};
use serde::Deserialize;
use tokio::time::{sleep, timeout};

use crate::values::Seconds;

/// The result of a shell command.
#[derive(Clone, Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ScriptedCommand {
    /// What it prints.
    output: String,
    /// What it exits with.
    exit_code: i32,
    /// How long it takes on the virtual clock.
    seconds: Seconds,
}

#[derive(Clone, Default)]
pub(crate) struct ScriptedShell {
    pub(crate) commands: BTreeMap<String, ScriptedCommand>,
    /// Runs the others, if the user has allowed that.
    pub(crate) real: Option<Arc<dyn Shell>>,
    /// Where those may write, whatever the mode.
    pub(crate) writable: Vec<PathBuf>,
    /// How many commands it has been given.
    pub(crate) count: Arc<AtomicUsize>,
    /// The commands that were asked for and have no result. Each fails the simulation.
    pub(crate) unscripted: Arc<Mutex<Vec<String>>>,
}

impl ScriptedShell {
    pub(crate) fn commands_given(&self) -> usize {
        self.count.load(Ordering::Relaxed)
    }

    pub(crate) fn take_unscripted(&self) -> Option<String> {
        self.unscripted.lock().pop()
    }
}

impl Shell for ScriptedShell {
    fn run(&self, job: Job, running: Running) -> BoxFuture<'static, Result<Finished, ToolError>> {
        self.count.fetch_add(1, Ordering::Relaxed);
        let Some(scripted) = self.commands.get(job.command.trim()).cloned() else {
            if let Some(real) = &self.real {
                return real.run(Job { sandbox: Some(self.writable.clone()), ..job }, running);
            }
            self.unscripted.lock().push(job.command);
            return async { Err("the script has no result for this command".into()) }.boxed();
        };
        async move {
            let takes = timeout(job.timeout, sleep(scripted.seconds.0));
            let ending = match running.cancel.run_until_cancelled(takes).await {
                Some(Ok(())) => Ending::Exit(scripted.exit_code),
                Some(Err(_)) => Ending::TimedOut,
                None => Ending::Cancelled,
            };
            Ok(Finished { output: scripted.output, ending })
        }
        .boxed()
    }
}
