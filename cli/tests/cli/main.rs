//! Drives the binary as a user would.

mod batch;
#[cfg(target_os = "linux")]
mod cards;
mod commands;
mod hard_input;
mod kernels;
#[cfg(unix)]
mod machines;
#[cfg(target_os = "linux")]
mod manual;
mod released;
mod reports;
mod sessions;
mod verify;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use fusescope_analysis::samples;
use serde_json::Value;
use tempfile::TempDir;

const BINARY: &str = env!("CARGO_BIN_EXE_fusescope");

/// An empty folder in which commands run.
struct Desk(TempDir);

struct Outcome {
    status: Option<i32>,
    out: String,
    err: String,
}

impl Desk {
    /// With each named sample as `NAME.mlir`.
    fn with(names: &[&str]) -> Self {
        let desk = Self(TempDir::new().unwrap());
        names.iter().for_each(|name| desk.write(format!("{name}.mlir"), sample(name)));
        desk
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env_remove("CLICOLOR_FORCE");
        command
    }

    /// Runs `fusescope` with arguments that hold no spaces.
    fn run(&self, arguments: &str) -> Outcome {
        self.pipe(arguments, "")
    }

    fn pipe(&self, arguments: &str, input: &str) -> Outcome {
        let mut command = assert_cmd::Command::from_std(self.command(BINARY));
        command.args(arguments.split_whitespace()).write_stdin(input).output().unwrap().into()
    }

    /// Runs a shell script in which `$0` is `fusescope`.
    #[cfg(unix)]
    fn shell(&self, script: &str) -> Outcome {
        self.command("bash").args(["-c", script, BINARY]).output().unwrap().into()
    }

    /// The report of the only function of the only file.
    fn function(&self, arguments: &str) -> Value {
        self.run(&format!("analyze --format json {arguments}")).exits(0).json()[0]["functions"][0].clone()
    }

    fn groups(&self, arguments: &str) -> String {
        self.function(arguments)["plan"]["groups"].to_string()
    }
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Outcome {
    #[track_caller]
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    fn prints(self, text: &str) -> Self {
        assert!(self.out.contains(text), "standard output lacks {text:?}:\n{}", self.out);
        self
    }

    #[track_caller]
    fn tells(self, text: &str) -> Self {
        assert!(self.err.contains(text), "standard error lacks {text:?}:\n{}", self.err);
        self
    }

    fn json(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn sample(name: &str) -> &'static str {
    samples::find(name).unwrap().source
}
