//! The project that a recording refers to, in place of copying its setup.

use std::path::{Path, PathBuf};

use praisonai_config::{ConfigError, Part, Setup};
use praisonai_runtime::CustomCommand;
use praisonai_workspace::permissions::Rule;

use crate::given::split_command;

/// A real project, as it is now.
pub struct Project {
    /// The real path of its top.
    pub(super) top: PathBuf,
    /// The folder in it that the session ran in.
    pub(super) folder: PathBuf,
    /// The way to its top from the script's folder.
    pub(super) from_script: PathBuf,
    pub(super) setup: Setup,
    pub(super) parts: Vec<Part>,
}

impl Project {
    /// The project that holds the real folder `workspace`, for a script in the real folder `home`.
    pub fn around(workspace: &Path, home: &Path) -> Result<Self, ConfigError> {
        let top = praisonai_workspace::project_of(workspace).to_owned();
        let folder = workspace.strip_prefix(&top).unwrap_or(Path::new("")).to_owned();
        let setup = Setup::of_project(&top, &folder)?;
        let shared = home.iter().zip(&top).take_while(|(one, other)| one == other).count();
        let up = home.iter().skip(shared).map(|_| "..".as_ref());
        let mut from_script: PathBuf = up.chain(top.iter().skip(shared)).collect();
        if from_script.as_os_str().is_empty() {
            from_script.push(".");
        }
        Ok(Self { top, folder, from_script, parts: setup.parts(), setup })
    }

    /// The project's command that a typed line calls, with its arguments.
    pub(super) fn command<'a>(&self, typed: &'a str) -> Option<(CustomCommand, &'a str)> {
        let (name, arguments) = split_command(typed)?;
        let mut commands = self.setup.commands().into_iter();
        Some((commands.find(|command| command.name.eq_ignore_ascii_case(name))?, arguments))
    }

    pub(super) fn has_skill(&self, skill: &str) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Skill { name, .. } if name == skill))
    }

    pub(super) fn has_rule(&self, wanted: &Rule) -> bool {
        self.parts
            .iter()
            .any(|part| matches!(part, Part::Permission { rule, .. } if rule == wanted))
    }

    pub(super) fn has_server_with(&self, tool: &str) -> bool {
        let has_tool = |server: &str| praisonai_tools::mcp::is_tool_of(server, tool);
        self.parts.iter().any(|part| matches!(part, Part::Server { name, .. } if has_tool(name)))
    }

    /// Whether the file at a real path belongs to the setup. A copy of it would hide later changes.
    pub(super) fn is_setup_file(&self, real: &Path) -> bool {
        let mut places = vec![self.top.join(self.setup.config_file()), self.top.join(".mcp.json")];
        for part in &self.parts {
            let Some(file) = part.own_file().map(|file| self.top.join(file)) else { continue };
            places.push(if matches!(part, Part::Skill { .. }) {
                file.with_file_name("")
            } else {
                file
            });
        }
        places.iter().flat_map(|place| place.canonicalize()).any(|place| real.starts_with(place))
    }
}
