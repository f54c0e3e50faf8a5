//! Claude Code's session files. Their rows form a tree, since a user can go back to any message.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::{Item, Mark, Transcript, list, string, text_of};

/// The program writes these in the user's name.
const INJECTED: [&str; 5] =
    ["<local-command-", "<command-", "<system-reminder>", "<bash-std", "[Request interrupted"];

struct Node {
    id: String,
    parent: Option<String>,
    items: Vec<Item>,
    /// If it is a compaction, the older rows that stayed.
    kept: Option<Vec<String>>,
}

pub(super) fn read(rows: impl Iterator<Item = Value>) -> Transcript {
    let mut transcript = Transcript::default();
    let mut nodes = Vec::new();
    for row in rows {
        if let Some(title) = row["customTitle"].as_str() {
            transcript.title = Some(title.to_owned());
        }
        if !row["uuid"].is_string() || row["isSidechain"] == true {
            continue;
        }
        // The results of calls that ran side by side hang on branches of their own.
        for block in list(&row["message"]["content"]) {
            if block["type"] == "tool_result" {
                transcript.add_result(
                    &block["tool_use_id"],
                    &block["content"],
                    block["is_error"] == true,
                );
            }
        }
        let kept = row
            .get("compactMetadata")
            .map(|it| list(&it["preservedMessages"]["uuids"]).iter().map(string).collect());
        let parent = row["parentUuid"].as_str().or(row["logicalParentUuid"].as_str());
        nodes.push(Node {
            id: string(&row["uuid"]),
            parent: parent.map(str::to_owned),
            items: items_of(&row),
            kept,
        });
    }
    let standing = standing(&nodes);
    let kept: HashSet<_> = nodes.iter().filter_map(|node| node.kept.clone()).flatten().collect();
    for (index, node) in nodes.into_iter().enumerate() {
        if standing.contains(&index) {
            if kept.contains(&node.id) && !node.items.is_empty() {
                // A mark would split a reply whose blocks are rows of their own.
                let is_in_reply =
                    matches!(transcript.items.last(), Some(Item::Text(_) | Item::Call { .. }));
                if !is_in_reply || matches!(node.items[0], Item::Prompt(_)) {
                    transcript.items.push(Item::Mark(Mark::KeptFromHere));
                }
            }
            transcript.items.extend(node.items);
        }
    }
    transcript
}

/// The rows from the last one back to the first, and the summaries of the compactions among them.
fn standing(nodes: &[Node]) -> HashSet<usize> {
    let by_id: HashMap<_, _> =
        nodes.iter().enumerate().map(|(index, node)| (&node.id, index)).collect();
    let parent_of = |index: usize| by_id.get(nodes[index].parent.as_ref()?).copied();
    let mut standing = HashSet::new();
    let mut next = nodes.len().checked_sub(1);
    while let Some(index) = next
        && standing.insert(index)
    {
        next = parent_of(index);
    }
    // Of calls that ran side by side, the conversation goes on from the one that ended last.
    for (index, node) in nodes.iter().enumerate() {
        if matches!(node.items[..], [Item::Call { .. }, ..])
            && parent_of(index).is_some_and(|parent| {
                standing.contains(&parent)
                    && matches!(nodes[parent].items[..], [.., Item::Call { .. }])
            })
        {
            standing.insert(index);
        }
    }
    // The rows after a compaction may hang on a row that it kept, and so pass its summary by.
    for index in 0..nodes.len() {
        if let Some(boundary) = parent_of(index).filter(|parent| nodes[*parent].kept.is_some())
            && parent_of(boundary).is_some_and(|before| standing.contains(&before))
        {
            standing.insert(index);
        }
    }
    standing
}

/// What the user has typed, if the row is that.
pub(super) fn typed(row: &Value) -> Option<String> {
    let is_prompt = row["type"] == "user"
        && ["isMeta", "isCompactSummary", "isSidechain"].iter().all(|key| row[key] != true);
    let content = &row["message"]["content"];
    let mut texts: Vec<_> =
        list(content).iter().filter_map(|block| block["text"].as_str()).collect();
    texts.extend(content.as_str());
    texts.retain(|text| !INJECTED.iter().any(|start| text.starts_with(start)));
    if is_prompt && !texts.is_empty() { Some(texts.join("\n")) } else { None }
}

fn items_of(row: &Value) -> Vec<Item> {
    let message = &row["message"];
    let blocks = list(&message["content"]);
    if row["isCompactSummary"] == true {
        return vec![Item::Mark(Mark::Summary(text_of(&message["content"])))];
    }
    if let Some(text) = typed(row) {
        let mut parts = vec![json!({"text": text})];
        for source in
            blocks.iter().filter(|block| block["type"] == "image").map(|block| &block["source"])
        {
            let url = format!(
                "data:{};base64,{}",
                string(&source["media_type"]),
                string(&source["data"])
            );
            parts.push(json!({"image_url": {"url": url}}));
        }
        return vec![Item::Prompt(parts)];
    }
    let mut items = Vec::new();
    let is_reply = row["type"] == "assistant" && message["model"] != "<synthetic>";
    for block in blocks {
        match block["type"].as_str() {
            Some("text") if is_reply => items.push(Item::Text(string(&block["text"]))),
            Some("tool_use") if is_reply => items.push(Item::Call {
                id: string(&block["id"]),
                name: string(&block["name"]),
                arguments: block["input"].clone(),
            }),
            Some("tool_result") => items.push(Item::EndOfStep),
            _ => {}
        }
    }
    items
}
