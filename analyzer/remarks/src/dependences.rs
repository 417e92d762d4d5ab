//! For each ordered pair of affine loads and stores, and each depth: is there a dependence, and over what distance?

use fusescope_dependence::pair::StatementPair;
use fusescope_ir::Condition;
use fusescope_lower::document::Document;
use fusescope_mlir::Tree;
use fusescope_poly::{Answer, Range, Solver};

use super::Remark;
use super::accesses::{AffineAccess, Model, Place, ancestors, is_affine_loop};
use super::outline::outline;

enum Finding {
    Independent,
    /// Within one iteration of all shared loops.
    InOrder,
    /// The distances, one for each shared loop.
    Carried(Vec<Range>),
    Failed,
}

pub fn remarks(document: &Document, solver: &Solver) -> Vec<Remark> {
    let (tree, outline, mut remarks) = (&document.tree, outline(&document.tree), Vec::new());
    let models = [Model::of(document.functions.iter().map(|it| &it.program)), Model::of([&outline])];
    for chunk in &tree.chunks {
        let accesses = chunk.operations.iter().flat_map(|op| AffineAccess::under(tree, *op));
        let accesses: Vec<_> = accesses.filter(|access| !access.is_vector()).collect();
        for (from, source) in accesses.iter().enumerate() {
            for (to, destination) in accesses.iter().enumerate() {
                for (depth, finding) in (1..).zip(findings(tree, &models, source, destination, solver)) {
                    let result = match finding {
                        Finding::Independent => "false".to_owned(),
                        Finding::InOrder => "true".to_owned(),
                        Finding::Carried(distances) => distances.into_iter().map(range_text).collect(),
                        Finding::Failed => {
                            remarks.push(Remark::error(source.op.at, "dependence check failed"));
                            continue;
                        }
                    };
                    let text = format!("dependence from {from} to {to} at depth {depth} = {result}");
                    remarks.push(Remark::new(source.op.at, text));
                }
            }
        }
    }
    remarks
}

fn range_text(Range { min, max }: Range) -> String {
    let end = |end: Option<i64>, unbounded: &str| end.map_or(unbounded.to_owned(), |end| end.to_string());
    format!("[{}, {}]", end(min, "-inf"), end(max, "+inf"))
}

/// How many induction variables of affine loops stand around both.
fn shared_variables(tree: &Tree, first: &AffineAccess, second: &AffineAccess) -> usize {
    let shared = ancestors(tree, first.op)
        .filter(|around| is_affine_loop(around) && ancestors(tree, second.op).any(|other| other.id() == around.id()));
    let dimensions = |body: &fusescope_mlir::Block| body.arguments.len();
    shared.map(|around| if &*around.name == "affine.for" { 1 } else { around.body(0).map_or(0, dimensions) }).sum()
}

/// One for each depth.
fn findings(
    tree: &Tree,
    [exact, outlined]: &[Model; 2],
    source: &AffineAccess,
    destination: &AffineAccess,
    solver: &Solver,
) -> Vec<Finding> {
    let depths = shared_variables(tree, source, destination) + 1;
    let places = exact.place(source).zip(exact.place(destination));
    let may_meet = match places {
        Some((first, second)) => std::ptr::eq(first.program, second.program) && first.touch.class == second.touch.class,
        None => source.base(tree) == destination.base(tree),
    };
    if !may_meet || !(source.is_write || destination.is_write) {
        return (0..depths).map(|_| Finding::Independent).collect();
    }
    // In opaque code, accesses can still be compared if they name one memref and share their symbols.
    let is_comparable = || source.memref == destination.memref && source.scope(tree) == destination.scope(tree);
    let places = places.or_else(|| outlined.place(source).zip(outlined.place(destination)).filter(|_| is_comparable()));
    let is_in_order = source.op.id() < destination.op.id();
    let solved = places.filter(|(first, second)| first.is_affine() && second.is_affine());
    let solved = solved.map(|(first, second)| solve(tree, first, second, is_in_order, solver));
    solved.filter(|all| all.len() == depths).unwrap_or_else(|| (0..depths).map(|_| Finding::Failed).collect())
}

fn solve(tree: &Tree, first: Place, second: Place, is_in_order: bool, solver: &Solver) -> Vec<Finding> {
    let later = second.site.primed(1);
    let pair = StatementPair::new(first.site, &later);
    let overlap = pair.overlap(first.touch, &later.accesses[second.touch.position]);
    let shared: Vec<_> = first.loops().take(pair.shared).collect();
    let levels: Vec<usize> = (0..shared.len()).filter(|level| is_affine_loop(&tree[shared[*level].at.op])).collect();
    let carried = |level: usize| -> Answer<Finding> {
        let dependence = overlap.clone().and(pair.carried_by(level));
        let distances = levels.iter().map(|level| solver.range(&dependence, &pair.distance(*level)).transpose());
        let distances: Option<Answer<Vec<Range>>> = distances.collect();
        Ok(distances.transpose()?.map_or(Finding::Independent, Finding::Carried))
    };
    let within_iteration = Condition::all([is_in_order.into(), overlap.clone(), pair.agree(shared.len())]);
    let last =
        solver.is_satisfiable(&within_iteration).map(|meet| if meet { Finding::InOrder } else { Finding::Independent });
    levels.iter().map(|level| carried(*level)).chain([last]).map(|finding| finding.unwrap_or(Finding::Failed)).collect()
}
