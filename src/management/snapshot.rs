//! Reads what `diff` needs from a management cluster. It writes nothing, and asks for no Secret.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt, stream};
use kube::api::{DynamicObject, ListParams};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Config};
use serde_json::Value;

use super::api::{ApiServer, explain, resource};
use crate::diff::live;
use crate::live::CLUSTER_NAME_LABEL;
use crate::live::class_of;
use crate::{json, topology};

const VERSIONS: [&str; 2] = ["cluster.x-k8s.io/v1beta2", "cluster.x-k8s.io/v1beta1"];
const ETCD_VERSION: &str = "etcdcluster.cluster.x-k8s.io/v1beta1";
const PAGE: u32 = 500;
const IN_FLIGHT: usize = 16;

/// An API version, a kind, a namespace and a name.
type Address = [String; 4];

/// The Clusters in `namespace`, or in all, with their classes, templates, objects and CRDs, and
/// whatever else `given` refers to.
pub(crate) async fn snapshot(
    kubeconfig: Option<&Path>,
    context: Option<&str>,
    namespace: Option<&str>,
    given: &[Value],
) -> Result<Vec<Value>> {
    let config = config(kubeconfig, context).await?;
    let reader = Reader {
        home: namespace.unwrap_or(&config.default_namespace).to_owned(),
        server: ApiServer::new(config)?,
        namespace,
    };
    reader.read(given).await
}

/// As kubectl finds it.
async fn config(path: Option<&Path>, context: Option<&str>) -> Result<Config> {
    // The parser's message would quote the file, which holds credentials.
    let kubeconfig = path
        .map_or_else(Kubeconfig::read, Kubeconfig::read_from)
        .ok();
    let kubeconfig = kubeconfig.with_context(|| match path {
        Some(path) => format!("--kubeconfig {} is no readable kubeconfig", path.display()),
        None => "neither $KUBECONFIG nor ~/.kube/config is a readable kubeconfig".to_owned(),
    })?;
    let options = KubeConfigOptions {
        context: context.map(str::to_owned),
        ..KubeConfigOptions::default()
    };
    let config = Config::from_custom_kubeconfig(kubeconfig, &options).await;
    config.context("cannot use the kubeconfig")
}

struct Reader<'a> {
    server: ApiServer,
    namespace: Option<&'a str>,
    /// Where a manifest without a namespace would be applied.
    home: String,
}

