//! The core's numerics, against NumPy and SciPy.

use pybench_core::settings::TimedSettings;
use pybench_core::stats::{t_cdf, t_quantile, time_stats};
use serde_json::{Value, json};

use crate::support::*;

fn reference(name: &str) -> Vec<Value> {
    serde_json::from_str(&Ran::of(python().args(["reference.py", name])).exits(0).stdout).unwrap()
}

#[test]
fn statistics_agree_with_numpy_and_scipy() {
    for expected in reference("time_statistics") {
        let samples: Vec<f64> = serde_json::from_value(expected["samples"].clone()).unwrap();
        let actual = json!(time_stats(&samples, &TimedSettings::default(), String::new(), String::new()));
        for key in ["mean", "stddev", "median", "min", "max", "trimmedMean", "mad", "iqr"] {
            assert_close(&actual[key], &expected[key], key);
        }
        (0..9).for_each(|index| {
            assert_close(&actual["percentiles"][index][1], &expected["percentiles"][index], "a percentile")
        });
        assert_eq!(actual["outliers"], expected["outliers"]);
    }
}

#[test]
fn students_distribution_agrees_with_scipy() {
    for case in reference("student") {
        let (degrees, probability, t) = (
            case["degrees"].as_u64().unwrap() as usize,
            case["probability"].as_f64().unwrap(),
            case["t"].as_f64().unwrap(),
        );
        assert!(
            (t_quantile(probability, degrees) / t - 1.0).abs() < 1e-5,
            "{case}: {}",
            t_quantile(probability, degrees)
        );
        assert!((t_cdf(t, degrees) / probability - 1.0).abs() < 1e-7, "{case}: {}", t_cdf(t, degrees));
    }
}
