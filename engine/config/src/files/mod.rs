//! The user's commands, skills and rule files, found on disk when the engine asks for them.

mod commands;
mod document;
mod finder;
mod rules;

use std::io;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use praisonai_runtime::{CustomCommand, TrustRequest, UserFiles};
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
    commands: Mutex<Arc<OnceLock<Arc<[CustomCommand]>>>>,
}

impl FilesOnDisk {
    pub(crate) fn new(locations: Locations) -> Self {
        Self { finder: Finder::new(locations), commands: Mutex::default() }
    }

    /// What is wrong with the commands, the skills, and the rule files that have applied so far.
    pub(crate) fn problems(&self) -> Vec<Problem> {
        self.commands();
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

    fn facts(&self, touched: &[String]) -> Vec<Fact> {
        let mut facts = rules::facts(&self.finder, touched);
        if let Some(skills) = self.skills_fact() {
            facts.push(skills);
        }
        facts
    }

    fn refresh(&self) {
        self.finder.refresh();
        *self.commands.lock() = Arc::default();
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
