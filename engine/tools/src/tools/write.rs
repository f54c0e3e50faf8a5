//! `write_file`: creates a file or replaces all of it.

use crate::change::Change;
use crate::files::Styled;
use crate::tool::Builtin;
use crate::{Arguments, Effect, Parameter, Plan, Planning, ToolError};

pub(super) const WRITE_FILE: Builtin = Builtin {
    name: "write_file",
    description: "Create a file, with its folders, or replace all of its content.",
    twin_of: None,
    effect: Effect::Write,
    parameters: &[Parameter::required("path", ""), Parameter::required("content", "")],
    plan,
};

pub(super) const ACP_CREATE_FILE: Builtin = Builtin {
    name: "acp_create_file",
    description: "The same as write_file.",
    twin_of: Some(WRITE_FILE.name),
    ..WRITE_FILE
};

fn plan(arguments: &Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let change = Change::begin(arguments.text("path"), planning)?;
    let content = arguments.text("content");
    let Some(old) = change.before.as_deref().map(Styled::new) else {
        return Ok(change.to(Some(content.into())));
    };
    let after = old.rewritten(content);
    // The model reads bytes of a legacy encoding as U+FFFD, and cannot write them back.
    let replacements =
        |bytes: &[u8]| bytes.windows(3).filter(|three| *three == "\u{fffd}".as_bytes()).count();
    if str::from_utf8(&old.body).is_err() && replacements(&after) > replacements(&old.body) {
        let name = &change.place.shown;
        let message = format!(
            "{name} is not UTF-8, and this would destroy the bytes shown as \u{fffd}. Use acp_edit_file"
        );
        return Ok(change.refuse(message));
    }
    Ok(change.to(Some(after)))
}
