//! Outcomes as text, a file for each format. Nothing here decides anything.

mod bencher;
mod bisected;
pub mod github;
mod groups;
mod html;
pub mod human;
mod json;
mod junit;
pub mod listing;
mod markdown;
pub mod profile;
pub mod replay;
mod scored;
mod summary;
pub mod text;
mod variants;

use std::path::Path;

use anyhow::{Result, bail};

use pybench_core::model::Report;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Human,
    Json,
    Junit,
    Markdown,
    Bencher,
    BencherV1,
    Html,
}

impl Format {
    pub fn of_file(path: &Path) -> Result<Self> {
        Ok(match path.extension().map(|extension| extension.to_string_lossy().to_lowercase()).as_deref() {
            Some("json") => Self::Json,
            Some("xml") => Self::Junit,
            Some("md") => Self::Markdown,
            Some("html") => Self::Html,
            _ => bail!("a report's name must end in .json, .xml, .md or .html"),
        })
    }

    pub fn render(self, report: &Report, style: human::Style) -> Result<String> {
        Ok(match self {
            Self::Human => human::render(report, style),
            Self::Json => json::render(report),
            Self::Junit => junit::render(report)?,
            Self::Markdown => markdown::render(report, markdown::COMMENT_LIMIT),
            Self::Bencher => bencher::render_version_0(report),
            Self::BencherV1 => bencher::render_version_1(report),
            Self::Html => html::render(report)?,
        })
    }
}
