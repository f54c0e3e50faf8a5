//! Draws the repository map: the definitions that the rest of the code refers to most.

use std::collections::{BTreeMap, HashMap};

use praisonai_state::words::counted;

use super::{Definition, Tags};

/// About 1,024 tokens.
const BUDGET_CHARS: usize = 4096;
const MAX_FILES: usize = 50;
const MAX_DEFINITIONS_PER_FILE: usize = 20;
/// A use in the defining file counts for this much less than one in another file.
const OWN_FILE_DISCOUNT: f64 = 0.9;
/// Calls of a method such as `len` or `push` are mostly to some library's method of that name.
const ONE_WORD_METHOD_WEIGHT: f64 = 0.05;

pub(super) struct TaggedFile<'a> {
    pub(super) path: &'a str,
    pub(super) tags: &'a Tags,
}

struct Ranked<'a> {
    score: f64,
    path: &'a str,
    definition: &'a Definition,
}

/// The part of the map that is about one file.
struct Section<'a> {
    path: &'a str,
    /// By line number. Each row starts with a line break.
    rows: BTreeMap<usize, String>,
}

pub(super) fn draw(folder: &str, files: &[TaggedFile<'_>]) -> String {
    let ranked = rank(files);
    if ranked.is_empty() {
        return format!("No definitions were found in `{folder}`.");
    }
    let sections = fill_sections(&ranked);
    let shown: usize = sections.iter().map(|section| section.rows.len()).sum();
    let mut map = format!(
        "Map of {folder}: {shown} of {} in {}, the most referred to first",
        counted(ranked.len(), "definition"),
        counted(files.len(), "file")
    );
    for section in sections {
        map.push('\n');
        map.push_str(section.path);
        map.extend(section.rows.into_values());
    }
    map
}

/// Every definition, the most referred to first. Each file that uses a name counts once, and the
/// definitions of one name share its score.
fn rank<'a>(files: &[TaggedFile<'a>]) -> Vec<Ranked<'a>> {
    let mut files_using = HashMap::<&str, f64>::new();
    let mut times_defined = HashMap::<&str, f64>::new();
    for file in files {
        for name in file.tags.references.keys() {
            *files_using.entry(name).or_default() += 1.0;
        }
        for definition in &file.tags.definitions {
            *times_defined.entry(&definition.name).or_default() += 1.0;
        }
    }
    let mut ranked = Vec::new();
    for file in files {
        for definition in &file.tags.definitions {
            let name = definition.name.as_str();
            let mut uses = files_using.get(name).copied().unwrap_or(0.0);
            if file.tags.references.contains_key(name) {
                uses -= OWN_FILE_DISCOUNT;
            }
            let score = weight(definition) * uses / times_defined[name];
            ranked.push(Ranked { score, path: file.path, definition });
        }
    }
    ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
    ranked
}

fn weight(definition: &Definition) -> f64 {
    let is_one_word = !definition.name.contains(|c: char| c == '_' || c.is_uppercase());
    if definition.kind == "method" && is_one_word { ONE_WORD_METHOD_WEIGHT } else { 1.0 }
}

/// Takes definitions from the top of the ranking until the budget is spent.
fn fill_sections<'a>(ranked: &[Ranked<'a>]) -> Vec<Section<'a>> {
    let mut sections = Vec::<Section<'a>>::new();
    let mut used = 0;
    for Ranked { path, definition, .. } in ranked {
        let existing = sections.iter().position(|section| section.path == *path);
        let has_room = match existing {
            Some(index) => sections[index].rows.len() < MAX_DEFINITIONS_PER_FILE,
            None => sections.len() < MAX_FILES,
        };
        if !has_room {
            continue;
        }
        let row = format!("\n  {:>4}  {}", definition.line, definition.signature);
        used += row.len();
        if existing.is_none() {
            used += path.len() + 1;
        }
        if used > BUDGET_CHARS {
            break;
        }
        match existing {
            Some(index) => {
                sections[index].rows.insert(definition.line, row);
            }
            None => sections.push(Section { path, rows: BTreeMap::from([(definition.line, row)]) }),
        }
    }
    sections
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::syntax::tags;

    fn map_of(sources: &[(&str, &str)]) -> String {
        let parse = |(path, text): &(&str, &str)| tags(Path::new(path), text.as_bytes()).unwrap();
        let all_tags: Vec<_> = sources.iter().map(parse).collect();
        let pairs = sources.iter().zip(&all_tags);
        draw(".", &pairs.map(|((path, _), tags)| TaggedFile { path, tags }).collect::<Vec<_>>())
    }

    #[test]
    fn a_file_that_others_use_comes_first_and_lists_its_definitions_by_line() {
        let map = map_of(&[
            ("a.py", "def own():\n  own()\n  own()\n  shared()"),
            ("b.py", "def unused(): pass\ndef shared(x):\n  pass"),
        ]);
        let expected = [
            "Map of .: 3 of 3 definitions in 2 files, the most referred to first",
            "b.py",
            "     1  def unused(): pass",
            "     2  def shared(x)",
            "a.py",
            "     1  def own()",
        ];
        assert_eq!(map, expected.join("\n"));
    }

    #[test]
    fn one_file_cannot_fill_the_map() {
        let many: String = (0..30).map(|n| format!("def f{n}(): pass\n")).collect();
        let map = map_of(&[("a.py", &many), ("b.py", "def last(): pass")]);
        assert!(map.starts_with("Map of .: 21 of 31 definitions"), "{map}");
        assert!(map.ends_with("b.py\n     1  def last(): pass"), "{map}");
    }

    #[test]
    fn a_folder_without_definitions_says_so() {
        assert_eq!(map_of(&[("a.py", "print(1)")]), "No definitions were found in `.`.");
    }
}
