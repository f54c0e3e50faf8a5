//! `task_output`: reads a background task, types into it, and can stop it.

use std::sync::Arc;
use std::time::Duration;

use praisonai_state::RunId;
use praisonai_state::event::{Preview, ToolResult};
use praisonai_state::ui::TaskStatus;
use praisonai_state::words::tail;
use praisonai_workspace::shell::kept::{KeptCommand, KeptCommands};
use praisonai_workspace::shell::{Console, Streams};
use praisonai_workspace::{Access, Effect, ToolError, files};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::{Instant, sleep};

use super::execute_command::{KEPT_BYTES, LONGEST_WAIT};
use crate::{Condition, DeclaredTool, Host, LiveCommand, Plan, Planning, TaskReport};

pub(super) const NAME: &str = "task_output";

const DEFAULT_WAIT: Duration = Duration::from_secs(5);
/// How long a task that was asked to stop is waited for.
const STOPPING: Duration = Duration::from_secs(6);
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// News is given once it has paused for this long: at a terminal's prompt, and otherwise.
const PAUSE_AT_PROMPT: Duration = Duration::from_millis(150);
const PAUSE: Duration = Duration::from_millis(500);
/// News that never pauses is given after this long.
const LONGEST_BURST: Duration = Duration::from_secs(3);
/// A long wait for more of a task's output is a wait for its end, as of a build. It takes a longer pause.
const PAUSE_IN_LONG_WAIT: Duration = Duration::from_secs(3);
/// How long a server is given to say that it has started.
const STARTING: Duration = Duration::from_secs(2);
/// A terminal shows what is typed, with a few bytes more for each line. That is no news.
const ECHO_BYTES_PER_LINE: usize = 16;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    id: String,
    /// Most seconds to wait for output or the end (5)
    wait: Option<f64>,
    /// To type. \n is Enter, \u0003 Ctrl-C
    #[serde(default)]
    input: String,
    /// Stop it
    #[serde(default)]
    cancel: bool,
}

pub(super) fn tool() -> DeclaredTool {
    DeclaredTool::with_host(NAME, "A task's new output.", Effect::Read, plan)
        .offered_when(Condition::Beside(&[
            "execute_command",
            "acp_execute_command",
            "run_in_background",
            "delegate",
        ]))
        .running_alone()
        .with_own_globs()
        .waiting_if(|call, host| {
            host.task(call["id"].as_str().unwrap_or_default()).is_ok_and(|task| task.is_running)
        })
}

fn plan(arguments: Arguments, planning: &Planning, host: Arc<dyn Host>) -> Result<Plan, ToolError> {
    let Arguments { id, wait, input, cancel } = arguments;
    let task = host.task(&id);
    if !task
        .as_ref()
        .is_ok_and(|task| task.is_running || task.live.is_some() && task.status != TaskStatus::Kept)
        && let Some(registry) = &planning.workspace.kept_commands
        && let Some(command) = registry.find(&id)
    {
        return plan_for_kept(registry.clone(), command, &input, cancel);
    }
    let task = task?;
    let mut wait = match wait {
        Some(seconds) => Duration::from_secs_f64(seconds.clamp(0.0, LONGEST_WAIT.as_secs_f64())),
        None => DEFAULT_WAIT,
    };
    let (mut access, mut preview, mut acts_as) = (Access::Other(id), Preview::None, None);
    // What is typed into a task that has just ended is lost, and the result says that it has.
    if !input.is_empty() && task.is_running {
        let live = task.live.as_ref().filter(|live| live.console.takes_input());
        let Some(LiveCommand { command, cwd, is_sandboxed, tool, .. }) = live.cloned() else {
            return Err("this task has no input. Start its command with tty or background".into());
        };
        preview = Preview::Input { command: command.clone(), text: input.clone() };
        access = Access::Input { command, cwd, unsandboxed: !is_sandboxed, text: input.clone() };
        acts_as = Some(tool);
    } else if cancel {
        wait = Duration::ZERO;
    }
    let plan = Plan::asynchronous(access, preview, move |running| async move {
        let watched = Watched { host: host.as_ref(), task };
        if running.cancel.run_until_cancelled(watched.talk(input, wait, cancel)).await.is_none() {
            return Ok(ToolResult::interrupted());
        }
        Ok(report(host.task(watched.task.id.as_str())?))
    });
    Ok(Plan { acts_as, ..plan })
}

