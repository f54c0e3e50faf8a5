//! `/hooks` and `/agents`.

use praisonai_state::event::{HookDecision, HookRan};
use praisonai_state::report::{ListedAgent, ListedHook};
use praisonai_state::words::excerpt;

use crate::view::inspect::table;

pub(super) fn hooks(hooks: &[ListedHook], runs: &[HookRan]) -> String {
    let mut lines = Vec::new();
    for ListedHook { event, matcher, command, origin } in hooks {
        let event = format!("{event} {matcher}");
        lines.push(format!("{}: {}\n  {origin}", event.trim_end(), excerpt(command, 200)));
    }
    if lines.is_empty() {
        lines.push("No hooks are set up.".to_owned());
    }
    if !runs.is_empty() {
        lines.push("Latest runs:".to_owned());
        lines.extend(runs.iter().map(|run| format!("  {}", hook_run(run))));
    }
    lines.join("\n")
}

/// One run of a hook, on one line.
pub(crate) fn hook_run(run: &HookRan) -> String {
    let mut facts = vec![
        format!("{} {}", run.event, run.subject).trim_end().to_owned(),
        excerpt(&run.command, 60),
    ];
    facts.push(match &run.output {
        None => "in the background".to_owned(),
        Some(output) if output.timed_out => "timed out".to_owned(),
        Some(output) => {
            output.exit_code.map_or("did not end".to_owned(), |code| format!("exit {code}"))
        }
    });
    let verb = run.decision.map(|decision| match decision {
        HookDecision::Allow => "allowed",
        HookDecision::Ask => "asked",
        HookDecision::Block => "blocked",
        HookDecision::Stop => "ended the turn",
    });
    facts.extend(verb.map(|verb| {
        if run.reason.is_empty() {
            verb.to_owned()
        } else {
            format!("{verb}: {}", excerpt(&run.reason, 120))
        }
    }));
    facts.join(" · ")
}

pub(super) fn agents(agents: &[ListedAgent]) -> String {
    let rows = agents.iter().map(|agent| {
        vec![
            agent.name.clone(),
            agent.file.clone().unwrap_or("built in".to_owned()),
            excerpt(&agent.description, 80),
        ]
    });
    format!(
        "{}\n/handoff NAME TASK gives one a task.",
        table(&["NAME", "FROM", "FOR"], rows).trim_end()
    )
}
