//! Statements about a public API, which the compiler checks.

use std::panic::{RefUnwindSafe, UnwindSafe};

/// The traits that the compiler gives to plain data, and that a new private field can take away.
pub trait Plain: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe {}

impl<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe> Plain for T {}

/// The type has these public fields, and perhaps others.
#[macro_export]
macro_rules! has_fields {
    ($type:ty { $($field:ident: $field_type:ty),* $(,)? }) => {
        const _: fn($type) = |_it| { $(let _: *const $field_type = &raw const _it.$field;)* };
    };
}

/// The enum has these variants, with these fields, and perhaps others.
#[macro_export]
macro_rules! has_variants {
    ($type:ty { $($variant:ident $({ $($field:tt: $field_type:ty),* })?),* $(,)? }) => {
        const _: () = {
            type It = $type;
            $(const _: fn(It) = |it| {
                let _ = matches!(it, It::$variant { .. });
                $($(if let It::$variant { $field: field, .. } = &it {
                    let _: &$field_type = field;
                })*)?
            };)*
        };
    };
}

/// The type has these traits, and perhaps others.
#[macro_export]
macro_rules! has_traits {
    ($type:ty: $($bound:path),* $(,)?) => {
        const _: fn() = || {
            fn holds<T: $($bound +)*>() {}
            holds::<$type>();
        };
    };
}
