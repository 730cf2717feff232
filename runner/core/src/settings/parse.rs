//! Readers of a setting's value. Every language, flag and file gives values as text.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

/// Lets `off` stand for no value.
pub fn optional<T>(text: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
    if matches!(text, "off" | "none") { Ok(None) } else { parse(text).map(Some) }
}

pub fn number(text: &str, in_range: impl Fn(f64) -> bool, range: &str) -> Result<f64> {
    let value = text.parse().ok().filter(|&x: &f64| x.is_finite() && in_range(x));
    value.with_context(|| format!("it must be a number {range}"))
}

pub fn not_negative(text: &str) -> Result<f64> {
    number(text, |x| x >= 0.0, "of 0 or more")
}

pub fn alpha(text: &str) -> Result<f64> {
    number(text, |x| x > 0.0 && x < 0.5, "above 0 and below 0.5")
}

/// JavaScript has only doubles, so `30.0` is whole too.
pub fn whole(text: &str, low: usize, high: usize) -> Result<usize> {
    let value = text.parse().ok().filter(|x: &f64| x.fract() == 0.0 && (low as f64..=high as f64).contains(x));
    value.map(|x| x as usize).with_context(|| format!("it must be a whole number from {low} to the limit of {high}"))
}

pub fn switch(text: &str) -> Result<bool> {
    match text.to_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => bail!("it must be true or false (or 1, yes, on; 0, no, off)"),
    }
}

/// A number of percent, with or without its sign.
pub fn percent(text: &str) -> Result<f64> {
    not_negative(text.strip_suffix('%').unwrap_or(text).trim_end())
}

/// `0.05` or `5%`. A bare `5` is far more often a slip than 500%, and would switch the gate off.
pub fn share(text: &str) -> Result<f64> {
    if text.ends_with('%') {
        return Ok(percent(text)? / 100.0);
    }
    let share = not_negative(text)?;
    ensure!(share < 1.0, "that would ignore changes of up to {}%. Write `{text}%`, or a share below 1", 100.0 * share);
    Ok(share)
}

/// A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration> {
    let parsed = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    parsed.filter(|time| !time.is_zero()).context("it must be a time above 0, such as 30s or 5min")
}
