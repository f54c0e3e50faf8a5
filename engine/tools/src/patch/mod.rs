//! The `apply_patch` format: changes to several files, made all or not at all.

mod chunks;
mod parse;

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use praisonai_state::event::{PatchedFile, Preview, ToolResult};
use praisonai_workspace::files::Styled;
use praisonai_workspace::{Access, PatchedPath, ResolvedPath, Running, ToolError};
use serde_json::{Map, Value};

use self::parse::Section;
pub(crate) use self::parse::in_command;
use crate::change::Change;
use crate::notebook::Notebook;
use crate::{Plan, Planning};

pub(crate) const TOOL: &str = "apply_patch";

/// The files that a patch has named so far, each with what it is to hold.
#[derive(Default)]
struct Patch {
    files: Vec<(Change, Option<Vec<u8>>)>,
}

/// Plans a patch whose relative paths start from `folder`.
pub(crate) fn plan(text: &str, folder: &str, planning: &Planning) -> Result<Plan, ToolError> {
    let mut patch = Patch::default();
    let mut sections = parse::parse(text).map_err(|error| error.to_string())?.into_iter();
    let added = sections.try_for_each(|section| patch.add(section, Path::new(folder), planning));
    let plan = match added.and_then(|()| patch.check()) {
        Ok(()) => patch.into_plan(),
        // Even to learn which file was the first to fail tells something of those before it.
        Err(error) if patch.is_any_guarded(planning) => {
            Plan::ready(patch.access(), ToolResult::error(error))
        }
        Err(error) => match patch.files.last() {
            Some((change, _)) => change.refuse(error.to_string()),
            None => return Err(error),
        },
    };
    Ok(Plan { acts_as: Some(TOOL), ..plan })
}

fn patched_path(path: ResolvedPath, exists: bool, stays: bool) -> PatchedPath {
    let tool = match (exists, stays) {
        (true, false) => "acp_delete_file",
        (true, true) => "acp_edit_file",
        (false, _) => "write_file",
    };
    PatchedPath { path, is_deleted: exists && !stays, tool }
}

/// The patch in a call of `apply_patch` or of a shell, with the folder that it starts from.
pub fn patch_in(arguments: &Map<String, Value>) -> Option<(String, String)> {
    let mut texts = arguments.values().filter_map(Value::as_str);
    texts.find_map(|text| {
        if text.trim_start().starts_with(parse::BEGIN) {
            Some((String::new(), text.to_owned()))
        } else {
            in_command(text)
        }
    })
}

/// A plan that has the permission which the patch in a call needs, going by its text alone. It is for
/// a call that is played back where its files are not.
pub fn plan_unread(arguments: &Map<String, Value>, planning: &Planning) -> Option<Plan> {
    let (folder, text) = patch_in(arguments)?;
    let mut files = Vec::new();
    for section in parse::parse(&text).ok()? {
        let changes = match section {
            Section::Add { path, .. } => vec![(path, false, true)],
            Section::Delete { path } => vec![(path, true, false)],
            Section::Update { path, move_to: None, .. } => vec![(path, true, true)],
            Section::Update { path, move_to: Some(to), .. } => {
                vec![(path, true, false), (to, false, true)]
            }
        };
        for (path, exists, stays) in changes {
            let path = planning.workspace.locate(Path::new(&folder).join(path).to_str()?).ok()?;
            files.push(patched_path(path, exists, stays));
        }
    }
    Some(Plan { acts_as: Some(TOOL), ..Plan::ready(Access::patch(files), ToolResult::not_run()) })
}

impl Patch {
    fn add(
        &mut self,
        section: Section,
        folder: &Path,
        planning: &Planning,
    ) -> Result<(), ToolError> {
        let within = |path: &str| folder.join(path).to_string_lossy().into_owned();
        match section {
            Section::Add { path, content } => {
                let (change, after) = self.entry(&within(&path), false, planning)?;
                change.require_fresh()?;
                let name = &change.file.shown;
                if after.as_ref().is_some_and(|old| !old.is_empty())
                    && !planning.seen.contains_key(name)
                {
                    return Err(format!("{name} exists. Read it before you replace it").into());
                }
                *after = Some(change.rewritten(&content));
            }
            Section::Delete { path } => drop(self.remove(&within(&path), true, planning)?),
            Section::Update { path, move_to, chunks } => {
                let (change, after) = self.entry(&within(&path), true, planning)?;
                let name = &change.file.shown;
                let file = Styled::new(after.as_deref().unwrap_or_default());
                if file.is_binary() && !chunks.is_empty() {
                    return Err(format!("{name} is a binary file").into());
                }
                if !chunks.is_empty() {
                    let mut patched =
                        |text: &str| chunks::apply(text, &chunks, &mut change.remarks);
                    let text = match Notebook::parse(name, &file.body) {
                        Some(notebook) => {
                            patched(&notebook.sources()).map(|it| notebook.with_sources(&it))
                        }
                        None => patched(&String::from_utf8_lossy(&file.body)),
                    };
                    let text =
                        text.map_err(|error| format!("{name}: {error}{}", change.staleness()))?;
                    let bytes = file.rewritten(&text);
                    change.check(&bytes).map_err(|loss| loss.to_string())?;
                    *after = Some(bytes);
                }
                if let Some(target) = move_to.filter(|target| *target != path) {
                    self.relocate(&within(&path), &within(&target), planning)?;
                }
            }
        }
        Ok(())
    }

