//! The shell that really runs commands.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::job::{Ending, Finished, Job, Shell};
use super::kept::{self, Keeping};
use super::leftovers::{self, Leftovers, MARK_VARIABLE};
use super::output::Streams;
use super::process::{JobProcess, Leader, PipedProcess};
use super::reaper::Reaper;
use super::streams::{self, TheirEnds};
use super::user_shell::{self, LazyUserShell, Script};
use crate::platform;
use crate::running::{Running, ToolError, blocking};
use crate::sandbox::{self, Profile, Sandboxes};

/// As its first argument, this has the helper do the work that the second names: `keep` or
/// `apply-patch`.
pub const HELPER_FLAG: &str = "--helper";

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
    // Python would hold back what it prints into a pipe, such as that a server is ready.
    ("PYTHONUNBUFFERED", "1"),
];

/// A command with a terminal gets these too. Python's newer prompt would indent what is typed.
const WITH_TERMINAL: &[(&str, &str)] = &[("TERM", "xterm-256color"), ("PYTHON_BASIC_REPL", "1")];

/// Runs commands with bash, or with `/bin/sh` where there is none. No process that it starts
/// outlives this one, unless it is kept.
#[derive(Clone)]
pub struct SystemShell {
    environment: Arc<[(OsString, OsString)]>,
    reaper: Reaper,
    sandboxes: Sandboxes,
    user_shell: Option<Arc<LazyUserShell>>,
    helper: Option<PathBuf>,
    /// What a `SessionStart` hook has exported.
    preamble: Arc<Mutex<String>>,
}

/// A command that has been started.
struct Started {
    process: JobProcess,
    /// The variable that all of its processes have, as an environment holds it.
    mark: String,
    family: Leftovers,
    reaper: Reaper,
}

impl SystemShell {
    /// Commands get this environment, and inherit nothing from that of this process.
    pub fn new(environment: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        Self {
            environment: environment.into_iter().collect(),
            reaper: Reaper::default(),
            sandboxes: Sandboxes::default(),
            user_shell: None,
            helper: None,
            preamble: Arc::default(),
        }
    }

    /// Gives commands the functions, aliases and `PATH` that the user's own shell sets up.
    #[must_use]
    pub fn with_user_shell(self) -> Self {
        Self { user_shell: Some(Arc::default()), ..self }
    }

