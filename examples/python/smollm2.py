"""Exports SmolLM2 with 4-bit weights, and has smollm2.c answer a prompt. Needs transformers."""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

import torch
from simulating import run_main
from torchao.quantization import IntxWeightOnlyConfig, PerGroup, quantize_
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

import trihex

LONGEST_PROMPT, CACHE_LENGTH, MEASURED_POSITION = 64, 256, 128
# Rounding may decide between two logits that are this close, as a share of the largest.
NEAR_TIE = 1e-4


def load(name: str) -> Any:
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()
    int4 = torch.int4  # type: ignore[attr-defined]
    quantize_(model, IntxWeightOnlyConfig(weight_dtype=int4, granularity=PerGroup(32)))
    if model.config.tie_word_embeddings:
        model.get_input_embeddings().weight = model.get_output_embeddings().weight
    model.generation_config.update(use_cache=True, cache_implementation="static")
    return model


def export(model: Any, prompt: torch.Tensor, folder: Path, board: str) -> trihex.Report:
    """The module of transformers keeps its cache in buffers, which become the library's state."""
    step = TorchExportableModuleWithStaticCache(model, batch_size=1, max_cache_len=CACHE_LENGTH)
    whole = {"input_ids": prompt, "cache_position": torch.tensor([0])}
    one = {"input_ids": prompt[:, -1:], "cache_position": torch.tensor([MEASURED_POSITION])}
    length = torch.export.Dim("length", max=LONGEST_PROMPT)
    entries = {
        "prefill": trihex.Entry(step, whole, {"input_ids": {1: length}, "cache_position": None}),
        "decode": trihex.Entry(step, one),
    }
    calls = [("decode", one)]
    return trihex.export(entries, folder, name="smollm2", board=board, calls=calls)


def compare(model: Any, prompt: torch.Tensor, answer: torch.Tensor) -> None:
    """Up to the first difference, PyTorch would generate its likeliest token at each position."""
    with torch.no_grad():
        logits = model(torch.cat([prompt, answer[None, :-1]], 1)).logits[0, -len(answer) :]
    gaps = logits.amax(1) - logits.gather(1, answer[:, None])[:, 0]
    if not gaps.any():
        print(f"these are the {len(answer)} tokens that PyTorch generates")
        return
    at = int(gaps.nonzero()[0])
    print(f"at token {at}, PyTorch prefers another by {gaps[at]:.3g} in {logits[at].max():.3g}")
    if not gaps[at] <= NEAR_TIE * logits[at].abs().max():
        sys.exit("that is no near tie")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", default="out", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--prompt", default="Explain what a digital signal processor does.")
    parser.add_argument("--board", default="sm8550")
    options = parser.parse_args()

    tokenizer, model = AutoTokenizer.from_pretrained(options.model), load(options.model)
    chat = [{"role": "user", "content": options.prompt}]
    encoded = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    prompt = encoded["input_ids"]

    start = time.monotonic()
    report = export(model, prompt, options.folder, options.board)
    print(report, f"exported in {time.monotonic() - start:.0f} s", sep="\n")
    if nanoseconds := report.total.estimated_cold_ns:
        print(f"at position {MEASURED_POSITION}: about {1e9 / nanoseconds:.1f} tokens a second")
    answer = run_main("smollm2", options.folder, options.board, prompt)
    print(tokenizer.decode(answer))
    compare(model, prompt, answer)
    if not report.matches:
        sys.exit("the logits or the cache differ from eager PyTorch's")


if __name__ == "__main__":
    main()
