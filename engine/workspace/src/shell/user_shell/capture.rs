//! Asks the user's shell what its start-up files have set up.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use super::{UserShell, quote, search_path};
use crate::shell::SystemShell;

const PATIENCE: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: u64 = 16 << 20;

/// Each shell prints records that end in a zero byte: `@variables` and one for each, `@functions` and
/// two for each, `@aliases` and one for each, and `@end`. What comes before is the files' own output.
const ASK_BASH: &str = r#"\builtin printf '\0@variables\0'; \command env -0; \builtin printf '@functions\0'; for n in $(\builtin compgen -A function); do \builtin printf '%s\0' "$n"; \builtin declare -f -- "$n"; \builtin printf '\0'; done; \builtin printf '@aliases\0'; \builtin set -f; for n in $(\builtin compgen -a); do \builtin alias -- "$n"; \builtin printf '\0'; done; \builtin printf '@end\0'"#;
const ASK_ZSH: &str = r#"\builtin printf '\0@variables\0'; \command env -0; \builtin printf '@functions\0'; for n in ${(k)functions}; do \builtin printf '%s\0\0' "$n"; done; \builtin printf '@aliases\0'; for n in ${(k)aliases}; do \builtin printf 'alias %s=%s\0' "${(qq)n}" "${(qq)aliases[$n]}"; done; \builtin printf '@end\0'"#;
const ASK_FISH: &str = r#"printf '\0@variables\0'; command env -0; printf '@functions\0'; for n in (functions -n); string match -q "$__fish_data_dir/*" -- (functions --details $n); or printf '%s\0\0' $n; end; printf '@aliases\0@end\0'"#;

/// How each shell runs one of its functions, and then reports its environment. Its start-up files run
/// first, so their output is thrown away and their changes to `PATH` are taken back.
const CALL_IN_ZSH: &str =
    r#"PATH=$1; shift; "$@" >&4 2>&7 3>&-; s=$?; \command env -0 >&3; exit $s"#;
const CALL_IN_FISH: &str = r#"set PATH (string split : $argv[1]); $argv[2..] >&4 2>&7 3>&-; set s $status; command env -0 >&3; exit $s"#;
/// Stands for a function of another shell. The last record is the function's status.
const CALL_FROM_BASH: &str = r#"_praisonai_call() { local v s=1; { while IFS= read -r -d '' v <&5; do case $v in _=*|LC_*|SHLVL=*|PS1=*|OLDPWD=*|*KEY*=*|*TOKEN*=*|*SECRET*=*|*PASSW*=*) ;; PWD=*) cd -- "${v#*=}";; [A-Za-z_]*=*) export "$v";; *) s=$v;; esac; done 5< <(CALL "$PATH" "$@" 3>&1 7>&2 >/dev/null 2>&1 <&6; printf '%s\0' $?); } 4>&1 6<&0; return "$s"; }"#;

/// The model relies on what these do. The user's versions, such as `rm -i`, are meant for a person.
const STANDARD_COMMANDS: &[&str] = &[
    ".",
    "[",
    "alias",
    "awk",
    "builtin",
    "cat",
    "cd",
    "chmod",
    "chown",
    "command",
    "cp",
    "curl",
    "cut",
    "date",
    "df",
    "diff",
    "du",
    "echo",
    "egrep",
    "env",
    "eval",
    "exec",
    "exit",
    "export",
    "fgrep",
    "find",
    "grep",
    "head",
    "kill",
    "less",
    "ln",
    "ls",
    "mkdir",
    "more",
    "mv",
    "popd",
    "printf",
    "ps",
    "pushd",
    "pwd",
    "read",
    "rm",
    "rmdir",
    "sed",
    "seq",
    "set",
    "sleep",
    "sort",
    "source",
    "tail",
    "tar",
    "test",
    "time",
    "top",
    "touch",
    "tr",
    "trap",
    "tree",
    "type",
    "unset",
    "wait",
    "wc",
    "which",
    "xargs",
    "command_not_found_handle",
    "command_not_found_handler",
];
/// These variables belong to one shell, or change what a command means.
const SHELLS_OWN: &[&str] = &[
    "_",
    "BASH_ENV",
    "CDPATH",
    "ENV",
    "LS_COLORS",
    "OLDPWD",
    "PROMPT_COMMAND",
    "PS1",
    "PWD",
    "SHLVL",
    "SHELLOPTS",
    "BASHOPTS",
];
/// A variable that the engine did not inherit is left out if its name holds one of these.
const SECRET_WORDS: &[&str] = &["KEY", "TOKEN", "SECRET", "PASSW", "CREDENTIAL"];

#[derive(Debug, thiserror::Error)]
pub(super) enum CaptureError {
    #[error("{} cannot be started ({source})", shell.display())]
    Start { shell: PathBuf, source: io::Error },
    #[error("the start-up files of {} took over {} s", .0.display(), PATIENCE.as_secs())]
    Slow(PathBuf),
    #[error("the start-up files of {} end the shell, or replace it", .0.display())]
    Ended(PathBuf),
}

/// How to talk to one kind of shell.
struct Dialect {
    flags: &'static str,
    question: &'static str,
    /// The arguments that run one of its functions, unless those are bash's own.
    call: Option<String>,
}

