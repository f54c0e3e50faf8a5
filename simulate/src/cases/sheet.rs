//! Finds the header and the rows of a CSV file, however a person or a spreadsheet has saved it.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use csv::StringRecord;
use praisonai_state::UnknownName;
use praisonai_tools::Toolbox;

use super::case::Case;
use super::row::{COLUMNS, Row, RowError};
use crate::files::{ReadError, read_text};

/// How many lines from the top are searched for the header.
const HEADER_SEARCH_LINES: usize = 20;
const DELIMITERS: [u8; 3] = *b",;\t";

/// Why none of a file's cases can be run. `file` is always its path or name.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say what the fields are")]
pub enum SheetError {
    /// The file cannot be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// No line near the top names the required columns.
    #[error(
        "{file}: no header was found. One line must name the columns `id`, `name` and `prompts`"
    )]
    NoHeader { file: String },
    /// The header names a column that does not exist.
    #[error("{file}:{line}: {source}")]
    UnknownColumn { file: String, line: usize, source: UnknownName },
    /// The header names a column twice.
    #[error("{file}:{line}: the column `{column}` is there twice")]
    DuplicateColumn { file: String, line: usize, column: String },
    /// The rows are not CSV.
    #[error("{file}: {source}")]
    Csv { file: String, source: csv::Error },
    /// There is a header, and no row below it.
    #[error("{file}: it has no test cases")]
    NoCases { file: String },
}

/// A row that cannot be run.
#[derive(Debug, thiserror::Error)]
#[error("{file}:{line}: {source}")]
pub struct Malformed {
    /// The row's id, or else its line.
    pub id: String,
    file: String,
    line: usize,
    source: RowError,
}

/// Reads the cases of a file. A fault in one row spoils that row alone.
pub fn load(path: &Path) -> Result<Vec<Result<Case, Malformed>>, SheetError> {
    parse(&path.display().to_string(), &read_text("CSV file", path)?)
}

/// The same as [`load`], for the text of a file. Errors begin with `file`.
pub fn parse(file: &str, text: &str) -> Result<Vec<Result<Case, Malformed>>, SheetError> {
    let header =
        Header::find(text).ok_or_else(|| SheetError::NoHeader { file: file.to_owned() })?;
    header.check_columns(file)?;
    let body = &text[header.end..];
    let has_open_quote = body.matches('"').count() % 2 == 1;
    let toolbox = Toolbox::builtin();
    let tools: Vec<_> = toolbox.iter().map(|tool| tool.name()).collect();

    let mut ids = HashSet::new();
    let mut cases = Vec::new();
    for record in reader(body, header.delimiter).records() {
        let record = record.map_err(|source| SheetError::Csv { file: file.to_owned(), source })?;
        let row = header.row(&record);
        if row.0.is_empty() {
            continue;
        }
        let line = header.line + line_of(&record, body);
        let id = row.text("id").unwrap_or_else(|| format!("line {line}"));
        let case = if row.0.contains_key(NO_COLUMN) {
            Err(RowError::StrayCell)
        } else if !ids.insert(id.clone()) {
            Err(RowError::DuplicateId(id.clone()))
        } else if has_open_quote && record.iter().any(|cell| header.has_swallowed_rows(cell)) {
            Err(RowError::OpenQuote)
        } else {
            row.to_case(&tools)
        };
        cases.push(case.map_err(|source| Malformed { id, file: file.to_owned(), line, source }));
    }
    if cases.is_empty() {
        return Err(SheetError::NoCases { file: file.to_owned() });
    }
    Ok(cases)
}

/// The column of a cell that has an empty header cell above it, or none.
const NO_COLUMN: &str = "";

struct Header {
    /// Its line number, counted from 1.
    line: usize,
    /// The offset of the first byte after it.
    end: usize,
    delimiter: u8,
    columns: Vec<String>,
}

impl Header {
    /// The header is the first line that names `id` and `prompts`, with any of the delimiters.
    fn find(text: &str) -> Option<Self> {
        let mut end = 0;
        let lines = text.split_inclusive(['\n', '\r']).take(HEADER_SEARCH_LINES);
        for (index, line) in lines.enumerate() {
            end += line.len();
            for delimiter in DELIMITERS {
                let columns = column_names(line, delimiter);
                let has = |wanted: &str| columns.iter().any(|column| column == wanted);
                if has("id") && has("prompts") {
                    return Some(Self { line: index + 1, end, delimiter, columns });
                }
            }
        }
        None
    }

