//! Our tools under the names and with the fields that they have in Claude Code.

use praisonai_state::diff::{ChangeKind, FileDiff};
use praisonai_state::event::{Outcome, Preview, ToolResult};
use praisonai_workspace::{Access, WorkDir};
use serde_json::{Map, Value, json};

/// Each name there, with our tools that do its work.
const NAMES: &[(&str, &[&str])] = &[
    ("Bash", &["execute_command"]),
    ("Read", &["read_file"]),
    ("Edit", &["acp_edit_file"]),
    ("MultiEdit", &["acp_edit_file"]),
    ("Write", &["write_file"]),
    ("Glob", &["list_files"]),
    ("LS", &["list_files"]),
    ("Grep", &["grep"]),
    ("WebFetch", &["web_fetch"]),
    ("WebSearch", &["internet_search"]),
    ("Agent", &["delegate"]),
    ("Task", &["delegate"]),
    ("Skill", &["load_skill"]),
    ("TodoWrite", &["todo"]),
    ("AskUserQuestion", &["ask_user"]),
    (
        "LSP",
        &["lsp_list_symbols", "lsp_find_definition", "lsp_find_references", "lsp_get_diagnostics"],
    ),
];

/// Each field that has another name there: the tool, the name there, and ours.
const FIELDS: &[(&str, &str, &str)] = &[
    ("Bash", "run_in_background", "background"),
    ("Read", "file_path", "path"),
    ("Edit", "file_path", "path"),
    ("Write", "file_path", "path"),
    ("Agent", "subagent_type", "agent"),
    ("Agent", "prompt", "task"),
    ("Agent", "run_in_background", "background"),
    ("Skill", "skill", "name"),
];

/// The names in Claude Code that stand for tools of ours.
pub fn foreign_tool_names() -> impl Iterator<Item = &'static str> {
    NAMES.iter().map(|(name, _)| *name)
}

/// Our tools that do the work of the one that Claude Code has under this name.
pub fn tools_known_as(name: &str) -> &'static [&'static str] {
    NAMES.iter().find(|(known, _)| *known == name).map_or(&[], |(_, tools)| tools)
}

/// A call, or one part of it, as a hook is told of it.
#[derive(Clone)]
pub(crate) struct ForeignCall {
    pub(crate) name: String,
    pub(crate) input: Map<String, Value>,
    /// Whether it stands for the whole call, so that a changed input can be turned back into ours.
    is_whole: bool,
}

/// A call as the calls that would do the same there. A patch is one for each file, and a list of edits
/// one for each edit, so that a guard sees them all.
pub(crate) fn foreign_calls(
    tool: &str,
    arguments: &Map<String, Value>,
    access: &Access,
    preview: &Preview,
    workspace: &WorkDir,
) -> Vec<ForeignCall> {
    let part = |name: &str, input: Value| {
        let input = input.as_object().cloned().unwrap_or_default();
        ForeignCall { name: name.to_owned(), input, is_whole: false }
    };
    let removal = |path: &str| {
        part(
            "Bash",
            json!({"command": format!("rm {}", shlex::try_quote(path).unwrap_or_default())}),
        )
    };
    match (access, preview) {
        (Access::Input { text, .. }, _) => return vec![part("Bash", json!({"command": text}))],
        (Access::Write(file), _) if tool == "acp_delete_file" => {
            return vec![removal(&file.named.to_string_lossy())];
        }
        (Access::Patch { files, .. }, Preview::Patch { files: diffs }) => {
            let mut calls = Vec::new();
            for file in files {
                let path = file.path.named.to_string_lossy();
                let diff = diffs.iter().find(|diff| diff.path == file.path.shown);
                let [old, new] = diff.map(sides).unwrap_or_default();
                calls.push(match diff.map(|diff| diff.change) {
                    _ if file.is_deleted => removal(&path),
                    Some(ChangeKind::Created) => part("Write", json!({"file_path": path, "content": new})),
                    _ => part("Edit", json!({"file_path": path, "old_string": old, "new_string": new, "replace_all": false})),
                });
            }
            return calls;
        }
        _ => {}
    }
    let name = NAMES.iter().find(|(_, tools)| tools.contains(&tool)).map_or(tool, |(name, _)| name);
    let mut input = arguments.clone();
    if name != tool {
        input.retain(|_, value| !value.is_null());
        if let Some(path) = input.get_mut("path")
            && let Ok(found) = workspace.locate(path.as_str().unwrap_or_default())
        {
            *path = found.named.to_string_lossy().into();
        }
    }
    for (_, there, ours) in FIELDS.iter().filter(|(tool, ..)| *tool == name) {
        let value = input.shift_remove(*ours);
        input.extend(value.map(|value| ((*there).to_owned(), value)));
    }
    if name == "Bash" {
        input.insert("command".to_owned(), access.target().into());
        scale_timeout(&mut input, 1000.0);
    }
    if name != "Edit" {
        return vec![ForeignCall { name: name.to_owned(), input, is_whole: true }];
    }
    input.entry("replace_all").or_insert(false.into());
    let edits = input.shift_remove("edits").unwrap_or_default();
    let mut inputs = Vec::from_iter(input.contains_key("old_string").then(|| input.clone()));
    for edit in edits.as_array().into_iter().flatten().filter_map(Value::as_object) {
        inputs.push(input.clone().into_iter().chain(edit.clone()).collect());
    }
    if inputs.is_empty() {
        inputs.push(input);
    }
    let is_whole = inputs.len() == 1;
    inputs.into_iter().map(|input| ForeignCall { name: name.to_owned(), input, is_whole }).collect()
}

