//! `write_file`: creates a file or replaces all of it.

use praisonai_workspace::files::Styled;
use praisonai_workspace::{Effect, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::change::Change;
use crate::{DeclaredTool, Plan, Planning};

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
    content: String,
}

pub(super) fn tool() -> DeclaredTool {
    let description = "Create a file, with its folders, or replace all of its content.";
    DeclaredTool::new("write_file", description, Effect::Write, plan)
        .targeting_one_file()
        .in_groups(&["basic"])
}

fn plan(arguments: Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let change = Change::begin(&arguments.path, planning)?;
    let Some(old) = change.before.as_deref().map(Styled::new) else {
        return Ok(change.write(arguments.content.into_bytes()));
    };
    let after = old.rewritten(&arguments.content);
    // The model reads bytes of a legacy encoding as U+FFFD, and cannot write them back.
    let is_legacy = str::from_utf8(&old.body).is_err();
    if is_legacy && replacement_characters(&after) > replacement_characters(&old.body) {
        let name = &change.file.shown;
        let message = format!(
            "{name} is not UTF-8, and this would destroy the bytes shown as \u{fffd}. Use acp_edit_file"
        );
        return Ok(change.refuse(message));
    }
    Ok(change.write(after))
}

fn replacement_characters(bytes: &[u8]) -> usize {
    memchr::memmem::find_iter(bytes, "\u{fffd}").count()
}
