//! Derives the JSON Schema of a tool's arguments.
//!
//! Schemas go out with every request, and some providers refuse keywords that they do not know. So
//! only what helps a model to make the call is kept.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value, json};

/// The schema of a struct of arguments.
pub(crate) fn of<A: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::draft07().with_transform(RecursiveTransform(compact));
    settings.meta_schema = None;
    settings.inline_subschemas = true;
    let mut schema = settings.into_generator().into_root_schema_for::<A>();
    let root = schema.ensure_object();
    // The struct's own doc comment is for programmers. The tool has a description of its own.
    root.shift_remove("description");
    root.entry("properties").or_insert(json!({}));
    root.entry("required").or_insert(json!([]));
    schema.to_value()
}

/// A schema as the model is told it: without the arguments that are only accepted.
pub(crate) fn as_listed(schema: &Value) -> Value {
    let mut listed = schema.clone();
    if let Some(Value::Object(properties)) = listed.get_mut("properties") {
        properties.retain(|_, property| property.get("x-unlisted").is_none());
        for property in properties.values_mut() {
            *property = as_listed(property);
        }
    }
    if let Value::Object(keywords) = &mut listed {
        keywords.retain(|keyword, value| keyword != "required" || *value != json!([]));
    }
    if let Some(items) = listed.get_mut("items") {
        *items = as_listed(items);
    }
    listed
}

fn compact(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    drop_null(schema);
    // This bound says only that the Rust type is unsigned.
    if schema.get("minimum").is_some_and(|minimum| *minimum == 0) {
        schema.shift_remove("minimum");
    }
    for keyword in ["title", "format", "default"] {
        schema.shift_remove(keyword);
    }
    if let Some(kind) = schema.shift_remove("type") {
        schema.shift_insert(0, "type".to_owned(), kind);
    }
}

/// An `Option` shows in the list of required arguments, so its type need not allow null as well.
fn drop_null(schema: &mut Map<String, Value>) {
    if let Some(Value::Array(choices)) = schema.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
        if let [Value::Object(only)] = choices.as_slice() {
            let only = only.clone();
            schema.shift_remove("anyOf");
            for (keyword, value) in only {
                schema.entry(keyword).or_insert(value);
            }
        }
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(kinds)) = schema.get_mut("type") {
        kinds.retain(|kind| kind != "null");
        if let [only] = kinds.as_slice() {
            schema["type"] = only.clone();
        }
    }
}

#[cfg(test)]
#[expect(dead_code, reason = "only the schemas of these types are used")]
mod tests {
    use super::*;

    #[test]
    fn a_flat_struct_has_only_types_descriptions_and_required_names() {
        /// Not for the model.
        #[derive(JsonSchema)]
        struct Arguments {
            title: String,
            /// Seconds
            timeout: Option<u64>,
            #[serde(default)]
            format: bool,
        }
        assert_eq!(
            of::<Arguments>().to_string(),
            r#"{"type":"object","properties":{"title":{"type":"string"},"timeout":{"type":"integer","description":"Seconds"},"format":{"type":"boolean"}},"required":["title"]}"#
        );
    }

    #[test]
    fn a_struct_with_no_fields_is_still_an_object_with_properties() {
        #[derive(JsonSchema)]
        struct Arguments {}
        assert_eq!(of::<Arguments>(), json!({"type": "object", "properties": {}, "required": []}));
    }

    #[test]
    fn nested_types_are_inlined_and_never_nullable() {
        #[derive(JsonSchema)]
        enum Side {
            Left,
            Right,
        }
        #[derive(JsonSchema)]
        struct Point {
            x: f64,
        }
        #[derive(JsonSchema)]
        struct Arguments {
            side: Option<Side>,
            points: Option<Vec<Point>>,
        }
        let point =
            json!({"type": "object", "properties": {"x": {"type": "number"}}, "required": ["x"]});
        assert_eq!(
            of::<Arguments>()["properties"],
            json!({
                "side": {"type": "string", "enum": ["Left", "Right"]},
                "points": {"type": "array", "items": point},
            })
        );
    }
}
