//! `todo`: the model's checklist for a long task.

use praisonai_state::event::{ChecklistItem, ToolResult};
use praisonai_workspace::{Access, Effect, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{DeclaredTool, Plan, Planning};

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// One item a line, as `[ ] a` or `[x] b`
    list: String,
}

pub(super) fn tool() -> DeclaredTool {
    let description = "Show the user your checklist for a long task, and again as it changes.";
    DeclaredTool::new("todo", description, Effect::Read, plan).main_agent_only().with_own_globs()
}

fn plan(arguments: Arguments, _: &Planning) -> Result<Plan, ToolError> {
    let items: Vec<_> = arguments.list.lines().filter_map(parse_item).collect();
    let done = items.iter().filter(|item| item.done).count();
    let summary = format!("{done} of {} done", items.len());
    let result = ToolResult { checklist: Some(items), ..ToolResult::ok("Shown.", summary) };
    Ok(Plan::ready(Access::Other(String::new()), result))
}

/// Models put a bullet or a number before the box, or leave the box out.
fn parse_item(line: &str) -> Option<ChecklistItem> {
    let line = line.trim().trim_start_matches(['-', '*', ' ']);
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit() || ".) ".contains(c));
    let (text, done) = match unnumbered.split_at_checked("[ ]".len()) {
        Some(("[x]" | "[X]", text)) => (text.trim(), true),
        Some(("[ ]" | "[>]" | "[~]" | "[-]" | "[/]", text)) => (text.trim(), false),
        _ => (line, false),
    };
    if text.is_empty() {
        return None;
    }
    Some(ChecklistItem { text: text.to_owned(), done })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_an_item_whatever_stands_before_its_box() {
        for (line, text, done) in [
            ("[ ] write", "write", false),
            ("[>] under way", "under way", false),
            ("[x] look", "look", true),
            ("  - [X] look", "look", true),
            ("2. [x] look", "look", true),
            ("* 3 more tests", "3 more tests", false),
            ("[ ] fix a[x]", "fix a[x]", false),
            ("éé", "éé", false),
        ] {
            assert_eq!(parse_item(line), Some(ChecklistItem { text: text.to_owned(), done }));
        }
    }

    #[test]
    fn a_line_with_no_text_is_no_item() {
        assert_eq!(["", " - ", "[ ]"].map(parse_item), [None, None, None]);
    }
}
