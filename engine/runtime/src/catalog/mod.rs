//! Answers a frontend's questions about commands, models, sessions and files.

mod files;
mod stored;

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nucleo_matcher::pattern::{Atom, AtomKind, CaseMatching, Normalization};
use nucleo_matcher::{Config, Matcher};
use parking_lot::Mutex;
use praisonai_log::LogError;
use praisonai_state::ui::{Block, ChatMessage};
use praisonai_state::{
    ApprovalMode, Catalog, ModelChoice, RunId, SessionId, Suggestion, Suggestions, Summary,
    UIStateModel, words,
};
use tokio::sync::Notify;

use self::files::FileSearch;
use crate::commands::{Completion, builtin_commands, builtin_name, custom_commands, find_builtin};
use crate::effects::Effects;
use crate::run::{listed_agents, offered_tools};
use crate::settings::Settings;

const MAX_SUGGESTIONS: usize = 50;
/// A longer word is pasted data, and nothing that anyone wants completed.
const LONGEST_WORD: usize = 500;
/// How long a caller that names no time waits for the search of files.
const USUAL_PATIENCE: Duration = Duration::from_secs(2);

pub(crate) struct EngineCatalog {
    effects: Arc<Effects>,
    settings: Settings,
    /// Tells the supervisor that a message is being typed.
    typing: Arc<Notify>,
    files: Mutex<Option<FileSearch>>,
}

/// How long one question may take, and whether that was enough.
struct Budget {
    deadline: Instant,
    has_run_out: bool,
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

fn fuzzy(typed: &str) -> Atom {
    Atom::new(typed, CaseMatching::Smart, Normalization::Smart, AtomKind::Fuzzy, false)
}

/// What a picker can do without is only logged.
fn or_nothing<T: Default>(read: Result<T, LogError>) -> T {
    read.inspect_err(|error| tracing::debug!("a picker goes without: {error}")).unwrap_or_default()
}

/// The best fuzzy matches. Of two equally good ones, the shorter comes first.
fn best_matches<T: AsRef<str>>(typed: &str, among: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut found =
        fuzzy(typed).match_list(among, &mut Matcher::new(Config::DEFAULT.match_paths()));
    if !typed.is_empty() {
        found.sort_by_key(|(item, score)| (Reverse(*score), item.as_ref().len()));
    }
    found.into_iter().take(MAX_SUGGESTIONS).map(|(item, _)| item).collect()
}

fn starting_with(typed: &str, words: &[&str]) -> Vec<Choice> {
    words.iter().filter(|word| word.starts_with(typed)).map(|word| Choice::bare(*word)).collect()
}

impl EngineCatalog {
    pub(crate) fn new(effects: Arc<Effects>, settings: Settings, typing: Arc<Notify>) -> Self {
        Self { effects, settings, typing, files: Mutex::default() }
    }

    /// Under a folder that is typed out, or else under the workspace.
    fn paths(&self, typed: &str, budget: &mut Budget) -> Vec<String> {
        let is_folder = |folder: &&str| {
            self.effects.workspace.locate(folder).is_ok_and(|path| path.real.is_dir())
        };
        let folder = typed.rfind('/').map(|end| &typed[..=end]).filter(is_folder).unwrap_or("");
        let mut files = self.files.lock();
        files.take_if(|search| !search.is_good_for(folder, &typed[folder.len()..]));
        let search =
            files.get_or_insert_with(|| FileSearch::start(self.effects.workspace.clone(), folder));
        budget.has_run_out = !search.go_on(&typed[folder.len()..], budget.deadline);
        search.best().map(|path| format!("{folder}{path}")).collect()
    }

    fn mentions(&self, typed: &str, budget: &mut Budget) -> Vec<Choice> {
        let mention = |path: String| {
            Choice::bare(if path.contains(' ') {
                format!("@\"{path}\"")
            } else {
                format!("@{path}")
            })
        };
        self.paths(typed, budget).into_iter().map(mention).collect()
    }

    /// The command that the text names exactly comes first, and then those that begin with it.
    fn commands(&self, typed: &str) -> Vec<Choice> {
        let mut commands: Vec<_> =
            builtin_commands().map(|(name, summary)| Choice::new(name, summary)).collect();
        for command in custom_commands(&self.effects.extensions) {
            commands.retain(|builtin| builtin.text != command.name);
            commands.push(Choice::new(command.name, command.description));
        }
        let typed = typed.to_lowercase();
        let is_listed = commands.iter().any(|command| command.text == typed);
        let meant = if is_listed { &typed } else { builtin_name(&typed).unwrap_or(&typed) };
        commands.retain(|command| {
            command.text == meant || command.text.to_lowercase().contains(&typed)
        });
        commands.sort_by_key(|command| {
            (command.text.to_lowercase() != meant, !command.text.starts_with(&typed))
        });
        commands
    }

