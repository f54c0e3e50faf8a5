//! Runs a project's script as a test. After `cargo test --example insta_test`, `cargo insta review`
//! offers each snapshot that has changed.

fn main() {
    praisonai::assert_script("fixtures/team/agent-tests/fix.yaml");
}

#[test]
fn the_teams_setup_holds() {
    main();
}
