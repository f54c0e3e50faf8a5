//! A session in the Agent Trajectory Interchange Format of the Harbor framework.
//!
//! It has all that happened, with the turns that were undone. A key that the format does not know is an
//! error there, so ours are under `extra`.

use std::collections::BTreeMap;

use praisonai_state::event::RunKind;
use praisonai_state::story::{Attempt, CallRow, Row, Story, What};
use praisonai_state::ui::Spend;
use praisonai_state::{Event, EventKind, Part, Reply, RunId};
use serde_json::{Value, json};

use super::export::iso_8601;

const SCHEMA: &str = "ATIF-v1.8";

/// The steps of the main conversation, or of one agent with a conversation of its own.
#[derive(Default)]
struct Trajectory {
    agent: String,
    model: String,
    steps: Vec<Value>,
    /// The step of the latest reply, which gets the results of its calls.
    last_reply: Option<usize>,
    spend: Spend,
}

#[derive(Default)]
struct Trajectories {
    main: Trajectory,
    sides: BTreeMap<RunId, Trajectory>,
}

/// The trajectory of these events, with those of its sub-agents in it.
pub fn trajectory(events: &[Event]) -> Value {
    let mut all = Trajectories::default();
    let mut story = Story::default();
    let mut tools = Vec::new();
    for event in events {
        story.add(event);
        for row in story.take_rows() {
            all.add(&row);
        }
        if let EventKind::PromptFrozen(prompt) = &event.kind {
            if event.run_id.as_ref().is_none_or(|run| !all.sides.contains_key(run)) {
                tools = prompt
                    .tools
                    .iter()
                    .map(|tool| json!({"type": "function", "function": tool}))
                    .collect();
            }
            all.of(event.run_id.as_ref()).add_prompt(&prompt.system(), event);
        }
    }
    let session = events.first().map(|event| event.session_id.as_str()).unwrap_or_default();
    let Trajectories { mut main, sides } = all;
    "praisonai".clone_into(&mut main.agent);
    let mut embedded = Vec::new();
    for (run, side) in sides {
        main.spend.add(side.spend);
        embedded.push(side.into_json(session, run.as_str()));
    }
    let mut root = main.into_json(session, session);
    root["agent"]["tool_definitions"] = tools.into();
    if !embedded.is_empty() {
        root["subagent_trajectories"] = embedded.into();
    }
    root
}

impl Trajectories {
    fn of(&mut self, run: Option<&RunId>) -> &mut Trajectory {
        run.and_then(|run| self.sides.get_mut(run)).unwrap_or(&mut self.main)
    }

    fn add(&mut self, row: &Row) {
        if let (What::Began { queued, .. }, Some(run)) = (&row.what, &row.run)
            && queued.kind != RunKind::Turn
        {
            // All are embedded at the top, so that is where a reference can find one.
            self.main.refer_to(run, row);
            self.sides.insert(
                run.clone(),
                Trajectory { agent: row.agent.clone(), ..Trajectory::default() },
            );
        }
        let trajectory = self.of(row.run.as_ref());
        let (source, message) = match &row.what {
            What::Began { queued, .. } if queued.retry_of.is_some() => return,
            What::Began { input, .. } | What::Steered(input) => ("user", input.for_model()),
            What::Request(attempt) => return trajectory.add_reply(attempt, row),
            What::Call(call) => return trajectory.add_result(call),
            What::Ended { output, .. } if !output.is_empty() => ("system", output.clone()),
            What::Ended { .. } => return,
            What::Event(kind) => match &**kind {
                EventKind::Compacted(compaction) => ("system", compaction.summary.clone()),
                EventKind::FactChanged(fact) | EventKind::FactWithdrawn(fact) => {
                    ("system", fact.text.clone())
                }
                _ => return,
            },
        };
        trajectory.push(source, &message, row.seq, row.began);
    }
}

