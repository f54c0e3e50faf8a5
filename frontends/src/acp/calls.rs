//! Tool calls and the questions about them, in the protocol's terms.

use std::path::Path;

use agent_client_protocol_schema::v1::{
    Diff, PermissionOption, PermissionOptionKind, ToolCall, ToolCallContent, ToolCallLocation,
    ToolCallStatus, ToolKind,
};
use praisonai_state::diff::{ChangeKind, FileDiff};
use praisonai_state::event::{Outcome, Preview, Question};
use praisonai_state::ui::ToolBlock;
use praisonai_state::words::excerpt;
use praisonai_state::{Answer, CallId};
use serde_json::Value;

use crate::view::line::Line;
use crate::view::question::Sheet;
use crate::view::verbs::{Kind, Verb};

const MAX_TITLE_CHARS: usize = 200;

/// Text as a block of code, so that no client takes any of it for Markdown.
pub(super) fn fenced(text: &str, language: &str) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end_matches('\n'))
}

fn kind_of(tool: &str) -> ToolKind {
    match (tool, Verb::of(tool).kind) {
        ("write_file" | "acp_create_file" | "acp_edit_file" | "apply_patch", _) => ToolKind::Edit,
        ("acp_delete_file", _) => ToolKind::Delete,
        ("web_fetch" | "internet_search", _) => ToolKind::Fetch,
        (_, Kind::Read) => ToolKind::Read,
        (_, Kind::Search) => ToolKind::Search,
        (_, Kind::Command) => ToolKind::Execute,
        (_, Kind::Checklist) => ToolKind::Think,
        (_, Kind::Other) => ToolKind::Other,
    }
}

/// What is known of a call before it runs. The log of an earlier launch gives no `arguments`.
fn planned(
    id: &CallId,
    tool: &str,
    target: &str,
    arguments: Option<&Value>,
    workspace: &Path,
) -> ToolCall {
    let mut title =
        excerpt(format!("{} {target}", Verb::of(tool).infinitive).trim_end(), MAX_TITLE_CHARS);
    if let Some(first) = title.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    let mut call = ToolCall::new(id.to_string(), title)
        .name(tool)
        .kind(kind_of(tool))
        .raw_input(arguments.cloned());
    if matches!(call.kind, ToolKind::Read | ToolKind::Edit | ToolKind::Delete)
        && tool != "apply_patch"
    {
        let line =
            arguments.and_then(|arguments| u32::try_from(arguments["offset"].as_u64()?).ok());
        call.locations.push(ToolCallLocation::new(workspace.join(target)).line(line));
    }
    call
}

/// Shows each hunk as a diff of its own, since the log does not hold whole files.
fn show_changes(call: &mut ToolCall, files: &[FileDiff], workspace: &Path) {
    call.locations.clear();
    for file in files {
        let path = workspace.join(&file.path);
        let line = file.hunks.first().and_then(|hunk| u32::try_from(hunk.new_start).ok());
        call.locations.push(ToolCallLocation::new(&path).line(line));
        for [old, new] in file.hunks.iter().map(|hunk| hunk.sides()) {
            let old = Some(old).filter(|_| file.change != ChangeKind::Created);
            call.content.push(ToolCallContent::Diff(Diff::new(&path, new).old_text(old)));
        }
    }
}

/// A call that is running, or has ended.
pub(super) fn of_block(block: &ToolBlock, arguments: Option<&Value>, workspace: &Path) -> ToolCall {
    let mut call = planned(&block.call_id, &block.tool, &block.target, arguments, workspace);
    let Some(result) = &block.result else { return call.status(ToolCallStatus::InProgress) };
    let mut files: Vec<_> = result.patched.iter().map(|file| file.diff.clone()).collect();
    if let Some(change) = result.change {
        files.push(FileDiff {
            path: block.target.clone(),
            change,
            hunks: result.diff.clone().unwrap_or_default(),
            ..FileDiff::default()
        });
    }
    if !files.is_empty() {
        show_changes(&mut call, &files, workspace);
    }
    if call.content.is_empty() {
        call.content.push(fenced(&result.content, "").into());
    }
    call.status(if result.outcome == Outcome::Ok {
        ToolCallStatus::Completed
    } else {
        ToolCallStatus::Failed
    })
}

/// The call that a question is about, and each answer with its option. They are those of the terminal's dialog.
pub(super) fn of_question(
    question: &Question,
    arguments: Option<&Value>,
    workspace: &Path,
) -> (ToolCall, Vec<(PermissionOption, Answer)>) {
    let mut call =
        planned(&question.call_id, &question.tool, &question.target, arguments, workspace);
    let sheet = Sheet::of(question, false);
    let words = |lines: &[Line]| {
        fenced(&lines.iter().map(Line::text).collect::<Vec<_>>().join("\n"), "").into()
    };
    match &question.preview {
        Preview::Diff(file) => show_changes(&mut call, std::slice::from_ref(file), workspace),
        Preview::Patch { files } => show_changes(&mut call, files, workspace),
        _ => {}
    }
    if call.content.is_empty() {
        call.content.push(words(&[sheet.title, sheet.body].concat()));
    } else if question.reason.is_some() {
        call.content.push(words(&sheet.title));
    }
    let mut options = Vec::new();
    for choice in sheet.choices {
        let (label, answer) = match choice.answer {
            Some(Answer::Deny { .. }) => ("No".to_owned(), Answer::Deny { reason: None }),
            Some(answer) => (choice.label.text(), answer),
            // The protocol's options take no words.
            None => {
                let reason = Some(
                    "they will answer in their next message, so end your turn with the question"
                        .to_owned(),
                );
                ("I will answer in a message".to_owned(), Answer::Deny { reason })
            }
        };
        let (id, kind) = match &answer {
            Answer::Once => ("once", PermissionOptionKind::AllowOnce),
            Answer::Reply { text } => (text.as_str(), PermissionOptionKind::AllowOnce),
            Answer::Session => ("session", PermissionOptionKind::AllowAlways),
            Answer::Always => ("always", PermissionOptionKind::AllowAlways),
            Answer::AlwaysTool => ("always_tool", PermissionOptionKind::AllowAlways),
            Answer::Deny { .. } => ("deny", PermissionOptionKind::RejectOnce),
            // A client may pick any option of a kind by itself, and must not change the mode by that.
            Answer::Auto => continue,
        };
        options.push((PermissionOption::new(id.to_owned(), label, kind), answer));
    }
    (call, options)
}
