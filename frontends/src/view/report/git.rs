//! Says what an undo has left of git's own data, and which commands would take that back.

use praisonai_state::BytePath;
use praisonai_state::event::{GitHead, GitState};
use praisonai_state::report::{GitLeft, MovedRef};
use praisonai_state::words::{counted, head};

const COMMIT_CHARS: usize = 12;
/// No more refs or staged files than this are named.
const MAX_NAMED: usize = 10;
/// No command lists more staged files than this.
const MAX_IN_COMMAND: usize = 50;
const BRANCHES: &str = "refs/heads/";
const TAGS: &str = "refs/tags/";
const MAY_BE_YOURS: &str =
    "If you used git while the command ran, some of this may be your own work.";
const NO_WAY_BACK: &str = "Going back could lose your own work, so no command is given for it. `git status` shows what the undo changed, which you can commit.";

/// The lines about one repository.
struct Advice<'a> {
    left: &'a GitLeft,
    /// How a command for this repository starts.
    git: String,
    /// The words that name it, unless it is the workspace's own.
    place: String,
    lines: Vec<String>,
}

pub(super) fn not_taken_back(left: &GitLeft) -> String {
    let mut advice = Advice::new(left);
    if let Some(link) = &left.lost_link {
        return format!(
            "The file .git{} is gone, but the history is not. This links the two again:\n  echo {} > {}",
            advice.place,
            quoted(&format!("gitdir: {link}")),
            quoted(&left.folder.join(".git").to_string_lossy())
        );
    }
    let mut reset = None;
    if let Some(moved) = &left.head {
        let GitState::Head(before) = &moved.before else {
            return format!("A command made a git repository{}, which stays.", advice.place);
        };
        let now = match &moved.now {
            GitState::Head(now) if !moved.is_history_lost => now,
            _ => return advice.lost(before),
        };
        if advice.add_head(before, now) {
            reset = Some(before);
        }
        if before.stash != now.stash
            && left.dropped_stashes.is_empty()
            && left.new_stashes.is_empty()
        {
            advice.add_unlisted_stash(before);
        }
    }
    advice.add_stash();
    // The command that moves `HEAD` back also sets its branch, and the index.
    advice.add_refs(reset.and_then(|head| head.branch.as_deref()));
    if reset.is_none() {
        advice.add_staged();
    }
    advice.add_staged_that_stays();
    if left.has_moved_since {
        advice.lines.push(why_no_command(left));
    } else if left.uncertain {
        advice.lines.push(MAY_BE_YOURS.to_owned());
    }
    advice.lines.join("\n")
}

fn why_no_command(left: &GitLeft) -> String {
    let when = if left.uncertain { "ran, or while they did" } else { "were recorded" };
    format!("Git has moved since the agent's commands {when}. {NO_WAY_BACK}")
}

impl<'a> Advice<'a> {
    fn new(left: &'a GitLeft) -> Self {
        let folder = left.folder.to_string_lossy();
        let git = if folder.is_empty() {
            "git".to_owned()
        } else {
            format!("git -C {}", quoted(&folder))
        };
        let place = if left.is_nested { format!(" in {folder}") } else { String::new() };
        Self { left, git, place, lines: Vec::new() }
    }

    /// One line for the shell, from the arguments of each git command.
    fn command(&self, steps: &[String]) -> String {
        let steps: Vec<_> = steps.iter().map(|step| format!("{} {step}", self.git)).collect();
        format!("  {}", steps.join(" && "))
    }

    fn advise(&mut self, text: String, steps: &[String]) {
        self.lines.extend([text, self.command(steps)]);
    }

    /// Says what did not go back. The `remedy` and its command follow unless they could lose later work.
    fn advise_if_safe(&mut self, fact: String, remedy: &str, steps: &[String]) {
        if self.left.has_moved_since || steps.is_empty() {
            self.lines.push(fact);
        } else {
            self.advise(format!("{fact} {remedy}:"), steps);
        }
    }

    /// Returns whether what it says also covers the earlier branch and the index.
    fn add_head(&mut self, before: &GitHead, now: &GitHead) -> bool {
        let place = &self.place;
        let has_moved = (&before.branch, &before.commit) != (&now.branch, &now.commit);
        let unfinished = now.unfinished.as_deref().filter(|_| before.unfinished.is_none());
        if !has_moved && unfinished.is_none() {
            if let (Some(command), None) = (&before.unfinished, &now.unfinished) {
                self.lines.push(format!(
                    "The git {command} that was under way{place} has ended, and did not go back."
                ));
            }
            return false;
        }
        let fact = format!(
            "Git did not go back{place}: it was {}, and is {}.",
            position(before),
            position(now)
        );
        let mut steps = Vec::from_iter(unfinished.map(|command| format!("{command} --quit")));
        steps.extend(self.move_back(before, now));
        self.advise_if_safe(fact, "This moves it back, and leaves your files as they are", &steps);
        !self.left.has_moved_since || before.branch == now.branch
    }

