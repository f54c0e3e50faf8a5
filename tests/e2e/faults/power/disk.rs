//! A disk that promises only what POSIX does: a file's bytes once the file is synced, and a name
//! once its folder is.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;
use std::rc::Rc;

use fastrand::Rng;

/// A write can be torn at any multiple of this.
const SECTOR_BYTES: usize = 512;

type Inode = u64;
type Names = BTreeMap<OsString, Inode>;

enum Node {
    File(Vec<u8>),
    Folder(Names),
}

/// One folder and all that is under it.
#[derive(Clone, Default)]
pub struct Disk {
    root: Inode,
    /// What a program would read.
    written: BTreeMap<Inode, Rc<Node>>,
    /// What each one held at its last sync.
    synced: BTreeMap<Inode, Rc<Node>>,
    /// While a file is open, no new one can get its number.
    held_open: BTreeMap<Inode, Rc<File>>,
}

impl Disk {
    /// All that is there already counts as synced.
    pub fn of(root: &Path) -> Self {
        let mut disk = Self::default();
        disk.root = disk.read(root).unwrap();
        disk.synced = disk.written.clone();
        disk
    }

    /// Takes note of what has been written at and under a path.
    pub fn read(&mut self, path: &Path) -> Option<Inode> {
        let kind = path.symlink_metadata().ok()?.file_type();
        if !kind.is_dir() && !kind.is_file() {
            return None;
        }
        let mut file = File::open(path).ok()?;
        let inode = file.metadata().unwrap().ino();
        let node = if kind.is_dir() {
            let entries = fs::read_dir(path).unwrap().map(Result::unwrap);
            Node::Folder(
                entries.filter_map(|it| Some((it.file_name(), self.read(&it.path())?))).collect(),
            )
        } else {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes).unwrap();
            Node::File(bytes)
        };
        self.held_open.entry(inode).or_insert(Rc::new(file));
        self.written.insert(inode, Rc::new(node));
        Some(inode)
    }

    pub fn sync(&mut self, inode: Inode) {
        if let Some(node) = self.written.get(&inode) {
            self.synced.insert(inode, node.clone());
        }
    }

    /// Makes at `path` what a power cut could leave. Each name, length and sector that was not
    /// synced has reached the disk with the chance `luck`.
    pub fn lay_out(&self, path: &Path, luck: f64, random: &mut Rng) {
        self.lay_out_node(self.root, path, &mut || random.f64() < luck);
    }

    fn lay_out_node(&self, inode: Inode, path: &Path, arrived: &mut dyn FnMut() -> bool) {
        match (&*self.written[&inode], self.synced.get(&inode).map(|node| &**node)) {
            (Node::File(new), Some(Node::File(old))) => {
                fs::write(path, torn(old, new, arrived)).unwrap();
            }
            (Node::File(new), _) => fs::write(path, torn(&[], new, arrived)).unwrap(),
            (Node::Folder(new), old) => {
                let old = if let Some(Node::Folder(old)) = old { old } else { &Names::new() };
                fs::DirBuilder::new().recursive(true).mode(0o700).create(path).unwrap();
                for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                    if let Some(&child) = if arrived() { new.get(name) } else { old.get(name) } {
                        self.lay_out_node(child, &path.join(name), arrived);
                    }
                }
            }
        }
    }
}

fn torn(old: &[u8], new: &[u8], arrived: &mut dyn FnMut() -> bool) -> Vec<u8> {
    let mut bytes = old.to_vec();
    bytes.resize(if arrived() { new.len() } else { old.len() }, 0);
    for (sector, written) in bytes.chunks_mut(SECTOR_BYTES).zip(new.chunks(SECTOR_BYTES)) {
        if arrived() {
            let length = sector.len().min(written.len());
            sector[..length].copy_from_slice(&written[..length]);
        }
    }
    bytes
}
