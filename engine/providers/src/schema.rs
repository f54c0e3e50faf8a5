//! Rewrites a tool's schema until a provider takes it.
//!
//! MCP allows any JSON Schema, and each provider refuses a part of that, along with the whole request.
//! What some are known to refuse is always rewritten. If one refuses all the same, the schema is made
//! simpler step by step. The server still checks the arguments against its own.

use praisonai_state::ToolSpec;
use praisonai_state::words::head;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

const UNIONS: [&str; 3] = ["oneOf", "anyOf", "allOf"];
/// No provider takes these at the top, beside the unions.
const NOT_AT_THE_TOP: [&str; 8] = ["$ref", "not", "enum", "const", "if", "then", "else", "$schema"];
/// The keywords that hold a schema for each of several names.
const SCHEMAS_BY_NAME: [&str; 4] = ["properties", "patternProperties", "$defs", "definitions"];
/// The keywords that hold a schema, or a list of them.
const INNER_SCHEMAS: [&str; 7] =
    ["items", "prefixItems", "additionalProperties", "not", "oneOf", "anyOf", "allOf"];
const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "array", "object", "null"];
/// How many parts of a schema are written out, since its references may lead in a circle.
const MOST_PARTS: usize = 300;
const DEEPEST: usize = 6;
/// How much of a schema is put into words.
const DESCRIBED_CHARS: usize = 1500;

/// How far a schema is simplified.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Simplicity {
    /// Only what is known to be refused is rewritten.
    #[default]
    Whole,
    /// Types, names, descriptions and choices remain, with no reference or union.
    Plain,
    /// The description holds the schema.
    InWords,
    /// The tool is not sent.
    LeftOut,
}

impl Simplicity {
    pub(crate) fn next(self) -> Self {
        match self {
            Self::Whole => Self::Plain,
            Self::Plain => Self::InWords,
            Self::InWords | Self::LeftOut => Self::LeftOut,
        }
    }
}

/// The tool as it is sent. `takes_name` says whether the wire format allows an argument's name.
pub(crate) fn fit(
    tool: &ToolSpec,
    simplicity: Simplicity,
    takes_name: impl Fn(&str) -> bool,
) -> ToolSpec {
    let mut description = tool.description.clone();
    let mut describe = |lead: &str, schema: &Value| {
        description += &format!("\n{lead}: {}", head(&schema.to_string(), DESCRIBED_CHARS));
    };
    let mut top =
        referent(&tool.parameters, &tool.parameters).as_object().cloned().unwrap_or_default();
    for shared in ["$defs", "definitions"] {
        top.extend(tool.parameters.get(shared).map(|schemas| (shared.to_owned(), schemas.clone())));
    }
    top.retain(|keyword, _| !NOT_AT_THE_TOP.contains(&keyword.as_str()));
    for (union, required) in merge_unions(&mut top, &tool.parameters) {
        describe(&format!("Give the arguments of {union} these lists"), &required);
    }
    top.insert("type".to_owned(), "object".into());
    if !top.get("properties").is_some_and(Value::is_object) {
        top.insert("properties".to_owned(), json!({}));
    }
    let mut parameters = Value::from(top);
    let odd_names = take_odd_names(&mut parameters, takes_name);
    if !odd_names.is_empty() {
        describe("It also takes these arguments", &odd_names.into());
    }
    repair(&mut parameters);
    if simplicity == Simplicity::Plain {
        parameters = plain(&parameters, &parameters, 0, &mut { MOST_PARTS });
    } else if simplicity > Simplicity::Plain {
        describe("Its arguments, as a JSON Schema", &tool.parameters);
        parameters = json!({"type": "object", "properties": {}});
    }
    ToolSpec { name: tool.name.clone(), description, parameters }
}

/// Where a schema's `$ref` leads in the end, or else the schema itself.
fn referent<'a>(schema: &'a Value, whole: &'a Value) -> &'a Value {
    let follow = |schema: &&'a Value| whole.pointer(schema["$ref"].as_str()?.strip_prefix('#')?);
    std::iter::successors(Some(schema), follow).take(DEEPEST).last().unwrap_or(schema)
}

