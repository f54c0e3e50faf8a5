//! The one place that decides whether a call may run.

use praisonai_state::{ApprovalMode, Risk};

use crate::{Access, Effect};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    Allow,
    Ask(Risk),
    /// With the reason, for the model.
    Deny(String),
}

pub struct Policy {
    pub mode: ApprovalMode,
}

impl Policy {
    pub fn decide(&self, effect: Effect, access: &Access) -> Decision {
        let outside = matches!(access, Access::Path(place) if !place.inside);
        let risk = match effect {
            Effect::Read if !outside => return Decision::Allow,
            Effect::Read => Risk::Medium,
            Effect::Write => Risk::High,
            Effect::Execute => Risk::Critical,
        };
        match self.mode {
            ApprovalMode::Auto if !outside => Decision::Allow,
            ApprovalMode::Reject => Decision::Deny("the approval mode is `reject`".to_owned()),
            _ => Decision::Ask(risk),
        }
    }
}
