"""Fields a second of `turbjax.fill`, beside a stand-in for the authors' network. A field is one member."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import diffusers
import numpy as np
import torch

import turbjax
from turbjax.data.planes import shifted

PEER_BATCH = 4
AUTHORS_STEPS = {"palette": 1000, "repaint": 9910}


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def peer_evaluation() -> float:
    """Seconds for one field to pass once through a U-Net of the authors' shape. The weights do not affect the time."""
    network = diffusers.UNet2DModel(
        sample_size=64,
        in_channels=2,
        out_channels=1,
        block_out_channels=(64, 128, 256, 512),
        attention_head_dim=32,
        down_block_types=("DownBlock2D",) * 4,
        up_block_types=("UpBlock2D",) * 4,
        downsample_type="resnet",
        upsample_type="resnet",
        resnet_time_scale_shift="scale_shift",
    ).eval()
    planes = torch.randn(PEER_BATCH, 2, 64, 64)
    with torch.inference_mode():
        return statistics.median([seconds(lambda: network(planes, 500)) for _ in range(6)][1:]) / PEER_BATCH


def main() -> None:
    model, test = turbjax.load(), turbjax.open_data().test
    planes = np.where(turbjax.masks.square(40), np.nan, shifted(test, np.arange(256), 0).fields[..., 0])
    peer = peer_evaluation()
    print(f"The stand-in takes {1e3 * peer:.0f} ms an evaluation, so {1e3 * peer:.0f} s a field at 1,000 steps.\n")
    print(f"{'method':8} {'planes':>6} {'members':>7} {'call':>6} {'seconds':>8} {'fields/s':>9} {'× stand-in':>11}")
    for method, members, counts in (("palette", 8, (1, 1, 16, 256)), ("repaint", 1, (1, 64))):
        for call, count in enumerate(counts):
            start = time.perf_counter()
            turbjax.fill(planes[:count], model, method=method, samples=members)
            taken = time.perf_counter() - start
            rate = count * members / taken
            gain, state = rate * peer * AUTHORS_STEPS[method], "warm" if call else "cold"
            print(f"{method:8} {count:6} {members:7} {state:>6} {taken:8.2f} {rate:9.1f} {gain:11,.0f}", flush=True)


if __name__ == "__main__":
    main()
