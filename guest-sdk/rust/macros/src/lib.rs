//! The `#[pybench::bench]` attribute. Use it through the `pybench` crate.

mod arguments;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, FnArg, ItemFn, Pat, PatType, Result, ReturnType, Type};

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

fn register(arguments: &Arguments, function: &ItemFn) -> Result<TokenStream> {
    check_signature(function)?;
    let parameters =
        function.sig.inputs.iter().filter_map(|input| if let FnArg::Typed(typed) = input { Some(typed) } else { None });
    let swept = arguments.sweep.as_ref().map(|(name, _)| name);
    let is_swept =
        |parameter: &PatType| matches!(&*parameter.pat, Pat::Ident(pattern) if Some(&pattern.ident) == swept);
    let own: Vec<&PatType> = parameters.clone().filter(|parameter| !is_swept(parameter)).collect();
    let name = &function.sig.ident;
    // The seed of a benchmark that has an input too.
    let seed = own.iter().find(|parameter| is_u32(&parameter.ty)).filter(|_| own.len() == 2);
    let call = |argument: TokenStream| {
        let values = parameters.clone().map(|parameter| match is_swept(parameter) {
            true => quote!(::std::hint::black_box(::std::clone::Clone::clone(&#swept))),
            false if seed.is_some_and(|seed| std::ptr::eq(*seed, parameter)) => quote!(__seed),
            false => argument.clone(),
        });
        quote!(#name(#(#values),*))
    };
    let declared_type =
        parameters.clone().find(|parameter| is_swept(parameter)).map(|parameter| &parameter.ty).into_iter();
    let bind_point = arguments.sweep.as_ref().map(|(name, values)| quote! {
        #[allow(unused_variables)]
        let #name #(: #declared_type)* = ::std::iter::IntoIterator::into_iter(#values).nth(__point).expect("the sweep has this point");
    });

    let place = if let ReturnType::Type(_, returned) = &function.sig.output { returned.span() } else { name.span() };
    let scores = |call: TokenStream| quote_spanned!(place=> ::pybench::IntoScores::into_scores(#call));
    let body = match (&own[..], &arguments.input) {
        ([seed], None) => {
            if !is_u32(&seed.ty) {
                let advice = "a scored benchmark takes `seed: u32`; a timed one gets its argument from `input = ...` or `fresh = ...`";
                return Err(Error::new_spanned(&seed.ty, advice));
            }
            let scores = scores(call(quote!(__seed)));
            quote!(Scored(|__point, __seed| { #bind_point #scores }))
        }
        ([_, _], Some(Input::Shared(make))) if seed.is_some() => {
            let scores = scores(call(quote!(&__input)));
            quote!(ScoredOnInput(|__point| { #bind_point let __input = #make; ::std::boxed::Box::new(move |__seed| #scores) }))
        }
        ([], None) => timed(quote!(#bind_point), quote!(()), call(quote!())),
        ([_], Some(Input::Shared(make))) => {
            timed(quote!(#bind_point let __input = #make;), quote!(()), call(quote!(::std::hint::black_box(&__input))))
        }
        ([parameter], Some(Input::Fresh(make))) => match &*parameter.ty {
            Type::Reference(_) => timed(quote!(#bind_point), quote!(#make), call(quote!(__fresh))),
            owned => timed(
                quote!(#bind_point),
                quote!(Some::<#owned>(#make)),
                call(quote!(__fresh.take().expect("each input is used once"))),
            ),
        },
        ([], Some(Input::Shared(make) | Input::Fresh(make))) => {
            return Err(Error::new_spanned(make, "this input goes unused: give the function a parameter for it"));
        }
        ([_, extra, ..], _) => {
            return Err(Error::new_spanned(
                extra,
                "a benchmark takes `seed: u32`, one input, and its sweep's parameter: use a tuple for more",
            ));
        }
    };
    if let Some(Input::Shared(_)) = &arguments.input
        && let Some(parameter) = own.iter().find(|parameter| seed.is_none_or(|seed| !std::ptr::eq(*seed, **parameter)))
        && !matches!(&*parameter.ty, Type::Reference(reference) if reference.mutability.is_none())
    {
        return Err(Error::new_spanned(
            &parameter.ty,
            "`input` is shared by all calls, so take it by `&`; or use `fresh = ...` to own or change it",
        ));
    }

    let settings = arguments
        .settings
        .iter()
        .map(|(name, value)| quote!((stringify!(#name), ::std::string::ToString::to_string(&(#value)))));
    let sweep = arguments.sweep.as_ref().map_or(quote!(None), |(name, values)| {
        quote!(Some((stringify!(#name), ::std::iter::IntoIterator::into_iter(#values).map(|value| value.to_string()).collect())))
    });
    Ok(quote! {
        const _: () = {
            ::pybench::__private::register! {
                ::pybench::__private::Benchmark {
                    name: stringify!(#name),
                    settings: || ::std::vec![#(#settings),*],
                    sweep: || #sweep,
                    body: ::pybench::__private::Body::#body,
                }
            }
        };
    })
}

fn timed(set_up: TokenStream, make: TokenStream, call: TokenStream) -> TokenStream {
    quote! {
        Timed(|__point| {
            #[allow(unused_imports)]
            use ::pybench::__private::{IsFallible as _, IsLazy as _, IsPlain as _};
            #set_up
            ::std::boxed::Box::new(move |__iterations| {
                ::pybench::__private::measure(__iterations, || #make, |__fresh| {
                    let __result = #call;
                    (&__result).finisher().finish(__result)
                })
            })
        })
    }
}
