//! `topopatch preflight`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::check::Purpose;
use super::{check, live, output};
use crate::analysis::namesakes::Namesakes;
use crate::analysis::preflight::{self, Caller, Case, Environment, Outcome, Sources};
use crate::analysis::render::{self, Input, Run};
use crate::base::finding::counted;
use crate::capi::reader::Live;
use crate::clients::fence::{Address, Budget, Fence};
use crate::engine::hooks::Extension;
use crate::input::report::{Format, wrapped};

/// Check Clusters against Prism Central and their registries, before any machine is made
///
/// Runs all that `validate` runs, and then looks up each Prism Element, subnet, image, project,
/// category, GPU and storage container that the rendered templates name. It only reads.
///
/// The login comes from the Cluster's Secret in the input, or else from the management cluster, or
/// else from NUTANIX_USERNAME and NUTANIX_PASSWORD (or NUTANIX_API_KEY). The login in those
/// variables is sent only to the host in NUTANIX_ENDPOINT.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  topopatch preflight -f class.yaml cluster.yaml secret.yaml
  topopatch preflight -f clusters/ --from-cluster --allow-host prism.example.com:9440")]
#[expect(clippy::doc_markdown, reason = "this is the help text")]
pub(super) struct Args {
    #[command(flatten)]
    check: check::Args,

    /// The same Clusters before the change, or their classes, to check only what is new
    #[arg(long, value_name = "PATH", num_args = 1.., value_hint = clap::ValueHint::AnyPath)]
    previous: Vec<PathBuf>,

    /// How to print the findings
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    /// Call only these servers and NUTANIX_ENDPOINT. With --env, --env-file, --values or
    /// --from-cluster, no other server is called even if this is not given
    #[arg(long, value_name = "HOST:PORT", value_delimiter = ',')]
    allow_host: Vec<Address>,

    /// As --allow-host, but this server may get a login over plain HTTP or without verified TLS
    #[arg(long, value_name = "HOST:PORT", value_delimiter = ',')]
    allow_insecure_host: Vec<Address>,

    /// Read the Secrets and failure domains that the input lacks from a management cluster
    #[arg(long, help_heading = live::HEADING)]
    from_cluster: bool,

    #[command(flatten)]
    cluster: live::Connection,
}

pub(super) fn run(args: &Args, extension: &Arc<Extension>) -> Result<ExitCode> {
    let environment = Environment::read(|name| std::env::var(name).ok())?;
    let (input, extensions, mut run) =
        args.check
            .run(extension, Purpose::Check, &args.previous, |rendered| {
                rendered
            })?;
    if !run.was_readable || run.clusters.is_empty() {
        let failure = args.check.report(&run, args.output)?;
        return failure.context("the input holds no Cluster: add one with -f");
    }

    let progress = check::spinner()?.with_message("Asking Prism Central");
    let outcomes = args.ask(&input, &run, environment.as_ref())?;
    let findings = preflight::findings(&outcomes, input.objects(), input.crds(), &extensions);
    drop(progress);
    let findings = outcomes
        .iter()
        .zip(&findings)
        .flat_map(|(outcome, findings)| {
            findings
                .iter()
                .map(|finding| (Some(&outcome.cluster), finding))
        });
    run.report
        .diagnostics
        .extend(render::report(Vec::new(), findings, &input.locator()).diagnostics);
    args.check.warnings.sift(&mut run.report);
    let failure = args.check.report(&run, args.output)?;

    let mut summary = preflight::summary(&outcomes);
    if let refused @ 1.. = run.clusters.len() - outcomes.len() {
        summary.push(format!(
            "Not checked, because of the errors above: {}.",
            counted(refused, "Cluster")
        ));
    }
    output::to_stderr(|to| {
        summary
            .iter()
            .try_for_each(|line| write!(to, "{}", wrapped(line, "")))
    });
    Ok(failure.unwrap_or_default())
}

impl Args {
    fn ask(
        &self,
        input: &Input,
        run: &Run,
        environment: Option<&Environment>,
    ) -> Result<Vec<Outcome>> {
        let (locator, before) = (input.locator(), input.previous());
        let before = Namesakes::of(&before);
        let cases = run
            .clusters
            .iter()
            .filter(|new| !new.objects.is_empty())
            .filter_map(|new| {
                Some(Case {
                    cluster: locator.object(&new.cluster)?,
                    rendered: &new.objects,
                    previous: run
                        .predecessors
                        .of(&new.cluster)
                        .map(|old| (&old.objects[..], &before)),
                })
            });
        let (cases, caller) = (
            cases.collect::<Vec<_>>(),
            Caller::new(self.fence(environment)),
        );
        live::block_on(async {
            let server = self
                .from_cluster
                .then(|| self.cluster.connect())
                .transpose()?;
            let sources = Sources {
                input: &Namesakes::of(input.objects()),
                live: server.as_ref().map(|server| server as &dyn Live),
                environment,
                requester: None,
                budget: &Arc::new(Budget::new(None, usize::MAX)),
            };
            Ok(preflight::run(&caller, &cases, &sources).await)
        })
    }

    /// Whoever wrote the input chose the addresses. They may go unlisted only if no login can come
    /// from anywhere but that same input.
    fn fence(&self, environment: Option<&Environment>) -> Fence {
        let (mut hosts, mut insecure_hosts) =
            (self.allow_host.clone(), self.allow_insecure_host.clone());
        if let Some(given) = environment {
            let list = if given.is_insecure {
                &mut insecure_hosts
            } else {
                &mut hosts
            };
            list.push(given.address.clone());
        }
        let has_outside_logins = self.from_cluster || self.check.paths.substitutes();
        Fence {
            allows_any_host: hosts.is_empty() && insecure_hosts.is_empty() && !has_outside_logins,
            hosts,
            insecure_hosts,
            allows_loopback: true,
            uses_proxy: true,
        }
    }
}
