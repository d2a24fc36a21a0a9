//! `topopatch serve`.

use std::io::Write;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::builder::BoolishValueParser;
use futures::future::OptionFuture;
use serde_json::Value;
use tokio::runtime;
use tracing::{error, info, warn};
use url::Url;

use super::{USAGE, logging};
use crate::analysis::preflight::Caller;
use crate::base::scalars::{is_dns_label, is_dns_subdomain};
use crate::capi::reader::Live;
use crate::clients::fence::{Address, Fence};
use crate::engine::hooks::{EXTENSION_NAME, Extension};
use crate::resources::addons::charts::{Autoscaler, ManagementCluster};
use crate::server::controller::Management;
use crate::server::grpc::Grpc;
use crate::server::http::tls::{ClientAuthorities, Identity, Tls};
use crate::server::http::{self, Phase, Routes, Signals, listener, ops};

/// A Pod with no CPU limit sees every core of its node, and each thread keeps memory of its own.
const MOST_THREADS: usize = 8;

/// Serve Cluster API's runtime hooks over HTTPS and gRPC
///
/// If you give no certificate, creates a self-signed one and prints an ExtensionConfig that trusts
/// it.
#[derive(clap::Args)]
pub(super) struct Args {
    /// The IP address and port to listen on; port 0 picks a free one
    #[arg(long, value_name = "ADDR:PORT", env = "TOPOPATCH_LISTEN")]
    #[arg(default_value = "127.0.0.1:9443", value_parser = address)]
    listen: SocketAddr,

    /// Serve /healthz, /readyz and /metrics here, over plain HTTP
    #[arg(long, value_name = "ADDR:PORT", env = "TOPOPATCH_OPS_LISTEN")]
    #[arg(value_parser = address)]
    ops_listen: Option<SocketAddr>,

    /// After SIGTERM, fail /readyz but keep serving for this long, and then finish the calls in
    /// flight
    #[arg(long, value_name = "SECONDS", env = "TOPOPATCH_SHUTDOWN_DELAY")]
    #[arg(default_value_t = 0)]
    shutdown_delay: u16,

    /// Also serve Render, Validate and Diff over gRPC. These methods run templates that the caller
    /// sends
    #[arg(long, env = "TOPOPATCH_GRPC_RENDER", value_parser = BoolishValueParser::new())]
    grpc_render: bool,

    /// The kubeconfig of the management cluster, which the server reads and writes. In a Pod, the
    /// default is the Pod's own cluster
    #[arg(long, value_name = "FILE", env = "TOPOPATCH_KUBECONFIG")]
    kubeconfig: Option<PathBuf>,

    /// Do not connect to a management cluster, even in a Pod
    #[arg(long, env = "TOPOPATCH_NO_MANAGEMENT_CLUSTER", value_parser = BoolishValueParser::new())]
    no_management_cluster: bool,

    /// The server's certificate chain, as PEM. The file is reloaded when it changes
    #[arg(long, value_name = "FILE", env = "TOPOPATCH_TLS_CERT_FILE")]
    #[arg(requires = "tls_key_file", help_heading = "TLS")]
    tls_cert_file: Option<PathBuf>,

    /// The certificate's private key, as PEM
    #[arg(long, value_name = "FILE", env = "TOPOPATCH_TLS_KEY_FILE")]
    #[arg(requires = "tls_cert_file", help_heading = "TLS")]
    tls_key_file: Option<PathBuf>,

    /// Require a client certificate from one of these CAs for hooks and gRPC. The admission webhook
    /// does not require one
    #[arg(long, value_name = "FILE", env = "TOPOPATCH_CLIENT_CA_FILE")]
    #[arg(help_heading = "TLS")]
    client_ca_file: Option<PathBuf>,

