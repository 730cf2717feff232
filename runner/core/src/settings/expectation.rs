//! The notation of the `expect` setting: `median within 10% or 0.01ms and fuel improves 5%`.

use std::collections::VecDeque;
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::parse::not_negative;
use crate::model::{Measure, Unit};

/// Bounds the depth of the parser's recursion and of the tree.
const MAX_WORDS: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expectation {
    pub text: String,
    pub rule: Condition,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Condition {
    Holds(Measure, Bound),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Bound {
    /// Met when the change is within either amount.
    Within {
        percent: f64,
        absolute: f64,
    },
    Improves {
        percent: f64,
    },
    Regresses {
        percent: f64,
    },
}

impl Condition {
    pub fn measures(&self) -> Vec<Measure> {
        match self {
            Self::Holds(measure, _) => vec![*measure],
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::measures).collect(),
        }
    }
}

impl FromStr for Expectation {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let spaced = text.replace('(', " ( ").replace(')', " ) ");
        let mut parser = Parser { words: spaced.split_whitespace().collect() };
        ensure!(parser.words.len() <= MAX_WORDS, "it has over {MAX_WORDS} words");
        let rule = parser.any()?;
        if let Some(word) = parser.words.front() {
            bail!("expected `and` or `or`, found `{word}`");
        }
        Ok(Self { text: text.to_owned(), rule })
    }
}

struct Parser<'a> {
    words: VecDeque<&'a str>,
}

impl<'a> Parser<'a> {
    fn accept(&mut self, word: &str) -> bool {
        self.words.pop_front_if(|next| *next == word).is_some()
    }

    fn next(&mut self, wanted: &str) -> Result<&'a str> {
        self.words.pop_front().with_context(|| format!("it ends where {wanted} should come"))
    }

    fn joined(
        &mut self,
        word: &str,
        join: fn(Vec<Condition>) -> Condition,
        item: fn(&mut Self) -> Result<Condition>,
    ) -> Result<Condition> {
        let mut items = vec![item(self)?];
        while self.accept(word) {
            items.push(item(self)?);
        }
        Ok(if items.len() == 1 { items.remove(0) } else { join(items) })
    }

    fn any(&mut self) -> Result<Condition> {
        self.joined("or", Condition::Any, |parser| parser.joined("and", Condition::All, Self::term))
    }

    fn term(&mut self) -> Result<Condition> {
        if self.accept("(") {
            let inner = self.any()?;
            ensure!(self.accept(")"), "a `(` is not closed");
            return Ok(inner);
        }
        let measure: Measure = self.next("a measure")?.parse()?;
        let bound = match self.next("`within`, `improves` or `regresses`")? {
            "within" => self.within(measure)?,
            "improves" => Bound::Improves { percent: self.percent()? },
            "regresses" => Bound::Regresses { percent: self.percent()? },
            other => bail!("expected `within`, `improves` or `regresses`, found `{other}`"),
        };
        Ok(Condition::Holds(measure, bound))
    }

    fn percent(&mut self) -> Result<f64> {
        self.accept("by");
        let word = self.next("a percentage")?;
        let percent = word.strip_suffix('%').and_then(|digits| not_negative(digits).ok());
        percent.with_context(|| format!("expected a percentage such as 10%, found `{word}`"))
    }

    fn within(&mut self, measure: Measure) -> Result<Bound> {
        let (mut percent, mut absolute) = (0.0f64, 0.0f64);
        loop {
            if self.words.front().is_some_and(|word| word.ends_with('%')) {
                percent = percent.max(self.percent()?);
            } else {
                absolute = absolute.max(amount(self.next("an amount")?, measure.unit())?);
            }
            let another = self.words.get(1).is_some_and(|word| word.starts_with(|c: char| c.is_ascii_digit()));
            if !(another && self.accept("or")) {
                return Ok(Bound::Within { percent, absolute });
            }
        }
    }
}

fn amount(word: &str, unit: Unit) -> Result<f64> {
    let suffixes: &[(&str, f64)] = match unit {
        Unit::Milliseconds => &[("ns", 1e-6), ("us", 1e-3), ("ms", 1.0), ("s", 1e3)],
        Unit::Bytes => &[("KiB", 1024.0), ("MiB", 1024.0 * 1024.0), ("B", 1.0)],
        Unit::Count => &[("", 1.0)],
    };
    let scaled = |(suffix, scale): &(&str, f64)| Some(not_negative(word.strip_suffix(suffix)?).ok()? * scale);
    let amount = suffixes.iter().find_map(scaled).filter(|amount| amount.is_finite());
    amount.with_context(|| format!("expected an amount such as 10% or 50{}, found `{word}`", suffixes[0].0))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn rule(text: &str) -> Condition {
        text.parse::<Expectation>().unwrap().rule
    }

    #[test]
    fn and_binds_tighter_than_or() {
        let [a, b, c] = ["fuel improves 1%", "mean within 2%", "max regresses by 3%"];
        let expected = Condition::Any(vec![rule(a), Condition::All(vec![rule(b), rule(c)])]);
        assert_eq!(rule(&format!("{a} or {b} and {c}")), expected);
    }

    #[test]
    fn an_or_before_a_number_joins_amounts() {
        let expected = Condition::Holds(Measure::Memory, Bound::Within { percent: 10.0, absolute: 2048.0 });
        assert_eq!(rule("memory within 10% or 2KiB"), expected);
    }

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn any_words_give_an_expectation_or_a_reason(
            text in "((mean|fuel|p95|memory|within|improves|by|and|or|\\(|\\)|5%|1ms|-1%|1e999s|é|2) ){0,12}"
        ) {
            match text.parse::<Expectation>() {
                Ok(_) => prop_assert!(text.contains("within") || text.contains("improves")),
                Err(reason) => prop_assert!(reason.to_string().len() > 10),
            }
        }
    }
}
