//! Graceful shutdown, from a signal to the end of the process.

use std::io;
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::watch;
use tokio::time::sleep;
use tracing::{info, warn};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Serving,
    /// The server reports that it is not ready, but still serves callers that have not noticed.
    Leaving,
    /// Only the calls in flight go on.
    Draining,
}

/// The phase that the process is in.
#[derive(Clone)]
pub(crate) struct Lifecycle(pub(super) watch::Receiver<Phase>);

impl Lifecycle {
    pub(super) fn is_serving(&self) -> bool {
        *self.0.borrow() == Phase::Serving
    }

    pub(crate) async fn reached(mut self, phase: Phase) {
        // An error means that the signals are no longer followed, which is past every phase.
        drop(self.0.wait_for(|now| *now >= phase).await);
    }
}

/// Advances a [`Lifecycle`] when signals arrive.
pub(crate) struct Signals {
    terminate: Signal,
    interrupt: Signal,
    phase: watch::Sender<Phase>,
}

impl Signals {
    pub(crate) fn catch() -> io::Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
            phase: watch::Sender::new(Phase::Serving),
        })
    }

    pub(crate) fn lifecycle(&self) -> Lifecycle {
        Lifecycle(self.phase.subscribe())
    }

    /// Resolves at the second signal, when the process must end even with calls in flight.
    pub(crate) async fn follow(mut self, delay: Duration) {
        self.next().await;
        let phase = self.phase.clone();
        let leave = async {
            phase.send_replace(Phase::Leaving);
            info!(?delay, "shutting down");
            sleep(delay).await;
            phase.send_replace(Phase::Draining);
            info!("draining");
            std::future::pending::<()>().await;
        };
        tokio::select! {
            () = leave => {}
            () = self.next() => warn!("received a second signal; stopping without waiting"),
        }
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }
}
