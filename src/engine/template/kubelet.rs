//! The kubelet's command line, which each bootstrap provider keeps in a form of its own.
//!
//! Flags are named without their dashes.

use serde_json::Value;

use super::{Bootstrap, Node};
use crate::base::finding::{FieldPath, Finding, Wording};

pub(crate) const INIT_FLAGS: &str = "initConfiguration.nodeRegistration.kubeletExtraArgs";
pub(crate) const JOIN_FLAGS: &str = "joinConfiguration.nodeRegistration.kubeletExtraArgs";
const EKS_CONFIG_FLAGS: &str = "kubeletExtraArgs";
const NODEADM_FLAGS: &str = "kubelet.flags";

impl Node<'_, '_> {
    /// The value of a kubelet flag. Where `kubeadm init` and `join` disagree, the value for `join`
    /// is returned.
    pub(crate) fn kubelet_flag(&self, name: &str) -> Option<&str> {
        match self.bootstrap() {
            Bootstrap::Kubeadm => self.kubeadm_flags().rev().find_map(|p| self.arg(p, name)),
            Bootstrap::EksConfig => self.arg(EKS_CONFIG_FLAGS, name),
            Bootstrap::Nodeadm => take_flag(self.list(NODEADM_FLAGS).ok()?, name).value,
        }
    }

    /// Adds a flag wherever the class has none of that name.
    pub(crate) fn default_kubelet_flag(&mut self, name: &str, value: &str) -> Result<(), Finding> {
        self.update_kubelet_flag(name, |old| old.is_none().then(|| value.to_owned()))
    }

    /// Sets a flag to the result of calling `update` on its current value. `None` changes nothing.
    pub(crate) fn update_kubelet_flag(
        &mut self,
        name: &str,
        update: impl Fn(Option<&str>) -> Option<String>,
    ) -> Result<(), Finding> {
        match self.bootstrap() {
            Bootstrap::Kubeadm => {
                for path in self.kubeadm_flags() {
                    if let Some(value) = update(self.arg(path, name)) {
                        self.set_arg(path, name, &value)?;
                    }
                }
            }
            Bootstrap::EksConfig => {
                if let Some(value) = update(self.arg(EKS_CONFIG_FLAGS, name)) {
                    self.check_pastes(EKS_CONFIG_FLAGS, name, &value)?;
                    self.edit(EKS_CONFIG_FLAGS, |t, path| t.set_key(path, name, &value))?;
                }
            }
            Bootstrap::Nodeadm => {
                let taken = take_flag(self.list(NODEADM_FLAGS)?, name);
                if let Some(value) = update(taken.value) {
                    self.check_pastes(NODEADM_FLAGS, name, &value)?;
                    let mut flags = taken.others;
                    let position = taken.position.unwrap_or(flags.len());
                    flags.insert(position, format!("--{name}={value}").into());
                    self.set(NODEADM_FLAGS, flags)?;
                }
            }
        }
        Ok(())
    }

    /// The path of the kubelet flags in each of this node's kubeadm configurations.
    fn kubeadm_flags(&self) -> impl DoubleEndedIterator<Item = &'static str> + use<> {
        let configurations = self.kubeadm_configurations();
        let is_used = move |path: &&str| configurations.iter().any(|c| path.starts_with(c));
        [INIT_FLAGS, JOIN_FLAGS].into_iter().filter(is_used)
    }

    /// The AWS provider pastes flags between quotes, into YAML and a shell command, unescaped.
    fn check_pastes(&self, list: &str, name: &str, value: &str) -> Result<(), Finding> {
        let is_safe = |c: char| c.is_ascii_graphic() && !"'\"\\".contains(c);
        if value.chars().all(is_safe) && !value.ends_with(':') {
            return Ok(());
        }
        let message = format!(
            "the kubelet flag {name} cannot hold a quote, a backslash or white space, or end in a \
             colon"
        );
        Err(self
            .fault(FieldPath::from(list), message)
            .worded(Wording::Sentence))
    }
}

/// nodeadm's list of flags, with one flag taken out.
#[derive(Default)]
struct Taken<'a> {
    /// The last value, which is the one that the kubelet keeps.
    value: Option<&'a str>,
    /// The position in `others` at which the flag first appeared.
    position: Option<usize>,
    others: Vec<Value>,
}

/// nodeadm joins the entries with spaces, so one entry may hold several flags, and a flag's value
/// may be the next entry.
fn take_flag<'a>(entries: &'a [Value], name: &str) -> Taken<'a> {
    let mut taken = Taken::default();
    let mut awaits_value = false;
    for entry in entries {
        let (mut kept, mut touched) = (Vec::new(), false);
        for word in entry.as_str().unwrap_or_default().split_whitespace() {
            let is_value = std::mem::take(&mut awaits_value) && !word.starts_with('-');
            let rest = word.strip_prefix("--").and_then(|w| w.strip_prefix(name));
            taken.value = match rest {
                _ if is_value => Some(word),
                Some("") => {
                    awaits_value = true;
                    Some("true")
                }
                Some(rest) if rest.starts_with('=') => rest.get(1..),
                _ => {
                    kept.push(word);
                    continue;
                }
            };
            touched = true;
        }
        if !touched {
            taken.others.push(entry.clone());
            continue;
        }
        taken.position.get_or_insert(taken.others.len());
        if !kept.is_empty() {
            taken.others.push(kept.join(" ").into());
        }
    }
    taken
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_nodeadm_flag_is_found_however_it_is_spelt() {
        let spellings = [
            json!(["--v=2", "--max-pods=60", "--max-pods-extra=1"]),
            json!(["--v=2", "--max-pods 60", "--max-pods-extra=1"]),
            json!(["--v=2", "--max-pods", "60", "--max-pods-extra=1"]),
            json!(["--v=2", "--max-pods=50", "--max-pods=60 --max-pods-extra=1"]),
        ];
        for entries in spellings {
            let taken = take_flag(entries.as_array().unwrap(), "max-pods");
            assert_eq!((taken.value, taken.position), (Some("60"), Some(1)));
            assert_eq!(taken.others, ["--v=2", "--max-pods-extra=1"]);
        }
    }
}
