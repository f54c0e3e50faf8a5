//! The question about a tool call, and the words that answer it.

use std::time::Duration;

use praisonai_state::event::{Preview, Question};
use praisonai_state::{Answer, TraceId, UIStateModel};

use super::escape::exact;
use super::line::{Line, Tone};

/// A line that was begun sooner than this after the question appeared was not meant for it.
pub(crate) const REACTION_TIME: Duration = Duration::from_millis(250);

/// The question that the launch with this id has to answer.
pub(crate) fn waiting<'a>(ui: &'a UIStateModel, trace_id: &TraceId) -> Option<&'a Question> {
    let own = |run| ui.run(run).is_some_and(|run| run.trace_id == *trace_id);
    ui.approvals.iter().find(|approval| own(&approval.run_id)).map(|approval| &approval.question)
}

/// Nothing is cut or folded: a person must be able to see all that they allow.
pub(crate) fn question(question: &Question) -> Vec<Line> {
    let mut lines = vec![
        Line::new(Tone::Warning, "🔒 Tool Approval Required: ")
            .and(Tone::Strong, &question.tool)
            .and(Tone::Warning, &format!(" (risk: {})", question.risk)),
    ];
    if let Some(reason) = &question.reason {
        lines.push(Line::new(Tone::Warning, &format!("  Asked because {reason}.")));
    }
    for line in &mut lines {
        line.hang = Some(2);
    }
    match &question.preview {
        Preview::None => {
            lines.push(Line::new(Tone::Plain, &format!("  {}", exact(&question.target))));
        }
        Preview::Command { command, cwd } => {
            lines.extend(cwd.iter().map(|cwd| Line::new(Tone::Dim, &format!("  in {cwd}"))));
            let lead = |index| Line::new(Tone::Dim, if index == 0 { "  $ " } else { "  > " });
            lines.extend(
                exact(command)
                    .lines()
                    .enumerate()
                    .map(|(index, line)| lead(index).and(Tone::Plain, line)),
            );
        }
        Preview::Diff(file) => lines.extend(super::diff::preview(file)),
    }
    lines
}

pub(crate) fn choices(question: &Question) -> Vec<Line> {
    let choice = |key: &str, meaning: &str| {
        Line::new(Tone::Strong, &format!("  {key}  ")).and(Tone::Plain, meaning)
    };
    let ask = Line::new(Tone::Warning, &format!("Allow {}?", question.tool))
        .and(Tone::Dim, " Type a letter, then Enter");
    let mut lines = vec![ask, choice("y", "yes, once")];
    if question.offers(&Answer::Always) {
        lines.push(
            choice("a", "always: ")
                .and(Tone::Accent, &exact(&question.patterns.join(" and ")).replace('\n', "↵")),
        );
    }
    if question.offers(&Answer::AlwaysTool) {
        lines.push(choice("t", &format!("always, any use of {}", question.tool)));
    }
    lines.push(choice("n", "no; add a reason after it if you like"));
    lines
}

/// A yes must stand alone, so that a message such as "yes and then…" never grants anything.
pub(crate) fn read_answer(line: &str) -> Option<Answer> {
    let line = line.trim();
    let (word, rest) = line.split_once([' ', ',', ':']).unwrap_or((line, ""));
    let reason = Some(rest.trim().to_owned()).filter(|reason| !reason.is_empty());
    match word.to_lowercase().as_str() {
        "y" | "yes" if reason.is_none() => Some(Answer::Once),
        "a" | "always" if reason.is_none() => Some(Answer::Always),
        "t" if reason.is_none() => Some(Answer::AlwaysTool),
        "n" | "no" => Some(Answer::Deny { reason }),
        _ => None,
    }
}
