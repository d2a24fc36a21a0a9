//! Suggestions for misspelt names.

/// Help text that offers the candidate closest to `typed`, if one is close enough to be meant.
pub(crate) fn did_you_mean<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    let typed = typed.to_lowercase();
    let tolerance = (typed.len() + 1).max(3) / 3;
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(typed.len()) <= tolerance)
        .map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= tolerance)
        .min()
        .map(|(_, name)| format!("did you mean \"{name}\"?"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offers_only_a_close_name() {
        let names = ["bootType", "subnets", "deviceID"];
        let offer = |typed| did_you_mean(typed, names);
        assert_eq!(offer("bootTyp").unwrap(), "did you mean \"bootType\"?");
        assert_eq!(offer("DEVICEid").unwrap(), "did you mean \"deviceID\"?");
        assert_eq!(offer("memory"), None);
        assert_eq!(did_you_mean("oidc", ["id"]), None);
    }
}