/// Puts the properties of each branch of a union at the top. It gives what each choice required.
fn merge_unions(top: &mut Map<String, Value>, whole: &Value) -> Vec<(&'static str, Value)> {
    let mut choices = Vec::new();
    for union in UNIONS {
        let Some(Value::Array(branches)) = top.shift_remove(union) else { continue };
        let branches: Vec<_> = branches.iter().map(|branch| referent(branch, whole)).collect();
        let mut properties =
            top.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
        for (name, schema) in
            branches.iter().filter_map(|branch| branch["properties"].as_object()).flatten()
        {
            let known = properties.entry(name).or_insert_with(|| schema.clone());
            // Two branches mostly differ in the one value that tells them apart.
            if known != schema && union != "allOf" {
                *known = json!({"anyOf": [known, schema]});
            }
        }
        top.insert("properties".to_owned(), properties.into());
        let required: Vec<_> =
            branches.iter().filter_map(|branch| branch["required"].as_array()).collect();
        if union == "allOf" {
            let own = top.get("required").and_then(Value::as_array);
            let all: Value = own.into_iter().chain(required).flatten().cloned().collect();
            top.insert("required".to_owned(), all);
        } else if !required.is_empty() {
            choices.push((if union == "oneOf" { "one of" } else { "any of" }, json!(required)));
        }
    }
    choices
}

fn take_odd_names(top: &mut Value, takes_name: impl Fn(&str) -> bool) -> Map<String, Value> {
    let Some(properties) = top["properties"].as_object_mut() else { return Map::new() };
    let (usual, odd): (Map<_, _>, Map<_, _>) =
        std::mem::take(properties).into_iter().partition(|(name, _)| takes_name(name));
    *properties = usual;
    if let Some(top) = top.as_object_mut().filter(|_| !odd.is_empty()) {
        top.shift_remove("additionalProperties");
    }
    odd
}

/// Mends what older drafts allowed, and what servers often get wrong.
fn repair(schema: &mut Value) {
    let Some(fields) = schema.as_object_mut() else { return };
    fields.retain(|keyword, value| match keyword.as_str() {
        "required" | "enum" => value.as_array().is_some_and(|list| !list.is_empty()),
        "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
        "type" => value.is_array() || TYPES.iter().any(|name| value == name),
        "default" | "const" => true,
        _ => !value.is_null(),
    });
    if let Some(items) = fields.get_mut("items").filter(|items| items.is_array()) {
        *items = json!({"anyOf": items.take()});
    }
    let types = fields
        .get("type")
        .map(|types| types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice));
    if types.is_some_and(|types| types.iter().any(|name| name == "array")) {
        fields.entry("items").or_insert_with(|| json!({}));
    }
    if let Some(properties) = fields.get("properties").and_then(Value::as_object) {
        let mut unlisted: Vec<Value> = properties.keys().map(|name| name.as_str().into()).collect();
        if let Some(Value::Array(required)) = fields.get_mut("required") {
            required.retain(|name| {
                unlisted.iter().position(|it| it == name).map(|at| unlisted.remove(at)).is_some()
            });
        }
    }
    for (keyword, value) in fields {
        match value {
            Value::Object(by_name) if SCHEMAS_BY_NAME.contains(&keyword.as_str()) => {
                by_name.values_mut().for_each(repair);
            }
            _ if !INNER_SCHEMAS.contains(&keyword.as_str()) => {}
            Value::Array(schemas) => schemas.iter_mut().for_each(repair),
            schema => repair(schema),
        }
    }
}

/// The part of a schema that every provider takes. Of a union, that is its first branch.
fn plain(schema: &Value, whole: &Value, depth: usize, parts_left: &mut usize) -> Value {
    let description = &schema["description"];
    let mut schema = referent(schema, whole);
    let branches = UNIONS.iter().find_map(|union| schema[union].as_array());
    if let Some(branch) =
        branches.and_then(|branches| branches.iter().find(|branch| branch["type"] != "null"))
        && schema.get("type").is_none()
    {
        schema = referent(branch, whole);
    }
    let listed =
        schema["type"].as_array().and_then(|types| types.iter().find(|name| *name != "null"));
    let implied = if schema.get("properties").is_some() { "object" } else { "string" };
    let kind = listed.unwrap_or(&schema["type"]).as_str().unwrap_or(implied);
    let mut simple = json!({"type": kind});
    if let Some(text) = description.as_str().or(schema["description"].as_str()) {
        simple["description"] = text.into();
    }
    *parts_left = parts_left.saturating_sub(1);
    let goes_deeper = depth < DEEPEST && *parts_left > 0;
    let mut inner = |schema: &Value| plain(schema, whole, depth + 1, parts_left);
    match kind {
        "object" => {
            let properties =
                schema["properties"].as_object().filter(|_| goes_deeper).into_iter().flatten();
            simple["properties"] =
                Map::from_iter(properties.map(|(name, schema)| (name.clone(), inner(schema))))
                    .into();
            if goes_deeper && let Some(required) = schema.get("required") {
                simple["required"] = required.clone();
            }
        }
        "array" => {
            simple["items"] = inner(if goes_deeper { &schema["items"] } else { &Value::Null });
        }
        "string"
            if schema["enum"]
                .as_array()
                .is_some_and(|choices| choices.iter().all(Value::is_string)) =>
        {
            simple["enum"] = schema["enum"].clone();
        }
        _ => {}
    }
    simple
}

