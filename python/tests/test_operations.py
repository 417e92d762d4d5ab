"""Each rule against PyTorch, on values and types at which they could differ."""

from math import inf, nan
from typing import Any

import torch
from torch import randn, tensor
from torch.nn import functional

from .harness import Case, compiled, last
from .operators import judge

EDGES = [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 1.5, 2.5, -2.5, 7.0, 1e-20, 90.0, -90.0, 1e30, inf, -inf, nan]
UNARY = """abs acos acosh asin asinh atan atanh ceil cos cosh erf erfc exp exp2 expm1 floor isinf isnan log log10 log1p
    log2 logical_not neg reciprocal relu round rsqrt sigmoid sign sin sinh sqrt tan tanh trunc nan_to_num"""
BINARY = """add sub mul div maximum minimum fmax fmin atan2 copysign pow fmod remainder floor_divide eq ne lt le gt ge
    logical_and logical_or logical_xor"""


class Pointwise(Case):
    def test_functions_at_their_edges(self) -> None:
        functions = [*(getattr(torch, name) for name in UNARY.split()), functional.silu, functional.softplus]
        self.check(lambda x: [it(x) for it in functions] + [x**it for it in (0, 0.5, -0.5, -2, 3, 1.5)], tensor(EDGES))

    def test_pairs_of_edges(self) -> None:
        functions, edges = [getattr(torch, name) for name in BINARY.split()], tensor([*EDGES[:10], *EDGES[-3:]])
        self.check(lambda x, y: [it(x, y) for it in functions], edges[:, None], edges)

    def test_integers_wrap_divide_and_compare_as_their_type_does(self) -> None:
        def function(x: Any) -> Any:
            divided = x // 7, x % 7, torch.div(x, 7, rounding_mode="trunc"), torch.fmod(x, 7), x / 3
            return x + x, x * 3, -x, ~x, x.abs(), x > 100, x.clamp(3, 120), x.float(), x.long(), x.sign(), *divided

        values = tensor([0, 1, -1, 100, -100, 127, -128])
        self.check(
            lambda *all: [function(it) for it in all], *(values.to(it) for it in (torch.int8, torch.uint8, torch.int64))
        )

    def test_types_are_promoted(self) -> None:
        def function(flag: Any, count: Any, half: Any, double: Any) -> Any:
            mixed = flag + flag, flag * count, count * 0.5, half * double, half == 0.1, count > 1.5, half + count
            return (
                *mixed,
                torch.where(flag, count, 2.5),
                half.to(torch.uint8),
                half.bool(),
                torch.add(half, half, alpha=3),
            )

        inputs = tensor([True, False, True]), tensor([1, 2, 3], dtype=torch.int32), tensor([0.1, 0, 3.7]).half()
        self.check(function, *inputs, tensor(1e4, dtype=torch.float64), tolerance=None)

    def test_16_bit_floats_round_after_each_operation(self) -> None:
        x, y = randn(4, 64).bfloat16(), randn(4, 64).bfloat16()
        self.check(lambda x, y: ((x + y) * y - x, (x * 0.3).float()), x, y, tolerance=0)


class Reductions(Case):
    def test_over_any_dimensions(self) -> None:
        def function(x: Any) -> Any:
            moments = x.mean((0, 2)), x.var(1), x.std(), *torch.var_mean(x, -1, correction=0, keepdim=True)
            others = x.norm(dim=1), x.logsumexp(0), (x > 0).any(1), (x > -2).all(), (x > 0).sum(), x.cumsum(1)
            return x.sum(), x.sum(1, keepdim=True), x.prod(0), x.amax(-1), x.min(), *moments, *others

        self.check(function, randn(3, 5, 7))

    def test_long_sums_are_as_accurate_as_pytorchs(self) -> None:
        x = torch.rand(1 << 22) + 100
        self.check(lambda x: (x.sum(), x.view(-1, 4).mean(0), x.view(-1, 2).var(0)), x, tolerance=2e-6)

    def test_the_first_extreme_wins_and_a_nan_wins_over_all(self) -> None:
        x = tensor([[1, 3, 3, 0], [2, nan, 5, nan], [-inf, -inf, -inf, -inf]])
        self.check(lambda x: (*x.max(1), *x.min(0), x.argmax(), x.argmin(1, keepdim=True), x.amax(1)), x)

    def test_softmax_and_norms(self) -> None:
        def function(x: Any, weight: Any, statistics: Any) -> Any:
            norms = functional.layer_norm(x, (16,), weight, weight), functional.rms_norm(x, (16,), weight)
            batch = functional.batch_norm(x, statistics, statistics.abs(), statistics), functional.group_norm(x, 2)
            return x.softmax(-1), x.log_softmax(1), (x - inf).softmax(0), *norms, *batch

        self.check(function, randn(2, 6, 16) + 10, randn(16), randn(6))


