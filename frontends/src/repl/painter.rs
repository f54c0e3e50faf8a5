//! Turns snapshots into frames: lines that are finished, and the live rows under them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use praisonai_state::event::Level;
use praisonai_state::ui::{Block, Body};
use praisonai_state::words::{counted, tail};
use praisonai_state::{CallId, Timestamp, TraceId, UIStateModel, Update};

use super::region::Region;
use super::{Common, Request};
use crate::terminal::{self, Size};
use crate::view::feed::{Feed, Piece};
use crate::view::line::{Line, Tone, render};
use crate::view::{approval, blocks, status};

const LIVE_OUTPUT_ROWS: usize = 4;

pub(super) struct Painter {
    colour: bool,
    trace_id: TraceId,
    common: Common,
    ui: Arc<UIStateModel>,
    feed: Feed,
    region: Region,
    /// Waiting for the next frame.
    finished: Vec<Line>,
    ends_blank: bool,
    /// The unfinished last line of each streaming block.
    partial: BTreeMap<u64, String>,
    /// The call whose question has been printed.
    asked: Option<CallId>,
    /// The slash command printed last. If it became a message, that is not printed again.
    last_command: Option<String>,
    pub(super) changed: bool,
    pub(super) closed: bool,
}

impl Painter {
    pub(super) fn new(colour: bool, trace_id: TraceId, common: Common) -> Self {
        let (ui, feed, region, finished, partial, last_command) = Default::default();
        let (ends_blank, asked, changed, closed) = (true, None, false, false);
        Self {
            colour,
            trace_id,
            common,
            ui,
            feed,
            region,
            finished,
            ends_blank,
            partial,
            asked,
            last_command,
            changed,
            closed,
        }
    }

    pub(super) fn take(&mut self, update: Update) {
        self.changed = true;
        match update {
            Update::Changed { snapshot, .. } => self.show(snapshot),
            Update::Alert(notice) => {
                // What an earlier launch had begun to say comes before news of this one.
                let begun = std::mem::take(&mut self.partial);
                self.print(begun.values().flat_map(|text| Line::many(Tone::Plain, text)));
                self.gap();
                self.print(blocks::notice(&notice));
            }
            Update::Idle { .. } => {}
            Update::Closed => self.closed = true,
        }
    }

    pub(super) fn grant(&mut self, request: &Request) {
        match request {
            Request::ClearScreen => self.region.clear_screen(),
            Request::Suspended => self.region.forget(),
        }
        self.changed = true;
    }

    pub(super) fn is_ticking(&self) -> bool {
        !self.ui.running.is_empty() || !self.finished.is_empty()
    }

    fn show(&mut self, ui: Arc<UIStateModel>) {
        let mut replaying = false;
        for piece in self.feed.advance(&ui) {
            match piece {
                Piece::Restart => {
                    replaying = true;
                    self.restart(&ui);
                }
                Piece::Opened(block) if is_streamed(block) => self.gap(),
                Piece::Opened(_) => {}
                Piece::Text(block, text) => self.stream(block, &text),
                Piece::Closed(block) if replaying && is_about_a_command(block) => {}
                Piece::Closed(block) => self.close(block),
            }
        }
        // A reply that a retry made void has left the transcript.
        self.partial
            .retain(|id, _| ui.transcript.from(*id).next().is_some_and(|block| block.id == *id));
        let own = |run| ui.run(run).is_some_and(|run| run.trace_id == self.trace_id);
        let question = ui
            .approvals
            .iter()
            .find(|approval| own(&approval.run_id))
            .map(|approval| &approval.question);
        if let Some(question) =
            question.filter(|question| self.asked.as_ref() != Some(&question.call_id))
        {
            self.gap();
            self.print(approval::question(question));
        }
        self.asked = question.map(|question| question.call_id.clone());
        self.common.lock().ui = ui.clone();
        self.ui = ui;
    }

    fn restart(&mut self, ui: &UIStateModel) {
        if self.ui.seq > 0 {
            self.region.clear_screen();
        }
        self.finished.clear();
        self.partial.clear();
        let title = Line::new(Tone::Strong, concat!("PraisonAI ", env!("CARGO_PKG_VERSION")));
        self.print([title.and(Tone::Dim, &format!(" · {} · /help", ui.workspace))]);
        if ui.transcript.earlier_turns > 0 {
            let earlier = counted(ui.transcript.earlier_turns as usize, "earlier turn");
            self.print([Line::new(Tone::Dim, &format!("… {earlier}"))]);
        }
    }

