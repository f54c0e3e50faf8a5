//! Records what the session had from the user's setup, and names what a script cannot keep.

use std::path::Path;

use praisonai_runtime::CustomCommand;
use praisonai_state::event::{Fact, Purpose, RunKind};
use praisonai_state::ui::Run;
use praisonai_state::words::excerpt;
use praisonai_state::{Event, EventKind};
use praisonai_tools::mcp;
use serde_json::{Value, json};

use super::session::{Recorder, is_handoff};
use crate::project::is_left_out;

const SHOWN_CHARS: usize = 50;

impl Recorder<'_> {
    pub(super) fn record_briefing(&mut self, event: &Event) {
        match &event.kind {
            EventKind::PromptFrozen(prompt) => {
                for tool in prompt.tools.iter().filter(|tool| mcp::is_server_tool(&tool.name)) {
                    self.server_tools.insert(tool.name.clone(), tool.clone());
                }
                for fact in &prompt.facts {
                    self.record_fact(fact);
                }
            }
            EventKind::FactChanged(fact) => self.record_fact(fact),
            _ => {}
        }
    }

    fn record_fact(&mut self, fact: &Fact) {
        let left_out = match (fact.name.as_str(), fact.rule_file().map(Path::new)) {
            (_, Some(file)) if file.is_absolute() || is_left_out(file) => {
                format!("your own rule file {}", file.file_name().unwrap_or_default().display())
            }
            (_, Some(file)) if self.project.is_none() => {
                format!("the rule file {}, which --project would keep", file.display())
            }
            ("skills", _) if self.project.is_none() => {
                "the list of skills, which --project would keep".to_owned()
            }
            ("memory", _) => "the facts that you had it remember".to_owned(),
            ("instructions", _) => {
                let own = self.project.and_then(|it| it.setup.values().agent.instructions.as_ref());
                if own == Some(&fact.text) {
                    return;
                }
                "the instructions that came from a flag, a variable or your own config".to_owned()
            }
            _ => return,
        };
        self.left_out.insert(left_out);
    }

    /// Names a run that has begun, if the replay does without it.
    pub(super) fn note_if_left_out(&mut self, run: &Run) {
        let task = excerpt(&run.input.text, SHOWN_CHARS);
        let parent = run.parent.as_ref().and_then(|id| self.state.ui.run(id));
        let is_replayed =
            self.outline.lone_agents.contains(&run.id) || parent.is_some_and(is_handoff);
        self.left_out.insert(match (run.kind, run.purpose) {
            (RunKind::Side, Some(Purpose::Delegation)) if !is_replayed => {
                format!("the steps of the sub-agent for `{task}`, which did not finish by itself alone. Its report is kept")
            }
            (RunKind::Task, _) => format!("the background task `{task}`. What the model read of it is kept"),
            (_, Some(Purpose::SideQuestion)) => format!("the side question `{task}`"),
            (RunKind::Job, None)
                if !self.outline.history_runs.contains(&run.id) && !self.outline.typed.contains(&run.input.text) =>
            {
                format!("the command `{task}`")
            }
            _ => return,
        });
    }

    /// Gives the script a result for each shell command in a template that has made `message`.
    pub(super) fn add_outputs_of(
        &mut self,
        command: &CustomCommand,
        arguments: &str,
        message: &str,
    ) {
        let (Some(template), Some(project)) = (command.template(), self.project) else { return };
        let session = self.state.ui.session_id.as_str();
        for (line, output) in template.shell_outputs(arguments, session, message) {
            self.commands.entry(line.trim()).or_insert(json!({"output": output}));
            if !template.allows_shell && !project.setup.values().commands.allow_shell {
                self.config.insert("commands.allow_shell".to_owned(), true.into());
            }
        }
    }

    /// The script's `server_tools`. A server that is the user's own is named in its `config`.
    pub(super) fn called_server_tools(&mut self) -> Value {
        let mut specs = Vec::new();
        for spec in self.server_tools.values().filter(|it| self.called_tools.contains(&it.name)) {
            if self.project.is_some_and(|project| !project.has_server_with(&spec.name)) {
                let servers = self.config.entry("mcp.servers").or_insert(json!({}));
                servers[mcp::server_of(&spec.name)] = json!({"command": "played back"});
            }
            specs.push(json!(spec));
        }
        specs.into()
    }
}
