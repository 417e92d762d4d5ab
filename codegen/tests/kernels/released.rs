//! The API of version 0.1.0, as statements that stop compiling if any of it changes. Add to it, and remove nothing.

use std::borrow::Cow;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::str::FromStr;

use fusescope_analyzer::Options;
use fusescope_codegen::{
    Availability, Backend, Bundle, DeviceInfo, EmitOptions, Error, File, Position, Tuning, devices, kernels,
};
use fusescope_testing::{Plain, has_fields, has_traits, has_variants};
use serde::Serialize;
use serde::de::DeserializeOwned;

has_fields!(Availability { target: Backend, devices: Vec<DeviceInfo>, advice: Option<String> });
has_traits!(Availability: Clone, Debug, Eq, PartialEq, Plain, Serialize);

has_variants!(Backend { Cuda, OpenCl, Wgsl });
const _: [Backend; 3] = Backend::ALL;
const _: fn(Backend) -> &'static str = Backend::name;
const _: fn(Backend) -> &'static str = Backend::extension;
has_traits!(Backend:
    Clone, Copy, Debug, DeserializeOwned, Display, Eq, FromStr<Err = String>, Hash, Ord, PartialEq, PartialOrd, Plain, Serialize
);

has_fields!(Bundle { files: Vec<File> });
const _: fn(&Bundle) -> Cow<'_, str> = Bundle::source;
has_traits!(Bundle: Clone, Debug, Plain);

has_fields!(DeviceInfo { name: String, is_cpu: bool, memory: Option<u64> });
has_traits!(DeviceInfo: Clone, Debug, Eq, PartialEq, Plain, Serialize);

has_fields!(EmitOptions { exact: bool, shape: Option<Tuning>, stem: Option<String> });
has_traits!(EmitOptions: Clone, Debug, Default, Eq, PartialEq, Plain);

has_variants!(Error {
    Input { 0: String }, NoDevice { 0: String }, Refused { message: String, at: Position }, Device { 0: String },
    Cancelled
});
has_traits!(Error: Clone, Debug, Display, Eq, PartialEq, Plain, std::error::Error);

has_fields!(File { name: String, contents: Vec<u8> });
has_traits!(File: Clone, Debug, Eq, PartialEq, Plain);

has_fields!(Position { line: u32, column: u32 });
has_traits!(Position: Clone, Copy, Debug, Eq, PartialEq, Plain);

const _: Tuning = Tuning::CARD;
const _: Tuning = Tuning::CPU;
has_traits!(Tuning:
    Clone, Copy, Debug, DeserializeOwned, Display, Eq, Into<String>, FromStr<Err = String>, Hash, PartialEq, Plain, Serialize,
    TryFrom<String>
);

const _: fn() -> Vec<Availability> = devices;

const _: fn(&str, &Options, Backend, &EmitOptions) -> Result<Bundle, Error> = kernels;
