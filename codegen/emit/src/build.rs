//! Lowers the mapper's steps to kernels, and describes them.

use std::collections::{BTreeMap, BTreeSet};

use fusescope_cost::estimate::Sizes;
use fusescope_cost::tile_forms;
use fusescope_ir::{
    Access, BufferId, BufferKind, Index, Node, ParameterKind, Program, VariableKind, accesses, for_each_statement,
    outer_buffers,
};
use fusescope_kernel as kernel;
use fusescope_kernel::{Error, Global, Lowered, Space, lower, lower_variant};
use fusescope_manifest::{
    Binding, BufferOrigin, Buffers, FORMAT, Formula, Kernel, Manifest, Namer, Output, ScalarArgument, Step, Symbol,
    Symbols, comment,
};
use fusescope_mapping::{HostStep, Mapping, Target, Task, WARP};
use fusescope_transform::{Rewriter, bound};

use crate::{Constant, TunedFor, print};

pub struct Built {
    pub manifest: Manifest,
    pub kernels: Vec<kernel::Kernel>,
    /// In place of those, for Triton.
    pub tile_kernels: Vec<fusescope_triton::Kernel>,
    pub constants: Vec<Constant>,
    pub elided: BTreeMap<String, String>,
    /// Knows every name of the manifest.
    pub namer: Namer,
}

/// `fused` is the program that was mapped.
pub fn build(
    fused: &Program,
    mapping: &Mapping,
    target: &Target,
    stem: &str,
    tuning: TunedFor,
) -> Result<Built, Error> {
    let (Mapping { rewriter, steps }, program) = (mapping, &mapping.rewriter.program);
    let titles = titles(fused);
    let mut builder = Builder {
        rewriter,
        target,
        stem,
        tuning,
        titles: &titles,
        returned: program.results.iter().map(|result| result.buffer).collect(),
        symbols: Symbols::default(),
        buffers: Buffers::default(),
        kernels: Vec::new(),
        variants: Vec::new(),
        tile_kernels: Vec::new(),
        constants: Vec::new(),
        elided: BTreeMap::new(),
    };
    if target.has_tile_form() {
        builder.symbols.namer = Namer::for_python();
        builder.symbols.namer.fresh(stem);
    }
    builder.symbols.namer.fresh(&format!("{stem}_launch"));
    builder.declare_arguments();
    let mut steps = builder.outermost(steps)?;
    let mut results = Vec::new();
    for result in &program.results {
        let buffer = builder.buffer(result.buffer, &mut steps)?;
        results.push(Output { buffer, shape: result.shape.iter().map(|extent| builder.formula(extent)).collect() });
    }
    let Builder { symbols, buffers, kernels, variants, tile_kernels, constants, elided, .. } = builder;
    let (mut described, kernels): (Vec<_>, Vec<_>) = kernels.into_iter().chain(variants).unzip();
    let (more, tile_kernels): (Vec<_>, _) = tile_kernels.into_iter().unzip();
    described.extend(more);
    let manifest = Manifest {
        format: FORMAT,
        function: program.name.clone(),
        target: target.backend,
        source: format!("{stem}.{}", target.backend.extension()),
        exact: rewriter.exact,
        shape: target.shape,
        features: kernels.iter().flat_map(print::features).collect::<BTreeSet<_>>().into_iter().collect(),
        scalars: symbols.scalars,
        buffers: buffers.entries,
        results,
        kernels: described,
        steps,
    };
    Ok(Built { manifest, kernels, tile_kernels, constants, elided, namer: symbols.namer })
}

/// Names the code of a kernel as the report does. The mapper numbers statements afresh, so they are found by place.
fn titles(fused: &Program) -> impl Fn(&[Node]) -> Option<String> {
    let (terms, mut ids) = (fused.titles(), BTreeMap::<_, Vec<_>>::new());
    let place = |access: &Access| (access.at.line, access.at.column);
    for_each_statement(&fused.body, &mut |statement| {
        statement.accesses.iter().for_each(|access| ids.entry(place(access)).or_default().push(statement.id));
    });
    move |block| {
        let own: Vec<_> = accesses(block).into_iter().filter_map(|it| ids.get(&place(it))).flatten().copied().collect();
        terms(&own).map(|terms| format!(" Mostly {}.", comment(&terms.to_string().replace('×', "x"))))
    }
}

