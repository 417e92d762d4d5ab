//! Seeded programs of `linalg` and `tensor` operations, in which old values stay in use after they are overwritten.

use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};

/// The MLIR text of one function, `@generated`, over small tensors of constant size.
pub fn tensor_program(seed: u64) -> String {
    let mut writer = Writer { random: SmallRng::seed_from_u64(seed), lines: Vec::new(), tensors: Vec::new() };
    let (rows, columns) = (writer.pick(&[3, 4, 6]), writer.pick(&[4, 4, 5, 8]));
    let shapes = [vec![rows, columns], vec![rows, columns], vec![columns, rows], vec![columns]];
    let argument = |(shape, name): (Vec<usize>, &str)| Tensor { name: name.to_owned(), shape };
    writer.tensors = shapes.into_iter().zip(["%a", "%b", "%c", "%d"]).map(argument).collect();
    let parameters = list(&writer.tensors, |tensor| format!("{}: {}", tensor.name, tensor.ty()));
    writer.lines.push("%zero = arith.constant 0.0 : f32\n  %half = arith.constant 0.5 : f32".to_owned());
    for _ in 0..writer.pick(&[2, 3, 4, 5, 7]) {
        let made = writer.operation();
        writer.tensors.push(made);
    }
    let mut results = writer.tensors[writer.tensors.len() - 1..].to_vec();
    while writer.random.random_bool(0.35) {
        results.push(writer.recent());
    }
    let (types, body) = (list(&results, Tensor::ty), writer.lines.join("\n  "));
    format!("func.func @generated({parameters}) -> ({types}) {{\n  {body}\n  return {}\n}}\n", operands(&results))
}

#[derive(Clone)]
struct Tensor {
    name: String,
    shape: Vec<usize>,
}

impl Tensor {
    fn ty(&self) -> String {
        tensor_type(&self.shape)
    }
}

fn tensor_type(shape: &[usize]) -> String {
    format!("tensor<{}f32>", shape.iter().map(|extent| format!("{extent}x")).collect::<String>())
}

fn list<T>(items: impl IntoIterator<Item = T>, text: impl FnMut(T) -> String) -> String {
    items.into_iter().map(text).collect::<Vec<_>>().join(", ")
}

/// Such as `%a, %b : tensor<4xf32>, tensor<4xf32>`.
fn operands(tensors: &[Tensor]) -> String {
    format!("{} : {}", list(tensors, |tensor| tensor.name.clone()), list(tensors, Tensor::ty))
}

struct Writer {
    random: SmallRng,
    lines: Vec<String>,
    /// Those in scope whose every element has a value.
    tensors: Vec<Tensor>,
}

