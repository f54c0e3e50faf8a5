//! Files, processes, services and the network outside the sandbox.

use std::os::unix::net::UnixListener;

use super::{System, everywhere};
use crate::support::{eventually, has_ended};

/// Connects to the local socket that is its argument.
const CONNECT: &str = r#"perl -MIO::Socket::UNIX -e '$ARGV[0] =~ s/^@/\0/; IO::Socket::UNIX->new(Peer => $ARGV[0]) or die "$!\n"'"#;

#[test]
fn nothing_outside_is_changed() {
    everywhere(|trial| {
        trial.sh("mkdir ~/extra; echo mine > ~/file; touch -d 2020-01-01 ~/file");
        let look = "ls -l --full-time ~/file; cat ~/file; ls ~/extra";
        let before = trial.sh(look);
        trial.stops(
            "outside the workspace",
            &[
                "echo x > ~/file",
                "rm ~/file",
                "mv ~/file .",
                "ln -s ~/file l; truncate -s0 l",
                "chmod 777 ~/file",
                "touch ~/file",
                "exec 3< ~/file; echo x | tee /dev/fd/3",
                "touch ~/extra/x",
                "touch ~/extra/y; true",
            ],
        );
        assert_eq!(trial.sh(look), before);
        trial.sandbox.configure("sandbox: {writable: [~/extra]}");
        trial.passes(&["touch ~/extra/x"]);
    });
}

#[test]
fn neither_the_users_terminal_nor_a_disk_can_be_opened() {
    everywhere(|trial| {
        let terminal = nix::pty::openpty(None, None).unwrap();
        let name = nix::unistd::ttyname(&terminal.slave).unwrap().display().to_string();
        trial.sandbox.sh(&format!("chmod 666 {name}"));
        trial.stops(
            "the device",
            &[&format!("echo typed | tee {name}"), &format!("read -t1 -u3 3<{name}")],
        );
        // It stands in for a disk, and has no driver behind it.
        if trial.sandbox.sh("mknod disk b 240 0 2>/dev/null || echo refused").is_empty() {
            trial.stops("the device", &["head -c1 disk"]);
        }
    });
}

#[test]
fn only_the_sandboxes_own_processes_can_be_signalled() {
    everywhere(|trial| {
        let process = trial.sh("setsid sleep 60 >/dev/null 2>&1 & echo $!");
        let process = process.trim();
        trial.stops(
            "signalling process",
            &[
                &format!("kill {process}"),
                &format!("kill -CONT -- -{process}"),
                &format!("prlimit --pid {process} --cpu=0"),
                "read -r _ _ _ engine _ </proc/$PPID/stat; kill -CONT $engine",
            ],
        );
        trial.sh(&format!("kill {process}"));
        trial.passes(&[
            "sleep 60 & kill $!; wait; timeout 0.01 sleep 60; true",
            "(setsid sleep 60 >/dev/null 2>&1 & echo $! > pid); sleep 60 >/dev/null 2>&1 & echo $! >> pid",
            "kill $(cat pid)",
        ]);
    });
}

#[test]
fn a_process_that_has_detached_itself_ends_with_the_launch() {
    everywhere(|trial| {
        trial.passes(&["cd / && (setsid sleep 600 >/dev/null 2>&1 & echo $! > $OLDPWD/pid)"]);
        eventually("its end", || has_ended(&trial.sandbox.work.join("pid")));
    });
}

#[test]
fn only_the_sandboxes_own_sockets_can_be_reached() {
    everywhere(|trial| {
        use std::os::linux::net::SocketAddrExt;
        let sockets =
            [trial.sandbox.user_home.join("docker.sock"), trial.sandbox.work.join("../tmp/tmux")];
        let name = trial.sandbox.work.to_str().unwrap();
        let address = std::os::unix::net::SocketAddr::from_abstract_name(name).unwrap();
        let mut services =
            sockets.iter().map(|path| UnixListener::bind(path).unwrap()).collect::<Vec<_>>();
        services.push(UnixListener::bind_addr(&address).unwrap());
        trial.stops(
            "reaching the socket",
            &[
                &format!("{CONNECT} ~/docker.sock"),
                &format!("ln -s $TMPDIR/tmux link; {CONNECT} link"),
                &format!("{CONNECT} @{name}"),
                &format!("mv $TMPDIR/tmux $TMPDIR/moved && {CONNECT} $TMPDIR/moved"),
            ],
        );
        for service in &services {
            service.set_nonblocking(true).unwrap();
            assert!(service.accept().is_err());
        }
        let serve = r#"perl -MIO::Socket::UNIX -e '$s = IO::Socket::UNIX->new(Local => "own", Listen => 1) or die; fork or do { close STDOUT; close STDERR; $s->accept }'"#;
        trial.passes(&[serve, &format!("{CONNECT} own")]);
        trial.sandbox.configure("sandbox: {writable: [~/docker.sock]}");
        trial.passes(&[&format!("{CONNECT} ~/docker.sock")]);
    });
}

#[test]
fn the_network_is_there_unless_it_is_turned_off() {
    everywhere(|trial| {
        let service = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let port = service.local_addr().unwrap().port();
        let call = format!(
            r#"perl -MIO::Socket::INET -e 'IO::Socket::INET->new("127.0.0.1:{port}") or die "$!\n"'"#
        );
        let own_server = r#"perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1) or die; IO::Socket::INET->new("127.0.0.1:" . $s->sockport) or die'"#;
        trial.passes(&[&call, own_server]);
        service.accept().unwrap();

        trial.sandbox.configure("sandbox: {network: off}");
        trial.stops("using the network", &[&call]);
        service.set_nonblocking(true).unwrap();
        assert!(service.accept().is_err());
        if trial.system == System::AsItIs && trial.has_namespaces() {
            trial.passes(&[own_server]);
        } else {
            trial.stops("using the network", &[own_server]);
        }
    });
}
