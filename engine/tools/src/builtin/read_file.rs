//! `read_file`: one page of a file, in bounded memory however large the file is.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};

use encoding_rs_io::DecodeReaderBytesBuilder;
use praisonai_state::event::{FileVersion, Preview, ToolResult};
use praisonai_state::words::{counted, head};
use praisonai_workspace::files::{self, MAX_EDIT_BYTES};
use praisonai_workspace::{Access, Effect, ResolvedPath, Running, ToolError, image};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::arguments::nonzero;
use crate::change::loss::{LINE_CHARS, LINE_CUT};
use crate::notebook::Notebook;
use crate::{DeclaredTool, Plan, Planning, nearest};

const PAGE_LINES: u64 = 2000;
const PAGE_BYTES: usize = 50_000;
/// How much of a line is shown when it is read alone, or from a column on.
const LONG_LINE_CHARS: usize = 40_000;
const MAX_NOTEBOOK_PICTURES: usize = 8;
/// A file with a zero byte this near its start is binary.
const SNIFFED_BYTES: u64 = 8192;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
    /// First line, from 1
    offset: Option<u64>,
    /// Most lines (2000)
    limit: Option<u64>,
    /// A line that is cut says how to use it.
    #[schemars(extend("x-unlisted" = true))]
    column: Option<u64>,
}

pub(super) fn tool() -> DeclaredTool {
    let description = "Read a text file, an image or a notebook. Each line starts with its number and a tab, which are not in the file.";
    DeclaredTool::new("read_file", description, Effect::Read, plan)
        .targeting_one_file()
        .in_groups(&["basic"])
}

fn plan(arguments: Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let path = nearest::locate(&arguments.path, planning)?;
    let first = nonzero(arguments.offset).unwrap_or(1);
    let column = nonzero(arguments.column).unwrap_or(1);
    let limit = if column > 1 { 1 } else { nonzero(arguments.limit).unwrap_or(PAGE_LINES) };
    Ok(Plan::blocking(Access::Read(path.clone()), Preview::None, move |running| {
        let (file, metadata) = files::open(&path)?;
        let page = Page { path: &path, file_size: metadata.len(), first, limit, column };
        let result =
            page.read(file, &running).map_err(|error| files::FileError::from_io(&path, error))?;
        Ok(result)
    }))
}

struct Page<'a> {
    path: &'a ResolvedPath,
    file_size: u64,
    /// The number of its first line, from 1.
    first: u64,
    /// The most lines that it may have.
    limit: u64,
    /// The number of the first character that is shown of a line, from 1.
    column: u64,
}

