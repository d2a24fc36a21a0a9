//! The flags that go with `--from-cluster`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::analysis::fleet;
use crate::base::scalars::is_dns_label;
use crate::clients::kubernetes::access::Access;
use crate::clients::kubernetes::api::ApiServer;

pub(super) const HEADING: &str = "Management cluster";

/// The flags that say which management cluster is meant.
#[derive(clap::Args)]
#[group(id = "live", multiple = true, requires = "from_cluster")]
pub(super) struct Connection {
    /// The management cluster's kubeconfig [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    kubeconfig: Option<PathBuf>,

    /// The kubeconfig context to use [default: the current context]
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    context: Option<String>,
}

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    #[command(flatten)]
    pub(super) connection: Connection,

    /// Read only the Clusters of this namespace [default: all namespaces]
    #[arg(short, long, value_name = "NAME", requires = "from_cluster")]
    #[arg(help_heading = HEADING)]
    pub(super) namespace: Option<String>,
}

impl Args {
    /// Reads the Clusters, the objects that belong to them, and any other objects that `given`
    /// references.
    pub(super) fn read(&self, given: &[Value]) -> Result<Vec<Value>> {
        let namespace = self.namespace.as_deref();
        ensure!(
            namespace.is_none_or(is_dns_label),
            "--namespace is not a valid namespace name"
        );
        let Connection {
            kubeconfig,
            context,
        } = &self.connection;
        let snapshot = fleet::snapshot(kubeconfig.as_deref(), context.as_deref(), namespace, given);
        block_on(snapshot).context("cannot read the management cluster")
    }
}

impl Connection {
    /// Call this and use its result within the same [`block_on`].
    pub(super) fn connect(&self) -> Result<ApiServer> {
        ApiServer::new(&Access::of_kubeconfig(
            self.kubeconfig.as_deref(),
            self.context.as_deref(),
        )?)
    }
}

pub(super) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().build()?;
    let result = runtime.block_on(work);
    // Dropping it would wait for a DNS lookup that has timed out.
    runtime.shutdown_background();
    result
}