    /// Names a program that answers to [`HELPER_FLAG`], as `praisonai` does. Without one, no command
    /// can be kept, and none has `apply_patch`.
    #[must_use]
    pub fn with_helper(self, helper: Option<PathBuf>) -> Self {
        Self { helper, ..self }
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

    /// Runs a command on this thread, to its end or for as long as it is waited for.
    pub(crate) fn execute(&self, job: Job, running: &Running) -> io::Result<Finished> {
        let mut started = self.start_job(job, &running.leftovers)?;
        let ending = started.process.wait(running, |_| false)?;
        let mut finished = started.process.finished(ending)?;
        if started.process.job.may_go_on
            && matches!(ending, Ending::TimedOut | Ending::StillRunning)
        {
            running.leftovers.forget();
            finished.rest =
                Some(Box::new(|running| on_thread(move || started.follow(&running, false))));
        }
        Ok(finished)
    }

    /// Runs a command on this thread until the last of its processes has ended, even one that has
    /// detached itself.
    pub(super) fn execute_with_daemons(&self, job: Job, running: &Running) -> io::Result<Finished> {
        self.start_job(job, &running.leftovers)?.follow(running, true)
    }

    fn start_job(&self, job: Job, leftovers: &Leftovers) -> io::Result<Started> {
        let (ours, theirs) = streams::open(job.console.streams())?;
        let mark = leftovers::new_mark();
        let leader = self.start_shell(&job, &mark, theirs)?;
        let has_keeper = cfg!(target_os = "linux") && matches!(leader, Leader::Confined(_));
        let family = Leftovers::default();
        for list in [leftovers, &family] {
            list.add(leader.group(), &mark, has_keeper);
        }
        let mark = format!("{MARK_VARIABLE}={mark}");
        Ok(Started {
            process: JobProcess::new(job, leader, ours),
            mark,
            family,
            reaper: self.reaper.clone(),
        })
    }

    /// The text and the variables with which bash runs a job.
    pub(super) fn script(&self, job: &Job) -> Script {
        // A command that was judged to only read must mean just what it says.
        if job.sandbox.as_ref().is_some_and(|profile| profile.is_read_only()) {
            return Script { text: job.command.clone(), variables: Vec::new() };
        }
        let user_shell = self.user_shell.as_ref().map(|lazy| lazy.get(self));
        let command = match self.preamble.lock().trim() {
            "" => job.command.clone(),
            preamble => format!("{preamble}\n{}", job.command),
        };
        user_shell::script(&command, user_shell, self.helper.as_deref())
    }

    /// When this returns, only the shell holds its ends, so the output ends when its processes do.
    fn start_shell(&self, job: &Job, mark: &str, ends: TheirEnds) -> io::Result<Leader> {
        let shell = self.find("bash").next().unwrap_or_else(|| "/bin/sh".into());
        let script = self.script(job);
        let terminal = ends.terminal.clone();
        let prepare = |mut command: Command| -> io::Result<Command> {
            command.args(["-c", "--", &script.text]).current_dir(&job.cwd);
            command.envs(script.variables).env(MARK_VARIABLE, mark);
            if job.console.streams() == Streams::Terminal {
                command.envs(WITH_TERMINAL.iter().copied());
            }
            ends.attach(&mut command)?;
            Ok(command)
        };
        let Some(mut profile) = job.sandbox.clone() else {
            return Ok(Leader::Free(self.reaper.spawn(&mut prepare(self.command(&shell))?)?));
        };
        if terminal.is_some() {
            Arc::<Profile>::make_mut(&mut profile).terminal = terminal;
        }
        let level =
            sandbox::level().ok_or_else(|| io::Error::other("this system has no sandbox"))?;
        let launch = self.sandboxes.prepare(level, profile, &job.cwd)?;
        let (program, arguments) = launch.command_line(&shell);
        let mut command = self.command(&program);
        command.args(arguments);
        Ok(Leader::Confined(self.reaper.spawn_confined(launch, prepare(command)?)?))
    }
}

impl Started {
    /// Waits for as long as it takes, also for what the shell has started with `&`. Daemons are
    /// waited for too, or else killed.
    fn follow(mut self, running: &Running, waits_for_daemons: bool) -> io::Result<Finished> {
        self.process.job.timeout = Duration::MAX;
        self.process.job.may_go_on = false;
        let family = &self.family;
        let ending = self.process.wait(running, |process| {
            if waits_for_daemons {
                process.has_writers() || family.are_running(Path::new("/"))
            } else {
                family.are_attached()
            }
        });
        let finished = ending.and_then(|ending| self.process.finished(ending));
        // A server may leave its process group, but it keeps its environment.
        platform::kill_marked(&self.mark);
        finished
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        self.reaper.release(self.process.group());
    }
}

fn on_thread(
    work: impl FnOnce() -> io::Result<Finished> + Send + 'static,
) -> BoxFuture<'static, Result<Finished, ToolError>> {
    blocking(|| work().map_err(|error| format!("the command could not be run: {error}").into()))
        .boxed()
}

impl Shell for SystemShell {
    fn run(&self, job: Job, running: Running) -> BoxFuture<'static, Result<Finished, ToolError>> {
        let shell = self.clone();
        on_thread(move || shell.execute(job, &running))
    }

    fn run_in_background(
        &self,
        job: Job,
        running: Running,
    ) -> BoxFuture<'static, Result<Finished, ToolError>> {
        let shell = self.clone();
        on_thread(move || shell.start_job(job, &running.leftovers)?.follow(&running, false))
    }

    fn run_kept(
        &self,
        job: Job,
        keeping: Keeping,
        running: Running,
    ) -> BoxFuture<'static, Result<Finished, ToolError>> {
        let shell = self.clone();
        on_thread(move || {
            let helper = shell
                .helper
                .as_ref()
                .ok_or_else(|| io::Error::other("no command can be kept here"))?;
            kept::start(shell.command(helper), shell.script(&job), job, keeping, &running)
        })
    }

    fn set_preamble(&self, script: String) {
        *self.preamble.lock() = script;
    }

    fn prepare(&self) {
        if let Some(lazy) = &self.user_shell {
            lazy.get(self);
        }
    }

    fn alias(&self, name: &str) -> Option<String> {
        self.user_shell.as_ref()?.get(self).alias(name)
    }

    fn take_problem(&self) -> Option<String> {
        self.user_shell.as_ref()?.take_problem()
    }
}
