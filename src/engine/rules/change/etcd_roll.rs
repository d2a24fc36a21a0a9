use serde_json::{Value, json};

use super::{State, consent};
use crate::base::finding::{Code, Finding};
use crate::base::json;
use crate::base::scalars::{Quantity, fingerprint};
use crate::engine::variables::etcd::{IMAGE, MANAGED};
use crate::engine::variables::node::{NTP, PROXY, USERS};

pub(super) const SKIPPED: Code = Code::error(
    "etcd-version-skipped",
    "An update raises `etcd.managed.version` by more than one minor version. Such a member cannot \
     join the running ones, and would count against their quorum.",
);

pub(super) const ONLY_MEMBER: Code = Code::error(
    "only-etcd-member-replaced",
    "An update replaces the only member of managed etcd. A new member counts towards the quorum \
     before it starts, so a mistyped `version`, `releaseURL` or image takes etcd down, and the \
     cluster with it. Raise `replicas` to 3 in an edit of its own, or allow the change with the \
     annotation `topopatch.io/allow-change`.",
);

pub(super) const RISKY: Code = Code::warning(
    "etcd-roll-risky",
    "An update lowers the minor version of managed etcd. Members with the lower version cannot \
     join, unless the update undoes an upgrade that never finished. For stacked etcd, this \
     warning appears if `etcd.image.tag` goes back or skips a minor version.",
);

pub(super) fn check(old: &State, new: &State, findings: &mut Vec<Finding>) {
    findings.extend(stacked(old, new));
    let [before, after] =
        [old, new].map(|state| state.of_control_plane(&MANAGED.definition, "").value);
    let (true, Some(before), Some(after)) = (old.may_be_running(), before, after) else {
        return;
    };
    let place = |field| new.of_control_plane(&MANAGED.definition, field).place;
    if let (Some(from), Some(to)) = (minor(&before["version"]), minor(&after["version"])) {
        let step = format!("from {}.{} to {}.{}", from.0, from.1, to.0, to.1);
        if to > (from.0, from.1.saturating_add(1)) {
            let finding = SKIPPED.of_field(place("version"), format!("cannot go {step}"));
            findings.push(finding.help("upgrade one minor version at a time"));
        } else if to < from {
            let finding = RISKY.at(place("version"), format!("etcd cannot go back {step}"));
            findings
                .push(finding.help("make this change only to undo an upgrade that never finished"));
        }
    }
    let settings = machine_settings(new);
    if before["replicas"] == 1 && machine_settings(old) != settings {
        let message = "the only etcd member cannot be replaced, since etcd would stop if its \
                       replacement failed to start";
        let target = fingerprint(settings.to_string().as_bytes());
        let precondition =
            "first raise replicas to 3 in a separate update, or, once you have a snapshot";
        let refusal = ONLY_MEMBER.at(place(""), message);
        let change = ("etcd-member", target.as_str());
        findings.extend(consent::require(new, change, precondition, refusal));
    }
}

/// This gives only a warning, because a tag need not be the image's real version.
fn stacked(old: &State, new: &State) -> Option<Finding> {
    let [before, after] = [old, new].map(|state| state.of_control_plane(&IMAGE.definition, "tag"));
    let (from, to) = (minor(before.value?)?, minor(after.value?)?);
    let can_join = (from..=(from.0, from.1.saturating_add(1))).contains(&to);
    (old.may_be_running() && !can_join).then(|| {
        let message = format!(
            "a member that runs etcd {}.{} cannot join members that run {}.{}",
            to.0, to.1, from.0, from.1
        );
        RISKY
            .at(after.place, message)
            .help("upgrade one minor version at a time, and never go back")
    })
}

/// All the settings that reach etcd's machines, with the version and each size in canonical form.
fn machine_settings(state: &State) -> Value {
    let own = ["version", "releaseURL", "etcdadmInstallCommands", "nutanix"];
    let own = own.map(|field| (MANAGED.definition, field));
    let shared = [USERS.definition, NTP.definition, PROXY.definition].map(|shared| (shared, ""));
    let all = own.into_iter().chain(shared);
    let values = all.map(|(variable, field)| state.of_control_plane(&variable, field).value);
    let mut settings = json!(values.collect::<Vec<_>>());
    settings[0] = json::text(&settings[0]).trim_start_matches('v').into();
    for size in ["memorySize", "systemDiskSize", "dataDisks.*.diskSize"] {
        json::visit(
            &mut settings,
            &format!("*.machineDetails.{size}"),
            &mut |size, _| {
                *size = json!(Quantity::from_json(size).ok());
            },
        );
    }
    settings
}

fn minor(version: &Value) -> Option<(u64, u64)> {
    let version = version.as_str()?.trim_start_matches('v');
    let version = semver::Version::parse(version).ok()?;
    Some((version.major, version.minor))
}