impl Writer {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.random).expect("there are choices").clone()
    }

    fn recent(&mut self) -> Tensor {
        let age = self.pick(&[0, 0, 0, 0, 1, 1, 2, 3]);
        self.tensors[self.tensors.len() - 1 - age].clone()
    }

    /// Writes an operation, whose text ends where the type of its result would follow.
    fn make(&mut self, shape: &[usize], operation: String) -> Tensor {
        let tensor = Tensor { name: format!("%t{}", self.lines.len()), shape: shape.to_vec() };
        self.lines.push(format!("{} = {operation} {}", tensor.name, tensor.ty()));
        tensor
    }

    /// An earlier tensor of this shape, or else a new one.
    fn destination(&mut self, shape: &[usize], is_read: bool) -> Tensor {
        let earlier: Vec<Tensor> = self.tensors.iter().filter(|tensor| tensor.shape == shape).cloned().collect();
        if !earlier.is_empty() && self.random.random_bool(0.5) {
            return self.pick(&earlier);
        }
        let empty = self.make(shape, "tensor.empty() :".to_owned());
        if !is_read {
            return empty;
        }
        let filled = self.make(shape, format!("linalg.fill ins(%half : f32) outs({}) ->", operands(&[empty])));
        self.tensors.insert(0, filled.clone());
        filled
    }

    fn operation(&mut self) -> Tensor {
        let source = self.recent();
        let (shape, all) = (&source.shape, (0..source.shape.len()).collect::<Vec<_>>());
        match self.pick(&["map", "map", "map", "turn", "reduce", "matmul", "slice", "insert", "pad", "reshape", "loop"])
        {
            "turn" => self.generic(&source, &all.into_iter().rev().collect::<Vec<_>>()),
            "reduce" if shape.len() > 1 => {
                let dropped = self.pick(&all);
                self.generic(&source, &all.into_iter().filter(|kept| *kept != dropped).collect::<Vec<_>>())
            }
            "matmul" if shape.len() == 2 => self.matmul(&source),
            "slice" => {
                let (window, sizes) = self.window(shape);
                self.make(&sizes, format!("tensor.extract_slice {}{window} : {} to", source.name, source.ty()))
            }
            "insert" => {
                let (window, sizes) = self.window(shape);
                let patch = self.over(&sizes, Vec::new(), &all);
                let operation = format!("tensor.insert_slice {} into {}{window}", patch.name, source.name);
                self.make(shape, format!("{operation} : {} into", patch.ty()))
            }
            "pad" => self.pad(&source),
            "reshape" => self.reshape(&source),
            "loop" => self.repeat(&source),
            _ => self.generic(&source, &all),
        }
    }

    /// A `linalg.generic` over the dimensions of `source`, whose result has those that are `kept`.
    fn generic(&mut self, source: &Tensor, kept: &[usize]) -> Tensor {
        let identity = list(0..source.shape.len(), |dimension| format!("d{dimension}"));
        self.over(&source.shape, vec![(source.clone(), identity)], kept)
    }

    /// A `linalg.generic` with these loops, which reads the given inputs and some more.
    fn over(&mut self, loops: &[usize], mut inputs: Vec<(Tensor, String)>, kept: &[usize]) -> Tensor {
        while inputs.is_empty() || (inputs.len() < 3 && self.random.random_bool(0.5)) {
            let tensor = self.recent();
            let subscripts = self.subscripts(loops, &tensor.shape);
            inputs.push((tensor, subscripts));
        }
        let is_read = kept.len() < loops.len() || self.random.random_bool(0.3);
        let shape: Vec<usize> = kept.iter().map(|dimension| loops[*dimension]).collect();
        let output = self.destination(&shape, is_read);
        let dimensions = list(0..loops.len(), |dimension| format!("d{dimension}"));
        let results = inputs.iter().map(|input| input.1.clone()).chain([list(kept, |kept| format!("d{kept}"))]);
        let maps = list(results, |results| format!("affine_map<({dimensions}) -> ({results})>"));
        let kind = |dimension| if kept.contains(&dimension) { "\"parallel\"" } else { "\"reduction\"" }.to_owned();
        let mut terms: Vec<String> = (0..inputs.len() + usize::from(is_read)).map(|at| format!("%x{at}")).collect();
        let mut body = vec![format!("^bb0({}):", list(0..=inputs.len(), |at| format!("%x{at}: f32")))];
        if self.random.random_bool(0.15) {
            body.push(format!("%index = linalg.index {} : index", loops.len() - 1));
            body.push("%integer = arith.index_cast %index : index to i32".to_owned());
            body.push("%counter = arith.sitofp %integer : i32 to f32".to_owned());
            terms.push("%counter".to_owned());
        }
        body.push("%s0 = arith.mulf %x0, %half : f32".to_owned());
        for (at, term) in terms.iter().enumerate().skip(1) {
            let op = self.pick(&["addf", "addf", "subf", "maximumf"]);
            body.push(format!("%s{at} = arith.{op} {term}, %s{} : f32", at - 1));
        }
        body.push(format!("linalg.yield %s{} : f32", terms.len() - 1));
        let inputs: Vec<Tensor> = inputs.into_iter().map(|input| input.0).collect();
        let operation = format!(
            "linalg.generic {{indexing_maps = [{maps}], iterator_types = [{}]}} ins({}) outs({}) {{\n    {}\n  }} ->",
            list(0..loops.len(), kind),
            operands(&inputs),
            operands(&[output]),
            body.join("\n    ")
        );
        self.make(&shape, operation)
    }

    /// Reads a tensor under some loops: by a loop of the same extent, shifted, backwards, or at one place.
    fn subscripts(&mut self, loops: &[usize], shape: &[usize]) -> String {
        let mut free: Vec<usize> = (0..loops.len()).collect();
        if self.random.random_bool(0.3) {
            free.shuffle(&mut self.random);
        }
        list(shape, |&extent| {
            let Some(at) = free.iter().position(|dimension| loops[*dimension] <= extent) else {
                return self.random.random_range(0..extent).to_string();
            };
            let dimension = free.remove(at);
            match extent - loops[dimension] {
                _ if self.random.random_bool(0.1) => format!("{} - d{dimension}", extent - 1),
                0 => format!("d{dimension}"),
                margin => format!("d{dimension} + {}", self.random.random_range(1..=margin)),
            }
        })
    }

    fn matmul(&mut self, left: &Tensor) -> Tensor {
        let fits = |right: &&Tensor| right.shape.len() == 2 && right.shape[0] == left.shape[1];
        let Some(right) = self.tensors.iter().rfind(fits).cloned() else { return self.generic(left, &[1, 0]) };
        let shape = [left.shape[0], right.shape[1]];
        let output = operands(&[self.destination(&shape, true)]);
        self.make(&shape, format!("linalg.matmul ins({}) outs({output}) ->", operands(&[left.clone(), right])))
    }

    /// The offsets, sizes and strides of a slice, and its shape.
    fn window(&mut self, shape: &[usize]) -> (String, Vec<usize>) {
        let offsets: Vec<usize> = shape.iter().map(|extent| self.pick(&[0, 0, 1, 2]).min(extent - 1)).collect();
        let strides: Vec<usize> = shape.iter().map(|_| self.pick(&[1, 1, 1, 2])).collect();
        let sizes: Vec<usize> = (0..shape.len()).map(|at| (shape[at] - offsets[at]).div_ceil(strides[at])).collect();
        (format!("{offsets:?} {sizes:?} {strides:?}"), sizes)
    }

    fn pad(&mut self, source: &Tensor) -> Tensor {
        let [low, high] = [(); 2].map(|()| source.shape.iter().map(|_| self.pick(&[0, 1, 1])).collect::<Vec<usize>>());
        let shape: Vec<usize> = (0..low.len()).map(|at| low[at] + source.shape[at] + high[at]).collect();
        let body =
            format!("^bb0({}):\n    tensor.yield %zero : f32", list(0..low.len(), |at| format!("%p{at}: index")));
        let operation = format!("tensor.pad {} low{low:?} high{high:?} {{\n    {body}\n  }}", source.name);
        self.make(&shape, format!("{operation} : {} to", source.ty()))
    }

    fn reshape(&mut self, source: &Tensor) -> Tensor {
        let (name, ty) = (&source.name, source.ty());
        if let [extent] = source.shape[..] {
            let shape = if extent % 2 == 0 { [2, extent / 2] } else { [1, extent] };
            return self
                .make(&shape, format!("tensor.expand_shape {name} [[0, 1]] output_shape {shape:?} : {ty} into"));
        }
        self.make(&[source.shape.iter().product()], format!("tensor.collapse_shape {name} [[0, 1]] : {ty} into"))
    }

    /// An `scf.for` that carries a tensor through two operations.
    fn repeat(&mut self, source: &Tensor) -> Tensor {
        let (id, ty, all) = (self.lines.len(), source.ty(), (0..source.shape.len()).collect::<Vec<_>>());
        let [result, carried] = ["t", "carried"].map(|name| Tensor { name: format!("%{name}{id}"), ..source.clone() });
        for (name, value) in [("first", 0), ("step", 1), ("end", self.pick(&[0, 2, 3, 3]))] {
            self.lines.push(format!("%{name}{id} = arith.constant {value} : index"));
        }
        self.lines.push(format!(
            "{} = scf.for %time{id} = %first{id} to %end{id} step %step{id} iter_args({} = {}) -> ({ty}) {{",
            result.name, carried.name, source.name
        ));
        let outside = self.tensors.clone();
        self.tensors.push(carried.clone());
        let middle = self.generic(&carried, &all);
        self.tensors.push(middle.clone());
        let next = self.generic(&middle, &all);
        self.lines.push(format!("scf.yield {}\n  }}", operands(&[next])));
        self.tensors = outside;
        result
    }
}
