//! `topopatch rollout`.

mod release;
mod status;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::live;
use crate::analysis::rollout::status::Status;
use crate::base::scalars::is_dns_label;
use crate::capi::kind::Kind;
use crate::capi::{Cluster, Object};
use crate::clients::kubernetes::access::Access;
use crate::clients::kubernetes::api::ApiServer;
use crate::engine::hooks::Extension;

/// Show the changes that pins hold back, and release them
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Status(status::Args),
    Release(release::Args),
    Approve(release::ApproveArgs),
}

/// The flags that choose Clusters.
#[derive(clap::Args)]
struct Selection {
    /// The Clusters, each as NAME or NAMESPACE/NAME
    #[arg(value_name = "CLUSTER")]
    clusters: Vec<String>,

    /// Select the Clusters that have these labels, such as env=staging
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<String>,

    /// Select only the Clusters in this namespace [default: all namespaces]
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,

    /// The management cluster's kubeconfig [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, value_name = "FILE", help_heading = live::HEADING)]
    kubeconfig: Option<PathBuf>,

    /// The kubeconfig context to use [default: the current context]
    #[arg(long, value_name = "NAME", help_heading = live::HEADING)]
    context: Option<String>,
}

/// A management cluster, and the handlers that its classes are rendered with.
struct Fleet<'a> {
    server: ApiServer,
    extension: &'a Arc<Extension>,
}

pub(super) fn run(args: &Args, extension: &Arc<Extension>) -> Result<ExitCode> {
    live::block_on(async {
        match &args.command {
            Command::Status(args) => status::run(args, extension).await,
            Command::Release(args) => release::run(args, extension).await,
            Command::Approve(args) => release::approve(args, extension).await,
        }
    })
}

impl Selection {
    /// Connects, and lists the chosen Clusters in the order of their namespaces and names.
    async fn read<'a>(&self, extension: &'a Arc<Extension>) -> Result<(Fleet<'a>, Vec<Value>)> {
        let namespace = self.namespace.as_deref();
        ensure!(
            namespace.is_none_or(is_dns_label),
            "--namespace is not a valid namespace name"
        );
        let access = Access::of_kubeconfig(self.kubeconfig.as_deref(), self.context.as_deref())?;
        let server = ApiServer::new(&access)?;
        let mut listed = None;
        for version in Kind::CLUSTER.api_versions {
            if listed.is_none() {
                listed = server
                    .list(
                        version,
                        Kind::CLUSTER.name,
                        namespace,
                        self.selector.as_deref(),
                    )
                    .await?;
            }
        }
        let mut clusters = listed.context(
            "Cluster API is not installed on this API server; check the kubeconfig and its context",
        )?;
        let is_named = |cluster: &Value, given: &str| {
            given == Object(cluster).name() || given == name(cluster)
        };
        for given in &self.clusters {
            let count = clusters
                .iter()
                .filter(|cluster| is_named(cluster, given))
                .count();
            ensure!(
                count > 0,
                "there is no Cluster {given} among the selected Clusters; check the name, \
                 --namespace and --selector"
            );
            ensure!(
                count == 1,
                "{count} namespaces have a Cluster {given}; write NAMESPACE/{given}"
            );
        }
        clusters.retain(|cluster| {
            let is_chosen = self.clusters.is_empty()
                || self.clusters.iter().any(|given| is_named(cluster, given));
            is_chosen && Cluster(cluster).has_topology() && !Object(cluster).is_deleting()
        });
        clusters.sort_by_key(name);
        Ok((Fleet { server, extension }, clusters))
    }
}

impl Fleet<'_> {
    /// Computes the status of each Cluster. Each error includes the name of its Cluster.
    async fn statuses(&self, clusters: Vec<Value>) -> Vec<Result<Status>> {
        let names: Vec<_> = clusters.iter().map(name).collect();
        let statuses =
            crate::analysis::rollout::status::read(&self.server, self.extension, clusters).await;
        let pairs = statuses.into_iter().zip(names);
        pairs.map(|(status, name)| status.context(name)).collect()
    }
}

/// As `NAMESPACE/NAME`.
fn name(cluster: &Value) -> String {
    format!("{}/{}", Object(cluster).namespace(), Object(cluster).name())
}
