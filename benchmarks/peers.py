"""A U-Net of the authors' shape, from `diffusers`. The weights do not affect the time, so it is untrained."""

import diffusers
import torch

from benchmarks.timing import best_seconds, seconds

BATCH, FEW_STEPS = 4, 16


@torch.inference_mode()
def peer_seconds() -> tuple[float, float]:
    """For one field: a single evaluation, and `FEW_STEPS` of DPM-Solver++."""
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
    measured, scheduler = torch.randn(BATCH, 1, 64, 64), diffusers.DPMSolverMultistepScheduler()

    def sample() -> None:
        scheduler.set_timesteps(FEW_STEPS)
        x = torch.randn_like(measured)
        for level in scheduler.timesteps:
            x = scheduler.step(network(torch.cat([measured, x], 1), level).sample, level, x).prev_sample

    return best_seconds(lambda: network(measured.repeat(1, 2, 1, 1), 500)) / BATCH, seconds(sample) / BATCH