    /// `git checkout` would not do: the files are already as they were, and it takes that for edits.
    fn move_back(&self, to: &GitHead, now: &GitHead) -> Vec<String> {
        let is_on_branch = to.branch.is_some() && to.branch == now.branch;
        let mut steps = Vec::new();
        if !is_on_branch {
            steps.extend(point_head(to));
        }
        let Some(commit) = to.commit.as_deref().map(short) else {
            steps.push("update-ref -d HEAD".to_owned());
            steps.extend(self.index_steps());
            return steps;
        };
        if self.left.can_reset_index && to.commit != now.commit {
            steps.push(format!("reset {commit}"));
            return steps;
        }
        let own_ref = to.branch.as_ref().map(|branch| format!("{BRANCHES}{branch}"));
        if self.left.refs.iter().any(|moved| Some(&moved.name) == own_ref.as_ref()) {
            // Git refuses a soft reset while there are conflicts.
            let is_plain = is_on_branch && now.unfinished.is_none();
            let command = if is_plain { "reset --soft" } else { "update-ref HEAD" };
            steps.push(format!("{command} {commit}"));
        }
        steps.extend(self.index_steps());
        steps
    }

    fn lost(&self, before: &GitHead) -> String {
        let mut text = format!(
            "The git repository{} is gone with its history, and no checkpoint holds .git. It was {}.",
            self.place,
            position(before)
        );
        if self.left.is_nested {
            text += " If a command only moved it, move its .git back.";
        }
        let Some(commit) = &before.commit else { return text };
        if self.left.has_moved_since {
            return format!("{text}\n{}", why_no_command(self.left));
        }
        let mut steps =
            ["init", "remote add origin URL", "fetch origin"].map(str::to_owned).to_vec();
        steps.extend(point_head(before));
        steps.push(format!("reset {}", short(commit)));
        let command = self.command(&steps);
        format!(
            "{text} If that commit was pushed, this rebuilds it, given the remote's URL:\n{command}"
        )
    }

    fn add_stash(&mut self) {
        let GitLeft { dropped_stashes, new_stashes, .. } = self.left;
        if !new_stashes.is_empty() {
            // Dropping an entry renumbers those after it.
            let mut numbers = new_stashes.clone();
            numbers.sort_unstable_by(|a, b| b.cmp(a));
            let steps: Vec<_> =
                numbers.iter().map(|n| format!("stash drop 'stash@{{{n}}}'")).collect();
            let fact = format!("The stash did not go back{}.", self.place);
            let remedy = "If you do not need what was added to it, this drops that";
            self.advise_if_safe(fact, remedy, &steps);
        }
        if !dropped_stashes.is_empty() {
            let steps: Vec<_> = dropped_stashes.iter().map(|entry| store_in_stash(entry)).collect();
            let text = format!(
                "The stash did not go back{}. This puts what was taken from it there again:",
                self.place
            );
            self.advise(text, &steps);
        }
    }

    /// For when only the latest entry is known, as after a crash.
    fn add_unlisted_stash(&mut self, before: &GitHead) {
        let text = format!("The stash did not go back{}", self.place);
        match &before.stash {
            Some(entry) => self.advise(
                format!("{text}. If `git stash list` lacks your entry, this puts it there again:"),
                &[store_in_stash(entry)],
            ),
            None => self
                .lines
                .push(format!("{text}: it was empty, and `git stash list` shows what is new.")),
        }
    }

