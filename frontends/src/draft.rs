//! What Enter and Up mean for a draft. The REPL and the full screen both ask here.

use praisonai_state::event::Switch;
use praisonai_state::{Command, UIStateModel};

pub(crate) enum Enter {
    /// Adds a line at the cursor.
    NewLine,
    /// The draft becomes this, which has a line break in place of the trailing backslash.
    Continue(String),
    Send(String),
}

pub(crate) struct Draft<'a> {
    /// The text on each side of the cursor.
    pub(crate) before: &'a str,
    pub(crate) after: &'a str,
    /// The characters that begin a command, which is complete with its first line.
    pub(crate) command_marks: &'a [char],
}

impl Draft<'_> {
    /// Alt-Enter and Ctrl-J are `modified`. In multiline mode they swap meanings with Enter.
    pub(crate) fn enter(&self, modified: bool, ui: &UIStateModel) -> Enter {
        let text = format!("{}{}", self.before, self.after);
        let is_multiline = ui.switches.contains(&Switch::Multiline);
        let is_complete = text.is_empty()
            || text.ends_with('\n')
            || text.starts_with(self.command_marks)
            || !ui.approvals.is_empty();
        let adds_line = if is_multiline { !modified && !is_complete } else { modified };
        match self.before.strip_suffix('\\') {
            _ if adds_line => Enter::NewLine,
            Some(before) if self.after.is_empty() => Enter::Continue(format!("{before}\n")),
            _ if is_multiline => Enter::Send(text.trim_end().to_owned()),
            _ => Enter::Send(text),
        }
    }

    /// Up on an empty draft takes the last queued message back: gives its text, and the command
    /// that takes it off the queue.
    pub(crate) fn take_back(&self, ui: &UIStateModel) -> Option<(String, Command)> {
        let run = ui.queue.last().filter(|_| self.before.is_empty() && self.after.is_empty())?;
        Some((run.input.shown().to_owned(), Command::Unqueue { run_id: run.id.clone() }))
    }
}
