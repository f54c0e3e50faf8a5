//! `/code-review` and `/security-review`. A review is a read-only turn of the conversation, so that
//! the next message can ask for the fixes.

use praisonai_state::event::Level;
use praisonai_state::words::{counted, head};
use praisonai_state::{Attachment, Input};

use super::workspace::existing_path;
use crate::commands::declaration::{Builtin, Completion, Timing};
use crate::commands::repository::{unread, with_git};
use crate::commands::{CommandContext, CommandError, CommandOutcome, CommandResult};
use crate::run::Agent;

pub(super) const COMMANDS: &[Builtin] = &[
    Builtin::new("code-review", "Review the uncommitted diff for bugs", code_review)
        .aliases(&["review"])
        .arguments("[file] [--staged]")
        .completion(Completion::Paths)
        .timing(Timing::AfterJobs),
    Builtin::new(
        "security-review",
        "Review the uncommitted diff for security flaws",
        security_review,
    )
    .arguments("[file] [--staged]")
    .completion(Completion::Paths)
    .timing(Timing::AfterJobs),
];

const MAX_DIFF_CHARS: usize = 200_000;
/// The most that the model is given of the list of files that it does not get.
const MAX_UNREAD_CHARS: usize = 4000;
const FIND_BUGS: &str = "Review the attached uncommitted changes for bugs: wrong logic, unhandled cases, broken callers, \
    races and lost errors.";
const FIND_HOLES: &str = "Review the attached uncommitted changes for security flaws: injection, broken authorisation, \
    exposed secrets, path traversal, server-side request forgery and misused cryptography.";
const REPORT: &str = "Read the surrounding code where you need to. Change nothing. Report each real finding with its \
    severity (high, medium or low), file:line and the reason, the worst first. If there are none, say so.";

#[derive(Debug, thiserror::Error)]
enum ReviewError {
    #[error("Usage: {0} [file] [--staged]")]
    Usage(&'static str),
    #[error(
        "The diff is over {}. Review one file or folder at a time.",
        counted(MAX_DIFF_CHARS, "character")
    )]
    TooLarge,
}

struct Review {
    typed: String,
    /// What the model is to look for.
    rubric: &'static str,
    staged: bool,
    path: Option<String>,
}

fn code_review(_: &CommandContext, arguments: &str) -> CommandResult {
    start("/code-review", arguments, FIND_BUGS)
}

fn security_review(_: &CommandContext, arguments: &str) -> CommandResult {
    start("/security-review", arguments, FIND_HOLES)
}

fn start(name: &'static str, arguments: &str, rubric: &'static str) -> CommandResult {
    let typed = format!("{name} {arguments}").trim_end().to_owned();
    let mut review = Review { typed, rubric, staged: false, path: None };
    for word in shlex::split(arguments).ok_or(CommandError::OpenQuote)? {
        if word == "--staged" || word == "--cached" {
            review.staged = true;
        } else if word == "--security" {
            review.rubric = FIND_HOLES;
        } else if review.path.is_none() && !word.starts_with("--") {
            review.path = Some(word);
        } else {
            return Err(CommandError::own(ReviewError::Usage(name)));
        }
    }
    Ok(CommandOutcome::message_job(move |agent| review.message(agent)))
}

impl Review {
    /// The message that asks for the review, unless there is nothing to review.
    async fn message(self, agent: Agent) -> Result<Option<Input>, CommandError> {
        let Self { typed, rubric, staged, path } = self;
        let only = path.clone();
        let mut changes = with_git(&agent, move |git| git.changes(staged, only.as_deref())).await?;
        changes.limit_each(MAX_DIFF_CHARS);
        let diff = changes.diff();
        let unread = unread(&changes);
        if diff.is_empty() {
            let text = match path {
                _ if !changes.is_whole() => format!("Nothing could be reviewed:\n{unread}"),
                Some(path) => format!("No changes to review in {}.", existing_path(&agent, &path)?),
                None if changes.patches.is_empty() && !staged => {
                    "Working tree clean — no uncommitted changes to review.".to_owned()
                }
                None => "No changes to review.".to_owned(),
            };
            agent.recorder.notify(Level::Output, text);
            return Ok(None);
        }

        let mut request = format!("{rubric} {REPORT}");
        if !changes.is_whole() {
            agent.recorder.notify(Level::Warning, format!("Not reviewed:\n{unread}"));
            request += "\n\nThese changes are not in the diff. Say that they were not reviewed:\n";
            request += head(&unread, MAX_UNREAD_CHARS);
        }
        if diff.chars().count() > MAX_DIFF_CHARS {
            return Err(CommandError::own(ReviewError::TooLarge));
        }
        Ok(Some(Input {
            attachments: vec![Attachment::Text {
                name: "the diff".to_owned(),
                content: diff.into(),
            }],
            typed: Some(typed),
            read_only: true,
            ..Input::new(request)
        }))
    }
}
