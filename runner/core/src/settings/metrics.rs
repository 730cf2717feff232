//! Which way each metric is better.

use std::collections::BTreeMap;
use std::str::FromStr;

use anyhow::{Error, Result, bail};
use serde::{Deserialize, Serialize};

/// Words that, in a metric's name, suggest that less is better.
const LOWER_WORDS: [&str; 27] = [
    "cost",
    "costs",
    "elapsed",
    "err",
    "error",
    "errors",
    "failures",
    "latency",
    "logloss",
    "loss",
    "losses",
    "mae",
    "makespan",
    "mape",
    "mse",
    "nll",
    "penalty",
    "perplexity",
    "regret",
    "residual",
    "residuals",
    "rmse",
    "runtime",
    "violation",
    "violations",
    "wer",
    "wrong",
];
/// As a first word, these are an attempt at the prefix `min:`.
const LOWER_PREFIXES: [&str; 3] = ["min", "minimise", "minimize"];
/// As in scikit-learn's `neg_log_loss`.
const NEGATIONS: [&str; 4] = ["minus", "neg", "negated", "negative"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Better {
    Higher,
    Lower,
}

impl FromStr for Better {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "higher" => Ok(Self::Higher),
            "lower" => Ok(Self::Lower),
            _ => bail!("`better` must be \"higher\" or \"lower\""),
        }
    }
}

impl Better {
    /// What a metric's own prefix says.
    pub fn by_prefix(metric: &str) -> Option<Self> {
        match metric.split_once(':')?.0 {
            "min" => Some(Self::Lower),
            "max" => Some(Self::Higher),
            _ => None,
        }
    }
}

/// What the project file says of one metric.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MetricRule {
    pub better: Better,
    /// It was written for this benchmark, which must therefore have the metric.
    pub is_required: bool,
}

/// By the metric's name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MetricRules(pub BTreeMap<String, MetricRule>);

impl MetricRules {
    fn better(&self, metric: &str) -> Option<Better> {
        Better::by_prefix(metric).or_else(|| Some(self.0.get(metric)?.better))
    }

    /// Turns a value into goodness, of which more is always better.
    pub fn sign(&self, metric: &str) -> f64 {
        if self.better(metric) == Some(Better::Lower) { -1.0 } else { 1.0 }
    }

    /// Whether its name says that lower is better, while nothing makes it so or says otherwise.
    pub fn lacks_direction(&self, metric: &str) -> bool {
        let words = words(metric);
        let has_any = |list: &[&str]| words.iter().any(|word| list.contains(&word.as_str()));
        let starts_with_min = words.len() > 1 && LOWER_PREFIXES.contains(&words[0].as_str());
        self.better(metric).is_none() && (starts_with_min || (has_any(&LOWER_WORDS) && !has_any(&NEGATIONS)))
    }
}

/// In lower case, split at anything but letters and where camel case starts a word.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for letter in name.chars() {
        if letter.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
        previous = letter;
    }
    spaced.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_say_lower_need_a_direction() {
        let rules = MetricRules::default();
        for name in
            ["loss", "val_error", "Min:cost", "min_regret", "MIN steps", "trainLoss", "val/RMSE", "top5err", "Max:loss"]
        {
            assert!(rules.lacks_direction(name), "{name}");
        }
        for name in ["min:loss", "max:loss", "score", "lossless_ratio", "neg_log_loss", "minutes", "min", "terrain"] {
            assert!(!rules.lacks_direction(name), "{name}");
        }
    }

    #[test]
    fn a_rule_gives_a_direction_to_any_name() {
        let rule = |better| MetricRule { better, is_required: false };
        let rules = MetricRules([("loss".into(), rule(Better::Higher)), ("gap".into(), rule(Better::Lower))].into());
        assert_eq!(["loss", "gap", "min:x", "other"].map(|metric| rules.sign(metric)), [1.0, -1.0, -1.0, 1.0]);
        assert!(!rules.lacks_direction("loss"));
    }
}
