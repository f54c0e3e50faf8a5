//! The user's commands, skills and rule files, found on disk when the engine asks for them.

mod agents;
mod commands;
mod document;
mod finder;
mod rules;

use std::io;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use praisonai_runtime::{CustomAgent, CustomCommand, Hook, TrustRequest, UserFiles};
use praisonai_state::event::Fact;

pub(crate) use self::commands::PROJECT_FOLDERS;
pub use self::document::body_of;
use self::finder::Finder;
pub(crate) use self::finder::Locations;
use crate::Problem;

/// Reads nothing until it is asked.
pub(crate) struct FilesOnDisk {
    finder: Finder,
    /// A refresh swaps in an empty cell, so it never waits for a reader that is filling the old one.
    commands: Cache<CustomCommand>,
    agents: Cache<CustomAgent>,
}

type Cache<T> = Mutex<Arc<OnceLock<Arc<[T]>>>>;

impl FilesOnDisk {
    pub(crate) fn new(locations: Locations) -> Self {
        Self {
            finder: Finder::new(locations),
            commands: Mutex::default(),
            agents: Mutex::default(),
        }
    }

    /// What is wrong with the commands, the skills, and the rule files that have applied so far.
    pub(crate) fn problems(&self) -> Vec<Problem> {
        self.agents();
        rules::facts(&self.finder, &[]);
        self.finder.problems()
    }

    /// Has [`problems`](Self::problems) cover the files that a launch reads only when it needs them.
    pub(crate) fn check_everything(&self) {
        self.all_rule_files();
        commands::check_mentions(&self.finder, &self.commands());
    }

    pub(crate) fn all_rule_files(&self) -> Vec<String> {
        rules::all_files(&self.finder)
    }

    /// Tells the model which agents of the user's it may hand work to, if there are any.
    fn agents_fact(&self) -> Option<Fact> {
        let agents = self.agents();
        agents.first()?;
        let mut text =
            "When a task fits one of the user's agents, hand it over with delegate:".to_owned();
        for CustomAgent { name, description, .. } in agents.iter() {
            text += &format!("\n- {name}: {description}");
        }
        Some(Fact { name: "agents".to_owned(), text })
    }

    /// Tells the model which skills it may load, if there are any.
    fn skills_fact(&self) -> Option<Fact> {
        if !self.finder.locations.lists_skills {
            return None;
        }
        let mut list = String::new();
        for skill in self.commands().iter().filter(|command| command.is_for_model()) {
            list += &format!("\n- {}: {}", skill.name, skill.description);
        }
        if list.is_empty() {
            return None;
        }
        let text = format!("When a task fits one of these skills, first call load_skill:{list}");
        Some(Fact { name: "skills".to_owned(), text })
    }
}

impl UserFiles for FilesOnDisk {
    fn commands(&self) -> Arc<[CustomCommand]> {
        let cell = self.commands.lock().clone();
        cell.get_or_init(|| commands::find_all(&self.finder).into()).clone()
    }

    fn agents(&self) -> Arc<[CustomAgent]> {
        let cell = self.agents.lock().clone();
        cell.get_or_init(|| agents::find_all(&self.finder, &self.commands()).into()).clone()
    }

    fn changed_script_of(&self, hook: &Hook) -> Option<String> {
        let Locations { trusted_files, workspace, .. } = &self.finder.locations;
        let mut files = trusted_files.iter().filter(|_| !workspace.is_confined());
        Some(files.find(|file| file.has_changed_for(&hook.written()))?.name.clone())
    }

    fn facts(&self, touched: &[String]) -> Vec<Fact> {
        let mut facts = rules::facts(&self.finder, touched);
        if let Some(skills) = self.skills_fact() {
            facts.push(skills);
        }
        facts.extend(self.agents_fact());
        facts
    }

    fn refresh(&self) {
        self.finder.refresh();
        *self.commands.lock() = Arc::default();
        *self.agents.lock() = Arc::default();
    }

    fn take_problems(&self) -> Vec<String> {
        self.finder.take_problems()
    }

    fn project_is_trusted(&self) -> bool {
        self.finder.locations.trusted
    }

    fn trust_request(&self, command: &CustomCommand) -> Option<TrustRequest> {
        let Locations { templates, scope, .. } = &self.finder.locations;
        templates.request(command, scope)
    }

    fn trust(&self, request: &TrustRequest) -> io::Result<()> {
        self.finder.locations.templates.grant(request)
    }
}