    /// The most Clusters that may have an unfinished release before the controller stops releasing
    /// pins in maintenance windows
    #[arg(
        long,
        value_name = "N",
        default_value = "1",
        env = "TOPOPATCH_RELEASES_AT_ONCE"
    )]
    #[arg(help_heading = "Maintenance windows")]
    releases_at_once: NonZero<usize>,

    /// Turn the preflight webhook on, and let it call this Prism Central or registry
    #[arg(long, value_name = "HOST:PORT", env = "TOPOPATCH_PREFLIGHT_HOST")]
    #[arg(value_delimiter = ',', help_heading = "Preflight webhook")]
    preflight_host: Vec<Address>,

    /// As --preflight-host, but this server may get a login over plain HTTP or without verified TLS
    #[arg(
        long,
        value_name = "HOST:PORT",
        env = "TOPOPATCH_PREFLIGHT_INSECURE_HOST"
    )]
    #[arg(value_delimiter = ',', help_heading = "Preflight webhook")]
    preflight_insecure_host: Vec<Address>,

    /// Let the preflight webhook call allowed hosts on loopback too, for tests
    #[arg(long, env = "TOPOPATCH_PREFLIGHT_LOOPBACK", value_parser = BoolishValueParser::new())]
    #[arg(help_heading = "Preflight webhook")]
    preflight_loopback: bool,

    /// The Cluster object that represents the management cluster itself, where the autoscalers run
    #[arg(
        long,
        value_name = "NAMESPACE/NAME",
        env = "TOPOPATCH_MANAGEMENT_CLUSTER"
    )]
    #[arg(value_parser = cluster, help_heading = "Cluster autoscaler")]
    management_cluster: Option<ManagementCluster>,

    /// The Helm repository to take the autoscaler's chart from, instead of the public one
    #[arg(long, value_name = "URL", env = "TOPOPATCH_AUTOSCALER_REPOSITORY")]
    #[arg(value_parser = repository, help_heading = "Cluster autoscaler")]
    autoscaler_repository: Option<String>,

    /// The version of the autoscaler's chart
    #[arg(long, value_name = "VERSION", env = "TOPOPATCH_AUTOSCALER_VERSION")]
    #[arg(help_heading = "Cluster autoscaler")]
    autoscaler_version: Option<semver::Version>,

    /// Further values for the autoscaler's chart, as a JSON object
    #[arg(long, value_name = "JSON", env = "TOPOPATCH_AUTOSCALER_VALUES")]
    #[arg(value_parser = values, help_heading = "Cluster autoscaler")]
    autoscaler_values: Option<Value>,

    #[command(flatten)]
    log: logging::Args,
}

fn cluster(text: &str) -> Result<ManagementCluster, &'static str> {
    let parts = text
        .split_once('/')
        .filter(|(namespace, name)| is_dns_label(namespace) && is_dns_subdomain(name));
    let (namespace, name) = parts.ok_or("give a namespace and a name, as in default/management")?;
    Ok(ManagementCluster {
        namespace: namespace.to_owned(),
        name: name.to_owned(),
    })
}

fn repository(text: &str) -> Result<String, &'static str> {
    let is_usable =
        |url: Url| ["https", "oci"].contains(&url.scheme()) && !url.authority().contains('@');
    let is_usable = Url::parse(text).is_ok_and(is_usable);
    is_usable
        .then(|| text.to_owned())
        .ok_or("give an https:// or oci:// URL without a login")
}

fn values(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text).map(Value::Object)
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let help = "give an IP address and a port, as in 127.0.0.1:9443 or [::]:9443";
    text.parse().or(Err(help))
}

pub(super) fn threads() -> usize {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    cores.clamp(2, MOST_THREADS)
}

pub(super) fn run(args: &Args, extension: &Arc<Extension>) -> Result<ExitCode> {
    args.log.start()?;
    let runtime = runtime::Builder::new_multi_thread()
        // One more, to read and write while the others compute.
        .worker_threads(threads() + 1)
        .enable_all()
        .build()?;
    let served = runtime.block_on(serve(args, Arc::clone(extension)));
    // Dropping it would wait for heavy calls that nobody is left to hear the end of.
    runtime.shutdown_background();
    match served {
        Err(error) if args.log.log_format == logging::Format::Json => {
            error!("{error:#}");
            Ok(USAGE.into())
        }
        served => served.map(|()| ExitCode::SUCCESS),
    }
}