    fn check_columns(&self, file: &str) -> Result<(), SheetError> {
        let file = file.to_owned();
        for (index, column) in self.columns.iter().enumerate() {
            if column == NO_COLUMN {
                continue;
            }
            if !COLUMNS.contains(&column.as_str()) {
                let source = UnknownName::new("column", column, COLUMNS.iter().copied());
                return Err(SheetError::UnknownColumn { file, line: self.line, source });
            }
            if self.columns[..index].contains(column) {
                let column = column.clone();
                return Err(SheetError::DuplicateColumn { file, line: self.line, column });
            }
        }
        Ok(())
    }

    fn row<'a>(&'a self, record: &'a StringRecord) -> Row<'a> {
        let mut cells = BTreeMap::new();
        for (index, cell) in record.iter().enumerate() {
            if !cell.is_empty() {
                cells.insert(self.columns.get(index).map_or(NO_COLUMN, String::as_str), cell);
            }
        }
        Row(cells)
    }

    /// Whether a later line of a cell looks like a whole row, as it does after a quote left open.
    fn has_swallowed_rows(&self, cell: &str) -> bool {
        let cells_in_a_row = self.columns.len().max(3);
        let mut later_lines = cell.lines().skip(1);
        later_lines.any(|line| line.split(char::from(self.delimiter)).count() >= cells_in_a_row)
    }
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes())
}

/// Reads a line as a header, in which `Expected Tools` stands for `expected_tools`.
fn column_names(line: &str, delimiter: u8) -> Vec<String> {
    let Some(Ok(record)) = reader(line, delimiter).records().next() else { return Vec::new() };
    record.iter().map(|name| name.to_lowercase().replace([' ', '-'], "_")).collect()
}

/// The line of `body` on which a record begins, counted from 1.
fn line_of(record: &StringRecord, body: &str) -> usize {
    // The reader's position is that of the blank lines before the record.
    let position = record.position().map_or(0, |position| position.byte() as usize);
    let from_record = body[position..].trim_start_matches(['\n', '\r']);
    let before_record = &body[..body.len() - from_record.len()];
    before_record.matches('\n').count() + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_header_is_found_below_a_title_with_any_delimiter_and_letter_case() {
        let texts = [
            "id,name,prompts\na,A,\"hi, you\"\n",
            "id;name;prompts\ra;A;hi, you\r",
            "sep=\t\nID\t Name\tPrompts\t\n\na\tA\thi, you\t\n\t\t\n",
        ];
        for text in texts {
            let cases = parse("t", text).unwrap();
            assert_eq!(cases.len(), 1, "{text:?}");
            assert_eq!(cases[0].as_ref().unwrap().prompts, ["hi, you"]);
        }
    }

    #[test]
    fn a_fault_in_the_header_spoils_the_whole_file() {
        let cases = [
            ("id,name\na,A\n", "t: no header was found."),
            ("Title\nid,prompts,nmae\n", "t:2: unknown column `nmae`. Did you mean `name`?"),
            ("id,prompts,ID\n", "t:1: the column `id` is there twice"),
            ("id,name,prompts\n,,\n", "t: it has no test cases"),
        ];
        for (text, start) in cases {
            let message = parse("t", text).err().unwrap().to_string();
            assert!(message.starts_with(start), "{message}");
        }
    }

    #[test]
    fn a_malformed_row_has_its_line_even_after_blank_lines_and_cells_of_several_lines() {
        let text = "id,name,prompts\na,A,\"one\ntwo\"\n\na,B,hi\n,C,hi\nd,D,hi,extra\ne,E,\"open\nf,F,hi\n";
        let mut found = Vec::new();
        for malformed in parse("t", text).unwrap().into_iter().filter_map(Result::err) {
            found.push(format!("[{}] {malformed}", malformed.id));
        }
        let expected = [
            "[a] t:5: the id `a` is used twice",
            "[line 6] t:6: `id` is empty",
            "[d] t:7: it has a cell under no column. Put a text with a delimiter in quotes",
            "[e] t:8: a quote is not closed",
        ];
        assert_eq!(found, expected);
    }
}
