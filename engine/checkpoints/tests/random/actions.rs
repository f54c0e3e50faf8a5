//! Random changes to a workspace. None of them follows a symbolic link.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use fastrand::Rng;

use crate::model::is_unscanned;
use crate::picture::{self, Node, Picture, is_folder, set_mode};
use crate::world::{OUTSIDE, World};

const NAMES: &[&[u8]] = &[b"a", b"a.txt", b"b", b"c", b"-d e", "é\n\"".as_bytes()];
/// macOS refuses such a name.
const NOT_UTF8: &[u8] = if cfg!(target_os = "linux") { b"f\xff" } else { b"f" };
/// Names that ignore rules match, or that are never scanned. Half of the trees have them.
const SPECIAL_NAMES: &[&str] = &[".gitignore", ".ignore", "x.log", "build", "node_modules", ".git"];
const IGNORE_RULES: &[&str] = &["*.log\n", "build/\n", "*.log\nbuild\n", "!x.log\n"];
const LINK_TARGETS: &[&[u8]] = &[b"a", b"b", b".", b"../outside", b"../outside/0", b"none\xff"];
const FILE_MODES: &[u32] = &[0o644, 0o755, 0o600, 0o444];
const FOLDER_MODES: &[u32] = &[0o755, 0o700, 0o555, 0o500];
/// Modes that keep the owner from reading. A quarter of the trees have them.
const CLOSED_MODES: &[u32] = &[0o000, 0o300, 0o600];

#[derive(Debug)]
pub enum Action {
    Write(PathBuf, String),
    Append(PathBuf, String),
    /// Writes a new file and renames it into place, as editors do.
    Save(PathBuf, String),
    Delete(PathBuf),
    Rename(PathBuf, PathBuf),
    Chmod(PathBuf, u32),
    /// These replace whatever is at the first path.
    Symlink(PathBuf, PathBuf),
    HardLink(PathBuf, PathBuf),
    Folder(PathBuf),
    Repository(PathBuf, String),
}

/// Actions, and the text of a command that does the same.
pub struct Script {
    pub text: String,
    pub actions: [Action; 2],
}

pub struct Generator {
    pub random: Rng,
    /// Whether only a [`Script`] may make a hard link in a folder that is not scanned. A watcher has
    /// no event for that.
    pub links_in_sight: bool,
    marks: u32,
    special_names: bool,
    closed_modes: bool,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        Self {
            special_names: random.bool(),
            closed_modes: random.u8(..4) == 0,
            links_in_sight: false,
            marks: 0,
            random,
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    /// A line that has never been written before. A few make their file binary.
    fn mark(&mut self) -> String {
        self.marks += 1;
        let binary = if self.random.u8(..20) == 0 { "\0" } else { "" };
        format!("#{}{binary}\n", self.marks)
    }

    pub fn text(&mut self, path: &Path) -> String {
        let mut text: String = (0..self.random.u8(..6)).map(|_| self.mark()).collect();
        if path.ends_with(".gitignore") || path.ends_with(".ignore") {
            text += self.pick(IGNORE_RULES);
        }
        text
    }

    /// What a file is to hold: mostly its old text with one line replaced.
    pub fn next_text(&mut self, picture: &Picture, path: &Path) -> String {
        match picture.get(path) {
            Some(Node::File { text, .. }) if !text.is_empty() && self.random.u8(..4) > 0 => {
                let mut lines: Vec<String> = text.split_inclusive('\n').map(Into::into).collect();
                let index = self.random.usize(..lines.len());
                lines[index] = self.mark();
                lines.concat()
            }
            _ => self.text(path),
        }
    }

    fn name(&mut self) -> &'static OsStr {
        match self.random.u8(..12) {
            0..4 if self.special_names => OsStr::new(self.pick(SPECIAL_NAMES)),
            4 => OsStr::from_bytes(NOT_UTF8),
            _ => OsStr::from_bytes(self.pick(NAMES)),
        }
    }

    fn existing(&mut self, picture: &Picture, wanted: fn(&Path, &Node) -> bool) -> Option<PathBuf> {
        let paths: Vec<_> = picture.iter().filter(|(path, node)| wanted(path, node)).collect();
        self.random.choice(paths).map(|(path, _)| path.clone())
    }

    /// A path in some folder of the workspace. There may be something there already.
    fn place(&mut self, picture: &Picture) -> PathBuf {
        let mut folder = None;
        if self.random.u8(..3) > 0 {
            folder = self.existing(picture, |_, node| is_folder(Some(node)));
        }
        folder.unwrap_or_default().join(self.name())
    }

    fn entry(&mut self, picture: &Picture) -> PathBuf {
        self.existing(picture, |path, _| !path.starts_with(OUTSIDE)).unwrap_or("a".into())
    }

    /// A file of the workspace, or a path where there is nothing yet.
    pub fn file(&mut self, picture: &Picture) -> Option<PathBuf> {
        let place = self.place(picture);
        if self.random.u8(..3) == 0 && !picture.contains_key(&place) {
            return Some(place);
        }
        self.existing(picture, |path, node| {
            matches!(node, Node::File { .. }) && !path.starts_with(OUTSIDE)
        })
    }

    /// An action that mostly adds something, for making a tree.
    pub fn addition(&mut self, picture: &Picture) -> Action {
        let place = self.place(picture);
        let wants_folder = ["build", "node_modules"].iter().any(|name| place.ends_with(name));
        match self.random.u8(..12) {
            _ if picture.contains_key(&place) => self.chmod(picture, place),
            _ if place.ends_with(".git") => Action::Repository(place, self.mark()),
            _ if wants_folder => Action::Folder(place),
            0..3 => Action::Folder(place),
            3 => self.symlink(place),
            4 | 5 => self.hard_link(picture, place),
            _ => {
                let text = self.text(&place);
                Action::Write(place, text)
            }
        }
    }

