"""Small models, with random weights."""

import math
from typing import Any

import torch
from torch import nn
from torch.nn import functional


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.project, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def forward(self, x: Any) -> Any:
        query, key, value = self.project(self.norms[0](x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        scores = query @ key.mT / math.sqrt(query.shape[-1])
        seen = torch.ones(scores.shape[-2:], dtype=torch.bool, device=x.device).tril()
        mixed = functional.softmax(scores.masked_fill(~seen, -math.inf), -1) @ value
        x = x + self.mix(mixed.transpose(1, 2).flatten(2))
        return x + self.mlp(self.norms[1](x))


def stock(name: str) -> tuple[Any, dict[str, Any]]:
    """A Hugging Face architecture at a small size, and its inputs."""
    import transformers as hub

    tokens = {
        "input_ids": torch.randint(0, 64, (2, 16)),
        "attention_mask": (torch.arange(16) < torch.tensor([[16], [9]])).long(),
    }
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    words = {"vocab_size": 64, "bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0}
    match name:
        case "bert":
            return hub.BertModel(hub.BertConfig(**sizes, **words)).eval(), tokens
        case "gpt2":
            return hub.GPT2LMHeadModel(hub.GPT2Config(n_embd=32, n_layer=2, n_head=2, **words)).eval(), tokens
        case "llama":
            return hub.LlamaForCausalLM(hub.LlamaConfig(**sizes, **words, num_key_value_heads=1)).eval(), tokens
        case "vit":
            model = hub.ViTForImageClassification(hub.ViTConfig(**sizes, image_size=16, patch_size=4))
            return model.eval(), {"pixel_values": torch.randn(1, 3, 16, 16)}
        case "resnet":
            config = hub.ResNetConfig(embedding_size=8, depths=[1, 1], hidden_sizes=[8, 16], layer_type="basic")
            return hub.ResNetForImageClassification(config).eval(), {"pixel_values": torch.randn(1, 3, 32, 32)}
        case _:
            heads = {
                "encoder_attention_heads": 2,
                "decoder_attention_heads": 2,
                "encoder_layers": 1,
                "decoder_layers": 1,
            }
            config = hub.WhisperConfig(
                d_model=32, num_mel_bins=8, max_source_positions=16, decoder_start_token_id=0, **heads, **words
            )
            return hub.WhisperModel(config).encoder.eval(), {"input_features": torch.randn(1, 8, 32)}
