//! Answers a frontend's questions about commands, models, sessions and files.

use std::time::{Duration, Instant};

use nucleo_matcher::pattern::{Atom, AtomKind, CaseMatching, Normalization};
use nucleo_matcher::{Config, Matcher};
use parking_lot::Mutex;
use praisonai_state::{Catalog, Suggestion, Summary};

use crate::Effects;

const MOST: usize = 50;
/// How long a key may wait for the list of files, and how long that list is used.
const WALK: Duration = Duration::from_millis(100);
const FRESH: Duration = Duration::from_secs(5);

/// The commands that take a path, and those that take one of a few words.
const TAKE_PATHS: &[&str] =
    &["diff", "export", "import", "map", "files", "code-review", "security-review"];
const WORDS: &[(&str, &[&str])] = &[
    ("queue", &["clear", "remove", "resume"]),
    ("undo", &["--files", "--chat"]),
    ("revert", &["last", "--files", "--chat"]),
    ("plan", &["off"]),
    ("handoff", &["code", "research", "review", "docs"]),
    ("git-diff", &["--staged"]),
];

pub(crate) struct Lookups {
    effects: Effects,
    /// The paths under a folder, and when they were found.
    walked: Mutex<Option<(String, Instant, Vec<String>)>>,
}

fn best<T: AsRef<str>>(typed: &str, among: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
    let atom = Atom::new(typed, CaseMatching::Smart, Normalization::Smart, AtomKind::Fuzzy, false);
    let mut found = atom.match_list(among, &mut Matcher::new(Config::DEFAULT.match_paths()));
    found.sort_by_key(|(item, score)| {
        (std::cmp::Reverse(*score), if typed.is_empty() { 0 } else { item.as_ref().len() })
    });
    found.into_iter().take(MOST).map(|(item, _)| item)
}

impl Lookups {
    pub(crate) fn new(effects: Effects) -> Self {
        Self { effects, walked: Mutex::default() }
    }

    /// Under a folder that is typed out, or else under the workspace.
    fn paths(&self, typed: &str) -> Vec<String> {
        let workspace = &self.effects.workspace;
        let named = typed
            .rfind('/')
            .map(|end| &typed[..=end])
            .filter(|folder| workspace.locate(folder).is_ok_and(|place| place.real.is_dir()))
            .unwrap_or("");
        let mut walked = self.walked.lock();
        walked.take_if(|(folder, at, _)| folder != named || at.elapsed() > FRESH);
        let (.., paths) = walked.get_or_insert_with(|| {
            let (began, folder) = (Instant::now(), workspace.locate(named));
            let mut paths: Vec<_> = folder
                .iter()
                .flat_map(|folder| workspace.names_under(folder))
                .take_while(|_| began.elapsed() < WALK)
                .collect();
            paths.sort_by_key(|path| path.trim_end_matches('/').matches('/').count());
            (named.to_owned(), began, paths)
        });
        best(&typed[named.len()..], paths.iter()).map(|path| format!("{named}{path}")).collect()
    }

    fn commands(&self, typed: &str) -> Vec<(String, String)> {
        let own = self
            .effects
            .extensions
            .commands()
            .into_iter()
            .map(|custom| (custom.name, custom.description));
        let mut commands: Vec<_> = crate::builtin_commands()
            .map(|(name, summary)| (name.to_owned(), summary.to_owned()))
            .chain(own)
            .collect();
        let typed = typed.to_lowercase();
        let meant = crate::commands::builtin_name(&typed).unwrap_or(&typed);
        commands.retain(|(name, _)| name == meant || name.to_lowercase().contains(&typed));
        commands.sort_by_key(|(name, _)| (name.to_lowercase() != meant, !name.starts_with(&typed)));
        commands
    }

    fn arguments(&self, command: &str, typed: &str) -> Vec<(String, String)> {
        let bare = |word: &str| (word.to_owned(), String::new());
        match command {
            "model" | "m" => best(typed, praisonai_providers::known_models()).map(bare).collect(),
            "help" => self.commands(typed),
            "continue" => {
                let named = self
                    .sessions()
                    .into_iter()
                    .map(|session| (session.session_id.to_string(), session.name));
                named
                    .filter(|(id, name)| {
                        id.starts_with(typed) || name.to_lowercase().contains(&typed.to_lowercase())
                    })
                    .collect()
            }
            _ if TAKE_PATHS.contains(&command) => {
                self.paths(typed).iter().map(|path| bare(path)).collect()
            }
            _ => WORDS
                .iter()
                .filter(|(own, _)| *own == command)
                .flat_map(|(_, words)| *words)
                .filter(|word| word.starts_with(typed))
                .map(|word| bare(word))
                .collect(),
        }
    }
}

impl Catalog for Lookups {
    fn suggest(&self, typed: &str) -> Vec<Suggestion> {
        let word = typed.rsplit(char::is_whitespace).next().unwrap_or_default();
        let start = typed.len() - word.len();
        let command = typed.strip_prefix('/').filter(|line| !line.contains('\n'));
        let mention = |path: String| {
            (
                if path.contains(' ') { format!("@\"{path}\"") } else { format!("@{path}") },
                String::new(),
            )
        };
        let found = match (word.strip_prefix('@'), command) {
            _ if word.len() > 500 => Vec::new(),
            (Some(path), _) => self.paths(path).into_iter().map(mention).collect(),
            (_, Some(name)) if start == 0 => self
                .commands(name)
                .into_iter()
                .map(|(name, summary)| (format!("/{name}"), summary))
                .collect(),
            (_, Some(line)) => self.arguments(line.split(' ').next().unwrap_or_default(), word),
            _ => Vec::new(),
        };
        found
            .into_iter()
            .map(|(text, description)| Suggestion { start, text, description })
            .collect()
    }

    fn sessions(&self) -> Vec<Summary> {
        let listing = self
            .effects
            .project()
            .and_then(|project| self.effects.store.list(Some(&project), MOST));
        listing.map(|listing| listing.sessions).unwrap_or_default()
    }

    fn branch(&self) -> Option<String> {
        let git = praisonai_workspace::project_of(self.effects.workspace.root()).join(".git");
        // In a worktree, `.git` is a file that says where the folder is.
        let elsewhere = std::fs::read_to_string(&git).ok().and_then(|text| {
            Some(git.with_file_name("").join(text.strip_prefix("gitdir:")?.trim()))
        });
        let head = std::fs::read_to_string(elsewhere.unwrap_or(git).join("HEAD")).ok()?;
        Some(
            head.trim()
                .strip_prefix("ref: refs/heads/")
                .unwrap_or(praisonai_state::words::head(&head, 7))
                .to_owned(),
        )
    }
}
