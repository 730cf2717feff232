//! The `#[pybench::bench]` attribute. Use it through the `pybench` crate.

mod arguments;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned, ToTokens};
use syn::spanned::Spanned;
use syn::{Error, Expr, FnArg, Ident, ItemFn, Pat, PatType, Result, ReturnType, Type};

use crate::arguments::{Arguments, Input};

/// Makes a function a benchmark. Its arguments are settings such as `n_seeds = 50`, a
/// `sweep(n = [10, 100])`, an `input = ...`, and for a timed benchmark `fresh = ...`.
#[proc_macro_attribute]
pub fn bench(arguments: proc_macro::TokenStream, item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let item = TokenStream::from(item);
    let function =
        syn::parse2(item.clone()).map_err(|error| Error::new(error.span(), "`#[pybench::bench]` goes on a function"));
    let registration = function.and_then(|function| register(&syn::parse(arguments)?, &function));
    let registration = registration.unwrap_or_else(Error::into_compile_error);
    quote!(#item #registration).into()
}

fn check_signature(function: &ItemFn) -> Result<()> {
    let signature = &function.sig;
    let refuse = |place: &dyn ToTokens, advice: &str| Err(Error::new_spanned(place, advice));
    if !signature.ident.to_string().starts_with("bench_") {
        return refuse(
            &signature.ident,
            &format!("a benchmark's name starts with `bench_`: rename it `bench_{}`", signature.ident),
        );
    }
    if let Some(word) = &signature.asyncness {
        return refuse(word, "a benchmark cannot be async: block on the future inside it");
    }
    if let Some(word) = &signature.unsafety {
        return refuse(word, "a benchmark cannot be unsafe: put an `unsafe` block inside it");
    }
    if signature.generics.type_params().count() + signature.generics.const_params().count() > 0 {
        return refuse(&signature.generics, "a benchmark cannot be generic: write one for each type");
    }
    match signature.receiver() {
        Some(receiver) => refuse(receiver, "a benchmark cannot take `self`: make it a free function"),
        None => Ok(()),
    }
}

fn is_u32(ty: &Type) -> bool {
    matches!(ty, Type::Path(path) if path.path.is_ident("u32"))
}

fn is_named(parameter: &PatType, name: &Ident) -> bool {
    matches!(&*parameter.pat, Pat::Ident(pattern) if pattern.ident == *name)
}

/// What each of a function's parameters gets.
struct Signature<'a> {
    function: &'a ItemFn,
    sweeps: &'a [(Ident, Expr)],
    parameters: Vec<&'a PatType>,
}

impl<'a> Signature<'a> {
    fn new(function: &'a ItemFn, sweeps: &'a [(Ident, Expr)]) -> Self {
        let typed = |input: &'a FnArg| if let FnArg::Typed(typed) = input { Some(typed) } else { None };
        Self { function, sweeps, parameters: function.sig.inputs.iter().filter_map(typed).collect() }
    }

    fn swept(&self, parameter: &PatType) -> Option<&Ident> {
        self.sweeps.iter().map(|(name, _)| name).find(|name| is_named(parameter, name))
    }

