//! Reports that version 0.1.0 printed. Never edit them.

use serde_json::Value;

use crate::Desk;

/// The paths to those fields of `old` that `new` lacks, or holds another kind of value in.
fn lost_fields(old: &Value, new: Option<&Value>, path: &str) -> Vec<String> {
    match (old, new) {
        (Value::Object(fields), Some(new @ Value::Object(_))) => {
            fields.iter().flat_map(|(name, old)| lost_fields(old, new.get(name), &format!("{path}.{name}"))).collect()
        }
        (Value::Array(old), Some(Value::Array(new))) => {
            old.first().map(|old| lost_fields(old, new.first(), path)).unwrap_or_default()
        }
        (_, Some(new)) if std::mem::discriminant(old) == std::mem::discriminant(new) => Vec::new(),
        _ => vec![path.to_owned()],
    }
}

#[test]
fn a_report_keeps_its_fields() {
    let old = serde_json::from_str(include_str!("released/needs_shift.jsonl")).unwrap();
    let new = Desk::with(&["needs_shift"]).run("analyze needs_shift.mlir --pin 0,1 --format json").exits(0).json();
    assert_eq!(lost_fields(&old, new.first(), ""), [""; 0]);
}

#[test]
fn a_baseline_that_priced_bytes_warns_and_asks_for_a_new_one() {
    let desk = Desk::with(&[]);
    desk.write("convolutions.mlir", include_str!("../../../analyzer/tests/analysis/priced/conv_relu_conv.mlir"));
    desk.write("old.jsonl", include_str!("released/convolutions.jsonl"));
    let run = desk.run("analyze convolutions.mlir --target gpu --baseline old.jsonl").exits(0);
    assert!(!run.tells("warning").tells("were fused").tells("make a new baseline").err.contains("error"));
}
