//! The git operator commands, and the reviews.

use std::num::NonZeroU32;

use praisonai_state::event::Level;
use praisonai_state::words::{counted, head};
use praisonai_state::{Attachment, Input};
use praisonai_workspace::{Changes, Git, blocking};

use super::Then;
use crate::run::{Agent, Delegation, Stop};
use crate::supervisor::Supervisor;

/// The most of a diff that a model is given to write a commit message from, and to review.
const MESSAGE_DIFF_CHARS: usize = 12_000;
const REVIEW_DIFF_CHARS: usize = 200_000;

const WRITE_MESSAGE: &str = "Write the git commit message for the change that you are given. Start with an imperative \
    subject of at most 72 characters. Add a short body only if the reason is not plain. Reply with the message alone.";
const FIND_BUGS: &str = "Review the attached uncommitted changes for bugs: wrong logic, unhandled cases, broken callers, \
    races and lost errors.";
const FIND_HOLES: &str = "Review the attached uncommitted changes for security flaws: injection, broken authorisation, \
    exposed secrets, path traversal, server-side request forgery and misused cryptography.";
const REPORT: &str = "Read the surrounding code where you need to. Change nothing. Report each real finding with its \
    severity (high, medium or low), file:line and the reason, the worst first. If there are none, say so.";

impl Agent {
    /// A path that has no changes, as it is shown. If nothing is there, it was mistyped.
    pub(super) fn existing(&self, path: &str) -> Result<String, String> {
        let place = self.effects.workspace.locate(path).map_err(|error| error.to_string())?;
        if place.real.exists() { Ok(place.shown) } else { Err(format!("{path} does not exist.")) }
    }

    async fn git<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Git) -> Result<T, praisonai_workspace::GitError> + Send + 'static,
    ) -> Result<T, Stop> {
        let git = Git {
            workspace: self.effects.workspace.clone().into(),
            policy: self.policy().await?,
            cancel: self.cancel.clone(),
        };
        let result = blocking(move || work(&git)).await;
        if self.cancel.is_cancelled() {
            Err(Stop::Cancelled)
        } else {
            Ok(result.map_err(|error| error.to_string())?)
        }
    }
}

/// Prints what git says, or `otherwise` if it says nothing.
fn show(
    otherwise: &'static str,
    work: impl FnOnce(&Git) -> Result<String, praisonai_workspace::GitError> + Send + 'static,
) -> Result<Then, String> {
    Ok(Then::job(move |agent| async move {
        let text = agent.git(work).await?;
        let level = if text.starts_with("diff --git") { Level::Diff } else { Level::Output };
        agent.notify(level, if text.trim().is_empty() { otherwise } else { text.trim_end() });
        Ok(None)
    }))
}

pub(super) fn status(_: &mut Supervisor, _: &str) -> Result<Then, String> {
    show("", |git| {
        git.run(&["-c", "color.status=false", "-c", "advice.statusHints=false", "status"], "")
    })
}

pub(super) fn diff(_: &mut Supervisor, arguments: &str) -> Result<Then, String> {
    let staged = match arguments {
        "" => false,
        "--staged" | "--cached" => true,
        _ => return Err("Usage: /git-diff [--staged]".to_owned()),
    };
    show("No changes.", move |git| git.diff(staged, &[]))
}

pub(super) fn log(_: &mut Supervisor, count: &str) -> Result<Then, String> {
    let count = if count.is_empty() { "10" } else { count };
    let count: NonZeroU32 = count.parse().map_err(|_| "Usage: /git-log [number of commits]")?;
    show("No commits.", move |git| {
        git.run(
            &[
                "log",
                "--no-color",
                "--no-show-signature",
                "--format=%h %s (%an, %ar)",
                &format!("-n{count}"),
            ],
            "",
        )
    })
}

pub(super) fn undo(_: &mut Supervisor, _: &str) -> Result<Then, String> {
    show("", |git| {
        let last = git.undo_last_commit()?;
        Ok(format!("✓ Undid {}. Its changes are still staged.", last))
    })
}

