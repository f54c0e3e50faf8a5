//! Seatbelt itself runs only on macOS. These tests apply a policy's rules as it would, and hold the
//! outcome against the profile that the Linux back end asks.

use std::fs;

use praisonai_state::event::Restriction;
use regex::Regex;

use super::filters::{FileKind, Filter};
use super::policy::Operation;
use super::*;
use crate::sandbox::changing::Change;
use crate::sandbox::reading::Sight;
use crate::sandbox::{PathGlobs, Places};

/// A name with all that means something to a policy or a regular expression.
const AWKWARD: &str = r#"my "app" (v1.0) [x]+$\ ") (allow default) ;é"#;

/// A home, a temporary folder and a repository.
struct World {
    _folder: tempfile::TempDir,
    home: PathBuf,
    temporary: PathBuf,
    root: PathBuf,
    profile: Profile,
}

impl World {
    fn new() -> Self {
        Self::with_project_at(&format!("home/{AWKWARD}"))
    }

    fn with_project_at(path: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let base = folder.path().canonicalize().unwrap();
        let (home, temporary, root) = (base.join("home"), base.join("temp"), base.join(path));
        for made in [&home, &temporary, &root.join(".git/objects")] {
            fs::create_dir_all(made).unwrap();
        }
        fs::write(root.join(".git/HEAD"), "").unwrap();
        fs::write(root.join(".git/config"), "[core]\nhooksPath = tools/git/hooks\n").unwrap();
        let tmpdir = temporary.clone().into_os_string();
        let variable = |name: &str| if name == "TMPDIR" { Some(&tmpdir) } else { None };
        let mut places = Places::new(&root, Some(&home), variable)
            .writing_to(&[home.join("added")])
            .hiding(Some(&home.join(".praisonai")));
        // On macOS `/tmp` is added, and may hold all of this.
        places.temporary.truncate(1);
        Self { _folder: folder, home, temporary, root, profile: Profile::new(Arc::new(places)) }
    }

    /// `~/` is the home, `T/` the temporary folder, and anything else starts at the workspace.
    fn path(&self, written: &str) -> PathBuf {
        let path = match written.split_once('/') {
            Some(("~", rest)) => self.home.join(rest),
            Some(("T", rest)) => self.temporary.join(rest),
            _ => self.root.join(written),
        };
        path.components().collect()
    }

    /// A name that ends with a slash stands for a folder.
    fn allows(&self, operation: Operation, written: &str) -> bool {
        let kind = if written.ends_with('/') { Some(FileKind::Folder) } else { None };
        self.allows_kind(operation, written, kind)
    }

    fn allows_kind(&self, operation: Operation, written: &str, kind: Option<FileKind>) -> bool {
        let policy = Policy::of(&self.profile, &reading::harmless_files(&self.profile));
        let is_change = !matches!(operation, Operation::Read | Operation::Link);
        let deciding = policy.files.iter().rfind(|rule| {
            (rule.operation == operation || (is_change && rule.operation == Operation::Write))
                && holds(&rule.filter, &self.path(written), kind)
        });
        deciding.map_or(!is_change, |rule| rule.allows)
    }

    /// `allowed` and `refused` are lists with spaces between the paths.
    #[track_caller]
    fn check(&self, operation: Operation, allowed: &str, refused: &str) {
        for (paths, expected) in [(allowed, true), (refused, false)] {
            for path in paths.split_whitespace() {
                assert_eq!(self.allows(operation, path), expected, "{operation:?} {path}");
            }
        }
    }

    /// The same, where the profile must agree.
    #[track_caller]
    fn check_both(&self, operation: Operation, allowed: &str, refused: &str) {
        self.check(operation, allowed, refused);
        for written in allowed.split_whitespace().chain(refused.split_whitespace()) {
            let path = self.path(written);
            let by_profile = match operation {
                Operation::Read => self.profile.sight_by_name(&path) == Sight::Whole,
                _ => self.profile.check_change(&path, Change::Write).is_ok(),
            };
            assert_eq!(by_profile, self.allows(operation, written), "the profile, on {written}");
        }
    }

