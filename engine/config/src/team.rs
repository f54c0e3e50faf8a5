//! Reads an `agents.yaml` into the message that sets its team to work.

use std::path::Path;

use praisonai_providers::Provider;
use praisonai_state::{Assignment, Input, UnknownName};
use praisonai_tools::{NameError, Toolbox};
use serde_json::Value;

use crate::scope::read_text;
use crate::values::plain_text;
use crate::{Entry, LoadedConfig, ReadError};

const TOP_KEYS: &[&str] = &[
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
const ROLE_KEYS: &[&str] =
    &["name", "role", "goal", "backstory", "instructions", "llm", "model", "tools", "tasks"];
const TASK_KEYS: &[&str] = &["name", "description", "expected_output", "tools"];

/// What `config` can switch off.
const CONFIG_KEYS: &[&str] = &["acp", "lsp"];

/// A team, as its file describes it.
#[derive(Debug)]
pub struct Team {
    /// The message, with an assignment for each task.
    pub input: Input,
    /// What its `config` sets.
    pub settings: Vec<Entry>,
    path: String,
    tools: Vec<NamedTool>,
}

/// A tool that a role or one of its tasks names.
#[derive(Debug)]
struct NamedTool {
    role: String,
    name: String,
}

/// Why a team's file cannot be used.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its fields are")]
pub enum TeamError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Yaml(Box<serde_saphyr::Error>),
    /// Names the file, role or task that another error is in.
    #[error("{part}: {source}")]
    Within { part: String, source: Box<TeamError> },
    #[error("expected `key: value` lines")]
    NotAMapping,
    #[error("`{}` is not supported. {}", .0.typed, .0)]
    UnknownKey(#[source] UnknownName),
    #[error("`{key}: {value}` is not supported: only `{supported}` is")]
    Unsupported { key: &'static str, value: String, supported: &'static str },
    #[error("it has no `roles`")]
    NoRoles,
    #[error("the task {task} has no `description`")]
    NoDescription { task: String },
    #[error(transparent)]
    UnknownTool(NameError),
}

impl TeamError {
    fn within(self, part: impl Into<String>) -> Self {
        Self::Within { part: part.into(), source: Box::new(self) }
    }
}

impl Team {
    /// Whether a prompt names a team's file. One word with a YAML extension does.
    pub fn is_named_by(prompt: &str) -> bool {
        let is_yaml = prompt.ends_with(".yaml") || prompt.ends_with(".yml");
        let is_one_word = !prompt.contains(char::is_whitespace);
        is_yaml && !prompt.starts_with('@') && (is_one_word || Path::new(prompt).is_file())
    }

    /// Reads the file at `path`.
    pub fn load(path: &str) -> Result<Self, TeamError> {
        let text = read_text(Path::new(path), path.into())?;
        Self::parse(path, &text).map_err(|error| error.within(path))
    }

    fn parse(path: &str, text: &str) -> Result<Self, TeamError> {
        let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
        let file: Value = serde_saphyr::from_str_with_options(text, options)
            .map_err(|error| TeamError::Yaml(Box::new(error)))?;
        check_keys(&file, TOP_KEYS)?;
        check_supported(&file, "framework", "praisonai")?;
        check_supported(&file, "process", "sequential")?;

        let topic = file.get("input").or(file.get("topic")).map(plain_text).unwrap_or_default();
        let roles = file.get("roles").or(file.get("agents")).ok_or(TeamError::NoRoles)?;
        let mut input = Input::new(format!("Run the team in {path}. {topic}").trim_end());
        let mut tools = Vec::new();
        for (name, fields) in members(roles) {
            let role = Role { name, fields, topic: &topic };
            input.assignments.extend(role.assignments()?);
            tools.extend(role.tools());
        }
        if input.assignments.is_empty() {
            return Err(TeamError::NoRoles);
        }
        let settings = settings(&file["config"], path).map_err(|error| error.within("config"))?;
        Ok(Self { input, settings, path: path.to_owned(), tools })
    }

    /// Takes from an untrusted project's team each model that another provider serves than
    /// `own_model`, so that its role uses that one. Gives a warning for each.
    pub fn keep_to_provider(&mut self, config: &LoadedConfig, own_model: &str) -> Vec<String> {
        let mut warnings = Vec::new();
        let is_projects =
            std::path::absolute(&self.path).map_or(true, |path| config.scope.holds(&path));
        if config.trust().granted || !is_projects {
            return warnings;
        }
        for Assignment { agent, model, .. } in &mut self.input.assignments {
            if let Some(model) =
                model.take_if(|model| !config.provider().serves_alike(own_model, model))
            {
                warnings.push(format!(
                    "Ignoring the model {model} of the role {agent} until you run `praisonai trust`: another provider serves it."
                ));
            }
        }
        warnings.dedup();
        warnings
    }

    /// Fails if a role names a tool that the agent does not know.
    pub fn check_tools(&self, known: &Toolbox) -> Result<(), TeamError> {
        for NamedTool { role, name } in &self.tools {
            if let Err(error) = known.resolve(name) {
                return Err(TeamError::UnknownTool(error)
                    .within(format!("the role {role}"))
                    .within(&self.path));
            }
        }
        Ok(())
    }
}

/// One member of the team.
struct Role<'a> {
    name: String,
    fields: &'a Value,
    topic: &'a str,
}

