//! The list of kept commands: a file `ID.json` for each, which its host keeps locked, beside `ID.log`.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use praisonai_state::ui::TaskStatus;
use serde::{Deserialize, Serialize};

use super::{HOST_PATIENCE, Keeping};
use crate::create_private_dir;
use crate::platform::ProcessGroup;

/// A command that has ended by itself is listed for this long, so that its log can be read.
const KEPT_AFTER_END: Duration = Duration::from_secs(7 * 86_400);

/// The kept commands of a home, as seen from one project.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeptCommands {
    folder: PathBuf,
    project_id: String,
}

/// One entry of the list.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeptCommand {
    /// The id of the task that it was.
    pub id: String,
    /// The session that started it.
    pub session_id: String,
    /// The command.
    pub name: String,
    /// The project in which it was started.
    pub project_id: String,
    /// When it began.
    pub started_at: SystemTime,
    /// The status with which it has ended by itself, and when.
    pub ended: Option<(u8, SystemTime)>,
    /// Whether its host is alive.
    #[serde(skip)]
    pub is_running: bool,
    host: u32,
}

/// A host's own entry.
pub(super) struct Entry {
    registry: KeptCommands,
    command: KeptCommand,
    locked: File,
}

impl KeptCommands {
    /// Those whose entries are in this home.
    pub fn in_home(home: &Path, project_id: &str) -> Self {
        Self { folder: home.join("background"), project_id: project_id.to_owned() }
    }

    /// Those of every project, the oldest first.
    pub fn all(&self) -> Vec<KeptCommand> {
        let mut commands = Vec::new();
        for path in
            fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path())
        {
            if path.extension().is_none_or(|extension| extension != "json") {
                continue;
            }
            match read(&path) {
                Ok(command) if command.is_forgotten() => self.remove(&command.id),
                Ok(command) => commands.push(command),
                Err(error) => tracing::debug!(?path, %error, "a kept command is not listed"),
            }
        }
        commands.sort_by_key(|command| command.started_at);
        commands
    }

    /// The project's command with exactly this id.
    pub fn find(&self, id: &str) -> Option<KeptCommand> {
        self.all()
            .into_iter()
            .find(|command| command.id == id && command.project_id == self.project_id)
    }

    /// The file that holds a command's output.
    pub fn log_of(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.log"))
    }

    /// Stops a command with all that it has started, waits for that, and removes it from the list.
    pub fn stop(&self, command: &KeptCommand) {
        // For as long as the lock is held, the number is the host's and no other process's.
        let is_running = || read(&self.entry_of(&command.id)).is_ok_and(|now| now.is_running);
        let host = ProcessGroup::of(command.host);
        if is_running() {
            host.terminate();
        }
        let asked_at = Instant::now();
        while is_running() {
            if asked_at.elapsed() > HOST_PATIENCE {
                host.kill();
                break;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        self.remove(&command.id);
    }

    pub(super) fn has(&self, id: &str) -> bool {
        self.entry_of(id).exists()
    }

    /// Enters this process as the host of a command. Nobody sees the entry before it is locked.
    pub(super) fn enter(&self, keeping: &Keeping) -> io::Result<Entry> {
        create_private_dir(&self.folder)?;
        let command = KeptCommand {
            id: keeping.id.clone(),
            session_id: keeping.session_id.clone(),
            name: keeping.name.clone(),
            project_id: self.project_id.clone(),
            started_at: SystemTime::now(),
            ended: None,
            is_running: true,
            host: std::process::id(),
        };
        let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
        draft.as_file().lock()?;
        draft.write_all(&serde_json::to_vec(&command)?)?;
        let locked = draft.persist(self.entry_of(&command.id))?;
        Ok(Entry { registry: self.clone(), command, locked })
    }

    fn entry_of(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.json"))
    }

    fn remove(&self, id: &str) {
        for extension in ["json", "log", "old"] {
            // Not each of them need exist.
            fs::remove_file(self.entry_of(id).with_extension(extension)).ok();
        }
    }
}

impl KeptCommand {
    /// How far it has come. One whose host was killed has failed.
    pub fn status(&self) -> TaskStatus {
        match self.ended {
            None if self.is_running => TaskStatus::Running,
            Some((0, _)) => TaskStatus::Completed,
            _ => TaskStatus::Failed,
        }
    }

    fn is_forgotten(&self) -> bool {
        let last_known = self.ended.map_or(self.started_at, |(_, time)| time);
        !self.is_running && last_known.elapsed().is_ok_and(|age| age > KEPT_AFTER_END)
    }
}

impl Entry {
    /// Notes the status with which the command ended. One that was stopped has none, and is removed.
    pub(super) fn close(mut self, status: Option<u8>) -> io::Result<()> {
        let Some(status) = status else {
            self.registry.remove(&self.command.id);
            return Ok(());
        };
        self.command.ended = Some((status, SystemTime::now()));
        // The new text is the longer one, so nothing of the old is left.
        self.locked.rewind()?;
        self.locked.write_all(&serde_json::to_vec(&self.command)?)
    }
}

fn read(path: &Path) -> io::Result<KeptCommand> {
    let file = File::open(path)?;
    let is_running = file.try_lock_shared().is_err();
    Ok(KeptCommand { is_running, ..serde_json::from_slice(&fs::read(path)?)? })
}
