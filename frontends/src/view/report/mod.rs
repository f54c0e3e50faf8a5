//! The words for the engine's reports. The log holds only their facts, so the wording can change
//! without touching what is stored.

mod git;
mod help;
mod permissions;
mod run;
mod session;
pub(super) mod setup;
mod spending;
mod tasks;
#[cfg(test)]
mod tests;
mod undo;
mod usage;
mod workspace;

use std::borrow::Cow;

use praisonai_state::event::Notice;
use praisonai_state::report::Report;

pub(super) use self::help::card as help_card;
pub(crate) use self::permissions::mode_meaning;
pub(crate) use self::spending::item_name;
pub use self::spending::spending_text;
pub use self::tasks::task_table;
pub use self::workspace::sandbox_level_name;
use super::diff;
use super::line::Line;

/// What a notice says, as plain text.
pub fn notice_text(notice: &Notice) -> Cow<'_, str> {
    match &notice.report {
        Some(report) => report_text(report).into(),
        None => notice.text.as_str().into(),
    }
}

/// What a report says, as plain text.
pub fn report_text(report: &Report) -> String {
    match report {
        Report::Stats(stats) => usage::stats(stats),
        Report::Context(context) => usage::context(context) + &spending::droppable(&context.items),
        Report::Spending(spending) => spending_text(spending, usize::MAX),
        Report::Dropped { items } => spending::dropped(items),
        Report::Timings { timing, total } => usage::timings(timing, *total),
        Report::Compaction(compaction) => usage::compaction(compaction),
        Report::Status(status) => workspace::status(status),
        Report::Settings { model, mode } => workspace::settings(model, *mode),
        Report::Mode { mode, remembered } => permissions::modes(*mode, *remembered),
        Report::ModeSet { mode, forgotten } => permissions::mode_set(*mode, *forgotten),
        Report::AutoRemembered => permissions::AUTO_REMEMBERED.to_owned(),
        Report::Rules { rules } => permissions::rules(rules),
        Report::RuleSaved(rule) => permissions::saved(rule),
        Report::RuleRemoved(rule) => permissions::removed(rule),
        Report::Tools { names, also } => workspace::tools(names, also),
        Report::Files { folder, files, more } => workspace::files(folder, files, *more),
        Report::Undo(report) => undo::undo(report),
        Report::UndoCompleted { left } => undo::completed(left),
        Report::NoUndo { file, reason } => undo::no_undo(file.as_deref(), reason),
        Report::NotCovered { count, first } => undo::not_covered(*count, first),
        Report::Redo(report) => undo::redo(report),
        Report::RewindPoints { points } => undo::rewind_points(points),
        Report::Model { current } => workspace::model(current),
        Report::Hooks { hooks, runs } => setup::hooks(hooks, runs),
        Report::Agents { agents } => setup::agents(agents),
        Report::Copy { text } => text.clone(),
        Report::Diff { files } | Report::Changes { files } => {
            files.iter().map(diff::unified_text).collect()
        }
        Report::Queue { processing, messages } => session::queue(*processing, messages),
        Report::Sessions(list) | Report::Resumable(list) => session::list(list),
        Report::Session(details) => session::details(details),
        Report::History { messages } => session::history(messages),
        Report::Tasks { tasks } => task_table(tasks),
        Report::TaskDetails { task, output, error } => {
            tasks::details(task, output, error.as_deref())
        }
        Report::TaskEnded(task) => tasks::ended(task),
        Report::Help { commands, in_full: true } => help::all(commands),
        Report::Help { commands, .. } => {
            help::card(commands).iter().map(Line::text).collect::<Vec<_>>().join("\n")
        }
        Report::CommandHelp(command) => help::one(command),
        Report::Checklist { items } => run::checklist(items),
        Report::Retry { retry, seconds, retracted } => run::retry(retry, *seconds, *retracted),
        Report::Steered { text } => format!("↳ Steered: {text}"),
        Report::Interrupted { run, leaving } => run::interrupted(*run, *leaving).to_owned(),
    }
}
