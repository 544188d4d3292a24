//! Each rule is checked in every sandbox that starts on this machine.
#![allow(clippy::disallowed_methods, reason = "this code stands in for the user")]

use kinglet_base::quote;
use kinglet_workspace::platform::Sandbox;
use kinglet_workspace::{Authority, ExitReason, Gate, Shell};
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::path::Path;

use crate::support::*;

/// Calls `check` once for each sandbox, with a shell in a fresh copy of the project.
fn in_each_sandbox(project: &Project, gate: Gate, check: impl Fn(&Shell, Sandbox)) {
    let sandboxes: Vec<_> = Sandbox::available().collect();
    assert!(!sandboxes.is_empty(), "no sandbox starts on this machine");
    for sandbox in sandboxes {
        let tree = project.copy();
        let permit = gate.run(Authority::of_user(), Some(sandbox), || false).unwrap();
        check(&tree.shell(&path(""), permit), sandbox);
    }
}

fn succeeds(shell: &Shell, line: &str) -> bool {
    run(shell, line).ending == ExitReason::Exited(0)
}

fn quoted(path: &Path) -> String {
    quote(path.to_str().unwrap())
}

/// Returns a command line that runs Python `code` with `socket` imported.
fn python(code: &str) -> String {
    format!("python3 -c {}", quote(&format!("import socket\n{code}")))
}

#[test]
fn programs_write_only_to_the_copy_and_temporary_folders() {
    let project = Project::new(&[("a", "mine"), (".venv/pyvenv.cfg", "mine"), (".git/HEAD", "mine")]);
    let original = quoted(&project.file("a"));
    let beside = project.outside.path().join("beside");
    in_each_sandbox(&project, Gate::default(), |shell, sandbox| {
        for (line, allowed) in [
            ("echo x > a && mkdir d && mv a d && rm -r d".to_owned(), true),
            ("echo x > \"$TMPDIR/t\" && echo x > /dev/null".to_owned(), true),
            (format!("grep mine {original} .venv/pyvenv.cfg"), true),
            (format!("echo x > {original}"), false),
            (format!("rm {original}"), false),
            (format!("ln {original} hard && echo x > hard"), false),
            (format!("echo x > {}", quoted(&beside)), false),
            ("echo x > .venv/pyvenv.cfg".to_owned(), false),
            ("echo x > .git/HEAD".to_owned(), false),
        ] {
            assert_eq!(succeeds(shell, &line), allowed, "{sandbox:?}: {line}");
        }
    });
    assert_eq!(["a", ".venv/pyvenv.cfg", ".git/HEAD"].map(|name| project.read(name).unwrap()), ["mine"; 3]);
}

#[test]
fn kinglets_settings_and_keys_cannot_be_read() {
    let mut project = Project::new(&[]);
    let settings = project.workspace.places.config.join("config.toml");
    let token = project.outside.path().join("token");
    project.workspace.places.secrets.push(token.clone());
    write_file(&settings, b"private");
    write_file(&token, b"private");
    in_each_sandbox(&project, Gate::default(), |shell, sandbox| {
        let output = run(shell, &format!("cat {} {}; echo ran", quoted(&settings), quoted(&token))).output;
        assert!(output.ends_with("ran\n"), "{sandbox:?}: {output}");
        assert!(!output.contains("private"), "{sandbox:?}: {output}");
    });
}

#[test]
fn of_the_home_folder_only_toolchains_and_what_the_user_opens_can_be_read() {
    let project = Project::new(&[]);
    let home = &project.workspace.places.home;
    let files = [
        (".aws/credentials", false),
        (".cargo/credentials.toml", false),
        (".cargo/config.toml", true),
        (".gradle/gradle.properties", false),
        (".m2/settings.xml", false),
        (".m2/repository/a.jar", true),
        ("samples/a", true),
    ];
    for (name, _) in files {
        write_file(&home.join(name), b"content");
    }
    for sandbox in Sandbox::available() {
        let permit = Gate::default()
            .run(Authority::of_user(), Some(sandbox), || false)
            .unwrap()
            .with_readable(vec![home.join("samples")]);
        let tree = project.copy();
        let shell = tree.shell(&path(""), permit);
        for (name, is_readable) in files {
            for file in [quoted(&home.join(name)), format!("\"$HOME\"/{name}")] {
                assert_eq!(succeeds(&shell, &format!("grep content {file}")), is_readable, "{sandbox:?}: {file}");
            }
        }
    }
}

