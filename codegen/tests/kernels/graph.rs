//! Writes tensor programs from Einstein's notation.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::support::Case;

/// A size that the arguments give.
pub const SYMBOL: i64 = -1;

#[derive(Clone)]
pub struct Tensor {
    name: String,
    /// One letter for each dimension.
    axes: &'static str,
    element: &'static str,
}

pub struct Graph {
    sizes: BTreeMap<char, i64>,
    /// That of the tensors that follow.
    pub element: &'static str,
    arguments: Vec<Tensor>,
    body: String,
}

impl Graph {
    pub fn new<const N: usize>(axes: &str, sizes: [i64; N]) -> Self {
        Self { sizes: axes.chars().zip(sizes).collect(), element: "f32", arguments: Vec::new(), body: String::new() }
    }

    fn ty(&self, tensor: &Tensor) -> String {
        let extent =
            |axis| if self.sizes[&axis] == SYMBOL { "?x".to_owned() } else { format!("{}x", self.sizes[&axis]) };
        format!("tensor<{}{}>", tensor.axes.chars().map(extent).collect::<String>(), tensor.element)
    }

    pub fn argument(&mut self, name: &str, axes: &'static str) -> Tensor {
        let tensor = Tensor { name: format!("%{name}"), axes, element: self.element };
        for (dimension, axis) in axes.chars().enumerate() {
            if !self.arguments.iter().any(|other| other.axes.contains(axis)) {
                let ty = self.ty(&tensor);
                writeln!(self.body, "%at_{axis} = arith.constant {dimension} : index").unwrap();
                writeln!(self.body, "%size_{axis} = tensor.dim %{name}, %at_{axis} : {ty}").unwrap();
            }
        }
        self.arguments.push(tensor.clone());
        tensor
    }

    /// `body` computes `%r` from `%a`, `%b` and `%c`. `T` is the result's type, and `@x` the position along `x`.
    pub fn map(&mut self, inputs: &[&Tensor], axes: &'static str, body: &str) -> Tensor {
        self.generic(inputs, axes, None, body)
    }

    /// Along the axes that the result lacks. `%old` is the total so far.
    pub fn reduce(&mut self, inputs: &[&Tensor], axes: &'static str, start: &str, body: &str) -> Tensor {
        self.generic(inputs, axes, Some(start), body)
    }

    pub fn binary(&mut self, operation: &str, left: &Tensor, right: &Tensor) -> Tensor {
        self.map(&[left, right], left.axes, &format!("%r = arith.{operation} %a, %b : T"))
    }

    pub fn sum(&mut self, terms: &Tensor, axes: &'static str) -> Tensor {
        self.reduce(&[terms], axes, "0.0", "%r = arith.addf %old, %a : T")
    }

    pub fn maximum(&mut self, terms: &Tensor, axes: &'static str) -> Tensor {
        self.reduce(&[terms], axes, "0xFF800000", "%r = arith.maximumf %old, %a : T")
    }

    pub fn product(&mut self, left: &Tensor, right: &Tensor, axes: &'static str) -> Tensor {
        self.reduce(&[left, right], axes, "0.0", "%p = arith.mulf %a, %b : T\n%r = arith.addf %old, %p : T")
    }

    /// `exp(terms - shift)`.
    pub fn exponentials(&mut self, terms: &Tensor, shift: &Tensor) -> Tensor {
        self.map(&[terms, shift], terms.axes, "%d = arith.subf %a, %b : T\n%r = math.exp %d : T")
    }

    /// Along the last axis.
    pub fn softmax(&mut self, scores: &Tensor) -> Tensor {
        let rows = &scores.axes[..scores.axes.len() - 1];
        let maximum = self.maximum(scores, rows);
        let exponentials = self.exponentials(scores, &maximum);
        let sum = self.sum(&exponentials, rows);
        self.binary("divf", &exponentials, &sum)
    }

    fn generic(&mut self, inputs: &[&Tensor], axes: &'static str, start: Option<&str>, body: &str) -> Tensor {
        let result = Tensor { name: format!("%t{}", self.body.len()), axes, element: self.element };
        let (name, ty, element) = (&result.name, self.ty(&result), self.element);
        let symbols = axes.chars().filter(|axis| self.sizes[axis] == SYMBOL).map(|axis| format!("%size_{axis}"));
        let mut text = format!("{name}_empty = tensor.empty({}) : {ty}\n", list(symbols));
        let mut out = format!("{name}_empty");
        if let Some(start) = start {
            writeln!(text, "{name}_start = arith.constant {start} : {element}").unwrap();
            writeln!(text, "{name}_full = linalg.fill ins({name}_start : {element}) outs({out} : {ty}) -> {ty}")
                .unwrap();
            out = format!("{name}_full");
        }
        let mut loops = axes.to_owned();
        for axis in inputs.iter().flat_map(|input| input.axes.chars()) {
            loops.extend((!loops.contains(axis)).then_some(axis));
        }
        let map = |it: &&Tensor| format!("affine_map<({}) -> ({})>", list(loops.chars()), list(it.axes.chars()));
        let maps = list(inputs.iter().chain([&&result]).map(map));
        let kinds = list(loops.chars().map(|axis| if axes.contains(axis) { "\"parallel\"" } else { "\"reduction\"" }));
        let (names, types) = (list(inputs.iter().map(|it| &it.name)), list(inputs.iter().map(|it| self.ty(it))));
        writeln!(text, "{name} = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}").unwrap();
        let values = list(inputs.iter().zip('a'..).map(|(input, name)| format!("%{name}: {}", input.element)));
        writeln!(text, "ins({names} : {types}) outs({out} : {ty}) {{\n^bb0({values}, %old: {element}):").unwrap();
        for (position, axis) in loops.chars().enumerate() {
            writeln!(text, "%index_{axis} = linalg.index {position} : index").unwrap();
        }
        let body = body.replace('T', element).replace('@', "%index_");
        writeln!(self.body, "{text}{body}\nlinalg.yield %r : {element}\n}} -> {ty}").unwrap();
        result
    }

    pub fn case(&self, results: &[&Tensor]) -> Case {
        let arguments = list(self.arguments.iter().map(|it| format!("{}: {}", it.name, self.ty(it))));
        let (names, types) = (list(results.iter().map(|it| &it.name)), list(results.iter().map(|it| self.ty(it))));
        Case::new(&format!("func.func @f({arguments}) -> ({types}) {{\n{}return {names} : {types}\n}}", self.body))
    }
}

fn list(items: impl Iterator<Item: ToString>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
