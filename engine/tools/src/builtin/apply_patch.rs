//! `apply_patch`: changes several files, in the format that OpenAI's models are trained on.

use praisonai_workspace::Effect;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{DeclaredTool, Planning, patch};

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// From *** Begin Patch to *** End Patch
    input: String,
}

pub(super) fn tool() -> DeclaredTool {
    let plan =
        |arguments: Arguments, planning: &Planning| patch::plan(&arguments.input, "", planning);
    DeclaredTool::new(patch::TOOL, "Add, update, move and delete files.", Effect::Write, plan)
        .standing_in_for(&["write_file", "acp_edit_file", "acp_delete_file"])
}
