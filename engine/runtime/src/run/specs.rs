//! Chooses the tools that a model is told of, when a provider or the window has no room for all.
//!
//! The servers' tools then make way for one that finds them. Any of them can still be called.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use praisonai_state::{Conversation, ToolSpec};
use praisonai_tools::{Condition, OfferedTools};

/// The servers' tools crowd a window if they take more than one part in so many.
const WINDOW_PARTS: u64 = 10;
/// Fewer tokens than this crowd no window, so its size need not be asked for.
const NEVER_CROWDING: u64 = 2000;

struct Listed {
    spec: ToolSpec,
    server: Option<String>,
    /// Whether it is of use only once the conversation has been cut.
    needs_cut: bool,
}

/// What a turn's model can be told of its tools.
pub(super) struct ToolSpecs {
    listed: Vec<Listed>,
    finder: Option<ToolSpec>,
    /// What the servers' tools take together.
    server_tokens: u64,
    /// All of them, before the conversation is cut and afterwards. Most turns need only one of the two.
    whole: [OnceLock<Arc<[ToolSpec]>>; 2],
}

/// How much room a request has for tools.
#[derive(Clone, Copy, Default)]
pub(super) struct Room {
    pub(super) most_tools: Option<usize>,
    pub(super) window: Option<u64>,
}

impl ToolSpecs {
    pub(super) fn of(tools: &OfferedTools) -> Self {
        let mut listed = Vec::new();
        for tool in tools.iter() {
            let server = tool.mcp_origin().map(|origin| origin.server.clone());
            listed.push(Listed {
                spec: tool.spec(),
                server,
                needs_cut: tool.traits().condition == Condition::Cut,
            });
        }
        let server_tokens =
            listed.iter().filter(|tool| tool.server.is_some()).map(|tool| tool.spec.tokens()).sum();
        let finder = tools.finder().map(|tool| tool.spec());
        Self { listed, finder, server_tokens, whole: Default::default() }
    }

    fn whole(&self, is_cut: bool) -> &Arc<[ToolSpec]> {
        self.whole[usize::from(is_cut)].get_or_init(|| {
            let useful = self.listed.iter().filter(|tool| is_cut || !tool.needs_cut);
            useful.map(|tool| tool.spec.clone()).collect()
        })
    }

    /// Whether the choice depends on the size of the window.
    pub(super) fn may_crowd(&self) -> bool {
        self.server_tokens > NEVER_CROWDING && self.finder.is_some()
    }

    /// The tools for a conversation's next request, and whether any had to make way.
    pub(super) fn within(
        &self,
        room: Room,
        conversation: &Conversation,
    ) -> (Arc<[ToolSpec]>, bool) {
        let whole = self.whole(conversation.is_cut());
        let most = room.most_tools.unwrap_or(usize::MAX);
        let mut tokens_left =
            room.window.map_or(u64::MAX, |window| (window / WINDOW_PARTS).max(NEVER_CROWDING));
        if whole.len() <= most && self.server_tokens <= tokens_left {
            return (whole.clone(), false);
        }
        let Some(finder) = &self.finder else {
            return (whole.iter().take(most).cloned().collect(), true);
        };

        let own = self
            .listed
            .iter()
            .filter(|tool| tool.server.is_none() && (conversation.is_cut() || !tool.needs_cut));
        let mut specs: Vec<_> = own.map(|tool| tool.spec.clone()).collect();
        if specs.len() + 1 >= most {
            specs.truncate(most / 2);
        }
        specs.push(ToolSpec {
            description: format!("{}{}", finder.description, self.servers()),
            ..finder.clone()
        });
        // The latest that were loaded stay. They go last, so that the others keep their places.
        let place = specs.len();
        for name in conversation.loaded_tools().iter().rev() {
            let is_told = specs.iter().any(|spec| spec.name == *name);
            let Some(spec) = whole.iter().find(|spec| spec.name == *name && !is_told) else {
                continue;
            };
            if specs.len() >= most || tokens_left == 0 {
                break;
            }
            tokens_left = tokens_left.saturating_sub(spec.tokens());
            specs.insert(place, spec.clone());
        }
        (specs.into(), true)
    }

    /// A sentence on what there is to find.
    fn servers(&self) -> String {
        let mut counts = BTreeMap::<&str, usize>::new();
        for server in self.listed.iter().filter_map(|tool| tool.server.as_deref()) {
            *counts.entry(server).or_default() += 1;
        }
        counts.iter().map(|(server, count)| format!(" The server {server} has {count}.")).collect()
    }
}