    fn add_refs(&mut self, except_branch: Option<&str>) {
        let mut refs: Vec<&MovedRef> = self.left.refs.iter().collect();
        refs.retain(|moved| {
            except_branch.is_none_or(|branch| moved.name != format!("{BRANCHES}{branch}"))
        });
        // A new branch `a/b` must go before `a` can come back.
        refs.sort_by_key(|moved| moved.before.is_some());
        for MovedRef { name, before, now } in refs.iter().take(MAX_NAMED) {
            let (kind, name, delete) = match name.strip_prefix(BRANCHES) {
                Some(branch) => ("branch", branch, "-D"),
                None => ("tag", name.strip_prefix(TAGS).unwrap_or(name), "-d"),
            };
            let word = quoted(name);
            let subject = format!("The {kind} {name}{}", self.place);
            match (before.as_deref().map(short), now) {
                (None, _) => self.advise_if_safe(
                    format!("{subject} is new."),
                    "This deletes it",
                    &[format!("{kind} {delete} {word}")],
                ),
                (Some(old), None) => self.advise(
                    format!("{subject} was deleted. This brings it back:"),
                    &[format!("{kind} {word} {old}")],
                ),
                (Some(old), Some(_)) => self.advise_if_safe(
                    format!("{subject} has moved from {old}."),
                    "This moves it back",
                    &[format!("{kind} -f {word} {old}")],
                ),
            }
        }
        if refs.len() > MAX_NAMED {
            let more = counted(refs.len() - MAX_NAMED, "more ref");
            self.lines.push(format!("{more}{} did not go back.", self.place));
        }
    }

    fn add_staged(&mut self) {
        let steps = self.index_steps();
        if steps.is_empty() {
            return;
        }
        let mut fact = format!("Git's index did not go back{}", self.place);
        if !self.left.has_unlisted_staged {
            fact += &format!(" for {}", named(self.left.staged.iter().map(|(path, _)| path)));
        }
        let remedy = "This sets it back, and leaves your files as they are";
        self.advise_if_safe(fact + ".", remedy, &steps);
    }

    /// Names what no command sets back, since it would unstage the user's own work.
    fn add_staged_that_stays(&mut self) {
        let GitLeft { staged, restaged, has_unlisted_staged, .. } = self.left;
        let text = format!("Git's index did not go back{}", self.place);
        if (*has_unlisted_staged || !staged.is_empty()) && self.index_steps().is_empty() {
            self.lines.push(format!(
                "{text}, and a reset could unstage your own work too. `git status` shows what is staged."
            ));
        } else if !restaged.is_empty() {
            let names = named(restaged.iter());
            self.lines.push(format!("{text} for {names}, where it has changed again since."));
        }
    }

    /// What sets the index back once `HEAD` is back. It is empty if nothing safely does.
    fn index_steps(&self) -> Vec<String> {
        let GitLeft { staged, has_unlisted_staged, can_reset_index, .. } = self.left;
        let is_listed =
            !has_unlisted_staged && staged.iter().all(|(path, _)| path.to_str().is_some());
        if *can_reset_index && (!is_listed || staged.len() > MAX_NAMED) {
            return vec!["reset".to_owned()];
        }
        if !is_listed || staged.len() > MAX_IN_COMMAND {
            return Vec::new();
        }
        let mut removed = String::new();
        let mut restored = String::new();
        for (path, entry) in staged {
            let path = path.to_string_lossy();
            match entry {
                Some(entry) => {
                    restored += &format!(" --cacheinfo {}", quoted(&format!("{entry},{path}")));
                }
                None => removed += &format!(" {}", quoted(&path)),
            }
        }
        let mut steps = Vec::new();
        if !removed.is_empty() {
            steps.push(format!("update-index --force-remove --{removed}"));
        }
        if !restored.is_empty() {
            steps.push(format!("update-index --add{restored}"));
        }
        steps
    }
}

fn named<'a>(paths: impl ExactSizeIterator<Item = &'a BytePath>) -> String {
    if paths.len() > MAX_NAMED {
        return counted(paths.len(), "file");
    }
    paths.map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(", ")
}

fn store_in_stash(entry: &str) -> String {
    format!("stash store {}", short(entry))
}

fn position(head: &GitHead) -> String {
    let position = match (&head.branch, head.commit.as_deref().map(short)) {
        (Some(branch), Some(commit)) => format!("on {branch} at {commit}"),
        (Some(branch), None) => format!("on {branch} with no commit"),
        (None, commit) => format!("detached at {}", commit.unwrap_or_default()),
    };
    match &head.unfinished {
        Some(command) => format!("{position} in the middle of a {command}"),
        None => position,
    }
}

/// Points `HEAD` at a branch or a commit, and changes neither a branch nor the index.
fn point_head(to: &GitHead) -> Option<String> {
    match &to.branch {
        Some(branch) => {
            Some(format!("symbolic-ref HEAD {}", quoted(&format!("{BRANCHES}{branch}"))))
        }
        None => Some(format!("update-ref --no-deref HEAD {}", short(to.commit.as_deref()?))),
    }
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
        let step = point_head(&GitHead { branch, commit, ..GitHead::default() });
        assert_eq!(step.unwrap(), "symbolic-ref HEAD 'refs/heads/a;rm$x'");
    }
}
