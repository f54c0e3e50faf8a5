//! Which level a system gets, and what happens with none.

use serde_json::json;

use super::{System, Trial};
use crate::support::*;

impl Trial {
    fn said(&self, arguments: &[&str]) -> String {
        self.launch(arguments, &Server::start([Response::text("ok")])).stdout
    }

    /// Whether the system lets this user make namespaces, by a tool of its own.
    pub(super) fn has_namespaces(&self) -> bool {
        self.sh("unshare -m true 2>/dev/null || unshare -Urm true 2>/dev/null || echo refused")
            .is_empty()
    }
}

#[test]
fn doctor_and_status_name_the_level() {
    for system in [System::AsItIs, System::WithoutNamespaces, System::Container] {
        for trial in Trial::for_each_user(system) {
            let has_namespaces = system == System::AsItIs && trial.has_namespaces();
            for said in [trial.said(&["doctor"]), trial.said(&["/status"])] {
                has(&said, "Landlock and seccomp");
                assert_eq!(said.contains("namespaces"), has_namespaces, "{system:?}: {said}");
            }
        }
    }
}

#[test]
fn with_no_sandbox_auto_asks_before_a_command_but_not_before_an_edit() {
    for trial in Trial::for_each_user(System::WithoutLandlock) {
        has(&trial.said(&["/status"]), "not available");
        trial.sandbox.configure("permissions: {'command:touch allowed': allow}");
        let told = trial.calls(
            &[],
            &[
                ("execute_command", json!({"command": "touch asked"})),
                ("execute_command", json!({"command": "touch allowed"})),
                ("write_file", json!({"path": "edited", "content": ""})),
            ],
        );
        has(&told[0], "this system has no sandbox");
        assert_eq!(trial.sh("ls"), "allowed\nedited\n");
    }
}

#[test]
fn mounts_cover_the_known_secrets_a_second_time() {
    for trial in Trial::for_each_user(System::AsItIs) {
        trial.sh("mkdir ~/.ssh .claude; touch ~/.ssh/key");
        let told = trial.passes(&["ls ~/.ssh; test -w .claude || echo read-only"]);
        assert_eq!(
            told,
            if trial.has_namespaces() { "read-only\n[exit 0]" } else { "key\n[exit 0]" }
        );
    }
}

#[test]
fn what_was_stopped_is_a_fact_in_the_log_and_leaving_the_sandbox_takes_approval() {
    let sandbox = Sandbox::new();
    sandbox.write(".env", "medlar");
    has(&sandbox.call("execute_command", json!({"command": "cat .env"})), "unsandboxed=true");
    let blocked = json!([{"restriction": "secret", "target": ".env"}]);
    assert_eq!(sandbox.logged("tool_call_completed")[0]["blocked"], blocked);
    let told = sandbox.call("execute_command", json!({"command": "cat .env", "unsandboxed": true}));
    has(&told, "outside the sandbox");
}
