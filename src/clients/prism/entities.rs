//! The fields of Prism Central's entities that the checks read. Prism Central omits any field that
//! has no value.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// Something that the v4 API lists.
pub(crate) trait Entity: DeserializeOwned + Clone + Send + Sync + 'static {
    /// The list's path below `/api/`, with `{}` for the UUID of the entity that the list belongs to.
    const PATH: &'static str;
}

/// Something that a template refers to by its name or its UUID.
pub(crate) trait Named {
    fn name(&self) -> &str;
    fn uuid(&self) -> &str;
}

macro_rules! entities {
    ($($entity:ty: $path:literal,)*) => {
        $(impl Entity for $entity {
            const PATH: &'static str = $path;
        })*
    };
}

entities! {
    Category: "prism/v4.2/config/categories",
    DomainManager: "prism/v4.2/config/domain-managers",
    Element: "clustermgmt/v4.2/config/clusters",
    Host: "clustermgmt/v4.2/config/clusters/{}/hosts",
    Image: "vmm/v4.2/content/images",
    PhysicalGpu: "clustermgmt/v4.2/config/clusters/{}/physical-gpu-profiles",
    ReservedIp: "networking/v4.2/config/subnets/{}/reserved-ips",
    StorageContainer: "clustermgmt/v4.2/config/storage-containers",
    Subnet: "networking/v4.2/config/subnets",
    Task: "prism/v4.2/config/tasks",
    VirtualGpu: "clustermgmt/v4.2/config/clusters/{}/virtual-gpu-profiles",
}

macro_rules! named {
    ($($entity:ty: $($name:ident).+, $($uuid:ident).+;)*) => {
        $(impl Named for $entity {
            fn name(&self) -> &str {
                &self.$($name).+
            }

            fn uuid(&self) -> &str {
                &self.$($uuid).+
            }
        })*
    };
}

named! {
    Element: name, ext_id;
    Image: name, ext_id;
    Project: spec.name, metadata.uuid;
    StorageContainer: name, container_ext_id;
    Subnet: name, ext_id;
}

/// Declares structs whose fields are all optional, and in camel case in JSON.
macro_rules! records {
    ($($(#[$doc:meta])* $name:ident { $($(#[$note:meta])* $field:ident: $type:ty,)* })*) => {
        $($(#[$doc])*
        #[derive(Clone, Debug, Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub(crate) struct $name {
            $($(#[$note])* pub(crate) $field: $type,)*
        })*
    };
}

records! {
    /// Prism Central itself.
    DomainManager {
        config: Configuration,
        hosting_cluster_ext_id: String,
    }

    /// A Prism Element, which the API calls a cluster. Prism Central lists itself as one too.
    Element {
        ext_id: String,
        name: String,
        config: Configuration,
    }

    Configuration {
        build_info: BuildInfo,
        cluster_function: Vec<String>,
        is_available: Option<bool>,
    }

    BuildInfo {
        version: String,
    }

    Host {
        memory_size_bytes: Option<i128>,
        number_of_cpu_threads: Option<u64>,
    }

    Subnet {
        ext_id: String,
        name: String,
        #[serde(rename = "subnetType")]
        kind: String,
        network_id: Option<u64>,
        cluster_reference: String,
        cluster_reference_list: Vec<String>,
        ip_config: Vec<IpConfig>,
        ip_usage: IpUsage,
    }

    IpConfig {
        ipv4: Ipv4Config,
    }

    Ipv4Config {
        ip_subnet: IpSubnet,
        default_gateway_ip: Ip,
        dhcp_server_address: Ip,
        pool_list: Vec<IpPool>,
    }

    IpSubnet {
        ip: Ip,
        prefix_length: Option<u8>,
    }

    IpPool {
        start_ip: Ip,
        end_ip: Ip,
    }

    Ip {
        value: String,
    }

    IpUsage {
        #[serde(rename = "numFreeIPs")]
        free: Option<u64>,
    }

    ReservedIp {
        ipv4_address: String,
    }

    Image {
        ext_id: String,
        name: String,
        create_time: String,
        size_bytes: Option<i128>,
    }

    Task {
        entities_affected: Vec<Affected>,
    }

    Affected {
        ext_id: String,
    }

    Category {
        key: String,
        value: String,
    }

    StorageContainer {
        container_ext_id: String,
        name: String,
        cluster_ext_id: String,
    }

    PhysicalGpu {
        physical_gpu_config: Gpu,
    }

    VirtualGpu {
        virtual_gpu_config: Gpu,
    }

    Gpu {
        device_name: String,
        device_id: Option<i64>,
        is_in_use: bool,
    }

    /// Only the v3 API has projects.
    Project {
        spec: ProjectSpec,
        metadata: ProjectMetadata,
    }

    ProjectSpec {
        name: String,
    }

    ProjectMetadata {
        uuid: String,
    }
}

impl Element {
    /// Whether VMs can run on it.
    pub(crate) fn runs_vms(&self) -> bool {
        self.config
            .cluster_function
            .iter()
            .any(|function| function == "AOS")
    }
}

impl Subnet {
    pub(crate) fn is_overlay(&self) -> bool {
        self.kind == "OVERLAY"
    }

    /// Whether VMs on `element` can use it.
    pub(crate) fn reaches(&self, element: &Element) -> bool {
        self.is_overlay()
            || self.cluster_reference == element.ext_id
            || self.cluster_reference_list.contains(&element.ext_id)
    }

    /// None if its addresses are managed outside Nutanix.
    pub(crate) fn ranges(&self) -> impl Iterator<Item = Ipv4Net> {
        self.ip_config.iter().filter_map(|config| {
            let IpSubnet { ip, prefix_length } = &config.ipv4.ip_subnet;
            Ipv4Net::new(ip.parsed()?, (*prefix_length)?).ok()
        })
    }
}

impl Ip {
    pub(crate) fn parsed(&self) -> Option<Ipv4Addr> {
        self.value.parse().ok()
    }
}
