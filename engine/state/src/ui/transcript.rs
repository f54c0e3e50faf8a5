//! The recent part of what the user has seen, as a list of blocks.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::RunState;
use crate::event::{Notice, ToolResult};
use crate::{CallId, Event, Input, RunId, Text, Timestamp, TraceId};

const KEPT_TURNS: usize = 20;
const KEPT_BLOCKS: usize = 1000;
/// The same, for what the results of calls hold in all.
const KEPT_RESULT_BYTES: usize = 2 << 20;

/// The last 20 turns, in at most 1,000 blocks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Transcript {
    /// In order of their ids.
    pub blocks: VecDeque<Arc<Block>>,
    /// How many turns have left the window. They are still in the log.
    pub earlier_turns: u64,
    /// How often the transcript was wiped. A frontend redraws when this changes.
    pub wipes: u64,
    turns: usize,
    next_id: u64,
    /// Whether no block ever leaves the window.
    #[serde(skip)]
    is_whole: bool,
}

/// One thing in the transcript.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Block {
    /// Counts up through the session, so a frontend can tell what it has drawn.
    pub id: u64,
    /// The event that began it.
    pub seq: u64,
    /// The `seq` of the slash command that it came from.
    pub command_seq: Option<u64>,
    /// The launch that it came from.
    pub trace_id: TraceId,
    /// The run that it came from.
    pub run_id: Option<RunId>,
    /// When it began.
    pub timestamp: Timestamp,
    /// When it was closed, if it has been open.
    pub closed_at: Option<Timestamp>,
    /// An open block can still change. A closed one never does.
    pub open: bool,
    /// What it shows.
    pub body: Body,
}

/// The kinds of block.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    /// A message, at the start of its turn.
    User(Arc<Input>),
    /// A slash command, as it was typed.
    Command(String),
    /// What the model said in one step.
    Answer(Text),
    /// What the model thought in one step.
    Reasoning(Text),
    /// A tool call.
    Tool(ToolBlock),
    /// Something from the engine.
    Notice(Notice),
    /// What a turn came to, at its end.
    TurnEnd(TurnEnd),
}

/// What a turn came to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TurnEnd {
    /// How it ended.
    pub state: RunState,
    /// How long it took, in milliseconds.
    pub duration: u64,
    /// How many files it has left changed, apart from ignored ones.
    pub changed_files: usize,
    /// In US dollars, with its sub-agents, unless some request has no price.
    pub cost: Option<f64>,
}

/// A tool call in the transcript.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolBlock {
    /// The call.
    pub call_id: CallId,
    /// The name of its tool.
    pub tool: String,
    /// The path, command or query.
    pub target: String,
    /// Whether it is a command that only reads.
    pub only_looks: bool,
    /// The latest output while it runs.
    pub output: String,
    /// `None` while it runs.
    pub result: Option<Arc<ToolResult>>,
}

impl Block {
    pub(crate) fn close(&mut self, event: &Event) {
        self.open = false;
        self.closed_at = Some(event.timestamp);
    }
}

impl Transcript {
    /// An empty transcript that will keep every block, for paging back through a log.
    pub fn whole() -> Self {
        Self { is_whole: true, ..Self::default() }
    }

    /// The blocks with an id of `first` or more.
    pub fn from(&self, first: u64) -> impl Iterator<Item = &Arc<Block>> {
        self.blocks.range(self.blocks.partition_point(|block| block.id < first)..)
    }

    /// The paths that file tools have changed since the latest message.
    pub(crate) fn written_paths(&self) -> HashSet<&str> {
        let mut paths = HashSet::new();
        for block in self.blocks.iter().rev() {
            match &block.body {
                Body::User(_) => break,
                Body::Tool(ToolBlock { target, result: Some(result), .. }) => {
                    paths.extend(result.change.map(|_| target.as_str()));
                    paths.extend(result.patched.iter().map(|file| file.diff.path.as_str()));
                }
                _ => {}
            }
        }
        paths
    }

    /// The id that the next block will get.
    pub fn next_id(&self) -> u64 {
        self.next_id
    }

    /// Adds a block that is still growing.
    pub(crate) fn push_open(&mut self, event: &Event, body: Body) {
        self.push(event, true, body);
    }

    /// Adds a block that is complete.
    pub(crate) fn push_closed(&mut self, event: &Event, body: Body) {
        self.push(event, false, body);
    }

