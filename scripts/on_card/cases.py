"""Which workloads are timed, in which types and at which sizes."""

from dataclasses import dataclass

MEMORY_BOUND = ("rms_norm", "softmax", "swiglu", "rope", "gelu_bias", "cross_entropy", "adam", "layer_norm_backward")
PRODUCT, ATTENTION = "linear_gelu", "causal_attention"
OTHERS = ("grouped_attention", "norm_linear_gelu", "decode_mlp", "conv_relu_conv", "block")


@dataclass(frozen=True)
class Mode:
    name: str
    target: str
    # Triton's interpreter computes wrongly in bf16.
    narrow: str
    rows: int
    columns: int
    side: int
    tokens: int
    heads: int
    depth: int

    def cases(self) -> list[str]:
        """Those that have goals come first, in case time runs out."""
        return [f"{name}-{ty}" for name in (PRODUCT, ATTENTION, *MEMORY_BOUND, *OTHERS) for ty in (self.narrow, "f32")]


# An array of 16-bit floats is five times an H100's cache.
CARD = Mode("card", "cuda", "bf16", rows=16384, columns=8192, side=4096, tokens=4096, heads=32, depth=128)
REHEARSAL = Mode("rehearsal", "opencl", "f16", rows=32, columns=256, side=128, tokens=128, heads=4, depth=16)
MODES = {mode.name: mode for mode in (CARD, REHEARSAL)}
