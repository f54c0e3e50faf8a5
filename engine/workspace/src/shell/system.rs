//! The shell that really runs commands.

use std::ffi::OsString;
use std::io::{self, PipeWriter};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::job::{Finished, Job, Shell};
use super::leftovers::{self, MARK_VARIABLE};
use super::process::{JobProcess, Leader, PipedProcess};
use super::reaper::Reaper;
use crate::platform;
use crate::running::{Running, ToolError, blocking};
use crate::sandbox::{self, Sandboxes};

/// Every program gets these variables, since nobody can answer a pager, an editor or a password
/// prompt.
const NON_INTERACTIVE: &[(&str, &str)] = &[
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    // git keeps the message that it has, as `rebase --continue` needs, and stops if there is none.
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
];

/// Runs commands with bash, or with `/bin/sh` where there is none. No process that it starts
/// outlives this one.
#[derive(Clone)]
pub struct SystemShell {
    environment: Arc<[(OsString, OsString)]>,
    reaper: Reaper,
    sandboxes: Sandboxes,
}

impl SystemShell {
    /// Commands get this environment, and inherit nothing from that of this process.
    pub fn new(environment: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        Self {
            environment: environment.into_iter().collect(),
            reaper: Reaper::default(),
            sandboxes: Sandboxes::default(),
        }
    }

    /// Every program of this name on the commands' `PATH`, in order, apart from relative folders.
    pub fn find(&self, program: &str) -> impl Iterator<Item = PathBuf> {
        self.variable("PATH").into_iter().flat_map(move |path| platform::programs_on(path, program))
    }

    /// The value of a variable in the commands' environment.
    pub fn variable(&self, name: &str) -> Option<&OsString> {
        let (_, value) = self.environment.iter().find(|(key, _)| key == name)?;
        Some(value)
    }

    /// Prepares to run a program with the commands' environment.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear();
        command.envs(self.environment.iter().cloned());
        command.envs(NON_INTERACTIVE.iter().copied());
        command
    }

    /// Starts a program that the engine talks to, with all three of its streams piped.
    pub fn start(&self, command: &mut Command) -> io::Result<PipedProcess> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = self.reaper.spawn(command)?;
        Ok(PipedProcess::new(child, self.reaper.clone()))
    }

    /// Runs a command to its end on this thread.
    pub(crate) fn execute(&self, job: &Job, running: &Running) -> io::Result<Finished> {
        let (reader, writer) = io::pipe()?;
        let mark = leftovers::new_mark();
        let leader = self.start_shell(job, &mark, writer)?;
        let group = leader.group();
        let has_keeper = cfg!(target_os = "linux") && matches!(leader, Leader::Confined(_));
        running.leftovers.add(group, &mark, has_keeper);
        let finished = JobProcess::new(job, leader, reader).finish(running);
        self.reaper.release(group);
        finished
    }

    /// When this returns, only the shell holds `output`, so the pipe ends when its processes do.
    fn start_shell(&self, job: &Job, mark: &str, output: PipeWriter) -> io::Result<Leader> {
        let shell = self.find("bash").next().unwrap_or_else(|| "/bin/sh".into());
        let prepare = |mut command: Command| -> io::Result<Command> {
            command.args(["-c", "--", &job.command]).current_dir(&job.cwd).env(MARK_VARIABLE, mark);
            command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
            Ok(command)
        };
        let Some(profile) = &job.sandbox else {
            return Ok(Leader::Free(self.reaper.spawn(&mut prepare(self.command(&shell))?)?));
        };
        let level =
            sandbox::level().ok_or_else(|| io::Error::other("this system has no sandbox"))?;
        let launch = self.sandboxes.prepare(level, profile.clone(), &job.cwd)?;
        let (program, arguments) = launch.command_line(&shell);
        let mut command = self.command(&program);
        command.args(arguments);
        Ok(Leader::Confined(self.reaper.spawn_confined(launch, prepare(command)?)?))
    }
}

impl Shell for SystemShell {
    fn run(&self, job: Job, running: Running) -> BoxFuture<'static, Result<Finished, ToolError>> {
        let shell = self.clone();
        let execute = move || {
            let finished = shell.execute(&job, &running);
            finished.map_err(|error| format!("the command could not be run: {error}").into())
        };
        blocking(execute).boxed()
    }

    fn run_in_background(
        &self,
        mut job: Job,
        running: Running,
    ) -> BoxFuture<'static, Result<Finished, ToolError>> {
        static STARTED: AtomicU64 = AtomicU64::new(0);
        // A server may leave its process group, but it keeps its environment.
        let number = STARTED.fetch_add(1, Ordering::Relaxed);
        let mark = format!("PRAISONAI_TASK={}-{number}", std::process::id());
        job.command = format!("export {mark}; {}", job.command);
        let work = self.run(job, running);
        Box::pin(async move {
            let finished = work.await;
            blocking(move || platform::kill_marked(&mark)).await;
            finished
        })
    }
}
