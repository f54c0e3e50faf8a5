//! What a simulation hands to the agent in place of the real world.

mod clock;
mod hooks;
mod shell;
mod tools;

pub(crate) use self::clock::{CountedIds, VirtualClock};
pub(crate) use self::hooks::ScriptedHook;
pub(crate) use self::shell::{RealShell, ScriptedCommand, ScriptedShell};
pub(crate) use self::tools::{Playback, ReplayedCall, acts_for_another, is_path, path_argument};
