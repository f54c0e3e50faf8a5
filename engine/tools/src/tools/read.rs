//! `read_file`: one page of a file, in bounded memory however large the file is.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};

use encoding_rs_io::DecodeReaderBytesBuilder;
use praisonai_state::event::{FileVersion, Preview, ToolResult};
use praisonai_state::words::{self, counted};

use crate::files::{self, MAX_EDIT_BYTES};
use crate::tool::Builtin;
use crate::{
    Access, Arguments, Effect, Parameter, Plan, Planning, ResolvedPath, Running, ToolError, Type,
};

const PAGE_LINES: u64 = 2000;
const PAGE_BYTES: usize = 50_000;
const LINE_CHARS: usize = 2000;

pub(super) const READ_FILE: Builtin = Builtin {
    name: "read_file",
    description: "Read a text file. Each line starts with its number and a tab, which are not in the file.",
    twin_of: None,
    effect: Effect::Read,
    parameters: &[
        Parameter::required("path", ""),
        Parameter::optional("offset", Type::Count, "First line, from 1"),
        Parameter::optional("limit", Type::Count, "Most lines (2000)"),
    ],
    plan,
};

fn plan(arguments: &Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let place = planning.workspace.locate(arguments.text("path"))?;
    let first = arguments.count("offset").unwrap_or(1);
    let limit = arguments.count("limit").unwrap_or(PAGE_LINES);
    Ok(Plan::blocking(Access::Read(place.clone()), Preview::None, move |running| {
        let (file, metadata) = files::open(&place)?;
        let page = Page { place: &place, size: metadata.len(), first, limit };
        page.read(file, &running).map_err(|error| files::failure(&place, error))
    }))
}

struct Page<'a> {
    place: &'a ResolvedPath,
    size: u64,
    first: u64,
    limit: u64,
}

impl Page<'_> {
    fn read(&self, mut file: File, running: &Running) -> io::Result<ToolResult> {
        let small = self.size <= MAX_EDIT_BYTES;
        let mut hash = None;
        if small {
            hash =
                Some(blake3::Hasher::new().update_reader(&file)?.finalize().to_hex().to_string());
            file.rewind()?;
        }
        let mut decoded =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
        let mut start = Vec::new();
        decoded.by_ref().take(8192).read_to_end(&mut start)?;
        let mut reader = BufReader::new(start.as_slice().chain(decoded));
        let name = &self.place.shown;
        let mut result = if start.contains(&0) {
            ToolResult::ok(
                format!("{name} is a binary file of {} bytes. It is not shown.", self.size),
                "binary",
            )
        } else {
            self.lines(&mut reader, small, running)?
        };
        result.seen = Some(FileVersion { path: name.clone(), hash });
        Ok(result)
    }

    fn lines(
        &self,
        reader: &mut impl BufRead,
        count_all: bool,
        running: &Running,
    ) -> io::Result<ToolResult> {
        let (mut text, mut number, mut shown) = (String::new(), 0, 0);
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
        let name = &self.place.shown;
        if number == 0 {
            return Ok(ToolResult::ok(format!("{name} is empty."), "empty"));
        }
        if shown == 0 {
            return Ok(ToolResult::error(format!(
                "{name} has only {}",
                counted(number as usize, "line")
            )));
        }
        if !reader.fill_buf()?.is_empty() {
            let total = if count_all {
                (number + reader.split(b'\n').count() as u64).to_string()
            } else {
                format!("a file of {} MiB", self.size >> 20)
            };
            let (first, next) = (self.first, number + 1);
            text += &format!(
                "[Lines {first}-{number} of {total}. The rest is left out: go on with offset={next}.]\n"
            );
        }
        Ok(ToolResult::ok(text, counted(shown as usize, "line")))
    }
}

/// The next line without its ending, cut to [`LINE_CHARS`].
fn next_line(reader: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    if reader.take(4 * LINE_CHARS as u64 + 2).read_until(b'\n', &mut bytes)? == 0 {
        return Ok(None);
    }
    if !bytes.ends_with(b"\n") {
        reader.skip_until(b'\n')?;
    }
    let line = String::from_utf8_lossy(&bytes);
    let line = line.lines().next().unwrap_or("");
    Ok(Some(match words::head(line, LINE_CHARS) {
        head if head.len() < line.len() => format!("{head} [line cut at {LINE_CHARS} characters]"),
        _ => line.to_owned(),
    }))
}