struct Builder<'a> {
    rewriter: &'a Rewriter,
    target: &'a Target,
    stem: &'a str,
    tuning: TunedFor<'a>,
    titles: &'a dyn Fn(&[Node]) -> Option<String>,
    returned: BTreeSet<BufferId>,
    symbols: Symbols,
    buffers: Buffers,
    kernels: Vec<(Kernel, kernel::Kernel)>,
    variants: Vec<(Kernel, kernel::Kernel)>,
    tile_kernels: Vec<(Kernel, fusescope_triton::Kernel)>,
    constants: Vec<Constant>,
    elided: BTreeMap<String, String>,
}

impl<'a> Builder<'a> {
    fn program(&self) -> &'a Program {
        &self.rewriter.program
    }

    fn formula(&mut self, index: &Index) -> Formula {
        self.symbols.formula(self.program(), index)
    }

    fn declare_arguments(&mut self) {
        let program = self.program();
        for (argument, parameter) in program.parameters.iter().enumerate() {
            match parameter.kind {
                ParameterKind::Scalar(_) => drop(self.symbols.name(program, Symbol::Parameter(argument))),
                ParameterKind::Buffer(buffer) => {
                    let origin = BufferOrigin::Argument { argument, memref: program.buffers[buffer].live_out };
                    self.buffers.add(program, &mut self.symbols, buffer, origin, None);
                }
                ParameterKind::Other => {}
            }
        }
    }

    /// Each buffer is made just before the outermost step that first uses it, and is idle after the last.
    fn outermost(&mut self, steps: &[HostStep]) -> Result<Vec<Step>, Error> {
        let uses: Vec<_> = steps.iter().map(used).collect();
        let all = uses.iter().enumerate().flat_map(|(position, all)| all.iter().map(move |buffer| (*buffer, position)));
        let last_use: BTreeMap<_, _> = all.collect();
        let mut built = Vec::new();
        for (position, (step, uses)) in steps.iter().zip(&uses).enumerate() {
            let mut own = Vec::new();
            self.step(step, &mut built, &mut own)?;
            built.extend(own);
            let finished = uses
                .iter()
                .filter(|it| last_use[it] == position && !self.returned.contains(it) && self.has_fixed_size(**it));
            finished.copied().collect::<Vec<_>>().into_iter().for_each(|buffer| self.buffers.release(buffer));
        }
        Ok(built)
    }

    /// Whether the function's arguments alone decide the buffer's size, and no scalar that a step sets.
    fn has_fixed_size(&self, buffer: BufferId) -> bool {
        let mut is_set = |var| matches!(self.program().variables[var].kind, VariableKind::Defined | VariableKind::Loop);
        !self.rewriter.buffer(buffer).shape.iter().any(|extent| extent.any_var(&mut is_set))
    }

    /// `before` takes the steps that can run once, ahead of any loop around this one.
    fn step(&mut self, step: &HostStep, before: &mut Vec<Step>, here: &mut Vec<Step>) -> Result<(), Error> {
        let mut block = |this: &mut Self, steps: &[HostStep]| {
            let mut inner = Vec::new();
            steps.iter().try_for_each(|step| this.step(step, before, &mut inner)).map(|()| inner)
        };
        let step = match step {
            HostStep::Allocate(buffer) if self.has_fixed_size(*buffer) => return Ok(()),
            HostStep::Allocate(buffer) => return self.buffer(*buffer, here).map(drop),
            HostStep::Launch(task, _) => return self.launch(task, before, here),
            HostStep::Loop(axis, steps) => {
                let scalar = self.symbols.name(self.program(), Symbol::Variable(axis.var));
                Step::Loop { scalar, count: self.formula(&axis.count), steps: block(self, steps)? }
            }
            HostStep::If(condition, then, otherwise) => Step::If {
                test: self.formula(&bound::margin(condition)),
                then: block(self, then)?,
                otherwise: block(self, otherwise)?,
            },
            HostStep::Read(define) => {
                let scalar = self.symbols.name(self.program(), Symbol::Variable(define.symbol));
                let buffer = self.buffer(define.from, before)?;
                self.buffers.get(define.from).into_iter().for_each(|entry| entry.read = true);
                Step::Read { scalar, buffer }
            }
        };
        here.push(step);
        Ok(())
    }

    /// The buffer's name. If it is new, any step that makes it goes to `steps`.
    fn buffer(&mut self, id: BufferId, steps: &mut Vec<Step>) -> Result<String, Error> {
        if let Some(entry) = self.buffers.get(id) {
            return Ok(entry.name.clone());
        }
        let (program, source) = (self.program(), self.rewriter.buffer(id));
        if let BufferKind::Initialized(contents) = &source.kind {
            let file = format!("{}_constant{}.bin", self.stem, self.constants.len() + self.elided.len());
            if let Some(name) = source.elided() {
                self.elided.insert(file.clone(), name.to_owned());
            } else {
                let (name, contents) = (source.name.clone(), contents.clone());
                self.constants.push(Constant { file: file.clone(), name, at: source.at, contents });
            }
            return Ok(self
                .buffers
                .add(program, &mut self.symbols, id, BufferOrigin::Constant { file }, None)
                .name
                .clone());
        }
        let is_result = self.returned.contains(&id);
        if is_result || !self.has_fixed_size(id) || !self.buffers.reuse(program, &mut self.symbols, id) {
            let origin = if is_result { BufferOrigin::Result } else { BufferOrigin::Temporary };
            steps.push(Step::Allocate {
                buffer: self.buffers.add(program, &mut self.symbols, id, origin, None).name.clone(),
            });
        }
        self.buffer(id, steps)
    }

    fn launch(&mut self, task: &Task, before: &mut Vec<Step>, here: &mut Vec<Step>) -> Result<(), Error> {
        let name =
            self.symbols.namer.fresh(&format!("{}_kernel{}", self.stem, self.kernels.len() + self.tile_kernels.len()));
        let title = (self.titles)(&task.band.body);
        if task.form.is_some() {
            return self.launch_tiles(task, [name, title.unwrap_or_default()], before, here);
        }
        let mut general = lower(self.rewriter, self.target, task, name.clone(), &mut self.symbols)?;
        general.kernel.summary.extend(title);
        let has_sizes = !general.symbols.is_empty();
        let otherwise = self.declare(general, (task, None), before)?;
        let variant = has_sizes.then(|| self.symbols.namer.fresh(&format!("{name}_variant")));
        match variant.and_then(|name| lower_variant(self.rewriter, self.target, task, name, &mut self.symbols)) {
            Some(variant) => {
                let test = Formula::least(variant.tests.clone());
                here.push(Step::If { test, then: self.declare(variant, (task, Some(name)), before)?, otherwise });
            }
            None => here.extend(otherwise),
        }
        Ok(())
    }

    fn bind(&mut self, global: Global, before: &mut Vec<Step>) -> Result<Binding, Error> {
        let name = self.buffer(global.buffer, before)?;
        if let Some(entry) = self.buffers.get(global.buffer) {
            (entry.read, entry.written) = (entry.read || global.read, entry.written || global.written);
        }
        Ok(Binding { name, written: global.written })
    }

    /// The manifest describes a Triton kernel at its first configuration.
    fn launch_tiles(
        &mut self,
        task: &Task,
        [name, title]: [String; 2],
        before: &mut Vec<Step>,
        here: &mut Vec<Step>,
    ) -> Result<(), Error> {
        let (rewriter, TunedFor { hardware, sizes }) = (self.rewriter, self.tuning);
        let configurations = tile_forms::configurations(rewriter, self.target, task, hardware, &Sizes::new(sizes));
        let fusescope_triton::Lowered { mut kernel, globals, symbols, index_bits } =
            fusescope_triton::lower(rewriter, self.target, task, configurations, &mut self.symbols)?;
        for &scratch in task.form.iter().flat_map(|form| &form.scratch) {
            self.step(&HostStep::Allocate(scratch), before, here)?;
        }
        let (first, lines) = (&kernel.configurations[0], kernel::lines(task));
        let blocks = |(count, dimension): &(Formula, Option<usize>)| {
            count.clone().ceil_div(dimension.map_or(1, |it| first.sizes[it]))
        };
        here.push(Step::Launch { kernel: name.clone(), groups: Formula::product(kernel.grid.iter().map(blocks)) });
        let scalar = |symbol| ScalarArgument { name: self.symbols.name(&rewriter.program, symbol), bytes: 8 };
        let described = Kernel {
            name: name.clone(),
            shape: task.style.name().to_owned(),
            threads: (first.warps * WARP) as u32,
            shared_bytes: first.shared_bytes as u64,
            index_bits,
            scalars: symbols.into_iter().map(scalar).collect(),
            buffers: globals.into_iter().map(|global| self.bind(global, before)).collect::<Result<_, _>>()?,
            variant_of: None,
            lines,
        };
        (kernel.name, kernel.summary) = (name, kernel::summary(task, &described.lines) + &title);
        self.tile_kernels.push((described, kernel));
        Ok(())
    }

    /// Adds a kernel to the manifest, and gives the steps that make its scratch and launch it.
    fn declare(
        &mut self,
        Lowered { kernel, groups, globals, symbols, lines, .. }: Lowered,
        (task, variant_of): (&Task, Option<String>),
        before: &mut Vec<Step>,
    ) -> Result<Vec<Step>, Error> {
        let mut here = Vec::new();
        let (program, mut buffers) = (self.program(), Vec::new());
        for global in globals {
            if let Some(copies) = global.copies {
                let slots = Formula::product([groups.clone(), copies.into()]);
                let entry =
                    self.buffers.add(program, &mut self.symbols, global.buffer, BufferOrigin::Temporary, Some(slots));
                here.push(Step::Allocate { buffer: entry.name.clone() });
            }
            buffers.push(self.bind(global, before)?);
        }
        let scalars = symbols.iter().zip(&kernel.parameters).map(|(symbol, slot)| ScalarArgument {
            name: self.symbols.name(program, *symbol),
            bytes: kernel.resolve(kernel.variables[*slot].ty.scalar).bytes(),
        });
        let shared = kernel.arrays.iter().map(|(_, array)| match array.space {
            Space::Shared(length) => length as u64 * array.bytes as u64,
            _ => 0,
        });
        here.push(Step::Launch { kernel: kernel.name.clone(), groups });
        let list = if variant_of.is_some() { &mut self.variants } else { &mut self.kernels };
        let described = Kernel {
            name: kernel.name.clone(),
            shape: task.style.name().to_owned(),
            lines,
            threads: kernel.threads as u32,
            shared_bytes: shared.sum(),
            index_bits: 8 * kernel.index.bytes() as u32,
            buffers,
            scalars: scalars.collect(),
            variant_of,
        };
        list.push((described, kernel));
        Ok(here)
    }
}

/// The buffers that a step touches, apart from those private to its kernels.
fn used(step: &HostStep) -> BTreeSet<BufferId> {
    match step {
        HostStep::Allocate(_) => BTreeSet::new(),
        HostStep::Launch(task, _) => outer_buffers(&task.band.body),
        HostStep::Loop(_, steps) => steps.iter().flat_map(used).collect(),
        HostStep::If(_, then, otherwise) => then.iter().chain(otherwise).flat_map(used).collect(),
        HostStep::Read(define) => BTreeSet::from([define.from]),
    }
}
