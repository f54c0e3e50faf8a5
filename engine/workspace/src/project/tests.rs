use std::process::Command;

use super::*;
use crate::testing::Fixture;

/// A project with a few files, which the registry knows.
fn known() -> (Fixture, Project) {
    let fixture = Fixture::new(&[("a.txt", "a"), ("b.txt", "bb"), ("src/c.txt", "")]);
    let project = launch(&fixture, "project");
    (fixture, project)
}

fn open(fixture: &Fixture, folder: &str) -> Project {
    Project::open(&fixture.path("user/home"), &fixture.path(folder), &|_| false)
}

/// Opens a project, as a launch that stores something does.
fn launch(fixture: &Fixture, folder: &str) -> Project {
    let project = open(fixture, folder);
    project.save();
    project
}

fn sh(fixture: &Fixture, script: &str) {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(fixture.path("")).env("HOME", fixture.path("user"));
    assert!(command.status().unwrap().success(), "{script}");
}

fn top_of(project: &Project) -> WorkspaceRef {
    let checkout = project.checkout().to_owned();
    WorkspaceRef { checkout, folder: "".into(), path: project.root().into() }
}

#[test]
fn the_first_id_is_the_hash_of_the_path_and_opening_writes_nothing() {
    let fixture = Fixture::new(&[]);
    let project = open(&fixture, "project");
    project.save_if_used();
    assert_eq!(project.id(), path_id(&fixture.path("project")));
    assert!(!fixture.path("user/home").exists());
}

#[test]
fn what_is_done_to_a_folder_decides_whether_it_is_the_same_project() {
    for (script, folder, is_same) in [
        ("mv project renamed", "renamed", true),
        ("mkdir deep; mv project deep/er", "deep/er", true),
        ("mkdir project/.git", "project", true),
        ("cp -a project copy", "copy", false),
        ("cp -a project copy; mv project renamed", "copy", false),
        ("cp -a project copy; rm -r project", "copy", false),
        ("mv project renamed; cp -a renamed project", "project", false),
        ("mkdir deep; mv project deep/er; cp -a deep/er project", "project", false),
        ("mkdir .far; mv project .far/away; cp -a .far/away project", "project", false),
        ("cp -R project image; rm -r project; cp -R image project", "project", true),
        ("rm -r project; mkdir project", "project", false),
        ("rm -r project; mkdir -p project/src; echo other > project/a.txt", "project", false),
        ("rm -r project; mkdir other", "other", false),
    ] {
        let (fixture, before) = known();
        sh(&fixture, script);
        let after = launch(&fixture, folder);
        assert_eq!(after.id() == before.id(), is_same, "{script}");
        assert_eq!(open(&fixture, folder).id(), after.id(), "{script}");
        let place = if is_same { Some(fixture.path(folder)) } else { None };
        assert_eq!(after.find(&top_of(&before), None), place, "{script}");
    }
}

#[test]
fn an_original_that_was_taken_for_deleted_gets_its_id_back() {
    let (fixture, original) = known();
    sh(&fixture, "mkdir .hidden; mv project .hidden/away; cp -R .hidden/away project");
    assert_eq!(launch(&fixture, "project").id(), original.id());
    assert_eq!(launch(&fixture, ".hidden/away").id(), original.id());
    assert_ne!(launch(&fixture, "project").id(), original.id());
}

#[test]
fn a_move_to_another_file_system_is_told_from_a_copy() {
    let Ok(other) = tempfile::tempdir_in("/dev/shm") else { return };
    for (script, is_same) in [
        ("mv project $to", true),
        ("cp -a project $to", false),
        ("cp -a project $to; mv project b", false),
    ] {
        let (fixture, before) = known();
        if Fingerprint::of(other.path()).unwrap().device == before.checkout.folder.device {
            return;
        }
        let to = other.path().join(before.id()).display().to_string();
        sh(&fixture, &format!("to={to}; {script}"));
        assert_eq!(launch(&fixture, &to).id() == before.id(), is_same, "{script}");
    }
}

#[test]
fn launches_in_parallel_agree_on_one_id() {
    let (fixture, original) = known();
    sh(&fixture, "mv project renamed; mkdir project");
    let ids: Vec<_> = std::thread::scope(|scope| {
        let id = || launch(&fixture, "project").id().to_owned();
        let threads: Vec<_> = (0..8).map(|_| scope.spawn(id)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert!(ids.iter().all(|id| *id == ids[0] && id != original.id()), "{ids:?}");
}

#[test]
fn a_damaged_record_is_made_again() {
    let (fixture, before) = known();
    sh(
        &fixture,
        "mv project renamed; for record in user/home/registry/*.json; do : > $record; done",
    );
    assert_eq!(launch(&fixture, "renamed").id(), before.id());
}

#[test]
fn a_new_repository_absorbs_the_projects_in_it_until_they_leave() {
    let fixture = Fixture::new(&[("inner/a.txt", "a")]);
    let inner = launch(&fixture, "project/inner");
    sh(&fixture, "mkdir project/.git; mv project renamed");
    let outer = open(&fixture, "renamed");
    assert!(outer.own_checkouts().contains(&inner.checkout.id));
    assert_eq!(outer.find(&top_of(&inner), None), Some(fixture.path("renamed/inner")));
    assert!(outer.earlier_rules_files(outer.root()).is_empty());
    let in_inner = outer.earlier_rules_files(&fixture.path("renamed/inner"));
    assert_eq!(in_inner, [inner.rules_file().unwrap()]);

    sh(&fixture, "mv renamed/inner alone");
    assert_eq!(open(&fixture, "alone").id(), inner.id());
    assert_eq!(open(&fixture, "renamed").find(&top_of(&inner), None), None);
}

#[test]
fn a_launch_from_before_git_init_loses_nothing_that_is_absorbed() {
    let (fixture, earlier) = known();
    let inner = launch(&fixture, "project/src");
    sh(&fixture, "mkdir project/.git");
    for _ in 0..2 {
        earlier.save();
        assert!(open(&fixture, "project").own_checkouts().contains(&inner.checkout.id));
    }
}

#[test]
fn a_subfolder_finds_the_folder_above_unless_it_is_a_copy_of_it() {
    let (fixture, outer) = known();
    sh(&fixture, "mv project renamed; cp -a renamed copy; mv copy renamed/backup");
    let find_from = |folder| open(&fixture, folder).find(&top_of(&outer), None);
    assert_eq!(find_from("renamed/src"), Some(fixture.path("renamed")));
    assert_eq!(find_from("renamed/backup"), None);
}

#[test]
fn worktrees_share_a_project_and_a_copy_of_one_does_not() {
    let (fixture, main) = known();
    sh(
        &fixture,
        "cd project; git init -q; git add .; git -c user.name=t -c user.email=t@t commit -qm first
         git worktree add -q ../linked; cp -a ../linked ../copy",
    );
    let linked = launch(&fixture, "linked");
    assert_eq!(linked.id(), main.id());
    assert_eq!(linked.all_checkouts(), main.all_checkouts());
    assert_eq!(linked.find(&top_of(&main), None), None);
    assert_ne!(launch(&fixture, "copy").id(), main.id());

    sh(&fixture, "mv project first; mv linked second");
    let moved = open(&fixture, "second");
    assert_eq!((moved.id(), moved.checkout()), (main.id(), linked.checkout()));
}
