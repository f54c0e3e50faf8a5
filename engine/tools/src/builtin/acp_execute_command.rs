//! `acp_execute_command`: another name for `execute_command`.

use crate::DeclaredTool;

pub(super) fn tool() -> DeclaredTool {
    super::execute_command::tool()
        .twin("acp_execute_command", "The same as execute_command.")
        .in_groups(&["acp"])
}
