//! The uses of git that only read, and the files whose content they would show.
//!
//! A secret that was once committed is in git's objects, where the sandbox cannot tell it from any
//! other file. So before a command prints changes unasked, git lists the files that they are in.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::paths::{expansions, paths_in};
use super::programs::is_among;
use crate::path::ResolvedPath;
use crate::permissions::git_line::GitLine;
use crate::permissions::judge::Word;
use crate::permissions::needs::Context;
use crate::running::Running;
use crate::sandbox::Profile;
use crate::shell::{Console, Ending, Job, Streams};

/// If git takes longer than this to list the files, the command is no plain read.
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_PROBE_BYTES: usize = 4 << 20;

const GLOBAL_OPTIONS: &[&str] = &["--no-pager", "-P", "--no-optional-locks"];
/// These print names and numbers, or the content of a file that they name.
const LISTINGS: &[&str] = &[
    "ls-files",
    "ls-tree",
    "rev-parse",
    "rev-list",
    "merge-base",
    "describe",
    "shortlog",
    "show-ref",
    "for-each-ref",
    "check-ignore",
    "blame",
];
/// With one of these, git writes, runs a program, or shows more than a probe would list.
const UNSAFE_OPTIONS: &[&str] = &[
    "output",
    "ext-diff",
    "open-files-in-pager",
    "show-signature",
    "submodule",
    "recurse-submodules",
    "find-copies-harder",
    "line-prefix",
    "stdin",
    "help",
];
/// With only these, `git branch`, `git tag` and `git remote` list what there is.
const LISTING_OPTIONS: &[&str] = &[
    "-a",
    "-r",
    "-v",
    "-vv",
    "-av",
    "-avv",
    "-l",
    "--all",
    "--remotes",
    "--verbose",
    "--list",
    "--show-current",
    "--sort",
    "--format",
    "--merged",
    "--no-merged",
    "--contains",
    "--no-color",
];
/// After one of these, a name is what to look for, and not what to create.
const FILTERS: &[&str] = &["-l", "--list", "--merged", "--no-merged", "--contains"];
/// These replace the changes with a summary.
const SUMMARIES: &[&str] =
    &["--stat", "--shortstat", "--numstat", "--name-only", "--name-status", "-s", "--no-patch"];
/// These choose commits and how they look, and bring no changes into the output.
const SELECTIONS: &[&str] = &[
    "--",
    "-n",
    "--oneline",
    "--graph",
    "--decorate",
    "--all",
    "--format",
    "--pretty",
    "--date",
    "--since",
    "--until",
    "--author",
    "--grep",
    "--max-count",
    "--reverse",
    "--merges",
    "--no-merges",
    "--follow",
    "--first-parent",
    "--abbrev-commit",
    "--no-color",
    "--cached",
    "--staged",
];
/// These would hide or disguise a name in a probe's output.
const LEFT_OUT_OF_PROBES: &[&str] = &["--graph", "-z", "--diff-filter", "--exit-code", "--quiet"];
/// The next word after one of these is text to look for, and no file.
const SEARCH_OPTIONS: &[&str] = &["-S", "-G", "-e", "--grep", "--author"];
/// With only these, `git config KEY` prints the value.
const CONFIG_OPTIONS: &[&str] = &["--get", "--get-all", "--local", "--global", "--bool"];
/// The settings whose names start so hold no secret. Others, such as `http.extraHeader`, may.
const OPEN_SETTINGS: &[&str] = &[
    "user.name",
    "user.email",
    "branch.",
    "init.",
    "pull.",
    "push.default",
    "commit.",
    "color.",
    "core.autocrlf",
    "core.eol",
    "core.filemode",
    "core.ignorecase",
    "core.hookspath",
    "core.editor",
];

/// A call of git that changes nothing.
pub(super) struct GitCall<'a> {
    /// Where `-C` takes it.
    folder: PathBuf,
    subcommand: &'a str,
    arguments: &'a [Word],
}

/// A script that prints the names of the files whose content a call would show, or else fails.
pub(in crate::permissions) struct Probe {
    folder: PathBuf,
    script: String,
}

