//! The question about a tool call, and the words that answer it.

use std::time::Duration;

use praisonai_state::Answer;
use praisonai_state::event::{Preview, Question};

use super::escape::exact;
use super::line::{Line, Tone};

/// A line that was begun sooner than this after the question appeared was not meant for it.
pub(crate) const REACTION_TIME: Duration = Duration::from_millis(250);

/// Nothing is cut or folded: a person must be able to see all that they allow.
pub(crate) fn question(question: &Question) -> Vec<Line> {
    let mut lines = vec![
        Line::new(Tone::Warning, "🔒 Tool Approval Required: ")
            .and(Tone::Strong, &question.tool)
            .and(Tone::Warning, &format!(" (risk: {})", question.risk)),
    ];
    match &question.preview {
        Preview::None => {
            lines.push(Line::new(Tone::Plain, &format!("  {}", exact(&question.target))))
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
        Preview::Diff(diff) => lines.extend(diff.lines().map(|line| {
            let tone = match line.chars().next() {
                Some('+') => Tone::Good,
                Some('-') => Tone::Bad,
                _ => Tone::Dim,
            };
            Line::new(tone, &format!("  {}", exact(line)))
        })),
    }
    lines
}

pub(crate) fn choices(question: &Question) -> Vec<Line> {
    vec![
        Line::new(Tone::Warning, &format!("Allow {}? ", question.tool))
            .and(Tone::Strong, "y")
            .and(Tone::Plain, " yes · ")
            .and(Tone::Strong, "n")
            .and(Tone::Plain, " [reason] no")
            .and(Tone::Dim, " · then Enter"),
    ]
}

/// A yes must stand alone, so that a message such as "yes and then…" never grants anything.
pub(crate) fn read_answer(line: &str) -> Option<Answer> {
    let line = line.trim();
    let (word, rest) = line.split_once([' ', ',', ':']).unwrap_or((line, ""));
    let reason = Some(rest.trim().to_owned()).filter(|reason| !reason.is_empty());
    match word.to_lowercase().as_str() {
        "y" | "yes" if reason.is_none() => Some(Answer::Once),
        "n" | "no" => Some(Answer::Deny { reason }),
        _ => None,
    }
}
