//! Says how git's `HEAD` has moved, and which command would move it back.

use praisonai_state::event::GitState;
use praisonai_state::report::GitMove;
use praisonai_state::words::head;

const COMMIT_CHARS: usize = 12;

pub(super) fn not_taken_back(moved: &GitMove) -> String {
    let GitMove { before, now } = moved;
    let GitState::Head { branch, commit } = before else {
        return "The git repository is new since then, and stays. Deleting its .git removes it."
            .to_owned();
    };
    let branch = branch.as_deref();
    let commit = commit.as_deref().map(|commit| head(commit, COMMIT_CHARS));
    let was = place(before);
    let GitState::Head { branch: branch_now, .. } = now else {
        let mut command = "git init".to_owned();
        if commit.is_some() {
            command += " && git fetch URL && ";
            command += &move_back(branch, commit, false);
        }
        return format!(
            "The git repository is gone, and no checkpoint holds .git. It was {was}. With the URL of a clone, this rebuilds it:\n  {command}"
        );
    };
    format!(
        "Git did not go back: it was {was}, and is {}. This moves it back, and leaves your files as they are:\n  {}",
        place(now),
        move_back(branch, commit, branch == branch_now.as_deref())
    )
}

fn place(state: &GitState) -> String {
    let GitState::Head { branch, commit } = state else { return "in no repository".to_owned() };
    let commit = commit.as_deref().map(|commit| head(commit, COMMIT_CHARS));
    match (branch, commit) {
        (Some(branch), Some(commit)) => format!("on {branch} at {commit}"),
        (Some(branch), None) => format!("on {branch} with no commit"),
        (None, commit) => format!("detached at {}", commit.unwrap_or("no commit")),
    }
}

/// `git checkout` would not do: the files are already as they were, and it takes that for edits.
fn move_back(branch: Option<&str>, commit: Option<&str>, is_on_branch: bool) -> String {
    let mut steps = Vec::new();
    match (branch, commit) {
        _ if is_on_branch => {}
        (Some(branch), _) => {
            steps
                .push(format!("git symbolic-ref HEAD {}", quoted(&format!("refs/heads/{branch}"))));
        }
        (None, commit) => {
            steps.push(format!("git update-ref --no-deref HEAD {}", quoted(commit.unwrap_or(""))));
        }
    }
    match commit {
        Some(commit) => steps.push(format!("git reset {}", quoted(commit))),
        None => steps.push("git update-ref -d HEAD && git read-tree --empty".to_owned()),
    }
    steps.join(" && ")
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
        let command = move_back(Some("a;rm$x"), Some("12ab"), false);
        assert_eq!(command, "git symbolic-ref HEAD 'refs/heads/a;rm$x' && git reset 12ab");
    }
}
