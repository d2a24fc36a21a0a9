//! The values that differ between sites. They come from flags, or from questions in the terminal.

use std::collections::HashMap;
use std::io::{BufRead, Write};
use std::net::IpAddr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;

use super::Provider::{self, Aws, Docker, Eks, Nutanix};
use crate::base::scalars::{Version, is_dns_label};
use crate::cli::output;
use crate::engine::variables::nutanix::PrismUrl;
use crate::input::files::Variables;

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Your site")]
pub(super) struct Flags {
    /// The Cluster's name
    #[arg(long)]
    name: Option<String>,
    /// The version of Kubernetes
    #[arg(long, value_name = "VERSION")]
    kubernetes_version: Option<String>,
    /// Nutanix: a free IP address in the subnet, for the control plane. It can never be changed
    #[arg(long, value_name = "ADDRESS")]
    endpoint: Option<String>,
    /// Nutanix: the host or the URL of Prism Central
    #[arg(long, value_name = "HOST")]
    prism_central: Option<String>,
    /// Nutanix: the name of the Prism Element cluster
    #[arg(long, value_name = "NAME")]
    prism_element: Option<String>,
    /// Nutanix: the name of the machines' subnet
    #[arg(long, value_name = "NAME")]
    subnet: Option<String>,
    /// Nutanix: the name of the storage container for volumes
    #[arg(long, value_name = "NAME")]
    storage_container: Option<String>,
    /// Nutanix: the name of the node image
    #[arg(long, value_name = "NAME")]
    image: Option<String>,
    /// AWS and EKS: the region
    #[arg(long)]
    region: Option<String>,
    /// AWS: the ID of the account that owns the node images
    #[arg(long, value_name = "ID")]
    ami_owner: Option<String>,
}

struct Question {
    flag: &'static str,
    given: fn(&Flags) -> &Option<String>,
    providers: &'static [Provider],
    prompt: &'static str,
    /// The variable in the example manifest that receives the answer.
    variable: &'static str,
    /// Whether a cluster can work with the example's value.
    has_default: bool,
    /// Converts the answer for the example manifest, or says what is wrong with it.
    read: fn(&str) -> Result<String>,
}

const VERSION: &str = "KUBERNETES_VERSION";
const PRISM_CENTRAL: &str = "NUTANIX_ENDPOINT";
const IMAGE: &str = "NUTANIX_MACHINE_TEMPLATE_IMAGE_NAME";

const QUESTIONS: [Question; 10] = [
    Question {
        flag: "name",
        given: |flags| &flags.name,
        providers: &[Nutanix, Aws, Eks, Docker],
        prompt: "The Cluster's name",
        variable: "CLUSTER_NAME",
        has_default: true,
        read: label,
    },
    Question {
        flag: "kubernetes-version",
        given: |flags| &flags.kubernetes_version,
        providers: &[Nutanix, Aws, Eks, Docker],
        prompt: "The version of Kubernetes",
        variable: VERSION,
        has_default: true,
        read: |text| Ok(text.parse::<Version>()?.to_string()),
    },
    Question {
        flag: "endpoint",
        given: |flags| &flags.endpoint,
        providers: &[Nutanix],
        prompt: "A free IP address for the control plane, in the machines' subnet",
        variable: "CONTROL_PLANE_ENDPOINT_IP",
        has_default: false,
        read: |text| {
            Ok(text
                .parse::<IpAddr>()
                .ok()
                .context("must be an IP address")?
                .to_string())
        },
    },
    Question {
        flag: "prism-central",
        given: |flags| &flags.prism_central,
        providers: &[Nutanix],
        prompt: "The host or the URL of Prism Central",
        variable: PRISM_CENTRAL,
        has_default: false,
        read: host_and_port,
    },
    Question {
        flag: "prism-element",
        given: |flags| &flags.prism_element,
        providers: &[Nutanix],
        prompt: "The name of the Prism Element cluster",
        variable: "NUTANIX_PRISM_ELEMENT_CLUSTER_NAME",
        has_default: false,
        read: any_text,
    },
    Question {
        flag: "subnet",
        given: |flags| &flags.subnet,
        providers: &[Nutanix],
        prompt: "The name of the machines' subnet",
        variable: "NUTANIX_SUBNET_NAME",
        has_default: false,
        read: any_text,
    },
    Question {
        flag: "image",
        given: |flags| &flags.image,
        providers: &[Nutanix],
        prompt: "The name of the node image",
        variable: IMAGE,
        has_default: false,
        read: any_text,
    },
    Question {
        flag: "storage-container",
        given: |flags| &flags.storage_container,
        providers: &[Nutanix],
        prompt: "The name of the storage container for volumes",
        variable: "NUTANIX_STORAGE_CONTAINER_NAME",
        has_default: false,
        read: any_text,
    },
    Question {
        flag: "region",
        given: |flags| &flags.region,
        providers: &[Aws, Eks],
        prompt: "The AWS region",
        variable: "AWS_REGION",
        has_default: true,
        read: label,
    },
    Question {
        flag: "ami-owner",
        given: |flags| &flags.ami_owner,
        providers: &[Aws],
        prompt: "The ID of the account that owns the node images",
        variable: "AMI_OWNER_ACCOUNT",
        has_default: false,
        read: any_text,
    },
];

#[derive(Default)]
pub(super) struct Site {
    /// The answers, by the name of their variable in the example manifest.
    values: HashMap<String, String>,
    /// The values that the user did not give, and must replace before the cluster can work.
    pub(super) examples: Vec<String>,
}

