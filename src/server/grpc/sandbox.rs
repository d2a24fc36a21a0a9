//! Runs each call of `ManifestService` in a [`worker`] process.
//!
//! A template and a value's CEL rules each have a budget, but a class has any number of them for
//! any number of pools. Unlike a thread, a process can be killed and can have a memory limit.

use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use axum::body::{Body, Bytes};
use axum::http;
use tonic::codegen::BoxFuture;
use tonic::server::{Grpc, UnaryService};
use tonic::{Request, Response, Status};
use tracing::{error, warn};

use super::raw::Raw;
use super::worker::{self, Exit, MEMORY_BYTES, RESPONSE_BYTES, TIME, Task};
use crate::base::metrics::Outcome;

/// What Rust raises when an allocation fails or the stack overflows.
const SIGABRT: i32 = 6;
/// The signal that the kernel sends when memory or CPU time runs out.
const SIGKILL: i32 = 9;

pub(super) struct Sandbox {
    /// This program, which may be another crate's with handlers of its own.
    program: PathBuf,
}

struct Call(PathBuf, Task);

/// Kills the worker when its call is over, or its caller gone.
struct Running(Arc<Mutex<Child>>);

impl Sandbox {
    pub(super) fn new() -> Result<Self> {
        let program = std::env::current_exe().context("--grpc-render cannot find this program")?;
        Ok(Self { program })
    }

    pub(super) async fn call(
        &self,
        task: Task,
        request: http::Request<Body>,
    ) -> http::Response<tonic::body::Body> {
        let mut grpc = Grpc::new(Raw).max_decoding_message_size(super::REQUEST_BYTES);
        grpc.unary(Call(self.program.clone(), task), request).await
    }
}

impl UnaryService<Bytes> for Call {
    type Response = Bytes;
    type Future = BoxFuture<Response<Bytes>, Status>;

    fn call(&mut self, request: Request<Bytes>) -> Self::Future {
        let (program, task) = (self.0.clone(), self.1);
        Box::pin(async move {
            match tokio::time::timeout(TIME, run(&program, task, request.into_inner())).await {
                Ok(Ok((status, output))) => interpret(task, status, output),
                Ok(Err(error)) => Err(failed(task, &error.to_string())),
                Err(_) => Err(exhausted(task, &format!("took longer than {TIME:?}"))),
            }
        })
    }
}

async fn run(program: &Path, task: Task, request: Bytes) -> io::Result<(ExitStatus, Vec<u8>)> {
    let mut child = Command::new(program)
        .args([worker::COMMAND, task.method()])
        .env_clear()
        // Or the address space that the allocator reserves would count against the worker's limit.
        .env("MIMALLOC_ARENA_EAGER_COMMIT", "0")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let pipes = child.stdin.take().zip(child.stdout.take());
    let running = Running(Arc::new(Mutex::new(child)));
    let child = Arc::clone(&running.0);
    let converse = move || {
        let mut output = Vec::new();
        if let Some((mut stdin, mut stdout)) = pipes {
            // These fail only if the worker has died, and its status says why.
            drop(stdin.write_all(&request));
            drop((stdin, request));
            drop(stdout.read_to_end(&mut output));
        }
        Ok((lock(&child).wait()?, output))
    };
    tokio::task::spawn_blocking(converse).await?
}

fn interpret(task: Task, status: ExitStatus, output: Vec<u8>) -> Result<Response<Bytes>, Status> {
    let text = || String::from_utf8_lossy(&output);
    match (status.code().and_then(Exit::of), status.signal()) {
        (Some(exit @ (Exit::Success | Exit::Failure)), _) => {
            let mut response = Response::new(output.into());
            let outcome = Outcome::of_answer(exit == Exit::Success);
            response.extensions_mut().insert(outcome);
            Ok(response)
        }
        (Some(Exit::Malformed), _) => Err(Status::invalid_argument(text())),
        (Some(Exit::TooLarge), _) => {
            let what = format!("gives more than {} MiB", RESPONSE_BYTES >> 20);
            Err(exhausted(task, &what))
        }
        (None, Some(SIGABRT | SIGKILL)) => {
            let what = format!("needs more than {} MiB of memory", MEMORY_BYTES >> 20);
            Err(exhausted(task, &what))
        }
        (None, _) => Err(failed(task, &format!("{status}: {:.200}", text()))),
    }
}

fn exhausted(task: Task, what: &str) -> Status {
    let method = task.method();
    warn!(method, "stopped a call that {what}");
    Status::resource_exhausted(format!("{method} of these manifests {what}"))
}

fn failed(task: Task, cause: &str) -> Status {
    error!(method = task.method(), cause, "a worker failed");
    Status::unknown("topopatch failed on this request; its log says why")
}

fn lock(child: &Mutex<Child>) -> MutexGuard<'_, Child> {
    child.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Err(error) = lock(&self.0).kill() {
            warn!(%error, "cannot kill a worker");
        }
    }
}