/// The text of a diff's hunks, before and after.
fn sides(diff: &FileDiff) -> [String; 2] {
    let (old, new) = diff.hunks.iter().map(|hunk| <(String, String)>::from(hunk.sides())).collect();
    [old, new]
}

/// A command's timeout is in milliseconds there, and in seconds here.
fn scale_timeout(input: &mut Map<String, Value>, factor: f64) {
    if let Some(timeout) = input.get_mut("timeout")
        && let Some(amount) = timeout.as_f64()
    {
        *timeout = ((amount * factor).ceil() as u64).into();
    }
}

impl ForeignCall {
    /// Our arguments for an input that a hook has changed, if they can be told.
    pub(crate) fn arguments_for(
        &self,
        mut input: Map<String, Value>,
    ) -> Option<Map<String, Value>> {
        if !self.is_whole {
            return None;
        }
        for (_, there, ours) in FIELDS.iter().filter(|(tool, ..)| *tool == self.name) {
            let value = input.shift_remove(*there);
            input.extend(value.map(|value| ((*ours).to_owned(), value)));
        }
        if self.name == "Bash" {
            scale_timeout(&mut input, 0.001);
        }
        Some(input)
    }

    /// The `tool_response` for a result.
    pub(crate) fn response(&self, result: &ToolResult) -> Value {
        let field = |name: &str| self.input.get(name).cloned().unwrap_or_default();
        let hunks = result.diff.iter().flatten().map(|hunk| {
            let lines: Vec<_> = hunk.lines.iter().map(ToString::to_string).collect();
            json!({"oldStart": hunk.old_start, "oldLines": hunk.old_lines, "newStart": hunk.new_start, "newLines": hunk.new_lines, "lines": lines})
        });
        match self.name.as_str() {
            "Bash" => {
                let printed: Vec<_> =
                    result.content.lines().take(result.printed.unwrap_or(usize::MAX)).collect();
                json!({"stdout": printed.join("\n"), "stderr": "", "interrupted": result.outcome == Outcome::Interrupted})
            }
            "Read" => {
                let start = field("offset").as_u64().unwrap_or(1);
                let numbered = result.content.lines().filter_map(|line| line.split_once('\t'));
                let lines: Vec<_> = numbered.map(|(_, text)| text).collect();
                json!({"type": "text", "file": {"filePath": field("file_path"), "content": lines.join("\n"), "numLines": lines.len(), "startLine": start}})
            }
            "Edit" => json!({
                "filePath": field("file_path"), "oldString": field("old_string"), "newString": field("new_string"),
                "replaceAll": field("replace_all"), "structuredPatch": hunks.collect::<Vec<_>>(),
            }),
            "Write" => json!({
                "type": if result.change == Some(ChangeKind::Modified) { "update" } else { "create" },
                "filePath": field("file_path"), "content": field("content"), "structuredPatch": hunks.collect::<Vec<_>>(),
            }),
            name if name.starts_with("mcp__") => json!([{"type": "text", "text": result.content}]),
            _ => result.content.clone().into(),
        }
    }
}
