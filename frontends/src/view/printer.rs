//! Turns snapshots into what the REPL and the full screen show.
//!
//! That has two parts. Finished lines are produced once and never change, so the REPL can leave
//! them in the scrollback. Live rows, for what is still streaming or running, are made anew for
//! each frame.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use praisonai_state::event::{Notice, Question, RunKind, Switch};
use praisonai_state::ui::{Block, Body, RunState, ToolBlock};
use praisonai_state::words::{counted, tail};
use praisonai_state::{CallId, Input, Preferences, Timestamp, TraceId, UIStateModel};

use super::feed::{Feed, TranscriptChange, find_block};
use super::line::{Line, Tone};
use super::markdown::Markdown;
use super::{approval, blocks, status};

/// The user may have looked away from a turn that takes this long, so its end rings the bell.
const LONG_TURN: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Printer {
    trace_id: TraceId,
    highlights_code: bool,
    /// The width that finished lines are laid out for.
    columns: usize,
    ui: Arc<UIStateModel>,
    feed: Feed,
    /// The finished lines that the frontend has not taken yet.
    finished: Vec<Line>,
    wants_clear: bool,
    wants_bell: bool,
    ends_with_text: bool,
    /// The answers and reasoning that are streaming, by the id of their block.
    streams: BTreeMap<u64, TextStream>,
    /// The latest call whose question has been printed.
    last_asked: Option<CallId>,
    /// The `seq` of the slash command that was printed last. If it becomes a message, that is not printed again.
    last_command: Option<u64>,
    /// In verbose mode, the `Q:` line that heads the next answer.
    answer_heading: Option<String>,
}

#[derive(Default)]
struct TextStream {
    /// The text since the last line break.
    unfinished_line: String,
    markdown: Markdown,
}

impl Printer {
    pub(crate) fn new(trace_id: TraceId, preferences: &Preferences) -> Self {
        let highlights_code = preferences.enable_syntax_highlighting && preferences.has_colour();
        Self { trace_id, highlights_code, columns: 80, ..Self::default() }
    }

    pub(crate) fn set_columns(&mut self, columns: usize) {
        self.columns = columns;
    }

    /// The latest snapshot.
    pub(crate) fn ui(&self) -> &UIStateModel {
        &self.ui
    }

    /// The question that this launch has to answer.
    pub(crate) fn question(&self) -> Option<&Question> {
        approval::pending_question(&self.ui, &self.trace_id)
    }

    /// Whether the last finished line has text, so that what follows needs a blank line.
    pub(crate) fn ends_with_text(&self) -> bool {
        self.ends_with_text
    }

    pub(crate) fn has_finished_lines(&self) -> bool {
        !self.finished.is_empty()
    }

    pub(crate) fn take_finished_lines(&mut self) -> Vec<Line> {
        mem::take(&mut self.finished)
    }

    /// Whether the lines that were taken earlier are to be cleared from the screen.
    pub(crate) fn take_clear(&mut self) -> bool {
        mem::take(&mut self.wants_clear)
    }

    /// Whether a question has been asked or a long turn has ended since the last call.
    pub(crate) fn take_bell(&mut self) -> bool {
        mem::take(&mut self.wants_bell)
    }

    /// Takes in a new snapshot, and prints whatever has been finished since the last one.
    pub(crate) fn show(&mut self, ui: Arc<UIStateModel>) {
        let previous = mem::replace(&mut self.ui, ui.clone());
        let mut is_replay = false;
        for change in self.feed.advance(&ui) {
            match change {
                TranscriptChange::Replaced => {
                    is_replay = true;
                    // The first transcript is printed under whatever the terminal already shows.
                    self.wants_clear = previous.seq > 0;
                    self.start_transcript();
                }
                TranscriptChange::Opened(block) => {
                    if matches!(block.body, Body::Answer(_) | Body::Reasoning(_)) {
                        self.print_gap();
                    }
                }
                TranscriptChange::Appended(block, text) => self.append(block, &text),
                TranscriptChange::Closed(block) => {
                    // What another launch's command says of its own mode or model is not true here.
                    let is_from_elsewhere = is_replay || block.trace_id != self.trace_id;
                    let is_hidden = is_from_elsewhere && belongs_to_slash_command(block, &ui);
                    if !is_hidden {
                        self.close(block);
                    }
                }
            }
        }
        // A reply that a retry has made void is no longer in the transcript.
        self.streams.retain(|id, _| find_block(&ui, *id).is_some());
        self.print_new_question(&previous, &ui);
        self.note_ended_turns(&previous, &ui);
    }

