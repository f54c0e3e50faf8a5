//! Answers what a client looks up.

use praisonai_state::event::Effort;
use praisonai_state::ui::Body;
use praisonai_state::{ApprovalMode, UIStateModel};

use super::changes::{with_words, worded};
use super::messages::{Listed, Outcome, Query};
use crate::Link;

const PROTOCOL_VERSION: u32 = 1;
const USUAL_TURNS: usize = 20;

pub(super) fn answer(query: Query, link: &Link, ui: &UIStateModel) -> Outcome {
    let catalog = &link.catalog;
    match query {
        Query::Hello { .. } => Outcome::Hello {
            protocol_version: PROTOCOL_VERSION,
            version: env!("CARGO_PKG_VERSION"),
            trace_id: link.trace_id.clone(),
            catalog: Box::new(Listed {
                commands: catalog.suggest("/"),
                tools: catalog.tools(ui),
                modes: ApprovalMode::all().collect(),
                efforts: Effort::NAMES
                    .iter()
                    .filter_map(|name| name.parse::<Effort>().ok())
                    .collect(),
                branch: catalog.branch(),
            }),
            state: Box::new(with_words(ui)),
        },
        Query::History { before, turns } => {
            let mut blocks = catalog.whole_transcript(&ui.session_id);
            // The newest may not be in the log yet.
            let first_shown = ui.transcript.blocks.front().map_or(u64::MAX, |block| block.id);
            blocks.retain(|block| block.id < first_shown);
            blocks.extend(ui.transcript.blocks.iter().cloned());
            blocks.retain(|block| before.is_none_or(|before| block.id < before));
            let starts: Vec<_> = (0..blocks.len())
                .filter(|index| matches!(blocks[*index].body, Body::User(_)))
                .collect();
            let first = match starts.len().saturating_sub(turns.unwrap_or(USUAL_TURNS).max(1)) {
                0 => 0,
                skipped => starts[skipped],
            };
            Outcome::History {
                blocks: blocks[first..].iter().map(|block| worded(block)).collect(),
                has_more: first > 0,
            }
        }
        Query::Suggest { text } => Outcome::Suggestions { suggestions: catalog.suggest(&text) },
        Query::Sessions {} => Outcome::Sessions { sessions: catalog.sessions() },
        Query::Models {} => Outcome::Models { models: catalog.models(&ui.model) },
    }
}
