//! `structured_output`: the tool through which the model gives an answer that fits the user's schema.

use jsonschema::Validator;
use jsonschema::error::ValidationErrorKind;
use praisonai_state::ToolSpec;
use praisonai_state::event::ToolResult;
use praisonai_state::words::excerpt;
use praisonai_workspace::permissions::GlobScope;
use praisonai_workspace::{Access, Effect, ToolError};
use serde_json::{Map, Value, json};

use crate::{Condition, Plan, Planning, Tool, Traits};

/// Providers take only a plain object as a tool's parameters, so any other value goes under this key.
const WRAPPER: &str = "value";
const COMBINATORS: [&str; 7] = ["anyOf", "oneOf", "allOf", "not", "enum", "const", "$ref"];
const MAX_TOLD_FAULTS: usize = 10;

/// Takes the final answer. A turn that is offered it does not end well without a value that fits.
pub struct StructuredOutput {
    validator: Validator,
    parameters: Value,
    is_wrapped: bool,
}

/// Why a text cannot be the schema of an answer.
#[derive(Debug, thiserror::Error)]
pub enum SchemaError {
    /// It is not JSON.
    #[error("it is not JSON: {0}")]
    Syntax(#[from] serde_json::Error),
    /// A reference leads nowhere, or to another document.
    #[error(
        "each `$ref` must point to a place in the schema itself, and `$schema` to a published draft"
    )]
    Reference,
    /// It breaks the rules for schemas.
    #[error("{0}")]
    Invalid(String),
}

impl StructuredOutput {
    /// What the model calls it.
    pub const NAME: &str = "structured_output";

    /// No `$ref` is fetched, from the network or from a file.
    pub fn new(schema: &str) -> Result<Self, SchemaError> {
        let schema: Value = serde_json::from_str(schema)?;
        let validator = jsonschema::options()
            .should_validate_formats(false)
            .build(&schema)
            .map_err(|error| match error.kind() {
                ValidationErrorKind::Referencing(_) => SchemaError::Reference,
                _ => SchemaError::Invalid(placed(&error)),
            })?;
        let is_wrapped =
            schema["type"] != "object" || COMBINATORS.iter().any(|key| schema.get(key).is_some());
        let mut parameters = schema;
        if let Some(fields) = parameters.as_object_mut() {
            fields.retain(|key, _| key != "$schema" && key != "$id");
        }
        if is_wrapped {
            move_references(&mut parameters);
            parameters = json!({"type": "object", "properties": {WRAPPER: parameters}, "required": [WRAPPER]});
        }
        Ok(Self { validator, parameters, is_wrapped })
    }

    fn faults(&self, value: &Value) -> Vec<String> {
        self.validator
            .iter_errors(value)
            .take(MAX_TOLD_FAULTS)
            .map(|error| placed(&error))
            .collect()
    }
}

fn placed(error: &jsonschema::ValidationError<'_>) -> String {
    match error.instance_path().as_str() {
        "" => excerpt(&error.to_string(), 500),
        path => format!("at {path}: {}", excerpt(&error.to_string(), 500)),
    }
}

/// Has the references within a schema point to its new place under the wrapper.
fn move_references(schema: &mut Value) {
    if let Some(Value::String(target)) = schema.get_mut("$ref")
        && (target == "#" || target.starts_with("#/"))
    {
        *target = format!("#/properties/{WRAPPER}{}", &target[1..]);
    }
    match schema {
        Value::Object(fields) => fields.values_mut().for_each(move_references),
        Value::Array(items) => items.iter_mut().for_each(move_references),
        _ => {}
    }
}

impl Tool for StructuredOutput {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn spec(&self) -> ToolSpec {
        let description = "Give your final answer. You must call this once the work is done: it ends your turn, and the user reads nothing else.";
        ToolSpec {
            name: Self::NAME.to_owned(),
            description: description.to_owned(),
            parameters: self.parameters.clone(),
        }
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }

    fn traits(&self) -> Traits {
        Traits {
            condition: Condition::Demanded,
            main_agent_only: true,
            glob_scope: GlobScope::NamedTool,
            ..Traits::default()
        }
    }

    fn plan(&self, arguments: &Map<String, Value>, _: &Planning) -> Result<Plan, ToolError> {
        let value = if self.is_wrapped {
            arguments.get(WRAPPER).cloned().ok_or("the answer must be under the key `value`")?
        } else {
            Value::Object(arguments.clone())
        };
        let faults = self.faults(&value);
        let result = if faults.is_empty() {
            ToolResult {
                answer: Some(value.to_string()),
                ..ToolResult::ok("Taken.", "fits the schema")
            }
        } else {
            ToolResult::error(format!(
                "it does not fit the schema. Call again with this put right:\n{}",
                faults.join("\n")
            ))
        };
        Ok(Plan::ready(Access::Other(String::new()), result))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrapped_schema_means_what_it_meant() {
        let schema = r##"{"type": "array", "items": {"anyOf": [{"$ref": "#/$defs/n"}, {"$ref": "#"}]}, "$defs": {"n": {"type": "integer"}}}"##;
        let parameters = StructuredOutput::new(schema).unwrap().spec().parameters;
        assert!(jsonschema::is_valid(&parameters, &json!({"value": [1, [2]]})));
        assert!(!jsonschema::is_valid(&parameters, &json!({"value": [1, ["2"]]})));
    }
}