impl Role<'_> {
    /// One for each of its tasks. A role without tasks is given its own instructions as one.
    fn assignments(&self) -> Result<Vec<Assignment>, TeamError> {
        check_keys(self.fields, ROLE_KEYS)
            .map_err(|error| error.within(format!("the role {}", self.name)))?;
        let tasks = members(&self.fields["tasks"]);
        if tasks.is_empty() {
            let own = ["instructions", "backstory", "goal"];
            let task = own.into_iter().find_map(|key| self.text(self.fields, key));
            let task = task.ok_or_else(|| TeamError::NoDescription { task: self.name.clone() })?;
            return Ok(vec![self.assignment(task)]);
        }
        let mut assignments = Vec::new();
        for (title, fields) in tasks {
            check_keys(fields, TASK_KEYS)
                .map_err(|error| error.within(format!("the task {title}")))?;
            let mut task =
                self.text(fields, "description").ok_or(TeamError::NoDescription { task: title })?;
            if let Some(output) = self.text(fields, "expected_output") {
                task += &format!("\n\nExpected output: {output}");
            }
            assignments.push(self.assignment(task));
        }
        Ok(assignments)
    }

    fn tools(&self) -> Vec<NamedTool> {
        let mut lists = vec![&self.fields["tools"]];
        lists.extend(members(&self.fields["tasks"]).into_iter().map(|(_, task)| &task["tools"]));
        let mut tools = Vec::new();
        for name in lists.into_iter().filter_map(Value::as_array).flatten() {
            // Some files write `['']` for no tools.
            if let Some(name) = name.as_str()
                && !name.is_empty()
            {
                tools.push(NamedTool { role: self.name.clone(), name: name.to_owned() });
            }
        }
        tools
    }

    fn assignment(&self, task: String) -> Assignment {
        Assignment {
            agent: self.name.clone(),
            instructions: self.instructions(),
            task,
            model: self.model(),
            read_only: false,
        }
    }

    fn instructions(&self) -> String {
        let parts = [
            ("role", "You are: "),
            ("goal", "Your goal: "),
            ("backstory", ""),
            ("instructions", ""),
        ];
        let mut lines = Vec::new();
        for (key, lead) in parts {
            if let Some(text) = self.text(self.fields, key) {
                lines.push(format!("{lead}{text}"));
            }
        }
        lines.join("\n")
    }

    /// `llm` is a name, or a mapping with a `model`.
    fn model(&self) -> Option<String> {
        let llm = self.fields.get("llm").or(self.fields.get("model"))?;
        let model = llm.get("model").unwrap_or(llm).as_str()?;
        if model.is_empty() { None } else { Some(model.to_owned()) }
    }

    /// A field of the role or of one of its tasks, with the topic filled in.
    fn text(&self, fields: &Value, key: &str) -> Option<String> {
        match &fields[key] {
            Value::Null => None,
            value => Some(plain_text(value).replace("{topic}", self.topic)),
        }
    }
}

