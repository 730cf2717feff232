//! A setting's value, for listing it and for writing it down.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use super::{ClockSetting, Expectation, Throughput, TimeFloor};

/// Printed, it reads back as the same setting.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum SettingValue {
    Off,
    Switch(bool),
    Whole(usize),
    Number(f64),
    Text(String),
}

impl SettingValue {
    pub fn of(setting: &str, value: impl Into<Self>) -> Self {
        match value.into() {
            // As a bare number it would be refused.
            Self::Number(share) if setting == "min_effect" && share >= 1.0 => Self::Text(format!("{}%", 100.0 * share)),
            value => value,
        }
    }
}

impl fmt::Display for SettingValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Off => f.write_str("off"),
            Self::Switch(value) => value.fmt(f),
            Self::Whole(value) => value.fmt(f),
            Self::Number(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
        }
    }
}

impl From<bool> for SettingValue {
    fn from(value: bool) -> Self {
        Self::Switch(value)
    }
}

impl From<usize> for SettingValue {
    fn from(value: usize) -> Self {
        Self::Whole(value)
    }
}

impl From<f64> for SettingValue {
    fn from(value: f64) -> Self {
        Self::Number(value)
    }
}

impl From<Duration> for SettingValue {
    fn from(value: Duration) -> Self {
        Self::Text(humantime::format_duration(value).to_string())
    }
}

impl From<ClockSetting> for SettingValue {
    fn from(value: ClockSetting) -> Self {
        if value == ClockSetting::Work { Self::Text("work".to_owned()) } else { Self::Off }
    }
}

impl From<TimeFloor> for SettingValue {
    fn from(value: TimeFloor) -> Self {
        match value {
            TimeFloor::Auto => Self::Text("auto".to_owned()),
            TimeFloor::Off => Self::Off,
            TimeFloor::Milliseconds(floor) => Self::Number(floor),
        }
    }
}

impl From<Expectation> for SettingValue {
    fn from(value: Expectation) -> Self {
        Self::Text(value.text)
    }
}

impl From<Throughput> for SettingValue {
    fn from(value: Throughput) -> Self {
        Self::Text(value.to_string())
    }
}

impl From<String> for SettingValue {
    fn from(value: String) -> Self {
        Self::Text(value)
    }
}

impl<T: Into<Self>> From<Option<T>> for SettingValue {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Off, Into::into)
    }
}
