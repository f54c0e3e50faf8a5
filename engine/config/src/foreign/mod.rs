//! What the user has set up for Claude Code and Codex: permissions, variables, hooks, plugins and
//! MCP servers. None of their files is ever written.
//!
//! [`Foreign::read`] finds the files. What a project's files would grant joins the settings that need
//! trust, and [`Foreign::adopt`] then takes what may count. Restrictions count without trust.

mod flags;
pub(crate) mod hooks;
pub(crate) mod plugins;
mod rules;
mod servers;
mod settings;
mod source;

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use praisonai_runtime::Hook;
use serde_json::Value;

use self::hooks::HookFile;
use self::plugins::Plugin;
use self::rules::Anchors;
use self::source::{Level, Source, fields};
use crate::layers::WrittenRule;
use crate::scope::Scope;
use crate::{Entry, Environment, Problem};

/// Other agents' files, as they were read.
#[derive(Default)]
pub(crate) struct Foreign {
    /// A later one wins.
    sources: Vec<Source>,
    problems: Vec<Problem>,
}

/// What counts of them, and of our own hooks and packs.
#[derive(Default)]
pub(crate) struct Adopted {
    pub(crate) rules: Vec<WrittenRule>,
    pub(crate) hooks: Vec<Hook>,
    /// Each variable, with its value and its place.
    pub(crate) variables: BTreeMap<String, (String, String)>,
    /// Settings of ours, over which our own files win.
    pub(crate) entries: Vec<Entry>,
    /// The servers that the user has turned off there.
    pub(crate) disabled_servers: Vec<String>,
    /// More folders that commands may write to.
    pub(crate) folders: Vec<PathBuf>,
    pub(crate) plugins: Vec<Plugin>,
    /// The place of a setting that forbids `bypass`.
    pub(crate) forbids_bypass: Option<String>,
    pub(crate) problems: Vec<Problem>,
}

impl Foreign {
    pub(crate) fn read(environment: &Environment, scope: &Scope) -> Self {
        let mut foreign = Self::default();
        let homes = [environment.claude_home(), environment.codex_home()];
        foreign.add_folders(homes.clone(), Level::User, scope);
        for level in scope.levels().into_iter().filter(|_| !scope.ignores_config) {
            // When the workspace is the user's home, these folders are the user's own.
            let of_project =
                |name| Some(level.join(name)).filter(|it| !homes.contains(&Some(it.clone())));
            foreign.add_folders(
                [of_project(".claude"), of_project(".codex")],
                Level::Project,
                scope,
            );
        }
        if let Some(folder) = environment.claude_system_folder() {
            let parts =
                folder.join("managed-settings.d").read_dir().into_iter().flatten().flatten();
            let mut files: Vec<_> = parts.map(|part| part.path()).collect();
            files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
            files.sort_unstable();
            for file in [folder.join("managed-settings.json")].iter().chain(&files) {
                let source = Source::read(file, Level::Managed, scope, &mut foreign.problems);
                foreign.sources.extend(source.map(|mut source| {
                    source.anchor.clone_from(&scope.project);
                    source
                }));
            }
        }
        foreign
    }

    fn add_folders(&mut self, [claude, codex]: [Option<PathBuf>; 2], level: Level, scope: &Scope) {
        for (folder, is_codex, names) in [
            (claude, false, ["settings.json", "settings.local.json"]),
            (codex, true, ["config.toml", "hooks.json"]),
        ] {
            let Some(folder) = folder.filter(|folder| scope.has(folder)) else { continue };
            for name in names {
                let Some(mut source) =
                    Source::read(&folder.join(name), level, scope, &mut self.problems)
                else {
                    continue;
                };
                source.is_codex = is_codex;
                if level == Level::Project {
                    source.anchor = folder.parent().unwrap_or(&folder).to_owned();
                }
                self.sources.push(source);
            }
        }
    }

    /// What the project's files would grant, as settings to be trusted.
    pub(crate) fn grants(&self, scope: &Scope) -> Vec<Entry> {
        let mut entries = Vec::new();
        for source in self.sources.iter().filter(|source| source.level == Level::Project) {
            for (key, value) in settings::grants(source) {
                let path = vec![name_of_grant(key, source, scope)];
                entries.push(Entry { path, value, source: source.place_of(key) });
            }
        }
        entries
    }

