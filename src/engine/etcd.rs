//! Builds the machine settings of managed etcd, using the generators for other machines.
//!
//! The class has no template for these machines, so no hook is called for them. The rules check
//! what this module builds, and the plan turns it into objects.

use std::rc::Rc;

use serde_json::Value;

use crate::base::finding::{FieldPath, Finding, Owner, Place};
use crate::base::scalars::PastedText;
use crate::engine::generators::node::{http_proxy, ntp, users};
use crate::engine::generators::nutanix::machine_details;
use crate::engine::item::{Cluster, Item};
use crate::engine::template::{Role, Target, Template, TemplateType};
use crate::engine::variables::Config;
use crate::engine::variables::etcd::{MANAGED, MANAGED_DETAILS, Managed};
use crate::engine::variables::node::{PROXY, Proxy};

/// A member is named after its host, which must not keep the name that is baked into the image.
const SET_HOSTNAME: [&str; 2] = [
    r#"hostnamectl set-hostname "{{ ds.meta_data.hostname }}""#,
    r#"echo "127.0.1.1 {{ ds.meta_data.hostname }}" >> /etc/hosts"#,
];

pub(crate) struct Machines {
    /// An item that takes the place of the machines' template. It has no `workerConfig`, so rules
    /// report their findings at the template.
    pub(crate) item: Item,
    pub(crate) replicas: i32,
    /// The NutanixMachineTemplate's `spec.template.spec`.
    pub(crate) machine: Value,
    /// The EtcdadmCluster's `spec.etcdadmConfigSpec`.
    pub(crate) bootstrap: Value,
}

impl Machines {
    /// `None` unless `config`, the control plane's `clusterConfig`, asks for managed etcd.
    pub(crate) fn of(cluster: &Rc<Cluster>, config: &Rc<Config>) -> Result<Option<Self>, Finding> {
        let Some(managed) = config.cluster_value(&MANAGED) else {
            return Ok(None);
        };
        let Target { group, kind, .. } = Target::NUTANIX_MACHINE;
        let item = Item {
            id: cluster.builtin.object(kind, &name(&cluster.builtin.name)),
            r#type: TemplateType {
                role: Role::WorkerMachine,
                group: group.to_owned(),
                version: "v1beta1".to_owned(),
                kind: kind.to_owned(),
            },
            owner: Owner::Cluster,
            cluster: Rc::clone(cluster),
            version: None,
            is_paused: false,
            cluster_config: Some(Rc::clone(config)),
            worker_config: None,
        };
        let machine = written(&item, |template| {
            let refuse = |field, message: &str| {
                item.refuse(
                    &MANAGED,
                    FieldPath::from(MANAGED_DETAILS).join(field),
                    message,
                )
            };
            machine_details::write(&item, &managed.nutanix.machine_details, template, refuse)
        })?;
        let bootstrap = written(&item, |template| bootstrap(&item, managed, template))?;
        Ok(Some(Self {
            replicas: managed.replicas,
            item,
            machine,
            bootstrap,
        }))
    }

    /// Where `field` of the variable is set.
    pub(crate) fn place(&self, field: impl Into<FieldPath>) -> Place {
        self.item.place(&MANAGED.definition, field)
    }
}

/// The name of a Cluster's EtcdadmCluster, which is also the prefix of the other etcd objects'
/// names.
pub(crate) fn name(cluster: &str) -> String {
    format!("{cluster}-etcd")
}

/// Runs `write` on an empty template, and returns the result.
fn written(
    item: &Item,
    write: impl FnOnce(&mut Template) -> Result<(), Finding>,
) -> Result<Value, Finding> {
    let mut template = Template::new(&item.id, &item.r#type, Value::Null);
    write(&mut template)?;
    Ok(template.spec()["template"]["spec"].clone())
}

fn bootstrap(item: &Item, managed: &Managed, template: &mut Template) -> Result<(), Finding> {
    // The etcdadm provider has kubeadm's fields for these, and pastes them in the same way.
    for generator in [users::GENERATOR, ntp::GENERATOR] {
        (generator.apply)(item, template)?;
    }
    template.set("format", "cloud-config")?;
    let version = managed.version.trim_start_matches('v');
    template.set("cloudInitConfig.version", version)?;
    template.set("cloudInitConfig.etcdReleaseURL", &managed.release_url)?;
    // If neither is set, the provider would download etcdadm from a personal account.
    match managed.etcdadm_install_commands.as_slice() {
        [] => template.set("etcdadmBuiltin", true)?,
        commands => template.set("etcdadmInstallCommands", commands)?,
    }
    let mut commands = SET_HOSTNAME.map(str::to_owned).to_vec();
    if let Some(proxy) = item
        .get(&PROXY)
        .filter(|p| p.http.is_some() || p.https.is_some())
    {
        commands.push(use_proxy(proxy, template)?);
    }
    template.set("preEtcdadmCommands", commands)
}

/// The provider applies its `proxy` only to containerd. The returned command sets the proxy for
/// curl, which downloads etcd. It avoids `https_proxy`, because etcdadm would then use the proxy to
/// reach the other members too.
fn use_proxy(proxy: &Proxy, template: &mut Template) -> Result<String, Finding> {
    let given = proxy.additional_no.iter().map(|entry| entry.0.as_str());
    let direct: Vec<_> = ["localhost", "127.0.0.1"]
        .into_iter()
        .chain(given)
        .collect();
    let [http, https] = [&proxy.http, &proxy.https].map(|url| url.as_ref().map(PastedText::as_str));
    template.set("proxy.httpProxy", http.map(http_proxy::escape))?;
    template.set("proxy.httpsProxy", https.map(http_proxy::escape))?;
    let escaped: Vec<_> = direct.iter().copied().map(http_proxy::escape).collect();
    template.set("proxy.noProxy", escaped)?;

    let direct = direct.join(",");
    let variables = [
        ("http_proxy", http),
        ("ALL_PROXY", https),
        ("no_proxy", Some(direct.as_str())),
    ];
    // Only a NUL cannot be quoted, and pasted text has none.
    let assignments = variables
        .into_iter()
        .filter_map(|(name, value)| Some(format!(" {name}={}", shlex::try_quote(value?).ok()?)));
    Ok(format!("export{}", assignments.collect::<String>()))
}
