//! Plugins: folders that bring commands, skills, agents, hooks and servers.

use std::fs;
use std::path::{Path, PathBuf};

use praisonai_runtime::Hook;
use serde_json::Value;

use super::hooks::HookFile;
use super::rules::Anchors;
use super::servers;
use super::source::{Level, Source, fields, texts};
use crate::scope::Scope;
use crate::{Entry, Problem};

pub(crate) const MANIFEST: &str = ".claude-plugin/plugin.json";

/// One plugin, where it lies.
#[derive(Clone, Debug)]
pub(crate) struct Plugin {
    pub(crate) name: String,
    pub(crate) root: PathBuf,
    /// Whether `command install` has put it there. Its commands then have no prefix.
    pub(crate) is_pack: bool,
    /// Where it may keep data of its own.
    data: PathBuf,
    manifest: Value,
}

/// What a plugin would run.
#[derive(Default)]
pub(crate) struct Programs {
    pub(crate) hooks: Vec<Hook>,
    pub(crate) servers: Vec<Entry>,
}

impl Plugin {
    /// `name` holds unless its manifest has another.
    pub(crate) fn open(
        name: &str,
        root: PathBuf,
        data: PathBuf,
        scope: &Scope,
        problems: &mut Vec<Problem>,
    ) -> Self {
        let manifest = Source::read(&root.join(MANIFEST), Level::User, scope, problems);
        let manifest = manifest.map(|source| source.value).unwrap_or_default();
        let name = manifest["name"].as_str().unwrap_or(name).to_owned();
        if root.join(".lsp.json").exists() || !manifest["lspServers"].is_null() {
            let text = format!("{}: the language servers of a plugin are ignored", root.display());
            problems.push(Problem::unnoticed(text));
        }
        Self { name, root, is_pack: false, data, manifest }
    }

    /// The folders or files of its `commands`, `agents` or `skills`.
    pub(crate) fn places_of(&self, kind: &str) -> Vec<PathBuf> {
        let mut places: Vec<_> =
            texts(&self.manifest[kind]).iter().map(|path| self.inside(path)).collect();
        if places.is_empty() || kind == "skills" {
            places.insert(0, self.root.join(kind));
        }
        places.dedup();
        places
    }

    /// A text with the plugin's folders written out.
    pub(crate) fn fill_in(&self, text: &str) -> String {
        let fill = |text: String, (name, value): (String, String)| {
            text.replace(&format!("${{{name}}}"), &value)
        };
        self.variables().into_iter().fold(text.to_owned(), fill)
    }

    pub(crate) fn programs(&self, scope: &Scope, problems: &mut Vec<Problem>) -> Programs {
        let mut programs = Programs::default();
        let anchors =
            Anchors { settings: &scope.project, current: &scope.root, workspace: &scope.root };
        for (value, place) in self.parts("hooks", "hooks/hooks.json", scope, problems) {
            let place_of = |_: &str| place.clone();
            let file = HookFile {
                place_of: &place_of,
                anchors,
                is_codex: false,
                project: None,
                variables: self.variables(),
            };
            for (event, groups) in fields(&value).filter(|(key, _)| *key != "description") {
                programs.hooks.extend(file.read(event, groups, problems));
            }
        }
        for (value, place) in self.parts("mcpServers", ".mcp.json", scope, problems) {
            for (name, settings) in fields(&value) {
                let mut settings = settings.clone();
                self.fill_in_all(&mut settings);
                if settings["command"].is_string()
                    && (settings["env"].is_null() || settings["env"].is_object())
                {
                    for (variable, folder) in self.variables() {
                        settings["env"][variable] = folder.into();
                    }
                }
                let name = format!("plugin_{}_{name}", self.name);
                programs.servers.push(servers::entry(&name, settings, place.clone()));
            }
        }
        programs
    }

    /// What the usual file and the manifest have under `key`, each with its place.
    fn parts(
        &self,
        key: &str,
        usual: &str,
        scope: &Scope,
        problems: &mut Vec<Problem>,
    ) -> Vec<(Value, String)> {
        let inner = |value: &Value| value.get(key).unwrap_or(value).clone();
        let mut files = vec![self.root.join(usual)];
        files.extend(texts(&self.manifest[key]).iter().map(|path| self.inside(path)));
        files.dedup();
        let mut parts = Vec::new();
        for source in
            files.iter().filter_map(|file| Source::read(file, Level::User, scope, problems))
        {
            parts.push((inner(&source.value), format!("{}:1", source.name)));
        }
        if self.manifest[key].is_object() {
            parts.push((
                inner(&self.manifest[key]),
                format!("{}:1", self.root.join(MANIFEST).display()),
            ));
        }
        parts
    }

    /// A path in its manifest, which cannot lead out of it.
    fn inside(&self, written: &str) -> PathBuf {
        let names = written
            .split('/')
            .filter(|name| !matches!(*name, "" | "." | ".." | "${CLAUDE_PLUGIN_ROOT}"));
        names.fold(self.root.clone(), |path, name| path.join(name))
    }

    fn variables(&self) -> Vec<(String, String)> {
        let folders = [("CLAUDE_PLUGIN_ROOT", &self.root), ("CLAUDE_PLUGIN_DATA", &self.data)];
        folders.map(|(name, folder)| (name.to_owned(), folder.display().to_string())).into()
    }

    fn fill_in_all(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.fill_in(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.fill_in_all(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.fill_in_all(field)),
            _ => {}
        }
    }
}

/// Where Claude Code has the plugin `NAME@MARKETPLACE`. `installed` is its list of them.
pub(super) fn locate(id: &str, folder: &Path, installed: &Value, scope: &Scope) -> Option<PathBuf> {
    let listed = &installed["plugins"][id];
    let copies = listed.as_array().map_or(std::slice::from_ref(listed), Vec::as_slice);
    let is_for_here = |copy: &&Value| {
        copy["projectPath"].as_str().is_some_and(|path| scope.root.starts_with(path))
    };
    let copy = copies.iter().find(is_for_here).or(copies.first());
    if let Some(path) = copy.and_then(|copy| copy["installPath"].as_str()).map(Path::new)
        && path.is_dir()
    {
        return Some(path.to_owned());
    }
    let (name, marketplace) = id.split_once('@').filter(|_| !id.contains('/'))?;
    let cached = folder.join("cache").join(marketplace).join(name);
    if [".claude-plugin", "commands", "skills", "agents", "hooks"]
        .iter()
        .any(|part| cached.join(part).is_dir())
    {
        return Some(cached);
    }
    let versions = fs::read_dir(cached).ok()?.flatten().filter(|version| version.path().is_dir());
    let newest =
        versions.max_by_key(|version| version.metadata().and_then(|it| it.modified()).ok())?;
    Some(newest.path())
}
