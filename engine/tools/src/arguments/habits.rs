//! The names and shapes that models bring along from other agents' tools.

use serde_json::{Map, Value};

/// Each argument, with the other names that it goes by. A name counts only for a tool that has no
/// argument of that name itself. `camelCase` is read as `snake_case` first.
#[rustfmt::skip]
const OTHER_NAMES: &[(&str, &[&str])] = &[
    ("path", &["file", "filepath", "file_path", "filename", "file_name", "target_file", "absolute_path", "notebook_path", "directory", "dir", "dir_path", "folder"]),
    ("command", &["cmd", "script"]),
    ("cwd", &["workdir", "working_dir", "working_directory", "directory", "dir", "dir_path", "path"]),
    ("timeout", &["timeout_seconds", "timeout_secs", "timeout_s"]),
    ("background", &["run_in_background", "is_background"]),
    ("tty", &["pty", "interactive"]),
    ("unsandboxed", &["dangerously_disable_sandbox"]),
    ("content", &["contents", "text", "file_text", "data"]),
    ("old_string", &["old_str", "old_text", "old", "search", "find"]),
    ("new_string", &["new_str", "new_text", "new", "replace", "replacement"]),
    ("offset", &["start_line", "line"]),
    ("pattern", &["query", "regex", "glob", "glob_pattern"]),
    ("glob", &["include", "file_pattern", "glob_pattern"]),
    ("ignore_case", &["-i", "case_insensitive"]),
    ("context", &["-c", "-a", "-b", "context_lines", "before_context", "after_context"]),
    ("files_only", &["-l", "files_with_matches"]),
    ("id", &["task_id", "session_id", "shell_id", "bash_id"]),
    ("input", &["chars", "stdin", "text", "patch", "patch_text"]),
    ("wait", &["timeout", "seconds"]),
    ("cancel", &["kill", "stop"]),
    ("url", &["uri", "link"]),
    ("query", &["q", "search_term"]),
    ("symbol", &["name"]),
    ("choices", &["options"]),
    ("list", &["todos", "items", "plan"]),
];

/// These only explain a call, or ask for less than it gives, so nothing goes wrong without them.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "description", "explanation", "justification", "reason", "reasoning", "purpose", "thought",
    "summary", "comment", "title", "header", "instruction", "prompt", "login", "max_output_tokens",
    "head_limit", "max_results", "-n", "line_numbers", "block", "yield_time_ms",
];

/// A whole number of seconds above this, given in thousands, is taken for milliseconds.
const LONGEST_SECONDS: u64 = 3600;
const SHELL_OPERATORS: [&str; 8] = ["&&", "||", "|", ";", ">", ">>", "<", "2>&1"];

/// The arguments under the names that `properties` has. What is not understood stays as it is.
pub(super) fn translate(
    given: &Map<String, Value>,
    properties: &Map<String, Value>,
) -> Map<String, Value> {
    let has = |name: &str| properties.contains_key(name);
    let mut translated = Map::new();
    for (key, value) in given.iter().filter(|(key, value)| has(key) && !value.is_null()) {
        translated.insert(key.clone(), value.clone());
    }
    let mut last_line = None;
    for (key, value) in given.iter().filter(|(key, value)| !has(key) && !value.is_null()) {
        let plain = snake_case(key);
        let renamed =
            OTHER_NAMES.iter().find(|(name, others)| has(name) && others.contains(&plain.as_str()));
        let (name, value) = match (plain.as_str(), renamed) {
            (name, _) if has(name) => (name, value.clone()),
            (_, Some((name, _))) => (*name, value.clone()),
            ("timeout_ms", _) if has("timeout") => ("timeout", seconds(value)),
            ("timeout_ms" | "yield_time_ms", _) if has("wait") => ("wait", seconds(value)),
            ("case_sensitive", _) if has("ignore_case") => {
                ("ignore_case", (*value == false).into())
            }
            ("output_mode", _) if has("files_only") => ("files_only", (*value != "content").into()),
            ("recursive", _) if has("pattern") && !has("glob") && *value == true => {
                ("pattern", "*".into())
            }
            ("recursive", _) if has("pattern") => continue,
            ("end_line", _) if has("limit") && whole(value).is_some() => {
                last_line = whole(value);
                continue;
            }
            (name, _) if HARMLESS.contains(&name) => continue,
            _ => (key.as_str(), value.clone()),
        };
        translated.entry(name).or_insert(value);
    }
    if let Some(last) = last_line {
        let first = translated.get("offset").and_then(whole).unwrap_or(1).max(1);
        translated.entry("limit").or_insert((last + 1).saturating_sub(first).into());
    }
    for name in ["timeout", "wait"] {
        if let Some(value) = translated.get_mut(name)
            && whole(value).is_some_and(|count| count > LONGEST_SECONDS && count % 1000 == 0)
        {
            *value = seconds(value);
        }
    }
    translated
}

fn snake_case(key: &str) -> String {
    let mut plain = String::new();
    for c in key.chars() {
        if c.is_uppercase() && plain.ends_with(char::is_lowercase) {
            plain.push('_');
        }
        plain.extend(c.to_lowercase());
    }
    plain
}

fn whole(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.trim().parse().ok())
}

fn seconds(milliseconds: &Value) -> Value {
    whole(milliseconds).map_or_else(|| milliseconds.clone(), |count| (count as f64 / 1000.0).into())
}

/// The text that a list or an object stands for in the argument `name`. `path` is the call's file.
pub(super) fn as_text(name: &str, value: &Value, path: &str) -> Option<String> {
    let words = value
        .as_array()
        .and_then(|items| items.iter().map(Value::as_str).collect::<Option<Vec<_>>>());
    let is_json_file = path.contains(".json") || path.ends_with(".ipynb");
    match (name, words) {
        ("command", Some(words)) => command_line(&words),
        ("content", Some(lines)) if !is_json_file => {
            Some(lines.iter().flat_map(|line| [line.trim_end_matches('\n'), "\n"]).collect())
        }
        ("content", _) => Some(format!("{value:#}\n")),
        ("list", _) => Some(
            value.as_array()?.iter().map(checklist_line).collect::<Option<Vec<_>>>()?.join("\n"),
        ),
        ("choices", _) => Some(value.get("label")?.as_str()?.to_owned()),
        _ => None,
    }
}

fn command_line(words: &[&str]) -> Option<String> {
    if let [line] | ["bash" | "sh" | "/bin/bash" | "/bin/sh", "-c" | "-lc", line] = words {
        return Some((*line).to_owned());
    }
    let mut quoted = Vec::new();
    for word in words {
        quoted.push(if SHELL_OPERATORS.contains(word) {
            (*word).into()
        } else {
            shlex::try_quote(word).ok()?
        });
    }
    Some(quoted.join(" "))
}

fn checklist_line(item: &Value) -> Option<String> {
    if let Some(line) = item.as_str() {
        return Some(line.to_owned());
    }
    let text =
        ["content", "text", "step", "title"].iter().find_map(|field| item[field].as_str())?;
    let is_done = item["done"] == true || item["status"] == "completed" || item["status"] == "done";
    Some(format!("[{}] {text}", if is_done { 'x' } else { ' ' }))
}
