//! Finds all that is broken or ignored in a setup, also where a launch would say so only later or never.

use std::path::{Path, PathBuf};

use praisonai_runtime::Settings;
use praisonai_tools::mcp;
use praisonai_workspace::files;

use super::{Problem, Setup};
use crate::files::PROJECT_FOLDERS;
use crate::layers::{PROJECT_FILES, SERVERS_FILE, project_files};
use crate::scope::line_with;
use crate::{ConfigError, Environment, LoadedConfig};

/// An argument that ends so is taken for a file that the server needs.
const SCRIPT_ENDINGS: &[&str] = &[".sh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".php"];

impl Setup {
    /// All that is broken or ignored in the project at `top`, in whichever folder a launch would meet
    /// it, and in the user's own files.
    pub fn lint(top: &Path, environment: &Environment) -> Result<Vec<Problem>, ConfigError> {
        let mut problems = Vec::new();
        match LoadedConfig::load_users_own(environment).and_then(Self::of) {
            Ok(users) => problems.extend(users.problems()),
            Err(error) => problems.push(Problem::broken(error)),
        }
        for folder in folders_with_a_setup(top) {
            let launch = Self::confined(top, &folder, false).or_else(|error| {
                problems.push(Problem::broken(error));
                Self::confined(top, &folder, true)
            })?;
            launch.files.check_everything();
            problems.extend(launch.problems());
            let unnoticed =
                [launch.unused_files(), launch.server_faults(), launch.unusable_settings()];
            problems.extend(unnoticed.concat().into_iter().map(Problem::unnoticed));
        }
        problems.sort_unstable();
        problems.dedup();
        Ok(problems)
    }

    /// The config files and files of servers in the workspace's own folder that are never read.
    fn unused_files(&self) -> Vec<String> {
        let scope = &self.config.scope;
        let mut texts = Vec::new();
        if let [used, unused @ ..] = project_files(scope).as_slice() {
            let is_here = |file: &&PathBuf| file.starts_with(&scope.root);
            for file in unused.iter().filter(is_here).map(|file| self.name(file)) {
                texts.push(format!(
                    "{file}:1: it is ignored, since {} comes first",
                    self.name(used)
                ));
            }
        }
        let servers = scope.root.join(SERVERS_FILE);
        if scope.root != scope.project && servers.exists() {
            let file = self.name(&servers);
            texts.push(format!("{file}:1: it is ignored, since it is not at the project's top"));
        }
        texts
    }

    fn server_faults(&self) -> Vec<String> {
        let top = &self.config.scope.project;
        let mut texts = Vec::new();
        for (name, settings) in self.values().mcp.servers.iter().filter(|it| mcp::is_enabled(it.1))
        {
            let server = format!("{}: the MCP server {name}", self.server_origin(name));
            for key in mcp::unknown_keys(settings) {
                texts.push(format!("{server}: `{key}` is ignored"));
            }
            for (position, word) in mcp::command_words(settings).iter().enumerate() {
                // What git ignores may be made by a build, and `npx chart.js` names a package.
                let is_script = SCRIPT_ENDINGS.iter().any(|ending| word.ends_with(ending));
                let is_file = word.contains('/') && (position == 0 || is_script);
                let is_in_project =
                    !word.starts_with(['/', '~', '-', '@']) && !word.contains([':', ' ']);
                if is_file
                    && is_in_project
                    && !top.join(word).exists()
                    && !files::is_ignored(top, Path::new(word))
                {
                    texts.push(format!("{server}: there is no file {word}"));
                }
            }
        }
        texts
    }

    /// The models and shell commands that the project names, and that its own settings refuse.
    fn unusable_settings(&self) -> Vec<String> {
        let (scope, values) = (&self.config.scope, self.values());
        let settings =
            Settings { allowed_models: values.model_allowlist.clone(), ..Settings::default() };
        let refusal = |model: Option<&str>| settings.check_model(model?).err();
        let origin = self.config.source("agent.model").unwrap_or_default();
        let mut texts = Vec::from_iter(
            refusal(values.agent.model.as_ref().map(|it| it.0.as_str()))
                .map(|it| format!("{origin}: {it}")),
        );
        for command in self.commands() {
            let Some(template) = command.template() else { continue };
            let Some(file) = &template.foreign_file else { continue };
            let text = scope.read(&scope.project.join(file)).unwrap_or_default();
            if let Some(error) = refusal(template.model.as_deref()) {
                texts.push(format!("{file}:{}: {error}", line_with(&text, "model")));
            }
            let may_run = template.allows_shell || values.commands.allow_shell;
            if !may_run && !template.shell_commands().is_empty() {
                let line = line_with(&text, "!`");
                texts.push(format!(
                    "{file}:{line}: it has a shell command, and commands.allow_shell is off"
                ));
            }
        }
        texts
    }
}

/// The top, and each folder under it in which a launch would read more. All are paths from the top.
fn folders_with_a_setup(top: &Path) -> Vec<PathBuf> {
    let mut folders = vec![PathBuf::new()];
    for entry in files::walk_as_shared(top).build().flatten() {
        let mut names = PROJECT_FOLDERS.iter().chain(PROJECT_FILES).chain([&SERVERS_FILE]);
        if names.any(|name| entry.file_name() == *name)
            && let Some(holder) = entry.path().parent()
            // A repository inside this one is a project of its own.
            && !holder.ancestors().take_while(|it| *it != top).any(|it| it.join(".git").exists())
            && let Ok(folder) = holder.strip_prefix(top)
            && !folders.iter().any(|known| known == folder)
        {
            folders.push(folder.to_owned());
        }
    }
    folders
}
