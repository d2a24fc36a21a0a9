//! Reloads TLS files when they are replaced.
//!
//! It compares their content, because the kubelet updates a Secret by swapping a link to its
//! folder, which raises no event on the files themselves.

use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::watch;
use tracing::{info, warn};
use x509_parser::time::ASN1Time;

use super::pem::Pem;
use crate::base::metrics::METRICS;

const INTERVAL: Duration = Duration::from_secs(1);

/// Parses the files now, and again after each change for as long as a receiver exists.
///
/// Content that `parse` refuses, such as a new certificate with the old key, is ignored.
/// `certificate` names the files in the log and in metrics.
pub(super) fn follow<T: Send + Sync + 'static, const N: usize>(
    certificate: &'static str,
    paths: [&Path; N],
    parse: fn(&[Pem; N]) -> Result<T>,
) -> Result<watch::Receiver<Arc<T>>> {
    let paths = paths.map(Path::to_owned);
    let read = move || paths.each_ref().map(|path| Pem::read(path));
    let mut observed = read();
    let (sender, receiver) = watch::channel(Arc::new(parse(&observed)?));
    announce(certificate, &observed);
    let reload = move || {
        while !sender.is_closed() {
            thread::sleep(INTERVAL);
            let files = read();
            if files == observed {
                continue;
            }
            let swapped = parse(&files).map(|new| sender.send_replace(Arc::new(new)));
            match &swapped {
                Ok(_) => announce(certificate, &files),
                Err(error) => warn!(certificate, "keeping the previous certificate: {error:#}"),
            }
            METRICS.reloaded(certificate, swapped.is_ok());
            observed = files;
        }
    };
    let spawned = thread::Builder::new().name("reload".into()).spawn(reload);
    spawned.context("cannot start a thread")?;
    Ok(receiver)
}

fn announce(certificate: &'static str, files: &[Pem]) {
    let Some(expires) = files.iter().find_map(Pem::expiry) else {
        return;
    };
    METRICS.expires(certificate, expires.timestamp());
    if expires < ASN1Time::now() {
        warn!(certificate, %expires, "loaded a certificate that has expired");
    } else {
        info!(certificate, %expires, "loaded a certificate");
    }
}
