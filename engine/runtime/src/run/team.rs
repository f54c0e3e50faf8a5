//! Sub-agents: the specialists, and a turn that is handed to them.

use praisonai_state::event::{Chunk, Level};
use praisonai_state::{Assignment, EventKind, Input, Part, Reply};
use praisonai_tools::TurnFacts;

use super::{Agent, Brief, Delegation, Stop};
use crate::prompt::INSTRUCTIONS;

const REPORT: &str = "You work for another agent, who sees only your last reply. End with a summary of what you found or did.";
/// Each with its brief, and whether it is read-only.
const SPECIALISTS: &[(&str, &str, bool)] = &[
    ("code", "You write and change code, and check that it works.", false),
    (
        "research",
        "You find things out, in the project and on the web, and say where you found them.",
        true,
    ),
    ("review", "You review code for faults, the worst first, each with its file and line.", true),
    ("docs", "You write documentation that is true to the code.", false),
];

pub(crate) fn specialist(kind: &str, task: &str) -> Result<Assignment, String> {
    let found = SPECIALISTS.iter().find(|(name, ..)| name.eq_ignore_ascii_case(kind));
    let (agent, brief, read_only) = found.ok_or_else(|| {
        format!("Unknown agent type: {kind}. Use code, research, review or docs.")
    })?;
    Ok(Assignment {
        agent: (*agent).to_owned(),
        instructions: format!("{brief} {REPORT}"),
        task: task.to_owned(),
        read_only: *read_only,
        model: None,
    })
}

impl Agent {
    pub(super) fn delegation(&self, assignment: &Assignment) -> Result<Delegation, String> {
        let Assignment { agent, instructions, task, read_only, model } = assignment.clone();
        model.iter().try_for_each(|model| self.settings.allow(model))?;
        let brief = Brief {
            instructions: format!("{INSTRUCTIONS}\n{instructions}").into(),
            read_only: read_only || self.brief.read_only,
            model,
            ..Brief::default()
        };
        let tools = self.effects.tools.offer(TurnFacts {
            sub_agent: true,
            read_only: read_only || self.turn_facts.read_only,
            ..self.turn_facts
        });
        Ok(Delegation { agent, brief, tools, task, quiet: true })
    }

    /// Each agent is given what those before it reported. The last report is the turn's reply.
    pub(super) async fn hand_off(&self, input: &Input) -> Result<(), Stop> {
        let mut earlier = Input { text: String::new(), ..input.clone() }.for_model();
        let mut report = String::new();
        for assignment in &input.assignments {
            if input.assignments.len() > 1 {
                self.notify(
                    Level::Info,
                    format!(
                        "▸ {}: {}",
                        assignment.agent,
                        praisonai_state::words::excerpt(&assignment.task, 80)
                    ),
                );
            }
            let delegation = self.delegation(assignment)?;
            report = self
                .delegate(Delegation {
                    task: format!("{}{earlier}", delegation.task),
                    ..delegation
                })
                .await?;
            earlier += &format!("\n\n--- Output of {} ---\n{report}", assignment.agent);
        }
        self.record(EventKind::OutputChunk(Chunk { content: report.clone(), attempt: 1 }));
        self.record(EventKind::ReplyReceived(Reply {
            parts: vec![Part::text(report)],
            cost: Some(0.0),
            ..Reply::default()
        }));
        Ok(())
    }
}
