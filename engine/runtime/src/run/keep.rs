//! Picks what a compaction keeps word for word, beside its summary.

use praisonai_state::event::{Fact, Outcome, RunKind, Version};
use praisonai_state::words::excerpt;
use praisonai_state::{CallProgress, Conversation, Entry, Kept, State};
use praisonai_tools::SKILL_TOOL;
use serde_json::Value;

use super::Agent;

const CHECKLIST_TOOL: &str = "todo";
const MAX_FILES: usize = 100;
/// However little is cut, this many bytes of the user's words may stay.
const LEAST_FOR_MESSAGES: usize = 600;

impl Agent {
    /// What to keep of the entries before `end`. The user's words and the skills have up to `room`
    /// bytes each.
    pub(super) fn keep(&self, conversation: &Conversation, end: usize, room: usize) -> Kept {
        let mut kept = conversation.kept().clone();
        let mut cut_bytes = 0;
        let still_open = conversation.open_question(end);
        for entry in &conversation.entries()[..end] {
            cut_bytes += entry.items().iter().map(|item| item.text.len()).sum::<usize>();
            match entry {
                Entry::User(input) if still_open != Some(input) => {
                    kept.messages.retain(|earlier| *earlier != input.text);
                    kept.messages.push(input.text.clone());
                }
                Entry::Step(step) => {
                    for (call, progress) in step.calls() {
                        self.keep_call(call, progress, &mut kept);
                    }
                }
                _ => {}
            }
        }
        // An instruction is mostly short, and a paste long.
        let mut shortest_first: Vec<_> = kept.messages.iter_mut().collect();
        shortest_first.sort_by_cached_key(|message| message.len());
        // A compaction must free most of what it cuts, even if that is all the user's own words.
        fit(shortest_first, (cut_bytes / 4).max(LEAST_FOR_MESSAGES).min(room));
        kept.messages.retain(|message| !message.trim().is_empty());
        fit(kept.skills.iter_mut().rev().map(|skill| &mut skill.text).collect(), room);
        self.state(|state| keep_work(state, &mut kept));
        kept
    }

    fn keep_call(&self, call: &praisonai_state::Call, progress: &CallProgress, kept: &mut Kept) {
        let CallProgress::Done { outcome: Outcome::Ok, content, seen, .. } = progress else {
            return;
        };
        let argument = |name| call.arguments.get(name).and_then(Value::as_str).unwrap_or_default();
        if call.name == CHECKLIST_TOOL {
            argument("list").clone_into(&mut kept.checklist);
        } else if call.name == SKILL_TOOL
            && argument("path").is_empty()
            && argument("file").is_empty()
        {
            kept.skills.retain(|skill| skill.name != argument("name"));
            kept.skills.push(Fact { name: argument("name").to_owned(), text: content.clone() });
        } else if self.effects.tools.get(&call.name).is_ok_and(|tool| tool.effect().mutates()) {
            for version in seen {
                if !kept.files.contains(&version.path) {
                    kept.files.push(version.path.clone());
                }
            }
        }
    }
}

/// Adds the files that commands have changed, and the tasks that are running.
fn keep_work(state: &State, kept: &mut Kept) {
    let is_folder = |version: &Version| matches!(version, Version::Folder { .. });
    for change in state.timeline.changes().rev() {
        if kept.files.len() >= MAX_FILES {
            break;
        }
        let path = change.path.display().to_string();
        if !(change.ignored
            || is_folder(&change.before)
            || is_folder(&change.after)
            || kept.files.contains(&path))
        {
            kept.files.push(path);
        }
    }
    kept.files.drain(..kept.files.len().saturating_sub(MAX_FILES));
    let tasks = state.ui.running.iter().filter(|run| run.kind == RunKind::Task);
    kept.tasks =
        tasks.map(|run| format!("{}: {}", run.id, excerpt(&run.input.text, 200))).collect();
}

/// Gives each text in turn what it needs of `room`, and empties one for which too little is left.
fn fit(texts: Vec<&mut String>, mut room: usize) {
    for text in texts {
        match room.checked_sub(text.len()) {
            Some(rest) => room = rest,
            None => text.clear(),
        }
    }
}