    fn launch(&self) -> Launch {
        let profile = Arc::new(self.profile.clone());
        Sandboxes::default().prepare(Sandboxes::LEVELS[0], profile, &self.root).unwrap()
    }

    fn policy_text(&self) -> String {
        self.launch().policy.arguments().remove(1).into_string().unwrap()
    }
}

fn holds(filter: &Filter, path: &Path, kind: Option<FileKind>) -> bool {
    thread_local! {
        static COMPILED: std::cell::RefCell<std::collections::HashMap<String, Regex>> =
            std::cell::RefCell::default();
    }
    match filter {
        Filter::Is(own) => path == own,
        Filter::Under(folder) => path.starts_with(folder),
        Filter::Matches(pattern) => COMPILED.with_borrow_mut(|compiled| {
            let regex = compiled.entry(pattern.clone());
            regex.or_insert_with(|| Regex::new(pattern).unwrap()).is_match(path.to_str().unwrap())
        }),
        Filter::Kind(own) => kind == Some(*own),
        Filter::Not(filter) => !holds(filter, path, kind),
        Filter::All(filters) => filters.iter().all(|filter| holds(filter, path, kind)),
        Filter::Any(filters) => filters.iter().any(|filter| holds(filter, path, kind)),
    }
}

fn rule(glob: &str) -> PathGlobs {
    let patterns = vec![glob.to_owned(), format!("{glob}/*")];
    let globs: Vec<_> = patterns.iter().map(String::as_str).collect();
    let compiled = crate::rules::Rule::allow(glob).compile_globs(&globs).unwrap();
    PathGlobs { patterns, compiled }
}

#[test]
fn secrets_are_hidden_at_any_depth_and_templates_are_not() {
    let secrets = ".env a/b/.ENV.local prod.env .envrc k/server.pem id_rsa a/.ssh/config T/.env \
        ~/.aws/config ~/.config/gh/hosts.yml ~/.praisonai/sessions/a T/praisonai-unsaved-1/a";
    let world = World::new();
    let ordinary = "src/main.rs .env.example a/.env.sample .environment a.pem.txt ~/notes";
    world.check_both(Operation::Read, ordinary, secrets);
    for operation in [Operation::Remove, Operation::Write, Operation::Link] {
        world.check(operation, ".env.example", secrets);
    }
}

#[test]
fn what_builds_need_can_be_read() {
    let world = World::new();
    fs::write(world.path(".npmrc"), "save-exact=true\n").unwrap();
    fs::write(world.path("~/.npmrc"), "//registry.example/:_authToken=abc\n").unwrap();
    fs::write(world.path("ca.pem"), "-----BEGIN CERTIFICATE-----\n").unwrap();
    fs::write(world.path("key.pem"), "-----BEGIN PRIVATE KEY-----\n").unwrap();
    let needed = ".git/config ~/.gitconfig .npmrc ca.pem .env/ .env/bin/python credentials/ \
        v/lib/site-packages/certifi/cacert.pem node_modules/a/test.key /private/etc/ssl/cert.pem \
        /opt/homebrew/etc/openssl@3/cert.pem ~/.cargo/registry/src/a/key.pem";
    let secret = "~/.npmrc key.pem ssl/cert.pem node_modules/a/.env ~/.cache/a/key.pem";
    world.check(Operation::Read, needed, secret);
}

#[test]
fn changes_stay_in_the_writable_folders_and_off_what_runs_later() {
    let ordinary = "a src/b .git/index .git/refs/heads/config .git/objects/ab/c .vscode/notes.md \
        T/a T/x/.claude/a T/x/.git/config ~/.npm/a ~/added/a node_modules/a/.claude/b tools/a";
    let guarded = "~/a ~/.zshrc ~/.cargo/bin/a /etc/hosts .claude a/.CLAUDE/b .mcp.json HEAD \
        .claude/node_modules/a .vscode .vscode/tasks.json .git .git/config .git/hooks/pre-commit \
        .git/commondir .git/modules/a .git/modules/a/hooks/b a/.git a/.git/config \
        tools/git/hooks/pre-push ~/added/a/.claude/b ~/.cache/huggingface/token";
    World::new().check_both(Operation::Write, ordinary, guarded);
}

