//! Packs: plugins, or folders of commands and skills, that are copied into the home.

mod marketplace;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use praisonai_state::UnknownName;
use praisonai_tools::mcp;
use praisonai_workspace::write_private;
use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::foreign::plugins::{MANIFEST, Plugin, Programs};
use crate::scope::Scope;
use crate::{ConfigError, Environment};

/// A folder with any of these is a plugin.
const PLUGIN_MARKS: [&str; 4] = [MANIFEST, "hooks/hooks.json", "agents", ".mcp.json"];

/// Why a pack cannot be installed or removed.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its fields are")]
pub enum PackError {
    #[error(transparent)]
    Home(#[from] ConfigError),
    #[error("The pack has no name")]
    Unnamed,
    #[error(
        "The pack {name} is installed. To replace it, first run: praisonai command uninstall {name}"
    )]
    AlreadyInstalled { name: String },
    #[error("There is no pack {name}")]
    NotInstalled { name: String },
    #[error("{location} has no files under commands/ or skills/")]
    Empty { location: String },
    #[error("The marketplace cannot be read: {reason}")]
    Marketplace { reason: String },
    #[error(
        "The source of the plugin {name} {reason}. Name the plugins that you want after the marketplace"
    )]
    Source { name: String, reason: &'static str },
    #[error(transparent)]
    Unlisted(#[from] UnknownName),
    #[error("git did not start: {0}")]
    NoGit(#[source] io::Error),
    #[error("{location} is no folder, and git cannot clone it: {stderr}")]
    Clone { location: String, stderr: String },
    #[error("Cannot copy {}: {source}", path.display())]
    Copy { path: PathBuf, source: io::Error },
    #[error("Cannot change the packs in {}: {source}", folder.display())]
    Write { folder: PathBuf, source: io::Error },
}

/// Packs that have been fetched, and count only once they are [installed](Self::install).
pub struct Fetched {
    /// One, or those that were chosen of a marketplace's.
    pub packs: Vec<Pack>,
    into: PathBuf,
    /// It is beside their place, so that each appears whole or not at all.
    scratch: TempDir,
}

/// One pack or plugin.
#[derive(Debug)]
pub struct Pack {
    /// Its name, which is that in its marketplace, or else that of its folder or repository.
    pub name: String,
    /// How many files it has.
    pub files: usize,
    /// The links that were left out, because they could lead to any of the user's files.
    pub skipped_links: Vec<PathBuf>,
    /// Each hook, server and program that it would run, outside the sandbox.
    pub programs: Vec<String>,
    /// What of it will not work here.
    pub problems: Vec<String>,
}

/// Where the home keeps its packs.
pub(crate) fn folder(home: &Path) -> PathBuf {
    home.join("packs")
}

/// Fetches the pack, the plugin or the marketplace in a folder or a git repository. Of a marketplace it
/// takes the `chosen` plugins, or all.
pub fn fetch(
    location: &str,
    chosen: &[String],
    environment: &Environment,
) -> Result<Fetched, PackError> {
    let home = environment.home()?;
    let into = folder(&home);
    let cannot_write = |source| PackError::Write { folder: into.clone(), source };
    praisonai_workspace::create_private_dir(&into).map_err(cannot_write)?;
    let scratch = tempfile::tempdir_in(&home).map_err(cannot_write)?;
    let is_bare_repository = |folder: &Path| folder.join("HEAD").is_file();
    let local =
        Path::new(location).canonicalize().ok().filter(|folder| !is_bare_repository(folder));
    let named = local.as_deref().unwrap_or(location.trim_end_matches(".git").as_ref());
    let name = named.file_name().ok_or(PackError::Unnamed)?.display().to_string();
    let original = match local {
        Some(folder) => folder,
        None => clone(location, None, scratch.path().join("cloned"), environment)?,
    };

    let mut fetched = Fetched { packs: Vec::new(), into, scratch };
    let Some(entries) = marketplace::entries(&original)? else {
        fetched.add(&name, &original, None)?;
        return Ok(fetched);
    };
    let names: Vec<_> =
        entries.iter().map(|entry| entry["name"].as_str().unwrap_or_default()).collect();
    if let Some(unknown) = chosen.iter().find(|wanted| !names.contains(&wanted.as_str())) {
        return Err(UnknownName::new("plugin", unknown, names).into());
    }
    for (index, (name, entry)) in names.iter().zip(&entries).enumerate() {
        if chosen.is_empty() || chosen.iter().any(|wanted| wanted == name) {
            let into = fetched.scratch.path().join(format!("cloned{index}"));
            fetched.add(
                name,
                &marketplace::fetch(entry, &original, into, environment)?,
                Some(entry),
            )?;
        }
    }
    Ok(fetched)
}

impl Fetched {
    /// Moves the packs into the home.
    pub fn install(&self) -> Result<(), PackError> {
        for Pack { name, .. } in &self.packs {
            fs::rename(self.copy_of(name), self.into.join(name))
                .map_err(|source| PackError::Write { folder: self.into.clone(), source })?;
        }
        Ok(())
    }

    fn copy_of(&self, name: &str) -> PathBuf {
        self.scratch.path().join("copied").join(name)
    }

    /// `entry` is what its marketplace says of it.
    fn add(&mut self, name: &str, original: &Path, entry: Option<&Value>) -> Result<(), PackError> {
        if Path::new(name).file_name() != Some(name.as_ref()) {
            return Err(PackError::Unnamed);
        }
        let name = name.to_owned();
        if self.into.join(&name).exists() || self.copy_of(&name).exists() {
            return Err(PackError::AlreadyInstalled { name });
        }
        let copy = self.copy_of(&name);
        let mut pack = Pack {
            name,
            files: 0,
            skipped_links: Vec::new(),
            programs: Vec::new(),
            problems: Vec::new(),
        };
        // A plugin's hooks and servers may need any of its files.
        let is_plugin =
            entry.is_some() || PLUGIN_MARKS.iter().any(|mark| original.join(mark).exists());
        for part in if is_plugin { &[""][..] } else { &["commands", "skills"] } {
            copy_part(original, part, &copy, &mut pack)?;
        }
        if pack.files == 0 {
            return Err(PackError::Empty {
                location: original.file_name().unwrap_or_default().display().to_string(),
            });
        }
        let manifest = copy.join(MANIFEST);
        if let Some(entry) = entry.filter(|_| !manifest.exists()) {
            write_private(&manifest, entry.to_string().as_bytes())
                .map_err(|source| PackError::Copy { path: manifest, source })?;
        }
        pack.inspect(&copy)?;
        self.packs.push(pack);
        Ok(())
    }
}

impl Pack {
    fn inspect(&mut self, copy: &Path) -> Result<(), ConfigError> {
        let (scope, mut problems) = (Scope::alone(copy)?, Vec::new());
        let plugin =
            Plugin::open(&self.name, copy.to_owned(), copy.join("data"), &scope, &mut problems);
        let Programs { hooks, servers } = plugin.programs(&scope, &mut problems);
        let mut lines: Vec<_> =
            hooks.iter().map(|hook| format!("at {}: {}", hook.event, hook.written())).collect();
        for server in servers {
            let words = mcp::command_words(&server.value).join(" ");
            let variables = server.value["env"].as_object().into_iter().flatten();
            let own = variables.filter(|(name, _)| !name.starts_with("CLAUDE_PLUGIN_"));
            let own: String = own.map(|(name, value)| format!("{name}={value} ")).collect();
            let headers = server
                .value
                .get("headers")
                .map(|headers| format!(" with {headers}"))
                .unwrap_or_default();
            lines.push(format!(
                "as an MCP server: {own}{}{headers}",
                server.value["url"].as_str().unwrap_or(&words)
            ));
        }
        for program in copy.join("bin").read_dir().into_iter().flatten().flatten() {
            lines.push(format!("on the PATH of commands: {}", program.file_name().display()));
        }
        let relative = |text: &str| text.replace(&*copy.to_string_lossy(), &self.name);
        self.programs = lines.iter().map(|line| relative(line)).collect();
        self.problems = problems.iter().map(|problem| relative(&problem.text)).collect();
        Ok(())
    }
}

/// Removes a pack from the home.
pub fn uninstall(name: &str, environment: &Environment) -> Result<(), PackError> {
    let packs = folder(&environment.home()?);
    let is_plain_name = Path::new(name).file_name() == Some(name.as_ref());
    if !is_plain_name || !packs.join(name).is_dir() {
        return Err(PackError::NotInstalled { name: name.to_owned() });
    }
    fs::remove_dir_all(packs.join(name))
        .map_err(|source| PackError::Write { folder: packs, source })
}

/// `revision` is a branch, a tag or a commit.
fn clone(
    location: &str,
    revision: Option<&str>,
    into: PathBuf,
    environment: &Environment,
) -> Result<PathBuf, PackError> {
    let target = into.to_string_lossy();
    let mut steps = vec![vec!["clone", "--quiet", "--depth=1", "--", location, &target]];
    if let Some(revision) = revision {
        steps.push(vec!["-C", &target, "fetch", "--quiet", "--depth=1", "--", "origin", revision]);
        steps.push(vec!["-C", &target, "checkout", "--quiet", "FETCH_HEAD"]);
    }
    for arguments in steps {
        let mut git = Command::new("git");
        git.env_clear().envs(environment.variables()).args(["-c", "protocol.ext.allow=never"]);
        let output = git.args(arguments).output().map_err(PackError::NoGit)?;
        if !output.status.success() {
            let stderr = String::from_utf8_lossy(&output.stderr).trim().to_owned();
            return Err(PackError::Clone { location: location.to_owned(), stderr });
        }
    }
    Ok(into)
}

/// Copies one folder of a pack, if the pack has it.
fn copy_part(from: &Path, part: &str, to: &Path, installed: &mut Pack) -> Result<(), PackError> {
    let top = from.join(part);
    if top.symlink_metadata().is_err() {
        return Ok(());
    }
    for entry in WalkDir::new(&top)
        .follow_root_links(false)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git")
    {
        let entry = entry.map_err(|error| {
            let path = error.path().unwrap_or(&top).to_owned();
            PackError::Copy { path, source: error.into() }
        })?;
        let cannot_copy = |source| PackError::Copy { path: entry.path().to_owned(), source };
        let relative = entry.path().strip_prefix(from).unwrap_or(Path::new(part));
        if entry.file_type().is_dir() {
            fs::create_dir_all(to.join(relative)).map_err(cannot_copy)?;
        } else if entry.file_type().is_file() {
            fs::create_dir_all(to).map_err(cannot_copy)?;
            fs::copy(entry.path(), to.join(relative)).map_err(cannot_copy)?;
            installed.files += 1;
        } else {
            installed.skipped_links.push(relative.to_owned());
        }
    }
    Ok(())
}
