"""What `torch.compile` promises, whatever the operations are."""

import concurrent.futures
import copy
import os
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch import nn, randn
from torch.nn import functional

import fusescope
from fusescope import _native
from fusescope._torch import library

from .harness import Case, compiled, last, left_to_pytorch, output_of, start_python
from .models import Block


class Partitions(Case):
    def test_what_has_no_kernel_stays_with_pytorch_and_says_why(self) -> None:
        def function(x: Any, counts: Any) -> Any:
            spectrum = torch.fft.rfft((x * 2).sort().values + 1)
            return spectrum.abs().sum(-1), counts // (counts + 1)

        inputs = randn(4, 16), torch.arange(5)
        self.assert_same(compiled(function)(*inputs), function(*inputs))
        reasons = left_to_pytorch()
        self.assertEqual(reasons["aten.sort.default"], "no kernel is written for it")
        self.assertEqual(reasons["aten.abs.default"], "no kernel takes torch.complex64")
        self.assertEqual(reasons["aten.floor_divide.default"], "an integer division might trap")
        self.assertEqual(last()["operations"], {"aten.mul.Tensor": 1, "aten.add.Tensor": 2, "aten.sum.dim_IntList": 1})

    def test_a_contraction_goes_where_it_is_predicted_to_be_faster(self) -> None:
        def function(x: Any) -> Any:
            return (x @ x).relu()

        x = randn(512, 512) / 16
        for speed, calls in (
            (library.Library(1e13, 0), 1),
            (library.Library(1e13, 1), 0),
            (library.Library(1e9, 0), 0),
        ):
            torch._dynamo.reset()
            with (
                mock.patch.object(library, "measured", return_value=speed),
                mock.patch.dict(os.environ, FUSESCOPE_CACHE=os.devnull),
            ):
                self.assert_same(compiled(function, contractions="fastest")(x), function(x))
            self.assertEqual(last()["library_calls"], calls)
            self.assertEqual(["predicted" in it["reason"] for it in last()["library"]], [True] * calls)

    def test_each_kind_of_library_is_measured_once(self) -> None:
        def function(x: Any, weight: Any) -> Any:
            attended = functional.scaled_dot_product_attention(x, x, x)
            return functional.conv2d(x, weight), x.view(512, -1) @ x.view(-1, 512), attended

        inputs = randn(1, 32, 128, 64), randn(64, 32, 3, 3)
        with mock.patch.object(library, "measured", wraps=library.measured) as measured:
            for given in (inputs, (inputs[0], inputs[1][:48])):
                self.assert_same(compiled(function, contractions="fastest")(*given), function(*given), 1e-3)
                self.assertEqual([it for it in left_to_pytorch().values() if "predicted" not in it], [])
        self.assertEqual(sorted(it.args[0] for it in measured.call_args_list), ["attention", "convolution", "product"])

    def test_random_numbers_are_those_of_eager_mode(self) -> None:
        def function(x: Any) -> Any:
            return functional.dropout(functional.dropout(x + 1, 0.3) * torch.rand_like(x), 0.5) + torch.randn(8)

        x = randn(32, 8)
        self.assert_same(*((torch.manual_seed(1), it(x))[1] for it in (compiled(function), function)))

    def test_sizes_that_depend_on_data_and_control_flow(self) -> None:
        def function(x: Any) -> Any:
            kept = (x * 2)[x > 0]
            return torch.cond(x.sum() > 0, torch.sin, torch.cos, (x + 1,)) * x.max().item(), kept + 1

        for x in (randn(9), -randn(9).abs()):
            self.assert_same(torch.compile(function, backend="fusescope", fullgraph=True)(x), function(x))
        self.assertGreater(last()["kernels"], 0)

    def test_a_refusal_costs_one_operation_and_a_fault_costs_no_answer(self) -> None:
        emit, x = _native.emit, randn(3, 11)

        def refusing(text: str, *others: Any) -> Any:
            for line in (number for number, it in enumerate(text.splitlines(), 1) if "math.tan " in it):
                raise fusescope.Error(f"{line}:1: not today")
            return emit(text, *others)

        with mock.patch.object(_native, "emit", refusing):
            self.assert_same(compiled(lambda x: x.exp().tan() + 1)(x), x.exp().tan() + 1, 1e-3)
        self.assertEqual((left_to_pytorch(), last()["kernels"]), ({"aten.tan.default": "not today"}, 2))
        with mock.patch("fusescope._torch.compiler.Graph", side_effect=KeyError), self.assertLogs("fusescope"):
            self.assert_same(compiled(lambda x: x - 2)(x), x - 2)
        self.assertEqual(left_to_pytorch(), {"the graph": "KeyError()"})

    def test_a_wrong_option_is_an_error(self) -> None:
        with self.assertRaisesRegex(Exception, "no option 'fast'; it has contractions"):
            compiled(torch.sin, fast=True)(randn(2))


