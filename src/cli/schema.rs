//! `praisonai schema`: the JSON Schemas of what programs read and write, derived from the types.

use std::process::ExitCode;

use clap::ValueEnum;
use praisonai::config::Config;
use praisonai::{Event, UIStateModel, protocol};
use schemars::Schema;
use schemars::generate::SchemaSettings;
use serde_json::Map;

use super::console;

#[derive(Clone, Copy, ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Subject {
    /// A line that --jsonl reads
    Commands,
    /// An event
    Events,
    /// A line that --jsonl writes: an event, a reply, or changes of the state
    Output,
    /// The state that `hello` gives
    State,
    /// A config file
    Config,
}

impl Subject {
    fn schema(self) -> Schema {
        let written = SchemaSettings::default().for_serialize().into_generator();
        match self {
            Self::Commands => protocol::command_schema(),
            Self::Events => written.into_root_schema_for::<Event>(),
            Self::Output => protocol::output_schema(),
            Self::State => written.into_root_schema_for::<UIStateModel>(),
            Self::Config => schemars::schema_for!(Config),
        }
    }
}

/// Prints one schema, or else an object with all of them.
pub fn run(subject: Option<Subject>) -> anyhow::Result<ExitCode> {
    if let Some(subject) = subject {
        console::say_json(subject.schema().as_value())?;
    } else {
        let named =
            |subject: &Subject| (<&str>::from(subject).to_owned(), subject.schema().to_value());
        console::say_json(&Subject::value_variants().iter().map(named).collect::<Map<_, _>>())?;
    }
    Ok(ExitCode::SUCCESS)
}