    fn matching_sessions(&self, typed: &str) -> Vec<Choice> {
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
    fn arguments(
        &self,
        command: &str,
        arguments: &str,
        typed: &str,
        budget: &mut Budget,
    ) -> Vec<Choice> {
        let Some(command) = find_builtin(command) else { return Vec::new() };
        match command.completion {
            Completion::Words(words) => starting_with(typed, words),
            Completion::Specialists => {
                let agents = listed_agents(&self.effects.extensions);
                starting_with(
                    typed,
                    &agents.iter().map(|agent| agent.name.as_str()).collect::<Vec<_>>(),
                )
            }
            Completion::Paths => self.paths(typed, budget).into_iter().map(Choice::bare).collect(),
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
            Completion::Sessions => self.matching_sessions(typed),
            Completion::Models => {
                let names = praisonai_providers::known_models().map(|model| model.short_name());
                let models = best_matches(typed, names);
                models.into_iter().map(Choice::bare).collect()
            }
        }
    }

    /// What can stand in the place of `word`, with which `typed` ends.
    fn choices(&self, typed: &str, word: &str, budget: &mut Budget) -> Vec<Choice> {
        if word.len() > LONGEST_WORD {
            return Vec::new();
        }
        if let Some(path) = word.strip_prefix('@') {
            return self.mentions(path, budget);
        }
        let Some(line) = typed.strip_prefix('/').filter(|line| !line.contains('\n')) else {
            return Vec::new();
        };
        if let Some((command, arguments)) = line.split_once(char::is_whitespace) {
            return self.arguments(command, arguments.trim_start(), word, budget);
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
        self.suggest_within(typed, USUAL_PATIENCE).items
    }

    fn suggest_within(&self, typed: &str, patience: Duration) -> Suggestions {
        let mut budget = Budget { deadline: Instant::now() + patience, has_run_out: false };
        let word = typed.rsplit(char::is_whitespace).next().unwrap_or_default();
        let start = typed.len() - word.len();
        let choices = self.choices(typed, word, &mut budget).into_iter();
        let items =
            choices.map(|Choice { text, description }| Suggestion { start, text, description });
        Suggestions { items: items.collect(), is_complete: !budget.has_run_out }
    }

    fn sessions(&self) -> Vec<Summary> {
        or_nothing(self.effects.project_sessions(MAX_SUGGESTIONS)).sessions
    }

    fn session_ids(&self) -> Vec<SessionId> {
        or_nothing(self.effects.project_session_ids())
    }

    fn session(&self, id: &SessionId) -> Option<Summary> {
        or_nothing(self.effects.store.read(id).and_then(|log| log.summary()).map(Some))
    }

    fn last_messages(&self, id: &SessionId) -> Vec<Arc<ChatMessage>> {
        let state = self.effects.store.read(id).and_then(|log| log.state());
        or_nothing(state).ui.last_messages.into()
    }

    fn whole_transcript(&self, id: &SessionId) -> Vec<Arc<Block>> {
        or_nothing(self.effects.store.read(id).and_then(|log| stored::whole_transcript(&log)))
    }

    fn message(&self, id: &SessionId, run: &RunId) -> Option<String> {
        or_nothing(self.effects.store.read(id).and_then(|log| stored::message(&log, run)))
    }

    fn models(&self, current: &str) -> Vec<ModelChoice> {
        let ask = || {
            let runtime =
                tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
            let models = runtime.block_on(self.effects.provider.models(current));
            runtime.shutdown_background();
            Some(models)
        };
        // The caller may be inside a tokio runtime, where a second one cannot be run.
        std::thread::scope(|scope| scope.spawn(ask).join()).ok().flatten().unwrap_or_default()
    }

    fn tools(&self, ui: &UIStateModel) -> Vec<String> {
        offered_tools(&self.effects, &self.settings, ui, false)
            .iter()
            .map(|tool| tool.name().to_owned())
            .collect()
    }

    fn servers(&self) -> Vec<(String, bool)> {
        self.effects.extensions.mcp.readiness()
    }

    fn expect_message(&self) {
        self.typing.notify_one();
    }

    fn has_file(&self, path: &str) -> bool {
        self.effects.workspace.locate(path).is_ok_and(|path| path.real.is_file())
    }

    fn branch(&self) -> Option<String> {
        let project = praisonai_workspace::project_of(self.effects.workspace.root());
        let git = praisonai_workspace::git_folder(project)?;
        let head = std::fs::read_to_string(git.join("HEAD")).ok()?;
        let branch = head.trim().strip_prefix("ref: refs/heads/");
        Some(branch.unwrap_or(words::head(&head, 7)).to_owned())
    }
}
