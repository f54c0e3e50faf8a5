//! What each dialog says, and the answers that it lists.

use praisonai_state::diff::{ChangeKind, FileDiff};
use praisonai_state::event::{Preview, Question};
use praisonai_state::words::counted;
use praisonai_state::{Answer, ApprovalMode, Risk};

use super::escape::exact;
use super::line::{Line, Tone};
use super::{approval, diff};

/// The words of a dialog.
pub(crate) struct Sheet {
    pub(crate) title: Vec<Line>,
    /// What is asked about, in full. A dialog shows as much of it as it has room for.
    pub(crate) body: Vec<Line>,
    pub(crate) choices: Vec<Choice>,
    /// The choice that is highlighted at first, unless the user was writing something.
    pub(crate) default: usize,
    pub(crate) words: Words,
}

pub(crate) struct Choice {
    /// The key that highlights it.
    pub(crate) key: char,
    pub(crate) label: Line,
    /// `None` for the user's own words.
    pub(crate) answer: Option<Answer>,
}

/// What a user may write in a dialog.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Words {
    None,
    /// A reason, after a no.
    Reason,
    /// An answer of their own.
    Reply,
}

fn choice(key: char, label: &str, answer: Answer) -> Choice {
    Choice { key, label: Line::new(Tone::Plain, label), answer: Some(answer) }
}

fn title(text: &str) -> Line {
    Line::new(Tone::Heading, text).wrapped_at_words(2)
}

const NO: Answer = Answer::Deny { reason: None };

impl Sheet {
    /// The dialog for a question of the engine's.
    pub(crate) fn of(question: &Question, highlights: bool) -> Self {
        let (heading, body) = match &question.preview {
            Preview::Choices { choices } => return Self::of_model(&question.target, choices),
            Preview::Undo { .. } => {
                let heading = format!("Allow the undo to take back {} too?", question.target);
                let answers = ["Yes; /redo brings them back", "No, undo only the rest"];
                return Self::yes_or_no(&heading, approval::details(question), answers);
            }
            Preview::Diff(file) => {
                let noun = match file.change {
                    ChangeKind::Created => "new file",
                    ChangeKind::Modified => "edit",
                    ChangeKind::Deleted => "deletion",
                };
                let heading = title(&format!("Allow this {noun}?")).append(&file_name(file));
                (heading, diff::numbered(&file.path, &file.hunks, highlights))
            }
            Preview::Patch { files } => {
                // Every file is named first, since the end of a long patch is folded.
                let mut body: Vec<_> = files.iter().map(file_name).collect();
                for file in files {
                    if files.len() > 1 {
                        body.push(Line::new(Tone::Strong, &format!("  {}", file.escaped_path())));
                    }
                    body.extend(diff::numbered(&file.path, &file.hunks, highlights));
                }
                (title(&format!("Allow this patch of {}?", counted(files.len(), "file"))), body)
            }
            preview => {
                let subject = match preview {
                    Preview::Command { .. } if !question.tool.starts_with('/') => "this command",
                    Preview::Input { .. } => "this input",
                    Preview::Fetch {} => "this fetch",
                    _ => &question.tool,
                };
                let tone = if question.risk >= Risk::High { Tone::Bad } else { Tone::Dim };
                let heading = title(&format!("Allow {subject}?"))
                    .and(tone, &format!("  risk: {}", question.risk));
                (heading, approval::details(question))
            }
        };
        let title = [heading].into_iter().chain(approval::reason(question)).collect();
        Self { title, body, choices: permissions(question), default: 0, words: Words::Reason }
    }

    /// A question with two answers, of which a bare Enter gives the no.
    pub(crate) fn yes_or_no(heading: &str, body: Vec<Line>, [yes, no]: [&str; 2]) -> Self {
        let choices = vec![choice('y', yes, Answer::Once), choice('n', no, NO)];
        Self { title: vec![title(heading)], body, choices, default: 1, words: Words::None }
    }

    /// Offers to carry out the plan that has just been written. `mode` is the one under plan mode.
    pub(crate) fn for_plan(mode: ApprovalMode) -> Self {
        let mut choices =
            vec![choice('y', &format!("Yes, carry it out in {mode} mode"), Answer::Once)];
        if mode == ApprovalMode::Prompt {
            choices.push(choice('s', "Yes, and accept its edits", Answer::Session));
        }
        if mode.can_rise_to_auto() {
            choices.push(choice('w', "Yes, and work on your own (auto mode)", Answer::Auto));
        }
        choices.push(choice('n', "No, keep planning", NO));
        let title = vec![title("Allow this plan to be carried out?")];
        Self { title, body: Vec::new(), choices, default: 0, words: Words::None }
    }

    fn of_model(question: &str, suggested: &[String]) -> Self {
        let mut lines: Vec<_> =
            exact(question).lines().map(|line| title(line).wrapped_at_words(0)).collect();
        let body = lines.split_off(lines.len().min(1));
        let reply = |number: char| Answer::Reply { text: number.to_string() };
        let mut choices: Vec<_> = ('1'..='9')
            .zip(suggested)
            .map(|(number, text)| choice(number, &exact(text), reply(number)))
            .collect();
        choices.push(Choice {
            key: ' ',
            label: Line::new(Tone::Dim, "Type your own answer"),
            answer: None,
        });
        Self { title: lines, body, choices, default: 0, words: Words::Reply }
    }
}

fn file_name(file: &FileDiff) -> Line {
    Line::new(Tone::Plain, &format!("  {}  ", exact(&file.escaped_path())))
        .append(&diff::counts(file))
}

fn permissions(question: &Question) -> Vec<Choice> {
    let covering = |key, label, calls: &str, answer| {
        let choice = choice(key, label, answer);
        Choice { label: choice.label.and(Tone::Accent, calls), ..choice }
    };
    let mut choices = vec![choice('y', "Yes", Answer::Once)];
    if let Some(similar) = question.allowed_by(&Answer::Once) {
        choices[0] = covering(
            'y',
            "Yes, until I leave: ",
            &approval::patterns(&similar.patterns),
            Answer::Once,
        );
    } else if let Some(similar) = &question.session {
        choices.push(covering(
            's',
            "Yes, until I leave: ",
            &approval::similar_calls(question, similar),
            Answer::Session,
        ));
    }
    if question.offers(&Answer::Auto) {
        choices.push(choice(
            'w',
            "Yes, and work on your own in this project (sandboxed)",
            Answer::Auto,
        ));
    }
    if question.offers(&Answer::Always) {
        choices.push(covering(
            'a',
            "Always: ",
            &approval::patterns(&question.patterns),
            Answer::Always,
        ));
    }
    if question.offers(&Answer::AlwaysTool) {
        choices.push(covering(
            't',
            "Always: ",
            &format!("any use of {}", question.tool),
            Answer::AlwaysTool,
        ));
    }
    choices.push(choice('n', "No; type on to say why", NO));
    choices
}
