"""Exports ResNet-18, in int8 or floats, and classifies a picture with it. Needs timm."""

import argparse
import sys

import timm
import torch
from PIL import Image
from torch.utils.flop_counter import FlopCounterMode

import trihex

LANES = 32


def drawn_picture() -> Image.Image:
    """So that the example needs no photograph."""
    size = (320, 320)
    fractal = Image.effect_mandelbrot(size, (-0.80, 0.05, -0.70, 0.15), 100)
    gradients = [Image.radial_gradient("L").resize(size), Image.linear_gradient("L").resize(size)]
    return Image.merge("RGB", [fractal, *gradients])


def multiply_floor(model: torch.nn.Module, pixels: torch.Tensor) -> int:
    """The packets that the products alone need, at 32 floats a packet; bytes go eight times as fast."""
    with FlopCounterMode(display=False) as counter:
        model(pixels)
    return int(counter.get_total_flops()) // 2 // LANES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", default="out", help="where the library goes")
    parser.add_argument("--picture", help="an image file to classify")
    parser.add_argument("--board", default="sm8550")
    parser.add_argument("--int8", action="store_true", help="quantize the model first")
    parser.add_argument("--math", default="default")
    options = parser.parse_args()

    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    picture = Image.open(options.picture).convert("RGB") if options.picture else drawn_picture()
    pixels = prepare(picture)[None]

    floor = multiply_floor(model, pixels) // (8 if options.int8 else 1)
    if options.int8:
        model = trihex.quantize(model, [pixels, pixels.flip(-1), pixels.flip(-2), pixels.flip(1)])
    report = trihex.export(
        model, pixels, options.folder, name="resnet18", board=options.board, math=options.math
    )
    print(report)
    (logits,) = report.outputs
    ours, theirs = (
        scores[0].topk(5).indices.tolist() for scores in (logits.value, logits.expected)
    )
    slack = report.arena_bytes / report.peak_live_bytes
    print(f"top 5 classes: {ours} on Hexagon, {theirs} in eager PyTorch")
    print(f"packets: {report.packets / floor:.2f} times the multiply floor of {floor:,}")
    print(f"arena: {slack:.3f} times the peak of live bytes")
    compared = 1 if options.int8 else 5  # quantized scores often tie
    if ours[:compared] != theirs[:compared] or not report.matches:
        sys.exit("the results differ")
    if (options.board, options.math) == ("sm8550", "default") and (
        report.packets > 2 * floor or slack > 1.2
    ):
        sys.exit("that is over twice the floor, or over 1.2 times the peak")


if __name__ == "__main__":
    main()
