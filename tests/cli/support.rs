//! Runs the binary in a folder of its own.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub const CLASS: &str = include_str!("fixtures/class.yaml");
pub const CLUSTER: &str = include_str!("fixtures/cluster.yaml");
pub const PLAIN_CLASS: &str = include_str!("fixtures/kubeadm-class.yaml");
pub const PLAIN_CLUSTER: &str = include_str!("fixtures/kubeadm-cluster.yaml");
/// The last line of [`PLAIN_CLASS`]'s patch.
pub const PLAIN_OPERATION: &str =
    "{op: add, path: /spec/template/spec/size, valueFrom: {variable: size}}";
pub const NUTANIX_CLASS: &str = include_str!("../../clusterclass/nutanix/clusterclass.yaml");
pub const NUTANIX_CLUSTER: &str = include_str!("../../examples/nutanix/cluster.yaml");

pub struct Folder(TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// `text` with the first `from`, which must be there, changed to `to`.
pub fn edited(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "no {from:?} to edit");
    text.replacen(from, to, 1)
}

/// `cluster`, which must end in its topology, with this list of variables.
pub fn with_variables(cluster: &str, list: &str) -> String {
    format!("{cluster}    variables: {list}\n")
}

impl Folder {
    pub fn with(class: &str, cluster: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder
            .write("class.yaml", class)
            .write("cluster.yaml", cluster);
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, content: &str) -> &Self {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// The command with `arguments`, split at spaces, and an empty environment.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_topopatch"));
        command
            .current_dir(self.path())
            .env_clear()
            .args(arguments.split(' '));
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// Runs on the class and the Cluster.
    pub fn check(&self, arguments: &str) -> Ran {
        self.run(&format!("{arguments} -f class.yaml -f cluster.yaml"))
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    /// Asserts the exit code, and that stderr holds each of `parts`.
    #[track_caller]
    pub fn exits(self, code: i32, parts: &[&str]) -> Self {
        assert_eq!(self.code, code, "{}", self.stderr);
        for part in parts {
            assert!(
                self.stderr.contains(part),
                "no {part:?} in\n{}",
                self.stderr
            );
        }
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The first object of `kind` that `render --output json` printed.
    pub fn object(&self, kind: &str) -> Value {
        let list = self.json();
        let mut items = list["items"].as_array().unwrap().iter();
        items.find(|item| item["kind"] == kind).unwrap().clone()
    }
}