impl Page<'_> {
    /// Whether the file may be read to its end, to hash it and to count its lines.
    fn is_small_file(&self) -> bool {
        self.file_size <= MAX_EDIT_BYTES
    }

    fn read(&self, mut file: File, running: &Running) -> io::Result<ToolResult> {
        let name = &self.path.shown;
        let mut hash = None;
        if self.is_small_file() {
            let digest = blake3::Hasher::new().update_reader(&file)?.finalize();
            hash = Some(digest.to_hex().to_string());
            file.rewind()?;
        }
        let mut decoded =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
        let mut start = Vec::new();
        decoded.by_ref().take(SNIFFED_BYTES).read_to_end(&mut start)?;
        let may_be_notebook = name.ends_with(".ipynb") && self.is_small_file();
        if image::is_image(&start) || may_be_notebook {
            decoded.by_ref().take(image::MAX_FILE_BYTES).read_to_end(&mut start)?;
        }
        let mut result = if image::is_image(&start) {
            self.picture(&start)
        } else if let Some(notebook) = Notebook::parse(name, &start) {
            self.cells(&notebook, running)?
        } else if start.contains(&0) {
            let content =
                format!("{name} is a binary file of {} bytes. It is not shown.", self.file_size);
            ToolResult::ok(content, "binary")
        } else {
            self.lines(&mut BufReader::new(start.as_slice().chain(decoded)), running)?
        };
        result.seen = Some(FileVersion { path: name.clone(), hash, unread: false });
        Ok(result)
    }

    fn picture(&self, bytes: &[u8]) -> ToolResult {
        let name = &self.path.shown;
        match image::fit(bytes) {
            Ok(fitted) => {
                let result = ToolResult::ok(fitted.describe(name), "image");
                ToolResult { images: vec![fitted.image], ..result }
            }
            Err(error) => ToolResult::error(format!("{name}: {error}")),
        }
    }

    /// A page of a notebook, with the first pictures that it names.
    fn cells(&self, notebook: &Notebook, running: &Running) -> io::Result<ToolResult> {
        let (text, pictures) = notebook.show();
        let mut result = self.lines(&mut text.as_bytes(), running)?;
        let mut shown = Vec::new();
        for (number, picture) in (1..).zip(&pictures) {
            if shown.len() < MAX_NOTEBOOK_PICTURES
                && result.content.contains(&format!("\t[output: picture {number}]"))
                && let Some(fitted) = image::fit_encoded(picture)
            {
                result.images.push(fitted.image);
                shown.push(number.to_string());
            }
        }
        if !shown.is_empty() {
            result.content += &format!("[The pictures that follow: {}]\n", shown.join(", "));
        }
        Ok(result)
    }

    fn lines(&self, reader: &mut impl BufRead, running: &Running) -> io::Result<ToolResult> {
        let mut text = String::new();
        let mut number = 0;
        let mut shown = 0;
        while shown < self.limit && text.len() < PAGE_BYTES {
            if running.cancel.is_cancelled() {
                return Ok(ToolResult::interrupted());
            }
            if reader.fill_buf()?.is_empty() {
                break;
            }
            number += 1;
            if number < self.first {
                reader.skip_until(b'\n')?;
            } else {
                text += &format!("{number}\t{}\n", self.line(number, reader)?);
                shown += 1;
            }
        }
        let name = &self.path.shown;
        if number == 0 {
            return Ok(ToolResult::ok(format!("{name} is empty."), "empty"));
        }
        if shown == 0 {
            let length = counted(number as usize, "line");
            return Ok(ToolResult::error(format!("{name} has only {length}")));
        }
        if !reader.fill_buf()?.is_empty() {
            text += &self.continuation(number, reader);
        }
        Ok(ToolResult::ok(text, counted(shown as usize, "line")))
    }

    /// The reader's next line without its line ending. If it is long, it says how to read on.
    fn line(&self, number: u64, reader: &mut impl BufRead) -> io::Result<String> {
        skip_characters(reader, self.column - 1)?;
        let length = if self.limit == 1 { LONG_LINE_CHARS } else { LINE_CHARS };
        let mut bytes = Vec::new();
        // This is enough for characters of any width, and a line ending.
        reader.take(4 * length as u64 + 2).read_until(b'\n', &mut bytes)?;
        if !bytes.ends_with(b"\n") {
            reader.skip_until(b'\n')?;
        }
        let line = String::from_utf8_lossy(&bytes);
        let line = line.lines().next().unwrap_or("");
        let kept = head(line, length);
        if kept.len() == line.len() {
            return Ok(line.to_owned());
        }
        let next = self.column + length as u64;
        Ok(format!(
            "{kept}{LINE_CUT}{} characters: go on with offset={number} column={next}]",
            next - 1
        ))
    }

    /// Tells the model how much follows line `last`, and how to read on.
    fn continuation(&self, last: u64, rest: &mut impl BufRead) -> String {
        let total = if self.is_small_file() {
            (last + rest.split(b'\n').count() as u64).to_string()
        } else {
            format!("a file of {} MiB", self.file_size >> 20)
        };
        let first = self.first;
        let next = last + 1;
        format!(
            "[Lines {first}-{last} of {total}. The rest is left out: go on with offset={next}.]\n"
        )
    }
}

/// Passes over so many characters, but not over the end of the line.
fn skip_characters(reader: &mut impl BufRead, mut count: u64) -> io::Result<()> {
    if count == 0 {
        return Ok(());
    }
    loop {
        let buffer = reader.fill_buf()?;
        let end = buffer.iter().position(|&byte| {
            let begins_character = byte & 0xc0 != 0x80;
            let stops = byte == b'\n' || (begins_character && count == 0);
            count -= u64::from(begins_character && !stops);
            stops
        });
        let (length, is_done) = (end.unwrap_or(buffer.len()), end.is_some() || buffer.is_empty());
        reader.consume(length);
        if is_done {
            return Ok(());
        }
    }
}
