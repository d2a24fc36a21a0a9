//! One page of a list, in the v4 or the v3 API.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::clients::fence::Failure;

#[derive(Deserialize)]
pub(crate) struct Page<T> {
    /// An empty list may omit it.
    #[serde(alias = "entities")]
    data: Option<Vec<T>>,
    metadata: Option<Metadata>,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "totalAvailableResults", alias = "total_matches")]
    total: Option<usize>,
}

impl<T: DeserializeOwned> Page<T> {
    /// The page's entities, and the length of the whole list if it is given.
    pub(crate) fn parse(body: &[u8]) -> Result<(Vec<T>, Option<usize>), Failure> {
        let page: Self = serde_json::from_slice(body).or(Err(Failure::Malformed))?;
        match (page.data, page.metadata.and_then(|metadata| metadata.total)) {
            // Taking just any JSON for an empty list would refuse every name.
            (None, None) => Err(Failure::Malformed),
            (data, total) => Ok((data.unwrap_or_default(), total)),
        }
    }
}
