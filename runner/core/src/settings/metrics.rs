//! What the project file says of each metric, and which way it is better.

use std::collections::BTreeMap;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::parse::{not_negative, number, optional, share};
use crate::model::BARE_METRIC;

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

/// Which steps of a curve are judged.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Steps {
    All,
    Last,
}

/// What the project file says of one metric. Parts store it with these keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MetricRule {
    pub better: Option<Better>,
    /// It was written for this benchmark, which must therefore have the metric.
    pub is_required: bool,
    pub is_ignored: bool,
    pub at_least: Option<f64>,
    pub at_most: Option<f64>,
    pub min_effect: Option<f64>,
    pub absolute_tolerance: Option<f64>,
    pub steps: Option<Steps>,
}

impl MetricRule {
    pub const IGNORE: Self = Self {
        better: None,
        is_required: false,
        is_ignored: true,
        at_least: None,
        at_most: None,
        min_effect: None,
        absolute_tolerance: None,
        steps: None,
    };

    pub fn assign(&mut self, key: &str, text: &str) -> Result<()> {
        let invalid = || format!("invalid {key} = {text:.300}");
        let limit = || number(text, |_| true, "such as 0.9").with_context(invalid);
        match (key, text) {
            ("better", _) => self.better = Some(text.parse()?),
            ("at_least", _) => self.at_least = Some(limit()?),
            ("at_most", _) => self.at_most = Some(limit()?),
            ("min_effect", _) => self.min_effect = optional(text, share).with_context(invalid)?.or(Some(0.0)),
            ("absolute_tolerance", _) => self.absolute_tolerance = Some(not_negative(text).with_context(invalid)?),
            ("steps", "all") => self.steps = Some(Steps::All),
            ("steps", "last") => self.steps = Some(Steps::Last),
            ("steps", _) => bail!("`steps` must be \"last\" or \"all\""),
            _ => bail!(
                "unknown key `{key}`: a metric has better, at_least, at_most, min_effect, absolute_tolerance and steps"
            ),
        }
        let is_possible = self.at_least.zip(self.at_most).is_none_or(|(least, most)| least <= most);
        ensure!(is_possible, "`at_least` is above `at_most`, so nothing could pass");
        Ok(())
    }

    /// With the keys of a weaker layer that this does not set.
    pub fn over(self, weaker: Self) -> Self {
        Self {
            better: self.better.or(weaker.better),
            at_least: self.at_least.or(weaker.at_least),
            at_most: self.at_most.or(weaker.at_most),
            min_effect: self.min_effect.or(weaker.min_effect),
            absolute_tolerance: self.absolute_tolerance.or(weaker.absolute_tolerance),
            steps: self.steps.or(weaker.steps),
            ..self
        }
    }

    pub fn has_limit(&self) -> bool {
        !self.is_ignored && (self.at_least.is_some() || self.at_most.is_some())
    }
}

/// By the metric's name, in which `min:` or `max:` may be left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MetricRules(pub BTreeMap<String, MetricRule>);

impl MetricRules {
    /// The names that a rule for `metric` may have, the closest first.
    pub fn keys_for(metric: &str) -> impl DoubleEndedIterator<Item = &str> {
        let bare = Better::by_prefix(metric).and(metric.split_once(':')).map(|(_, bare)| bare);
        [metric].into_iter().chain(bare)
    }

    pub fn of(&self, metric: &str) -> MetricRule {
        let rules = Self::keys_for(metric).filter_map(|key| self.0.get(key).copied());
        rules.reduce(MetricRule::over).unwrap_or_default()
    }

    pub fn ignores(&self, metric: &str) -> bool {
        self.of(metric).is_ignored
    }

    /// The names under which metrics are ignored.
    pub fn ignored(&self) -> Vec<String> {
        self.0.iter().filter(|(_, rule)| rule.is_ignored).map(|(name, _)| name.clone()).collect()
    }

    fn better(&self, metric: &str) -> Option<Better> {
        Better::by_prefix(metric).or_else(|| self.0.get(metric)?.better)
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
        let sounds_lower = starts_with_min || (has_any(&LOWER_WORDS) && !has_any(&NEGATIONS));
        sounds_lower && self.has_no_direction(metric)
    }

    /// The same for the one number of a function that is named after it, such as `bench_final_loss`.
    pub fn number_lacks_direction(&self, function: &str) -> bool {
        let words = words(function);
        let ends_lower = words.last().is_some_and(|word| LOWER_WORDS.contains(&word.as_str()));
        ends_lower && !words.iter().any(|word| NEGATIONS.contains(&word.as_str())) && self.has_no_direction(BARE_METRIC)
    }

    fn has_no_direction(&self, metric: &str) -> bool {
        self.better(metric).is_none() && !self.ignores(metric)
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
    fn a_bare_number_goes_by_the_last_word_of_its_function() {
        let names = ["bench_loss", "bench_testError", "bench_error_recovery", "bench_neg_loss", "bench_min_cut"];
        assert_eq!(
            names.map(|name| MetricRules::default().number_lacks_direction(name)),
            [true, true, false, false, false]
        );
    }

    #[test]
    fn a_rule_gives_a_direction_to_any_name() {
        let rule = |better| MetricRule { better: Some(better), ..MetricRule::default() };
        let rules = MetricRules([("loss".into(), rule(Better::Higher)), ("gap".into(), rule(Better::Lower))].into());
        assert_eq!(["loss", "gap", "min:x", "other"].map(|metric| rules.sign(metric)), [1.0, -1.0, -1.0, 1.0]);
        assert!(!rules.lacks_direction("loss"));
    }

    #[test]
    fn a_stronger_rule_keeps_the_keys_that_it_does_not_set() {
        let rule = |key, text| {
            let mut rule = MetricRule::default();
            rule.assign(key, text).map(|()| rule).unwrap()
        };
        let both = rule("at_most", "2").over(rule("better", "lower"));
        assert_eq!((both.better, both.at_most), (Some(Better::Lower), Some(2.0)));
        assert!(!both.over(MetricRule::IGNORE).is_ignored && MetricRule::IGNORE.over(both).is_ignored);
        assert_eq!(MetricRules([("loss".into(), both)].into()).of("min:loss"), both);
    }
}
