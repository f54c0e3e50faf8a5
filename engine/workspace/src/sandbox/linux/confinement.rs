//! The parts of a sandbox that the kernel enforces. They are slow to make, and depend on little of a
//! profile, so a launch's commands share them.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, path_beneath_rules,
};
use praisonai_state::report::SandboxLevel;

use super::filter::Filter;
use super::namespaces::{Mounts, Namespaces};
use crate::sandbox::{Places, Profile};

/// A filter, Landlock's rules and perhaps namespaces.
pub(super) struct Confinement {
    places: Arc<Places>,
    shape: Shape,
    pub(super) namespaces: Option<Arc<Namespaces>>,
    pub(super) ruleset: OwnedFd,
    pub(super) filter: Filter,
}

/// All that a confinement depends on, besides the places.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Shape {
    pub(super) read_only: bool,
    pub(super) network: bool,
    /// A mount cannot let part of a folder through, so it is left out if the profile makes exceptions.
    pub(super) hides_stores: bool,
    pub(super) fixes_settings: bool,
}

impl Shape {
    fn of(profile: &Profile) -> Self {
        Self {
            read_only: profile.read_only,
            network: profile.network,
            hides_stores: profile.rules.opened.is_empty() && profile.approved_reads.is_empty(),
            fixes_settings: profile.approved_writes.is_empty(),
        }
    }
}

impl Confinement {
    pub(super) fn new(level: SandboxLevel, profile: &Profile) -> io::Result<Self> {
        let shape = Shape::of(profile);
        let mut namespaces = None;
        if level == SandboxLevel::Namespaces {
            namespaces = Some(Arc::new(Namespaces::new(&Mounts::of(&profile.places, shape))?));
        }
        let ruleset: Option<OwnedFd> = ruleset(profile).map_err(io::Error::other)?.into();
        Ok(Self {
            places: profile.places.clone(),
            shape,
            namespaces,
            ruleset: ruleset.ok_or(io::ErrorKind::Unsupported)?,
            filter: Filter::new(shape.network),
        })
    }

    pub(super) fn fits(&self, profile: &Profile) -> bool {
        Arc::ptr_eq(&self.places, &profile.places) && self.shape == Shape::of(profile)
    }
}

/// Refuses every write, so that a call which the filter does not know fails. It also keeps the
/// command from tracing any process outside. The two things that the broker cannot do for a command
/// are left to it: making a socket, and taking the other end of a terminal that it has opened.
fn ruleset(profile: &Profile) -> Result<RulesetCreated, RulesetError> {
    let places = &profile.places;
    let for_sockets =
        std::iter::once(&places.root).chain(&places.temporary).chain(&places.also_writable);
    let for_sockets = for_sockets.filter(|path| !profile.read_only && path.is_dir());
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V1))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_write(ABI::V3))?
        .create()?
        .add_rules(path_beneath_rules(for_sockets, AccessFs::MakeSock))?
        .add_rules(path_beneath_rules(["/dev/pts"], AccessFs::WriteFile))
}
