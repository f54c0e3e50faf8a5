//! Jupyter notebooks, which the model reads and edits as cells and not as JSON.

use praisonai_state::words::head;
use praisonai_workspace::files::Styled;
use praisonai_workspace::shell::{Console, Streams};
use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::{Serializer, Value, json};

use crate::edit::{Edit, Edited, Miss};

/// How much of one output is shown.
const OUTPUT_BYTES: usize = 3000;
const IMAGE_TYPES: [&str; 2] = ["image/png", "image/jpeg"];
const HOW_TO_EDIT: &str = "[A notebook, shown as cells. acp_edit_file changes a cell's source. In new_string, a line `[new code cell]` or `[new markdown cell]` starts another cell. A cell that is left empty goes.]";
/// Parts the cells' sources while they are edited as one text. No model can have quoted it.
const BOUNDARY: &str = "\n\u{1e}\n";

pub(crate) struct Notebook {
    json: Value,
    /// One level of the file's indentation.
    indent: String,
    ends_in_newline: bool,
}

/// A text that the format lets be a list of lines.
fn text_of(value: &Value) -> String {
    match value {
        Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

impl Notebook {
    /// `None` unless the file is named as a notebook, and is one.
    pub(crate) fn parse(name: &str, bytes: &[u8]) -> Option<Self> {
        if !name.ends_with(".ipynb") {
            return None;
        }
        let json: Value = serde_json::from_slice(bytes).ok()?;
        if !json["cells"].as_array()?.iter().all(Value::is_object) {
            return None;
        }
        let second_line = bytes.split(|byte| *byte == b'\n').nth(1).unwrap_or_default();
        let indent = second_line
            .iter()
            .take_while(|byte| b" \t".contains(byte))
            .map(|byte| char::from(*byte));
        Some(Self { json, indent: indent.collect(), ends_in_newline: bytes.ends_with(b"\n") })
    }

    fn cells(&self) -> &[Value] {
        self.json["cells"].as_array().map_or(&[], Vec::as_slice)
    }

    /// The cells with their outputs as text, and in base64 each picture that the text names.
    pub(crate) fn show(&self) -> (String, Vec<String>) {
        let mut text = format!("{HOW_TO_EDIT}\n");
        let mut pictures = Vec::new();
        for (index, cell) in self.cells().iter().enumerate() {
            let kind = cell["cell_type"].as_str().unwrap_or("raw");
            text += &format!(
                "[cell {}: {kind}]\n{}\n",
                index + 1,
                text_of(&cell["source"]).trim_end_matches('\n')
            );
            for output in cell["outputs"].as_array().into_iter().flatten() {
                if let Some(picture) = IMAGE_TYPES.iter().find_map(|kind| output["data"].get(kind))
                {
                    pictures.push(text_of(picture));
                    text += &format!("[output: picture {}]\n", pictures.len());
                } else {
                    text += &format!("[output]\n{}\n", words_of(output).trim_end());
                }
            }
        }
        (text, pictures)
    }

    /// The cells' sources as one text.
    pub(crate) fn sources(&self) -> String {
        let sources: Vec<_> = self.cells().iter().map(|cell| text_of(&cell["source"])).collect();
        sources.join(BOUNDARY)
    }

    /// The notebook's JSON after an edit of its cells' sources.
    pub(crate) fn edit(self, edit: &Edit, name: &str) -> Result<Edited, Miss> {
        let edit = Edit {
            old_string: without_heading(&edit.old_string),
            new_string: without_heading(&edit.new_string),
            replace_all: edit.replace_all,
        };
        let all = Styled::new(self.sources().as_bytes());
        let edited =
            edit.apply(&format!("the cells of {name}"), &all).map_err(without_boundaries)?;
        let json = self.with_sources(&String::from_utf8_lossy(&edited.bytes));
        Ok(Edited { bytes: json.into_bytes(), ..edited })
    }

    /// The notebook's JSON once its [`sources`](Self::sources) have become `text`.
    pub(crate) fn with_sources(mut self, text: &str) -> String {
        let sources: Vec<String> =
            self.cells().iter().map(|cell| text_of(&cell["source"])).collect();
        // An edit may have taken the newline on either side of a boundary.
        let parts = text.split(BOUNDARY.trim_matches('\n'));
        let mut cells = Vec::new();
        for (index, ((cell, before), part)) in
            self.cells().iter().zip(&sources).zip(parts).enumerate()
        {
            let part = part.strip_prefix('\n').filter(|_| index > 0).unwrap_or(part);
            let source =
                part.strip_suffix('\n').filter(|_| index + 1 < sources.len()).unwrap_or(part);
            if source == before {
                cells.push(cell.clone());
            } else {
                cells.extend(rewritten_cell(cell, source));
            }
        }
        self.json["cells"] = cells.into();
        self.to_json()
    }

    /// Gives each cell without outputs those of the `old` cell with the same source, since the model
    /// cannot write them back. It says whether there were any.
    pub(crate) fn take_outputs_of(&mut self, old: &Self) -> bool {
        let has_outputs =
            |cell: &Value| cell["outputs"].as_array().is_some_and(|outputs| !outputs.is_empty());
        let mut spare: Vec<_> = old.cells().iter().filter(|cell| has_outputs(cell)).collect();
        let mut has_taken = false;
        for cell in self.json["cells"].as_array_mut().into_iter().flatten() {
            let same =
                spare.iter().position(|old| text_of(&old["source"]) == text_of(&cell["source"]));
            if let Some(old) = same.map(|index| spare.remove(index))
                && !has_outputs(cell)
                && cell["cell_type"] == "code"
            {
                cell["outputs"] = old["outputs"].clone();
                cell["execution_count"] = old["execution_count"].clone();
                has_taken = true;
            }
        }
        has_taken
    }

    pub(crate) fn to_json(&self) -> String {
        let mut bytes = Vec::new();
        let mut pretty = Serializer::with_formatter(
            &mut bytes,
            PrettyFormatter::with_indent(self.indent.as_bytes()),
        );
        let text = if !self.indent.is_empty() && self.json.serialize(&mut pretty).is_ok() {
            String::from_utf8_lossy(&bytes).into_owned()
        } else {
            self.json.to_string()
        };
        if self.ends_in_newline { text + "\n" } else { text }
    }
}

fn without_boundaries(mut miss: Miss) -> Miss {
    if let Miss::Absent { explanation, .. } = &mut miss {
        *explanation = explanation.replace("\\u{1e}", "\u{1e}").replace('\u{1e}', "[next cell]");
    }
    miss
}

/// A quotation without the line that [`Notebook::show`] puts above a cell.
fn without_heading(text: &str) -> String {
    match text.split_once("]\n") {
        Some((first, rest))
            if first.starts_with("[cell ") && !first.contains('\n') && !rest.is_empty() =>
        {
            rest.to_owned()
        }
        _ => text.to_owned(),
    }
}

/// An output that is no picture, without the colours of a traceback.
fn words_of(output: &Value) -> String {
    let text = match (&output["traceback"], output.get("text"), output["data"].get("text/plain")) {
        (Value::Array(lines), ..) => lines.iter().map(|line| text_of(line) + "\n").collect(),
        (_, Some(text), _) | (_, _, Some(text)) => text_of(text),
        _ => "(not text)".to_owned(),
    };
    let console = Console::new(Streams::Output, OUTPUT_BYTES);
    console.push(text.as_bytes());
    console.whole()
}

/// The cells that a changed source makes: the cell itself unless it is empty, and any new ones.
fn rewritten_cell(cell: &Value, source: &str) -> Vec<Value> {
    let mut parts = vec![(cell.clone(), String::new())];
    for line in source.split_inclusive('\n') {
        let mut new = match line.trim() {
            "[new code cell]" => {
                json!({"cell_type": "code", "execution_count": null, "metadata": {}, "outputs": []})
            }
            "[new markdown cell]" => json!({"cell_type": "markdown", "metadata": {}}),
            _ => {
                parts.last_mut().into_iter().for_each(|(_, text)| text.push_str(line));
                continue;
            }
        };
        if let Some(id) = cell["id"].as_str() {
            let digest = blake3::hash(format!("{id} {} {source}", parts.len()).as_bytes());
            new["id"] = head(&digest.to_hex(), 8).into();
        }
        parts.push((new, String::new()));
    }
    let is_split = parts.len() > 1;
    // If a cell was put in above, the id and the outputs go with the source that they belong to.
    let is_as_before = |(new, text): &(Value, String)| {
        new["cell_type"] == cell["cell_type"] && text.trim() == text_of(&cell["source"]).trim()
    };
    if let Some(index) = parts.iter().position(is_as_before) {
        parts[0].0 = std::mem::replace(&mut parts[index].0, cell.clone());
    }
    let mut cells = Vec::new();
    for (mut cell, text) in parts.into_iter().filter(|(_, text)| !text.trim().is_empty()) {
        let text = if is_split { text.trim_end_matches('\n') } else { &text };
        cell["source"] = if cell["source"].is_string() {
            text.into()
        } else {
            text.split_inclusive('\n').collect()
        };
        cells.push(cell);
    }
    cells
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sources_after(old: &str, new: &str) -> Value {
        let cells =
            ["a = 1\nb = \"2\"", "c\n", ""].map(|source| json!({"source": source, "outputs": [1]}));
        let notebook =
            Notebook::parse("n.ipynb", json!({"cells": cells}).to_string().as_bytes()).unwrap();
        let edit =
            Edit { old_string: old.to_owned(), new_string: new.to_owned(), replace_all: false };
        let edited = Notebook::parse("n.ipynb", &notebook.edit(&edit, "n").unwrap().bytes).unwrap();
        edited.cells().iter().map(|cell| text_of(&cell["source"])).collect()
    }

    #[test]
    fn a_cell_that_is_put_in_above_leaves_the_outputs_with_their_source() {
        let cell = json!({"cell_type": "code", "id": "k", "source": "a", "outputs": [1]});
        let cells = rewritten_cell(&cell, "import os\n[new code cell]\na");
        assert_eq!((&cells[0]["outputs"], &cells[1]), (&json!([]), &cell));
    }

    #[test]
    fn an_edit_changes_adds_or_removes_a_cell_and_leaves_the_others() {
        for (old, new, expected) in [
            ("1\nb = \"2\"", "\"one\"", json!(["a = \"one\"", "c\n", ""])),
            ("\"2\"\n", "3\n", json!(["a = 1\nb = 3", "c\n", ""])),
            ("\nb = \"2\"\n", "", json!(["a = 1", "c\n", ""])),
            ("c", "c\n[new markdown cell]\n# d", json!(["a = 1\nb = \"2\"", "c", "# d", ""])),
            ("[cell 2: code]\nc", "[cell 2: code]\nd", json!(["a = 1\nb = \"2\"", "d\n", ""])),
            ("c\n", "", json!(["a = 1\nb = \"2\"", ""])),
        ] {
            assert_eq!(sources_after(old, new), expected, "{old:?}");
        }
    }
}
