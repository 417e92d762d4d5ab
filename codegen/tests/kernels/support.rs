use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use fusescope_codegen::{Availability, Backend, Error, Tuning, devices};
use fusescope_emit::{Emitted, emit};
use fusescope_interp::{Argument, Array, Inputs, encode_float};
use fusescope_ir::Program;
use fusescope_lower::document::Document;
use fusescope_manifest::BufferOrigin;
use fusescope_mapping::{HostStep, Joins, Style};
use fusescope_planner::{self as fusion, Plan, Settings, Target};
use fusescope_poly::{DEFAULT_BUDGET, Solver};
use fusescope_run::verify;
use fusescope_testing::{left_out, missing};

pub const WORKLOADS: [&str; 5] = ["gate", "softmax", "rms_norm", "blur", "matmul"];

/// One function, planned for a device.
pub struct Case {
    pub program: Program,
    pub settings: Settings,
    pub plan: Plan,
    pub params: Vec<(&'static str, i64)>,
    pub arrays: Vec<Option<Array>>,
    pub exact: bool,
    /// In place of those that the planner found to pay.
    pub joins: Option<Joins>,
}

impl Case {
    pub fn all(text: &str) -> Vec<Self> {
        let document = Document::read(text, false);
        assert!(!document.has_errors(), "{:?}\n{text}", document.diagnostics);
        let cases = document.functions.into_iter().map(|function| {
            let settings = Settings { target: Target::Gpu, ..Settings::default() };
            let plan = fusion::plan(&function.program, &settings);
            let (program, params, arrays) = (function.program, Vec::new(), Vec::new());
            Self { program, settings, plan, params, arrays, exact: false, joins: None }
        });
        cases.collect()
    }

    /// The text's last function.
    pub fn new(text: &str) -> Self {
        Self::all(text).pop().expect("there is a function")
    }

    /// A function of `tests/programs`.
    pub fn named(name: &str) -> Self {
        Self::new(&read(&format!("tests/programs/{name}.mlir")))
    }

    pub fn workload(name: &str, form: &str, [rows, columns, depth]: [i64; 3]) -> Self {
        let sizes = [
            ("rows", rows),
            ("columns", columns),
            ("depth", depth),
            ("inner_rows", rows - 2),
            ("inner_columns", columns - 2),
        ];
        let template = read(&format!("workloads/{name}.{form}.mlir"));
        Self::new(
            &sizes
                .iter()
                .fold(template, |text, (key, size)| text.replace(&format!("${{{key}}}"), &size.max(&0).to_string())),
        )
    }

    pub fn with(self, params: &[(&'static str, i64)]) -> Self {
        Self { params: params.to_vec(), ..self }
    }

    pub fn inputs(&self) -> Inputs {
        let params = self.params.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        Inputs::choose(&self.program, &params, self.arrays.clone(), 1).unwrap()
    }

    pub fn try_emit(&self, backend: Backend, shape: Tuning) -> Result<Emitted, Error> {
        let solver = Solver::new(DEFAULT_BUDGET);
        fusescope_emit::check(&self.program, &solver)?;
        let target = fusescope_mapping::Target { exact: self.exact, ..fusescope_mapping::Target::new(backend, shape) };
        let mut target = self.plan.fitted(target);
        target.joins = self.joins.unwrap_or(target.joins);
        let emitted = emit(&self.plan.fused, &target, None, &solver)?;
        assert_eq!(emitted.mapping.unconfirmed, [], "@{}", self.program.name);
        Ok(emitted)
    }

    pub fn emit(&self, backend: Backend, shape: Tuning) -> Emitted {
        self.try_emit(backend, shape).unwrap_or_else(|error| panic!("@{}: {error}", self.program.name))
    }

    /// How each kernel for a card spreads its work.
    pub fn shapes(&self) -> Vec<String> {
        let manifest = self.emit(Backend::Cuda, Tuning::CARD).manifest;
        manifest.general_kernels().iter().map(|kernel| kernel.shape.clone()).collect()
    }

    /// Those of its outermost launches.
    pub fn styles(&self, backend: Backend, shape: Tuning) -> Vec<Style> {
        let style = |step: &HostStep| if let HostStep::Launch(task, _) = step { Some(task.style) } else { None };
        self.emit(backend, shape).mapping.steps.iter().filter_map(style).collect()
    }

    /// With every join that applies, whether it pays or not.
    pub fn joined(self) -> Self {
        Self { joins: Some(Joins { attention: true, softmax: true, columns: true, siblings: true }), ..self }
    }

    /// The bytes of the temporaries of its kernels for a card.
    pub fn temporary_bytes(&self) -> i64 {
        let buffers = self.emit(Backend::Cuda, Tuning::CARD).manifest.buffers;
        let temporaries = buffers.iter().filter(|buffer| buffer.origin == BufferOrigin::Temporary);
        temporaries.map(|buffer| buffer.bytes.as_number().unwrap()).sum()
    }

    /// Changes elements of an argument, which it is given by their subscripts.
    pub fn with_values(mut self, argument: usize, change: impl Fn(&[usize], f64) -> f64) -> Self {
        let Argument::Array(old) = self.inputs().arguments.swap_remove(argument) else { panic!("it is no array") };
        let values = (0..old.len()).map(|at| encode_float(old.element, change(&old.subscripts(at), old.value(at))));
        self.arrays.resize(self.arrays.len().max(argument + 1), None);
        self.arrays[argument] = Some(Array::from_bits(old.element, old.shape.clone(), values));
        self
    }

    pub fn passes_on(&self, backend: Backend, shape: Tuning) {
        let bundle = self.emit(backend, shape);
        let outcome = verify(&self.program, &bundle, &self.inputs()).map(|verdict| verdict.mismatch);
        assert!(
            outcome == Ok(None),
            "@{} on {backend} with {shape}: {outcome:?}\n{}",
            self.program.name,
            bundle.source()
        );
    }

    /// Leaves out a card's shape on OpenCL, which takes a processor long to compile.
    pub fn passes_on_each_backend(&self) {
        let setups = setups().filter(|setup| *setup != (Backend::OpenCl, Tuning::CARD));
        setups.for_each(|(backend, shape)| self.passes_on(backend, shape));
    }

    pub fn passes_everywhere(&self) {
        setups().for_each(|(backend, shape)| self.passes_on(backend, shape));
    }
}

pub fn has_device(backend: Backend) -> bool {
    static FOUND: LazyLock<Vec<Availability>> = LazyLock::new(devices);
    let Availability { advice, unusable, .. } = FOUND.iter().find(|found| found.target == backend).unwrap();
    let lacks_card = backend == Backend::Cuda && unusable.is_empty();
    advice.as_ref().inspect(|advice| if lacks_card { left_out(advice) } else { missing(advice) }).is_none()
}

/// Each backend that has a device here, with the shapes to try on it.
pub fn setups() -> impl Iterator<Item = (Backend, Tuning)> {
    let all = [
        (Backend::OpenCl, Tuning::CPU),
        (Backend::OpenCl, Tuning::CARD),
        (Backend::Wgsl, Tuning::CARD),
        (Backend::Cuda, Tuning::CARD),
    ];
    all.into_iter().filter(|(backend, _)| has_device(*backend))
}

pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

pub fn read(relative: &str) -> String {
    std::fs::read_to_string(path(relative)).unwrap()
}

/// For a processor with registers of 64 bytes.
pub fn wide_cpu() -> Tuning {
    fusescope_mapping::Target::of_processor(64).shape
}
