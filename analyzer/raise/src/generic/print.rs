//! Nests as `linalg.generic`, and single elements of tensors.

use fusescope_ir::{BufferId, Index, Loop, Node, Op, VarId, accesses, for_each_statement};
use fusescope_mlir::printer::{inputs, list};
use fusescope_mlir::{Container, Shaped, Type};

use super::operand::{Operand, Range};
use super::shape::{Generic, perfect_loops};
use crate::statements::Position;
use crate::writer::{TOP, Typed};
use crate::{Raised, Raiser, indices};

fn tensor_type(shape: &[Index], element: &Type) -> Type {
    Shaped::new(Container::Tensor, shape.iter().map(Index::as_constant).collect(), element.clone()).into()
}

/// `%a, %b : types`
fn with_types(values: &[Typed]) -> String {
    format!("{} : {}", list(values.iter().map(|it| &it.name)), list(values.iter().map(|it| &it.ty)))
}

impl Raiser<'_> {
    pub(crate) fn generic(&mut self, outer: &Loop) -> Raised {
        let (loops, body) = perfect_loops(outer);
        let mut generic =
            Generic::new(self.program, loops, body).filter(|_| self.out.level() == TOP).ok_or_else(|| {
                format!("the nest on line {} can neither keep its text nor be a `linalg.generic`", outer.at.line)
            })?;
        generic.inputs.retain(|input| !self.origins.wrappers.tables.contains_key(&input.buffer));
        let results = match self.without_body(&generic)? {
            Some(result) => vec![result],
            None => self.with_body(&generic)?,
        };
        for (output, mut result) in generic.outputs.iter().zip(results) {
            if output.reshaped.is_some() {
                result = self.in_shape(result, &self.program.buffers[output.buffer].shape);
            }
            self.hold(output.buffer, result);
        }
        Ok(())
    }

    /// The result of a nest that only fills a tensor, or copies one.
    fn without_body(&mut self, generic: &Generic) -> Raised<Option<Typed>> {
        let ([Node::Statement(statement)], [output]) = (generic.body, &generic.outputs[..]) else { return Ok(None) };
        match (&statement.body[..], &generic.inputs[..]) {
            _ if !generic.is_one_to_one(output) => Ok(None),
            ([first, _], []) if let Op::Constant(bits) = first.op => {
                let (value, Typed { name, ty }) = (self.constant(bits, first.ty)?, self.destination(generic, output)?);
                let fill = format!("linalg.fill ins({value} : {}) outs({name} : {ty}) -> {ty}", first.ty);
                Ok(Some(Typed { name: self.out.define_at(TOP, "%filled", &fill), ty }))
            }
            ([_, _], [input]) if input.map == output.map => self.view(input).map(Some),
            _ => Ok(None),
        }
    }

    fn with_body(&mut self, generic: &Generic) -> Raised<Vec<Typed>> {
        let ins = generic.inputs.iter().map(|input| self.view(input)).collect::<Raised<Vec<_>>>()?;
        let outs =
            generic.outputs.iter().map(|output| self.destination(generic, output)).collect::<Raised<Vec<_>>>()?;
        // A loop that no operand has is of one iteration, and needs no dimension.
        let dims: Vec<VarId> = generic.loops.iter().map(|it| it.var).filter(|var| generic.gives_size(*var)).collect();
        let name = |var| dims.iter().position(|dim| *dim == var).map_or("0".to_owned(), |at| format!("d{at}"));
        let map = |operand: &Operand| {
            format!("affine_map<{} -> ({})>", inputs(dims.len(), 0), list(operand.map.iter().map(|it| it.text(&name))))
        };
        let reduced = generic.reduced();
        let kinds = list(dims.iter().map(|dim| if reduced.contains(dim) { "\"reduction\"" } else { "\"parallel\"" }));
        let traits = format!("{{indexing_maps = [{}], iterator_types = [{kinds}]}}", list(generic.operands().map(map)));
        let region = self.payload(generic, &dims, ins.iter().chain(&outs).map(|it| it.ty.element()).collect())?;
        let ins = if ins.is_empty() { String::new() } else { format!(" ins({})", with_types(&ins)) };
        let result = |(output, old): (&Operand, &Typed)| Typed {
            name: self.out.fresh(TOP, &self.program.buffers[output.buffer].name),
            ty: old.ty.clone(),
        };
        let results: Vec<Typed> = generic.outputs.iter().zip(&outs).map(result).collect();
        let (names, types) = (list(results.iter().map(|it| &it.name)), list(results.iter().map(|it| &it.ty)));
        let types = if results.len() > 1 { format!("({types})") } else { types };
        let (outs, place) = (with_types(&outs), self.location(generic.loops[0].at));
        self.out.line(&format!("{names} = linalg.generic {traits}{ins} outs({outs}) {region} -> {types}{place}"));
        Ok(results)
    }

    fn payload(&mut self, generic: &Generic, dims: &[VarId], types: Vec<&Type>) -> Raised<String> {
        self.out.open();
        let level = self.out.level();
        let stems = generic.inputs.iter().map(|_| "%in").chain(generic.outputs.iter().map(|_| "%out"));
        let arguments: Vec<Typed> = stems
            .zip(&types)
            .map(|(stem, ty)| Typed { name: self.out.fresh(level, stem), ty: (*ty).clone() })
            .collect();
        self.out.label(&format!("^bb0({}):", list(arguments.iter().map(|it| format!("{}: {}", it.name, it.ty)))));
        for (operand, argument) in generic.operands().zip(arguments) {
            let signless = self.retyped(level, argument, &self.program.buffers[operand.buffer].element.into());
            self.elements.insert((operand.buffer, operand.subscripts.clone()), signless);
        }
        for var in generic.loops.iter().map(|it| it.var).filter(|var| is_computed_with(generic, *var)) {
            let name = match dims.iter().position(|dim| *dim == var) {
                Some(dim) => self.out.define(&format!("linalg.index {dim} : index")),
                None => self.index(&Index::default())?,
            };
            self.variables.insert(var, indices::Operand::plain(name, level));
        }
        self.block(generic.body)?;
        let yielded = generic.outputs.iter().zip(&types[generic.inputs.len()..]).map(|(output, ty)| {
            let name = self.elements[&(output.buffer, output.subscripts.clone())].clone();
            let signless = Typed { name, ty: self.program.buffers[output.buffer].element.into() };
            Typed { name: self.retyped(level, signless, ty), ty: (*ty).clone() }
        });
        let yielded = with_types(&yielded.collect::<Vec<_>>());
        self.out.line(&format!("linalg.yield {yielded}"));
        self.elements.clear();
        Ok(self.out.region())
    }

    /// What an output starts as: its old contents, if anything can see them.
    fn destination(&mut self, generic: &Generic, output: &Operand) -> Raised<Typed> {
        let first = accesses(generic.body).into_iter().find(|access| access.buffer == output.buffer);
        if first.is_some_and(|access| !access.is_write()) || !generic.is_one_to_one(output) {
            return self.view(output);
        }
        let buffer = &self.program.buffers[output.buffer];
        let shape = output.reshaped.as_ref().unwrap_or(&buffer.shape);
        self.empty_like(shape, &tensor_type(shape, &buffer.element.into()))
    }

    /// A buffer's contents, in a type that has each of its constant extents.
    fn contents(&mut self, buffer: BufferId) -> Raised<Typed> {
        let entry = &self.program.buffers[buffer];
        if self.is_blank(buffer) {
            return self.empty_like(&entry.shape, &tensor_type(&entry.shape, &entry.element.into()));
        }
        let held = self.tensor(buffer)?.ok_or_else(|| format!("{} would need a buffer", entry.name))?;
        let ty = tensor_type(&entry.shape, held.ty.element());
        Ok(Typed { name: self.retyped(self.out.level(), held, &ty), ty })
    }

    fn view(&mut self, operand: &Operand) -> Raised<Typed> {
        let mut tensor = self.contents(operand.buffer)?;
        if let Some(shape) = &operand.reshaped {
            tensor = self.in_shape(tensor, shape);
        }
        let Some(ranges) = &operand.slice else { return Ok(tensor) };
        let mut entries = |entry: fn(&Range) -> &Index| {
            let spelled =
                |index: &Index| index.as_constant().map_or_else(|| self.index(index), |it| Ok(it.to_string()));
            ranges.iter().map(entry).map(spelled).collect::<Raised<Vec<_>>>().map(list)
        };
        let (offsets, sizes) = (entries(|range| &range.offset)?, entries(|range| &range.size)?);
        let ty = tensor_type(&ranges.iter().map(|range| range.size.clone()).collect::<Vec<_>>(), tensor.ty.element());
        let (Typed { name, ty: whole }, strides) = (tensor, list(ranges.iter().map(|range| range.stride)));
        let slice = format!("tensor.extract_slice {name}[{offsets}] [{sizes}] [{strides}] : {whole} to {ty}");
        Ok(Typed { name: self.out.define_at(TOP, "%slice", &slice), ty })
    }

    /// The same elements under another constant shape, by way of one dimension. Neither has rank 0.
    fn in_shape(&mut self, mut tensor: Typed, shape: &[Index]) -> Typed {
        let (rank, element) = (tensor.ty.shape().unwrap_or_default().len(), tensor.ty.element().clone());
        let extents: Vec<i64> = shape.iter().filter_map(Index::as_constant).collect();
        if rank > 1 {
            let ty = tensor_type(&[extents.iter().product::<i64>().into()], &element);
            let collapse =
                format!("tensor.collapse_shape {} [[{}]] : {} into {ty}", tensor.name, list(0..rank), tensor.ty);
            tensor = Typed { name: self.out.define_at(TOP, "%flat", &collapse), ty };
        }
        if shape.len() > 1 {
            let (ty, group, sizes) = (tensor_type(shape, &element), list(0..shape.len()), list(&extents));
            let expand = format!(
                "tensor.expand_shape {} [[{group}]] output_shape [{sizes}] : {} into {ty}",
                tensor.name, tensor.ty
            );
            tensor = Typed { name: self.out.define_at(TOP, "%shaped", &expand), ty };
        }
        tensor
    }

    /// The value that stands for an element in the body of the `linalg.generic` that is being written.
    fn operand_element(&mut self, buffer: BufferId, positions: &[Position]) -> Option<&mut String> {
        self.elements.get_mut(&(buffer, Position::all_affine(positions)?))
    }

    pub(crate) fn extract(&mut self, buffer: BufferId, positions: &[Position]) -> Raised<String> {
        if let Some(name) = self.operand_element(buffer, positions) {
            return Ok(name.clone());
        }
        let (tensor, subscripts) = (self.contents(buffer)?, self.subscript_values(positions)?);
        let name = self.out.define(&format!("tensor.extract {}[{subscripts}] : {}", tensor.name, tensor.ty));
        let element = Typed { name, ty: tensor.ty.element().clone() };
        Ok(self.retyped(self.out.level(), element, &self.program.buffers[buffer].element.into()))
    }

    pub(crate) fn insert(&mut self, buffer: BufferId, positions: &[Position], value: &str) -> Raised {
        if let Some(name) = self.operand_element(buffer, positions) {
            value.clone_into(name);
            return Ok(());
        }
        let entry = &self.program.buffers[buffer];
        if self.out.level() != TOP {
            return Err(format!("{} would need a buffer", entry.name));
        }
        let (Typed { name, ty }, subscripts) = (self.contents(buffer)?, self.subscript_values(positions)?);
        let value = self.retyped(TOP, Typed { name: value.to_owned(), ty: entry.element.into() }, ty.element());
        let name = self.out.define(&format!("tensor.insert {value} into {name}[{subscripts}] : {ty}"));
        self.hold(buffer, Typed { name, ty });
        Ok(())
    }
}

/// Whether the body needs the value of a loop's variable.
fn is_computed_with(generic: &Generic, var: VarId) -> bool {
    let subscripts = generic.extracted.iter().flat_map(|access| &access.subscripts);
    let mut is_needed = subscripts.filter_map(|it| it.as_affine()).any(|index| index.uses(var));
    for_each_statement(generic.body, &mut |statement| is_needed |= statement.indices.iter().any(|it| it.uses(var)));
    is_needed
}
