"""From a model to firmware. main.c calls the library that this writes:

python digits.py
trihex image main.c out/libdigits.a -I out --board sm8550 --kind sim -o app.elf
trihex sim app.elf
"""

import torch
from torch import nn

import trihex

layers = [nn.Conv2d(1, 32, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(5408, 10)]
samples = [torch.rand(1, 1, 28, 28) for _ in range(8)]
model = trihex.quantize(nn.Sequential(*layers, nn.Softmax(-1)).eval(), samples)
print(trihex.export(model, samples[0], "out", name="digits", board="sm8550"))