class Memory(Case):
    def test_strided_misaligned_and_overlapping_inputs_are_read_in_place(self) -> None:
        whole = randn(40, 70)
        inputs = whole.T, whole[1:, 3::2], whole[0].expand(5, -1), whole.view(-1)[1:257], whole[0].unfold(0, 8, 3)
        function = compiled(lambda *all: [(it * 2, it.sum(-1)) for it in all])
        function(*inputs)
        with torch.profiler.profile() as profile:
            results = function(*inputs)
        self.assert_same(results, [(it * 2, it.sum(-1)) for it in inputs])
        self.assertEqual([it[0].stride() for it in results], [(it * 2).stride() for it in inputs])
        self.assertEqual({it.name for it in profile.events() if "aten::" in it.name}, {"aten::empty_strided"})

    def test_channels_last_stays(self) -> None:
        x = randn(2, 8, 5, 5).contiguous(memory_format=torch.channels_last)
        result = self.check(lambda x, weight: functional.conv2d(x, weight, padding=1).relu(), x, randn(8, 8, 3, 3))
        self.assertTrue(result.is_contiguous(memory_format=torch.channels_last))

    def test_updates_reach_inputs_and_their_aliases(self) -> None:
        def function(x: Any, y: Any) -> Any:
            x.mul_(2)
            y[1:].add_(x[:-1] + 1)
            return x + y

        ways: list[Any] = [lambda it: (it[:6], it[6:]), lambda it: (it[:6], it[3:9]), lambda it: (it, it)]
        for parts in ways:
            torch._dynamo.reset()
            ours, theirs = (torch.arange(12.0) for _ in range(2))
            self.assert_same((compiled(function)(*parts(ours)), ours), (function(*parts(theirs)), theirs))
            self.assertGreater(last()["kernels"], 0)

    def test_results_alias_what_they_would_in_eager_mode(self) -> None:
        def function(x: Any) -> Any:
            y = x + 1
            return y, y.T[1], x[0], x.clone(), x + 1

        y, row, first, twin, other = self.check(function, x := randn(3, 4))
        memory = [it.untyped_storage().data_ptr() for it in (y, row, x, first, twin, other)]
        self.assertEqual([memory.index(it) for it in memory], [0, 0, 2, 2, 4, 5])

    def test_empty_tensors_and_those_of_rank_0(self) -> None:
        def function(nothing: Any, x: Any, one: Any) -> Any:
            return (
                nothing + 1,
                nothing.sum(0) + x,
                nothing.T @ nothing,
                torch.cat([nothing, x[None]]),
                one.softmax(0) * one,
            )

        inputs = randn(0, 3), randn(3), randn(())
        self.assert_same(compiled(function)(*inputs), function(*inputs))
        self.assertEqual(set(left_to_pytorch().values()), {"a tensor is empty"})

    def test_threads_share_kernels(self) -> None:
        function, inputs = compiled(lambda x: (x @ x).softmax(0) @ x), list(randn(16, 32, 32))
        function(inputs[0])
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            self.assert_same(list(pool.map(function, inputs)), [(x @ x).softmax(0) @ x for x in inputs])


class DynamicShapes(Case):
    def check_sizes(self, function: Any, make: Any, *sizes: tuple[int, ...]) -> None:
        """One compilation serves them all."""
        before, fast = len(fusescope.compilations()), compiled(function, dynamic=True)
        for inputs in (make(*it) for it in sizes):
            self.assert_same(fast(*inputs), function(*inputs))
        self.assertEqual((len(fusescope.compilations()) - before, left_to_pytorch()), (1, {}))

    def test_a_transformer_block(self) -> None:
        with torch.no_grad():
            self.check_sizes(Block(32, 2), lambda *sizes: [randn(*sizes, 32)], (3, 17), (2, 5), (4, 70))

    def test_integers_of_any_size_and_sign(self) -> None:
        self.check_sizes(lambda x, n: (x + n, x < n), lambda n: (torch.arange(40), n), (5,), (1 << 60,), (-7,))

    def test_sizes_in_subscripts_and_values(self) -> None:
        def function(x: Any, y: Any) -> Any:
            joined = torch.cat([x, y[1:]]).flip(0)
            return (
                joined[-3:] / x.shape[0],
                joined.reshape(-1)[::2] + 1,
                joined.T.mean(1),
                y[-1] * torch.arange(y.shape[1]),
            )

        self.check_sizes(function, lambda a, b, c: (randn(a, c), randn(b, c)), (5, 7, 4), (9, 4, 33), (6, 3, 2))


