use super::State;
use super::state::Setting;
use crate::base::finding::{Code, Finding};
use crate::capi::Object;
use crate::engine::generators::kubeadm::encryption_config::ARG;
use crate::engine::rules::entries;
use crate::engine::variables::control_plane::{
    ALLOW_ENCRYPTION_CHANGE, ENCRYPTION_AT_REST, NO_ENCRYPTION,
};

pub(super) const CODE: Code = Code::error(
    "encryption-changed",
    "An update adds or removes encryption at rest, or changes its cipher. During the control \
     plane's rollout, the old API servers cannot read what the new ones write. After encryption \
     is removed, nothing can read the stored data. To allow the change, set the annotation \
     `topopatch.io/allow-encryption-change` to the new cipher, to `none`, or to `class` if the \
     class has its own keys.",
);

const CONTROL_PLANE: &str = "KubeadmControlPlane";

#[derive(Clone, Copy, PartialEq)]
enum Encryption {
    None,
    Cipher(&'static str),
    /// The class configures it, with a cipher that cannot be seen.
    OfClass,
}

pub(super) fn check(old: &State, new: &State, findings: &mut Vec<Finding>) {
    let sees_classes = old.is_rendered() && new.is_rendered();
    let [from, to] = [old, new].map(|state| match variable(state).value {
        // A later patch of the class can undo what the variable asks for.
        Some(_)
            if sees_classes && state.object(CONTROL_PLANE).is_some() && !has_argument(state) =>
        {
            Encryption::None
        }
        Some(value) if value["providers"][0]["secretbox"].is_object() => {
            Encryption::Cipher("secretbox")
        }
        Some(_) => Encryption::Cipher("aescbc"),
        None if sees_classes && has_argument(state) => Encryption::OfClass,
        None => Encryption::None,
    });
    let message = match (from, to) {
        _ if from == to => return,
        // The key's Secret is written before there is a control plane, and never again.
        (Encryption::Cipher(from), Encryption::Cipher(to)) => {
            format!("the cipher cannot change from {from} to {to}")
        }
        _ if !old.may_be_running() => return,
        (Encryption::None, _) => "encryption cannot be added to a running cluster".to_owned(),
        (_, Encryption::None) => "encryption cannot be dropped from a running cluster".to_owned(),
        _ => "the keys cannot move between the class and encryptionAtRest".to_owned(),
    };
    let allowed = Object(new.cluster).annotation(ALLOW_ENCRYPTION_CHANGE);
    let needed = match to {
        Encryption::None => NO_ENCRYPTION,
        Encryption::Cipher(cipher) => cipher,
        Encryption::OfClass => "class",
    };
    if allowed != Some(needed) {
        let place = new.blame(&variable(old), variable(new));
        let first = match (from, to) {
            (Encryption::Cipher(_), Encryption::Cipher(_)) => {
                "the cipher is chosen in the encryption Secret; once you have changed that Secret"
            }
            (Encryption::OfClass, Encryption::Cipher(_)) => {
                "once you have put the class's keys into the encryption Secret"
            }
            _ => "once you have planned how the stored data stays readable",
        };
        let help = format!("{first}, annotate the Cluster with {ALLOW_ENCRYPTION_CHANGE}={needed}");
        findings.push(CODE.at(place, message).help(help));
    }
}

fn variable<'a>(state: &State<'a>) -> Setting<'a> {
    state.of_control_plane(&ENCRYPTION_AT_REST.definition, "")
}

fn has_argument(state: &State) -> bool {
    state.object(CONTROL_PLANE).is_some_and(|object| {
        let cluster = &object["spec"]["kubeadmConfigSpec"]["clusterConfiguration"];
        // A map in v1beta1, and a list in v1beta2.
        let args = &cluster["apiServer"]["extraArgs"];
        args[ARG].is_string() || entries(args).any(|(_, arg)| arg["name"] == ARG)
    })
}
