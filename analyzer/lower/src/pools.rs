//! `memref.view`: typed arrays inside a pool of bytes.
//!
//! Where a function allocates a pool and only takes views of it, views that share no byte are separate buffers.

use fusescope_ir::{Index, ScalarType};
use fusescope_mlir::{Attribute, Operation, Tree, ValueId};

use super::build::View;
use super::operands::{leading, result};
use super::{Lowered, Lowering, unmodelled};

/// The bytes of one view. A `?` size reaches to the pool's end.
#[derive(Clone)]
struct Part {
    value: ValueId,
    start: i64,
    end: Option<i64>,
    element: ScalarType,
}

/// Views that overlap, directly or through others.
pub struct Cluster {
    /// In the order of their starts.
    parts: Vec<Part>,
    storage: Option<View>,
}

fn part(tree: &Tree, view: &Operation) -> Option<Part> {
    let (&[value], offset) = (&view.results[..], tree.producer(*view.operands.get(1)?)?) else { return None };
    let start =
        offset.attribute("value").and_then(Attribute::as_integer).filter(|_| offset.name.ends_with(".constant"))?;
    let ty = tree.type_of(value);
    let element = ty.element().scalar()?;
    let bytes = ty.shape()?.iter().try_fold(element.bytes() as i64, |bytes, extent| bytes.checked_mul((*extent)?));
    Some(Part { value, start, end: bytes.and_then(|bytes| bytes.checked_add(start)), element }).filter(|_| start >= 0)
}

impl Lowering<'_> {
    /// Empty unless all that uses the pool is in its own block, and frees it or is a view at a constant offset.
    fn clusters(&self, pool: ValueId) -> Option<Vec<Cluster>> {
        let is_allocation = |op: &&Operation| matches!(&*op.name, "memref.alloc" | "memref.alloca");
        let siblings = self.tree[self.tree.producer(pool).filter(is_allocation)?.parent?].children();
        let users: Vec<&Operation> =
            siblings.map(|op| &self.tree[op]).filter(|op| op.operands.contains(&pool)).collect();
        let views = users.iter().filter(|user| &*user.name != "memref.dealloc");
        let parts = views.map(|user| part(self.tree, user).filter(|_| &*user.name == "memref.view"));
        let mut parts =
            parts.collect::<Option<Vec<Part>>>().filter(|_| users.len() == self.usage.of(pool).count as usize)?;
        parts.sort_by_key(|part| part.start);
        let (mut clusters, mut reach) = (Vec::<Cluster>::new(), 0);
        for part in parts {
            let end = part.end.unwrap_or(i64::MAX);
            match clusters.last_mut().filter(|_| part.start < reach) {
                Some(cluster) => cluster.parts.push(part),
                None => clusters.push(Cluster { parts: vec![part], storage: None }),
            }
            reach = reach.max(end);
        }
        Some(clusters)
    }

    pub fn pool_view(&mut self, op: &Operation) -> Lowered {
        let (([pool, _], sizes), value) = (leading(op)?, result(op)?);
        // Each call of a function has a pool of its own.
        let key = self.memory(pool)?.buffer().ok_or_else(|| self.unmodelled_type(pool))?;
        let mut clusters = self.pools.remove(&key).or_else(|| self.clusters(pool)).unwrap_or_default();
        let cluster = clusters.iter_mut().find(|cluster| cluster.parts.iter().any(|part| part.value == value));
        let view = match cluster {
            Some(cluster) => self.shape_from(value, sizes).and_then(|shape| self.view_in(cluster, value, shape)),
            None => {
                Err(unmodelled("it reads as another type bytes that more than views at constant offsets can reach"))
            }
        };
        self.pools.insert(key, clusters);
        self.give(op, view?)
    }

    fn view_in(&mut self, cluster: &mut Cluster, value: ValueId, shape: Vec<Index>) -> Lowered<View> {
        let Part { start, element, end, .. } = cluster.parts[0];
        if cluster.parts.len() == 1 {
            return Ok(self.storage(value, element, shape));
        }
        let width = element.bytes() as i64;
        let is_alike = |part: &Part| part.element == element && (part.start - start) % width == 0 && part.end.is_some();
        if !cluster.parts.iter().all(is_alike) {
            return Err(unmodelled("it shares bytes with a view of another type or of a `?` size"));
        }
        let place = |byte: i64| (byte - start) / width;
        let is_one_range = cluster.parts.iter().all(|part| (part.start, part.end) == (start, end));
        let whole = match &cluster.storage {
            Some(whole) => whole.clone(),
            None if is_one_range => self.storage(value, element, shape.clone()),
            None => {
                let reach = cluster.parts.iter().filter_map(|part| part.end).max().unwrap_or(start);
                self.scratch(self.name(value), element, vec![place(reach).into()])
            }
        };
        cluster.storage = Some(whole.clone());
        let own = cluster.parts.iter().find(|part| part.value == value).filter(|_| !is_one_range);
        let Some(Part { start: first, end: Some(end), .. }) = own else { return self.same_elements(&whole, shape) };
        let offset = self.ir.index(place(*first));
        let range = self.spaced(&whole, &[offset], &[1], vec![(place(*end) - place(*first)).into()]);
        self.same_elements(&range, shape)
    }
}