class Training(Case):
    def check_training(self, model: Any, batches: list[Any], dynamic: bool) -> None:
        def steps(model: Any, forward: Any) -> list[Any]:
            optimizer, seen = torch.optim.SGD(model.parameters(), lr=0.05), []
            torch.manual_seed(1)
            for x in batches:
                optimizer.zero_grad()
                (loss := (forward(x) - 1).square().mean()).backward()
                seen.append((loss.detach(), [it.grad.clone() for it in model.parameters()]))
                optimizer.step()
            return [seen, list(model.buffers())]

        twin = copy.deepcopy(model)
        self.assert_same(steps(model, compiled(model, dynamic)), steps(twin, twin))

    def test_ten_steps_of_a_block(self) -> None:
        self.check_training(Block(32, 2), list(randn(10, 2, 16, 32)), dynamic=False)
        self.assertEqual(left_to_pytorch(), {})
        self.assertGreater(last()["operations"]["aten.mm.default"], 4, "the backward graph is missing")

    def test_running_statistics_dropout_and_changing_batches(self) -> None:
        model = nn.Sequential(
            nn.Conv1d(2, 4, 3), nn.BatchNorm1d(4), nn.ReLU(), nn.Dropout(0.2), nn.Flatten(), nn.Linear(24, 3)
        )
        self.check_training(model, [randn(count, 2, 8) for count in (5, 7, 9)], dynamic=True)
        self.assertIn("aten.threshold_backward.default", last()["operations"])

    def test_a_graph_can_be_retained(self) -> None:
        x = randn(8, requires_grad=True)
        y = compiled(lambda x: (x.sin() @ x.outer(x)).tanh().sum())(x)
        self.assert_same(torch.autograd.grad(y, x, retain_graph=True), torch.autograd.grad(y, x), tolerance=0)


class Processes(Case):
    PROGRAM = """
        import torch
        function = lambda x: (x * 3).softmax(-1)
        x = torch.randn(7, 40)
        torch.testing.assert_close(torch.compile(function, backend="fusescope")(x), function(x))
        import fusescope
        print(fusescope.last_compilation()["kernels"], fusescope.last_compilation()["cached"])
    """

    def test_the_cache_survives_races_and_damage(self) -> None:
        with tempfile.TemporaryDirectory() as cache:
            racing = [start_python(self.PROGRAM, FUSESCOPE_CACHE=cache) for _ in range(2)]
            self.assertIn("1 False", [output_of(it) for it in racing])
            self.assertEqual(output_of(start_python(self.PROGRAM, FUSESCOPE_CACHE=cache)), "1 True")
            files = [it for it in Path(cache).rglob("*") if it.is_file()]
            self.assertEqual(sorted(it.parent.name for it in files), ["graphs", "kernels"])
            for file in files:
                file.write_bytes(file.read_bytes().replace(b"3.0f", b"4.0f"))
            self.assertEqual(output_of(start_python(self.PROGRAM, FUSESCOPE_CACHE=cache)), "1 False")

    def test_the_cache_tells_graphs_apart_and_need_not_be_writable(self) -> None:
        x = randn(6, 6)
        for factor, given, is_cached in (
            (2, x, False),
            (2, x, True),
            (3, x, False),
            (3, x.T, None),
            (3, x.double(), False),
        ):
            torch._dynamo.reset()
            self.check(lambda x, factor: x.cos() * factor + x[0], given, factor)
            self.assertIn(is_cached, (last()["cached"], None))
        with mock.patch.dict(os.environ, FUSESCOPE_CACHE=os.devnull):
            self.check(lambda x: x.cos() * 5, x)

    def test_without_a_device_pytorch_runs_it(self) -> None:
        with tempfile.TemporaryDirectory() as nothing:
            code = self.PROGRAM + "    print(fusescope.last_compilation()['fallbacks'][0]['reason'])"
            output = output_of(start_python(code, OCL_ICD_VENDORS=nothing))
        self.assertRegex(output, r"^0 \w+\nno OpenCL device: install")

    def test_a_forked_process_gets_answers(self) -> None:
        code = """
            import os, torch
            function, x = torch.compile(lambda x: x * 2 + 1, backend="fusescope"), torch.ones(3)
            function(x)
            if os.fork() == 0:
                print(function(x).tolist(), flush=True)
                os._exit(0)
            os.wait()
        """
        self.assertEqual(output_of(start_python(code)), "[3.0, 3.0, 3.0]")

    def test_the_route_for_cards_under_tritons_interpreter(self) -> None:
        code = """
            import torch
            from tests.harness import compiled, last, left_to_pytorch

            def function(x, weight, rows, bytes):
                return torch.nn.functional.linear(x.transpose(0, 1), weight).softmax(-1), weight[rows] * 2, bytes + 1

            fast = compiled(function, dynamic=None, target="triton")
            for count in (5, 9):
                integers = torch.tensor([1, -2]), torch.arange(200, 204).byte()
                inputs = torch.randn(count, 3, 32), torch.randn(16, 32), *integers
                torch.testing.assert_close(fast(*inputs), function(*inputs), rtol=1e-4, atol=1e-5)
                print(last()["kernels"] > 0, left_to_pytorch())
        """
        self.assertEqual(output_of(start_python(code, TRITON_INTERPRET="1")), "True {}\nTrue {}")
