import torch
from torch.nn.functional import scaled_dot_product_attention as attend

import trihex


def export(model, inputs, folder):
    report = trihex.export(model, inputs, folder, progress=False)
    assert report.matches
    return report


def test_a_step_reads_its_cache_in_place_up_to_its_position(tmp_path):
    def step(query, keys, values, position):
        seen = torch.arange(1024) <= position[:, None]
        keys, values = (x.float().repeat_interleave(2, 1) for x in (keys, values))
        return attend(query, keys, values, seen)

    cache = [torch.randn(1, 2, 1024, 64).half() for _ in range(2)]
    early, late = (
        export(step, (torch.randn(1, 4, 1, 64), *cache, torch.tensor([at])), tmp_path)
        for at in (20, 700)
    )
    assert early.packets < late.packets / 6
    assert late.packets < 2 * 700 * 30
    assert late.arena_bytes < cache[0].nbytes / 4


def test_scores_are_not_stored(tmp_path):
    def causal(*operands):
        return attend(*(x.transpose(1, 2) for x in operands), is_causal=True).transpose(1, 2)

    report = export(causal, [torch.randn(1, 300, 2, 24) for _ in range(3)], tmp_path)
    assert report.arena_bytes < 300 * 300 * 4


def test_masks_and_caches_of_bytes(tmp_path):
    lowest = torch.finfo(torch.float32).min

    def model(query, keys, values, scales, lengths):
        seen = torch.arange(40) < lengths[:, None, :, None]
        return (
            attend(query, keys * scales, values.float() * 0.02, seen, enable_gqa=True),
            attend(query[:, :2], keys / 64, values * scales, ~seen * lowest, scale=0.3),
        )

    cache = [torch.randint(-128, 128, (2, 2, 40, 32), dtype=torch.int8) for _ in range(2)]
    lengths = torch.tensor([[0, 7, 33], [5, 6, 7]])  # the first row has no key
    export(
        model, (torch.randn(2, 4, 3, 32), *cache, torch.rand(2, 2, 40, 1) / 50, lengths), tmp_path
    )