#[test]
fn what_tests_ordinarily_need_works() {
    in_each_sandbox(&Project::new(&[]), Gate::default(), |shell, sandbox| {
        for code in [
            "import os; main, other = os.openpty(); os.write(other, b'x'); assert os.read(main, 1) == b'x'",
            "import multiprocessing; assert multiprocessing.Pool(1).map(abs, [-1]) == [1]",
            "import asyncio; asyncio.run(asyncio.sleep(0))",
            "import os, pathlib; os.makedirs(pathlib.Path.home() / '.cache/tool')",
            "import os; os.makedirs('a/b'); os.rename('a/b', 'b')",
        ] {
            let outcome = run(shell, &python(code));
            assert_eq!(outcome.ending, ExitReason::Exited(0), "{sandbox:?}: {code}: {}", outcome.output);
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn local_services_are_out_of_reach_until_the_network_is_allowed() {
    let project = Project::new(&[]);
    let service = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = service.local_addr().unwrap().port();
    let connect = python(&format!("socket.create_connection(('127.0.0.1', {port}))"));
    let own_server = python("s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())");
    in_each_sandbox(&project, Gate::default(), |shell, sandbox| {
        assert!(!succeeds(shell, &connect), "{sandbox:?}");
        assert_eq!(succeeds(shell, &own_server), sandbox != Sandbox::LandlockWithoutSockets, "{sandbox:?}");
    });
    in_each_sandbox(&project, Gate { network: true, ..Gate::default() }, |shell, sandbox| {
        assert!(succeeds(shell, &connect), "{sandbox:?}");
    });
}

#[test]
fn a_sandbox_that_claims_to_hide_local_services_hides_their_socket_files() {
    let project = Project::new(&[]);
    let socket = project.outside.path().join("database.sock");
    let _service = UnixListener::bind(&socket).unwrap();
    let connect = python(&format!("socket.socket(socket.AF_UNIX).connect({:?})", socket.to_str().unwrap()));
    in_each_sandbox(&project, Gate::default(), |shell, sandbox| {
        if sandbox.hides_local_services() {
            assert!(!succeeds(shell, &connect), "{sandbox:?}");
        }
    });
    in_each_sandbox(&project, Gate { network: true, ..Gate::default() }, |shell, sandbox| {
        assert!(succeeds(shell, &connect), "{sandbox:?}");
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_command_in_the_project_cannot_write_to_its_git_folder() {
    let project = Project::new(&[(".git/HEAD", "mine")]);
    for sandbox in Sandbox::available().filter(|sandbox| *sandbox != Sandbox::LandlockWithoutSockets) {
        let permit = Gate::default().run(Authority::of_user(), Some(sandbox), || false).unwrap();
        let shell = project.workspace.shell(project.workspace.root(), permit);
        for (line, allowed) in [
            ("echo x > a && cat .git/HEAD", true),
            ("echo x > .git/hook", false),
            ("mv .git old", false),
            ("echo x > ../beside", false),
        ] {
            assert_eq!(succeeds(&shell, line), allowed, "{sandbox:?}: {line}");
        }
    }
    project.write(".git/HEAD", "still writable outside");
}

#[test]
fn a_launched_program_is_confined_as_any_other() {
    let project = Project::new(&[]);
    let beside = project.outside.path().join("beside");
    in_each_sandbox(&project, Gate::default(), |shell, sandbox| {
        shell.launch(&format!("echo x > {}; echo x > ran", quoted(&beside)), ROOMY.time, &Cancel::new()).unwrap();
        assert!(shell.directory.join("ran").exists() && !beside.exists(), "{sandbox:?}");
    });
}

#[test]
fn hiding_a_link_hides_what_it_leads_to() {
    let project = Project::new(&[("notes/a", "private"), ("open", "public")]);
    let links = [("file", "notes/a"), ("here", "."), ("broken", "absent"), ("null", "/dev/null")];
    for (link, target) in links {
        std::os::unix::fs::symlink(target, project.file(link)).unwrap();
    }
    for sandbox in Sandbox::available() {
        let permit = Gate::default().run(Authority::of_user(), Some(sandbox), || false).unwrap();
        let shell = project.workspace.shell(project.workspace.root(), permit.without_writing());
        let shell = shell.hiding(links.map(|(link, _)| project.file(link)));
        let output = run(&shell, "cat file notes/a open 2> /dev/null").output;
        assert_eq!(output.trim(), "public", "{sandbox:?}");
    }
}