    pub(crate) fn adopt(
        mut self,
        is_trusted: &dyn Fn(&str) -> bool,
        environment: &Environment,
        scope: &Scope,
    ) -> Adopted {
        for source in self.sources.iter_mut().filter(|source| source.level == Level::Project) {
            settings::withhold_grants(source, &|key, source| {
                is_trusted(&name_of_grant(key, source, scope))
            });
        }
        let mut adopted = Adopted { problems: self.problems, ..Adopted::default() };
        if let Some(file) = environment.claude_state_file() {
            (adopted.entries, adopted.disabled_servers) =
                servers::of_claude(&file, scope, &mut adopted.problems);
        }
        let is_managed = |key: &str| {
            self.sources
                .iter()
                .any(|source| source.level == Level::Managed && source.value[key] == true)
        };
        let last_word =
            self.sources.iter().rev().find_map(|source| source.value["disableAllHooks"].as_bool());
        let only_managed_hooks = is_managed("allowManagedHooksOnly") || last_word == Some(true);
        for source in &self.sources {
            let is_own = source.level != Level::Managed;
            if source.is_codex {
                adopted.entries.extend(servers::of_codex(source));
            } else {
                let may_grant = !(is_own && is_managed("allowManagedPermissionRulesOnly"));
                settings::adopt(source, may_grant, environment, scope, &mut adopted);
            }
            if source.is_codex || !(is_managed("disableAllHooks") || (is_own && only_managed_hooks))
            {
                adopted.add_hooks_of(source, scope);
            }
        }
        for plugin in enabled_plugins(&self.sources, environment, scope, &mut adopted.problems) {
            adopted.add_plugin(plugin, !only_managed_hooks, scope);
        }
        adopted
    }
}

/// The key under which the user is asked to trust a part of a project's file.
fn name_of_grant(key: &str, source: &Source, scope: &Scope) -> String {
    let file = Path::new(&source.name);
    format!("{key} in {}", file.strip_prefix(scope.show(&scope.project)).unwrap_or(file).display())
}

/// Whether a setting to be trusted is a part of another agent's file.
pub(crate) fn is_grant(entry: &Entry) -> bool {
    entry.section().split_once(" in ").is_some_and(|(key, _)| settings::GRANTS.contains(&key))
}

fn enabled_plugins(
    sources: &[Source],
    environment: &Environment,
    scope: &Scope,
    problems: &mut Vec<Problem>,
) -> Vec<Plugin> {
    let mut enabled = BTreeMap::new();
    for source in sources {
        enabled.extend(fields(&source.value["enabledPlugins"]).map(|(id, on)| (id, (on, source))));
    }
    enabled.retain(|_, (on, _)| **on != false);
    let Some(home) = environment.claude_home().filter(|_| !enabled.is_empty()) else {
        return Vec::new();
    };
    let folder = home.join("plugins");
    let installed =
        Source::read(&folder.join("installed_plugins.json"), Level::User, scope, problems);
    let installed = installed.map(|source| source.value).unwrap_or_default();
    let mut found = Vec::new();
    for (id, (_, source)) in enabled {
        let Some(root) = plugins::locate(id, &folder, &installed, scope) else {
            problems.push(source.broken(id, format!("the plugin {id} is not installed")));
            continue;
        };
        let data =
            folder.join("data").join(id.replace(|c: char| !c.is_alphanumeric() && c != '_', "-"));
        found.push(Plugin::open(id.split('@').next().unwrap_or(id), root, data, scope, problems));
    }
    found
}

impl Adopted {
    /// The environment with the variables of the settings, and with the plugins' programs on its `PATH`.
    pub(crate) fn applied_to(&self, mut environment: Environment) -> Environment {
        if !self.variables.is_empty() {
            environment = environment.with_variables(
                self.variables.iter().map(|(name, (value, _))| (name.into(), value.into())),
            );
        }
        let mut folders: Vec<_> = self
            .plugins
            .iter()
            .map(|plugin| plugin.root.join("bin"))
            .filter(|bin| bin.is_dir())
            .collect();
        if folders.is_empty() {
            return environment;
        }
        folders.splice(..0, env::split_paths(environment.get("PATH").unwrap_or("/usr/bin:/bin")));
        environment.with_variables(env::join_paths(folders).map(|path| ("PATH".into(), path)))
    }

