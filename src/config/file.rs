//! Reads a YAML config file into entries that know their line.

use std::fmt;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, bail};
use praisonai_state::words::nearest;
use praisonai_workspace::read_at_most;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_saphyr::Spanned;

use super::Entry;

const MAX_MIB: u64 = 1;

/// Other names for keys, from the Python original's `RuntimeConfig`.
const ALIASES: &[(&str, &str)] = &[("model", "agent.model"), ("verbose", "output.verbose")];

enum Node {
    Map(Vec<(Spanned<String>, Node)>),
    Leaf(Value),
}

pub fn read(path: &Path) -> anyhow::Result<String> {
    let name = path.display();
    if !path.is_file() {
        bail!("{name} is not a file");
    }
    let bytes = File::open(path)
        .and_then(|file| read_at_most(file, MAX_MIB))
        .with_context(|| name.to_string())?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// `shape` is the default config, whose keys are the known ones. Any other adds to `warnings`.
pub(super) fn entries(
    name: &str,
    text: &str,
    shape: &Value,
    warnings: &mut Vec<String>,
) -> anyhow::Result<Vec<Entry>> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    let root: Option<Node> =
        serde_saphyr::from_str_with_options(text, options).map_err(|error| {
            let line = error.location().map(|at| format!(":{}", at.line())).unwrap_or_default();
            anyhow::anyhow!(
                "{name}{line}: {}",
                error.render_with_formatter(&serde_saphyr::UserMessageFormatter)
            )
        })?;
    let mut pending = match root {
        None | Some(Node::Leaf(Value::Null)) => Vec::new(),
        Some(Node::Map(fields)) => vec![(Vec::<String>::new(), fields)],
        Some(Node::Leaf(_)) => bail!("{name}:1: expected `key: value` lines"),
    };
    let mut entries = Vec::new();
    while let Some((parent, fields)) = pending.pop() {
        for (key, node) in fields {
            let source = format!("{name}:{}", key.referenced.line());
            let mut path = parent.clone();
            if is_open(lookup(shape, &parent)) {
                path.push(key.value);
                entries.push(Entry { path, value: node.into_value(), source });
                continue;
            }
            let alias = ALIASES.iter().find(|(alias, _)| parent.is_empty() && *alias == key.value);
            path.extend(
                alias.map_or(key.value.as_str(), |(_, real)| real).split('.').map(str::to_owned),
            );
            match (lookup(shape, &path), node) {
                (None, _) => warnings.push(format!("{source}: {}", unknown_key(&path, shape))),
                (_, Node::Leaf(Value::Null)) => {}
                (Some(Value::Object(_)), Node::Map(fields)) => pending.push((path, fields)),
                (Some(Value::Object(_)), Node::Leaf(_)) => {
                    bail!("{source}: {}: expected `key: value` lines under it", path.join("."))
                }
                (Some(_), node) => entries.push(Entry { path, value: node.into_value(), source }),
            }
        }
    }
    Ok(entries)
}

pub(super) fn lookup<'a>(tree: &'a Value, path: &[String]) -> Option<&'a Value> {
    path.iter().try_fold(tree, |tree, key| tree.get(key))
}

/// A section with no keys of its own takes any names, such as those of servers.
fn is_open(section: Option<&Value>) -> bool {
    section.and_then(Value::as_object).is_some_and(serde_json::Map::is_empty)
}

/// The path of every value in a tree, and of every open section.
pub(super) fn keys(tree: &Value) -> Vec<Vec<String>> {
    let Some(fields) = tree.as_object().filter(|fields| !fields.is_empty()) else {
        return vec![Vec::new()];
    };
    fields
        .iter()
        .flat_map(|(key, value)| {
            keys(value).into_iter().map(|rest| [vec![key.clone()], rest].concat())
        })
        .collect()
}

fn unknown_key(path: &[String], shape: &Value) -> String {
    let (key, all) = (path.join("."), keys(shape));
    let siblings: Vec<_> = all
        .iter()
        .filter(|known| known.len() >= path.len())
        .map(|known| known[..path.len()].join("."))
        .collect();
    let misplaced =
        all.iter().find(|known| known.last() == path.last()).map(|known| known.join("."));
    let near = misplaced.as_deref().or_else(|| nearest(&key, siblings.iter().map(String::as_str)));
    format!(
        "unknown key `{key}`.{}",
        near.map(|near| format!(" Did you mean `{near}`?")).unwrap_or_default()
    )
}

impl Node {
    fn into_value(self) -> Value {
        match self {
            Self::Leaf(value) => value,
            Self::Map(fields) => {
                fields.into_iter().map(|(key, node)| (key.value, node.into_value())).collect()
            }
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyNode)
    }
}

struct AnyNode;

macro_rules! leaves {
    ($($visit:ident: $type:ty),*) => {$(
        fn $visit<E>(self, value: $type) -> Result<Node, E> {
            Ok(Node::Leaf(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for AnyNode {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    leaves!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Leaf(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| items.next_element::<Value>().transpose())
            .collect::<Result<_, _>>()
            .map(Node::Leaf)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Node::Map)
    }
}
