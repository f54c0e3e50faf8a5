//! Answers a frontend's questions about commands, models, sessions and files.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nucleo_matcher::pattern::{Atom, AtomKind, CaseMatching, Normalization};
use nucleo_matcher::{Config, Matcher};
use parking_lot::Mutex;
use praisonai_state::{ApprovalMode, Catalog, Suggestion, Summary, words};

use crate::commands::{Completion, builtin_commands, builtin_name, custom_commands, find_builtin};
use crate::effects::Effects;
use crate::run::specialist_names;

const MAX_SUGGESTIONS: usize = 50;
/// A longer word is pasted data, and nothing that anyone wants completed.
const LONGEST_WORD: usize = 500;
/// How long a key may wait for the list of files.
const WALK_TIME: Duration = Duration::from_millis(100);
/// How long that list is then used.
const WALK_LIFETIME: Duration = Duration::from_secs(5);

pub(crate) struct EngineCatalog {
    effects: Arc<Effects>,
    last_walk: Mutex<Option<Walk>>,
}

/// The paths that were found under a folder.
struct Walk {
    folder: String,
    began: Instant,
    /// The shallowest first.
    paths: Vec<String>,
}

/// A suggestion that does not know yet what it replaces.
struct Choice {
    text: String,
    description: String,
}

impl Choice {
    fn new(text: impl Into<String>, description: impl Into<String>) -> Self {
        Self { text: text.into(), description: description.into() }
    }

    fn bare(text: impl Into<String>) -> Self {
        Self::new(text, "")
    }
}

/// The best fuzzy matches. Of two equally good ones, the shorter comes first.
fn best_matches<T: AsRef<str>>(typed: &str, among: impl IntoIterator<Item = T>) -> Vec<T> {
    let atom = Atom::new(typed, CaseMatching::Smart, Normalization::Smart, AtomKind::Fuzzy, false);
    let mut found = atom.match_list(among, &mut Matcher::new(Config::DEFAULT.match_paths()));
    if !typed.is_empty() {
        found.sort_by_key(|(item, score)| (Reverse(*score), item.as_ref().len()));
    }
    found.into_iter().take(MAX_SUGGESTIONS).map(|(item, _)| item).collect()
}

fn starting_with(typed: &str, words: &[&str]) -> Vec<Choice> {
    words.iter().filter(|word| word.starts_with(typed)).map(|word| Choice::bare(*word)).collect()
}

impl EngineCatalog {
    pub(crate) fn new(effects: Arc<Effects>) -> Self {
        Self { effects, last_walk: Mutex::default() }
    }

    /// Under a folder that is typed out, or else under the workspace.
    fn paths(&self, typed: &str) -> Vec<String> {
        let is_folder = |folder: &&str| {
            self.effects.workspace.locate(folder).is_ok_and(|path| path.real.is_dir())
        };
        let folder = typed.rfind('/').map(|end| &typed[..=end]).filter(is_folder).unwrap_or("");
        let mut last_walk = self.last_walk.lock();
        last_walk.take_if(|walk| walk.folder != folder || walk.began.elapsed() > WALK_LIFETIME);
        let walk = last_walk.get_or_insert_with(|| self.walk(folder));
        let matches = best_matches(&typed[folder.len()..], &walk.paths);
        matches.into_iter().map(|path| format!("{folder}{path}")).collect()
    }

    fn walk(&self, folder: &str) -> Walk {
        let workspace = &self.effects.workspace;
        let began = Instant::now();
        let mut paths = Vec::new();
        if let Ok(resolved) = workspace.locate(folder) {
            paths.extend(
                workspace.names_under(&resolved).take_while(|_| began.elapsed() < WALK_TIME),
            );
        }
        paths.sort_by_cached_key(|path| path.trim_end_matches('/').matches('/').count());
        Walk { folder: folder.to_owned(), began, paths }
    }

    fn mentions(&self, typed: &str) -> Vec<Choice> {
        let mention = |path: String| {
            Choice::bare(if path.contains(' ') {
                format!("@\"{path}\"")
            } else {
                format!("@{path}")
            })
        };
        self.paths(typed).into_iter().map(mention).collect()
    }

