//! `topopatch init`.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::output;

/// Write a provider's ClusterClass and an example Cluster, to start from
#[derive(clap::Args)]
#[command(after_help = "Example:\n  topopatch init docker demo && topopatch render --env -f demo")]
pub(super) struct Args {
    /// The provider. For any other, name the generic handlers in a class of your own
    provider: Provider,

    /// The folder to write to. No file in it is replaced
    #[arg(default_value = ".", value_hint = clap::ValueHint::DirPath)]
    dir: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Provider {
    Nutanix,
    Aws,
    Eks,
    Docker,
}

const SUITE: &str = "\
# Each Cluster here is a case of `topopatch test`, in which every ${VAR} takes its default.
env = {}
";

macro_rules! shipped {
    ($provider:literal) => {
        [
            include_str!(concat!(
                "../../clusterclass/",
                $provider,
                "/clusterclass.yaml"
            )),
            include_str!(concat!("../../examples/", $provider, "/cluster.yaml")),
        ]
    };
}

pub(super) fn run(args: &Args) -> Result<ExitCode> {
    let [class, cluster] = match args.provider {
        Provider::Nutanix => shipped!("nutanix"),
        Provider::Aws => shipped!("aws"),
        Provider::Eks => shipped!("eks"),
        Provider::Docker => shipped!("docker"),
    };
    let files = [
        ("clusterclass.yaml", class),
        ("cluster.yaml", cluster),
        ("topopatch-test.toml", SUITE),
    ];
    let files = files.map(|(name, text)| (args.dir.join(name), text));
    for (path, _) in &files {
        let is_free = path.symlink_metadata().is_err();
        ensure!(
            is_free,
            "{} exists already; name another folder",
            path.display()
        );
    }
    let dir = args.dir.display();
    fs::create_dir_all(&args.dir).with_context(|| format!("cannot make the folder {dir}"))?;
    for (path, text) in &files {
        fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?;
        output::to_stdout(|to| writeln!(to, "wrote {}", path.display()))?;
    }
    Ok(ExitCode::SUCCESS)
}