#[cfg(test)]
mod tests {
    use praisonai_fuzz::{damage, rounds};

    use super::*;

    fn fitted(parameters: Value, simplicity: Simplicity) -> ToolSpec {
        let tool = ToolSpec { name: "t".into(), description: "Does.".into(), parameters };
        fit(&tool, simplicity, |name| !name.starts_with('$'))
    }

    #[test]
    fn a_sound_schema_is_sent_as_it_is() {
        let sound = json!({"type": "object", "properties": {"type": {"anyOf": [{"type": "null"}], "default": null}}, "required": ["type"]});
        assert_eq!(
            fitted(sound.clone(), Simplicity::Whole).parameters.to_string(),
            sound.to_string()
        );
    }

    #[test]
    fn a_union_at_the_top_becomes_properties_and_a_sentence() {
        let by_id = json!({"properties": {"id": {"type": "integer"}}, "required": ["id"]});
        let schema = json!({"oneOf": [{"$ref": "#/$defs/a"}, {"properties": {"slug": {}}, "required": ["slug"]}], "$defs": {"a": by_id}});
        let tool = fitted(schema, Simplicity::Whole);
        assert_eq!(tool.parameters["properties"], json!({"id": {"type": "integer"}, "slug": {}}));
        assert_eq!(tool.parameters.get("oneOf"), None);
        assert_eq!(
            tool.description,
            "Does.\nGive the arguments of one of these lists: [[\"id\"],[\"slug\"]]"
        );
    }

    #[test]
    fn what_no_provider_takes_is_mended() {
        let schema = json!({"required": ["a", "a", "gone", "$top"], "properties": {
            "a": {"type": "array", "required": true, "description": null},
            "b": {"type": "any", "exclusiveMinimum": true, "items": [{"type": "string"}]},
            "$top": {"type": "integer"},
        }});
        let tool = fitted(schema, Simplicity::Whole);
        let properties = json!({"a": {"type": "array", "items": {}}, "b": {"items": {"anyOf": [{"type": "string"}]}}});
        assert_eq!(
            tool.parameters,
            json!({"required": ["a"], "properties": properties, "type": "object"})
        );
        assert!(tool.description.ends_with(r#"{"$top":{"type":"integer"}}"#));
        assert_eq!(
            fitted(Value::Null, Simplicity::Whole).parameters,
            json!({"type": "object", "properties": {}})
        );
    }

    #[test]
    fn a_plain_schema_has_no_reference_or_union_even_if_they_lead_in_a_circle() {
        let link = json!({"anyOf": [{"type": "null"}, {"$ref": "#/$defs/node"}]});
        let node = json!({"properties": {"name": {"type": ["string", "null"], "format": "uri"}, "left": link, "right": link}});
        let plain =
            fitted(json!({"$ref": "#/$defs/node", "$defs": {"node": node}}), Simplicity::Plain)
                .parameters;
        assert_eq!(plain["properties"]["left"]["properties"]["name"], json!({"type": "string"}));
        assert!(!plain.to_string().contains(['$', 'O']));
    }

    #[test]
    fn fuzz_any_schema_becomes_an_object_with_properties_and_no_union_on_top() {
        let good = json!({
            "$ref": "#/$defs/a",
            "$defs": {
                "a": {"anyOf": [{"$ref": "#/$defs/b"}, {"properties": {"$odd": {"enum": [1, "a"]}}}]},
                "b": {"required": ["x"], "properties": {"x": {"type": ["array", "null"], "items": {"$ref": "#/$defs/b"}}}},
            },
        });
        for mut random in rounds(2000) {
            let mut schema = good.clone();
            (0..random.usize(1..4)).for_each(|_| damage(&mut random, &mut schema));
            for simplicity in [Simplicity::Whole, Simplicity::Plain, Simplicity::InWords] {
                let sent = fitted(schema.clone(), simplicity).parameters;
                assert!(sent["type"] == "object" && sent["properties"].is_object(), "{schema}");
                assert!(sent.get("anyOf").or(sent.get("$ref")).is_none(), "{schema}");
            }
        }
    }
}
