//! Commands that run to their end.

use std::process::{Command, Stdio};

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_kubegraft");

/// What a command printed.
#[must_use = "check it with ok() or fails()"]
#[derive(Debug)]
pub struct Output {
    pub command: String,
    pub success: bool,
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a `kubegraft` command that needs no cluster. It can find none.
pub fn offline(args: &[&str]) -> Output {
    let mut command = Command::new(BINARY);
    command.env("KUBECONFIG", "/dev/null").env_remove("KUBERNETES_SERVICE_HOST");
    run(command.args(args))
}

/// Gives every `kubegraft` process the same compile cache, so each module is compiled once.
pub fn share_cache(command: &mut Command) -> &mut Command {
    command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
}

pub fn run(command: &mut Command) -> Output {
    let words: Vec<_> = command.get_args().map(|arg| arg.to_string_lossy()).collect();
    let line = format!("{} {}", command.get_program().display(), words.join(" "));
    let command = share_cache(command).env("NO_COLOR", "1").env("RUST_LIB_BACKTRACE", "0");
    let output = command.stdin(Stdio::null()).output().unwrap();
    Output {
        command: line,
        success: output.status.success(),
        code: output.status.code(),
        stdout: String::from_utf8_lossy(&output.stdout).into(),
        stderr: String::from_utf8_lossy(&output.stderr).into(),
    }
}

impl Output {
    /// Asserts success, and returns the standard output.
    #[track_caller]
    pub fn ok(self) -> String {
        assert!(self.success, "`{}` failed:\n{}", self.command, self.text());
        self.stdout
    }

    /// Asserts success, and parses the standard output.
    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// Asserts a failure whose output holds each of these texts, and returns the output.
    #[track_caller]
    pub fn fails(self, saying: &[&str]) -> String {
        let (command, text) = (&self.command, self.text());
        assert!(!self.success, "`{command}` should have failed:\n{text}");
        assert!(self.code != Some(101), "`{command}` crashed:\n{text}");
        for part in saying {
            assert!(text.contains(part), "`{command}` should have said {part:?}:\n{text}");
        }
        text
    }

    /// Both output streams.
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}
