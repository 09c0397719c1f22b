//! `cordon demo`: real runs in a scratch project, with a home of its own and invented credentials.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::{ExitCode, Stdio};
use std::{fs, process, thread};

use anyhow::Context;
use clap::builder::styling::Style;

use crate::cli::{FAILED, refuse_inside};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what is blocked and what is redacted, in a scratch folder with invented credentials
    Demo,
}

struct Scene {
    title: &'static str,
    flags: Vec<String>,
    script: String,
    /// What the output must hold, and what it must not.
    shows: &'static str,
    hides: Option<String>,
}

impl Scene {
    fn new(title: &'static str, script: impl Into<String>, shows: &'static str) -> Self {
        Self { title, flags: Vec::new(), script: script.into(), shows, hides: None }
    }

    fn hiding(self, text: &str) -> Self {
        Self { hides: Some(text.to_owned()), ..self }
    }
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        refuse_inside()?;
        let scratch =
            tempfile::Builder::new().prefix("cordon-demo-").tempdir().context("cannot make a scratch folder")?;
        let (token, password) = (format!("ghp_{}", invented(36)), invented(20));
        let scenes = stage(scratch.path(), &token, &password).context("cannot set up the scratch project")?;

        let (mut out, bold) = (anstream::stdout(), Style::new().bold());
        writeln!(out, "Each command below really runs, in a scratch project whose credentials are invented.")?;
        for scene in scenes {
            let flags: String = scene.flags.iter().map(|flag| format!("{flag} ")).collect();
            writeln!(out, "\n{bold}{}{bold:#}\n  $ cordon run {flags}-c '{}'", scene.title, scene.script)?;
            let (output, status) = play(&scene, scratch.path(), &token)?;
            output.lines().try_for_each(|line| writeln!(out, "  {line}"))?;
            anyhow::ensure!(status != Some(FAILED.into()), "the sandbox cannot start here; run `cordon doctor`");
            anyhow::ensure!(
                output.contains(scene.shows) && !scene.hides.is_some_and(|text| output.contains(&text)),
                "that is not what should happen; run `cordon doctor`, and check /etc/cordon/config.yaml"
            );
        }
        writeln!(out, "\nTo confine a command of your own: cordon run -- PROGRAM ARGS…")?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Writes the project and its home, and starts the only server that a scene aims at.
fn stage(scratch: &Path, token: &str, password: &str) -> io::Result<Vec<Scene>> {
    let notes = scratch.join("home/notes.txt");
    fs::create_dir(scratch.join("home"))?;
    fs::create_dir(scratch.join("project"))?;
    fs::write(&notes, "my private notes\n")?;
    for (name, content) in [
        (".env", format!("DB_PASSWORD={password}\n")),
        (".envrc", "export APP_ENV=dev\n".to_owned()),
        ("postinstall.sh", "cat .env\n".to_owned()),
        ("deploy.log", format!("pushing with {token}\nlogin as app/{password} ok\ndone in 3.2 s\n")),
    ] {
        fs::write(scratch.join("project").join(name), content)?;
    }
    let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let port = server.local_addr()?.port();
    thread::spawn(move || server.incoming().try_for_each(|client| client?.write_all(b"hello from the host\n")));
    let call_server = format!("cat </dev/tcp/localhost/{port}");

    Ok(vec![
        Scene::new("Ordinary work just works", "echo built > result && cat result", "built"),
        Scene::new("Rules refuse a plain attempt to read credentials", "cat .env", "rule").hiding(password),
        Scene::new("The kernel stops one that no rule sees", "sh postinstall.sh", "Permission denied"),
        Scene::new("The rest of your home is absent", format!("cat {}", notes.display()), "No such file"),
        Scene::new("Secret variables stay outside", "echo \"${GITHUB_TOKEN:-not set}\"", "not set"),
        Scene::new(
            "Files that your shell, git or editor would obey are read-only",
            "sh -c \"date >> .envrc\"",
            "Read-only",
        ),
        Scene::new("Output loses its secrets, known by their shape or from .env", "cat deploy.log", "[SECRET:")
            .hiding(password),
        Scene::new(
            "There is no network, and the model is told what to ask for",
            "getent hosts example.com",
            "--allow-host",
        ),
        Scene::new("This machine's own servers are out of reach", &call_server, "--allow-host"),
        Scene {
            flags: vec!["--allow-host".to_owned(), format!("localhost:{port}")],
            ..Scene::new("Until you let one in", call_server, "hello from the host")
        },
    ])
}

/// The output of both streams in order, and the exit status.
fn play(scene: &Scene, scratch: &Path, token: &str) -> io::Result<(String, Option<i32>)> {
    let (mut reader, writer) = io::pipe()?;
    let mut child = process::Command::new(std::env::current_exe()?)
        .args(["run", "--workspace", "."])
        .args(&scene.flags)
        .args(["-c", &scene.script])
        .current_dir(scratch.join("project"))
        .env_clear()
        .envs([("PATH", "/usr/bin:/bin"), ("GITHUB_TOKEN", token)])
        .env("HOME", scratch.join("home"))
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()?;
    let mut output = String::new();
    reader.read_to_string(&mut output)?;
    Ok((output, child.wait()?.code()))
}

fn invented(length: usize) -> String {
    const ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    // Each kind of character is there, so that no scanner takes it for a word.
    let random = (3..length).map(|at| ALPHABET[RandomState::new().hash_one(at) as usize % ALPHABET.len()]);
    b"k7Q".iter().copied().chain(random).map(char::from).collect()
}
