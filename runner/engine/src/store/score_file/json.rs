//! JSON in the shapes that programs and data frames write: records, rows, columns, or any of those by name.

use std::path::Path;

use anyhow::{Result, bail};
use itertools::Itertools;
use pybench_core::model::BARE_METRIC;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Deserializer, Map, Value};

use super::ScoreFile;
use super::cells::Decimals;
use super::columns::{NO_SEEDS, names_seeds, names_steps};
use super::table::Table;
use crate::store::baseline::Baselines;
use crate::store::number::with_quoted_words;

/// A row's cells by column.
type Object = Map<String, Value>;

/// These hold a row's metrics, and are no part of their names.
const HOLDERS: [&str; 4] = ["metrics", "scores", "results", "result"];

/// Whether a line is meant as a record, sound or not.
fn is_record_line(line: &str) -> bool {
    #[derive(Deserialize)]
    struct Keys {
        bench: Option<IgnoredAny>,
        version: Option<IgnoredAny>,
        seeds: Option<IgnoredAny>,
    }
    let begins_like_one = line.starts_with("{\"bench\"") && line.contains("\"seeds\"") && line.contains("\"scores\"");
    let has_keys = |keys: Keys| keys.bench.is_some() && (keys.seeds.is_some() || keys.version.is_some());
    begins_like_one || (line.starts_with('{') && serde_json::from_str(&with_quoted_words(line)).is_ok_and(has_keys))
}

fn is_record(value: &Value) -> bool {
    value["bench"].is_string() && value["seeds"].is_array() && value["scores"].is_object()
}

pub fn parse(text: &str, path: &Path) -> Result<ScoreFile> {
    if text.lines().take(3).any(is_record_line) {
        return Ok(ScoreFile::Records(Baselines::parse(text, path)));
    }
    let values = Deserializer::from_str(&with_quoted_words(text)).into_iter::<Value>().try_collect();
    let mut values: Vec<Value> = match values {
        Ok(values) => values,
        Err(error) if error.is_eof() => bail!("it is truncated"),
        Err(error) => bail!("it is not JSON: {error}"),
    };
    if let [Value::Array(items)] = &mut values[..] {
        values = std::mem::take(items);
    }
    if !values.is_empty() && values.iter().all(is_record) {
        return Ok(ScoreFile::Records(Baselines::parse(&values.iter().join("\n"), path)));
    }
    let mut rows = Vec::new();
    values.into_iter().try_for_each(|value| add_rows(value, &Object::new(), &mut rows))?;
    let header = rows.iter().flat_map(Object::keys).unique().cloned().collect_vec();
    let text_of = |value: Option<&Value>| match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => text.clone(),
        Some(value) => value.to_string(),
    };
    let mut table = Table::new(header.clone(), "row", Decimals::Point);
    for (row, number) in rows.iter().zip(1..) {
        let cells = header.iter().map(|key| text_of(row.get(key))).collect_vec();
        table.push(number, cells.iter().map(String::as_str));
    }
    Ok(ScoreFile::Table(table))
}

/// `outer` holds what the enclosing levels say of every row within.
fn add_rows(value: Value, outer: &Object, rows: &mut Vec<Object>) -> Result<()> {
    let with = |key: &str, value: Value| outer.clone().into_iter().chain([(key.to_owned(), value)]).collect::<Object>();
    let has_seed = |object: &Object| object.keys().any(|key| names_seeds(key));
    match value {
        Value::Array(items) => items.into_iter().try_for_each(|item| add_rows(item, outer, rows)),
        Value::Object(object) if object.get("columns").is_some_and(Value::is_array) && object.contains_key("data") => {
            let names =
                object["columns"].as_array().into_iter().flatten().map(|name| name.as_str().unwrap_or_default());
            let row = |cells: &Value| {
                names.clone().map(str::to_owned).zip(cells.as_array().into_iter().flatten().cloned()).collect()
            };
            object["data"]
                .as_array()
                .into_iter()
                .flatten()
                .try_for_each(|cells| add_rows(Value::Object(row(cells)), outer, rows))
        }
        Value::Object(object) if has_seed(&object) || has_seed(outer) => add_seeded(object, outer, rows),
        Value::Object(object) if !object.is_empty() && object.keys().all(|key| key.parse::<u32>().is_ok()) => {
            object.into_iter().try_for_each(|(key, value)| match value.as_object().is_some_and(has_seed) {
                true => add_rows(value, outer, rows),
                false => add_rows(value, &with("seed", key.into()), rows),
            })
        }
        Value::Object(object) if object.values().any(holds_rows) => {
            let inner = object.into_iter().filter(|(key, value)| holds_rows(value) && key != "schema");
            inner.into_iter().try_for_each(|(key, value)| {
                match HOLDERS.contains(&&*key) || ["data", "runs", "rows"].contains(&&*key) {
                    true => add_rows(value, outer, rows),
                    false => add_rows(value, &with("benchmark", key.into()), rows),
                }
            })
        }
        value if has_seed(outer) => add_seeded(with(BARE_METRIC, value), outer, rows),
        _ => bail!(NO_SEEDS),
    }
}

fn holds_rows(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.first().is_some_and(Value::is_object),
        Value::Object(object) => {
            let is_numbered = !object.is_empty() && object.keys().all(|key| key.parse::<u32>().is_ok());
            is_numbered || object.keys().any(|key| names_seeds(key)) || object.values().any(holds_rows)
        }
        _ => false,
    }
}

/// Nested objects become columns with dotted names. pandas writes a column as an object keyed by row.
fn flatten(object: Object, prefix: &str, flat: &mut Object) {
    for (key, value) in object {
        match value {
            Value::Object(inner) if inner.keys().all(|key| key.parse::<u64>().is_ok()) => {
                flat.insert(format!("{prefix}{key}"), inner.into_values().collect());
            }
            Value::Object(inner) if HOLDERS.contains(&&*key) => flatten(inner, prefix, flat),
            Value::Object(inner) => flatten(inner, &format!("{prefix}{key}."), flat),
            value => _ = flat.insert(format!("{prefix}{key}"), value),
        }
    }
}

/// One row, or as many as its lists are long: those of seeds, or else of one seed's steps.
fn add_seeded(object: Object, outer: &Object, rows: &mut Vec<Object>) -> Result<()> {
    let mut flat = outer.clone();
    flatten(object, "", &mut flat);
    let (lists, mut shared): (Object, Object) = flat.into_iter().partition(|(_, value)| value.is_array());
    let lengths = || lists.iter().filter_map(|(key, list)| Some((key, list.as_array()?.len())));
    let Some((first, length)) = lengths().next() else {
        rows.push(shared);
        return Ok(());
    };
    if let Some((other, own)) = lengths().find(|&(_, own)| own != length) {
        bail!("uneven lengths: `{first}` has {length} values, and `{other}` has {own}");
    }
    let mut inner_keys = lists.values().filter_map(|list| list[0].as_object()).flat_map(Object::keys);
    let counts_steps =
        !lists.keys().any(|key| names_seeds(key) || names_steps(key)) && !inner_keys.any(|key| names_steps(key));
    for index in 0..length {
        if counts_steps {
            shared.insert("step".to_owned(), index.into());
        }
        let item = |(key, list): (&String, &Value)| match &list[index] {
            Value::Object(step) => step.clone(),
            value => Object::from_iter([(key.clone(), value.clone())]),
        };
        add_seeded(lists.iter().flat_map(item).collect(), &shared, rows)?;
    }
    Ok(())
}