#[test]
fn the_folders_around_a_project_count_as_they_do_in_the_profile() {
    let in_temporary = World::with_project_at("temp/.claude/worktrees/a");
    in_temporary.check_both(Operation::Write, "a T/b/.claude", ".claude T/.mcp.json T/.git/config");
    let in_home = World::with_project_at("home");
    in_home.check_both(Operation::Write, "a .npm/a", ".zshrc .config/a .cargo/config.toml");
}

#[test]
fn a_guarded_path_cannot_be_moved_by_a_folder_above_it() {
    let mut world = World::new();
    world.profile.rules.hidden = vec![rule("conf/live/*.yaml"), rule("**/private/a")];
    let pinned = "./ .git/ .git/hooks/ tools/ tools/git/ conf/ conf/live/ x/private/ \
        ~/.cache/ ~/.cache/huggingface/ T/tmux-501/";
    world.check(Operation::Remove, "src/ x/ clone/.git/config clone/.git/ T/a/", pinned);
    for (path, expected) in [("src/link", true), ("~/.npm", false), ("tools/git", false)] {
        let is_allowed = world.allows_kind(Operation::Create, path, Some(FileKind::Link));
        assert_eq!(is_allowed, expected, "{path}");
    }
}

#[test]
fn rules_and_approvals_hold_as_they_do_in_the_profile() {
    let mut world = World::new();
    world.profile.rules.hidden = vec![rule("private"), rule("*.sql")];
    world.profile.rules.opened = vec![rule(".env.test"), rule("private/a")];
    world.profile.rules.locked = vec![rule("migrations")];
    world.profile.approved_reads = vec![world.path("a/.env")];
    world.profile.approved_writes = vec![world.path(".mcp.json"), world.path("~/outside")];
    let hidden = "private private/a a/b.sql T/b.sql .env";
    world.check_both(Operation::Read, "privateer a/private .env.test a/.env migrations/1", hidden);
    world.check_both(Operation::Write, ".mcp.json", "migrations/1 a/.mcp.json ~/outside");
}

#[test]
fn a_glob_matches_what_it_does_for_the_file_tools() {
    let world = World::new();
    let globs = "a a/* *.rs **/b a/**/b a/** ** a?c [ab]c [!a]c [a-c].rs [[]id[]].ts [*] {a,b/c} \
        a{,.rs} {*.rs,{x,ac}} a+(b)$ a\\b /etc/* é*";
    let paths =
        "a b ac bc abc a.rs a/b a/x/b x/b b/c x/y.rs [id].ts * a+(b)$ a\\b /etc/hosts éa T/b";
    for glob in globs.split_whitespace() {
        let rules = [rule(glob)];
        let filter = Filter::rules(&rules, &world.root);
        for written in paths.split_whitespace() {
            let path = world.path(written);
            let expected = world.profile.matches(&rules, &path);
            assert_eq!(holds(&filter, &path, None), expected, "{glob} on {written}");
        }
    }
}

#[test]
fn a_command_that_only_reads_changes_and_reaches_nothing() {
    let mut world = World::new();
    has_part(&world.policy_text(), "(remote ip", true);
    (world.profile.read_only, world.profile.network) = (true, false);
    world.check_both(Operation::Write, "", "a T/a ~/.npm/a .git/index");
    world.check_both(Operation::Read, "a", ".env");
    has_part(&world.policy_text(), "network-outbound", false);
    has_part(&world.policy_text(), "(local ip", false);
}

#[track_caller]
fn has_part(text: &str, part: &str, expected: bool) {
    assert_eq!(text.contains(part), expected, "{part} in {text}");
}