class Contractions(Case):
    def test_products(self) -> None:
        def function(x: Any, weight: Any, vector: Any) -> Any:
            ignored = torch.addmm(vector[:9] * nan, x[0], weight.T, beta=0, alpha=2)
            return functional.linear(x, weight, vector[:9]), x @ x.mT, weight @ vector, vector @ vector, ignored

        self.check(function, randn(2, 5, 12), randn(9, 12), randn(12))

    def test_attention_with_groups_masks_and_a_hidden_row(self) -> None:
        def function(query: Any, key: Any, mask: Any) -> Any:
            attend = functional.scaled_dot_product_attention
            return attend(query, key, key, is_causal=True, enable_gqa=True), attend(
                query, query, query, mask, scale=0.3
            )

        mask = randn(24, 24) > 0
        mask[3] = False
        self.check(function, randn(2, 4, 24, 16), randn(2, 2, 24, 16), mask)

    def test_convolutions_and_pools(self) -> None:
        def function(x: Any, weight: Any) -> Any:
            grouped = functional.conv2d(x, weight, weight[:, 0, 0, 0], (2, 1), (1, 2), (1, 2), groups=2)
            largest = functional.max_pool2d(x.round(), 3, 2, 1, ceil_mode=True, return_indices=True)
            means = [functional.avg_pool2d(x, 3, 2, 1, True, counts) for counts in (False, True)]
            return grouped, functional.conv1d(x[:, :2, 0], weight[..., 0]), *largest, *means

        self.check(function, randn(2, 4, 8, 9), randn(6, 2, 3, 2))


class Movement(Case):
    def test_views_of_views(self) -> None:
        def function(x: Any) -> Any:
            views = x.view(4, 15)[1:, ::2], x.permute(2, 0, 1).reshape(6, 10), x.view(5, 12).T[3], x.diagonal(1, 0, 2)
            more = x[-1, None, -3:].expand(2, -1, -1), *x.split([1, 3], 1), x.view(6, 10).view(2, 30).unbind()[1]
            return [it + 1 for it in (*views, *more)]

        self.check(function, randn(3, 4, 5))

    def test_joins_and_copies(self) -> None:
        def function(x: Any) -> Any:
            y = x.clone()
            y[1:, ::2] = 0
            y[0] += 1
            joined = torch.cat([x, x.new_empty(0), x[:, :2].long(), x * 2], 1), torch.stack([x, -x], 1)
            moved = x.flip(0, 1), x.repeat(2, 1, 2), x.tril(1), x.triu(-1), x.roll(2, 1)
            return y, *joined, *moved, functional.pad(x, (2, -1, 0, 1), value=3), x + torch.arange(1, 11, 2)

        self.check(function, randn(4, 5))

    def test_indices_that_are_data(self) -> None:
        def function(x: Any, rows: Any, labels: Any) -> Any:
            chosen = x[rows - 4], x[:, rows, rows], x[rows, :, rows[:1]], x.index_select(2, rows[0])
            loss = functional.cross_entropy(x[0], labels, ignore_index=-100)
            return *chosen, x[0].gather(1, rows), functional.embedding(rows, x[1]), loss

        self.check(function, randn(4, 4, 5), tensor([[0, 3, 1], [2, 2, 0]]), tensor([4, -100, 0, 2]))

    def test_an_index_out_of_range_raises_what_pytorch_raises(self) -> None:
        function, table = compiled(lambda rows, table: functional.embedding(rows, table) + 1), randn(5, 16)
        for wrong in (5, -1, 1 << 40):
            with self.assertRaisesRegex(IndexError, "index out of range"):
                function(tensor([0, wrong]), table)
        self.assert_same(function(tensor([4, 0]), table), table[[4, 0]] + 1)
        self.assertIn("aten.embedding.default", last()["operations"])


class Samples(Case):
    def test_a_few_of_pytorchs_own(self) -> None:
        """`scripts/bench backend-operators` runs them all."""
        for name, dtype in {
            "add": torch.int32,
            "gather": torch.float32,
            "max.reduction_with_dim": torch.bool,
            "nn.functional.layer_norm": torch.bfloat16,
            "var": torch.float64,
        }.items():
            with self.subTest(name):
                verdict = judge(name, 4, dtype)
                self.assertEqual((verdict["wrong"], verdict["left"]), ([], []))
                self.assertGreater(verdict["kernels"], 0)
