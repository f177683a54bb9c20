"""Exports all-MiniLM-L6-v2 and embeds a sentence with the Hexagon code. Needs transformers."""

import argparse
import sys

import torch
from transformers import AutoModel, AutoTokenizer

import trihex

NAME = "sentence-transformers/all-MiniLM-L6-v2"


class Embedder(torch.nn.Module):
    """The encoder, and the pooling that its model card asks for: the tokens' mean, normalized."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(NAME, add_pooling_layer=False)

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        states = self.encoder(input_ids=tokens, attention_mask=mask).last_hidden_state
        mean = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        return torch.nn.functional.normalize(mean, dim=-1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", default="out", help="where the library goes")
    parser.add_argument("--text", default="A small signal processor reads this sentence by itself.")
    parser.add_argument("--tokens", type=int, default=64, help="the length that text is padded to")
    parser.add_argument("--board", default="sm8550")
    parser.add_argument("--math", default="default")
    options = parser.parse_args()

    encoded = AutoTokenizer.from_pretrained(NAME)(
        options.text,
        padding="max_length",
        truncation=True,
        max_length=options.tokens,
        return_tensors="pt",
    )
    inputs = (encoded["input_ids"].int(), encoded["attention_mask"].int())
    model = Embedder().eval()
    report = trihex.export(
        model, inputs, options.folder, name="minilm", board=options.board, math=options.math
    )
    print(report)
    (embedding,) = report.outputs
    cosine = float(torch.cosine_similarity(embedding.value.double(), embedding.expected.double()))
    print(f"cosine with eager PyTorch's embedding: {cosine:.12f}")
    if not cosine >= 0.9999:
        sys.exit("the embeddings differ")


if __name__ == "__main__":
    main()
