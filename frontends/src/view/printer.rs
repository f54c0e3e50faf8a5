//! Turns snapshots into what the REPL and the full screen show.
//!
//! That has two parts. Finished entries are produced once and never change, so the REPL can leave
//! them in the scrollback. Live rows, for what is still streaming or may still grow, are made anew
//! for each frame.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use praisonai_state::event::{Notice, RunKind, Switch};
use praisonai_state::report::Report;
use praisonai_state::ui::{Block, Body, RunState, TurnEnd};
use praisonai_state::words::{counted, tail};
use praisonai_state::{Input, Preferences, TraceId, UIStateModel};

use super::entry::{Entry, Fold};
use super::feed::{Feed, TranscriptChange, find_block};
use super::line::{Line, Tone};
use super::markdown::Markdown;
use super::{blocks, calls, diff};

/// Something of this launch that has just happened, and that the frontend may act on.
pub(crate) enum Cue {
    /// A message or a command has been sent.
    Input,
    Report(Arc<Report>),
    TurnEnded(TurnEnd),
}

/// What was printed last, which decides whether the next thing needs a blank line.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Last {
    #[default]
    Gap,
    Input,
    Thought,
    Answer,
    Other,
}

#[derive(Default)]
pub(crate) struct Printer {
    trace_id: TraceId,
    highlights: bool,
    shows_mode: bool,
    ui: Arc<UIStateModel>,
    feed: Feed,
    /// The finished entries that the frontend has not taken yet.
    finished: Vec<Entry>,
    cues: Vec<Cue>,
    wants_clear: bool,
    last: Last,
    /// The answers that are streaming, by the id of their block.
    streams: BTreeMap<u64, TextStream>,
    /// The latest calls, while all of them have only looked round and more such may follow.
    exploring: Vec<Arc<Block>>,
    /// The `seq` of the slash command that was printed last. If it becomes a message, that is not printed again.
    last_command: Option<u64>,
    /// In verbose mode, the `Q:` line that heads the next answer.
    answer_heading: Option<String>,
}

struct TextStream {
    /// The text since the last line break.
    unfinished_line: String,
    markdown: Markdown,
}

impl Printer {
    pub(crate) fn new(trace_id: TraceId, preferences: &Preferences) -> Self {
        let shows_mode = !preferences.show_status_bar;
        Self { trace_id, highlights: preferences.highlights_code(), shows_mode, ..Self::default() }
    }

    /// The latest snapshot.
    pub(crate) fn ui(&self) -> &Arc<UIStateModel> {
        &self.ui
    }

    /// Whether the last finished line has text, so that what follows needs a blank line.
    pub(crate) fn ends_with_text(&self) -> bool {
        self.last != Last::Gap
    }

    pub(crate) fn has_finished(&self) -> bool {
        !self.finished.is_empty()
    }

    pub(crate) fn take_finished(&mut self) -> Vec<Entry> {
        mem::take(&mut self.finished)
    }

    pub(crate) fn take_cues(&mut self) -> Vec<Cue> {
        mem::take(&mut self.cues)
    }