    fn add_hooks_of(&mut self, source: &Source, scope: &Scope) {
        let place_of = |text: &str| source.place_of(text);
        let anchors =
            Anchors { settings: &source.anchor, current: &scope.root, workspace: &scope.root };
        let project =
            if source.level == Level::Project { Some(source.anchor.clone()) } else { None };
        let file = HookFile {
            place_of: &place_of,
            anchors,
            is_codex: source.is_codex,
            project,
            variables: Vec::new(),
        };
        // Codex notes under `state` which hooks it trusts.
        for (event, groups) in fields(&source.value["hooks"]).filter(|(event, _)| *event != "state")
        {
            self.hooks.extend(file.read(event, groups, &mut self.problems));
        }
    }

    /// Adds the hooks of one entry of our own config.
    pub(crate) fn add_own_hooks(&mut self, entry: &Entry, scope: &Scope) {
        let place_of = |_: &str| entry.source.clone();
        let anchors =
            Anchors { settings: &scope.project, current: &scope.root, workspace: &scope.root };
        let file = HookFile {
            place_of: &place_of,
            anchors,
            is_codex: false,
            project: Some(scope.project.clone()),
            variables: Vec::new(),
        };
        let by_event: Vec<(&String, &Value)> = match entry.path.get(1) {
            Some(event) => vec![(event, &entry.value)],
            None => fields(&entry.value).collect(),
        };
        for (event, groups) in by_event {
            self.hooks.extend(file.read(event, groups, &mut self.problems));
        }
    }

    /// Adds what `command install` has put into the home.
    pub(crate) fn add_packs(&mut self, environment: &Environment, scope: &Scope) {
        let Some(home) = environment.optional_home() else { return };
        let packs = crate::packs::folder(&home).read_dir().into_iter().flatten().flatten();
        let mut names: Vec<_> = packs.map(|pack| pack.file_name().display().to_string()).collect();
        names.sort_unstable();
        for name in names {
            let (root, data) =
                (crate::packs::folder(&home).join(&name), home.join("plugin-data").join(&name));
            let mut pack = Plugin::open(&name, root, data, scope, &mut self.problems);
            (pack.name, pack.is_pack) = (name, true);
            self.add_plugin(pack, true, scope);
        }
    }

    fn add_plugin(&mut self, plugin: Plugin, with_hooks: bool, scope: &Scope) {
        let programs = plugin.programs(scope, &mut self.problems);
        self.hooks.extend(programs.hooks.into_iter().filter(|_| with_hooks));
        self.entries.extend(programs.servers);
        self.plugins.push(plugin);
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;

    use super::*;

    #[test]
    fn managed_settings_can_shut_out_the_users_grants_and_hooks_but_not_their_denials() {
        let [system, home, project] = [(); 3].map(|()| tempfile::tempdir().unwrap());
        let hooks = |command| json!({"Stop": [{"hooks": [{"command": command}]}]});
        let managed = json!({
            "allowManagedHooksOnly": true,
            "allowManagedPermissionRulesOnly": true,
            "permissions": {"allow": ["Bash(make)"]},
            "hooks": hooks("theirs"),
        });
        let permissions = json!({"allow": ["Bash(rm *)"], "deny": ["Bash(curl *)"]});
        let own = json!({"permissions": permissions, "hooks": hooks("mine")});
        fs::create_dir(home.path().join(".claude")).unwrap();
        fs::write(home.path().join(".claude/settings.json"), own.to_string()).unwrap();
        fs::write(system.path().join("managed-settings.json"), managed.to_string()).unwrap();
        let mut environment = Environment::from_variables([("HOME", home.path())]);
        environment.claude_system_folder = Some(system.path().to_owned());
        let scope = Scope::alone(project.path()).unwrap();

        let adopted = Foreign::read(&environment, &scope).adopt(&|_| false, &environment, &scope);
        let patterns: Vec<_> = adopted.rules.iter().map(|it| it.rule.pattern.as_str()).collect();
        assert_eq!(patterns, ["command:curl *", "command:make"]);
        assert_eq!(Vec::from_iter(adopted.hooks.iter().map(Hook::written)), ["theirs"]);
    }
}
