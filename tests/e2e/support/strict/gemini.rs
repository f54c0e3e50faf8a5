//! Gemini's `generateContent`.

use serde_json::Value;

use super::{Verdict, is_among, is_name, list, require};

pub(super) fn check(body: &Value) -> Verdict {
    // The SDK's `ThinkingConfig` and `ThinkingLevel`.
    let thinking = &body["generationConfig"]["thinkingConfig"];
    require(
        is_among(&thinking["thinkingLevel"], "minimal low medium high xhigh"),
        "Invalid value at 'thinking_config.thinking_level'",
    )?;
    require(
        thinking["thinkingLevel"].is_null() || thinking["thinkingBudget"].is_null(),
        "Only one of thinking budget and level may be set",
    )?;
    // The SDK's `Tool` and `FunctionDeclaration`.
    let declarations = list(&body["tools"][0]["functionDeclarations"]);
    require(declarations.len() <= 512, "At most 512 function declarations can be specified")?;
    for declaration in declarations {
        require(is_name(&declaration["name"], "_-.:", 128), "Invalid function name")?;
        require(
            declaration["parametersJsonSchema"]["type"] == "object",
            "parameters schema should be of type OBJECT",
        )?;
    }
    history(list(&body["contents"]))
}

/// Google's guides to function calling and to thought signatures.
fn history(contents: &[Value]) -> Verdict {
    let mut owed = Vec::new();
    for (index, content) in contents.iter().enumerate() {
        let parts = list(&content["parts"]);
        let names = |kind: &str| -> Vec<_> {
            parts.iter().filter_map(|part| part[kind].get("name")).collect()
        };
        require(
            content["role"] == ["user", "model"][index % 2] && !parts.is_empty(),
            "contents.parts must not be empty, and roles must alternate",
        )?;
        require(
            names("functionResponse") == owed,
            "The number of function response parts must equal that of function call parts",
        )?;
        owed = names("functionCall");
        let first_call = parts.iter().find(|part| part.get("functionCall").is_some());
        require(
            first_call.is_none_or(|call| call["thoughtSignature"].is_string()),
            "Function call is missing a thought_signature",
        )?;
    }
    require(contents.len() % 2 == 1, "The request must end with a user role")
}
