//! Anthropic Messages, also on Bedrock and Vertex AI.

use serde_json::Value;

use super::{Verdict, holds, is_among, is_name, list, require, text};

pub(super) fn check(body: &Value, head: &str) -> Verdict {
    // The SDK's clients for the two clouds move the model into the path, and the version into the body.
    let is_cloud = !head.contains("/v1/messages");
    require(
        body["model"].is_null() == is_cloud && body["anthropic_version"].is_string() == is_cloud,
        "model: Extra inputs are not permitted",
    )?;
    require(
        is_cloud || head.contains("anthropic-version: "),
        "anthropic-version: header is required",
    )?;
    // The SDK's `MessageCreateParams`, `OutputConfigParam` and `ThinkingConfigEnabledParam`.
    let cap = body["max_tokens"].as_u64().ok_or("max_tokens: Field required")?;
    require(
        is_among(&body["output_config"]["effort"], "low medium high xhigh max"),
        "output_config.effort: Input should be 'low'",
    )?;
    let budget = body["thinking"]["budget_tokens"].as_u64();
    require(
        budget.is_none_or(|budget| (1024..cap).contains(&budget)),
        "`max_tokens` must be greater than `thinking.budget_tokens`",
    )?;
    // Anthropic's guide to prompt caching.
    require(
        body.to_string().matches(r#""cache_control":"#).count() <= 4,
        "A maximum of 4 blocks with cache_control may be provided",
    )?;
    for (index, tool) in list(&body["tools"]).iter().enumerate() {
        schema(&tool["input_schema"])
            .map_err(|words| format!("tools.{index}.custom.input_schema: {words}"))?;
    }
    history(list(&body["messages"]))
}

fn schema(schema: &Value) -> Verdict {
    // makenotion/notion-mcp-server#341
    require(
        ["oneOf", "anyOf", "allOf"].iter().all(|word| schema.get(word).is_none()),
        "input_schema does not support oneOf, allOf, or anyOf at the top level",
    )?;
    // The SDK's `InputSchemaTyped`.
    require(schema["type"] == "object", "type: Field required")?;
    // Anthropic's guide to tool use, which also names the draft.
    let mut names =
        schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
    require(
        names.all(|name| is_name(&name.as_str().into(), "_.-", 64)),
        "Property keys should match pattern",
    )?;
    let is_older = holds(schema, &|part| {
        part["exclusiveMinimum"].is_boolean()
            || part["required"].is_boolean()
            || part["items"].is_array()
    });
    require(!is_older, "JSON schema is invalid. It must match JSON Schema draft 2020-12")
}

/// Anthropic's guides to tool use and to extended thinking.
fn history(messages: &[Value]) -> Verdict {
    let mut owed: Vec<&Value> = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        let blocks = list(&message["content"]);
        require(
            message["role"] == ["user", "assistant"][index % 2] && !blocks.is_empty(),
            "roles must alternate",
        )?;
        let results: Vec<_> = blocks.iter().map_while(|block| block.get("tool_use_id")).collect();
        require(
            results == owed,
            "`tool_use` ids were found without `tool_result` blocks immediately after",
        )?;
        owed = blocks
            .iter()
            .filter(|block| block["type"] == "tool_use")
            .map(|block| &block["id"])
            .collect();
        require(
            owed.iter().all(|id| is_name(id, "_-", usize::MAX)),
            "tool_use.id: String should match pattern",
        )?;
        for block in blocks {
            require(
                block["type"] != "text" || !text(&block["text"]).trim().is_empty(),
                "text content blocks must contain non-whitespace text",
            )?;
            require(
                block["type"] != "thinking" || block["signature"].is_string(),
                "thinking.signature: Field required",
            )?;
        }
    }
    require(messages.len() % 2 == 1, "The conversation must end with a user message")
}