/// Waits a moment for a task that is probably a server, so that the next call finds it listening.
pub(super) async fn let_start(host: &dyn Host, id: &RunId) {
    let Ok(task) = host.task(id.as_str()) else { return };
    let console = task.live.as_ref().map(|live| live.console.clone());
    Watched { host, task }.wait(console.as_ref(), 0, Patience::up_to(STARTING)).await;
}

/// When a wait is over.
struct Patience {
    /// News has paused for this long.
    pause: Duration,
    /// News has gone on for this long.
    burst: Duration,
    limit: Duration,
}

impl Patience {
    fn up_to(limit: Duration) -> Self {
        Self { pause: PAUSE, burst: LONGEST_BURST, limit }
    }
}

struct Watched<'a> {
    host: &'a dyn Host,
    /// As it stood when the call was planned.
    task: TaskReport,
}

impl Watched<'_> {
    async fn talk(&self, input: String, wait: Duration, cancel: bool) {
        let console = self.task.live.as_ref().map(|live| &live.console);
        let mut old_bytes = console.map_or(0, Console::taken);
        let is_for_the_end = old_bytes > 0 && input.is_empty() && wait > DEFAULT_WAIT;
        let patience = if is_for_the_end {
            Patience { pause: PAUSE_IN_LONG_WAIT, burst: wait, limit: wait }
        } else {
            Patience::up_to(wait)
        };
        if let Some(console) = console.filter(|_| !input.is_empty()) {
            old_bytes = console.received();
            if console.streams() == Streams::Terminal {
                old_bytes += (input.len() + ECHO_BYTES_PER_LINE * input.lines().count()) as u64;
            }
            console.type_text(input);
        }
        self.wait(console, old_bytes, patience).await;
        if cancel && self.is_running() && self.host.cancel_task(&self.task.id) {
            self.wait(None, 0, Patience::up_to(STOPPING)).await;
        }
    }

    /// Waits until the task ends, the time is up, or `console` has had more than `old_bytes` and pauses.
    async fn wait(&self, console: Option<&Console>, old_bytes: u64, patience: Patience) {
        let began = Instant::now();
        let received_at_start = console.map_or(0, Console::received);
        let mut heard = (began, received_at_start);
        let mut news_since = None;
        while self.is_running() && began.elapsed() < patience.limit {
            sleep(POLL_INTERVAL).await;
            let Some(console) = console else { continue };
            if console.received() > heard.1 {
                heard = (Instant::now(), console.received());
            }
            let pause = heard.0.elapsed();
            let has_news = heard.1 > old_bytes;
            let is_new_prompt = (has_news || heard.1 > received_at_start) && console.shows_prompt();
            if is_new_prompt && pause >= PAUSE_AT_PROMPT {
                return;
            }
            if has_news
                && (pause >= patience.pause
                    || news_since.get_or_insert(heard.0).elapsed() >= patience.burst)
            {
                return;
            }
        }
    }

    fn is_running(&self) -> bool {
        self.host.task(self.task.id.as_str()).is_ok_and(|task| task.is_running)
    }
}

fn report(task: TaskReport) -> ToolResult {
    let TaskReport { id, is_running, status, error, output, live } = task;
    let news = live.map_or_else(|| output.to_string(), |live| live.console.take());
    let mut result = result_of(&id, &news, status, error.as_deref());
    if !is_running {
        result.ended_task = Some(id);
    }
    result
}

fn result_of(id: &RunId, news: &str, status: TaskStatus, error: Option<&str>) -> ToolResult {
    let news = news.trim_end().trim_start_matches('\n');
    let state = error.map_or_else(|| status.to_string(), |error| format!("{status}, {error}"));
    let shown = if news.is_empty() { "(no new output)" } else { news };
    let mut result = ToolResult::ok(format!("{shown}\n[task {id}: {state}]"), status.to_string());
    if !news.is_empty() {
        result.printed = Some(news.lines().count());
    }
    result
}

/// For a command that was kept, and that this launch does not follow.
fn plan_for_kept(
    registry: KeptCommands,
    command: KeptCommand,
    input: &str,
    cancel: bool,
) -> Result<Plan, ToolError> {
    if !input.is_empty() {
        return Err("this task was started before this launch, and its input is closed".into());
    }
    Ok(Plan::blocking(Access::Other(command.id.clone()), Preview::None, move |_| {
        let log = files::text(&std::fs::read(registry.log_of(&command.id)).unwrap_or_default());
        let mut status = command.status();
        if cancel && command.is_running {
            registry.stop(&command);
            status = TaskStatus::Cancelled;
        }
        Ok(result_of(&RunId::new(command.id), tail(&log, KEPT_BYTES / 4), status, None))
    }))
}
