//! What users bring: commands, skills, rule files, memory and MCP servers.
//!
//! The runtime does not know where the user's files are. It asks a [`UserFiles`] for them, and only
//! when it needs them, so none of this delays the prompt.

mod agent;
mod arguments;
mod command;
pub(crate) mod memory;
mod skipped;
mod template;

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use praisonai_state::event::Fact;
use praisonai_tools::mcp::Mcp;

pub use self::agent::CustomAgent;
pub(crate) use self::arguments::words;
pub(crate) use self::command::Body;
pub use self::command::{CommandSource, CustomCommand, Origin};
pub use self::skipped::SkippedFiles;
pub(crate) use self::template::Piece;
pub use self::template::{Template, TrustRequest};
use crate::hooks::Hook;

/// The user's commands, skills and rule files. Any method but `refresh`, `take_problems` and
/// `project_is_trusted` may read the disk, so the engine calls those off its own thread.
pub trait UserFiles: Send + Sync {
    /// The commands and the skills, in rising order of precedence. They are read once and kept.
    fn commands(&self) -> Arc<[CustomCommand]>;

    /// The user's own agents. They are read once and kept, as the commands are.
    fn agents(&self) -> Arc<[CustomAgent]> {
        Arc::default()
    }

    /// A script of the project that a hook runs, and that is no longer as the user trusted it.
    fn changed_script_of(&self, _hook: &Hook) -> Option<String> {
        None
    }

    /// What the model is told: each rule file that applies now that it has worked on the `touched`
    /// files, as `rules:PATH`, and the list of skills, as `skills`. Rule files are read each time.
    fn facts(&self, touched: &[String]) -> Vec<Fact>;

    /// Has the commands and skills read anew at their next use. It reads nothing itself.
    fn refresh(&self);

    /// Why files were skipped. Each reason is given only once, even after a refresh.
    fn take_problems(&self) -> Vec<String>;

    /// Whether the user has trusted the project's settings.
    fn project_is_trusted(&self) -> bool;

    /// What a command asks to be trusted with. One that is the user's own, or only text, asks nothing.
    fn trust_request(&self, command: &CustomCommand) -> Option<TrustRequest>;

    /// Records that the user agrees to a request, for as long as its text stays the same.
    fn trust(&self, request: &TrustRequest) -> io::Result<()>;
}

/// Finds nothing.
struct NoFiles;

impl UserFiles for NoFiles {
    fn commands(&self) -> Arc<[CustomCommand]> {
        Arc::default()
    }

    fn facts(&self, _: &[String]) -> Vec<Fact> {
        Vec::new()
    }

    fn refresh(&self) {}

    fn take_problems(&self) -> Vec<String> {
        Vec::new()
    }

    fn project_is_trusted(&self) -> bool {
        false
    }

    fn trust_request(&self, _: &CustomCommand) -> Option<TrustRequest> {
        None
    }

    fn trust(&self, _: &TrustRequest) -> io::Result<()> {
        Ok(())
    }
}

/// All that the user or an embedding program has added to the agent.
pub struct Extensions {
    /// The user's commands, skills and rule files.
    pub files: Arc<dyn UserFiles>,
    /// Slash commands from a program.
    pub sources: Vec<Arc<dyn CommandSource>>,
    /// The MCP servers, which give tools and prompts.
    pub mcp: Mcp,
    /// The commands that run at fixed points of a session.
    pub hooks: Vec<Hook>,
    /// The file of facts that the user asks to keep. Without one, memory is off.
    pub memory: Option<PathBuf>,
    /// Where other agents keep the conversations that `/resume` offers.
    pub other_agents: crate::sessions::OtherAgents,
    skipped: SkippedFiles,
}

impl Default for Extensions {
    fn default() -> Self {
        Self::new()
    }
}

