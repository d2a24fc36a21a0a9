use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use tempfile::TempDir;

/// Runs the script for CAs below a root that has `paths`. Returns the programs that it called, and
/// where the certificate went.
fn trust(paths: &[&str], release: &str) -> Option<(String, Vec<String>)> {
    let root = TempDir::new().unwrap();
    for path in paths.iter().chain(&["etc/topopatch/trusted-cas", "bin"]) {
        fs::create_dir_all(root.path().join(path)).unwrap();
    }
    fs::write(root.path().join("etc/os-release"), release).unwrap();
    fs::write(root.path().join("etc/topopatch/trusted-cas/ca.crt"), "").unwrap();
    for program in ["systemctl", "update-ca-certificates", "update-ca-trust"] {
        let path = root.path().join("bin").join(program);
        fs::write(&path, format!("#!/bin/sh\necho {program} \"$@\"\n")).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let mut bash = Command::new("bash");
    bash.args(["-c", include_str!("trusted_cas.sh")])
        .env("TOPOPATCH_ROOT", root.path());
    let output = bash
        .env(
            "PATH",
            format!("{}/bin:/usr/bin:/bin", root.path().display()),
        )
        .output()
        .unwrap();
    let copies = paths.iter().flat_map(|path| {
        let files = root.path().join(path).read_dir().unwrap();
        files.map(move |file| format!("{path}/{}", file.unwrap().file_name().display()))
    });
    output
        .status
        .success()
        .then(|| (String::from_utf8(output.stdout).unwrap(), copies.collect()))
}

#[test]
fn a_ca_goes_to_the_store_of_each_family() {
    let (debian, red_hat) = (
        "usr/local/share/ca-certificates",
        "etc/pki/ca-trust/source/anchors",
    );
    for (store, release, program, file) in [
        (debian, "ID=ubuntu\n", "update-ca-certificates", "ca.crt"),
        (red_hat, "ID=rocky\n", "update-ca-trust extract", "ca.crt"),
        (
            "etc/ssl/certs",
            "ID=flatcar\n",
            "update-ca-certificates",
            "ca.pem",
        ),
    ] {
        let called = format!("{program}\nsystemctl try-restart containerd\n");
        assert_eq!(
            trust(&[store], release),
            Some((called, vec![format!("{store}/{file}")]))
        );
    }
    assert_eq!(trust(&["etc/ssl/certs"], "ID=other\n"), None);
}