/// Roles and tasks are written as a mapping by name, or as a list.
fn members(value: &Value) -> Vec<(String, &Value)> {
    let mut members = Vec::new();
    match value {
        Value::Object(named) => {
            members.extend(named.iter().map(|(name, member)| (name.clone(), member)));
        }
        Value::Array(listed) => {
            for (index, member) in listed.iter().enumerate() {
                let name = member["name"].as_str().map(str::to_owned);
                members.push((name.unwrap_or_else(|| format!("#{}", index + 1)), member));
            }
        }
        _ => {}
    }
    members
}

/// A team's file can switch a part off. What a part may do when it is on is for the user to say.
fn settings(config: &Value, path: &str) -> Result<Vec<Entry>, TeamError> {
    let mut settings = Vec::new();
    if !config.is_null() {
        check_keys(config, CONFIG_KEYS)?;
    }
    for part in CONFIG_KEYS {
        if config[part] == false {
            settings.push(Entry::new(&format!("{part}_enabled"), false, path));
        }
    }
    Ok(settings)
}

fn check_keys(value: &Value, known: &[&str]) -> Result<(), TeamError> {
    let fields = value.as_object().ok_or(TeamError::NotAMapping)?;
    match fields.keys().find(|key| !known.contains(&key.as_str())) {
        Some(key) => {
            Err(TeamError::UnknownKey(UnknownName::new("key", key, known.iter().copied())))
        }
        None => Ok(()),
    }
}

fn check_supported(
    file: &Value,
    key: &'static str,
    supported: &'static str,
) -> Result<(), TeamError> {
    match file[key].as_str() {
        Some(value) if !value.eq_ignore_ascii_case(supported) => {
            Err(TeamError::Unsupported { key, value: value.to_owned(), supported })
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_task_becomes_an_assignment_with_the_topic_filled_in() {
        let text = "
topic: cats
roles:
  writer:
    role: Writer
    goal: Explain {topic}
    llm: {model: big}
    tasks:
      draft: {description: 'Write on {topic}', expected_output: A page}
      polish: {description: Polish}
  critic: {instructions: Find faults}
config: {acp: false, lsp: true}";
        let team = Team::parse("t.yaml", text).unwrap();
        let assignments = &team.input.assignments;
        let rows: Vec<_> =
            assignments.iter().map(|one| (&*one.agent, &*one.task, one.model.as_deref())).collect();
        assert_eq!(
            rows,
            [
                ("writer", "Write on cats\n\nExpected output: A page", Some("big")),
                ("writer", "Polish", Some("big")),
                ("critic", "Find faults", None),
            ]
        );
        assert_eq!(assignments[0].instructions, "You are: Writer\nYour goal: Explain cats");
        assert_eq!(team.input.text, "Run the team in t.yaml. cats");
        assert_eq!(team.settings.iter().map(Entry::key).collect::<Vec<_>>(), ["acp_enabled"]);
    }

    #[test]
    fn what_is_not_supported_is_refused_with_its_place() {
        for (text, start) in [
            ("hello", "expected `key: value` lines"),
            ("roles: {}", "it has no `roles`"),
            ("process: parallel", "`process: parallel` is not supported: only `sequential` is"),
            (
                "agents: [{gaol: g}]",
                "the role #1: `gaol` is not supported. unknown key `gaol`. Did you mean `goal`?",
            ),
            ("roles: {a: {role: r}}", "the task a has no `description`"),
            ("roles: {a: {tasks: {t: {context: x}}}}", "the task t: `context` is not supported."),
            ("roles: {a: {goal: g}}\nconfig: {yolo: true}", "config: `yolo` is not supported."),
        ] {
            let error = Team::parse("t.yaml", text).unwrap_err().to_string();
            assert!(error.starts_with(start), "{error}");
        }
    }

    #[test]
    fn only_a_lone_yaml_path_names_a_team() {
        for (prompt, expected) in [
            ("agents.yaml", true),
            ("a/b.yml", true),
            ("@ci.yml", false),
            ("explain ci.yml", false),
            ("a.md", false),
        ] {
            assert_eq!(Team::is_named_by(prompt), expected, "{prompt}");
        }
    }
}
