//! Turns snapshots into lines that are finished, and the live ones under them. The REPL and the full
//! screen both show these.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use praisonai_state::event::{Notice, Question, RunKind, Switch};
use praisonai_state::ui::{Block, Body, RunState};
use praisonai_state::words::{counted, tail};
use praisonai_state::{CallId, Timestamp, TraceId, UIStateModel};

use super::feed::{Feed, Piece};
use super::line::{Line, Tone};
use super::markdown::Markdown;
use super::{approval, blocks, status};
use crate::Preferences;

/// The user may have looked away from a turn that takes this long.
const LONG_TURN: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Printer {
    trace_id: TraceId,
    highlight: bool,
    pub(crate) columns: usize,
    pub(crate) ui: Arc<UIStateModel>,
    feed: Feed,
    /// For the frontend to take.
    pub(crate) finished: Vec<Line>,
    /// Whether all that was printed before `finished` is to be wiped.
    pub(crate) wiped: bool,
    /// Whether something has happened that is worth a bell.
    pub(crate) rings: bool,
    pub(crate) ends_with_text: bool,
    /// For each streaming block, its unfinished last line.
    streams: BTreeMap<u64, (String, Markdown)>,
    /// The latest call whose question has been printed.
    asked: Option<CallId>,
    /// The slash command printed last. If it became a message, that is not printed again.
    last_command: Option<String>,
    /// In verbose mode, the question that heads the next answer.
    heading: Option<String>,
}

impl Printer {
    pub(crate) fn new(trace_id: TraceId, preferences: &Preferences) -> Self {
        let highlight = preferences.enable_syntax_highlighting && preferences.has_colour();
        Self { trace_id, highlight, columns: 80, ..Self::default() }
    }

    pub(crate) fn alert(&mut self, notice: &Notice) {
        // What an earlier launch had begun to say comes before news of this one.
        let begun: Vec<_> =
            self.streams.values_mut().map(|(begun, _)| std::mem::take(begun)).collect();
        self.print(begun.iter().flat_map(|text| Line::many(Tone::Plain, text)));
        self.gap();
        self.print(blocks::notice(notice));
    }

    /// The question that this launch has to answer.
    pub(crate) fn question(&self) -> Option<&Question> {
        approval::waiting(&self.ui, &self.trace_id)
    }

    pub(crate) fn show(&mut self, ui: Arc<UIStateModel>) {
        let was_asking = self.question().map(|question| question.call_id.clone());
        let (before, mut replaying) = (std::mem::replace(&mut self.ui, ui.clone()), false);
        for piece in self.feed.advance(&ui) {
            match piece {
                Piece::Restart => {
                    (replaying, self.wiped) = (true, before.seq > 0);
                    self.restart();
                }
                Piece::Opened(block)
                    if matches!(block.body, Body::Answer(_) | Body::Reasoning(_)) =>
                {
                    self.gap();
                }
                Piece::Opened(_) => {}
                Piece::Text(block, text) => self.stream(block, &text),
                Piece::Closed(block) if replaying && is_about_a_command(block, &ui) => {}
                Piece::Closed(block) => self.close(block),
            }
        }
        // A reply that a retry made void has left the transcript.
        self.streams
            .retain(|id, _| ui.transcript.from(*id).next().is_some_and(|block| block.id == *id));
        if let Some(question) = self
            .question()
            .filter(|question| was_asking.as_ref() != Some(&question.call_id))
            .cloned()
        {
            self.gap();
            self.print(approval::question(&question));
            (self.asked, self.rings) = (Some(question.call_id), true);
        }
        self.end_turns(&before);
    }

    /// Marks the end of each turn that was running in the snapshot before.
    fn end_turns(&mut self, before: &UIStateModel) {
        let ui = self.ui.clone();
        let turns = before.running.iter().filter(|run| run.kind == RunKind::Turn);
        for run in turns.filter_map(|run| ui.run(&run.id)) {
            let Some(end) = run.ended_at.filter(|_| run.state != RunState::Cancelled) else {
                continue;
            };
            self.rings |= run.started_at.is_some_and(|start| end.since(start) >= LONG_TURN);
            if self.is_on(Switch::Verbose) && run.state == RunState::Succeeded {
                self.print([blocks::completion(ui.turn_count, run)]);
            }
        }
    }

    fn is_on(&self, switch: Switch) -> bool {
        self.ui.switches.contains(&switch)
    }

    fn restart(&mut self) {
        (self.finished, self.streams) = Default::default();
        let title = Line::new(Tone::Strong, concat!("PraisonAI ", env!("CARGO_PKG_VERSION")));
        self.print([title.and(Tone::Dim, &format!(" · {} · /help", self.ui.workspace))]);
        let earlier = self.ui.transcript.earlier_turns as usize;
        if earlier > 0 {
            self.print([Line::new(Tone::Dim, &format!("… {}", counted(earlier, "earlier turn")))]);
        }
    }