impl Site {
    /// Reads the answers that `flags` lack from `terminal`, if there is one.
    pub(super) fn of(
        provider: Provider,
        example: &str,
        flags: &Flags,
        mut terminal: Option<impl BufRead>,
    ) -> Result<Self> {
        // Every flag is checked before anyone is made to answer a question.
        let mut site = Self::default();
        for question in &QUESTIONS {
            let (flag, Some(text)) = (question.flag, (question.given)(flags)) else {
                continue;
            };
            let name = provider
                .to_possible_value()
                .context("the provider has no name")?;
            ensure!(
                question.providers.contains(&provider),
                "--{flag} is not a setting of {}",
                name.get_name()
            );
            let value =
                (question.read)(text.trim()).map_err(|error| anyhow!("--{flag} {error}"))?;
            site.set(question.variable, value);
        }
        let open = QUESTIONS
            .iter()
            .filter(|q| q.providers.contains(&provider) && (q.given)(flags).is_none());
        for question in open {
            let default = site.default_of(question.variable, example);
            let answer = terminal
                .as_mut()
                .map(|terminal| question.ask(&default, terminal))
                .transpose()?
                .flatten();
            if answer.is_none() && !question.has_default {
                site.examples.push(default.clone());
            }
            site.set(question.variable, answer.unwrap_or(default));
        }
        Ok(site)
    }

    pub(super) fn fill_in(&self, example: &str) -> Result<String> {
        Variables::new(self.values.clone())
            .fill_in(example)
            .context("cannot fill in the example")
    }

    fn set(&mut self, variable: &str, mut value: String) {
        if variable == PRISM_CENTRAL
            && let Some((host, port)) = value.rsplit_once(':')
        {
            self.values
                .insert("NUTANIX_PORT".to_owned(), port.to_owned());
            value.truncate(host.len());
        }
        self.values.insert(variable.to_owned(), value);
    }

    /// Returns the example value of `variable`. The example image's name includes the Kubernetes
    /// version.
    fn default_of(&self, variable: &str, example: &str) -> String {
        let written = |variable| {
            let (_, rest) = example
                .split_once(&format!("${{{variable}:="))
                .unwrap_or_default();
            rest.split('}').next().unwrap_or_default()
        };
        match self.values.get(VERSION).filter(|_| variable == IMAGE) {
            Some(version) => written(IMAGE).replace(written(VERSION), version),
            None => written(variable).to_owned(),
        }
    }
}

impl Question {
    /// Asks until the answer is valid. Returns `None` for an empty answer.
    fn ask(&self, default: &str, terminal: &mut impl BufRead) -> Result<Option<String>> {
        let hint = if self.has_default {
            format!("[{default}]")
        } else {
            format!("(such as {default})")
        };
        loop {
            output::to_stderr(|to| write!(to, "{} {hint}: ", self.prompt));
            let mut line = String::new();
            if terminal
                .read_line(&mut line)
                .context("cannot read the answer")?
                == 0
            {
                bail!("the input ended before the last answer, so nothing was written");
            }
            match line.trim() {
                "" => return Ok(None),
                answer => match (self.read)(answer) {
                    Ok(value) => return Ok(Some(value)),
                    Err(error) => output::to_stderr(|to| writeln!(to, "The answer {error}.")),
                },
            }
        }
    }
}

fn label(text: &str) -> Result<String> {
    ensure!(
        is_dns_label(text),
        "must be at most 63 lower-case letters, digits and dashes"
    );
    Ok(text.to_owned())
}

/// Escapes `text` as JSON does, because the examples put each variable in YAML's double quotes.
fn any_text(text: &str) -> Result<String> {
    ensure!(!text.is_empty(), "must not be empty");
    let quoted = serde_json::to_string(text)?;
    Ok(quoted[1..quoted.len() - 1].to_owned())
}

fn host_and_port(text: &str) -> Result<String> {
    let bare = text.strip_prefix("https://").unwrap_or(text);
    let url = PrismUrl::try_from(format!("https://{bare}"))
        .ok()
        .filter(|_| !bare.contains("://") && !bare.contains('@'));
    let PrismUrl { host, port } =
        url.context("must be a host, a host and a port, or an https:// URL without a login")?;
    Ok(match host.ip() {
        Some(IpAddr::V6(address)) => format!("[{address}]:{port}"),
        _ => format!("{}:{port}", host.as_str()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXAMPLE: &str = include_str!("../../../examples/nutanix/cluster.yaml");

    #[test]
    fn a_wrong_answer_is_asked_again_and_an_empty_one_keeps_the_example() {
        let flags = Flags {
            subnet: Some("servers".into()),
            ..Flags::default()
        };
        let typed = "My Shop\nshop\r\n1.35.1\n10.0.0.300\n 10.0.0.50 \nhttps://pc.example:443/console/\n\n\nfast\n";
        let site = Site::of(Nutanix, EXAMPLE, &flags, Some(typed.as_bytes())).unwrap();
        assert_eq!(site.examples, ["pe-1", "ubuntu-24.04-kube-v1.35.1"]);
        let cluster = site.fill_in(EXAMPLE).unwrap();
        for value in [
            "shop",
            "v1.35.1",
            "10.0.0.50",
            "https://pc.example:443",
            "servers",
            "shop-prism-viewer",
        ] {
            assert!(cluster.contains(&format!(": \"{value}\"\n")), "{value}");
        }
        assert!(Site::of(Nutanix, EXAMPLE, &flags, Some("shop\n".as_bytes())).is_err());
    }
}
