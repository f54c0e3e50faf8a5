//! The work of one run: ask the model, run its calls, and go round until it has answered.
//!
//! An [`Agent`] is a live run. `turn` has its loop, `request` makes one request, and `calls` takes
//! each tool call along its one path: plan, permit, checkpoint, run. This module knows neither the
//! slash commands nor the supervisor. It asks for background tasks through a [`TaskRequest`].

mod agent;
mod approval;
mod baseline;
mod briefing;
mod call_hooks;
mod calls;
mod checkpoint;
mod compact;
mod course;
mod delegate;
mod ending;
mod error;
mod guard;
mod hooks;
mod host;
mod keep;
mod leftovers;
mod offer;
mod periods;
mod recovery;
mod request;
mod specialists;
mod specs;
mod structured;
mod tasks;
mod turn;
mod work;

pub use self::agent::INSTRUCTIONS;
pub(crate) use self::agent::{Agent, AgentProfile, SharedServices};
pub(crate) use self::compact::compaction_threshold;
pub(crate) use self::delegate::Delegation;
pub(crate) use self::ending::{close_open_calls, end_run};
pub(crate) use self::error::{RunError, Stop};
pub(crate) use self::offer::offered_tools;
pub(crate) use self::specialists::{listed_agents, specialist};
pub(crate) use self::work::{Ended, NewTask, TaskRequest, Work};