    /// Prints a notice that is not part of the transcript.
    pub(crate) fn alert(&mut self, notice: &Notice) {
        // An answer that an earlier launch left unfinished comes before any news of this launch.
        let mut unfinished = Vec::new();
        for stream in self.streams.values_mut() {
            unfinished.extend(Line::many(Tone::Plain, &stream.unfinished_line));
            stream.unfinished_line.clear();
        }
        self.print(unfinished);
        self.print_gap();
        self.print(blocks::notice(notice));
    }

    /// Adds finished lines.
    pub(crate) fn print(&mut self, lines: impl IntoIterator<Item = Line>) {
        for line in lines {
            self.ends_with_text = !line.is_empty();
            self.finished.push(line);
        }
    }

    /// Adds a blank line, unless there is one already or the display is dense.
    pub(crate) fn print_gap(&mut self) {
        if self.ends_with_text && !self.is_on(Switch::Dense) {
            self.print([Line::default()]);
        }
    }

    /// The rows of what is still streaming or running. Of a very long line, only the end that fills
    /// about `max_rows` is laid out.
    pub(crate) fn live_rows(&self, columns: usize, max_rows: usize) -> Vec<Line> {
        let mut rows = Vec::new();
        for block in self.feed.open_blocks(&self.ui) {
            if let Body::Tool(tool) = &block.body {
                rows.extend(blocks::running_tool(tool, columns));
            } else if let Some(stream) = self.streams.get(&block.id) {
                let text = tail(&stream.unfinished_line, columns * max_rows);
                let lines = match block.body {
                    Body::Answer(_) => stream.markdown.preview(text, columns),
                    _ => text.lines().map(blocks::reasoning).collect(),
                };
                rows.extend(lines.iter().flat_map(|line| line.wrap(columns)));
            }
        }
        rows
    }

    /// The choices if a question is waiting, or else the status line.
    pub(crate) fn footer(
        &self,
        preferences: &Preferences,
        now: Timestamp,
        columns: usize,
    ) -> Vec<Line> {
        if let Some(question) = self.question() {
            approval::choices(question).iter().flat_map(|line| line.wrap(columns)).collect()
        } else if preferences.show_status_bar || self.ui.is_processing() {
            vec![status::status(&self.ui, now, columns)]
        } else {
            Vec::new()
        }
    }

    fn is_on(&self, switch: Switch) -> bool {
        self.ui.switches.contains(&switch)
    }

    fn start_transcript(&mut self) {
        self.finished.clear();
        self.streams.clear();
        let title = Line::new(Tone::Strong, concat!("PraisonAI ", env!("CARGO_PKG_VERSION")));
        self.print([title.and(Tone::Dim, &format!(" · {} · /help", self.ui.workspace))]);
        let earlier = self.ui.transcript.earlier_turns as usize;
        if earlier > 0 {
            self.print([Line::new(Tone::Dim, &format!("… {}", counted(earlier, "earlier turn")))]);
        }
    }

    fn print_new_question(&mut self, previous: &UIStateModel, ui: &UIStateModel) {
        let Some(question) = approval::pending_question(ui, &self.trace_id) else { return };
        let earlier = approval::pending_question(previous, &self.trace_id);
        if earlier.is_some_and(|earlier| earlier.call_id == question.call_id) {
            return;
        }
        self.print_gap();
        self.print(approval::question(question));
        self.last_asked = Some(question.call_id.clone());
        self.wants_bell = true;
    }

