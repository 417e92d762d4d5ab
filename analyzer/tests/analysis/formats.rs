//! JSON, its schema, and DOT.

use std::process::Command;

use fusescope_analyzer::{Options, Report};
use fusescope_testing::run_tool;
use serde_json::{Value, json};

use crate::support::{BLUR, MUST_NOT_FUSE, report};

fn blur() -> Value {
    serde_json::to_value(report(BLUR, &Options::default())).unwrap()
}

/// Every field of `expected` has that value in `actual`.
fn includes(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (_, Value::Object(fields)) => {
            fields.iter().all(|(name, it)| actual.get(name).is_some_and(|own| includes(own, it)))
        }
        (Value::Array(own), Value::Array(all)) => {
            own.len() == all.len() && own.iter().zip(all).all(|(a, b)| includes(a, b))
        }
        _ => actual == expected,
    }
}

#[test]
fn json_has_the_promised_fields() {
    let witness = json!({"buffer": "%across", "element": [1, 0], "source": [1, 0], "destination": [0, 0]});
    let expected = json!({"format": 1, "file": "test.mlir", "diagnostics": [], "functions": [{
        "name": "blur", "chunk": 0, "line": 3, "opaque": [],
        "nests": [{"id": 0, "line": 6, "parent": null}, {"id": 1, "line": 17, "parent": null}],
        "dependences": [{"source": 0, "destination": 1, "buffer": "%across", "kind": "flow"}],
        "candidates": [
            {"source": 0, "destination": 1, "depth": 1, "insert_point": [1, 0],
             "bounds": [["d0", "d0 + 3"], ["0", "51"]], "verdict": "repairable", "witness": witness},
            {"depth": 2, "insert_point": [2, 0], "bounds": [["d0", "d0 + 3"], ["d1", "d1 + 1"]]}],
        "plan": {"groups": [[0, 1]], "inner": []}}]});
    assert!(includes(&blur(), &expected), "{:#}", blur());
}

/// The schema of a value that is there, past references and the choice between it and null.
fn resolved<'a>(schema: &'a Value, root: &'a Value) -> &'a Value {
    match (schema["$ref"].as_str(), &schema["anyOf"][0]) {
        (Some(path), _) => resolved(root.pointer(&path[1..]).unwrap(), root),
        (_, first @ Value::Object(_)) => resolved(first, root),
        _ => schema,
    }
}

fn assert_described(value: &Value, schema: &Value, root: &Value) {
    let schema = resolved(schema, root);
    match (value, schema["properties"].as_object()) {
        (Value::Object(fields), Some(properties)) => {
            assert!(fields.keys().eq(properties.keys()), "{fields:?} against {properties:?}");
            for (name, field) in fields {
                assert!(properties[name]["description"].is_string(), "{name} has no description");
                assert_described(field, &properties[name], root);
            }
        }
        (Value::Array(items), _) => items.iter().for_each(|item| assert_described(item, &schema["items"], root)),
        _ => {}
    }
}

#[test]
fn the_schema_describes_every_field() {
    let schema = serde_json::to_value(Report::schema()).unwrap();
    assert_eq!(schema["required"], json!(["format", "file", "functions", "diagnostics"]));
    assert_described(&blur(), &schema, &schema);
}

#[test]
fn graphviz_draws_names_as_they_are() {
    let text = BLUR.replace("@blur", r#"@"a\"b\\N &lt; }""#) + MUST_NOT_FUSE;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, report(&text, &Options::default()).dot()).unwrap();
    let Some(output) = run_tool(Command::new("dot").arg("-Tsvg").arg(file.path())) else { return };
    assert!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    let drawing = String::from_utf8(output.stdout).unwrap();
    for shown in [r"@a&quot;b\N &amp;lt; }", "%across flow", "repairable", "illegal"] {
        assert!(drawing.contains(&format!(">{shown}<")), "{shown} is not in {drawing}");
    }
}

#[test]
fn the_manual_shows_the_examples_that_compile() {
    for example in [include_str!("../../examples/advise.rs"), include_str!("../../../codegen/examples/emit.rs")] {
        let (_, code) = example.split_once("\n\n").unwrap();
        assert!(include_str!("../../../docs/library.md").contains(code), "{code}");
    }
}
