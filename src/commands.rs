//! `praisonai command …` and `praisonai background …`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use praisonai_frontends::view::inspect;
use praisonai_runtime::{Clock, SystemClock};
use praisonai_state::words::{counted, excerpt};
use serde_json::json;

use crate::console;
use crate::setup::Setup;

#[derive(clap::Subcommand)]
pub enum Action {
    /// List your commands and skills
    List {
        /// Also the built-in ones, and the prompts of MCP servers
        #[arg(short, long)]
        all: bool,
        /// With whole descriptions
        #[arg(short, long)]
        verbose: bool,
    },
    /// Print a command's template
    Show { name: String },
    /// Add a pack: a folder or git repository with `commands/` or `skills/`
    Install { source: String },
    /// Remove a pack
    Uninstall { name: String },
}

#[derive(clap::Subcommand)]
pub enum Background {
    /// List the background tasks of this project's latest sessions
    List {
        /// Only those that are running, completed, failed or cancelled
        #[arg(long)]
        status: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

pub fn run(action: Action, setup: &Setup<'_>) -> anyhow::Result<ExitCode> {
    let (effects, packs) = (setup.effects()?, setup.environment.home()?.join("packs"));
    let (extensions, workspace) = (&effects.extensions, &effects.workspace);
    let text = match action {
        Action::List { all, verbose } => {
            let own = crate::setup::block_on(async {
                all.then(|| extensions.mcp.start());
                extensions.mcp.settle().await;
                (extensions.commands(workspace), extensions.mcp.stop()).0
            })?;
            let builtin =
                praisonai_runtime::builtin_commands().filter(|_| all).map(|(name, summary)| {
                    vec![name.to_owned(), "built-in".to_owned(), summary.to_owned()]
                });
            let rows = own.into_iter().map(|custom| {
                vec![
                    custom.name,
                    custom.source,
                    excerpt(&custom.description, if verbose { 1024 } else { 70 }),
                ]
            });
            inspect::table(&["Name", "Source", "Description"], builtin.chain(rows))
        }
        Action::Show { name } => {
            let found = extensions
                .commands(workspace)
                .into_iter()
                .find(|custom| custom.name == name.trim_start_matches('/'));
            found
                .with_context(|| format!("Command '{name}' not found"))?
                .template()
                .unwrap_or_default()
                .to_owned()
        }
        Action::Install { source } => install(&source, &packs)?,
        Action::Uninstall { name } => {
            ensure!(
                Path::new(&name).file_name() == Some(name.as_ref()) && packs.join(&name).is_dir(),
                "There is no pack {name}"
            );
            std::fs::remove_dir_all(packs.join(&name))?;
            format!("Removed {name}")
        }
    };
    extensions.take_problems().iter().for_each(|problem| console::note(problem));
    console::say(&text)?;
    Ok(ExitCode::SUCCESS)
}

/// Only `commands/` and `skills/` are taken, and no link.
fn install(source: &str, packs: &Path) -> anyhow::Result<String> {
    let (clone, local) = (
        tempfile::tempdir()?,
        Path::new(source).canonicalize().ok().filter(|folder| !folder.join("HEAD").is_file()),
    );
    if local.is_none() {
        let cloned = std::process::Command::new("git")
            .args(["-c", "protocol.ext.allow=never", "clone", "--quiet", "--depth=1", "--", source])
            .arg(clone.path())
            .output()
            .context("git did not start")?;
        ensure!(
            cloned.status.success(),
            "{source} is no folder, and git cannot clone it: {}",
            String::from_utf8_lossy(&cloned.stderr).trim()
        );
    }
    let name = local
        .as_deref()
        .unwrap_or(source.trim_end_matches(".git").as_ref())
        .file_name()
        .context("The pack has no name")?
        .to_owned();
    let (from, to) = (local.unwrap_or(clone.path().to_owned()), packs.join(&name));
    ensure!(
        !to.exists(),
        "The pack {0} is installed. To replace it, first run: praisonai command uninstall {0}",
        name.display()
    );
    let parts = ["commands", "skills"]
        .map(|part| from.join(part))
        .into_iter()
        .filter(|part| part.is_dir() && !part.is_symlink());
    let files: Vec<_> = parts
        .flat_map(walkdir::WalkDir::new)
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .collect();
    ensure!(!files.is_empty(), "{source} has no files under commands/ or skills/");
    for file in &files {
        let target = to.join(file.path().strip_prefix(&from)?);
        praisonai_workspace::write_private(&target, b"")?;
        std::fs::copy(file.path(), target)?;
    }
    Ok(format!("Installed {} ({})", name.display(), counted(files.len(), "file")))
}

pub fn background(
    Background::List { status, json }: Background,
    setup: &Setup<'_>,
) -> anyhow::Result<ExitCode> {
    let (effects, now, mut rows) = (setup.effects()?, SystemClock.now(), Vec::new());
    for session in effects.store.list(Some(&effects.project()?), 20)?.sessions {
        let ui = effects.store.read(&session.session_id)?.state()?.ui;
        for mut task in ui.tasks().cloned() {
            // Its process has died, and has taken the task with it.
            if task.ended_at.is_none() && !effects.store.has_owner(&session.session_id) {
                task.state = praisonai_state::ui::RunState::Failed;
            }
            let row = json!({"id": task.id, "name": task.input.text, "status": task.task_status(), "session_id": session.session_id});
            rows.extend(
                status
                    .as_ref()
                    .is_none_or(|status| status == task.task_status())
                    .then(|| (task.task_line(now), row)),
            );
        }
    }
    let (lines, rows): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    if json {
        console::say_json(&rows)
    } else {
        console::say(&if lines.is_empty() {
            "No background tasks".to_owned()
        } else {
            lines.join("\n")
        })
    }?;
    Ok(ExitCode::SUCCESS)
}