impl Trajectory {
    fn push(
        &mut self,
        source: &str,
        message: &str,
        seq: u64,
        at: praisonai_state::Timestamp,
    ) -> &mut Value {
        let index = self.steps.len();
        self.steps.push(json!({
            "timestamp": iso_8601(at),
            "source": source,
            "message": message,
            "extra": {"seq": seq},
        }));
        &mut self.steps[index]
    }

    /// The first prompt is frozen once there is a message, and goes before that.
    fn add_prompt(&mut self, system: &str, event: &Event) {
        let began = self.steps.first().map(|step| step["timestamp"].clone());
        let is_first = self.steps.len() == 1;
        self.push("system", system, event.seq, event.timestamp);
        if is_first {
            self.steps.swap(0, 1);
            self.steps[0]["timestamp"] = began.unwrap_or_default();
        }
    }

    fn add_reply(&mut self, attempt: &Attempt, row: &Row) {
        let Some(reply) = &attempt.reply else { return };
        let Reply { usage, cost, .. } = reply;
        self.spend.add_reply(reply);
        self.model.clone_from(&attempt.sent.model);
        self.last_reply = Some(self.steps.len());
        let step = self.push("agent", &reply.text(), row.seq, row.began);
        step["model_name"] = attempt.sent.model.as_str().into();
        step["metrics"] = json!({
            "prompt_tokens": usage.input,
            "completion_tokens": usage.output,
            "cached_tokens": usage.cache_read,
            "cost_usd": cost,
        });
        let mut reasoning = String::new();
        for part in &reply.parts {
            match part {
                Part::Reasoning { text, .. } => reasoning += text,
                Part::Call(call) => append(
                    &mut step["tool_calls"],
                    json!({"tool_call_id": call.id, "function_name": call.name, "arguments": call.arguments}),
                ),
                Part::Text { .. } => {}
            }
        }
        if !reasoning.is_empty() {
            step["reasoning_content"] = reasoning.into();
        }
    }

    fn add_result(&mut self, row: &CallRow) {
        let (Some(index), Some(result)) = (self.last_reply, &row.result) else { return };
        let step = &mut self.steps[index];
        let mut calls = step.get("tool_calls").and_then(Value::as_array).into_iter().flatten();
        if calls.any(|call| call["tool_call_id"] == row.call.id.as_str()) {
            let result = json!({"source_call_id": row.call.id, "content": result.content});
            append(&mut step["observation"]["results"], result);
        }
    }

    /// Notes a sub-agent on the reply that started it, or else on a step of its own.
    fn refer_to(&mut self, run: &RunId, row: &Row) {
        let by_call = self.steps.last().is_some_and(|step| step.get("tool_calls").is_some());
        if !by_call {
            self.push("system", "", row.seq, row.began);
        }
        if let Some(step) = self.steps.last_mut() {
            let result = json!({"subagent_trajectory_ref": [{"trajectory_id": run}]});
            append(&mut step["observation"]["results"], result);
        }
    }

    fn into_json(mut self, session: &str, id: &str) -> Value {
        let usage = self.spend.usage;
        let model = if self.model.is_empty() { None } else { Some(&self.model) };
        let mut trajectory = json!({
            "schema_version": SCHEMA,
            "session_id": session,
            "trajectory_id": id,
            "agent": {"name": self.agent, "version": env!("CARGO_PKG_VERSION"), "model_name": model},
            "final_metrics": {
                "total_prompt_tokens": usage.input,
                "total_completion_tokens": usage.output,
                "total_cached_tokens": usage.cache_read,
                "total_cost_usd": self.spend.known_cost(),
                "total_steps": self.steps.len(),
            },
        });
        for (step, number) in self.steps.iter_mut().zip(1..) {
            step["step_id"] = Value::from(number);
        }
        trajectory["steps"] = self.steps.into();
        trajectory
    }
}

/// Adds to a list that may not be there yet.
fn append(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = vec![item].into(),
    }
}
