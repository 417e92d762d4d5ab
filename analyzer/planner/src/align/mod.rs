//! Fusion without recomputation: merges the nests of one block along one loop each.

mod build;
mod edge;
mod group;
mod layout;
mod member;
mod orders;
mod partners;

pub(super) use member::{Order, order_of, step_bytes};
pub(super) use orders::{Orders, orders};

use super::block::Item;
use super::draft::{Draft, Scope};
use group::Grouping;
use member::Member;

pub(super) struct Aligned {
    pub changed: bool,
    /// Some nests that only share reads were kept apart, so that one of them could still be recomputed.
    pub has_waiting_siblings: bool,
}

/// What the parts of this module ask their questions against.
struct Survey<'a> {
    draft: &'a Draft<'a>,
    scope: &'a Scope<'a>,
    items: &'a [Item],
    members: Vec<Member<'a>>,
}

pub(super) fn align(draft: &mut Draft, items: &mut Vec<Item>, scope: &Scope, all_siblings: bool) -> Aligned {
    // A GPU wants even a lone nest to have a parallel loop outermost.
    let least = if draft.is_gpu() { 1 } else { 2 };
    if items.iter().filter(|item| item.node.as_loop().is_some()).count() < least {
        return Aligned { changed: false, has_waiting_siblings: false };
    }
    let members = items.iter().map(|item| Member::new(draft, item, scope)).collect();
    let survey = Survey { draft, scope, items, members };
    let mut grouping = Grouping::new(&survey);
    let has_waiting_siblings = grouping.merge_all(all_siblings);
    let (groups, entries) = grouping.finish();

    for (statements, entry) in &entries {
        statements.iter().for_each(|&pair| draft.ledger.record(pair, scope.level..scope.level + 1, entry));
    }
    let changed = groups.len() < items.len();
    let mut old: Vec<Option<Item>> = std::mem::take(items).into_iter().map(Some).collect();
    for group in groups {
        let members = group.members.iter().filter_map(|member| old[member.item].take()).collect();
        items.extend(build::fused_loop(draft, members, &group, scope));
    }
    Aligned { changed, has_waiting_siblings }
}
