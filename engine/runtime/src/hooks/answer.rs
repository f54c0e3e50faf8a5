//! Reads what a hook has decided, from its exit code and what it printed.

use praisonai_state::event::{HookDecision, HookEvent, HookOutput};
use praisonai_state::words::{excerpt, head};
use serde_json::{Map, Value};

/// The most that is taken of any one text.
pub(super) const MAX_CHARS: usize = 10_000;
const BLOCKING_CODE: i32 = 2;

/// What one hook has said, or several together.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Answer {
    pub(crate) decision: Option<HookDecision>,
    /// Why, in the hook's words.
    pub(crate) reason: String,
    /// What the model is to be told besides.
    pub(crate) context: Vec<String>,
    /// What the user is to be told.
    pub(crate) warnings: Vec<String>,
    /// The call's input as it should be, under the names that the hook was given.
    pub(crate) updated_input: Option<Map<String, Value>>,
    /// What the model is to get in place of the call's result.
    pub(crate) updated_output: Option<String>,
}

impl Answer {
    pub(super) fn of(event: HookEvent, command: &str, output: &HookOutput) -> Self {
        let mut answer = Self::default();
        let (stdout, stderr) = (output.stdout.trim(), capped(&output.stderr));
        let json = serde_json::from_str::<Value>(stdout).ok().filter(Value::is_object);
        let fault = match (output.exit_code, &json) {
            _ if output.timed_out => "timed out".to_owned(),
            (Some(BLOCKING_CODE), _) if can_block(event) => {
                if let Some(json) = &json {
                    answer.read(event, json);
                }
                answer.updated_input = None;
                answer.decision = answer.decision.max(Some(HookDecision::Block));
                if !stderr.is_empty() {
                    answer.reason = stderr;
                }
                return answer;
            }
            (Some(_), Some(json)) => {
                answer.read(event, json);
                return answer;
            }
            (Some(0), None) if stdout.starts_with('{') => "printed broken JSON".to_owned(),
            (Some(0), None) => {
                if matches!(event, HookEvent::SessionStart | HookEvent::UserPromptSubmit) {
                    answer.context.extend(text_of(&stdout.into()));
                }
                return answer;
            }
            (Some(code), None) => format!("exited with {code}"),
            (None, _) => "did not end by itself".to_owned(),
        };
        let words =
            if stderr.is_empty() { String::new() } else { format!(" {}", excerpt(&stderr, 300)) };
        let command = excerpt(command, 60);
        answer
            .warnings
            .push(format!("The {event} hook `{command}` {fault}, and decides nothing.{words}"));
        answer
    }

    fn read(&mut self, event: HookEvent, json: &Value) {
        let own = &json["hookSpecificOutput"];
        self.warnings.extend(text_of(&json["systemMessage"]));
        self.context.extend(text_of(&own["additionalContext"]));
        let (word, reason, input) = match event {
            HookEvent::PreToolUse if own["permissionDecision"].is_string() => {
                (&own["permissionDecision"], &own["permissionDecisionReason"], &own["updatedInput"])
            }
            HookEvent::PermissionRequest => {
                let decision = &own["decision"];
                (&decision["behavior"], &decision["message"], &decision["updatedInput"])
            }
            _ => (&json["decision"], &json["reason"], &own["updatedInput"]),
        };
        let is_before_call = matches!(event, HookEvent::PreToolUse | HookEvent::PermissionRequest);
        self.decision = match word.as_str() {
            Some("block" | "deny") if can_block(event) || is_before_call => {
                Some(HookDecision::Block)
            }
            // To defer is to leave the call to someone else.
            Some("ask" | "defer") if is_before_call => Some(HookDecision::Ask),
            Some("allow" | "approve") if is_before_call => Some(HookDecision::Allow),
            _ => None,
        };
        self.reason = text_of(reason).unwrap_or_default();
        self.updated_input = input.as_object().filter(|_| is_before_call).cloned();
        let outputs = [&own["updatedToolOutput"], &own["updatedMCPToolOutput"]];
        self.updated_output = outputs.into_iter().find(|output| !output.is_null()).map(result_text);
        if json["continue"] == false || own["decision"]["interrupt"] == true {
            self.decision = Some(HookDecision::Stop);
            self.reason = text_of(&json["stopReason"]).unwrap_or(self.reason.clone());
        }
    }

    /// Adds another hook's answer. The stricter decision wins, with the reasons of all who made it.
    pub(crate) fn add(&mut self, other: Self) {
        if other.decision > self.decision {
            (self.decision, self.reason) = (other.decision, other.reason);
        } else if other.decision == self.decision && !self.reason.contains(&other.reason) {
            self.reason = format!("{}\n{}", self.reason, other.reason).trim().to_owned();
        }
        self.context.extend(other.context);
        self.warnings.extend(other.warnings);
        self.updated_input = other.updated_input.or(self.updated_input.take());
        self.updated_output = other.updated_output.or(self.updated_output.take());
    }

