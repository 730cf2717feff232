//! One seed's scores beside the baseline's.

use super::human::{Page, Style};
use super::summary::Table;
use super::text::{digits, inert, percent};
use pybench_core::model::{Scores, Slot, is_same_value};
use pybench_core::settings::MetricRules;

pub fn render(name: &str, scores: &Scores, baseline: Option<&Scores>, metrics: &MetricRules, style: Style) -> String {
    let seed = scores.seeds[0];
    let stored = baseline.and_then(|baseline| Some((baseline, baseline.seed_positions(&[seed])?[0])));
    let row = |(slot, &current): (&Slot, &f64)| {
        let old = stored.and_then(|(baseline, position)| Some(baseline.column(baseline.position(slot)?)[position]));
        let change = old.map(|old| match (current - old) * metrics.sign(&slot.metric) {
            _ if is_same_value(old, current) => "same".to_owned(),
            _ if !current.is_finite() => "diverged".to_owned(),
            _ if !old.is_finite() => "no longer diverges".to_owned(),
            gain => {
                let size = if old == 0.0 { digits(current, 3) } else { percent((current - old) / old.abs()) };
                format!("{size} {}", if gain < 0.0 { "worse" } else { "better" })
            }
        });
        let old = old.map_or("-".to_owned(), |old| digits(old, 8));
        [slot.step.to_string(), slot.metric.clone(), old, digits(current, 8), change.unwrap_or_default()]
    };
    let mut page = Page::new(style);
    page.line(
        "",
        &format!("{}, seed {seed}{}", inert(name), if stored.is_none() { " (not in the baseline)" } else { "" }),
    );
    page.table(&Table::new(
        ["step", "metric", "baseline", "current", "change"],
        scores.slots.iter().zip(&scores.values).map(row),
        usize::MAX,
    ));
    page.text
}