    /// The command that the text names exactly comes first, and then those that begin with it.
    fn commands(&self, typed: &str) -> Vec<Choice> {
        let mut commands: Vec<_> =
            builtin_commands().map(|(name, summary)| Choice::new(name, summary)).collect();
        for command in custom_commands(&self.effects.extensions) {
            commands.push(Choice::new(command.name, command.description));
        }
        let typed = typed.to_lowercase();
        let meant = builtin_name(&typed).unwrap_or(&typed);
        commands.retain(|command| {
            command.text == meant || command.text.to_lowercase().contains(&typed)
        });
        commands.sort_by_key(|command| {
            (command.text.to_lowercase() != meant, !command.text.starts_with(&typed))
        });
        commands
    }

    fn session_ids(&self, typed: &str) -> Vec<Choice> {
        let mut choices = Vec::new();
        for Summary { session_id, name, .. } in self.sessions() {
            let is_in_title = name.to_lowercase().contains(&typed.to_lowercase());
            if is_in_title || session_id.as_str().starts_with(typed) {
                choices.push(Choice::new(session_id.as_str(), name));
            }
        }
        choices
    }

    /// The saved rules whose patterns begin with `typed`, which may be several words. Each choice
    /// replaces only its last `word`.
    fn saved_patterns(&self, typed: &str, word: &str) -> Vec<Choice> {
        let mut choices = Vec::new();
        // `/permissions` says so if the rules cannot be read.
        for rule in self.effects.workspace.rules.saved().unwrap_or_default() {
            if let Some(rest) = rule.pattern.strip_prefix(typed) {
                choices.push(Choice::new(format!("{word}{rest}"), rule.action.to_string()));
            }
        }
        choices
    }

    /// `typed` is the last word of `arguments`.
    fn arguments(&self, command: &str, arguments: &str, typed: &str) -> Vec<Choice> {
        let Some(command) = find_builtin(command) else { return Vec::new() };
        match command.completion {
            Completion::Words(words) => starting_with(typed, words),
            Completion::Specialists => starting_with(typed, &specialist_names()),
            Completion::Paths => self.paths(typed).into_iter().map(Choice::bare).collect(),
            Completion::Modes => {
                let names = ApprovalMode::all().map(|mode| mode.to_string());
                names.filter(|name| name.starts_with(typed)).map(Choice::bare).collect()
            }
            Completion::Rules(actions) => match arguments.split_once(char::is_whitespace) {
                None => starting_with(typed, actions),
                Some(("remove", pattern)) => self.saved_patterns(pattern.trim_start(), typed),
                Some(_) => Vec::new(),
            },
            Completion::Commands => self.commands(typed),
            Completion::Sessions => self.session_ids(typed),
            Completion::Models => {
                let names = praisonai_providers::known_models().map(|model| model.short_name());
                let models = best_matches(typed, names);
                models.into_iter().map(Choice::bare).collect()
            }
        }
    }

    /// What can stand in the place of `word`, with which `typed` ends.
    fn choices(&self, typed: &str, word: &str) -> Vec<Choice> {
        if word.len() > LONGEST_WORD {
            return Vec::new();
        }
        if let Some(path) = word.strip_prefix('@') {
            return self.mentions(path);
        }
        let Some(line) = typed.strip_prefix('/').filter(|line| !line.contains('\n')) else {
            return Vec::new();
        };
        if let Some((command, arguments)) = line.split_once(char::is_whitespace) {
            return self.arguments(command, arguments.trim_start(), word);
        }
        let mut commands = self.commands(line);
        for command in &mut commands {
            command.text.insert(0, '/');
        }
        commands
    }
}

impl Catalog for EngineCatalog {
    fn suggest(&self, typed: &str) -> Vec<Suggestion> {
        let word = typed.rsplit(char::is_whitespace).next().unwrap_or_default();
        let start = typed.len() - word.len();
        let choices = self.choices(typed, word).into_iter();
        choices
            .map(|Choice { text, description }| Suggestion { start, text, description })
            .collect()
    }

    fn sessions(&self) -> Vec<Summary> {
        match self.effects.project_sessions(MAX_SUGGESTIONS) {
            Ok(listing) => listing.sessions,
            Err(error) => {
                tracing::debug!("the sessions cannot be listed: {error}");
                Vec::new()
            }
        }
    }

    fn branch(&self) -> Option<String> {
        let project = praisonai_workspace::project_of(self.effects.workspace.root());
        let git = praisonai_workspace::git_folder(project)?;
        let head = std::fs::read_to_string(git.join("HEAD")).ok()?;
        let branch = head.trim().strip_prefix("ref: refs/heads/");
        Some(branch.unwrap_or(words::head(&head, 7)).to_owned())
    }
}