    fn stream(&mut self, block: &Block, text: &str) {
        let partial = self.partial.entry(block.id).or_default();
        let Some((ended, rest)) = text.rsplit_once('\n') else { return partial.push_str(text) };
        let lines = std::mem::replace(partial, rest.to_owned()) + ended;
        self.print(lines.split('\n').map(|line| Line::new(tone(block), line)));
    }

    fn close(&mut self, block: &Block) {
        match &block.body {
            Body::User(input) => {
                if input.typed.is_none() || input.typed != self.last_command.take() {
                    self.gap();
                    self.print(blocks::typed(input.shown()));
                }
                self.print(blocks::attachments(input));
            }
            Body::Command(text) => {
                self.last_command = Some(text.clone());
                self.gap();
                self.print(blocks::typed(text));
            }
            Body::Answer(_) | Body::Reasoning(_) => {
                let rest = self.partial.remove(&block.id).unwrap_or_default();
                self.print(Line::many(tone(block), &rest));
                self.gap();
            }
            Body::Tool(tool) => self.print([blocks::tool(tool)]),
            Body::Notice(notice) => self.print(blocks::notice(notice)),
        }
    }

    fn print(&mut self, lines: impl IntoIterator<Item = Line>) {
        for line in lines {
            self.ends_blank = line.is_empty();
            self.finished.push(line);
        }
    }

    fn gap(&mut self) {
        if !self.ends_blank {
            self.print([Line::default()]);
        }
    }

    /// `None` if the screen is up to date, or cannot be drawn on because the draft fills it.
    pub(super) fn frame(&mut self) -> Option<String> {
        let size = terminal::size();
        let room =
            size.rows.checked_sub(self.common.lock().draft_rows + 1).filter(|room| *room > 0)?;
        let mut live = self.live(size);
        live.drain(..live.len().saturating_sub(room));
        let frame = self.region.frame(&std::mem::take(&mut self.finished), live, size, self.colour);
        self.common.lock().gate.show(self.asked.as_ref());
        frame
    }

    fn live(&self, size: Size) -> Vec<Line> {
        let mut rows = Vec::new();
        for block in self.feed.open_blocks(&self.ui) {
            if let Body::Tool(tool) = &block.body {
                rows.push(blocks::tool(tool).fitted(size.columns));
                let output: Vec<_> = tool.output.lines().rev().take(LIVE_OUTPUT_ROWS).collect();
                rows.extend(
                    output.iter().rev().map(|line| {
                        Line::new(Tone::Dim, &format!("  {line}")).fitted(size.columns)
                    }),
                );
            } else if let Some(partial) =
                self.partial.get(&block.id).filter(|partial| !partial.is_empty())
            {
                rows.extend(
                    Line::new(tone(block), tail(partial, size.columns * size.rows / 2))
                        .rows(size.columns),
                );
            }
        }
        if !rows.is_empty() || !self.ends_blank {
            rows.push(Line::default());
        }
        rows.extend(status::queue(&self.ui).map(|line| line.fitted(size.columns)));
        let asked = self
            .ui
            .approvals
            .iter()
            .find(|approval| Some(&approval.question.call_id) == self.asked.as_ref());
        let now = Timestamp(0).after(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        match asked {
            Some(asked) => rows.extend(
                approval::choices(&asked.question).iter().flat_map(|line| line.rows(size.columns)),
            ),
            None => rows.push(status::status(&self.ui, now).fitted(size.columns)),
        }
        rows
    }

    /// What replaces the live region and the prompt once the editor has let go of the terminal.
    pub(super) fn farewell(&mut self, saved: bool) -> String {
        if saved && !self.ui.title.is_empty() {
            self.gap();
            let resume = format!("To resume this session: praisonai -s {}", self.ui.session_id);
            self.print([Line::new(Tone::Dim, &resume)]);
        }
        let draft_rows = self.common.lock().draft_rows.max(1);
        self.region.erase(terminal::size(), draft_rows) + &render(&self.finished, self.colour)
    }
}

fn is_streamed(block: &Block) -> bool {
    matches!(block.body, Body::Answer(_) | Body::Reasoning(_))
}

/// Old slash commands and their output are no part of a conversation that is replayed.
fn is_about_a_command(block: &Block) -> bool {
    match &block.body {
        Body::Command(_) => true,
        Body::Notice(notice) => {
            block.run_id.is_none() || matches!(notice.level, Level::Output | Level::Diff)
        }
        _ => false,
    }
}

fn tone(block: &Block) -> Tone {
    if matches!(block.body, Body::Reasoning(_)) { Tone::Dim } else { Tone::Plain }
}
