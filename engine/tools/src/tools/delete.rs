//! `acp_delete_file`: deletes one file, or one link and never what it points to.

use praisonai_state::event::{Preview, ToolResult};

use crate::change::Change;
use crate::files;
use crate::tool::Builtin;
use crate::{Access, Arguments, Effect, Parameter, Plan, Planning, ToolError};

pub(super) const ACP_DELETE_FILE: Builtin = Builtin {
    name: "acp_delete_file",
    description: "Delete one file.",
    twin_of: None,
    effect: Effect::Delete,
    parameters: &[Parameter::required("path", "")],
    plan,
};

fn plan(arguments: &Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let path = arguments.text("path");
    let entry = planning.workspace.locate_entry(path)?;
    let Ok(target) = entry.real.read_link() else {
        let change = Change::begin(path, planning)?;
        change.before.as_ref().ok_or_else(|| format!("{} does not exist", entry.shown))?;
        return Ok(change.to(None));
    };
    Ok(Plan::blocking(Access::Write(entry.clone()), Preview::None, move |_| {
        if entry.real.read_link().ok() != Some(target) {
            return Err(format!(
                "{} changed while this call waited, and was left alone",
                entry.shown
            )
            .into());
        }
        std::fs::remove_file(&entry.real).map_err(|error| files::failure(&entry, error))?;
        Ok(ToolResult::ok(
            format!("Deleted the link {}. Its target was left alone.", entry.shown),
            "link deleted",
        ))
    }))
}