impl Extensions {
    /// No files, commands, servers or memory.
    pub fn new() -> Self {
        Self {
            files: Arc::new(NoFiles),
            sources: Vec::new(),
            other_agents: crate::sessions::OtherAgents::default(),
            mcp: Mcp::default(),
            hooks: Vec::new(),
            memory: None,
            skipped: SkippedFiles::default(),
        }
    }

    /// Has commands and skills read anew at their next use, so that new and deleted ones count.
    /// It costs next to nothing, and never waits.
    pub fn refresh(&self) {
        self.files.refresh();
    }

    /// Why files and servers were skipped, since this was last asked.
    pub fn take_problems(&self) -> Vec<String> {
        let mut problems = self.files.take_problems();
        problems.extend(self.skipped.take_new());
        problems.extend(self.mcp.take_problems());
        problems
    }

    /// Adds to the problems, unless the user has had this warning already.
    pub(crate) fn warn_once(&self, warning: String) {
        self.skipped.add_note(warning);
    }

    /// What the user can call by name, less the names that `is_builtin` claims. It may read the disk.
    pub(crate) fn commands(&self, is_builtin: fn(&str) -> bool) -> Vec<CustomCommand> {
        let files = self.files.commands();
        let for_user = files.iter().filter(|command| command.is_for_user()).cloned();
        let (from_packs, mut all): (Vec<_>, Vec<_>) =
            for_user.partition(|command| matches!(command.source, Origin::Pack(_)));
        all.extend(self.mcp.prompts().into_iter().map(CustomCommand::from_prompt));
        all.extend(from_packs);
        for source in &self.sources {
            all.extend(CustomCommand::from_source(source));
        }
        without_shadowed(all, is_builtin)
    }

    /// The skills that the model may load, by name. It may read the disk.
    pub(crate) fn skills(&self) -> Vec<(String, Arc<Template>)> {
        let mut skills = Vec::new();
        for command in self.files.commands().iter() {
            if let Body::Template(template) = &command.body
                && template.for_model
            {
                skills.push((command.name.clone(), template.clone()));
            }
        }
        skills
    }

    /// The rule files, skills and memory as they are on disk now. `touched` holds the files that
    /// the model has worked on.
    pub(crate) fn facts(&self, touched: &[String]) -> Vec<Fact> {
        let mut facts = self.files.facts(touched);
        for (server, instructions) in self.mcp.instructions() {
            let text = format!("The MCP server {server} says of its tools:\n{instructions}");
            facts.push(Fact { name: format!("mcp:{server}"), text });
        }
        if let Some(file) = &self.memory
            && let Some(fact) = memory::fact(file, &self.skipped)
        {
            facts.push(fact);
        }
        facts
    }
}

/// Of two commands with one name the later wins, and nothing shadows a built-in command.
fn without_shadowed(
    commands: Vec<CustomCommand>,
    is_builtin: fn(&str) -> bool,
) -> Vec<CustomCommand> {
    let mut taken = HashSet::new();
    let mut kept = Vec::new();
    for command in commands.into_iter().rev() {
        let CustomCommand { name, source, .. } = &command;
        if is_builtin(name) {
            tracing::debug!("Skipped /{name} ({source}): a built-in command has that name");
        } else if !taken.insert(name.to_lowercase()) {
            tracing::debug!("Skipped /{name} ({source}): a later source shadows it");
        } else {
            kept.push(command);
        }
    }
    kept.reverse();
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_command_wins_and_none_shadows_a_built_in() {
        let given = [
            ("go", Origin::User),
            ("help", Origin::User),
            ("own", Origin::User),
            ("GO", Origin::Project),
        ];
        let commands = given.map(|(name, source)| {
            CustomCommand::from_template(
                name.to_owned(),
                String::new(),
                String::new(),
                source,
                Template::default(),
            )
        });
        let kept = without_shadowed(commands.into(), |name| name == "help");
        let kept: Vec<_> = kept.iter().map(|one| format!("{} {}", one.name, one.source)).collect();
        assert_eq!(kept, ["own user", "GO project"]);
    }
}
