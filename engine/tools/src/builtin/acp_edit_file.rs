//! `acp_edit_file`: replaces quoted pieces of a file, all of them or none.

use praisonai_workspace::files::Styled;
use praisonai_workspace::{Effect, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::change::Change;
use crate::edit::{Edit, Edited, Miss};
use crate::notebook::Notebook;
use crate::{DeclaredTool, Plan, Planning};

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
    old_string: Option<String>,
    new_string: Option<String>,
    #[serde(default)]
    replace_all: bool,
    /// Several, in order: all or none
    #[serde(default)]
    edits: Vec<Edit>,
}

pub(super) fn tool() -> DeclaredTool {
    let description = "Replace old_string, which must occur once, with new_string. Prefer this to rewriting a file.";
    DeclaredTool::new("acp_edit_file", description, Effect::Write, plan)
        .targeting_one_file()
        .in_groups(&["acp", "edit"])
}

impl Arguments {
    fn into_edits(self) -> Result<Vec<Edit>, ToolError> {
        let Self { old_string, new_string, replace_all, mut edits, .. } = self;
        match (old_string, new_string) {
            // Some models fill in every argument.
            (old, new) if !edits.is_empty() && old.iter().chain(&new).all(String::is_empty) => {}
            (Some(old_string), Some(new_string)) => {
                edits.insert(0, Edit { old_string, new_string, replace_all });
            }
            (None, _) => return Err("argument `old_string` is missing".into()),
            (_, None) => return Err("argument `new_string` is missing".into()),
        }
        for edit in &mut edits {
            edit.old_string = edit.old_string.replace("\r\n", "\n");
            edit.new_string = edit.new_string.replace("\r\n", "\n");
            if edit.old_string.is_empty() {
                return Err("old_string is empty. To create a file, use write_file".into());
            }
        }
        if edits.iter().all(|edit| edit.old_string == edit.new_string) {
            return Err("old_string and new_string are the same".into());
        }
        Ok(edits)
    }
}

fn plan(arguments: Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let path = arguments.path.clone();
    let edits = arguments.into_edits()?;
    let mut change = Change::of_existing(&path, planning)?;
    let name = change.file.shown.clone();
    let Some(mut bytes) = change.before.clone() else {
        return Err(format!("{name} does not exist").into());
    };
    if Styled::new(&bytes).is_binary() {
        return Err(format!("{name} is a binary file").into());
    }
    for (index, edit) in edits.iter().enumerate() {
        let which = if edits.len() > 1 {
            format!("edit {} of {}: ", index + 1, edits.len())
        } else {
            String::new()
        };
        let edited = match apply(edit, &name, &bytes) {
            Ok(edited) => edited,
            Err(miss) => return Ok(change.refuse(format!("{which}{miss}{}", change.staleness()))),
        };
        // The model cannot know what it replaces in lines that it has not seen.
        if edited.places > 1 {
            change.require_fresh()?;
        }
        change.remarks.extend(edited.remark);
        bytes = edited.bytes;
    }
    Ok(change.write(bytes))
}

/// A notebook is read as its cells, and so is edited as them too.
fn apply(edit: &Edit, name: &str, bytes: &[u8]) -> Result<Edited, Miss> {
    let file = Styled::new(bytes);
    let Some(notebook) = Notebook::parse(name, &file.body) else { return edit.apply(name, &file) };
    match notebook.edit(edit, name) {
        Ok(edited) => {
            Ok(Edited { bytes: file.rewritten(&String::from_utf8_lossy(&edited.bytes)), ..edited })
        }
        // What is outside the cells' sources, such as the kernel's name, is edited as JSON.
        Err(miss @ Miss::Absent { .. }) => edit.apply(name, &file).map_err(|_| miss),
        Err(miss) => Err(miss),
    }
}
