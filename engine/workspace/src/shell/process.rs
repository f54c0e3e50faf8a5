//! Processes that have been started: reading their output, and stopping them.

use std::io;
use std::process::{Child, ExitStatus};
use std::thread;
use std::time::{Duration, Instant};

use praisonai_state::event::Blocked;

use super::job::{Ending, Finished, Job};
use super::output::Streams;
use super::reaper::Reaper;
use super::streams::OurEnds;
use crate::platform::{self, ProcessGroup};
use crate::running::Running;
use crate::sandbox::{self, Confined};

/// The longest wait for output between two checks for an exit, a cancel and the timeout.
const POLL_MILLISECONDS: u8 = 10;
/// How often new output is shown.
const SHOW_INTERVAL: Duration = Duration::from_millis(200);
/// How long a group has between the request to stop and being killed.
const GRACE_PERIOD: Duration = Duration::from_millis(200);
/// How long output is still read after the shell has exited, if a child holds the pipe.
const DRAIN_PERIOD: Duration = Duration::from_millis(50);
/// How long a terminal must be quiet before its program is taken to wait: at a prompt, and otherwise.
const QUIET_AT_PROMPT: Duration = Duration::from_millis(400);
const QUIET: Duration = Duration::from_secs(3);

/// A program that the engine talks to, such as git or a language server. Dropping it stops the
/// program and its children.
pub struct PipedProcess {
    /// The program, with all three of its streams piped.
    pub child: Child,
    group: ProcessGroup,
    reaper: Reaper,
}

impl PipedProcess {
    /// `child` was started by `reaper`.
    pub(super) fn new(child: Child, reaper: Reaper) -> Self {
        Self { group: ProcessGroup::led_by(&child), child, reaper }
    }

    fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }
}

impl Drop for PipedProcess {
    fn drop(&mut self) {
        if self.is_running() {
            // It is asked first, so that git can remove its lock file.
            let asked_at = Instant::now();
            self.group.terminate();
            while self.is_running() && asked_at.elapsed() < GRACE_PERIOD {
                thread::sleep(Duration::from_millis(1));
            }
            self.group.kill();
            // An error means that it is gone already.
            self.child.wait().ok();
        }
        self.reaper.release(self.group);
    }
}

/// The shell of a job, which leads a process group.
pub(super) enum Leader {
    Free(Child),
    Confined(Confined),
}

impl Leader {
    pub(super) fn group(&self) -> ProcessGroup {
        match self {
            Self::Free(child) => ProcessGroup::led_by(child),
            Self::Confined(confined) => ProcessGroup::of(confined.id()),
        }
    }

    /// How the shell has ended, if it does so within `patience`.
    fn wait_for(&mut self, patience: Duration) -> io::Result<Option<ExitStatus>> {
        match self {
            Self::Free(child) => platform::wait_for(child, patience),
            Self::Confined(confined) => confined.wait_for(patience),
        }
    }

    fn blocked(&self, has_failed: bool, output: &str) -> Vec<Blocked> {
        match self {
            Self::Free(_) => Vec::new(),
            Self::Confined(confined) => confined.blocked(has_failed, output),
        }
    }

    fn wait(&mut self) -> io::Result<ExitStatus> {
        match self {
            Self::Free(child) => child.wait(),
            Self::Confined(confined) => confined.wait(),
        }
    }
}

/// A shell that is running a job.
pub(super) struct JobProcess {
    pub(super) job: Job,
    leader: Leader,
    ends: OurEnds,
    /// How long it has between the request to stop and being killed.
    pub(super) grace_period: Duration,
}

impl JobProcess {
    pub(super) fn new(job: Job, leader: Leader, ends: OurEnds) -> Self {
        Self { job, leader, ends, grace_period: GRACE_PERIOD }
    }

    pub(super) fn group(&self) -> ProcessGroup {
        self.leader.group()
    }

