//! Says how git has moved, and which command would move it back.

use praisonai_state::event::{GitHead, GitState};
use praisonai_state::report::GitMove;
use praisonai_state::words::head;

const COMMIT_CHARS: usize = 12;

pub(super) fn not_taken_back(moved: &GitMove) -> String {
    let GitState::Head(before) = &moved.before else {
        return "A command made a git repository, which stays.".to_owned();
    };
    let now = match &moved.now {
        GitState::Head(now) if !moved.is_history_lost => now,
        _ => return lost(before),
    };
    let mut parts = Vec::new();
    let has_moved = (&before.branch, &before.commit) != (&now.branch, &now.commit);
    let unfinished = now.unfinished.as_deref().filter(|_| before.unfinished.is_none());
    if has_moved || unfinished.is_some() {
        let quit = unfinished.map(|command| format!("git {command} --quit && "));
        parts.push(format!(
            "Git did not go back: it was {}, and is {}. This moves it back, and leaves your files as they are:\n  {}{}",
            place(before),
            place(now),
            quit.unwrap_or_default(),
            move_back(before, before.branch == now.branch && now.branch.is_some())
        ));
    } else if let Some(command) = before.unfinished.as_ref().filter(|_| now.unfinished.is_none()) {
        parts.push(format!("The git {command} that was under way has ended, and did not go back."));
    }
    if before.stash != now.stash {
        parts.push(stash(before));
    }
    parts.join("\n")
}

fn lost(before: &GitHead) -> String {
    let mut text = format!(
        "The git repository is gone with its history, and no checkpoint holds .git. It was {}.",
        place(before)
    );
    if before.commit.is_some() {
        text += " If that commit was pushed, this rebuilds it, given the remote's URL:\n  ";
        text += "git init && git remote add origin URL && git fetch origin && ";
        text += &move_back(before, false);
    }
    text
}

fn stash(before: &GitHead) -> String {
    match &before.stash {
        Some(entry) => format!(
            "The stash did not go back. If `git stash list` lacks your entry, this puts it there again:\n  git stash store {}",
            short(entry)
        ),
        None => "The stash did not go back: it was empty, and `git stash list` shows what is new."
            .to_owned(),
    }
}

fn place(head: &GitHead) -> String {
    let place = match (&head.branch, head.commit.as_deref().map(short)) {
        (Some(branch), Some(commit)) => format!("on {branch} at {commit}"),
        (Some(branch), None) => format!("on {branch} with no commit"),
        (None, commit) => format!("detached at {}", commit.unwrap_or_default()),
    };
    match &head.unfinished {
        Some(command) => format!("{place} in the middle of a {command}"),
        None => place,
    }
}

/// `git checkout` would not do: the files are already as they were, and it takes that for edits.
fn move_back(to: &GitHead, is_on_branch: bool) -> String {
    let commit = to.commit.as_deref().map(short);
    let mut steps = Vec::new();
    match (&to.branch, &commit) {
        (Some(branch), _) if !is_on_branch => {
            steps
                .push(format!("git symbolic-ref HEAD {}", quoted(&format!("refs/heads/{branch}"))));
        }
        (None, Some(commit)) => steps.push(format!("git update-ref --no-deref HEAD {commit}")),
        _ => {}
    }
    match commit {
        Some(commit) => steps.push(format!("git reset {commit}")),
        None => steps.push("git update-ref -d HEAD && git read-tree --empty".to_owned()),
    }
    steps.join(" && ")
}

fn short(commit: &str) -> String {
    quoted(head(commit, COMMIT_CHARS))
}

/// A branch's name may hold `$`, `;` or a quote, and the user pastes this into a shell.
fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branchs_name_stays_one_word_of_the_command() {
        let (branch, commit) = (Some("a;rm$x".into()), Some("12ab".into()));
        let command = move_back(&GitHead { branch, commit, ..GitHead::default() }, false);
        assert_eq!(command, "git symbolic-ref HEAD 'refs/heads/a;rm$x' && git reset 12ab");
    }
}
