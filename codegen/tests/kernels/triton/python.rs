//! Hands Triton modules to Python, many at once, since PyTorch takes seconds to start.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use fusescope_codegen::{Backend, Tuning};
use fusescope_interp::{self as interp, Argument, Array};
use fusescope_ir::ParameterKind;
use fusescope_run::judge;
use fusescope_testing::run_tool;
use serde::Deserialize;
use tempfile::TempDir;

use crate::support::{Case, path};

pub fn source(case: &Case) -> String {
    case.emit(Backend::Triton, Tuning::CARD).source().into_owned()
}

/// A folder with the files of each case.
pub fn folders(cases: &[Case]) -> (TempDir, Vec<PathBuf>) {
    let root = tempfile::tempdir().unwrap();
    let folder = |(number, case): (usize, &Case)| {
        let folder = root.path().join(number.to_string());
        fs::create_dir_all(folder.join("inputs")).unwrap();
        let files: Vec<_> = case.emit(Backend::Triton, Tuning::CARD).all_files().map(Result::unwrap).collect();
        files.iter().for_each(|file| fs::write(folder.join(&file.name), &file.contents).unwrap());
        folder
    };
    let all = cases.iter().enumerate().map(folder).collect();
    (root, all)
}

/// What Python prints. `None` if it is missing.
pub fn python(is_interpreted: bool, arguments: &[&str], folders: &[PathBuf]) -> Option<String> {
    let (mut command, cache) = (Command::new(path("../.torch/bin/python")), tempfile::tempdir().unwrap());
    command
        .current_dir(path("../scripts"))
        .arg("-B")
        .args(arguments)
        .args(folders)
        .env("TRITON_CACHE_DIR", cache.path());
    let output = run_tool(command.env("TRITON_INTERPRET", if is_interpreted { "1" } else { "0" }))?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(String::from_utf8(output.stdout).unwrap())
}

/// How the header of an `.npy` file ends, from the size of an element on.
fn layout(array: &Array) -> String {
    let extents: Vec<_> = array.shape.iter().map(usize::to_string).collect();
    let (bytes, comma) = (array.element.bytes(), if extents.len() == 1 { "," } else { "" });
    format!("{bytes}', 'fortran_order': False, 'shape': ({}{comma}), }}", extents.join(", "))
}

fn write(path: &Path, array: &Array) {
    let header = format!("{{'descr': '<i{}\n", layout(array));
    let parts = [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &array.bytes];
    fs::write(path, parts.concat()).unwrap();
}

/// Replaces the elements of an array with those of a file of the same shape.
fn read(path: &Path, array: &mut Array) -> Result<(), String> {
    let bytes = fs::read(path).map_err(|error| format!("{}: {error}", path.display()))?;
    if !String::from_utf8_lossy(&bytes[..128]).contains(&layout(array)) {
        return Err(format!("the header of {} lacks {}", path.display(), layout(array)));
    }
    array.bytes = bytes[bytes.len() - array.bytes.len()..].to_vec();
    Ok(())
}

fn outcome(case: &Case, folder: &Path) -> Result<(), String> {
    fs::read_to_string(folder.join("error.txt")).map_or(Ok(()), Err)?;
    let inputs = case.inputs();
    let mut outputs = interp::run(&case.program, &inputs).unwrap();
    for (position, array) in outputs.arguments.iter_mut().enumerate() {
        array.iter_mut().try_for_each(|array| read(&folder.join(format!("outputs/arg{position}.npy")), array))?;
    }
    for (position, array) in outputs.results.iter_mut().enumerate() {
        read(&folder.join(format!("outputs/result{position}.npy")), array)?;
    }
    judge(&case.program, &inputs, &outputs).unwrap().mismatch.map_or(Ok(()), Err)
}

/// Holds what Triton's interpreter computes against ours.
pub fn all_pass(cases: impl IntoIterator<Item = Case>) {
    let cases: Vec<_> = cases.into_iter().collect();
    let (_root, folders) = folders(&cases);
    for (case, folder) in cases.iter().zip(&folders) {
        for (position, (parameter, argument)) in case.program.parameters.iter().zip(case.inputs().arguments).enumerate()
        {
            let array = match (parameter.kind, argument) {
                (_, Argument::Array(array)) => array,
                (ParameterKind::Scalar(ty), Argument::Scalar(bits)) => Array::from_bits(ty, vec![], [bits].into_iter()),
                _ => continue,
            };
            write(&folder.join(format!("inputs/arg{position}.npy")), &array);
        }
    }
    let Some(_) = python(true, &["-m", "on_card.modules"], &folders) else { return };
    let outcomes = cases.iter().zip(&folders).map(|(case, folder)| outcome(case, folder).err());
    let failures: Vec<_> = outcomes.enumerate().filter_map(|(number, why)| Some((number, why?))).collect();
    if let Some((first, _)) = failures.first() {
        let told: String = failures.iter().map(|(number, why)| format!("case {number}: {why}\n")).collect();
        panic!("{told}\n{}", source(&cases[*first]));
    }
}

/// One configuration of one kernel.
#[derive(Debug, Deserialize)]
pub struct Compiled {
    /// The position of its case.
    pub folder: String,
    pub fits: bool,
    pub spilled_bytes: u64,
    pub matrix_instructions: Vec<String>,
}

/// `which` configurations are `first` or `all`.
pub fn compiled(cases: &[Case], target: &str, which: &str) -> Option<Vec<Compiled>> {
    let (_root, folders) = folders(cases);
    let lines = python(false, &["-m", "on_card.ahead_of_time", target, which], &folders)?;
    Some(lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
}
