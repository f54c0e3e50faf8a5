//! Reads a server's list of its models, in the shapes that the wire formats and servers give it.

use serde_json::Value;

/// Where one server or another puts a model's window.
const WINDOW_POINTERS: [&str; 6] = [
    "/meta/n_ctx",
    "/max_model_len",
    "/context_length",
    "/context_window",
    "/max_input_tokens",
    "/inputTokenLimit",
];

/// A model that a server says it has.
#[derive(Debug, PartialEq, Eq)]
pub struct ListedModel {
    /// The name to ask for it by.
    pub name: String,
    /// How many tokens it takes, if the server says.
    pub window: Option<u64>,
}

pub(crate) fn read(listing: &Value) -> Vec<ListedModel> {
    match listing.get("data").or(listing.get("models")) {
        Some(Value::Array(entries)) => entries.iter().filter_map(read_entry).collect(),
        _ => Vec::new(),
    }
}

fn read_entry(entry: &Value) -> Option<ListedModel> {
    let name = entry.get("id").or(entry.get("name"))?.as_str()?;
    let window = WINDOW_POINTERS.iter().find_map(|pointer| entry.pointer(pointer)?.as_u64());
    Some(ListedModel {
        name: name.trim_start_matches("models/").to_owned(),
        window: window.filter(|window| *window > 0),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_servers_listing_gives_names_and_windows() {
        for (listing, window) in [
            (json!({"data": [{"id": "m", "meta": {"n_ctx": 4096}}]}), Some(4096)),
            (json!({"data": [{"object": "odd"}, {"id": "m", "max_model_len": 0}]}), None),
            (json!({"models": [{"name": "models/m", "inputTokenLimit": 512}]}), Some(512)),
        ] {
            assert_eq!(read(&listing), [ListedModel { name: "m".into(), window }]);
        }
        assert_eq!(read(&json!({"data": null})), []);
    }
}
