//! Reads an `agents.yaml` into the message that sets its team to work.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use praisonai_state::words::unknown_name;
use praisonai_state::{Assignment, Input};
use praisonai_tools::Toolbox;
use serde_json::Value;

use crate::config::Entry;

const TOP: &[&str] = &[
    "framework",
    "topic",
    "input",
    "roles",
    "agents",
    "process",
    "config",
    "dependencies",
    "name",
    "description",
];
const ROLE: &[&str] =
    &["name", "role", "goal", "backstory", "instructions", "llm", "model", "tools", "tasks"];
const TASK: &[&str] = &["name", "description", "expected_output", "tools"];

pub struct Team {
    pub input: Input,
    /// What its `config` sets.
    pub settings: Vec<Entry>,
}

/// One word with a YAML ending is a team, and not a prompt.
pub fn is_team(prompt: &str) -> bool {
    [".yaml", ".yml"].iter().any(|ending| prompt.ends_with(ending))
        && !prompt.starts_with('@')
        && (!prompt.contains(char::is_whitespace) || Path::new(prompt).is_file())
}

pub fn load(path: &str) -> anyhow::Result<Team> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    let file = serde_saphyr::from_str_with_options(&crate::config::read(path.as_ref())?, options)
        .context(path.to_owned())?;
    read(&file, path).context(path.to_owned())
}

fn only(value: &Value, known: &[&str]) -> anyhow::Result<()> {
    let fields = value.as_object().context("expected `key: value` lines")?;
    fields.keys().find(|key| !known.contains(&key.as_str())).map_or(Ok(()), |key| {
        bail!("`{key}` is not supported. {}", unknown_name("key", key, known))
    })
}

/// A mapping by name, or a list.
fn members(value: &Value) -> Vec<(String, &Value)> {
    let listed = value.as_array().into_iter().flatten().zip(1..).map(|(item, number)| {
        (item["name"].as_str().map_or(format!("#{number}"), str::to_owned), item)
    });
    value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, item)| (name.clone(), item))
        .chain(listed)
        .collect()
}

fn read(file: &Value, path: &str) -> anyhow::Result<Team> {
    only(file, TOP)?;
    for (key, supported) in [("framework", "praisonai"), ("process", "sequential")] {
        ensure!(
            file[key].as_str().is_none_or(|name| name.eq_ignore_ascii_case(supported)),
            "`{key}: {}` is not supported: only `{supported}` is",
            file[key].as_str().unwrap_or_default()
        );
    }
    let plain = |value: &Value| {
        value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned())
    };
    let topic = file.get("input").or(file.get("topic")).map(plain).unwrap_or_default();
    let text = |value: &Value, key: &str| {
        value
            .get(key)
            .filter(|text| !text.is_null())
            .map(|text| plain(text).replace("{topic}", &topic))
    };
    let (toolbox, mut assignments) = (Toolbox::builtin(), Vec::new());
    for (name, role) in
        members(file.get("roles").or(file.get("agents")).context("it has no `roles`")?)
    {
        only(role, ROLE).with_context(|| format!("the role {name}"))?;
        let lines = [
            ("role", "You are: "),
            ("goal", "Your goal: "),
            ("backstory", ""),
            ("instructions", ""),
        ]
        .map(|(key, lead)| text(role, key).map(|text| format!("{lead}{text}")));
        let llm = role.get("llm").or(role.get("model"));
        let model = llm
            .and_then(|llm| llm.get("model").unwrap_or(llm).as_str())
            .filter(|model| !model.is_empty())
            .map(str::to_owned);
        let own = serde_json::json!({"description": text(role, "instructions").or(text(role, "backstory")).or(text(role, "goal"))});
        let tasks = Some(members(&role["tasks"]))
            .filter(|tasks| !tasks.is_empty())
            .unwrap_or_else(|| vec![(name.clone(), &own)]);
        for (title, task) in tasks {
            only(task, TASK).with_context(|| format!("the task {title}"))?;
            for tool in [role, task]
                .iter()
                .flat_map(|owner| owner["tools"].as_array())
                .flatten()
                .filter_map(Value::as_str)
                .filter(|tool| !tool.is_empty())
            {
                toolbox.get(tool).with_context(|| format!("the role {name}"))?;
            }
            let wanted = text(task, "expected_output")
                .map(|output| format!("\n\nExpected output: {output}"))
                .unwrap_or_default();
            let task = text(task, "description")
                .with_context(|| format!("the task {title} has no `description`"))?
                + &wanted;
            assignments.push(Assignment {
                agent: name.clone(),
                instructions: lines.iter().flatten().cloned().collect::<Vec<_>>().join("\n"),
                task,
                model: model.clone(),
                read_only: false,
            });
        }
    }
    ensure!(!assignments.is_empty(), "it has no `roles`");
    if !file["config"].is_null() {
        only(&file["config"], &["acp", "lsp"]).context("config")?;
    }
    // A team's file can switch a part off. What it may do when on is for the user's own settings to say.
    let settings = ["acp", "lsp"]
        .into_iter()
        .filter(|part| file["config"][part] == false)
        .map(|part| Entry::new(&format!("{part}_enabled"), false, path));
    Ok(Team {
        input: Input {
            assignments,
            ..Input::new(format!("Run the team in {path}. {topic}").trim_end())
        },
        settings: settings.collect(),
    })
}
