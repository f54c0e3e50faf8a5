//! Writes a profile out as Seatbelt's rules, and those as the arguments of `sandbox-exec`.
//!
//! No path is ever part of the policy's text. Each is passed as a parameter, as is each regular
//! expression, so no file name can be read as a rule.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use super::filters::{FileKind, Filter};
use super::{changing, reading, sockets};
use crate::sandbox::Profile;

const BASE: &str = include_str!("base.sbpl");
const NETWORK: &str = include_str!("network.sbpl");

/// What a rule is about. Of the rules that cover an operation, the last that matches decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    /// Getting at a file's content, under its own name or another. Its size and times stay visible.
    Read,
    /// Every kind of change, including the next two.
    Write,
    /// Giving something this name, whether it is new or is moved there.
    Create,
    /// Deleting it, or moving it away.
    Remove,
    /// Giving it a second name.
    Link,
}

impl Operation {
    fn names(self) -> &'static str {
        match self {
            Self::Read => "file-read-data file-clone",
            Self::Write => "file-write*",
            Self::Create => "file-write-create",
            Self::Remove => "file-write-unlink",
            Self::Link => "file-link",
        }
    }
}

#[derive(Debug)]
pub(super) struct FileRule {
    pub(super) allows: bool,
    pub(super) operation: Operation,
    pub(super) filter: Filter,
}

/// All that one command may do, beyond what every command may.
#[derive(Debug)]
pub(super) struct Policy {
    /// A rule for one kind of change comes after all those for every kind. So the outcome is the
    /// same whether Seatbelt goes by their order, or prefers the narrower.
    pub(super) files: Vec<FileRule>,
    pub(super) sockets: Vec<Filter>,
    network: bool,
    terminal: Option<PathBuf>,
}

impl Policy {
    /// `harmless` are files that may be used although they are named like secrets.
    pub(super) fn of(profile: &Profile, harmless: &[PathBuf]) -> Self {
        let mut policy = Self {
            files: Vec::new(),
            sockets: sockets::reachable(profile),
            network: profile.network,
            terminal: profile.terminal.clone(),
        };
        let hidden = reading::hidden(profile, harmless);
        let unreadable = hidden.clone().except(Filter::under_any(&profile.approved_reads));
        policy.add(false, Operation::Read, unreadable);
        if profile.read_only {
            return policy;
        }
        let approved = Filter::one_of(&profile.approved_writes);
        let writable = changing::writable(profile);
        // A secret that could be renamed could then be read.
        let fixed = Filter::any([hidden, changing::fixed(profile)]).except(approved.clone());
        let repositories = changing::repositories(profile).except(approved);
        let guarded = Filter::any([fixed.clone(), repositories.clone()]);
        policy.add(true, Operation::Write, writable.clone());
        policy.add(false, Operation::Write, guarded.clone());
        // A repository inside the project, such as a clone, can be deleted again.
        policy.add(true, Operation::Remove, repositories.and(writable).except(fixed));
        let pinned = changing::pinned_folders(profile).and(Filter::Kind(FileKind::Folder));
        policy.add(false, Operation::Remove, Filter::any([pinned, sockets::unmovable(profile)]));
        policy.add(false, Operation::Create, changing::misleading_links(profile));
        policy.add(false, Operation::Link, Filter::any([guarded, Filter::Kind(FileKind::Socket)]));
        policy
    }

    fn add(&mut self, allows: bool, operation: Operation, filter: Filter) {
        if !filter.is_never() {
            self.files.push(FileRule { allows, operation, filter });
        }
    }

    /// The options of `sandbox-exec`.
    pub(super) fn arguments(&self) -> Vec<OsString> {
        let mut parameters = Parameters::default();
        let mut lines = vec![BASE.to_owned()];
        if self.network {
            lines.push(NETWORK.to_owned());
        }
        for FileRule { allows, operation, filter } in &self.files {
            let verdict = if *allows { "allow" } else { "deny" };
            lines.push(format!("({verdict} {} {})", operation.names(), parameters.write(filter)));
        }
        if let Some(terminal) = &self.terminal {
            let own = parameters.write(&Filter::one_of(&[terminal.clone(), "/dev/tty".into()]));
            lines.push(format!("(allow file-read-data file-write-data file-ioctl {own})"));
        }
        for filter in &self.sockets {
            let address = match filter {
                Filter::Matches(pattern) => parameters.call("path-regex", pattern),
                filter => parameters.write(filter),
            };
            lines.push(format!("(allow network-outbound (remote unix-socket {address}))"));
        }
        let mut arguments = vec!["-p".into(), lines.join("\n").into()];
        for (index, value) in parameters.0.iter().enumerate() {
            let mut definition = OsString::from(format!("-DP{index}="));
            definition.push(value);
            arguments.push(definition);
        }
        arguments
    }
}

/// The values that a policy's text refers to, by their position.
#[derive(Default)]
struct Parameters(Vec<OsString>);

impl Parameters {
    fn write(&mut self, filter: &Filter) -> String {
        match filter {
            Filter::Is(path) => self.call("literal", path),
            Filter::Under(path) => self.call("subpath", path),
            Filter::Matches(pattern) => self.call("regex", pattern),
            Filter::Kind(FileKind::Folder) => "(vnode-type DIRECTORY)".to_owned(),
            Filter::Kind(FileKind::Link) => "(vnode-type SYMLINK)".to_owned(),
            Filter::Kind(FileKind::Socket) => "(vnode-type SOCKET)".to_owned(),
            Filter::Not(filter) => format!("(require-not {})", self.write(filter)),
            Filter::All(filters) => self.join("require-all", filters),
            Filter::Any(filters) => self.join("require-any", filters),
        }
    }

    fn join(&mut self, name: &str, filters: &[Filter]) -> String {
        let mut parts = Vec::new();
        for filter in filters {
            // `subpath` alone may miss the creation of the folder itself.
            parts.push(match filter {
                Filter::Under(path) => {
                    let itself = self.call("literal", path);
                    format!("(require-any {itself} {})", self.write(filter))
                }
                filter => self.write(filter),
            });
        }
        if parts.len() == 1 { parts.remove(0) } else { format!("({name} {})", parts.join(" ")) }
    }

    fn call(&mut self, name: &str, value: &impl AsRef<OsStr>) -> String {
        let value = value.as_ref();
        let index = self.0.iter().position(|known| known == value).unwrap_or_else(|| {
            self.0.push(value.to_owned());
            self.0.len() - 1
        });
        format!("({name} (param \"P{index}\"))")
    }
}
