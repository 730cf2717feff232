//! What stands between the attribute's parentheses. The runner checks the settings.

use syn::parse::{Parse, ParseStream};
use syn::{parenthesized, Error, Expr, Ident, Result, Token};

pub enum Input {
    /// Made once, and lent to every call.
    Shared(Expr),
    /// Made anew for each call.
    Fresh(Expr),
}

#[derive(Default)]
pub struct Arguments {
    pub settings: Vec<(Ident, Expr)>,
    pub sweeps: Vec<(Ident, Expr)>,
    pub input: Option<Input>,
}

fn assignment(stream: ParseStream, name: Ident, example: &str) -> Result<(Ident, Expr)> {
    stream.parse::<Token![=]>().map_err(|_| Error::new(name.span(), format!("give it a value, as in `{example}`")))?;
    Ok((name, stream.parse()?))
}

impl Parse for Arguments {
    fn parse(stream: ParseStream) -> Result<Self> {
        const SWEEP: &str = "sweep(n = [10, 100])";
        let mut arguments = Self::default();
        while !stream.is_empty() {
            let name: Ident =
                stream.parse().map_err(|error| Error::new(error.span(), "expected a setting, as in `n_seeds = 50`"))?;
            let place = name.span();
            let (is_repeated, advice) = if name == "sweep" {
                if !stream.peek(syn::token::Paren) {
                    return Err(Error::new(place, format!("write a sweep as `{SWEEP}`")));
                }
                let inner;
                parenthesized!(inner in stream);
                let sweeps = inner.parse_terminated(|own| assignment(own, own.parse()?, SWEEP), Token![,])?;
                if sweeps.is_empty() {
                    return Err(Error::new(place, format!("write a sweep as `{SWEEP}`")));
                }
                arguments.sweeps.extend(sweeps);
                (false, "")
            } else if name == "input" || name == "fresh" {
                let kind = if name == "input" { Input::Shared } else { Input::Fresh };
                let (_, make) = assignment(stream, name, "input = make_data()")?;
                (
                    arguments.input.replace(kind(make)).is_some(),
                    "a benchmark has one `input` or one `fresh`: remove the other",
                )
            } else {
                let is_repeated = arguments.settings.iter().any(|(known, _)| *known == name);
                arguments.settings.push(assignment(stream, name, "n_seeds = 50")?);
                (is_repeated, "this setting is given twice: remove one")
            };
            if is_repeated {
                return Err(Error::new(place, advice));
            }
            if !stream.is_empty() {
                stream.parse::<Token![,]>()?;
            }
        }
        Ok(arguments)
    }
}