    fn push(&mut self, event: &Event, open: bool, body: Body) {
        self.turns += usize::from(matches!(body, Body::User(_)));
        self.blocks.push_back(Arc::new(Block {
            id: self.next_id,
            seq: event.seq,
            command_seq: event.command_seq,
            trace_id: event.trace_id.clone(),
            run_id: event.run_id.clone(),
            timestamp: event.timestamp,
            closed_at: None,
            open,
            body,
        }));
        self.next_id += 1;
        if self.is_whole {
            return;
        }
        if self.turns > KEPT_TURNS {
            while self.turns > KEPT_TURNS || !self.starts_with_turn() {
                self.drop_oldest();
            }
        }
        while self.blocks.len() > KEPT_BLOCKS {
            self.drop_oldest();
        }
    }

    /// The newest open block of the event's run whose body is `wanted`.
    pub(crate) fn open_block(
        &mut self,
        event: &Event,
        wanted: impl Fn(&Body) -> bool,
    ) -> Option<&mut Block> {
        let mut newest_first = self.blocks.iter_mut().rev().take(KEPT_BLOCKS);
        newest_first
            .find(|block| block.open && block.run_id == event.run_id && wanted(&block.body))
            .map(Arc::make_mut)
    }

    /// Closes every open block of the event's run.
    pub(crate) fn close(&mut self, event: &Event) {
        while let Some(block) = self.open_block(event, |_| true) {
            block.close(event);
        }
    }

    /// Removes the run's open blocks, and says whether there were any.
    pub(crate) fn retract(&mut self, event: &Event) -> bool {
        if self.open_block(event, |_| true).is_none() {
            return false;
        }
        self.blocks.retain(|block| !block.open || block.run_id != event.run_id);
        true
    }

    /// Takes out the blocks from the id `first` on, up to the slash command that asks for it. The
    /// session then has `turns` turns.
    pub(crate) fn cut(
        &mut self,
        first: u64,
        command_seq: Option<u64>,
        turns: u64,
    ) -> Vec<Arc<Block>> {
        let start = self.blocks.partition_point(|block| block.id < first);
        let end = match command_seq {
            Some(seq) => self.blocks.partition_point(|block| block.seq < seq).max(start),
            None => self.blocks.len(),
        };
        let cut = self.blocks.drain(start..end).collect();
        self.recount(turns);
        cut
    }

    /// Puts back what was cut. The session then has `turns` turns.
    pub(crate) fn restore(&mut self, blocks: Vec<Arc<Block>>, turns: u64) {
        self.blocks.extend(blocks);
        self.blocks.make_contiguous().sort_by_cached_key(|block| block.id);
        self.recount(turns);
    }

    fn recount(&mut self, turns: u64) {
        self.turns = self.blocks.iter().filter(|block| matches!(block.body, Body::User(_))).count();
        self.earlier_turns = turns.saturating_sub(self.turns as u64);
    }

    pub(crate) fn wipe(&mut self) {
        let Self { wipes, next_id, is_whole, .. } = *self;
        *self = Self { wipes: wipes + 1, next_id, is_whole, ..Self::default() };
    }

    /// Lets the oldest blocks go, if the results that came after them are large.
    pub(crate) fn trim_results(&mut self) {
        let mut bytes = 0;
        let is_past_limit = |block: &Arc<Block>| {
            let was_past = bytes > KEPT_RESULT_BYTES;
            if let Body::Tool(ToolBlock { result: Some(result), .. }) = &block.body {
                bytes += result.content.len()
                    + result.images.iter().map(|image| image.data.len()).sum::<usize>();
            }
            was_past
        };
        let Some(last) = self.blocks.iter().rposition(is_past_limit).filter(|_| !self.is_whole)
        else {
            return;
        };
        for _ in 0..self.blocks.iter().take(last + 1).take_while(|block| !block.open).count() {
            self.drop_oldest();
        }
    }

    fn starts_with_turn(&self) -> bool {
        self.blocks.front().is_none_or(|block| matches!(block.body, Body::User(_)))
    }

    fn drop_oldest(&mut self) {
        if self.blocks.pop_front().is_some_and(|block| matches!(block.body, Body::User(_))) {
            self.turns -= 1;
            self.earlier_turns += 1;
        }
    }
}