pub(super) fn commit(_: &mut Supervisor, message: &str) -> Result<Then, String> {
    let message = message.strip_prefix("-m ").map_or(message, str::trim_start);
    let unquoted = ['"', '\''].iter().find_map(|quote| {
        message.strip_prefix(*quote)?.strip_suffix(*quote).filter(|rest| !rest.contains(*quote))
    });
    let mut message = unquoted.unwrap_or(message).to_owned();
    Ok(Then::job(move |agent| async move {
        let (changes, staged) =
            agent.git(|git| Ok((git.changes(false, None)?, git.changes(true, None)?))).await?;
        if changes.files.iter().any(|file| file.is_conflicted()) {
            return Err("There are unresolved conflicts. Resolve and `git add` them first."
                .to_owned()
                .into());
        }
        let left_out: Vec<_> =
            changes.secrets.iter().filter(|path| !staged.secrets.contains(path)).cloned().collect();
        if !left_out.is_empty() {
            let text = format!(
                "Not staged, as they may hold secrets: {}. To commit one, `git add` it yourself.",
                left_out.join(", ")
            );
            agent.notify(Level::Warning, text);
        }
        let rows = changes.files.iter().map(|file| format!("  {} {}", file.status, file.path));
        let rows: Vec<_> = rows
            .chain(staged.secrets.iter().map(|path| format!("     {path} (you staged it)")))
            .collect();
        if rows.is_empty() {
            agent.notify(Level::Output, "Nothing to commit.");
            return Ok(None);
        }
        let listing = format!("Staging {}:\n{}", counted(rows.len(), "file"), rows.join("\n"));
        agent.notify(Level::Output, &listing);
        if message.trim().is_empty() {
            let task = format!(
                "{}\n\n{}",
                head(&listing, MESSAGE_DIFF_CHARS),
                head(&changes.diff, MESSAGE_DIFF_CHARS)
            );
            let written =
                agent.delegate(Delegation::errand("Committer", WRITE_MESSAGE, task)).await?;
            message = written
                .lines()
                .filter(|line| !line.starts_with("```"))
                .collect::<Vec<_>>()
                .join("\n");
        }
        let done = agent.git(move |git| git.commit(&changes, message.trim())).await?;
        agent.notify(
            Level::Output,
            format!("✓ {}", done.lines().take(2).collect::<Vec<_>>().join("\n ")),
        );
        Ok(None)
    }))
}

pub(super) fn code_review(_: &mut Supervisor, arguments: &str) -> Result<Then, String> {
    review("/code-review", arguments, FIND_BUGS)
}

pub(super) fn security_review(_: &mut Supervisor, arguments: &str) -> Result<Then, String> {
    review("/security-review", arguments, FIND_HOLES)
}

/// A review is a read-only turn of the conversation, so that the next message can ask for the fixes.
fn review(name: &str, arguments: &str, mut rubric: &'static str) -> Result<Then, String> {
    let (mut staged, mut path) = (false, None);
    for word in shlex::split(arguments).ok_or("A quote is not closed.")? {
        match word.as_str() {
            "--staged" | "--cached" => staged = true,
            "--security" => rubric = FIND_HOLES,
            _ if word.starts_with("--") || path.is_some() => {
                return Err(format!("Usage: {name} [file] [--staged]"));
            }
            _ => path = Some(word),
        }
    }
    let typed = Some(format!("{name} {arguments}").trim_end().to_owned());
    Ok(Then::job(move |agent| async move {
        let only = path.clone();
        let Changes { diff, secrets, .. } =
            agent.git(move |git| git.changes(staged, only.as_deref())).await?;
        if !secrets.is_empty() {
            agent.notify(
                Level::Warning,
                format!("Not sent for review, as they may hold secrets: {}", secrets.join(", ")),
            );
        }
        if diff.is_empty() {
            let text = match path {
                Some(path) => format!("No changes to review in {}.", agent.existing(&path)?),
                None if secrets.is_empty() && !staged => {
                    "Working tree clean — no uncommitted changes to review.".to_owned()
                }
                None => "No changes to review.".to_owned(),
            };
            agent.notify(Level::Output, text);
            return Ok(None);
        }
        if head(&diff, REVIEW_DIFF_CHARS).len() < diff.len() {
            return Err(format!(
                "The diff is over {}. Review one file or folder at a time.",
                counted(REVIEW_DIFF_CHARS, "character")
            )
            .into());
        }
        let attachments =
            vec![Attachment::Text { name: "the diff".to_owned(), content: diff.into() }];
        Ok(Some(Input {
            text: format!("{rubric} {REPORT}"),
            attachments,
            typed,
            read_only: true,
            ..Input::default()
        }))
    }))
}
