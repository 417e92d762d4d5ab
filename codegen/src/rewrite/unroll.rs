//! Writes out the short loops of a small body, such as a filter's window, so that it becomes one statement.

use fusescope_ir::Node;

use super::band::substitute;
use super::{Draft, touch};

const MOST_ITERATIONS: i64 = 7;
const MOST_STATEMENTS: i64 = 96;

pub fn short_loops(draft: &Draft, body: &mut Vec<Node>) {
    let is_obstacle = |node: &Node| match node {
        Node::Loop(inner) => inner.upper.as_constant().is_none_or(|count| count > MOST_ITERATIONS),
        Node::Statement(_) | Node::Allocate(_) => false,
        _ => true,
    };
    if !touch::any_node(body, &is_obstacle) && touch::work(draft, body).is_some_and(|work| work <= MOST_STATEMENTS) {
        *body = written_out(std::mem::take(body));
        draft.tidy(body);
    }
}

fn written_out(block: Vec<Node>) -> Vec<Node> {
    let mut flat = Vec::new();
    for node in block {
        let Node::Loop(inner) = node else {
            flat.push(node);
            continue;
        };
        for value in 0..inner.upper.constant_term() {
            let mut copy = inner.body.clone();
            substitute(&mut copy, &[(inner.var, value.into())]);
            flat.extend(written_out(copy));
        }
    }
    flat
}
