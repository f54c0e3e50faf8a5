//! `acp_create_file`: another name for `write_file`.

use crate::DeclaredTool;

pub(super) fn tool() -> DeclaredTool {
    super::write_file::tool().twin("acp_create_file", "The same as write_file.").in_groups(&["acp"])
}