impl Reader<'_> {
    async fn read(&self, given: &[Value]) -> Result<Vec<Value>> {
        let mut served = None;
        for version in VERSIONS {
            if served.is_none() {
                served = self
                    .list(version, "Cluster", None)
                    .await?
                    .map(|found| (version, found));
            }
        }
        let (version, clusters) = served.context("this API server has no Cluster API")?;
        let classes = self
            .get_all(self.classes(version, &clusters, given))
            .await?;
        let templates = self.get_all(self.templates(&classes, given)).await?;

        // In the versions that the classes name, in which the topology controller compares them.
        let versions: BTreeMap<_, _> = (templates.iter())
            .map(|o| (json::text_at(o, "kind"), json::text_at(o, "apiVersion")))
            .collect();
        let mut objects = Vec::new();
        for kind in ["MachineDeployment", "MachinePool", "MachineHealthCheck"] {
            objects.extend(
                self.list(version, kind, Some(live::OWNED))
                    .await?
                    .unwrap_or_default(),
            );
        }
        objects.extend(
            self.list(ETCD_VERSION, live::ETCD, None)
                .await?
                .unwrap_or_default(),
        );
        let mut kinds = BTreeSet::new();
        // A control plane leads on to the template of its machines.
        for _ in 0..2 {
            let references = clusters.iter().chain(&objects).flat_map(live::referents);
            let wanted: BTreeSet<_> = references
                .map(|to| json::text_at(to, "kind").to_owned())
                .collect();
            for kind in wanted {
                let version = versions
                    .get(&*kind)
                    .or(versions.get(&*format!("{kind}Template")));
                if let Some(version) = version.filter(|_| kinds.insert(kind.clone())) {
                    objects.extend(
                        self.list(version, &kind, Some(CLUSTER_NAME_LABEL))
                            .await?
                            .unwrap_or_default(),
                    );
                }
            }
        }
        let extras = self.extras(templates.iter().chain(&objects)).await?;
        Ok([clusters, classes, templates, objects, extras].concat())
    }

    fn classes(&self, version: &str, clusters: &[Value], given: &[Value]) -> BTreeSet<Address> {
        let mut homes = BTreeMap::<_, Vec<_>>::new();
        for cluster in clusters {
            let [name, namespace] =
                ["metadata.name", "metadata.namespace"].map(|f| json::text_at(cluster, f));
            homes.entry(name).or_default().push(namespace);
        }
        let mut wanted = BTreeSet::new();
        for cluster in clusters.iter().chain(given) {
            let Some((namespace, name)) = class_of(cluster) else {
                continue;
            };
            let mut namespaces = vec![namespace];
            if json::text_at(cluster, "metadata.namespace").is_empty() {
                namespaces.push(&self.home);
                namespaces.extend(
                    homes
                        .get(json::text_at(cluster, "metadata.name"))
                        .into_iter()
                        .flatten(),
                );
            }
            let address = |namespace| [version, "ClusterClass", namespace, name].map(str::to_owned);
            wanted.extend(namespaces.into_iter().map(address));
        }
        wanted
    }

    /// Those of the live classes, and those that a given class may expect to find.
    fn templates(&self, classes: &[Value], given: &[Value]) -> BTreeSet<Address> {
        let mut wanted = BTreeMap::new();
        for class in given
            .iter()
            .filter(|o| o["kind"] == "ClusterClass")
            .chain(classes)
        {
            let namespaces = match json::text_at(class, "metadata.namespace") {
                "" => {
                    let namesakes = classes
                        .iter()
                        .filter(|c| c["metadata"]["name"] == class["metadata"]["name"]);
                    let homes = namesakes.map(|c| json::text_at(c, "metadata.namespace"));
                    homes.chain([self.home.as_str()]).collect()
                }
                namespace => vec![namespace],
            };
            for to in topology::template_references(class) {
                for namespace in &namespaces {
                    let key = [to.kind.clone(), (*namespace).to_owned(), to.name.clone()];
                    wanted.insert(key, to.api_version.clone());
                }
            }
        }
        let address =
            |([kind, namespace, name], version): ([String; 3], _)| [version, kind, namespace, name];
        wanted.into_iter().map(address).collect()
    }

    /// Each ExtensionConfig, for its settings, and the CRDs of `objects`, for their defaults.
    /// Both are cluster-wide, which a user with rights in one namespace may not read.
    async fn extras(&self, objects: impl Iterator<Item = &Value>) -> Result<Vec<Value>> {
        let types = objects.map(|o| (json::text_at(o, "apiVersion"), json::text_at(o, "kind")));
        let mut extras = Vec::new();
        for (version, kind) in types.collect::<BTreeSet<_>>() {
            let resource = resource(version, kind);
            if resource.group != "cluster.x-k8s.io" {
                let name = format!("{}.{}", resource.plural, resource.group);
                let crd = self.server.get(
                    "apiextensions.k8s.io/v1",
                    "CustomResourceDefinition",
                    "",
                    &name,
                );
                extras.extend(crd.await.ok().flatten());
            }
        }
        for version in ["v1beta2", "v1alpha1"] {
            let configs = resource(
                &format!("runtime.cluster.x-k8s.io/{version}"),
                "ExtensionConfig",
            );
            let api = Api::<DynamicObject>::all_with(self.server.client.clone(), &configs);
            match api.list(&ListParams::default()).await {
                Ok(list) => {
                    extras.extend(typed(list.items, &configs.api_version, &configs.kind)?);
                    break;
                }
                Err(kube::Error::Api(status)) if matches!(status.code, 403 | 404) => {}
                Err(error) => return Err(explain(error)).context("cannot list ExtensionConfigs"),
            }
        }
        Ok(extras)
    }

    async fn get_all(&self, wanted: BTreeSet<Address>) -> Result<Vec<Value>> {
        let get = |[version, kind, namespace, name]: Address| async move {
            self.server.get(&version, &kind, &namespace, &name).await
        };
        let found: Vec<_> = stream::iter(wanted)
            .map(get)
            .buffered(IN_FLIGHT)
            .try_collect()
            .await?;
        Ok(found.into_iter().flatten().collect())
    }

    /// The objects that have `label`. `None` if the kind is not served in this version.
    async fn list(
        &self,
        version: &str,
        kind: &str,
        label: Option<&str>,
    ) -> Result<Option<Vec<Value>>> {
        let (client, resource) = (self.server.client.clone(), resource(version, kind));
        let api: Api<DynamicObject> = match self.namespace {
            Some(namespace) => Api::namespaced_with(client, namespace, &resource),
            None => Api::all_with(client, &resource),
        };
        let mut params = ListParams::default().limit(PAGE);
        params.label_selector = label.map(str::to_owned);
        let mut objects = Vec::new();
        loop {
            let page = match api.list(&params).await {
                Ok(page) => page,
                Err(kube::Error::Api(status)) if status.code == 404 => return Ok(None),
                // An API server asks for the right before it looks for the kind.
                Err(kube::Error::Api(status)) if status.code == 403 && kind == live::ETCD => {
                    return Ok(None);
                }
                Err(error) => {
                    return Err(explain(error)).with_context(|| format!("cannot list {kind}s"));
                }
            };
            objects.extend(typed(page.items, version, kind)?);
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(Some(objects));
            }
        }
    }
}

fn typed(items: Vec<DynamicObject>, version: &str, kind: &str) -> Result<Vec<Value>> {
    let typed = items.into_iter().map(|item| {
        let mut object = serde_json::to_value(item)?;
        json::set(&mut object, "apiVersion", version);
        json::set(&mut object, "kind", kind);
        Ok(object)
    });
    typed.collect()
}
