//! What a project's setup has given the model and decided so far, file by file. This is the value of
//! `setup` in `expected`, and what `tui mutate` knows a script to have met.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use praisonai_config::{Entry, Part, Setup};
use praisonai_runtime::INSTRUCTIONS;
use praisonai_state::event::{HookEvent, Outcome, ToolCompleted};
use praisonai_state::{Attachment, Call, Event, EventKind, Input};
use praisonai_tools::{SKILL_TOOL, mcp};
use praisonai_workspace::permissions::Rule;
use serde_json::Value;

use crate::effects::path_argument;

/// A text for each file of the setup that has had a part in a conversation.
#[derive(Clone, Default)]
pub(crate) struct Given {
    /// The texts of rule files, commands and skills.
    pub(crate) files: BTreeMap<String, String>,
    /// The tools that were called while they were on offer.
    pub(crate) tools: BTreeSet<String>,
    /// The hooks that have run, each by its event and its command.
    pub(crate) hooks: BTreeSet<(HookEvent, String)>,
}

/// The name of the command in a typed line, and its arguments.
pub(crate) fn split_command(typed: &str) -> Option<(&str, &str)> {
    let line = typed.trim().strip_prefix('/')?;
    let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    Some((name, arguments.trim()))
}

impl Given {
    /// `parts` say which file each command and skill is in.
    pub(crate) fn of(events: &[Event], parts: &[Part]) -> Self {
        let mut given = Self::default();
        let mut offered = BTreeSet::new();
        let mut calls = HashMap::new();
        for event in events {
            let mut facts = &[][..];
            match &event.kind {
                EventKind::PromptFrozen(prompt) => {
                    facts = &prompt.facts;
                    for part in parts {
                        if let Part::Agent { name, file } = part
                            && event.agent_name.as_ref() == Some(name)
                        {
                            let tools: Vec<_> =
                                prompt.tools.iter().map(|tool| tool.name.as_str()).collect();
                            let own = prompt
                                .instructions
                                .strip_prefix(INSTRUCTIONS)
                                .unwrap_or(&prompt.instructions);
                            given.add(file, &format!("{}\ntools: {}", own.trim(), tools.join(" ")));
                        }
                    }
                    offered.extend(prompt.tools.iter().map(|tool| tool.name.as_str()));
                }
                EventKind::FactChanged(fact) => facts = std::slice::from_ref(fact),
                EventKind::HookRan(ran) => {
                    given.hooks.insert((ran.event, ran.command.clone()));
                }
                EventKind::MessageSubmitted(input) => given.add_command(input, parts),
                EventKind::ReplyReceived(reply) => {
                    calls.extend(reply.calls().map(|call| ((&event.run_id, &call.id), call)));
                }
                EventKind::ToolCallCompleted(done) if offered.contains(done.tool.as_str()) => {
                    given.tools.insert(done.tool.clone());
                    if let Some(call) = calls.get(&(&event.run_id, &done.call_id)) {
                        given.add_skill(call, done, parts);
                    }
                }
                _ => {}
            }
            for fact in facts {
                if let Some(file) = fact.rule_file() {
                    given.add(file, &fact.text);
                }
            }
        }
        given
    }

    fn add_command(&mut self, input: &Input, parts: &[Part]) {
        let Some(typed) = &input.typed else { return };
        let Some((typed_name, _)) = split_command(typed) else { return };
        for part in parts {
            if let Part::Command { name, file } | Part::Skill { name, file, .. } = part
                && name.eq_ignore_ascii_case(typed_name)
            {
                let mut text = format!("{typed} sends:\n{}", input.text);
                for attachment in &input.attachments {
                    if let Attachment::Text { name, .. } | Attachment::Listing { name, .. } =
                        attachment
                    {
                        text += &format!("\n[with {name}]");
                    }
                }
                if let Some(model) = &input.model {
                    text += &format!("\n[to {model}]");
                }
                self.add(file, &text);
            }
        }
    }

    fn add_skill(&mut self, call: &Call, done: &ToolCompleted, parts: &[Part]) {
        if done.tool != SKILL_TOOL || done.result.outcome != Outcome::Ok {
            return;
        }
        for part in parts {
            if let Part::Skill { name, file, description } = part
                && *name == done.target
            {
                self.add(file, &format!("description: {description}"));
                let read = match path_argument(&call.arguments) {
                    None | Some("") => Path::new(file).to_owned(),
                    Some(other) => Path::new(file).with_file_name(other),
                };
                self.add(&read.to_string_lossy(), &done.result.content);
            }
        }
    }

    /// A file that is given again in the same words is listed once, whatever its line endings.
    fn add(&mut self, file: &str, text: &str) {
        let known = self.files.entry(file.to_owned()).or_default();
        let lines = format!("{text}\n").replace("\r\n", "\n");
        if !known.contains(&lines) {
            known.push_str(&lines);
        }
    }

    pub(crate) fn has_used_server(&self, server: &str) -> bool {
        self.tools.iter().any(|tool| mcp::is_tool_of(server, tool))
    }

    /// The texts, with those of the config and the servers. `met` are the rules that have been met.
    pub(crate) fn with_settings(mut self, setup: &Setup, parts: &[Part], met: &[Rule]) -> Value {
        let config = setup.config_file();
        self.add(&config, &format!("approval mode: {}", setup.values().approval_mode));
        for entry in setup.written_settings().iter().filter(|entry| is_pinned(entry)) {
            // Instructions may come from a file, whose words are what counts.
            let value = match (entry.key().as_str(), &setup.values().agent.instructions) {
                ("agent.instructions", Some(text)) => text.clone(),
                _ => entry.value.as_str().map_or_else(|| entry.value.to_string(), str::to_owned),
            };
            self.add(&config, &format!("{}: {value}", entry.key()));
        }
        for part in parts {
            match part {
                Part::Permission { rule, .. } if met.contains(rule) => {
                    self.add(&config, &format!("rule met: {} {}", rule.action, rule.pattern));
                }
                Part::Hook { event, command, origin }
                    if self.hooks.contains(&(*event, command.clone())) =>
                {
                    let file = origin.rsplit_once(':').map_or(&**origin, |(file, _line)| file);
                    self.add(file, &format!("hook run: {event} {command}"));
                    for (script, digest) in setup.scripts_in(command) {
                        self.add(script, &format!("run by a hook, with the text {digest:.8}"));
                    }
                }
                Part::Server { name, file, settings } if self.has_used_server(name) => {
                    self.add(
                        file,
                        &format!("server used: {name}, with settings {}", digest(settings)),
                    );
                }
                _ => {}
            }
        }
        for tool in std::mem::take(&mut self.tools) {
            self.add(&config, &format!("tool used: {tool}"));
        }
        self.files.into_iter().collect()
    }
}

/// Whether a setting shapes every request, or every command. An address may hold a token.
fn is_pinned(entry: &Entry) -> bool {
    ["agent", "sandbox", "commands"].contains(&entry.section()) && entry.key() != "agent.base_url"
}

/// Stands for a server's settings, in whichever order, since they may hold a token.
fn digest(settings: &Value) -> String {
    let mut sorted = settings.clone();
    sorted.sort_all_objects();
    format!("{:.8}", blake3::hash(sorted.to_string().as_bytes()).to_hex())
}
