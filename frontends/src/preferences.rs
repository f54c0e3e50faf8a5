//! What the frontends make of the user's preferences.

use praisonai_state::{Catalog, Preferences};

/// The user's prompt, with the branch filled in.
pub(crate) fn prompt(preferences: &Preferences, catalog: &dyn Catalog) -> String {
    let branch = if preferences.prompt.contains("{branch}") { catalog.branch() } else { None };
    let prompt = preferences.prompt.replace("{branch}", &branch.unwrap_or_default());
    crate::view::printable(&prompt).replace(['\n', '\t'], " ")
}
