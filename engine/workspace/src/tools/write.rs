//! `write_file`: creates a file or replaces all of it.

use crate::files::{Change, Styled};
use crate::tool::Builtin;
use crate::{Arguments, Effect, Parameter, Plan, Planning, ToolError};

pub(super) const WRITE_FILE: Builtin = Builtin {
    name: "write_file",
    description: "Create a file, with its folders, or replace all of its content.",
    effect: Effect::Write,
    parameters: &[Parameter::required("path", ""), Parameter::required("content", "")],
    plan,
};

fn plan(arguments: &Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let change = Change::begin(arguments.text("path"), planning)?;
    let content = arguments.text("content");
    let Some(old) = change.before.as_deref().map(Styled::new) else {
        return Ok(change.to(content.into()));
    };
    let after = old.rewritten(content);
    // The model reads bytes of a legacy encoding as U+FFFD, and cannot write them back.
    let replacements =
        |bytes: &[u8]| bytes.windows(3).filter(|three| *three == "\u{fffd}".as_bytes()).count();
    if str::from_utf8(&old.body).is_err() && replacements(&after) > replacements(&old.body) {
        let name = &change.place.shown;
        return Err(format!(
            "{name} is not UTF-8, and this would destroy the bytes shown as \u{fffd}"
        )
        .into());
    }
    Ok(change.to(after))
}
