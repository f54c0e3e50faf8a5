//! The providers that `praisonai login` has saved: one file each, in a folder that only the user can read.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use praisonai_providers::Login;
use praisonai_workspace::{KEYS_FOLDER, write_private};

use crate::{ConfigError, Environment, ReadError};

const EXTENSION: &str = "json";

/// The saved providers of one home.
pub struct Logins {
    folder: PathBuf,
}

impl Logins {
    /// It fails if there is no home.
    pub fn of(environment: &Environment) -> Result<Self, ConfigError> {
        Ok(Self { folder: environment.home()?.join(KEYS_FOLDER) })
    }

    /// The name of each provider that has a file, whether or not that can be read.
    pub fn names(&self) -> Vec<String> {
        let files =
            self.folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let files = files.filter(|path| path.extension().is_some_and(|end| end == EXTENSION));
        let mut names: Vec<_> =
            files.filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned())).collect();
        names.sort();
        names
    }

    /// Each login that can be read, and a warning for each that cannot.
    pub(crate) fn load(&self) -> (BTreeMap<String, Login>, Vec<String>) {
        let (mut logins, mut warnings) = (BTreeMap::new(), Vec::new());
        for name in self.names() {
            match read(&self.file(&name)) {
                Ok(login) => drop(logins.insert(name, login)),
                Err(error) => {
                    warnings.push(format!("{error}. Run `praisonai login {name}` again."));
                }
            }
        }
        (logins, warnings)
    }

    /// Saves a login in place of any earlier one, and gives its file.
    pub fn save(&self, provider: &str, login: &Login) -> io::Result<PathBuf> {
        let file = self.file(provider);
        write_private(&file, &serde_json::to_vec(login)?)?;
        Ok(file)
    }

    /// Deletes a provider's file.
    pub fn remove(&self, provider: &str) -> io::Result<()> {
        std::fs::remove_file(self.file(provider))
    }

    fn file(&self, provider: &str) -> PathBuf {
        self.folder.join(format!("{}.{EXTENSION}", provider.replace('/', "_")))
    }
}

fn read(file: &Path) -> Result<Login, ReadError> {
    // The parser's own message may quote the key.
    let parse = |bytes: Vec<u8>| {
        serde_json::from_slice(&bytes).map_err(|_| io::Error::other("it is damaged"))
    };
    std::fs::read(file)
        .and_then(parse)
        .map_err(|source| ReadError::Io { path: file.to_owned(), source })
}