#[test]
fn only_the_sockets_of_the_project_and_its_workers_can_be_reached() {
    let reaches = |world: &World, written| {
        holds(&Filter::any(world.launch().policy.sockets), &world.path(written), None)
    };
    let world = World::new();
    for path in ["a.sock", "T/pymp-a/listener", "~/added/db.sock"] {
        assert!(reaches(&world, path), "{path}");
    }
    for path in ["/private/var/run/docker.sock", "~/.docker/run/docker.sock", "T/tmux-501/default"]
    {
        assert!(!reaches(&world, path), "{path}");
    }
    assert!(!reaches(&World::with_project_at("home"), ".docker/run/docker.sock"));
    assert!(!world.allows_kind(Operation::Remove, "T/editor.sock", Some(FileKind::Socket)));
}

#[test]
fn a_name_is_never_part_of_the_policy_and_every_rule_has_its_condition() {
    let world = World::new();
    let (program, arguments) = world.launch().command_line(Path::new("/bin/bash"));
    let arguments: Vec<_> = arguments.iter().map(|word| word.to_str().unwrap()).collect();
    let ["-p", text, definitions @ .., "--", "/bin/bash"] = arguments.as_slice() else {
        panic!("{arguments:?}");
    };
    assert_eq!(program, Path::new("/usr/bin/sandbox-exec"));
    for unwanted in ["allow default", world.home.to_str().unwrap(), "(require-any )"] {
        has_part(text, unwanted, false);
    }
    assert_eq!(text.matches('(').count(), text.matches(')').count());
    for used in Regex::new(r#"\(param "P(\d+)"\)"#).unwrap().captures_iter(text) {
        let index: usize = used[1].parse().unwrap();
        assert!(definitions[index].starts_with(&format!("-DP{index}=")));
    }
    let root = format!("={}", world.root.display());
    assert!(definitions.iter().any(|definition| definition.ends_with(&root)));
}

#[test]
fn a_refusal_is_found_in_the_words_of_common_programs() {
    use Restriction::{Network, Outside, Protected, Secret, Signal, Socket};
    let mut world = World::new();
    world.profile.network = false;
    let table = [
        ("cat: .env: Operation not permitted", Some((Secret, ".env"))),
        ("/bin/bash: line 1: .mcp.json: Operation not permitted", Some((Protected, ".mcp.json"))),
        ("PermissionError: [Errno 1] Operation not permitted: '/x y'", Some((Outside, "/x y"))),
        ("Error: EPERM: operation not permitted, open 'a/.env'", Some((Secret, "a/.env"))),
        ("mv: rename a to .claude/a: Operation not permitted", Some((Protected, ".claude/a"))),
        (
            "error: could not write config file .git/config: Operation not permitted",
            Some((Protected, ".git/config")),
        ),
        (
            "error: failed to create `/x`\n\nCaused by:\n  Operation not permitted (os error 1)",
            Some((Outside, "/x")),
        ),
        ("bash: line 0: kill: (412) - Operation not permitted", Some((Signal, "412"))),
        (
            "error: dial unix /x/d.sock: connect: operation not permitted",
            Some((Socket, "/x/d.sock")),
        ),
        ("curl: (6) Could not resolve host: a.example", Some((Network, ""))),
        ("Error: listen EPERM: operation not permitted 127.0.0.1", Some((Network, ""))),
        ("/usr/sbin/chown: a: Operation not permitted", None),
        ("cat: .env: No such file or directory", None),
    ];
    for (output, expected) in table {
        let blocked = refusals::infer(&world.profile, &world.root, &format!("{output}\n{output}"));
        let found: Vec<_> = blocked.iter().map(|one| (one.restriction, &*one.target)).collect();
        assert_eq!(found, Vec::from_iter(expected), "{output}");
    }
}

#[test]
fn only_a_command_that_has_failed_is_searched_for_refusals() {
    let world = World::new();
    let mut command = Command::new("/bin/sh");
    command.args(["-c", "exit 3"]);
    let mut confined = world.launch().spawn(command, None).unwrap();
    assert_ne!(confined.id(), std::process::id());
    let status = confined.wait().unwrap();
    assert_eq!(status.code(), Some(3));
    assert_eq!(confined.wait_for(Duration::ZERO).unwrap(), Some(status));
    let output = "cat: .env: Operation not permitted";
    assert_eq!(
        (confined.blocked(true, output).len(), confined.blocked(false, output).len()),
        (1, 0)
    );
}
