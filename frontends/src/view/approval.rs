//! The question about a tool call as plain lines, and the words that answer it. `question` makes a dialog of it.

use std::time::Duration;

use praisonai_state::event::{
    DoubtfulFile, Preview, Question, SimilarCalls, Similarity, UndoAction,
};
use praisonai_state::{Answer, TraceId, UIStateModel};

use super::diff;
use super::escape::exact;
use super::line::{Line, Tone};

/// A line that was begun sooner than this after the question appeared was not meant for it.
pub(crate) const REACTION_TIME: Duration = Duration::from_millis(250);

/// The first question that the launch with this id has to answer.
pub(crate) fn pending_question<'a>(
    ui: &'a UIStateModel,
    trace_id: &TraceId,
) -> Option<&'a Question> {
    for approval in &ui.approvals {
        if ui.run(&approval.run_id).is_some_and(|run| run.trace_id == *trace_id) {
            return Some(&approval.question);
        }
    }
    None
}

/// What the call would do. Nothing is cut or folded: a person must see all that they allow.
pub(crate) fn question(question: &Question) -> Vec<Line> {
    if let Preview::Undo { files } = &question.preview {
        return undo_question(files);
    }
    if let Preview::Choices { .. } = &question.preview {
        return exact(&question.target)
            .lines()
            .map(|line| Line::new(Tone::Strong, line).wrapped_at_words(0))
            .collect();
    }
    let title = Line::new(Tone::Warning, "🔒 Tool Approval Required: ")
        .and(Tone::Strong, &question.tool)
        .and(Tone::Warning, &format!(" (risk: {})", question.risk));
    let mut lines = vec![title.wrapped_at_words(2)];
    lines.extend(reason(question));
    lines.extend(details(question));
    lines
}

pub(super) fn reason(question: &Question) -> Option<Line> {
    let reason = question.reason.as_ref()?;
    Some(Line::new(Tone::Warning, &format!("  Asked because {reason}.")).wrapped_at_words(2))
}

/// Exactly what would be done.
pub(super) fn details(question: &Question) -> Vec<Line> {
    let mut lines = Vec::new();
    match &question.preview {
        Preview::Undo { files } => return undo_question(files),
        Preview::None | Preview::Fetch {} | Preview::Choices { .. } => {
            lines.push(Line::new(Tone::Plain, &format!("  {}", exact(&question.target))));
        }
        Preview::Command { command, cwd, keep } => {
            lines.extend(shell_command(command, cwd.as_deref()));
            if *keep {
                let text = "  It will keep running after praisonai exits, until `praisonai background stop`.";
                lines.push(Line::new(Tone::Warning, text).wrapped_at_words(2));
            }
        }
        Preview::Input { command, text } => {
            lines.extend(shell_command(command, None));
            lines.push(Line::new(Tone::Dim, "  is running, and would get this input:"));
            lines.extend(
                exact(text).lines().map(|line| Line::new(Tone::Plain, &format!("    {line}"))),
            );
        }
        Preview::Patch { files } => lines.extend(files.iter().flat_map(diff::preview)),
        Preview::Diff(file) => lines.extend(diff::preview(file)),
    }
    lines
}

fn undo_question(files: &[DoubtfulFile]) -> Vec<Line> {
    let title = "Some of these files may hold your own edits, or the only copy of something. The undo would:";
    let mut lines = vec![Line::new(Tone::Warning, title).wrapped_at_words(0)];
    // In a long list the end stays in sight, so that is where the overwrites go.
    let mut files = Vec::from_iter(files);
    files.sort_by_key(|file| file.action);
    for file in files {
        let action = match file.action {
            UndoAction::BringBack => "  bring back ",
            UndoAction::MoveBack => "  move back  ",
            UndoAction::Delete => "  delete     ",
            UndoAction::Overwrite => "  overwrite  ",
        };
        let path = exact(&file.path).replace('\n', "↵");
        lines.push(Line::new(Tone::Dim, action).and(Tone::Plain, &path));
    }
    lines
}

fn shell_command(command: &str, cwd: Option<&str>) -> Vec<Line> {
    let mut lines = Vec::new();
    if let Some(cwd) = cwd {
        lines.push(Line::new(Tone::Dim, &format!("  in {cwd}")));
    }
    for (index, line) in exact(command).lines().enumerate() {
        let prompt = if index == 0 { "  $ " } else { "  > " };
        lines.push(Line::new(Tone::Dim, prompt).and(Tone::Plain, line));
    }
    lines
}

