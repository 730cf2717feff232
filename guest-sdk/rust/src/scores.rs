//! What a scored benchmark may return. The runner checks the values.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;

type Metrics = Vec<(String, f64)>;

#[doc(hidden)]
pub enum Scores {
    Single(f64),
    Metrics(Metrics),
    Steps(Vec<(i64, Metrics)>),
}

/// A number (the metric `score`); a collection of `(name, number)` metrics; a collection of
/// `(step, metrics)`; or a `Result` of one of these.
#[cfg_attr(
    target_family = "wasm",
    diagnostic::on_unimplemented(
        message = "a scored benchmark cannot return `{Self}`",
        note = "return a number, metrics such as `[(\"accuracy\", 0.9)]`, steps such as `vec![(10, [(\"min:loss\", 0.4)])]`, or a `Result` of these"
    )
)]
pub trait IntoScores {
    #[doc(hidden)]
    fn into_scores(self) -> Result<Scores, String>;
}

/// The value of a metric.
pub trait Number {
    #[doc(hidden)]
    fn into_f64(self) -> f64;
}

/// A metric or a step, as a collection holds it.
#[doc(hidden)]
pub trait Entry: Sized {
    fn collect(entries: impl Iterator<Item = Self>) -> Scores;
}

fn metrics<K: Display, V: Number>(entries: impl IntoIterator<Item = (K, V)>) -> Metrics {
    entries.into_iter().map(|(name, value)| (name.to_string(), value.into_f64())).collect()
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Number for $number {
            fn into_f64(self) -> f64 {
                self as f64
            }
        }

        impl IntoScores for $number {
            fn into_scores(self) -> Result<Scores, String> {
                Ok(Scores::Single(self.into_f64()))
            }
        }
    )*};
}
numbers!(f32 f64 i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

impl Number for bool {
    fn into_f64(self) -> f64 {
        f64::from(self)
    }
}

impl IntoScores for bool {
    fn into_scores(self) -> Result<Scores, String> {
        Ok(Scores::Single(self.into_f64()))
    }
}

macro_rules! names {
    ($($name:ty)*) => {$(
        impl<V: Number> Entry for ($name, V) {
            fn collect(entries: impl Iterator<Item = Self>) -> Scores {
                Scores::Metrics(metrics(entries))
            }
        }
    )*};
}
names!(&str String);

macro_rules! steps {
    ($($step:ty)*) => {$(
        impl<M: IntoIterator<Item = (K, V)>, K: Display, V: Number> Entry for ($step, M) {
            fn collect(entries: impl Iterator<Item = Self>) -> Scores {
                let step = |step: $step| i64::try_from(step).expect("a step must fit in an i64");
                Scores::Steps(entries.map(|(number, own)| (step(number), metrics(own))).collect())
            }
        }
    )*};
}
steps!(i32 i64 u32 u64 usize);

macro_rules! collections {
    ($([$($generics:tt)*] $collection:ty => $entry:ty;)*) => {$(
        #[cfg_attr(target_family = "wasm", diagnostic::do_not_recommend)]
        impl<$($generics)*> IntoScores for $collection where $entry: Entry {
            fn into_scores(self) -> Result<Scores, String> {
                Ok(Entry::collect(self.into_iter()))
            }
        }
    )*};
}
collections! {
    [E] Vec<E> => E;
    [E, const N: usize] [E; N] => E;
    [K, V] BTreeMap<K, V> => (K, V);
    [K, V, S] HashMap<K, V, S> => (K, V);
}

impl<T: IntoScores, E: Display> IntoScores for Result<T, E> {
    fn into_scores(self) -> Result<Scores, String> {
        self.map_err(|error| format!("{error:#}"))?.into_scores()
    }
}