async fn serve(args: &Args, extension: Arc<Extension>) -> Result<()> {
    let signals = Signals::catch()?;
    let lifecycle = signals.lifecycle();
    let management = args.management()?;
    let live = management.clone().map(|m| m as Arc<dyn Live>);
    let grpc = Grpc::new(Arc::clone(&extension), args.grpc_render).await?;
    let preflight = args.preflight();
    ensure!(
        preflight.is_none() || live.is_some(),
        "the preflight webhook needs a management cluster: give --kubeconfig, or run in a Pod"
    );
    let routes = Routes::new(Arc::clone(&extension), live, grpc).with_preflight(preflight);

    let listener = listener::bind(args.listen)?;
    let ops_listener = args.ops_listen.map(listener::bind).transpose()?;
    let address = listener.local_addr()?;
    let tls = args.tls(address)?;
    if let Some(listener) = ops_listener {
        info!(address = %listener.local_addr()?, "serving probes and metrics");
        ops::start(listener, lifecycle.clone())?;
    }
    info!(%address, version = env!("CARGO_PKG_VERSION"), "listening");

    // The Lease is given up at once, so that another replica leads while this one still answers.
    let leaving = lifecycle.clone().reached(Phase::Leaving);
    let reconcile = management.clone().map(|m| {
        m.reconcile(
            extension,
            args.autoscaler(),
            args.releases_at_once.get(),
            leaving,
        )
    });
    let reconciling = OptionFuture::from(reconcile.transpose()?.map(tokio::spawn));
    let serving = tokio::spawn(http::serve(listener, tls, routes, lifecycle));
    // A loop that has panicked ends the process, so that it is started again.
    let reconciling = async { (reconciling.await.transpose()).context("the controller failed") };
    let serving = async {
        serving.await.context("the server failed")?;
        OptionFuture::from(management.as_deref().map(Management::request_discovery)).await;
        Ok(())
    };
    tokio::select! {
        ended = async { tokio::try_join!(serving, reconciling) } => ended.map(drop),
        () = signals.follow(Duration::from_secs(args.shutdown_delay.into())) => Ok(()),
    }
}

impl Args {
    fn autoscaler(&self) -> Autoscaler {
        Autoscaler {
            management_cluster: self.management_cluster.clone(),
            repository: self.autoscaler_repository.clone(),
            version: self.autoscaler_version.as_ref().map(ToString::to_string),
            values: self.autoscaler_values.clone(),
        }
    }

    fn preflight(&self) -> Option<Caller> {
        let fence = Fence {
            hosts: self.preflight_host.clone(),
            insecure_hosts: self.preflight_insecure_host.clone(),
            allows_loopback: self.preflight_loopback,
            ..Fence::default()
        };
        (!fence.hosts.is_empty() || !fence.insecure_hosts.is_empty()).then(|| Caller::new(fence))
    }

    fn management(&self) -> Result<Option<Arc<Management>>> {
        if self.no_management_cluster {
            // clap would also see a conflict in a variable that is set to `false`.
            ensure!(
                self.kubeconfig.is_none(),
                "--no-management-cluster cannot be used with --kubeconfig"
            );
            return Ok(None);
        }
        let management = Management::connect(self.kubeconfig.as_deref())?;
        if management.is_none() {
            info!(
                "no --kubeconfig and not in a Pod, so topopatch will not create Secrets or \
                 install add-ons"
            );
        }
        Ok(management)
    }

    fn tls(&self, address: SocketAddr) -> Result<Tls> {
        let clients = self.client_ca_file.as_deref();
        let clients = clients.map(ClientAuthorities::from_file).transpose()?;
        let identity = match (&self.tls_cert_file, &self.tls_key_file) {
            (Some(cert_file), Some(key_file)) => Identity::from_files(cert_file, key_file)?,
            _ => self_signed(address)?,
        };
        Tls::new(identity, clients)
    }
}

/// Makes a certificate, and prints the ExtensionConfig that trusts it.
fn self_signed(mut address: SocketAddr) -> Result<Identity> {
    if address.ip().is_unspecified() {
        warn!(
            "the certificate is valid for loopback only; set --listen to the address that Cluster \
             API will call"
        );
        address.set_ip(match address {
            SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
            SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
        });
    }
    let (identity, certificate) = Identity::self_signed(address.ip())?;
    writeln!(
        std::io::stdout(),
        "\
# Apply this to the management cluster. The certificate is new on every start.
# Cluster API v1.10 needs v1alpha1 in place of v1beta2.
apiVersion: runtime.cluster.x-k8s.io/v1beta2
kind: ExtensionConfig
metadata:
  name: {EXTENSION_NAME}
spec:
  clientConfig:
    url: https://{address}
    caBundle: {}",
        BASE64_STANDARD.encode(certificate)
    )
    .context("cannot print the ExtensionConfig")?;
    Ok(identity)
}

#[cfg(test)]
mod tests {
    use clap::{Args as _, Command};

    #[test]
    fn every_flag_has_a_variable_and_a_row_in_the_manual() {
        let manual = include_str!("../../docs/reference/server.md");
        let command = super::Args::augment_args(Command::new("serve"));
        assert!(command.get_arguments().count() > 10);
        for flag in command.get_arguments() {
            let name = flag.get_long().unwrap();
            let variable = format!("TOPOPATCH_{}", name.to_uppercase().replace('-', "_"));
            assert_eq!(flag.get_env(), Some(variable.as_ref()), "--{name}");
            assert!(manual.contains(&format!("| `--{name}")), "--{name}");
        }
    }
}
