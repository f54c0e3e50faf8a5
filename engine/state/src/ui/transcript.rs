//! The recent part of what the user has seen, as a list of blocks.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::event::{Notice, ToolResult};
use crate::{CallId, Event, Input, RunId, Text, Timestamp, TraceId};

const KEPT_TURNS: usize = 20;
const KEPT_BLOCKS: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Transcript {
    /// In order of their ids.
    pub blocks: VecDeque<Arc<Block>>,
    /// How many turns have left the window. They are still in the log.
    pub earlier_turns: u64,
    /// How often the transcript was wiped. A frontend redraws when this changes.
    pub wipes: u64,
    turns: usize,
    next_id: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    /// Counts up through the session, so a frontend can tell what it has drawn.
    pub id: u64,
    pub trace_id: TraceId,
    pub run_id: Option<RunId>,
    pub timestamp: Timestamp,
    /// An open block can still change. A closed one never does.
    pub open: bool,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    User(Arc<Input>),
    Command(String),
    Answer(Text),
    Reasoning(Text),
    Tool(ToolBlock),
    Notice(Notice),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolBlock {
    pub call_id: CallId,
    pub tool: String,
    pub target: String,
    /// The latest output while it runs.
    pub output: String,
    pub result: Option<Arc<ToolResult>>,
}

impl Transcript {
    /// The blocks with an id of `first` or more.
    pub fn from(&self, first: u64) -> impl Iterator<Item = &Arc<Block>> {
        self.blocks.range(self.blocks.partition_point(|block| block.id < first)..)
    }

    /// The id that the next block will get.
    pub fn next_id(&self) -> u64 {
        self.next_id
    }

    pub(crate) fn push(&mut self, event: &Event, open: bool, body: Body) {
        self.turns += usize::from(matches!(body, Body::User(_)));
        self.blocks.push_back(Arc::new(Block {
            id: self.next_id,
            trace_id: event.trace_id.clone(),
            run_id: event.run_id.clone(),
            timestamp: event.timestamp,
            open,
            body,
        }));
        self.next_id += 1;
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
        let mut newest_first = self.blocks.iter_mut().rev();
        newest_first
            .find(|block| block.open && block.run_id == event.run_id && wanted(&block.body))
            .map(Arc::make_mut)
    }

    /// Closes every open block of the event's run.
    pub(crate) fn close(&mut self, event: &Event) {
        while let Some(block) = self.open_block(event, |_| true) {
            block.open = false;
        }
    }

    /// Removes the run's open blocks, and says whether there were any.
    pub(crate) fn retract(&mut self, event: &Event) -> bool {
        let before = self.blocks.len();
        self.blocks.retain(|block| !block.open || block.run_id != event.run_id);
        self.blocks.len() < before
    }

    /// Takes out the blocks from `first` on, up to the slash command that is running. `turns` are left.
    pub(crate) fn cut(&mut self, first: u64, turns: u64) -> Vec<Arc<Block>> {
        let start = self.blocks.partition_point(|block| block.id < first);
        let command = self
            .blocks
            .iter()
            .rposition(|block| matches!(block.body, Body::Command(_) | Body::User(_)));
        let end = command.filter(|index| {
            *index >= start && matches!(self.blocks[*index].body, Body::Command(_))
        });
        let cut = self.blocks.drain(start..end.unwrap_or(self.blocks.len())).collect();
        self.recount(turns);
        cut
    }

    /// Puts back what was cut. There are then `turns`.
    pub(crate) fn restore(&mut self, blocks: Vec<Arc<Block>>, turns: u64) {
        self.blocks.extend(blocks);
        self.blocks.make_contiguous().sort_by_key(|block| block.id);
        self.recount(turns);
    }

    fn recount(&mut self, turns: u64) {
        self.turns = self.blocks.iter().filter(|block| matches!(block.body, Body::User(_))).count();
        self.earlier_turns = turns.saturating_sub(self.turns as u64);
    }

    pub(crate) fn wipe(&mut self) {
        *self = Self { wipes: self.wipes + 1, next_id: self.next_id, ..Self::default() };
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
