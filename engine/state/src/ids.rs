//! The identifiers of sessions, launches, runs and tool calls.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(transparent)]
        pub struct $name(Arc<str>);

        impl $name {
            /// Takes the text as it is.
            pub fn new(id: impl AsRef<str>) -> Self {
                Self(id.as_ref().into())
            }

            /// The id as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

id! {
    /// Names a conversation and its log.
    SessionId
}
id! {
    /// Names one launch of an engine. A resumed session holds events of several launches.
    TraceId
}
id! {
    /// Names one piece of work by an agent, such as the answer to one message.
    RunId
}
id! {
    /// Names a tool call. It is unique within its conversation.
    CallId
}

impl CallId {
    const HOOKS: &str = "-hook";

    /// What the changes that hooks make to files are logged under, since they belong to no call.
    pub fn of_hooks(unique: &Self) -> Self {
        Self::new(format!("{unique}{}", Self::HOOKS))
    }

    /// Whether it was made by [`of_hooks`](Self::of_hooks).
    pub fn is_of_hooks(&self) -> bool {
        self.0.ends_with(Self::HOOKS)
    }
}

impl SessionId {
    /// Whether the id can be the name of a file inside the store.
    pub fn is_storable(&self) -> bool {
        (1..=128).contains(&self.0.len())
            && !self.0.starts_with('.')
            && !self.0.contains(|c: char| c == '/' || c.is_control())
    }
}
