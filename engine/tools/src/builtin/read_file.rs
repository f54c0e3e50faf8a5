//! `read_file`: one page of a file, in bounded memory however large the file is.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};

use encoding_rs_io::DecodeReaderBytesBuilder;
use praisonai_state::event::{FileVersion, Preview, ToolResult};
use praisonai_state::words::{counted, head};
use praisonai_workspace::files::{self, MAX_EDIT_BYTES};
use praisonai_workspace::{Access, Effect, ResolvedPath, Running, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::arguments::nonzero;
use crate::{DeclaredTool, Plan, Planning};

const PAGE_LINES: u64 = 2000;
const PAGE_BYTES: usize = 50_000;
const LINE_CHARS: usize = 2000;
/// Enough for [`LINE_CHARS`] characters of any width, and a line ending.
const LINE_BYTES: u64 = 4 * LINE_CHARS as u64 + 2;
/// A file with a zero byte this near its start is binary.
const SNIFFED_BYTES: u64 = 8192;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
    /// First line, from 1
    offset: Option<u64>,
    /// Most lines (2000)
    limit: Option<u64>,
}

pub(super) fn tool() -> DeclaredTool {
    let description =
        "Read a text file. Each line starts with its number and a tab, which are not in the file.";
    DeclaredTool::new("read_file", description, Effect::Read, plan)
        .targeting_one_file()
        .in_groups(&["basic"])
}

fn plan(arguments: Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let path = planning.workspace.locate(&arguments.path)?;
    let first = nonzero(arguments.offset).unwrap_or(1);
    let limit = nonzero(arguments.limit).unwrap_or(PAGE_LINES);
    Ok(Plan::blocking(Access::Read(path.clone()), Preview::None, move |running| {
        let (file, metadata) = files::open(&path)?;
        let page = Page { path: &path, file_size: metadata.len(), first, limit };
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
        let mut result = if start.contains(&0) {
            let content =
                format!("{name} is a binary file of {} bytes. It is not shown.", self.file_size);
            ToolResult::ok(content, "binary")
        } else {
            self.lines(&mut BufReader::new(start.as_slice().chain(decoded)), running)?
        };
        result.seen = Some(FileVersion { path: name.clone(), hash, unread: false });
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
            let Some(line) = next_line(reader)? else { break };
            number += 1;
            if number >= self.first {
                text += &format!("{number}\t{line}\n");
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

/// The next line without its line ending, cut to [`LINE_CHARS`].
fn next_line(reader: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    if reader.take(LINE_BYTES).read_until(b'\n', &mut bytes)? == 0 {
        return Ok(None);
    }
    if !bytes.ends_with(b"\n") {
        reader.skip_until(b'\n')?;
    }
    let line = String::from_utf8_lossy(&bytes);
    let line = line.lines().next().unwrap_or("");
    let kept = head(line, LINE_CHARS);
    if kept.len() < line.len() {
        return Ok(Some(format!("{kept} [line cut at {LINE_CHARS} characters]")));
    }
    Ok(Some(line.to_owned()))
}
