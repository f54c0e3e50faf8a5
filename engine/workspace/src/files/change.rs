//! One change to one file: planned with a diff, applied only if the file is still as it was
//! planned on, and read back.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use praisonai_state::event::{FileVersion, Preview, ToolResult};
use similar::TextDiff;

use super::{MAX_EDIT_BYTES, Styled, atomic, failure, open};
use crate::{Access, Place, Plan, Planning, ToolError, Workspace};

/// After this long a diff settles for a correct but longer answer.
pub(super) const DIFF_PATIENCE: Duration = Duration::from_millis(500);

pub(crate) struct Change {
    workspace: Arc<Workspace>,
    /// As the model wrote it.
    path: String,
    pub(crate) place: Place,
    /// `None` if the file does not exist.
    pub(crate) before: Option<Vec<u8>>,
}

impl Change {
    pub(crate) fn begin(path: &str, planning: &Planning) -> Result<Self, ToolError> {
        let place = planning.workspace.locate(path)?;
        let before = contents(&place)?;
        if let (Some(bytes), Some(seen)) = (&before, planning.seen.get(&place.shown))
            && hash(bytes) != *seen
        {
            return Err(format!(
                "{} has changed since you read it. Read it again first",
                place.shown
            )
            .into());
        }
        if place.real.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
            return Err(format!("{} is read-only", place.shown).into());
        }
        Ok(Self { workspace: planning.workspace.clone(), path: path.to_owned(), place, before })
    }

    /// The plan that leaves the file with these bytes.
    pub(crate) fn to(self, after: Vec<u8>) -> Plan {
        let diff = diff(&self.place.shown, self.before.as_deref(), Some(&after));
        let (access, preview) = (Access::Path(self.place.clone()), Preview::Diff(diff.clone()));
        Plan::blocking(access, preview, move |_| self.apply(&after, diff))
    }

    fn apply(self, after: &[u8], diff: String) -> Result<ToolResult, ToolError> {
        let place = &self.place;
        let name = &place.shown;
        if self.workspace.locate(&self.path)? != *place || contents(place)? != self.before {
            return Err(format!(
                "{name} changed while this call waited, and was left alone. Read it again"
            )
            .into());
        }
        let mut result = if self.before.as_deref() == Some(after) {
            ToolResult::ok(
                format!("{name} already has this content. Line endings are always kept."),
                "unchanged",
            )
        } else {
            atomic::write(&place.real, after).map_err(|error| failure(place, error))?;
            if contents(place)?.as_deref() != Some(after) {
                return Err(
                    format!("{name} was written, but something else changed it at once").into()
                );
            }
            let count = |sign| diff.lines().skip(2).filter(|line| line.starts_with(sign)).count();
            let lines = format!("+{} -{}", count('+'), count('-'));
            let verb = if self.before.is_some() { "Updated" } else { "Created" };
            ToolResult {
                diff: Some(diff),
                ..ToolResult::ok(format!("{verb} {name} ({lines})."), lines)
            }
        };
        result.seen = Some(FileVersion { path: name.clone(), hash: Some(hash(after)) });
        Ok(result)
    }
}

fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex().to_string()
}

fn contents(place: &Place) -> Result<Option<Vec<u8>>, ToolError> {
    if !place.real.exists() {
        return Ok(None);
    }
    let (mut file, metadata) = open(place)?;
    if metadata.len() > MAX_EDIT_BYTES {
        let limit = MAX_EDIT_BYTES >> 20;
        return Err(format!("{} is over {limit} MiB, the limit for file tools", place.shown).into());
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map_err(|error| failure(place, error))?;
    Ok(Some(bytes))
}

/// A unified diff between two versions of a file, either of which may be absent.
pub(crate) fn diff(name: &str, before: Option<&[u8]>, after: Option<&[u8]>) -> String {
    let header = |side: &str, bytes: Option<&[u8]>| {
        bytes.map_or("/dev/null".into(), |_| format!("{side}/{name}"))
    };
    let headers = format!("--- {}\n+++ {}\n", header("a", before), header("b", after));
    let (old, new) =
        (Styled::new(before.unwrap_or_default()), Styled::new(after.unwrap_or_default()));
    if old.is_binary() || new.is_binary() {
        return format!(
            "{headers}Binary content: {} bytes, then {}\n",
            old.body.len(),
            new.body.len()
        );
    }
    let (old, new) = (String::from_utf8_lossy(&old.body), String::from_utf8_lossy(&new.body));
    let lines = TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(&*old, &*new);
    format!("{headers}{}", lines.unified_diff())
}
