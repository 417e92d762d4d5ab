//! The imports and helpers of a module. It gets only those that it uses.

use super::mentions;

/// Definitions, with two empty lines between them. Each stands after those that it uses.
const SUPPORT: &str = include_str!("support.py.in");

/// The functions of libdevice, and what stands in for each in Triton's interpreter.
const STAND_INS: [(&str, &str); 21] = [
    ("exp", "numpy.exp"),
    ("expm1", "numpy.expm1"),
    ("log10", "numpy.log10"),
    ("log1p", "numpy.log1p"),
    ("pow", "numpy.power"),
    ("erfc", "numpy.vectorize(math.erfc)"),
    ("tan", "numpy.tan"),
    ("asin", "numpy.arcsin"),
    ("acos", "numpy.arccos"),
    ("atan", "numpy.arctan"),
    ("atan2", "numpy.arctan2"),
    ("sinh", "numpy.sinh"),
    ("cosh", "numpy.cosh"),
    ("tanh", "numpy.tanh"),
    ("asinh", "numpy.arcsinh"),
    ("acosh", "numpy.arccosh"),
    ("atanh", "numpy.arctanh"),
    ("nearbyint", "numpy.rint"),
    ("trunc", "numpy.trunc"),
    ("fmod", "numpy.fmod"),
    ("copysign", "numpy.copysign"),
];

const BF16: &str = "\
if _INTERPRETED:
    warnings.warn(\"Triton's interpreter computes wrongly in bf16; try the same function in f16\", stacklevel=2)
";

/// All that must stand before some code.
pub fn needed_by(code: &str) -> String {
    let mut text = if mentions(code, "torch.bfloat16") || mentions(code, "tl.bfloat16") {
        format!("{BF16}\n\n")
    } else {
        String::new()
    };
    for definition in SUPPORT.trim_end().rsplit("\n\n\n") {
        let name = definition.split("def ").nth(1).and_then(|rest| rest.split('(').next()).expect("each is a function");
        if name == "_on_host" {
            let used = STAND_INS
                .iter()
                .filter(|it| [code, &text].iter().any(|part| mentions(part, &format!("libdevice.{}", it.0))));
            let entries: String = used.map(|(name, host)| format!("        {name}=_on_host({host}),\n")).collect();
            if !entries.is_empty() {
                let imports = "    import numpy\n\n    libdevice = types.SimpleNamespace(";
                text.insert_str(0, &format!("if _INTERPRETED:\n{imports}\n{entries}    )\n\n\n"));
            }
        }
        if mentions(code, name) || mentions(&text, name) {
            text.insert_str(0, &format!("{definition}\n\n\n"));
        }
    }
    let uses = |module: &str| {
        [code, &text].iter().any(|part| part.match_indices(&format!("{module}.")).any(|(at, _)| is_start(&part[..at])))
    };
    let standard = ["contextlib", "functools", "math", "operator", "pathlib", "types", "warnings"];
    let standard: String = standard.iter().filter(|it| uses(it)).map(|it| format!("import {it}\n")).collect();
    let optional =
        [("tl", "import triton.language as tl\n"), ("libdevice", "from triton.language.extra import libdevice\n")];
    let optional: String = optional.iter().filter(|it| uses(it.0)).map(|it| it.1).collect();
    let gap = if standard.is_empty() { "" } else { "\n" };
    let flag = "_INTERPRETED = triton.knobs.runtime.interpret";
    format!("{standard}{gap}import torch\nimport triton\n{optional}\n{flag}\n\n\n{}", text.trim_end()) + "\n"
}

/// Whether a name that follows some text stands alone.
fn is_start(before: &str) -> bool {
    !before.ends_with(|letter: char| letter.is_ascii_alphanumeric() || "_.@".contains(letter))
        || before.ends_with("\n@")
}
