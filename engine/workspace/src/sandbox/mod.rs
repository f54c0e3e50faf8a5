//! Confines the model's commands. One policy, the [`Profile`], has a back end for each system.
//!
//! A profile says what one command may read (`reading`) and change (`changing`), and whether it may
//! use the network. It is built from the [`Places`] of a launch and the user's rules.
//!
//! On Linux the engine opens and changes files on the command's behalf, and asks the profile each
//! time (`linux`). On macOS the profile is written out as a Seatbelt policy (`seatbelt`). Neither is
//! trusted before a probe has seen it work ([`level`]).

#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "Seatbelt cannot ask the profile"))]
mod changing;
mod explain;
#[cfg(target_os = "linux")]
mod git_attributes;
#[cfg(target_os = "linux")]
mod git_calls;
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "Seatbelt cannot ask the profile"))]
mod git_config;
#[cfg(target_os = "linux")]
mod linux;
mod npmrc;
mod places;
mod probe;
mod profile;
mod reading;
mod repository;
// On any other system than macOS its probe fails, and there is no sandbox.
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;

pub use self::explain::{explain, summarize};
#[cfg(target_os = "linux")]
pub(crate) use self::linux::{Confined, Launch, Sandboxes};
pub use self::places::Places;
pub use self::probe::level;
pub use self::profile::Profile;
pub(crate) use self::profile::{PathGlobs, PathRules};
#[cfg(not(target_os = "linux"))]
pub(crate) use self::seatbelt::{Confined, Launch, Sandboxes};
