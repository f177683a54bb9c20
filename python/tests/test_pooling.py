"""Pooling over large windows, which Inductor alone leaves to the host or to a slow loop."""

import torch
import torch.nn.functional as F

import trihex


def test_large_windows_export(tmp_path):
    def pools(x):
        return (
            F.adaptive_avg_pool2d(x, (3, 2)),
            F.adaptive_avg_pool3d(x, (2, 3, 4)),
            F.adaptive_max_pool2d(x, 1),
            F.adaptive_max_pool2d(x, (10, 17)),
            *F.adaptive_max_pool2d(x.round(), (2, 3), return_indices=True),
            *F.max_pool2d(x.round(), (7, 5), (2, 1), 2, ceil_mode=True, return_indices=True),
            F.avg_pool2d(x, 7, 2, 3, ceil_mode=True),
            F.avg_pool2d(x, (6, 5), 3, 2, ceil_mode=True, count_include_pad=False),
        )

    assert trihex.export(pools, torch.randn(1, 3, 20, 17), tmp_path, progress=False).matches
