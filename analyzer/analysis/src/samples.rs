//! The programs of `samples/`, embedded so that an installed binary needs no checkout.

/// A small program that teaches one thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    /// Its file's name, without `.mlir`.
    pub name: &'static str,
    pub title: &'static str,
    pub summary: &'static str,
    pub source: &'static str,
}

macro_rules! samples {
    ($($name:literal, $title:literal, $summary:literal;)*) => {
        &[$(Sample {
            name: $name,
            title: $title,
            summary: $summary,
            source: include_str!(concat!("../../../samples/", $name, ".mlir")),
        }),*]
    };
}

/// Every sample, the simplest first.
pub const ALL: &[Sample] = samples! {
    "pointwise", "Pointwise chain", "Three passes become one, and the temporaries become scalars";
    "blur", "Blur", "Two stencil stages fuse, with a rolling window between them";
    "needs_shift", "Needs a shift", "A pair that fuses only when one loop runs an iteration behind";
    "must_not_fuse", "Must not fuse", "A sum has to be complete before the second loop reads it";
    "softmax", "Softmax", "Reductions fuse row by row, but not element by element";
    "matmul_bias_relu", "Matmul, bias and ReLU", "Elementwise work joins a matrix product's loops";
    "unsharp", "Unsharp mask", "A stencil chain whose last stage reads the image again";
    "harris", "Harris corners", "Nine nests that fan out and join again";
    "jacobi", "Jacobi", "Fusion inside a time loop that stays sequential";
    "symbolic_sizes", "Symbolic sizes", "One fused program that is right for every size";
    "layer_norm", "Layer norm", "Two reductions in linalg on tensors become one pass over each row";
    "attention", "Attention", "Two matrix products around a softmax, in linalg on tensors";
};

pub fn find(name: &str) -> Option<&'static Sample> {
    ALL.iter().find(|sample| sample.name == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_program_in_the_folder_is_embedded() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples");
        let names = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        assert_eq!(names.filter(|name| name.strip_suffix(".mlir").is_some_and(|name| find(name).is_none())).count(), 0);
    }
}