    fn unswept(&self) -> Vec<&'a PatType> {
        self.parameters.iter().copied().filter(|parameter| self.swept(parameter).is_none()).collect()
    }

    /// `arguments` are for the parameters that are not swept.
    fn call(&self, arguments: &[TokenStream]) -> TokenStream {
        let (name, mut arguments) = (&self.function.sig.ident, arguments.iter());
        let values = self.parameters.iter().map(|parameter| match self.swept(parameter) {
            Some(swept) => quote!(::std::hint::black_box(::std::clone::Clone::clone(&#swept))),
            None => arguments.next().to_token_stream(),
        });
        quote!(#name(#(#values),*))
    }

    fn scoring_call(&self, arguments: &[TokenStream]) -> TokenStream {
        let (signature, call) = (&self.function.sig, self.call(arguments));
        let place = if let ReturnType::Type(_, returned) = &signature.output {
            returned.span()
        } else {
            signature.ident.span()
        };
        quote_spanned!(place=> ::pybench::IntoScores::into_scores(#call))
    }

    /// Gives each swept name its value at `__point`. The last one changes fastest.
    fn bind_point(&self) -> TokenStream {
        let bind = |(name, values): &(Ident, Expr)| {
            let declared_type = self.parameters.iter().filter(|own| is_named(own, name)).map(|own| &own.ty);
            quote! {
                let __count = ::std::iter::IntoIterator::into_iter(#values).count();
                #[allow(unused_variables)]
                let #name #(: #declared_type)* =
                    ::std::iter::IntoIterator::into_iter(#values).nth(__point % __count).expect("the sweep has this point");
                let __point = __point / __count;
            }
        };
        self.sweeps.iter().rev().map(bind).collect()
    }
}

/// `Some` for a reference, and then whether it is `&mut`.
fn is_mutable(parameter: &PatType) -> Option<bool> {
    if let Type::Reference(reference) = &*parameter.ty {
        Some(reference.mutability.is_some())
    } else {
        None
    }
}

fn body(signature: &Signature, input: Option<&Input>) -> Result<TokenStream> {
    let refuse = |place: &dyn ToTokens, advice: &str| Err(Error::new_spanned(place, advice));
    let (bind_point, own) = (signature.bind_point(), signature.unswept());
    Ok(match (&own[..], input) {
        ([seed], None) if !is_u32(&seed.ty) => {
            let advice = "a scored benchmark takes `seed: u32`; a timed one gets its argument from `input = ...` or `fresh = ...`";
            return refuse(&seed.ty, advice);
        }
        ([_], None) => {
            let scores = signature.scoring_call(&[quote!(__seed)]);
            quote!(Scored(|__point, __seed| { #bind_point #scores }))
        }
        ([first, second], Some(Input::Shared(make))) if is_u32(&first.ty) || is_u32(&second.ty) => {
            let (taker, arguments) = match is_u32(&first.ty) {
                true => (second, [quote!(__seed), quote!(&__input)]),
                false => (first, [quote!(&__input), quote!(__seed)]),
            };
            if is_mutable(taker) != Some(false) {
                return refuse(&taker.ty, "`input` is shared by all seeds, so take it by `&`");
            }
            let scores = signature.scoring_call(&arguments);
            quote!(ScoredOnInput(|__point| { #bind_point let __input = #make; ::std::boxed::Box::new(move |__seed| #scores) }))
        }
        ([], None) => timed(bind_point, quote!(()), signature.call(&[])),
        ([taker], Some(Input::Shared(make))) => {
            let Some(is_mutable) = is_mutable(taker) else {
                let advice =
                    "`input` is shared by all calls, so take it by `&` or `&mut`; or use `fresh = ...` to own it";
                return refuse(&taker.ty, advice);
            };
            let mutability = is_mutable.then(|| quote!(mut));
            let call = signature.call(&[quote!(::std::hint::black_box(&#mutability __input))]);
            let set_up = quote!(#bind_point let #mutability __input = #make;);
            if is_mutable {
                timed_on_buffer(set_up, call)
            } else {
                timed(set_up, quote!(()), call)
            }
        }
        ([taker], Some(Input::Fresh(make))) => match &*taker.ty {
            Type::Reference(_) => timed(bind_point, quote!(#make), signature.call(&[quote!(__fresh)])),
            owned => {
                let call = signature.call(&[quote!(__fresh.take().expect("each input is used once"))]);
                timed(bind_point, quote!(Some::<#owned>(#make)), call)
            }
        },
        ([], Some(Input::Shared(make) | Input::Fresh(make))) => {
            return refuse(make, "this input goes unused: give the function a parameter for it");
        }
        ([_, extra, ..], _) => {
            return refuse(
                extra,
                "a benchmark takes `seed: u32`, one input, and its sweep's parameters: use a tuple for more",
            );
        }
    })
}

fn register(arguments: &Arguments, function: &ItemFn) -> Result<TokenStream> {
    check_signature(function)?;
    let (name, body) =
        (&function.sig.ident, body(&Signature::new(function, &arguments.sweeps), arguments.input.as_ref())?);
    let settings = arguments
        .settings
        .iter()
        .map(|(name, value)| quote!((stringify!(#name), ::std::string::ToString::to_string(&(#value)))));
    let sweeps = arguments.sweeps.iter().map(|(name, values)| {
        quote!((stringify!(#name), ::std::iter::IntoIterator::into_iter(#values).map(|value| value.to_string()).collect()))
    });
    Ok(quote! {
        const _: () = {
            ::pybench::__private::register! {
                ::pybench::__private::Benchmark {
                    name: stringify!(#name),
                    settings: || ::std::vec![#(#settings),*],
                    sweeps: || ::std::vec![#(#sweeps),*],
                    body: ::pybench::__private::Body::#body,
                }
            }
        };
    })
}

fn timed(set_up: TokenStream, make: TokenStream, call: TokenStream) -> TokenStream {
    runner(set_up, measured(make, call))
}

/// A collection that one call empties would leave the others nothing to do.
fn timed_on_buffer(set_up: TokenStream, call: TokenStream) -> TokenStream {
    let set_up = quote! {
        #[allow(unused_imports)]
        use ::pybench::__private::{IsCollection as _, IsOpaque as _};
        #set_up
        // The input's type may be known only from the call.
        if false { let _ = #call; }
        let __was_empty = (&__input).is_known_empty();
    };
    let measured = measured(quote!(()), call);
    runner(set_up, quote!(#measured?; ::pybench::__private::check_input(__was_empty, (&__input).is_known_empty())))
}

fn measured(make: TokenStream, call: TokenStream) -> TokenStream {
    quote! {
        ::pybench::__private::measure(__iterations, || #make, |__fresh| {
            let __result = #call;
            // A `Result` may hold an iterator.
            let __result = (&__result).finisher().finish(__result)?;
            (&__result).finisher().finish(__result)
        })
    }
}

fn runner(set_up: TokenStream, batch: TokenStream) -> TokenStream {
    quote! {
        Timed(|__point| {
            #[allow(unused_imports)]
            use ::pybench::__private::{IsFallible as _, IsLazy as _, IsPlain as _};
            #set_up
            ::std::boxed::Box::new(move |__iterations| { #batch })
        })
    }
}
