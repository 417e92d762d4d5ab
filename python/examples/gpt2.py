"""From a stock Hugging Face model to its report and its kernels: `python gpt2.py FOLDER [MODEL]`."""

import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, GPT2Config

import fusescope

folder, *name = sys.argv[1:]
small = GPT2Config(n_layer=2, n_head=2, n_embd=64, vocab_size=256, bos_token_id=0, eos_token_id=0)
model = (AutoModelForCausalLM.from_pretrained(*name) if name else AutoModelForCausalLM.from_config(small)).eval()
inputs = {"input_ids": torch.randint(0, 256, (1, 32)), "use_cache": False}

# What fuses on an H100, what does not, and why.
report = fusescope.analyze(model, inputs, machine="h100")
print(report)

# The kernels for that card, and the report as a page beside them.
fusescope.emit(report.mlir, target="triton", machine="h100", output=folder)
Path(folder, "report.html").write_text(report.html())

# The model itself, in kernels for the device that it is on.
fast = torch.compile(model, backend="fusescope")
with torch.no_grad():
    torch.testing.assert_close(fast(**inputs).logits, model(**inputs).logits, rtol=1e-4, atol=1e-4)
print(fusescope.last_compilation())
