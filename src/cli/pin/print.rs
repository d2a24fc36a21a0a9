//! Prints the plan of `pin`. It names fields but shows no values, because a pin may hold
//! credentials.

use std::io::{self, Write};

use clap::builder::styling::Style;
use itertools::Itertools;

use crate::analysis::diff::{Change, Part, PartKind};
use crate::analysis::fleet::Pinned;
use crate::base::finding::counted;

const BOLD: Style = Style::new().bold();

pub(super) fn write(clusters: &[Pinned], to: &mut impl Write) -> io::Result<()> {
    let (mut pinned, mut machines, mut is_partial) = (0, 0, false);
    for Pinned {
        id, plan, notes, ..
    } in clusters
    {
        writeln!(to, "{BOLD}Cluster {}/{}{BOLD:#}", id.namespace, id.name)?;
        match plan {
            Err(reason) => writeln!(to, "  This Cluster cannot be pinned: {reason}.")?,
            Ok(plan) => {
                for part in &plan.deferred {
                    writeln!(to, "  Held back from the {}{}:", part.id, size(part))?;
                    write_fields(
                        part.changes.iter().filter(|change| change.root.is_some()),
                        to,
                    )?;
                    machines += part.machines.unwrap_or(0);
                    is_partial |= part.machines.is_none();
                }
                for part in &plan.immediate {
                    writeln!(
                        to,
                        "  Applied to the {} immediately, without replacing machines:",
                        part.id
                    )?;
                    write_fields(part.changes.iter(), to)?;
                    if part.id.kind == PartKind::ControlPlane
                        && part.changes.iter().any(is_core_dns)
                    {
                        writeln!(
                            to,
                            "    To keep CoreDNS as it is, set clusterConfig.dns.coreDNS.image.tag to its present tag."
                        )?;
                    }
                }
                for (part, reason) in &plan.not_held {
                    writeln!(
                        to,
                        "  No pin can hold back the {}{}: {reason}.",
                        part.id,
                        size(part)
                    )?;
                }
                for part in &plan.waiting {
                    writeln!(
                        to,
                        "Note: the {part} already has a pin for another change. If you apply both \
                         changes, run `topopatch pin` again between them."
                    )?;
                }
                pinned += usize::from(!plan.deferred.is_empty());
            }
        }
        notes
            .iter()
            .try_for_each(|note| writeln!(to, "  Note: {note}."))?;
        writeln!(to)?;
    }
    if pinned == 0 {
        return writeln!(to, "{BOLD}No Cluster gets a new pin.{BOLD:#}");
    }
    let machines = counted(usize::try_from(machines).unwrap_or(usize::MAX), "machine");
    let at_least = if is_partial { "at least " } else { "" };
    writeln!(
        to,
        "{BOLD}The pins keep {at_least}{machines} in {} from being replaced.{BOLD:#}",
        counted(pinned, "Cluster")
    )
}

fn size(part: &Part) -> String {
    let count = part.machines.and_then(|count| usize::try_from(count).ok());
    count
        .map(|count| format!(" ({})", counted(count, "machine")))
        .unwrap_or_default()
}

/// Prints the changed fields. A list counts as one field, as it does in a pin.
fn write_fields<'a>(
    changes: impl Iterator<Item = &'a Change>,
    to: &mut impl Write,
) -> io::Result<()> {
    let name = |change: &Change| match &change.root {
        Some((_, keys)) => format!("{} {}", change.kind, keys.join(".")),
        None => format!("{} {}", change.kind, change.field),
    };
    (changes.map(name).unique())
        .try_for_each(|name| writeln!(to, "    {}", name.replace(char::is_control, " ")))
}

fn is_core_dns(change: &Change) -> bool {
    change.field.contains("clusterConfiguration.dns.")
}