impl<'a> GitCall<'a> {
    /// Reads git's arguments. It is `None` unless the call only reads.
    pub(super) fn reading(mut words: &'a [Word]) -> Option<Self> {
        let mut folder = PathBuf::new();
        loop {
            words = match words {
                [option, path, rest @ ..] if option.value == "-C" && !path.expands() => {
                    folder.push(&path.value);
                    rest
                }
                [option, rest @ ..] if GLOBAL_OPTIONS.contains(&option.value.as_str()) => rest,
                [subcommand, arguments @ ..] => {
                    let call = Self { folder, subcommand: &subcommand.value, arguments };
                    return if call.only_reads() { Some(call) } else { None };
                }
                [] => return None,
            };
        }
    }

    fn only_reads(&self) -> bool {
        let values: Vec<&str> = self.arguments.iter().map(|word| word.value.as_str()).collect();
        let has = |letters, options| values.iter().any(|value| is_among(value, letters, options));
        if has("", UNSAFE_OPTIONS) {
            return false;
        }
        match (self.subcommand, values.as_slice()) {
            ("diff" | "log" | "show", _) => true,
            // With `-v` it shows the staged changes.
            ("status", _) => !has("v", &["verbose"]),
            // The sandbox keeps it from secrets only as long as it searches files, and not objects.
            ("grep", _) => {
                // If the pattern comes after `--`, a revision may follow it there.
                let has_pattern = self.operands().next().is_some();
                let may_start_at_top = values.iter().any(|value| value.starts_with(":("));
                has_pattern && !may_start_at_top && !has("O", &["cached"])
            }
            ("--version" | "version", []) | ("remote", ["get-url", ..]) => true,
            ("config", _) => {
                let operands: Vec<&str> = self.operands().collect();
                self.options().all(|option| CONFIG_OPTIONS.contains(&option))
                    && matches!(operands.as_slice(), [key] | ["get", key] if is_open_setting(key))
            }
            ("branch" | "tag" | "remote", _) => {
                self.options().all(|option| LISTING_OPTIONS.contains(&option))
                    && (self.operands().next().is_none() || self.has_option(FILTERS))
            }
            ("stash" | "worktree", ["list"]) => true,
            ("reflog", _) => self.operands().next().is_none() && !self.shows_changes(),
            (subcommand, _) => LISTINGS.contains(&subcommand),
        }
    }

