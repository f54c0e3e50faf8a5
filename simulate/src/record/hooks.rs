//! Records what hooks have answered, and sets up those that the replay would not have.

use praisonai_config::Part;
use praisonai_state::event::HookRan;
use serde_json::{Value, json};

use super::script::without_empty_fields;
use super::session::Recorder;

impl Recorder<'_> {
    pub(super) fn record_hook(&mut self, ran: &HookRan) {
        let HookRan { event, command, subject, decision, .. } = ran;
        let output = ran.output.clone().unwrap_or_default();
        let mut played = json!({"event": event, "command": command, "stdout": output.stdout, "stderr": output.stderr});
        match output.exit_code {
            _ if output.timed_out => played["timed_out"] = true.into(),
            Some(code) if code != 0 => played["exit_code"] = code.into(),
            _ => {}
        }
        self.played_hooks.push(without_empty_fields(played));
        if let Some(turn) = &mut self.turn {
            turn.expected_hooks
                .push(json!({"event": event, "command": command, "decision": decision}));
        }

        let is_it = |part: &Part| matches!(part, Part::Hook { event: at, command: own, .. } if at == event && own == command);
        if self.project.is_some_and(|project| project.parts.iter().any(is_it)) {
            return;
        }
        let group = json!({"matcher": subject, "hooks": [{"command": command}]});
        let groups = &mut self.config.entry("hooks").or_insert(json!({}))[event.to_string()];
        match groups {
            Value::Array(known) if known.contains(&group) => {}
            Value::Array(known) => known.push(group),
            _ => *groups = json!([group]),
        }
    }
}
