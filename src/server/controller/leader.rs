//! Leader election, so that replicas do not repeat each other's writes and Events.
//!
//! Nothing is lost if two lead for a moment: the one write that must not happen twice is a create.

use std::time::Duration;

use anyhow::Result;
use kube::Client;
use kube_lease_manager::{LeaseManager, LeaseManagerBuilder};
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use crate::base::metrics::METRICS;

const LEASE: &str = "topopatch";
/// Kubernetes' own default: how long after a leader's death another may take over.
const LEASE_SECONDS: u64 = 15;
/// The leader renews when this much is left.
const GRACE_SECONDS: u64 = 10;
const RETRY_PAUSE: Duration = Duration::from_secs(2);
const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);

/// Runs `work` whenever this replica holds the Lease, until `shutdown`.
pub(super) async fn lead<Work: Future<Output = ()>>(
    client: &Client,
    identity: &str,
    work: impl Fn() -> Work,
    shutdown: impl Future<Output = ()>,
) {
    let mut lease = None;
    let forever = async {
        loop {
            // A new manager also makes the Lease again, should someone have deleted it.
            let term = async { term(lease.insert(manager(client, identity).await?), &work).await };
            if let Err(error) = term.await {
                let error = format!("{:#}", crate::clients::kubernetes::api::explain(error));
                warn!(%error, "cannot use the Lease; trying again");
            }
            sleep(RETRY_PAUSE).await;
        }
    };
    tokio::select! {
        () = forever => {}
        () = shutdown => {}
    }
    METRICS.leader.set(0);
    if let Some(lease) = lease
        && !matches!(timeout(RELEASE_TIMEOUT, lease.release()).await, Ok(Ok(())))
    {
        warn!("cannot release the Lease, so it is left to expire");
    }
}

async fn manager(client: &Client, identity: &str) -> Result<LeaseManager> {
    let builder = LeaseManagerBuilder::new(client.clone(), LEASE)
        .with_namespace(client.default_namespace())
        .with_identity(identity)
        // The crate tells that another replica was faster by a conflict between field managers.
        .with_field_manager(identity)
        .with_duration(LEASE_SECONDS)
        .with_grace(GRACE_SECONDS);
    Ok(builder.build().await?)
}

/// Runs `work` for one term as leader, which any error ends. The crate's own `watch` is not used,
/// because it keeps claiming leadership while it cannot renew.
async fn term<Work: Future<Output = ()>>(
    lease: &LeaseManager,
    work: impl Fn() -> Work,
) -> Result<()> {
    while !lease.changed().await? {}
    info!("leading");
    METRICS.leader.set(1);
    let lost = tokio::select! {
        lost = lease.changed() => lost.map(drop),
        () = work() => Ok(()),
    };
    info!("no longer leading");
    METRICS.leader.set(0);
    Ok(lost?)
}
