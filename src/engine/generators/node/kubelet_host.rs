//! What a kubeadm node needs before its kubelet starts with certain settings. The EKS images
//! already have all of this.

use crate::base::finding::Finding;
use crate::engine::template::{File, Node};

/// The kubelet's systemd driver can enforce a reservation only on a slice.
pub(super) const RUNTIME_SLICE: &str = "/runtime.slice";

const IN_SLICE: &str = "[Service]\nSlice=runtime.slice\n";
/// The kubelet wants both slices under every controller of cgroups v1, and systemd creates only
/// some.
const MAKE_CGROUPS: &str = "CPUAccounting=true\nMemoryAccounting=true\n\
    ExecStartPre=/bin/sh -c 'for tasks in /sys/fs/cgroup/*/tasks; do \
    [ ! -e $$tasks ] || mkdir -p $$(dirname $$tasks)/runtime.slice $$(dirname $$tasks)/system.slice; done'\n";

pub(crate) const KERNEL_SETTINGS: File = File {
    path: "/etc/sysctl.d/90-topopatch-kubelet.conf",
    permissions: "0644",
    content: "kernel.keys.root_maxbytes = 25000000\nkernel.keys.root_maxkeys = 1000000\n\
              kernel.panic = 10\nkernel.panic_on_oops = 1\n\
              vm.overcommit_memory = 1\nvm.panic_on_oom = 0\n",
};

/// Moves the kubelet and containerd out of the system's slice, so that each reservation limits what
/// it is meant for. The drop-in for containerd makes `containerd-apply` restart containerd.
pub(super) fn use_runtime_slice(node: &mut Node, cause: &str) -> Result<(), Finding> {
    for (unit, more) in [("containerd", ""), ("kubelet", MAKE_CGROUPS)] {
        let path = format!("/etc/systemd/system/{unit}.service.d/runtime-slice.conf");
        node.add_file(cause, File::new(&path, "0644", &[IN_SLICE, more].concat()))?;
    }
    Ok(())
}

/// Sets what a kubelet with `protectKernelDefaults` demands, and would otherwise set itself.
pub(super) fn tune_kernel(node: &mut Node, cause: &str) -> Result<(), Finding> {
    node.add_file(cause, KERNEL_SETTINGS)?;
    node.run_before(&format!("sysctl -p {}", KERNEL_SETTINGS.path))
}
