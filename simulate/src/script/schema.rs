//! Derives the JSON Schema of a script, and keeps `schema.json` up to date. The program has only that
//! file, which is a quarter of the size of the code that makes it.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::WrittenScript;
use crate::shape::KEYS;

#[test]
fn the_stored_schema_is_the_derived_one() -> std::io::Result<()> {
    let derived = format!("{:#}\n", schema());
    if derived != super::SCHEMA {
        std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/src/script/schema.json"), derived)?;
        panic!("schema.json was out of date, and has been written anew");
    }
    Ok(())
}

fn schema() -> Value {
    let generator = SchemaSettings::draft07().into_generator();
    let mut schema = generator.into_root_schema_for::<WrittenScript>().to_value();
    schema["title"] = "praisonai simulation script".into();
    if let Some(actions) = schema["definitions"]["Action"]["oneOf"].as_array_mut() {
        for action in actions {
            make_step(action);
        }
    }
    // A status may be written as a number, which the derived schema does not know.
    if let Some(faults) = schema["definitions"]["Fault"]["oneOf"].as_array_mut() {
        faults.push(json!({"enum": [429, 500]}));
    }
    schema
}

/// Turns the schema of an action into that of a step, by adding the keys that every step may have.
fn make_step(action: &mut Value) {
    let needs_arguments = action["properties"]["args"].get("required").is_some();
    if !needs_arguments {
        action["required"] = json!(["action"]);
    }
    let keys = format!("^({})($|\\.)", Vec::from_iter(KEYS.iter().map(|(key, _)| *key)).join("|"));
    action["properties"]["expected"] =
        json!({"type": "object", "propertyNames": {"pattern": keys}});
    action["properties"]["description"] = json!({"type": "string"});
}