    /// The arguments before `--`.
    fn leading(&self) -> impl Iterator<Item = &'a str> {
        self.arguments.iter().map(|word| word.value.as_str()).take_while(|value| *value != "--")
    }

    /// The names of its options, without their values.
    fn options(&self) -> impl Iterator<Item = &'a str> {
        let values = self.arguments.iter().map(|word| word.value.as_str());
        values.filter(|value| value.starts_with('-')).map(option_name)
    }

    fn operands(&self) -> impl Iterator<Item = &'a str> {
        self.leading().filter(|value| !value.starts_with('-'))
    }

    fn has_option(&self, options: &[&str]) -> bool {
        self.options().any(|option| options.contains(&option))
    }

    fn shows_changes(&self) -> bool {
        let is_quiet = |option: &str| {
            let is_count = option.trim_start_matches(['-', 'n']).parse::<u32>().is_ok();
            is_count || SUMMARIES.contains(&option) || SELECTIONS.contains(&option)
        };
        match self.subcommand {
            "log" | "reflog" => !self.options().all(is_quiet),
            "diff" | "show" => !self.options().all(is_quiet) || !self.has_option(SUMMARIES),
            _ => false,
        }
    }

    /// Whether it tells nothing of what is in the files that it names.
    pub(super) fn shows_only_names(&self) -> bool {
        let reads_file =
            |word: &Word| is_among(&word.value, "X", &["exclude-from", "exclude-per-directory"]);
        matches!(self.subcommand, "check-ignore" | "ls-files" | "status")
            && !self.arguments.iter().any(reads_file)
    }

    /// The arguments that may name a file whose content it shows, alone or as in `HEAD:path`.
    fn shown_arguments(&self) -> Vec<&'a str> {
        let shows_content = match self.subcommand {
            // It then opens files as any program does, which the sandbox sees.
            _ if self.leading().any(|value| value == "--no-index") => false,
            "diff" | "log" | "reflog" | "show" => self.shows_changes(),
            "cat-file" | "blame" | "annotate" | "grep" | "archive" | "format-patch"
            | "diff-tree" | "diff-index" | "whatchanged" => true,
            _ => false,
        };
        let mut awaits_pattern = self.subcommand == "grep" && !self.has_option(&["-e"]);
        let mut shown = Vec::new();
        let mut values = self.arguments.iter().map(|word| word.value.as_str());
        while let Some(value) = values.next() {
            let is_option = value.starts_with('-') && !value.starts_with("-L");
            let is_exclusion = [":!", ":^", ":(exclude"].iter().any(|mark| value.starts_with(mark));
            if SEARCH_OPTIONS.contains(&value) {
                values.next();
            } else if is_option || is_exclusion || std::mem::take(&mut awaits_pattern) {
                continue;
            } else if shows_content || (self.subcommand == "show" && value.contains(':')) {
                shown.push(value);
            }
        }
        shown
    }

    /// The script of its probe. It is empty if the call shows only what it names.
    fn probe_script(&self) -> Option<String> {
        let mut checks = Vec::new();
        let type_of = |name: &str| {
            let object = shlex::try_quote(&format!("{name}^{{}}")).ok()?.into_owned();
            Some(format!("\"$(git cat-file -t {object} 2>/dev/null)\""))
        };
        let has_pattern_option = self.options().any(|option| is_among(option, "ef", &[]));
        for (index, operand) in self.operands().enumerate() {
            let may_be_object = match self.subcommand {
                "show" => !names_file_in_commit(operand),
                "grep" => index > 0 || has_pattern_option,
                subcommand => subcommand == "diff",
            };
            if !may_be_object {
                continue;
            }
            if operand.contains(':') {
                return None;
            }
            // A file's content has no name to go by, and `git grep` cannot list what it searches.
            let expected = if self.subcommand == "grep" { "= ''" } else { "!= blob" };
            for name in operand.split("..") {
                checks.push(format!("[ {} {expected} ]", type_of(name.trim_start_matches('.'))?));
            }
        }
        let shows_only_files = self.subcommand == "show"
            && self.leading().count() > 0
            && self.leading().all(names_file_in_commit);
        if self.shows_changes() && !shows_only_files {
            checks.push(self.listing_script());
        }
        Some(checks.join(" && "))
    }

    /// The same call, with the names of files in place of their changes.
    fn listing_script(&self) -> String {
        let written = |words: &[Word], leaves_out: &[&str]| {
            let kept = words.iter().filter(|word| !leaves_out.contains(&option_name(&word.value)));
            kept.map(|word| word.written.as_str()).collect::<Vec<_>>().join(" ")
        };
        let (leading, paths) = self.arguments.split_at(self.leading().count());
        let git = format!("git -c core.quotePath=false {}", self.subcommand);
        let names = "--name-only --no-renames --no-relative --no-color --format=";
        let (leading, paths) = (written(leading, LEFT_OUT_OF_PROBES), written(paths, &[]));
        // A call that fails before it prints anything, as for an unknown revision, shows nothing.
        let call = format!("{git} {} 2>/dev/null", written(self.arguments, &[]));
        format!(
            "{{ {git} {names} {leading} {names} {paths} 2>/dev/null || [ -z \"$({call} | head -c 1)\" ]; }}"
        )
    }
}