    /// Collects output until the shell exits, is cancelled or times out. While `goes_on` says so, the
    /// shell's exit does not count. It is asked a few times a second.
    pub(super) fn wait(
        &mut self,
        running: &Running,
        mut goes_on: impl FnMut(&Self) -> bool,
    ) -> io::Result<Ending> {
        let started_at = Instant::now();
        let mut heard = (started_at, self.job.console.received());
        let mut shown = (started_at, 0);
        let mut asked_at: Option<Instant> = None;
        loop {
            if let Some(status) = self.advance()?
                && asked_at.is_none_or(|time| time.elapsed() >= SHOW_INTERVAL)
            {
                if !goes_on(self) {
                    return Ok(ending_of(status));
                }
                asked_at = Some(Instant::now());
            }
            if asked_at.is_some() && !self.ends.is_open() {
                thread::sleep(Duration::from_millis(POLL_MILLISECONDS.into()));
            }
            if running.cancel.is_cancelled() {
                self.stop()?;
                return Ok(Ending::Cancelled);
            }
            if running.let_go.is_cancelled() {
                return Ok(Ending::StillRunning);
            }
            if started_at.elapsed() >= self.job.timeout {
                if !self.job.may_go_on {
                    self.stop()?;
                }
                return Ok(Ending::TimedOut);
            }
            let received = self.job.console.received();
            if received > heard.1 {
                heard = (Instant::now(), received);
            } else if self.seems_to_wait(heard.0.elapsed()) {
                return Ok(Ending::StillRunning);
            }
            if shown.0.elapsed() >= SHOW_INTERVAL && received > shown.1 {
                shown = (Instant::now(), received);
                // A server does not end, so what it has been refused is told as it goes.
                self.blocked(false, &self.job.console.latest());
                (running.show)(self.job.console.latest());
            }
        }
    }

    fn seems_to_wait(&self, quiet: Duration) -> bool {
        let console = &self.job.console;
        self.job.may_go_on
            && console.streams() == Streams::Terminal
            && (quiet >= QUIET || (quiet >= QUIET_AT_PROMPT && console.shows_prompt()))
    }

    /// Whether some process still holds its output.
    pub(super) fn has_writers(&self) -> bool {
        self.ends.is_open()
    }

    /// What there is to say of a command that has ended so.
    pub(super) fn finished(&mut self, ending: Ending) -> io::Result<Finished> {
        let ended_at = Instant::now();
        while self.ends.is_open() && ended_at.elapsed() < DRAIN_PERIOD {
            self.ends.read(&self.job.console, POLL_MILLISECONDS)?;
        }
        let output = self.job.console.whole();
        let blocked =
            self.blocked(!matches!(ending, Ending::Exit(0) | Ending::StillRunning), &output);
        Ok(Finished { output, ending, blocked, rest: None })
    }

    /// What the sandbox has refused so far. Whoever reads the console hears of it too.
    fn blocked(&self, has_failed: bool, output: &str) -> Vec<Blocked> {
        let blocked = self.leader.blocked(has_failed, output);
        self.job.console.set_refusals(sandbox::explain(&blocked));
        blocked
    }

    /// Passes input on, and waits briefly for output, or for the shell's end once there can be no
    /// more output.
    pub(super) fn advance(&mut self) -> io::Result<Option<ExitStatus>> {
        self.ends.write(&self.job.console, self.leader.group());
        self.ends.read(&self.job.console, POLL_MILLISECONDS)?;
        let patience = if self.ends.is_open() { 0 } else { POLL_MILLISECONDS.into() };
        self.leader.wait_for(Duration::from_millis(patience))
    }

    /// Asks the shell and its children to stop, and kills whatever is left after the grace period.
    fn stop(&mut self) -> io::Result<()> {
        let group = self.leader.group();
        group.terminate();
        let asked_at = Instant::now();
        while asked_at.elapsed() < self.grace_period {
            if self.advance()?.is_some() && !self.ends.is_open() {
                break;
            }
        }
        group.kill();
        self.leader.wait()?;
        Ok(())
    }
}

fn ending_of(status: ExitStatus) -> Ending {
    match status.code() {
        Some(code) => Ending::Exit(code),
        None => Ending::Signal(platform::fatal_signal(status).unwrap_or(0)),
    }
}