/// The answers that the question offers, each behind its letter.
pub(crate) fn choices(question: &Question) -> Vec<Line> {
    let heading =
        |text: &str| Line::new(Tone::Warning, text).and(Tone::Dim, " Type a letter, then Enter");
    if matches!(question.preview, Preview::Undo { .. }) {
        return vec![
            heading(&format!("Take back {} too?", question.target)),
            choice('y', "yes; /redo brings them back"),
            choice('n', "no, undo only the rest"),
        ];
    }
    if let Preview::Choices { choices } = &question.preview {
        let how = if choices.is_empty() {
            "Type your answer, then Enter"
        } else {
            "Type a number or your own answer, then Enter"
        };
        let numbered = ('1'..).zip(choices).map(|(number, text)| {
            choice(number, &exact(text).replace('\n', " ")).wrapped_at_words(5)
        });
        return numbered.chain([Line::new(Tone::Dim, how)]).collect();
    }
    let mut lines = vec![heading(&format!("Allow {}?", question.tool)), choice('y', "yes, once")];
    if let Some(similar) = question.allowed_by(&Answer::Once) {
        lines[1] =
            choice('y', "yes, until you leave: ").and(Tone::Accent, &patterns(&similar.patterns));
    } else if let Some(similar) = &question.session {
        lines.push(
            choice('s', "until you leave: ").and(Tone::Accent, &similar_calls(question, similar)),
        );
    }
    if question.offers(&Answer::Auto) {
        let meaning = choice('w', "work on your own in this project");
        lines.push(meaning.and(Tone::Dim, " (auto mode, in a sandbox)"));
    }
    if question.offers(&Answer::Always) {
        lines.push(choice('a', "always: ").and(Tone::Accent, &patterns(&question.patterns)));
    }
    if question.offers(&Answer::AlwaysTool) {
        lines.push(choice('t', &format!("always, any use of {}", question.tool)));
    }
    lines.push(choice('n', "no; add a reason after it if you like"));
    lines
}

pub(super) fn similar_calls(question: &Question, similar: &SimilarCalls) -> String {
    match similar.kind {
        Similarity::Edits => "edits in the workspace".to_owned(),
        Similarity::Tool => format!("any use of {}", question.tool),
        Similarity::Pattern => patterns(&similar.patterns),
    }
}

pub(super) fn patterns(patterns: &[String]) -> String {
    exact(&patterns.join(" and ")).replace('\n', "↵")
}

fn choice(letter: char, meaning: &str) -> Line {
    Line::new(Tone::Strong, &format!("  {letter}  ")).and(Tone::Plain, meaning)
}

/// The answer that a typed line stands for, if any.
///
/// A yes must stand alone, so that a message such as "yes and then…" never grants anything.
/// A question that `takes_reply` takes any line but a slash command.
pub(crate) fn read_answer(line: &str, takes_reply: bool) -> Option<Answer> {
    let line = line.trim();
    if takes_reply {
        let is_command = line.split(' ').next().is_some_and(|word| word.rfind('/') == Some(0));
        return if line.is_empty() || is_command {
            None
        } else {
            Some(Answer::Reply { text: line.to_owned() })
        };
    }
    let (word, rest) = line.split_once([' ', ',', ':']).unwrap_or((line, ""));
    match (word.to_lowercase().as_str(), rest.trim()) {
        ("y" | "yes", "") => Some(Answer::Once),
        ("s", "") => Some(Answer::Session),
        ("w", "") => Some(Answer::Auto),
        ("a" | "always", "") => Some(Answer::Always),
        ("t", "") => Some(Answer::AlwaysTool),
        ("n" | "no", "") => Some(Answer::Deny { reason: None }),
        ("n" | "no", reason) => Some(Answer::Deny { reason: Some(reason.to_owned()) }),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::line::plain_text;

    #[test]
    fn a_yes_must_stand_alone_and_a_no_may_have_a_reason() {
        let deny = |reason: &str| Some(Answer::Deny { reason: Some(reason.to_owned()) });
        let cases = [
            (" Y ", Some(Answer::Once)),
            ("always", Some(Answer::Always)),
            ("t", Some(Answer::AlwaysTool)),
            ("s", Some(Answer::Session)),
            ("W", Some(Answer::Auto)),
            ("w hat was that", None),
            ("n", Some(Answer::Deny { reason: None })),
            ("No, use Tabs", deny("use Tabs")),
            ("yes and then push", None),
            ("a new idea", None),
            ("nothing", None),
            ("", None),
        ];
        for (line, expected) in cases {
            assert_eq!(read_answer(line, false), expected, "{line:?}");
        }
    }

    #[test]
    fn a_command_is_shown_whole_with_its_hidden_characters() {
        let lines = shell_command("ls\rrm x\necho done", Some("src"));
        assert_eq!(plain_text(&lines), ["  in src", "  $ ls␍rm x", "  > echo done"]);
    }
}