    fn stream(&mut self, block: &Block, text: &str) {
        let is_answer = matches!(block.body, Body::Answer(_));
        let heading = self.heading.take_if(|_| is_answer);
        self.print(heading.iter().flat_map(|question| Line::many(Tone::Dim, question)));
        let (begun, markdown) = self.streams.entry(block.id).or_default();
        if heading.is_some() {
            begun.push_str(if text.starts_with(char::is_alphanumeric) { "A: " } else { "A:\n" });
        }
        let held = begun.len();
        begun.push_str(text);
        let Some(end) = text.rfind('\n').map(|end| held + end) else { return };
        let render = |line: &str| {
            if is_answer {
                markdown.line(line, self.columns, self.highlight)
            } else {
                vec![blocks::prose(Line::new(Tone::Dim, line))]
            }
        };
        let lines: Vec<_> = begun[..end].split('\n').flat_map(render).collect();
        begun.drain(..=end);
        self.print(lines);
    }

    fn close(&mut self, block: &Block) {
        match &block.body {
            Body::User(input) => {
                if input.typed.is_none() || input.typed != self.last_command.take() {
                    self.gap();
                    self.print(blocks::typed(input.shown()));
                }
                self.print(blocks::attachments(input));
                self.heading = self.is_on(Switch::Verbose).then(|| format!("Q: {}", input.shown()));
            }
            Body::Command(text) => {
                self.last_command = Some(text.clone());
                self.gap();
                self.print(blocks::typed(text));
            }
            Body::Answer(_) | Body::Reasoning(_) => {
                if self.streams.get(&block.id).is_some_and(|(begun, _)| !begun.is_empty()) {
                    self.stream(block, "\n");
                }
                let held =
                    self.streams.remove(&block.id).unwrap_or_default().1.finish(self.columns);
                self.print(held);
                if !self.is_on(Switch::Verbose) {
                    self.gap();
                }
            }
            Body::Tool(tool) => {
                self.print([blocks::tool(tool)]);
                let diff_was_shown = self.asked.as_ref() == Some(&tool.call_id)
                    && tool.result.as_ref().is_some_and(|result| result.diff.is_some());
                if !self.is_on(Switch::Dense) && !diff_was_shown {
                    self.print(blocks::details(tool, self.columns));
                }
            }

            Body::Notice(notice) => self.print(blocks::notice(notice)),
        }
    }

    pub(crate) fn print(&mut self, lines: impl IntoIterator<Item = Line>) {
        for line in lines {
            self.ends_with_text = !line.is_empty();
            self.finished.push(line);
        }
    }

    pub(crate) fn gap(&mut self) {
        if self.ends_with_text && !self.is_on(Switch::Dense) {
            self.print([Line::default()]);
        }
    }

    /// The choices if a question waits, or else the status line.
    pub(crate) fn footer(
        &self,
        preferences: &Preferences,
        now: Timestamp,
        columns: usize,
    ) -> Vec<Line> {
        match self.question() {
            Some(question) => {
                approval::choices(question).iter().flat_map(|line| line.rows(columns)).collect()
            }
            None if preferences.show_status_bar || self.ui.is_processing() => {
                vec![status::status(&self.ui, now, columns)]
            }
            None => Vec::new(),
        }
    }

    /// The rows of what is still streaming or running. Only about `most` of them are worked out.
    pub(crate) fn live(&self, columns: usize, most: usize) -> Vec<Line> {
        let mut rows = Vec::new();
        for block in self.feed.open_blocks(&self.ui) {
            if let Body::Tool(tool) = &block.body {
                rows.push(blocks::tool(tool).fitted(columns));
                let output: Vec<_> = tool.output.lines().rev().take(blocks::OUTPUT_LINES).collect();
                rows.extend(output.iter().rev().map(|line| blocks::output_row(line, columns)));
            } else if let Some((begun, markdown)) = self.streams.get(&block.id) {
                let begun = tail(begun, columns * most);
                let lines = match block.body {
                    Body::Answer(_) => markdown.preview(begun, columns),
                    _ => Line::many(Tone::Dim, begun).map(blocks::prose).collect(),
                };
                rows.extend(lines.iter().flat_map(|line| line.rows(columns)));
            }
        }
        rows
    }
}

/// Old slash commands and their output are no part of a conversation that is replayed.
fn is_about_a_command(block: &Block, ui: &UIStateModel) -> bool {
    let is_job = |run| ui.run(run).is_none_or(|run| run.kind == RunKind::Job);
    match &block.body {
        Body::Command(_) => true,
        Body::Notice(notice) => {
            notice.level.is_output() || block.run_id.as_ref().is_none_or(is_job)
        }
        _ => false,
    }
}