impl Dialect {
    /// `None` for an unknown shell, or one without start-up files.
    fn of(shell: &Path, home: &Path, system: &SystemShell) -> Option<Self> {
        let folder = |variable| system.variable(variable).map(PathBuf::from);
        let (file, flags, question, call) = match shell.file_name()?.to_str()? {
            "bash" if home.join(".bashrc").exists() && !profile_loads_bashrc(home) => {
                (home.join(".bashrc"), "-ic", ASK_BASH, None)
            }
            "bash" => (home.join(".bash_profile"), "-lic", ASK_BASH, None),
            "zsh" => {
                let file = folder("ZDOTDIR").unwrap_or(home.to_owned()).join(".zshrc");
                (file, "-ic", ASK_ZSH, Some(format!("+m -ic {} zsh", quote(CALL_IN_ZSH))))
            }
            "fish" => {
                let file = folder("XDG_CONFIG_HOME").unwrap_or(home.join(".config")).join("fish");
                (file, "-ic", ASK_FISH, Some(format!("-ic {} --", quote(CALL_IN_FISH))))
            }
            _ => return None,
        };
        if file.exists() { Some(Self { flags, question, call }) } else { None }
    }
}

/// If it does, a login shell has what both files set up.
fn profile_loads_bashrc(home: &Path) -> bool {
    std::fs::read_to_string(home.join(".bash_profile")).is_ok_and(|text| text.contains(".bashrc"))
}

pub(super) fn capture(system: &SystemShell) -> Result<UserShell, CaptureError> {
    let absolute = |name| system.variable(name).map(Path::new).filter(|path| path.is_absolute());
    let (Some(shell), Some(home)) = (absolute("SHELL"), absolute("HOME")) else {
        return Ok(UserShell::default());
    };
    let Some(dialect) = Dialect::of(shell, home, system) else { return Ok(UserShell::default()) };
    let records = ask(system, shell, home, &dialect)?;
    let section = |start: &'static str, end: &'static str| {
        records
            .iter()
            .skip_while(move |record| *record != start)
            .skip(1)
            .take_while(move |record| *record != end)
    };

    let mut captured = UserShell::default();
    let given = system.command(shell);
    for (name, value) in
        section("@variables", "@functions").filter_map(|record| record.split_once('='))
    {
        if name == "PATH" {
            let inherited =
                system.variable(name).map(|path| path.to_string_lossy()).unwrap_or_default();
            captured.variables.push((name.into(), search_path::merge(&inherited, value).into()));
        } else if given.get_envs().all(|(known, _)| known != name) && is_worth_passing(name) {
            captured.variables.push((name.into(), value.into()));
        }
    }
    let functions: Vec<_> = section("@functions", "@aliases").collect();
    for [name, definition] in functions.as_chunks().0 {
        let definition = match dialect.call {
            None => (*definition).clone(),
            Some(_) if name.starts_with(['_', '-', '+']) => continue,
            Some(_) => format!(r#"function {name} {{ _praisonai_call {} "$@"; }}"#, quote(name)),
        };
        captured.functions.insert((*name).clone(), definition);
    }
    if let Some(call) = &dialect.call {
        let call = format!("{} {call}", quote(&shell.to_string_lossy()));
        captured
            .functions
            .insert("_praisonai_call".to_owned(), CALL_FROM_BASH.replace("CALL", &call));
    }
    for words in section("@aliases", "@end").filter_map(|record| shlex::split(record)) {
        if let Some((name, meaning)) = words.last().and_then(|word| word.split_once('=')) {
            captured.aliases.insert(name.to_owned(), meaning.to_owned());
        }
    }
    for name in STANDARD_COMMANDS {
        captured.functions.remove(*name);
        captured.aliases.remove(*name);
    }
    Ok(captured)
}

fn is_worth_passing(name: &str) -> bool {
    let upper = name.to_uppercase();
    !SHELLS_OWN.contains(&name)
        && !name.starts_with("BASH_FUNC_")
        && !SECRET_WORDS.iter().any(|word| upper.contains(word))
}

/// It runs in the home, so that nothing of the project's is run unasked by a hook such as direnv's.
fn ask(
    system: &SystemShell,
    shell: &Path,
    home: &Path,
    dialect: &Dialect,
) -> Result<Vec<String>, CaptureError> {
    let mut command = system.command(shell);
    command.args([dialect.flags, dialect.question]).current_dir(home);
    let started = system.start(&mut command);
    drop(command);
    let mut process =
        started.map_err(|source| CaptureError::Start { shell: shell.to_owned(), source })?;
    drop(process.child.stdin.take());
    let (Some(stdout), Some(mut stderr)) =
        (process.child.stdout.take(), process.child.stderr.take())
    else {
        return Err(CaptureError::Ended(shell.to_owned()));
    };
    thread::spawn(move || io::copy(&mut stderr, &mut io::sink()));
    let (sender, answer) = crossbeam_channel::bounded(1);
    // A program that the files start may hold the pipe open, so its end is not waited for.
    thread::spawn(move || sender.send(read_records(stdout)));
    let records =
        answer.recv_timeout(PATIENCE).map_err(|_| CaptureError::Slow(shell.to_owned()))?;
    records.ok_or_else(|| CaptureError::Ended(shell.to_owned()))
}

fn read_records(output: impl Read) -> Option<Vec<String>> {
    let mut records = Vec::new();
    for record in BufReader::new(output.take(MAX_ANSWER_BYTES)).split(0) {
        let record = String::from_utf8_lossy(&record.ok()?).into_owned();
        if record == "@end" {
            return Some(records);
        }
        records.push(record);
    }
    None
}
