//! `topopatch init`.

mod site;

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{FOUND_ERRORS, output};
use crate::analysis::golden::{Results, Suites, Tools};
use crate::analysis::render::{Files, Registered};
use crate::base::finding::Severity;
use crate::engine::hooks::Extension;
use crate::input::files;
use crate::input::report::{Format, Report};
use site::Site;

/// Write a ClusterClass for a provider, a Cluster for your site, and a golden test
///
/// In a terminal, asks for each value that you did not give as a flag. Without a terminal, uses an
/// example for each such value.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  topopatch init docker demo && topopatch render -f demo\n  \
    topopatch init nutanix shop --name shop --endpoint 10.0.0.50 --prism-central prism.corp.example \\\n    \
    --prism-element pe-east --subnet servers --image ubuntu-24.04-kube-v1.34.3 \\\n    \
    --storage-container volumes"
)]
pub(super) struct Args {
    /// The infrastructure provider. For one that is not listed, write a ClusterClass that names the
    /// generic handlers
    provider: Provider,

    /// The folder to write to. Existing files are never overwritten
    #[arg(default_value = ".", value_hint = clap::ValueHint::DirPath)]
    dir: PathBuf,

    #[command(flatten)]
    site: site::Flags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Provider {
    Nutanix,
    Aws,
    Eks,
    Docker,
}

const SUITE: &str = "# Each Cluster in this folder is a case of `topopatch test`.\n";

macro_rules! shipped {
    ($provider:literal) => {
        [
            include_str!(concat!(
                "../../../clusterclass/",
                $provider,
                "/clusterclass.yaml"
            )),
            include_str!(concat!("../../../examples/", $provider, "/cluster.yaml")),
        ]
    };
}

pub(super) fn run(args: &Args, extension: &Arc<Extension>) -> Result<ExitCode> {
    let [class, cluster] = match args.provider {
        Provider::Nutanix => shipped!("nutanix"),
        Provider::Aws => shipped!("aws"),
        Provider::Eks => shipped!("eks"),
        Provider::Docker => shipped!("docker"),
    };
    let paths = [
        "clusterclass.yaml",
        "cluster.yaml",
        "topopatch-test.toml",
        "cluster.yaml.expected-objects",
        "cluster.yaml.expected-findings",
    ]
    .map(|name| args.dir.join(name));
    for path in &paths {
        let is_free = path.symlink_metadata().is_err();
        ensure!(
            is_free,
            "{} exists already; name another folder",
            path.display()
        );
    }
    let is_attended = io::stdin().is_terminal() && io::stderr().is_terminal();
    let site = Site::of(
        args.provider,
        cluster,
        &args.site,
        is_attended.then(|| io::stdin().lock()),
    )?;
    let cluster = site.fill_in(cluster)?;

    let dir = args.dir.display();
    fs::create_dir_all(&args.dir).with_context(|| format!("cannot make the folder {dir}"))?;
    for (path, text) in paths.iter().zip([class, &cluster, SUITE]) {
        fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?;
        output::to_stdout(|to| writeln!(to, "wrote {}", path.display()))?;
    }
    let register =
        |objects: &[Value]| Registered::new(Arc::clone(extension), BTreeMap::new(), objects);
    let report = validate(&paths[..2], register);
    output::to_stderr(|to| report.write(Format::Text, to));
    if report.count(Severity::Error) > 0 {
        let advice = format!(
            "correct {}, and then run `topopatch test --update {}`",
            paths[1].display(),
            quoted(&args.dir)
        );
        return Ok(output::fail(FOUND_ERRORS, &advice));
    }
    // The folder's other manifests count for the test too, and may keep it from running.
    if let Ok(suites) = Suites::find(&paths[1])?
        && !suites
            .run(&Tools::of(extension), true)?
            .iter()
            .any(Results::have_failed)
    {
        for path in paths[3..].iter().filter(|path| path.exists()) {
            output::to_stdout(|to| writeln!(to, "wrote {}", path.display()))?;
        }
    }
    output::to_stderr(|to| write!(to, "{}", next_steps(args, &site)));
    Ok(ExitCode::SUCCESS)
}

fn validate(paths: &[PathBuf], register: impl Fn(&[Value]) -> Registered) -> Report {
    let mut problems = Vec::new();
    let files = Files {
        manifests: files::read_all(paths, &mut problems),
        crds: Vec::new(),
        previous: Vec::new(),
        variables: None,
        problems,
    };
    let input = files.parse();
    input.render(&register(input.objects())).report
}

fn next_steps(args: &Args, site: &Site) -> String {
    let [dir, class, cluster] =
        ["", "clusterclass.yaml", "cluster.yaml"].map(|name| quoted(&args.dir.join(name)));
    let mut steps = Vec::new();
    if !site.examples.is_empty() {
        steps.push(format!(
            "Replace these example values in {cluster}: {}.\n   Then check the Cluster, and \
             update the saved copy of its objects:\n     topopatch validate -f {dir} && topopatch test --update \
             {dir}",
            site.examples.join(", ")
        ));
    }
    steps.push(
        "Install topopatch in the management cluster, as the manual's page \"Install topopatch\" describes."
            .to_owned(),
    );
    if args.provider != Provider::Eks {
        steps.push(
            "Install the Helm add-on provider:\n     clusterctl init --addon helm".to_owned(),
        );
    }
    if args.provider == Provider::Nutanix {
        steps.push(format!(
            "Create the three Secrets for Prism Central, as the top of {cluster} describes."
        ));
    }
    steps.push(format!(
        "Create the cluster:\n     kubectl apply -f {class} -f {cluster}"
    ));
    let numbered = (1..)
        .zip(steps)
        .map(|(number, step)| format!("{number}. {step}\n"));
    format!("\nNext steps:\n{}", numbered.collect::<String>())
}

/// A path as a shell would take it.
fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).unwrap_or_default().into_owned()
}
