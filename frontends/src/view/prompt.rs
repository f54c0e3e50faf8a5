//! The prompt that the user has configured.

use praisonai_state::{Catalog, Preferences};

use super::escape::printable;

const BRANCH_PLACEHOLDER: &str = "{branch}";

/// The prompt as one printable line, with the git branch filled in.
pub(crate) fn prompt_text(preferences: &Preferences, catalog: &dyn Catalog) -> String {
    let mut prompt = preferences.prompt.clone();
    // Looking the branch up reads the disk, so it is done only for a prompt that shows it.
    if prompt.contains(BRANCH_PLACEHOLDER) {
        prompt = prompt.replace(BRANCH_PLACEHOLDER, &catalog.branch().unwrap_or_default());
    }
    printable(&prompt).replace(['\n', '\t'], " ")
}
