//! `run_in_background`: `execute_command` with `background` set.

use praisonai_workspace::Effect;

use super::execute_command::{self, Arguments};
use crate::{DeclaredTool, Planning};

pub(super) const NAME: &str = "run_in_background";

pub(super) fn tool() -> DeclaredTool {
    let description = "Start a command that keeps running, such as a server. Gives a task id.";
    let plan = |arguments: Arguments, planning: &Planning, host| {
        execute_command::plan(Arguments { background: true, ..arguments }, planning, host)
    };
    DeclaredTool::with_optional_host(NAME, description, Effect::Execute, plan)
        .acting_for(execute_command::NAME)
}
