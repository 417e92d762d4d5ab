"""Stock architectures, through the backend."""

from typing import Any
from unittest import mock

import torch
from torch import nn, randn

from fusescope._torch import sharing, targets

from .harness import Case, compiled, last, left_to_pytorch
from .models import stock


class Models(Case):
    def test_stock_models_run_wholly_in_kernels(self) -> None:
        for name in ("bert", "gpt2", "llama", "vit", "resnet", "whisper"):
            with self.subTest(name), torch.no_grad():
                model, inputs = stock(name)
                self.assert_same(compiled(model)(**inputs)[0], model(**inputs)[0])
                self.assertEqual(left_to_pytorch(), {})
                self.assertGreater(last()["kernels"], 4)

    def test_equal_layers_are_compiled_once(self) -> None:
        layers = [it for _ in range(6) for it in (nn.LayerNorm(48), nn.Linear(48, 48), nn.Tanh())]
        shared: list[Any] = []

        def share(*arguments: Any) -> Any:
            shared.extend(sharing.share(*arguments))
            return tuple(shared)

        with mock.patch.object(targets, "share", share), torch.no_grad():
            self.check(nn.Sequential(*layers), randn(512, 48))
        source, functions = shared
        self.assertGreaterEqual(len(functions), 6)
        self.assertEqual(source.count("__kernel"), len(set(functions)))
        self.assertLessEqual(len(set(functions)), len(functions) / 2)