    /// The file at a path, as the patch has left it so far.
    fn entry(
        &mut self,
        path: &str,
        must_exist: bool,
        planning: &Planning,
    ) -> Result<&mut (Change, Option<Vec<u8>>), ToolError> {
        let real = planning.workspace.locate(path)?.real;
        let index = self
            .files
            .iter()
            .position(|(change, _)| change.file.real == real)
            .unwrap_or(self.files.len());
        if index == self.files.len() {
            let change = if must_exist {
                Change::of_existing(path, planning)?
            } else {
                Change::begin(path, planning)?
            };
            let now = change.before.clone();
            self.files.push((change, now));
        }
        let entry = &mut self.files[index];
        if must_exist && entry.1.is_none() {
            return Err(format!("{} does not exist", entry.0.file.shown).into());
        }
        Ok(entry)
    }

    /// Has a file go, and gives its content and its permission bits.
    fn remove(
        &mut self,
        path: &str,
        loses_content: bool,
        planning: &Planning,
    ) -> Result<(Option<Vec<u8>>, Option<u32>), ToolError> {
        if planning.workspace.locate_entry(path)?.real.is_symlink() {
            return Err(format!("{path} is a link. Use acp_delete_file, or a command").into());
        }
        let (change, after) = self.entry(path, true, planning)?;
        if loses_content {
            change.require_fresh()?;
        }
        // It is also what the file gets back, should the patch fail halfway.
        change.mode =
            change.file.real.metadata().ok().map(|file| file.permissions().mode() & 0o7777);
        Ok((after.take(), change.mode))
    }

    fn relocate(&mut self, from: &str, to: &str, planning: &Planning) -> Result<(), ToolError> {
        let (content, mode) = self.remove(from, false, planning)?;
        let (change, after) = self.entry(to, false, planning)?;
        if after.is_some() {
            return Err(
                format!("{} exists, and the move would overwrite it", change.file.shown).into()
            );
        }
        (*after, change.mode) = (content, mode);
        Ok(())
    }

    fn check(&self) -> Result<(), ToolError> {
        for (change, after) in &self.files {
            after
                .as_ref()
                .map_or(Ok(()), |after| change.check(after))
                .map_err(|loss| loss.to_string())?;
        }
        if self.files.iter().all(|(change, after)| change.before == *after) {
            return Err("the patch changes nothing".into());
        }
        Ok(())
    }

    fn is_any_guarded(&self, planning: &Planning) -> bool {
        self.files
            .iter()
            .any(|(change, _)| !change.file.inside || planning.policy.hides(&change.file))
    }

    fn access(&self) -> Access {
        let path = |(change, after): &(Change, Option<Vec<u8>>)| {
            patched_path(change.file.clone(), change.before.is_some(), after.is_some())
        };
        Access::patch(self.files.iter().map(path).collect())
    }

    fn into_plan(mut self) -> Plan {
        let access = self.access();
        self.files.retain(|(change, after)| change.before != *after);
        let files: Vec<_> =
            self.files.iter().map(|(change, after)| change.diff(after.as_deref())).collect();
        Plan::blocking(access, Preview::Patch { files: files.clone() }, move |running| {
            let known_errors: Vec<_> =
                self.files.iter().map(|(change, _)| change.known_errors(&running)).collect();
            self.store()?;
            let mut reports = Vec::new();
            for (((change, after), diff), known) in self.files.iter().zip(&files).zip(known_errors)
            {
                reports.push(change.report(after.as_deref(), diff.clone(), known, &running));
            }
            let content: Vec<_> = reports.iter().map(|report| report.content.as_str()).collect();
            let added: usize = files.iter().map(|diff| diff.added()).sum();
            let removed: usize = files.iter().map(|diff| diff.removed()).sum();
            let mut result = ToolResult::ok(content.join("\n"), format!("+{added} -{removed}"));
            for (diff, report) in files.into_iter().zip(reports) {
                result.patched.extend(report.seen.map(|seen| PatchedFile { diff, seen }));
            }
            Ok(result)
        })
    }

    /// Deletions come last, so that no crash finds a file that was being moved in neither place.
    fn store(&self) -> Result<(), ToolError> {
        self.files.iter().try_for_each(|(change, _)| change.require_untouched())?;
        let mut in_order: Vec<_> = self.files.iter().collect();
        in_order.sort_by_key(|(_, after)| after.is_none());
        for (index, (change, after)) in in_order.iter().enumerate() {
            let Err(error) = change.store(after.as_deref()) else { continue };
            let mut message = format!("{error}. The patch was taken back");
            for (change, _) in in_order[..index].iter().rev() {
                if let Err(error) = change.store(change.before.as_deref()) {
                    message += &format!(", except that {error}");
                }
            }
            return Err(message.into());
        }
        Ok(())
    }
}

/// Applies a patch in a folder, with no question and no checkpoint, and says what it did. It is for a
/// shell command, which has had both.
pub async fn apply(text: &str, planning: &Planning) -> Result<ToolResult, ToolError> {
    (plan(text, "", planning)?.action)(Running::default()).await
}
