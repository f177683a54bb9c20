# Kernels from camera, audio and detection code stay near what their arithmetic and traffic need.
# Each case.json says where its kernel comes from.
# RUN: %python %s %t
from pathlib import Path

from flat import check

BUDGETS = {
    "group_scale": 8192,
    "image_out_u8_k0": 5000,
    "instance_norm_f16_k1": 8000,
    "log_mel_f32_k0": 12000,
    "matvec_int4_f16_k0": 9000,
    "peaks_f32_k0": 70000,
    "segment_u8_k0": 200000,
    "sort_f16": 6000,
}
CASES = Path(__file__).parent / "Inputs/cases"
check({str(CASES / name): packets for name, packets in BUDGETS.items()}, "--math=fast")
