//! The JSON Schema of a script, for editors.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::WrittenScript;
use crate::expect;

/// Steps are derived from the actions, and then given the keys that every step may have.
pub fn schema() -> Value {
    let mut schema = SchemaSettings::draft07()
        .into_generator()
        .into_root_schema_for::<WrittenScript>()
        .to_value();
    schema["title"] = "praisonai simulation script".into();
    let keys = format!("^({})($|\\.)", expect::roots().join("|"));
    for step in schema["definitions"]["Action"]["oneOf"].as_array_mut().into_iter().flatten() {
        if step["properties"]["args"].get("required").is_none() {
            step["required"] = json!(["action"]);
        }
        step["properties"]["expected"] =
            json!({"type": "object", "propertyNames": {"pattern": keys}});
        step["properties"]["description"] = json!({"type": "string"});
    }
    if let Some(faults) = schema["definitions"]["Fault"]["oneOf"].as_array_mut() {
        faults.push(json!({"enum": [429, 500]}));
    }
    schema
}
