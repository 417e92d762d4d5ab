"""`analyze`, `fuse`, `emit`, `verify`, the command and the example."""

import copy
import inspect
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch import nn, randn

import fusescope

from .harness import ROOT, Case, output_of, start_python
from .models import Block, stock

BLUR = ROOT / "samples/blur.mlir"


def command(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, "-m", "fusescope", *arguments], capture_output=True, text=True)


def only_function(report: fusescope.Report) -> Any:
    (function,) = report.to_dict()["functions"]
    return function


class Text(Case):
    def test_the_report_is_the_commands(self) -> None:
        report = fusescope.analyze(BLUR, machine="h100")
        printed = command("analyze", BLUR, "--machine", "h100", "--format", "json")
        self.assertEqual(report.to_dict(), json.loads(printed.stdout))
        self.assertEqual(
            report.explain(0, 1).strip(), command("explain", BLUR, "0", "1", "--machine", "h100").stdout.strip()
        )
        self.assertEqual(only_function(fusescope.analyze(BLUR.read_text(), machine="H100")), only_function(report))
        self.assertIn("@blur", str(report))
        self.assertRegex(report._repr_html_(), r'^<iframe sandbox srcdoc="[^"]*@blur[^"]*" ')

    def test_options_reach_the_planner_and_the_session(self) -> None:
        report = fusescope.analyze(str(BLUR), forbid=[(0, 1)])
        self.assertEqual(only_function(report)["plan"]["groups"], [[0], [1]])
        with tempfile.TemporaryDirectory() as folder:
            report.save(session := Path(folder, "blur.ron"))
            (function,) = json.loads(command("analyze", session, "--format", "json").stdout)["functions"]
        self.assertEqual(function["plan"], only_function(report)["plan"])

    def test_what_fuse_prints_is_proved_and_a_change_is_seen(self) -> None:
        fused = fusescope.fuse(BLUR)
        self.assertNotEqual(fused, BLUR.read_text())
        self.assertEqual([it["result"] for it in fusescope.verify(BLUR, fused)], ["proved"])
        self.assertEqual([it["result"] for it in fusescope.verify(BLUR, fused.replace("addf", "subf"))], ["differs"])

    def test_emit_gives_and_writes_the_commands_files(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            files = fusescope.emit(BLUR, target="cuda", output=Path(folder, "new"))
            self.assertEqual({it.name: it.read_text() for it in Path(folder, "new").iterdir()}, files)
        self.assertEqual(files["blur.cu"], command("emit", BLUR, "--target", "cuda").stdout)

    def test_bad_input_gets_a_clear_error(self) -> None:
        analyze: Any = fusescope.analyze
        cases: list[tuple[type[Exception], str, Any]] = [
            (fusescope.Error, "<text>:2:", lambda: analyze("func.func @f() {\n  return %x : f32\n}")),
            (fusescope.Error, "absent.mlir: No such file", lambda: analyze("absent.mlir")),
            (fusescope.Error, "there is no nest 9", lambda: analyze(BLUR).explain(0, 9)),
            (fusescope.Error, "no function to compare", lambda: fusescope.verify("module {}", "module {}")),
            (fusescope.Error, "no operation on tensors", lambda: analyze(lambda: 1)),
            (ValueError, "none of cpu, h100", lambda: analyze(BLUR, machine="h1000")),
            (TypeError, "no option 'mashine'", lambda: analyze(BLUR, mashine="h100")),
            (TypeError, "a int is no model", lambda: analyze(3)),
        ]
        for kind, message, call in cases:
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                call()
        self.assertEqual(command("analyze", "--nonsense").returncode, 2)

    def test_view_starts_the_viewer(self) -> None:
        with (
            mock.patch.dict(os.environ, DISPLAY="", WAYLAND_DISPLAY=""),
            self.assertRaisesRegex(fusescope.Error, "display"),
        ):
            fusescope.analyze(BLUR).view()

    def test_other_threads_run_during_an_analysis(self) -> None:
        worker = threading.Thread(target=fusescope.analyze, args=["// -----\n".join([BLUR.read_text()] * 200)])
        # With this interval, the interpreter takes its lock from nobody. The worker has to give it up.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)
        worker.start()
        seen = set()
        while frame := sys._current_frames().get(worker.ident or 0):
            seen.add(frame.f_code.co_name)
            worker.join(0.001)
        self.assertIn("analyze", seen)

    def test_mlir_needs_no_extra_and_a_missing_one_is_named(self) -> None:
        code = f"""
            import sys
            sys.modules.update(torch=None, jax=None)
            import fusescope
            print(len(fusescope.analyze({str(BLUR)!r}).to_dict()["functions"]))
            try:
                fusescope.analyze(lambda x: x, 1)
            except ModuleNotFoundError as error:
                print(error)
        """
        self.assertEqual(output_of(start_python(code)), "1\nthis needs torch: pip install 'fusescope[torch]'")


class Models(Case):
    def test_nests_have_their_module_and_the_users_line_and_weights_stay_out(self) -> None:
        report = fusescope.analyze(Block(256, 4), randn(2, 16, 256), machine="h100")
        lines, start = inspect.getsourcelines(Block.forward)
        names = [(it["module"], it["model_line"]) for it in only_function(report)["nests"]]
        self.assertIn(("mlp.1", f"models.py:{start + len(lines) - 1}"), names)
        self.assertTrue(all(line.startswith("models.py:") for _, line in names))
        self.assertIn("%mlp_0_weight.", report.mlir)
        self.assertLess(len(report.mlir), 50_000)
        self.assertEqual(report.to_dict()["diagnostics"], [])

    def test_the_text_is_valid_mlir(self) -> None:
        if not (tool := shutil.which("mlir-opt-22")):
            self.assertNotIn("FUSESCOPE_LEFT_OUT", os.environ, "mlir-opt-22 is missing")
            self.skipTest("mlir-opt-22 is missing")
        for name in ("llama", "resnet"):
            checked = subprocess.run([tool], input=fusescope.analyze(*stock(name)).mlir, capture_output=True, text=True)
            self.assertEqual(checked.stderr, "")

    def test_graph_breaks_make_functions_and_other_operations_are_opaque(self) -> None:
        def function(x: Any) -> Any:
            y = (x + 1).sort().values * 2
            return y.exp() if y.sum() > 0 else y.sin()

        first, second = fusescope.analyze(function, randn(8, 8).abs()).to_dict()["functions"]
        self.assertEqual(([it["op"] for it in first["opaque"]], second["name"]), (["torch.aten.sort"], "main2"))

    def test_the_model_its_inputs_and_the_random_numbers_stay_as_they_were(self) -> None:
        model, x = nn.Sequential(nn.ReLU(inplace=True), nn.BatchNorm1d(4), nn.Dropout()), randn(8, 4)
        before = copy.deepcopy((model.state_dict(), x, torch.get_rng_state()))
        fusescope.analyze(model, x)
        self.assert_same((model.state_dict(), x, torch.get_rng_state()), before, tolerance=0)

    def test_weights_need_not_exist(self) -> None:
        with torch.device("meta"):
            model, x = Block(8192, 64), randn(1, 4096, 8192)
        self.assertGreater(only_function(fusescope.analyze(model, x, machine="h100"))["plan"]["seconds_after"], 1e-3)

    def test_functions_are_fused_and_compared(self) -> None:
        def function(x: Any) -> Any:
            return (x * 2).relu() + 1

        fused = fusescope.fuse(function, x := randn(8, 8), form="linalg")
        self.assertEqual(fused.count("linalg.generic"), 1)
        self.assertEqual(fusescope.verify(function, fused, x)[0]["result"], "proved")
        self.assertEqual(fusescope.verify(function, lambda x: (x * 2 + 1).relu(), x)[0]["result"], "differs")

    def test_torch_mlir_can_be_the_importer(self) -> None:
        report = fusescope.analyze(nn.Sequential(nn.Linear(256, 256), nn.GELU()), randn(4, 256), importer="torch-mlir")
        self.assertIn("linalg.matmul", report.mlir)
        self.assertLess(len(report.mlir), 20_000)

    def test_jax(self) -> None:
        import jax

        weight = jax.random.normal(jax.random.key(0), (256, 256))

        def function(x: Any) -> Any:
            return jax.nn.softmax(x @ weight)

        line = f"test_api.py:{function.__code__.co_firstlineno + 1}"
        for report in (fusescope.analyze(jax.jit(function).lower(weight)), fusescope.analyze(function, weight)):
            main = report.to_dict()["functions"][0]
            self.assertEqual((main["opaque"], {it["model_line"] for it in main["nests"]}), ([], {line}))
            self.assertLess(len(report.mlir), 20_000)

    def test_the_example(self) -> None:
        example = ROOT / "python/examples/gpt2.py"
        with tempfile.TemporaryDirectory() as folder:
            done = subprocess.run([sys.executable, example, folder], capture_output=True, text=True)
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertIn("@triton.jit", Path(folder, "main.py").read_text())
            self.assertIn("transformer.h.0.mlp", Path(folder, "report.html").read_text())
        self.assertIn("modeling_gpt2.py:", done.stdout)
        self.assertIn("'fallbacks': []", done.stdout)
        self.assertIn(example.read_text().partition("import fusescope\n\n")[2], (ROOT / "docs/python.md").read_text())
