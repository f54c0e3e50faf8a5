//! The shell that really runs commands.

use std::ffi::OsString;
use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::capture::Capture;
use super::reaper::Reaper;
use super::{Ending, Finished, Job, Shell};
use crate::{Running, ToolError, blocking, platform};

/// Nobody can answer a pager, an editor or a password prompt.
const UNATTENDED: &[(&str, &str)] = &[
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "false"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
];
const TICK_MS: u8 = 10;
const SHOW_EVERY: Duration = Duration::from_millis(200);
/// How long a group has between the request to stop and being killed.
const GRACE: Duration = Duration::from_millis(200);
/// How long output is still read after the shell has exited, if a child holds the pipe.
const DRAIN: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct SystemShell {
    environment: Arc<[(OsString, OsString)]>,
    reaper: Reaper,
}

impl SystemShell {
    /// Commands get exactly this environment.
    pub fn new(environment: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        Self { environment: environment.into_iter().collect(), reaper: Reaper::default() }
    }

    /// Every program of this name on the commands' `PATH`, in order.
    pub fn find(&self, program: &str) -> impl Iterator<Item = PathBuf> {
        let folders = self.variable("PATH").into_iter().flat_map(std::env::split_paths);
        folders
            .filter(|folder| folder.is_absolute())
            .map(move |folder| folder.join(program))
            .filter(|file| file.is_file())
    }

    pub fn variable(&self, name: &str) -> Option<&OsString> {
        self.environment.iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }

    /// A program with the commands' environment.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.environment.iter().cloned()).envs(UNATTENDED.iter().copied());
        command
    }

    /// Starts a program that the engine talks to, with all three of its streams piped.
    pub fn start(&self, command: &mut Command) -> io::Result<Helper> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (child, group) = self.reaper.spawn(command)?;
        Ok(Helper { child, group, reaper: self.reaper.clone() })
    }

    fn execute(&self, job: &Job, running: &Running) -> io::Result<Finished> {
        let (reader, writer) = io::pipe()?;
        let mut command =
            self.command(&self.find("bash").next().unwrap_or_else(|| "/bin/sh".into()));
        command.args(["-c", "--", &job.command]).current_dir(&job.cwd);

        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let (child, group) = match &job.sandbox {
            Some(writable) => platform::sandboxed(writable, || self.reaper.spawn(&mut command))?,
            None => self.reaper.spawn(&mut command)?,
        };
        // It holds our end of the pipe open.
        drop(command);
        let mut process =
            Process { child, group, pipe: Some(reader), capture: Capture::new(job.keep) };
        let ending = process.watch(job.timeout, running);
        self.reaper.release(group);
        Ok(Finished { ending: ending?, output: process.capture.text() })
    }
}

impl Shell for SystemShell {
    fn run(&self, job: Job, running: Running) -> BoxFuture<'static, Result<Finished, ToolError>> {
        let shell = self.clone();
        let failed = |error| format!("the command could not be run: {error}").into();
        blocking(move || shell.execute(&job, &running).map_err(failed)).boxed()
    }
}

/// A program such as git or a language server. Dropping it stops it and its children.
pub struct Helper {
    pub child: Child,
    group: Pid,
    reaper: Reaper,
}

impl Drop for Helper {
    /// It is asked first, so that git can remove its lock file. Errors mean that it is gone already.
    fn drop(&mut self) {
        let asked = Instant::now();
        if matches!(self.child.try_wait(), Ok(None)) {
            killpg(self.group, Signal::SIGTERM).ok();
            while matches!(self.child.try_wait(), Ok(None)) && asked.elapsed() < GRACE {
                thread::sleep(Duration::from_millis(1));
            }
            killpg(self.group, Signal::SIGKILL).ok();
            self.child.wait().ok();
        }
        self.reaper.release(self.group);
    }
}

struct Process {
    child: Child,
    group: Pid,
    /// `None` once every writer has closed it.
    pipe: Option<PipeReader>,
    capture: Capture,
}

impl Process {
    fn watch(&mut self, timeout: Duration, running: &Running) -> io::Result<Ending> {
        let started = Instant::now();
        let (mut shown_at, mut shown_total) = (started, 0);
        let ending = loop {
            self.read()?;
            if let Some(status) = self.child.try_wait()? {
                break status
                    .code()
                    .map_or(Ending::Signal(status.signal().unwrap_or(0)), Ending::Exit);
            }
            if running.cancel.is_cancelled() {
                break self.stop(Ending::Cancelled)?;
            }
            if started.elapsed() >= timeout {
                break self.stop(Ending::TimedOut)?;
            }
            if shown_at.elapsed() >= SHOW_EVERY && self.capture.total() > shown_total {
                (shown_at, shown_total) = (Instant::now(), self.capture.total());
                (running.show)(self.capture.latest());
            }
        };
        let exited = Instant::now();
        while self.pipe.is_some() && exited.elapsed() < DRAIN {
            self.read()?;
        }
        Ok(ending)
    }

    /// Takes what output there is, waiting a tick at most.
    fn read(&mut self) -> io::Result<()> {
        let Some(pipe) = &mut self.pipe else {
            thread::sleep(Duration::from_micros(500));
            return Ok(());
        };
        if poll(&mut [PollFd::new(pipe.as_fd(), PollFlags::POLLIN)], TICK_MS) != Ok(1) {
            return Ok(());
        }
        let mut buffer = [0; 1 << 16];
        match pipe.read(&mut buffer)? {
            0 => self.pipe = None,
            count => self.capture.push(&buffer[..count]),
        }
        Ok(())
    }

    /// A signal to the group fails only if it is already empty, which is the aim.
    fn stop(&mut self, why: Ending) -> io::Result<Ending> {
        killpg(self.group, Signal::SIGTERM).ok();
        let asked = Instant::now();
        while asked.elapsed() < GRACE && (self.pipe.is_some() || self.child.try_wait()?.is_none()) {
            self.read()?;
        }
        killpg(self.group, Signal::SIGKILL).ok();
        self.child.wait()?;
        Ok(why)
    }
}
