//! Numbers as score files hold them. JSON has no NaN or infinity, and Python writes them as bare words all the same.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::{Error, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A score. It is written as a string if it is not finite.
#[derive(Clone, Copy)]
pub struct Number(pub f64);

/// Also where it is written as `7.0`.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "Number")]
pub struct Seed(pub u32);

impl TryFrom<Number> for Seed {
    type Error = String;

    fn try_from(Number(value): Number) -> Result<Self, String> {
        let is_seed = f64::from(value as u32) == value;
        is_seed.then_some(Self(value as u32)).ok_or_else(|| format!("the seed {value} is not {SEED_RANGE}"))
    }
}

pub const SEED_RANGE: &str = "a whole number from 0 to 4294967295";

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            f64::INFINITY => serializer.serialize_str("Infinity"),
            f64::NEG_INFINITY => serializer.serialize_str("-Infinity"),
            value if value.is_nan() => serializer.serialize_str("NaN"),
            value => serializer.serialize_f64(value),
        }
    }
}

struct AnyNumber;

impl Visitor<'_> for AnyNumber {
    type Value = f64;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number")
    }

    fn visit_f64<E>(self, value: f64) -> Result<f64, E> {
        Ok(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<f64, E> {
        Ok(value as f64)
    }

    fn visit_u64<E>(self, value: u64) -> Result<f64, E> {
        Ok(value as f64)
    }

    fn visit_bool<E>(self, value: bool) -> Result<f64, E> {
        Ok(f64::from(value))
    }

    /// JavaScript, pandas and Julia write NaN so.
    fn visit_unit<E>(self) -> Result<f64, E> {
        Ok(f64::NAN)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<f64, E> {
        let value = if text == "NA" { Some(f64::NAN) } else { text.parse().ok() };
        value.filter(|value: &f64| !value.is_finite()).ok_or_else(|| E::invalid_type(Unexpected::Str(text), &self))
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyNumber).map(Self)
    }
}

/// A string, with its colon if it is a key; or else a bare word.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"("(?:[^"\\]|\\.)*")(:)?|(NaN|-?Infinity)"#).expect("it is valid"));

fn replace_tokens(text: &str, replace: impl FnMut(&Captures) -> String) -> Cow<'_, str> {
    if text.contains("NaN") || text.contains("Infinity") { TOKEN.replace_all(text, replace) } else { text.into() }
}

/// Makes Python's JSON valid.
pub fn with_quoted_words(text: &str) -> Cow<'_, str> {
    replace_tokens(text, |token| {
        token.get(3).map_or_else(|| token[0].to_owned(), |word| format!("\"{}\"", word.as_str()))
    })
}

/// Writes the items of lists as Python does, so that the Python pybench reads them. `text` has no spaces.
pub fn with_bare_words(text: &str) -> Cow<'_, str> {
    replace_tokens(text, |token| {
        let (whole, word) = (token.get_match(), token[0].trim_matches('"'));
        let is_item = text[..whole.start()].ends_with(['[', ',']);
        let is_word = matches!(word, "NaN" | "Infinity" | "-Infinity");
        if is_item && is_word { word } else { whole.as_str() }.to_owned()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_values_gain_or_lose_their_quotes() {
        let bare = r#"{"bench":"NaN","NaN":[NaN,1.0,-Infinity],"a \" NaN":[Infinity]}"#;
        let quoted = r#"{"bench":"NaN","NaN":["NaN",1.0,"-Infinity"],"a \" NaN":["Infinity"]}"#;
        assert_eq!((&*with_quoted_words(bare), &*with_bare_words(quoted)), (quoted, bare));
    }
}