    /// Whether it keeps something from going ahead.
    pub(crate) fn objects(&self) -> bool {
        self.decision >= Some(HookDecision::Block)
    }
}

fn can_block(event: HookEvent) -> bool {
    use HookEvent as E;
    matches!(
        event,
        E::UserPromptSubmit
            | E::PreToolUse
            | E::PostToolUse
            | E::PostToolUseFailure
            | E::Stop
            | E::SubagentStop
            | E::PreCompact
    )
}

fn capped(text: &str) -> String {
    head(text.trim(), MAX_CHARS).to_owned()
}

fn text_of(value: &Value) -> Option<String> {
    value.as_str().map(capped).filter(|text| !text.is_empty())
}

/// The text in a result that has the shape of a `tool_response`.
fn result_text(response: &Value) -> String {
    if let Some(blocks) = response.as_array() {
        return blocks.iter().map(result_text).collect::<Vec<_>>().join("\n");
    }
    let parts = [
        response,
        &response["stdout"],
        &response["stderr"],
        &response["file"]["content"],
        &response["text"],
    ];
    let texts: Vec<_> = parts.into_iter().filter_map(Value::as_str).collect();
    if texts.is_empty() { response.to_string() } else { texts.join("\n").trim_end().to_owned() }
}

#[cfg(test)]
mod tests {
    use praisonai_fuzz::{damage, rounds};

    use HookDecision::{Allow, Ask, Block, Stop};
    use HookEvent::{PermissionRequest, PreToolUse, SessionStart};

    use super::*;

    fn answer(event: HookEvent, code: i32, stdout: &str) -> Answer {
        let (stdout, stderr) = (stdout.to_owned(), "from stderr".to_owned());
        Answer::of(
            event,
            "guard",
            &HookOutput { exit_code: Some(code), timed_out: false, stdout, stderr },
        )
    }

    #[test]
    fn two_blocks_and_otherwise_json_decides() {
        let allow = r#"{"hookSpecificOutput": {"permissionDecision": "allow"}}"#;
        let ask = r#"{"hookSpecificOutput": {"permissionDecision": "ask", "permissionDecisionReason": "why"}}"#;
        let deny =
            r#"{"hookSpecificOutput": {"decision": {"behavior": "deny", "message": "why"}}}"#;
        for (event, code, stdout, decision, reason, warnings) in [
            (PreToolUse, 0, "plain", None, "", 0),
            (PreToolUse, 2, allow, Some(Block), "from stderr", 0),
            (PreToolUse, 1, allow, Some(Allow), "", 0),
            (PreToolUse, 0, ask, Some(Ask), "why", 0),
            (PreToolUse, 0, r#"{"decision": "block", "reason": "why"}"#, Some(Block), "why", 0),
            (PreToolUse, 0, r#"{"continue": false, "stopReason": "why"}"#, Some(Stop), "why", 0),
            (PreToolUse, 127, "", None, "", 1),
            (PreToolUse, 0, "{broken", None, "", 1),
            (PermissionRequest, 0, deny, Some(Block), "why", 0),
            (PermissionRequest, 2, "", None, "", 1),
            (SessionStart, 2, "", None, "", 1),
        ] {
            let answer = answer(event, code, stdout);
            let found = (answer.decision, answer.reason.as_str(), answer.warnings.len());
            assert_eq!(found, (decision, reason, warnings), "{event} {code} {stdout}");
        }
    }

    #[test]
    fn plain_text_is_context_only_at_a_start_and_for_a_prompt() {
        assert_eq!(answer(SessionStart, 0, "plain\n").context, ["plain"]);
        assert!(answer(PreToolUse, 0, "plain").context.is_empty());
    }

    #[test]
    fn fuzz_two_always_blocks_and_only_the_word_allows() {
        let good = serde_json::json!({
            "continue": true,
            "decision": "block",
            "hookSpecificOutput": {"permissionDecision": "allow", "updatedInput": {}, "updatedToolOutput": [{"text": "a"}]},
        });
        for mut random in rounds(3000) {
            let mut json = good.clone();
            (0..random.usize(1..4)).for_each(|_| damage(&mut random, &mut json));
            let stdout = json.to_string();
            assert!(answer(PreToolUse, 2, &stdout).objects(), "{stdout}");
            let is_allowed = answer(PreToolUse, 0, &stdout).decision == Some(Allow);
            assert!(!is_allowed || stdout.contains("allow"), "{stdout}");
        }
    }
}
