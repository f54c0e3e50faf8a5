//! The commands that have arrived, and which of them may go next.

use std::collections::VecDeque;

use praisonai_state::Command;
use tokio::sync::mpsc;

use crate::commands::{self, CommandLine, Timing};

pub(super) struct Inbox {
    /// `None` once the last handle on the engine is gone.
    channel: Option<mpsc::UnboundedReceiver<Command>>,
    waiting: VecDeque<Command>,
    received: u64,
}

/// What is under way, and so may hold commands up.
#[derive(Clone, Copy, Default)]
pub(super) struct Underway {
    /// An earlier command's brief work on this machine.
    pub(super) local_work: bool,
    /// An earlier command's wait for MCP servers.
    pub(super) server_wait: bool,
    /// A slash command's job.
    pub(super) job: bool,
    /// A job that may end with a message.
    pub(super) message_job: bool,
    /// Any run of this process.
    pub(super) run: bool,
}

impl Inbox {
    pub(super) fn new(channel: mpsc::UnboundedReceiver<Command>) -> Self {
        Self { channel: Some(channel), waiting: VecDeque::new(), received: 0 }
    }

    /// The next command from a frontend. The end of the last handle counts as one last shutdown.
    pub(super) async fn receive(&mut self) -> Command {
        let Some(channel) = &mut self.channel else { return std::future::pending().await };
        let command = channel.recv().await;
        self.received += 1;
        command.unwrap_or_else(|| {
            self.channel = None;
            Command::Shutdown
        })
    }

    /// How many commands have come from frontends.
    pub(super) fn received(&self) -> u64 {
        self.received
    }

    pub(super) fn push_back(&mut self, command: Command) {
        self.waiting.push_back(command);
    }

    pub(super) fn push_front(&mut self, command: Command) {
        self.waiting.push_front(command);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub(super) fn take_all(&mut self) -> VecDeque<Command> {
        std::mem::take(&mut self.waiting)
    }

    pub(super) fn has_exit(&self) -> bool {
        self.waiting.iter().any(is_exit)
    }

    /// Whether a cancel waits behind a message, and so is meant for that.
    pub(super) fn has_cancelled_message(&self) -> bool {
        let mut commands = self.waiting.iter();
        commands.any(|command| timing(command) == Timing::AfterMessages) && commands.any(is_cancel)
    }

    /// Commands go in order. Only while the first has to wait may an urgent one go ahead of it.
    pub(super) fn take_next(&mut self, underway: Underway) -> Option<Command> {
        if !must_wait(self.waiting.front()?, underway) {
            return self.waiting.pop_front();
        }
        let urgent = self.waiting.iter().position(|command| goes_ahead(command, underway))?;
        self.waiting.remove(urgent)
    }
}

/// Whether a command ends the engine.
pub(super) fn is_exit(command: &Command) -> bool {
    match command.untracked() {
        Command::Shutdown => true,
        Command::Input { text } => CommandLine::parse(text)
            .is_some_and(|line| commands::builtin_name(line.name) == Some("exit")),
        _ => false,
    }
}

fn is_cancel(command: &Command) -> bool {
    match command.untracked() {
        Command::Cancel { run_id } => run_id.is_none(),
        Command::Input { text } => CommandLine::parse(text)
            .is_some_and(|line| commands::builtin_name(line.name) == Some("cancel")),
        _ => false,
    }
}

fn timing(command: &Command) -> Timing {
    match command.untracked() {
        Command::Input { text } => match CommandLine::parse(text) {
            Some(line) => commands::timing(&line),
            None => Timing::AfterMessages,
        },
        Command::Submit { .. }
        | Command::Message { .. }
        | Command::Assign { .. }
        | Command::Attach { .. }
        | Command::Retry { .. } => Timing::AfterMessages,
        Command::Cancel { .. }
        | Command::Answer { .. }
        | Command::SetMode { .. }
        | Command::NextMode
        | Command::Shutdown => Timing::Urgent,
        _ => Timing::Now,
    }
}

fn must_wait(command: &Command, underway: Underway) -> bool {
    if underway.local_work || underway.server_wait {
        return true;
    }
    match timing(command) {
        Timing::Urgent | Timing::Now => false,
        Timing::AfterMessages => underway.message_job,
        Timing::AfterJobs | Timing::BetweenTurns => underway.job,
    }
}

/// Local work is let finish before a shutdown, so that an export or a message is not lost. With
/// nothing running, a cancel is meant for whatever that work starts, so it keeps its place too.
fn goes_ahead(command: &Command, underway: Underway) -> bool {
    match command.untracked() {
        Command::Shutdown => !underway.local_work,
        command => timing(command) == Timing::Urgent && (underway.run || !underway.local_work),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The lines that can go while `underway` lasts, in the order in which they do.
    fn taken(lines: &[&str], underway: Underway) -> Vec<String> {
        let mut inbox = Inbox::new(mpsc::unbounded_channel().1);
        for line in lines {
            inbox.push_back(match *line {
                "CANCEL" => Command::Cancel { run_id: None },
                "SHUTDOWN" => Command::Shutdown,
                text => Command::Input { text: text.to_owned() },
            });
        }
        let name = |command| match command {
            Command::Input { text } => text,
            Command::Shutdown => "SHUTDOWN".to_owned(),
            _ => "CANCEL".to_owned(),
        };
        std::iter::from_fn(|| inbox.take_next(underway)).map(name).collect()
    }

    #[test]
    fn with_nothing_underway_even_a_cancel_keeps_its_place() {
        let lines = ["hello", "/undo", "CANCEL", "SHUTDOWN"];
        assert_eq!(taken(&lines, Underway::default()), lines);
    }

    #[test]
    fn every_way_to_cancel_goes_ahead_of_a_wait_for_servers() {
        let underway = Underway { server_wait: true, ..Underway::default() };
        let lines = ["hello", "/tasks", "/cancel", "/tasks cancel 1", "CANCEL", "SHUTDOWN"];
        assert_eq!(taken(&lines, underway), lines[2..]);
    }

    #[test]
    fn a_job_holds_up_only_what_depends_on_it_and_what_comes_after() {
        let underway = Underway { job: true, run: true, ..Underway::default() };
        let lines = ["hello", "/stats", "/diff", "/queue", "CANCEL"];
        assert_eq!(taken(&lines, underway), ["hello", "/stats", "CANCEL"]);
    }

    #[test]
    fn a_message_waits_for_the_one_that_a_command_is_still_making() {
        let underway = Underway { job: true, message_job: true, run: true, ..Underway::default() };
        assert_eq!(taken(&["/stats", "hello"], underway), ["/stats"]);
    }

    #[test]
    fn local_work_is_passed_only_by_a_cancel_that_has_a_run_to_stop() {
        let idle = Underway { local_work: true, ..Underway::default() };
        assert!(taken(&["CANCEL", "SHUTDOWN"], idle).is_empty());
        assert_eq!(taken(&["SHUTDOWN", "CANCEL"], Underway { run: true, ..idle }), ["CANCEL"]);
    }
}