    /// Whether the entries that were taken earlier are to be cleared from the screen.
    pub(crate) fn take_clear(&mut self) -> bool {
        mem::take(&mut self.wants_clear)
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
                TranscriptChange::Opened(_) => {}
                TranscriptChange::Appended(block, text) => self.append(block, &text),
                TranscriptChange::Closed(block) if is_replay || block.trace_id != self.trace_id => {
                    self.replay(block);
                }
                TranscriptChange::Closed(block) => {
                    self.close(block);
                    self.cue(block);
                }
            }
        }
        // A reply that a retry has made void is no longer in the transcript.
        self.streams.retain(|id, _| find_block(&ui, *id).is_some());
        if ui.running.is_empty() {
            self.end_exploring();
        }
        if self.shows_mode && !is_replay && previous.effective_mode() != ui.effective_mode() {
            self.print([Line::new(Tone::Dim, &format!("Mode: {}", ui.effective_mode()))]);
        }
    }

    /// The entries for blocks that have left the snapshot.
    pub(crate) fn entries_of(&self, blocks: &[Arc<Block>]) -> Vec<Entry> {
        let mut printer =
            Self { highlights: self.highlights, ui: self.ui.clone(), ..Self::default() };
        for block in blocks {
            if let Body::Answer(text) = &block.body {
                printer.append(block, &text.to_string());
            }
            printer.replay(block);
        }
        printer.print_gap();
        printer.finished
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

    /// Adds finished entries.
    pub(crate) fn print(&mut self, entries: impl IntoIterator<Item = impl Into<Entry>>) {
        for entry in entries {
            let entry = entry.into();
            self.end_exploring();
            let is_blank = matches!(&entry, Entry::Text(line) if line.is_empty());
            self.last = if is_blank { Last::Gap } else { Last::Other };
            self.finished.push(entry);
        }
    }

    /// Adds a blank line, unless there is one already or the display is dense.
    pub(crate) fn print_gap(&mut self) {
        self.end_exploring();
        if self.ends_with_text() && !self.is_on(Switch::Dense) {
            self.print([Line::default()]);
        }
    }

    /// Finishes the row of the calls that have looked round, so that later ones get a new one.
    pub(crate) fn end_exploring(&mut self) {
        if self.exploring.is_empty() {
            return;
        }
        let blocks = mem::take(&mut self.exploring);
        let summary = Vec::from_iter(calls::explored(&blocks));
        // A fold of checklists alone takes no row.
        if !summary.is_empty() {
            self.last = Last::Other;
        }
        self.finished.push(self.fold(summary, blocks));
    }

    /// The rows of what is still streaming or growing. Of a very long line, only the end that fills
    /// about `max_rows` is laid out.
    pub(crate) fn live_rows(&self, columns: usize, max_rows: usize) -> Vec<Line> {
        let mut lines = Vec::from_iter(calls::explored(&self.exploring));
        for stream in self.streams.values() {
            let text = tail(&stream.unfinished_line, columns * max_rows);
            lines.extend(stream.markdown.preview(text, columns));
        }
        lines.iter().flat_map(|line| line.wrap(columns)).collect()
    }

    fn is_on(&self, switch: Switch) -> bool {
        self.ui.switches.contains(&switch)
    }

    fn fold(&self, summary: Vec<Line>, blocks: Vec<Arc<Block>>) -> Entry {
        Entry::Fold(Fold { summary, blocks, highlights: self.highlights, is_latest: false })
    }

    fn start_transcript(&mut self) {
        self.finished.clear();
        self.streams.clear();
        self.exploring.clear();
        let title = Line::new(Tone::Strong, concat!("PraisonAI ", env!("CARGO_PKG_VERSION")));
        let place = format!(" · {} · /help", self.ui.workspace);
        self.print([title.and(Tone::Dim, &place).wrapped_at_words(0)]);
        let earlier = self.ui.transcript.earlier_turns as usize;
        if earlier > 0 {
            self.print([Line::new(Tone::Dim, &format!("… {}", counted(earlier, "earlier turn")))]);
            self.finished
                .extend(self.ui.transcript.blocks.front().map(|block| Entry::TurnStart(block.id)));
        }
    }

    /// Adds `text` to a streaming answer, and prints the lines that it completes.
    fn append(&mut self, block: &Block, mut text: &str) {
        if !matches!(block.body, Body::Answer(_)) {
            return;
        }
        if !self.streams.contains_key(&block.id) {
            // Some models send blank space before their calls.
            text = text.trim_start_matches(['\n', '\r']);
            if text.is_empty() {
                return;
            }
            self.start_answer(block, text);
        }
        let Some(stream) = self.streams.get_mut(&block.id) else { return };
        // Only the new text is searched, so that a very long line is not scanned again and again.
        let Some((completing, rest)) = text.rsplit_once('\n') else {
            stream.unfinished_line.push_str(text);
            return;
        };
        let complete = mem::replace(&mut stream.unfinished_line, rest.to_owned()) + completing;
        let entries: Vec<_> =
            complete.split('\n').flat_map(|line| stream.markdown.line(line)).collect();
        self.print(entries);
    }

    fn start_answer(&mut self, block: &Block, text: &str) {
        self.end_exploring();
        if self.last != Last::Thought {
            self.print_gap();
        }
        let mut unfinished_line = String::new();
        if let Some(heading) = self.answer_heading.take() {
            self.print(Line::many(Tone::Dim, &heading));
            // Markdown such as a heading or a fence is recognised only at the start of a line.
            if text.starts_with(char::is_alphanumeric) {
                unfinished_line += "A: ";
            } else {
                self.print([Line::new(Tone::Plain, "A:")]);
            }
        }
        self.streams.insert(
            block.id,
            TextStream { unfinished_line, markdown: Markdown::new(self.highlights) },
        );
    }

    /// Prints a block of another launch. What its commands say of their mode or model is not true here.
    fn replay(&mut self, block: &Arc<Block>) {
        if !belongs_to_slash_command(block, &self.ui) {
            self.close(block);
        }
    }

    fn cue(&mut self, block: &Block) {
        self.cues.push(match &block.body {
            Body::User(_) | Body::Command(_) => Cue::Input,
            Body::Notice(Notice { report: Some(report), .. }) => Cue::Report(report.clone()),
            Body::TurnEnd(end) => Cue::TurnEnded(end.clone()),
            _ => return,
        });
    }

    fn close(&mut self, block: &Arc<Block>) {
        match &block.body {
            Body::User(input) => self.print_message(block, input),
            Body::Command(text) => {
                self.last_command = Some(block.seq);
                self.print_gap();
                self.print(blocks::user_input(text));
                self.last = Last::Input;
            }
            Body::Answer(_) => self.end_answer(block),
            Body::Reasoning(text) if text.to_string().trim().is_empty() => {}
            Body::Reasoning(text) => {
                self.print_gap();
                if self.is_on(Switch::Verbose) {
                    self.print(blocks::whole_thought(block, text, self.highlights));
                } else {
                    self.print(
                        [self.fold(vec![blocks::thought(block, text)], vec![block.clone()])],
                    );
                }
                self.last = Last::Thought;
            }
            Body::Tool(_) => self.print_call(block),
            Body::Notice(notice) => self.print_notice(block, notice),
            Body::TurnEnd(end) => self.end_turn(block, end),
        }
    }

    fn print_message(&mut self, block: &Arc<Block>, input: &Input) {
        let is_already_printed =
            block.command_seq.is_some() && block.command_seq == self.last_command;
        if !is_already_printed {
            self.print_gap();
        }
        self.finished.push(Entry::TurnStart(block.id));
        match blocks::folded_input(input.shown()) {
            _ if is_already_printed => {}
            Some(summary) => self.print([self.fold(summary, vec![block.clone()])]),
            None => self.print(blocks::user_input(input.shown())),
        }
        self.print(blocks::attachments(input));
        self.last = Last::Input;
        self.answer_heading =
            if self.is_on(Switch::Verbose) { Some(format!("Q: {}", input.shown())) } else { None };
    }

    fn end_answer(&mut self, block: &Block) {
        let Some(mut stream) = self.streams.remove(&block.id) else { return };
        if !stream.unfinished_line.is_empty() {
            self.print(stream.markdown.line(&stream.unfinished_line));
        }
        self.print(stream.markdown.finish());
        if self.ends_with_text() {
            self.last = Last::Answer;
        }
    }

    fn print_call(&mut self, block: &Arc<Block>) {
        let Body::Tool(call) = &block.body else { return };
        if self.last == Last::Input {
            self.print_gap();
        }
        if calls::is_exploring(call) {
            if self.exploring.last().is_some_and(|last| last.run_id != block.run_id) {
                self.end_exploring();
            }
            self.exploring.push(block.clone());
            return;
        }
        let summary = if self.is_on(Switch::Dense) {
            vec![calls::row(call)]
        } else {
            calls::in_short(block, call, self.highlights)
        };
        self.print([self.fold(summary, vec![block.clone()])]);
    }

    fn print_notice(&mut self, block: &Arc<Block>, notice: &Notice) {
        let lines = match notice.report.as_deref() {
            // The checklist is live, and these lists are shown by a picker.
            Some(Report::Checklist { .. }) if !notice.level.is_output() => return,
            Some(Report::Model { .. }) => return,
            Some(Report::Resumable(list))
                if !list.foreign.is_empty()
                    || list.sessions.iter().any(|other| other.session_id != list.current) =>
            {
                list.unreadable.iter().map(|error| Line::new(Tone::Warning, error)).collect()
            }
            Some(Report::RewindPoints { points }) if !points.is_empty() => return,
            Some(Report::Changes { files }) => vec![diff::total(files)],
            // What an undo changes is folded like an edit. `/expand`, which is no run, is shown whole.
            Some(Report::Diff { files }) if block.run_id.is_some() => {
                let summary = calls::files_in_short(files, self.highlights);
                return self.print([self.fold(summary, vec![block.clone()])]);
            }
            Some(Report::Copy { text }) => {
                vec![Line::new(
                    Tone::Plain,
                    &format!("Copied {}.", counted(text.lines().count(), "line")),
                )]
            }
            _ => blocks::notice(notice),
        };
        if self.last == Last::Answer {
            self.print_gap();
        }
        self.print(lines);
    }

    fn end_turn(&mut self, block: &Block, end: &TurnEnd) {
        let ui = self.ui.clone();
        let run = block.run_id.as_ref().and_then(|id| ui.run(id));
        match run {
            Some(run) if end.state == RunState::Succeeded && self.is_on(Switch::Verbose) => {
                self.print([blocks::turn_summary(ui.turn_count, run)]);
            }
            _ => self.print_gap(),
        }
        self.print([blocks::turn_end(end)]);
    }
}

/// Whether the block is a slash command or its output, which a replayed conversation leaves out.
fn belongs_to_slash_command(block: &Block, ui: &UIStateModel) -> bool {
    match &block.body {
        Body::Command(_) => true,
        Body::Notice(notice) => {
            let run = block.run_id.as_ref().and_then(|run_id| ui.run(run_id));
            let is_of_turn = run
                .map_or(block.run_id.is_some() && block.command_seq.is_none(), |run| {
                    run.kind != RunKind::Job
                });
            notice.level.is_output() || !is_of_turn
        }
        _ => false,
    }
}