    pub fn action(&mut self, picture: &Picture) -> Action {
        let entry = self.entry(picture);
        let Some(file) = self.file(picture) else { return self.addition(picture) };
        match self.random.u8(..20) {
            0..3 => Action::Write(file.clone(), self.next_text(picture, &file)),
            3 | 4 => Action::Append(file, self.mark()),
            5 => Action::Save(file.clone(), self.next_text(picture, &file)),
            6..9 => Action::Delete(entry),
            9..12 => Action::Rename(entry, self.place(picture)),
            12 | 13 => self.chmod(picture, entry),
            14 => self.symlink(entry),
            15 => self.hard_link(picture, entry),
            16 => Action::Folder(entry),
            _ => self.addition(picture),
        }
    }

    /// Moves a file from anywhere and then rewrites it, or links it and then writes through the link.
    pub fn script(&mut self, picture: &Picture) -> Option<Script> {
        let is_file = |_: &Path, node: &Node| matches!(node, Node::File { .. });
        let is_hidden_file =
            |path: &Path, node: &Node| matches!(node, Node::File { .. }) && is_unscanned(path);
        let wanted = if self.random.bool() { is_hidden_file } else { is_file };
        let from = self.existing(picture, wanted).or_else(|| self.existing(picture, is_file))?;
        let to = self.place(picture);
        let Some(Node::File { text, .. }) = picture.get(&from) else { return None };
        if picture.contains_key(&to) || to.ends_with(".git") {
            return None;
        }
        let words = format!("-- './{}' './{}'", from.to_str()?, to.to_str()?);
        let mark = self.mark();
        Some(if self.random.bool() {
            let edit = Action::Save(to.clone(), format!("{text}{mark}"));
            Script { text: format!("mv {words}"), actions: [Action::Rename(from, to), edit] }
        } else {
            let edit = Action::Append(to.clone(), mark);
            Script { text: format!("ln {words}"), actions: [Action::HardLink(to, from), edit] }
        })
    }

    fn chmod(&mut self, picture: &Picture, path: PathBuf) -> Action {
        let mut modes = if is_folder(picture.get(&path)) { FOLDER_MODES } else { FILE_MODES };
        if self.closed_modes && self.random.bool() {
            modes = CLOSED_MODES;
        }
        Action::Chmod(path, self.pick(modes))
    }

    fn symlink(&mut self, path: PathBuf) -> Action {
        Action::Symlink(path, OsStr::from_bytes(self.pick(LINK_TARGETS)).into())
    }

    fn hard_link(&mut self, picture: &Picture, path: PathBuf) -> Action {
        if self.links_in_sight && is_unscanned(&path) {
            return self.symlink(path);
        }
        let file = self.existing(picture, |_, node| matches!(node, Node::File { .. }));
        Action::HardLink(path, file.unwrap())
    }
}

impl Action {
    /// Does it, even in a read-only folder. Like a command, it may fail and leave its work half done.
    pub fn perform(&self, world: &World) -> io::Result<()> {
        match self {
            Self::Write(path, text) => write(&world.path(path), text, false),
            Self::Append(path, text) => write(&world.path(path), text, true),
            Self::Save(path, text) => with_folder_writable(&world.path(path), |path| {
                fs::write(path.with_file_name("saving"), text)?;
                fs::rename(path.with_file_name("saving"), path)
            }),
            Self::Delete(path) => replace(&world.path(path), |_| Ok(())),
            Self::Rename(from, to) => with_folder_writable(&world.path(from), |from| {
                with_folder_writable(&world.path(to), |to| fs::rename(from, to))
            }),
            Self::Chmod(path, mode) => {
                if !world.path(path).symlink_metadata()?.is_symlink() {
                    set_mode(&world.path(path), *mode);
                }
                Ok(())
            }
            Self::Symlink(path, target) => replace(&world.path(path), |new| symlink(target, new)),
            Self::HardLink(path, file) => {
                replace(&world.path(path), |new| fs::hard_link(world.path(file), new))
            }
            Self::Folder(path) => replace(&world.path(path), |new| fs::create_dir(new)),
            Self::Repository(path, text) => replace(&world.path(path), |new| {
                fs::create_dir(new)?;
                fs::write(new.join("description"), text)?;
                fs::write(new.join("HEAD"), "ref: refs/heads/main\n")
            }),
        }
    }
}

fn write(path: &Path, text: &str, append: bool) -> io::Result<()> {
    let mut options = fs::File::options();
    options.create(true).write(true).append(append).truncate(!append);
    let write = |path: &Path| options.open(path)?.write_all(text.as_bytes());
    if path.exists() {
        with_writable(path, || write(path))
    } else {
        with_folder_writable(path, write)
    }
}

fn replace(path: &Path, create: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    with_folder_writable(path, |path| {
        match path.symlink_metadata() {
            Ok(metadata) if metadata.is_dir() => {
                picture::open_up(path);
                fs::remove_dir_all(path)?;
            }
            Ok(_) => fs::remove_file(path)?,
            Err(_) => {}
        }
        create(path)
    })
}

fn with_folder_writable(path: &Path, act: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    with_writable(path.parent().unwrap(), || act(path))
}

/// Like `chmod u+w`, then `act`, then the old mode again.
fn with_writable(path: &Path, act: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let metadata = path.symlink_metadata()?;
    let needed = if metadata.is_dir() { 0o700 } else { 0o200 };
    if metadata.mode() & needed == needed {
        return act();
    }
    set_mode(path, metadata.mode() | needed);
    let result = act();
    set_mode(path, metadata.mode());
    result
}
