//! What lowering records of the operations that other compilers put around and between nests.

use std::collections::BTreeSet;

use fusescope_ir::BufferId;
use fusescope_ir::source::OpId;
use fusescope_mlir::{Operation, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Lowered, Lowering};

#[derive(Clone, Debug, Default)]
pub struct Wrappers {
    /// Given if the program is one region of an opaque operation, and not a whole function.
    pub region: Option<EnteredRegion>,
    /// The opaque nodes whose effects are known exactly. They keep their text, and are no gap in the analysis.
    pub boundaries: FxHashSet<OpId>,
    /// IREE's dispatches, whose work stands in the program as if they were not there.
    pub dispatches: FxHashSet<OpId>,
    /// Operations of Flang's are part of the program.
    pub is_fortran: bool,
    /// The buffers that stand for pure functions, each with the result that a load from it gives.
    pub tables: FxHashMap<BufferId, ValueId>,
    /// What lowering took for granted, in words.
    pub assumptions: BTreeSet<String>,
}

#[derive(Clone, Debug)]
pub struct EnteredRegion {
    pub op: OpId,
    /// Among the operation's regions.
    pub position: usize,
    /// Its arguments and the values that it uses from outside, apart from the function's arguments.
    pub entering: Vec<ValueId>,
    /// Those of them of which nothing is known. The program starts with an opaque node that defines them.
    pub unknown: Vec<ValueId>,
}

impl Wrappers {
    /// Why the program is only analysed, and never printed anew, if that is so.
    pub fn why_read_only(&self) -> Option<&'static str> {
        (!self.dispatches.is_empty())
            .then_some("IREE has already formed its dispatches; fuse the input of `iree-compile`, with `--form linalg`")
            .or(self.is_fortran.then_some("Flang's operations are read, but not printed; fuse the loops in the source"))
    }
}

impl<'a> Lowering<'a> {
    /// Lowers an operation of another compiler's own dialects. `None` for any that is not known.
    pub fn wrapper(&mut self, op: &'a Operation) -> Option<Lowered> {
        match op.dialect() {
            _ if self.reading.is_first_release => None,
            "fir" => self.fir(op),
            "flow" | "iree_tensor_ext" => self.iree(op),
            "krnl" if &*op.name == "krnl.global" => Some(self.krnl_global(op)),
            "llvm" if &*op.name == "llvm.mlir.addressof" => self.address(op),
            _ => None,
        }
    }
}
