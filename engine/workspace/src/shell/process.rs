//! Processes that have been started: reading their output, and stopping them.

use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::process::{Child, ExitStatus};
use std::thread;
use std::time::{Duration, Instant};

use praisonai_state::event::Blocked;

use super::capture::Capture;
use super::job::{Ending, Finished, Job};
use super::reaper::Reaper;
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
pub(super) struct JobProcess<'a> {
    job: &'a Job,
    leader: Leader,
    /// `None` once every writer has closed it.
    pipe: Option<PipeReader>,
    capture: Capture,
}

impl<'a> JobProcess<'a> {
    /// `leader` writes all of its output to `pipe`.
    pub(super) fn new(job: &'a Job, leader: Leader, pipe: PipeReader) -> Self {
        Self { job, leader, pipe: Some(pipe), capture: Capture::new(job.keep) }
    }

    /// Collects output until the shell exits, is cancelled or times out.
    pub(super) fn finish(mut self, running: &Running) -> io::Result<Finished> {
        let ending = self.wait(running)?;
        let ended_at = Instant::now();
        while self.pipe.is_some() && ended_at.elapsed() < DRAIN_PERIOD {
            self.read_output()?;
        }
        let output = self.capture.text();
        let blocked = self.leader.blocked(ending != Ending::Exit(0), &output);
        Ok(Finished { output, ending, blocked })
    }

    fn wait(&mut self, running: &Running) -> io::Result<Ending> {
        let started_at = Instant::now();
        let mut shown_at = started_at;
        let mut shown_bytes = 0;
        loop {
            if let Some(status) = self.advance()? {
                return Ok(ending_of(status));
            }
            if running.cancel.is_cancelled() {
                self.stop()?;
                return Ok(Ending::Cancelled);
            }
            if started_at.elapsed() >= self.job.timeout {
                self.stop()?;
                return Ok(Ending::TimedOut);
            }
            if shown_at.elapsed() >= SHOW_INTERVAL && self.capture.total() > shown_bytes {
                shown_at = Instant::now();
                shown_bytes = self.capture.total();
                // A server does not end, so what it has been refused is told as it goes.
                let latest = self.capture.latest();
                let refusals = sandbox::explain(&self.leader.blocked(false, &latest));
                (running.show)(latest + &refusals);
            }
        }
    }

    /// Waits briefly for output, or for the shell's end once there can be no more output.
    fn advance(&mut self) -> io::Result<Option<ExitStatus>> {
        self.read_output()?;
        let patience = if self.pipe.is_some() { 0 } else { POLL_MILLISECONDS.into() };
        self.leader.wait_for(Duration::from_millis(patience))
    }

    /// Takes what output there is, and waits only briefly if there is none.
    fn read_output(&mut self) -> io::Result<()> {
        let Some(pipe) = &mut self.pipe else { return Ok(()) };
        if !platform::wait_until_readable(pipe.as_fd(), POLL_MILLISECONDS) {
            return Ok(());
        }
        let mut buffer = [0; 1 << 16];
        match pipe.read(&mut buffer)? {
            0 => self.pipe = None,
            count => self.capture.push(&buffer[..count]),
        }
        Ok(())
    }

    /// Asks the shell and its children to stop, and kills whatever is left after the grace period.
    fn stop(&mut self) -> io::Result<()> {
        let group = self.leader.group();
        group.terminate();
        let asked_at = Instant::now();
        while asked_at.elapsed() < GRACE_PERIOD {
            if self.advance()?.is_some() && self.pipe.is_none() {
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