impl Context<'_> {
    /// The files whose content a call of git among these words is told to show.
    pub(in crate::permissions) fn files_shown_by_git(
        &self,
        words: &[Word],
        folder: &Path,
    ) -> Vec<ResolvedPath> {
        let words: Vec<Word> = words.iter().flat_map(Word::likely_words).collect();
        let Some(git) = GitLine::among(&words) else { return Vec::new() };
        let folder = folder.join(&git.folder);
        let real_folder = self.locate_from(&folder, "").map_or(folder, |folder| folder.real);
        let top = top_of(&real_folder, self.work_dir.root());
        let call = GitCall {
            folder: git.folder,
            subcommand: &git.subcommand.value,
            arguments: git.arguments,
        };
        let mut files = Vec::new();
        for argument in call.shown_arguments() {
            let path = argument.rsplit(':').next().unwrap_or_default();
            // `HEAD:path` starts from the repository's top, and `-L1,5:path` does not.
            let is_from_top = path != argument
                && !call.options().any(|option| option.starts_with("-L"))
                && !path.starts_with("./")
                && !path.starts_with("../");
            let file = if is_from_top {
                self.locate_from(top, path.trim_start_matches('/'))
            } else {
                self.locate_from(&real_folder, path)
            };
            files.extend(file.ok());
        }
        files
    }

    /// Whether the files that a call names are open. Adds the probe for those that it does not name.
    pub(super) fn git_names_open_files(
        &self,
        call: &GitCall<'_>,
        folder: &Path,
        probes: &mut Vec<Probe>,
    ) -> bool {
        // The shell expands a pattern before `-C` changes the folder.
        if call.arguments.iter().any(Word::expands) && !call.folder.as_os_str().is_empty() {
            return false;
        }
        let Some(folder) = self.open_folder(&folder.join(&call.folder)) else { return false };
        let folder = folder.real;
        for word in call.arguments {
            let Some(texts) = expansions(word, &folder) else { return false };
            if call.shows_only_names() && self.may_be_listed(word, &folder) {
                continue;
            }
            // A file may be in the history alone, and `HEAD:path` starts from the repository's top.
            let mut paths = texts.iter().flat_map(|text| paths_in(text));
            let in_commit =
                word.value.rsplit_once(':').filter(|_| names_file_in_commit(&word.value));
            let is_open_from_top = |(_, path): (_, &str)| {
                path.starts_with("./") || self.is_open(path, top_of(&folder, self.work_dir.root()))
            };
            if !paths.all(|path| self.is_open(path, &folder))
                || !in_commit.is_none_or(is_open_from_top)
            {
                return false;
            }
        }
        let Some(script) = call.probe_script() else { return false };
        if !script.is_empty() {
            probes.push(Probe { folder, script });
        }
        true
    }

    /// Runs a probe in the sandbox, and says whether every file that it lists is open.
    pub(in crate::permissions) fn passes(&self, probe: Probe, sandbox: &Arc<Profile>) -> bool {
        // A simulation has no git, and so no history.
        let Some(system) = &self.work_dir.system else { return true };
        let top = top_of(&probe.folder, self.work_dir.root()).to_owned();
        let console = Console::new(Streams::Verbatim, 2 * MAX_PROBE_BYTES);
        let job = Job {
            sandbox: Some(sandbox.clone()),
            ..Job::new(probe.script, probe.folder, PROBE_TIMEOUT, console)
        };
        let finished = match system.execute(job, &Running::default()) {
            Ok(finished) => finished,
            Err(error) => {
                tracing::debug!(%error, "git cannot be asked which files a command would show");
                return false;
            }
        };
        let mut names: Vec<&str> = finished.output.lines().collect();
        names.retain(|name| !name.is_empty());
        names.sort_unstable();
        names.dedup();
        finished.ending == Ending::Exit(0)
            && finished.output.len() < MAX_PROBE_BYTES
            // git puts an unusual name in quotes.
            && names.iter().all(|name| !name.starts_with('"') && self.is_open(name, &top))
    }
}

fn is_open_setting(key: &str) -> bool {
    let key = key.to_lowercase();
    // `git remote -v` shows a remote's address too.
    OPEN_SETTINGS.iter().any(|start| key.starts_with(start))
        || (key.starts_with("remote.") && key.ends_with(".url"))
}

fn option_name(option: &str) -> &str {
    option.split('=').next().unwrap_or_default()
}

/// Matches `HEAD:path` and `:path`, but not `:/text` or `HEAD^{/a:b}`, which are commits.
fn names_file_in_commit(argument: &str) -> bool {
    let Some((commit, path)) = argument.split_once(':') else { return false };
    !commit.starts_with('-') && !commit.contains('{') && !path.starts_with(['/', '!', '(', '^'])
}

/// The top of the working tree that a folder is in, or else the workspace's `root`.
fn top_of<'a>(folder: &'a Path, root: &'a Path) -> &'a Path {
    folder.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(root)
}