    /// Marks the end of each turn that was still running in the previous snapshot.
    fn note_ended_turns(&mut self, previous: &UIStateModel, ui: &UIStateModel) {
        for turn in previous.running.iter().filter(|run| run.kind == RunKind::Turn) {
            let Some(turn) = ui.run(&turn.id) else { continue };
            let Some(ended_at) = turn.ended_at else { continue };
            let was_long = turn.started_at.is_some_and(|start| ended_at.since(start) >= LONG_TURN);
            // A user who has just cancelled is already looking.
            if was_long && turn.state != RunState::Cancelled {
                self.wants_bell = true;
            }
            if turn.state == RunState::Succeeded && self.is_on(Switch::Verbose) {
                self.print([blocks::turn_summary(ui.turn_count, turn)]);
            }
        }
    }

    /// Adds `text` to a streaming block, and prints the lines that it completes.
    fn append(&mut self, block: &Block, text: &str) {
        let is_answer = matches!(block.body, Body::Answer(_));
        if is_answer && let Some(heading) = self.answer_heading.take() {
            self.print(Line::many(Tone::Dim, &heading));
            // Markdown such as a heading or a fence is recognised only at the start of a line.
            let label = if text.starts_with(char::is_alphanumeric) { "A: " } else { "A:\n" };
            self.streams.entry(block.id).or_default().unfinished_line.push_str(label);
        }

        let stream = self.streams.entry(block.id).or_default();
        // Only the new text is searched, so that a very long line is not scanned again and again.
        let Some((completing, rest)) = text.rsplit_once('\n') else {
            stream.unfinished_line.push_str(text);
            return;
        };
        let complete = mem::replace(&mut stream.unfinished_line, rest.to_owned()) + completing;
        let mut lines = Vec::new();
        for line in complete.split('\n') {
            if is_answer {
                lines.extend(stream.markdown.line(line, self.columns, self.highlights_code));
            } else {
                lines.push(blocks::reasoning(line));
            }
        }
        self.print(lines);
    }

    fn close(&mut self, block: &Block) {
        match &block.body {
            Body::User(input) => self.print_message(input, block.command_seq),
            Body::Command(text) => {
                self.last_command = Some(block.seq);
                self.print_gap();
                self.print(blocks::user_input(text));
            }
            Body::Answer(_) | Body::Reasoning(_) => self.end_stream(block),
            Body::Tool(tool) => self.print_tool(tool),
            Body::Notice(notice) => self.print(blocks::notice(notice)),
        }
    }

    fn print_message(&mut self, input: &Input, command_seq: Option<u64>) {
        let is_already_printed = command_seq.is_some() && command_seq == self.last_command;
        if !is_already_printed {
            self.print_gap();
            self.print(blocks::user_input(input.shown()));
        }
        self.print(blocks::attachments(input));
        self.answer_heading =
            if self.is_on(Switch::Verbose) { Some(format!("Q: {}", input.shown())) } else { None };
    }

    fn end_stream(&mut self, block: &Block) {
        if self.streams.get(&block.id).is_some_and(|stream| !stream.unfinished_line.is_empty()) {
            self.append(block, "\n");
        }
        if let Some(mut stream) = self.streams.remove(&block.id) {
            self.print(stream.markdown.finish(self.columns));
        }
        // In verbose mode, the turn's summary follows directly.
        if !self.is_on(Switch::Verbose) {
            self.print_gap();
        }
    }

    fn print_tool(&mut self, tool: &ToolBlock) {
        self.print([blocks::tool(tool)]);
        let has_diff = tool
            .result
            .as_ref()
            .is_some_and(|result| result.diff.is_some() || !result.patched.is_empty());
        let question_showed_diff = has_diff && self.last_asked.as_ref() == Some(&tool.call_id);
        if !self.is_on(Switch::Dense) && !question_showed_diff {
            self.print(blocks::tool_details(tool, self.columns));
        }
    }
}

/// Whether the block is a slash command or its output, which a replayed conversation leaves out.
fn belongs_to_slash_command(block: &Block, ui: &UIStateModel) -> bool {
    match &block.body {
        Body::Command(_) => true,
        Body::Notice(notice) => {
            let run = block.run_id.as_ref().and_then(|run_id| ui.run(run_id));
            notice.level.is_output() || run.is_none_or(|run| run.kind == RunKind::Job)
        }
        _ => false,
    }
}
