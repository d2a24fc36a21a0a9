//! The charts that a Cluster names itself.

use super::{Halt, Release, Role, Site, blank, use_repository};
use crate::base::finding::FieldPath;
use crate::engine::rules::addons::RELEASES;
use crate::engine::variables::addons::{CHART_REPOSITORY, CUSTOM};

pub(super) fn releases(site: &Site) -> Vec<Release> {
    let charts = site.get(&CUSTOM).into_iter().flat_map(|charts| &charts.0);
    let mut releases = Vec::new();
    // A rule refuses an entry with the name of a built-in add-on.
    for (index, chart) in charts
        .enumerate()
        .filter(|(_, chart)| !RELEASES.contains(&chart.name.as_str()))
    {
        let field = FieldPath::from(CUSTOM.definition.path).index(index);
        let mut release = Release {
            chart: chart.chart.clone(),
            version: chart.version.clone(),
            role: Role::Custom,
            ..blank(site, &chart.name, &chart.namespace, field.clone())
        };
        if let Some(extra) = &chart.extra_values {
            release.values = extra.0.clone();
        }
        let own = chart
            .chart_repository
            .as_ref()
            .map(|own| (field.key("chartRepository"), own));
        let common = || {
            Some((
                CHART_REPOSITORY.definition.path.into(),
                site.get(&CHART_REPOSITORY)?,
            ))
        };
        if let Some((field, repository)) = own.or_else(common) {
            release.halt = use_repository(site, &mut release, &field, repository)
                .err()
                .map(Halt::from);
        }
        releases.push(release);
    }
    releases
}
