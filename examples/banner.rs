//! topopatch with one more variable, generator and rule, served as `acme-*-v1`.

use std::process::ExitCode;

use topopatch::{
    Code, File, Finding, Generator, Handlers, Item, Node, Rule, Target, Template, Topology,
    Variable,
};

/// What people see when they log in to a node.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Banner(#[schemars(length(min = 1, max = 500), regex(pattern = "^[^{]*$"))] String);

const BANNER: Variable<Banner> = Variable::cluster("acme.banner");

const MOTD: Generator = Generator::new(
    "acme-motd",
    "Writes the banner to `/etc/motd` on every node.",
    &[BANNER.definition],
    Target::NODES,
    write_banner,
);

fn write_banner(item: &Item, template: &mut Template) -> Result<(), Finding> {
    let Some(Banner(text)) = item.get(&BANNER) else {
        return Ok(());
    };
    Node::of(template).add_file("acme.banner", File::new("/etc/motd", "0644", text))
}

const NO_CONTACT: Code = Code::error(
    "acme-no-contact",
    "The banner must say whom to write to about the node.",
);

fn check_contact(topology: &Topology, findings: &mut Vec<Finding>) {
    for (item, _) in topology.templates(&Target::KUBEADM_CONTROL_PLANE) {
        if item
            .get(&BANNER)
            .is_some_and(|Banner(text)| !text.contains('@'))
        {
            let finding = item.finding(&NO_CONTACT, &BANNER, "has no email address");
            findings.push(finding.help("add the address of the cluster's owners"));
        }
    }
}

const CONTACT: Rule = Rule::new(&NO_CONTACT, check_contact);

fn main() -> ExitCode {
    let acme = Handlers::new("acme", 1).on("docker", 2);
    topopatch::run_with([acme.generator(&MOTD).rule(&CONTACT)])
}
