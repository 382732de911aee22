"""The study's figures, with their captions."""

from collections.abc import Iterator

import jax
import numpy as np
from matplotlib.figure import Figure

from turbjax import diffusion
from turbjax.data.planes import DataSet
from turbjax.model import Model
from turbjax.plotting import curves, pictures
from turbjax.plotting.style import Study

SHOWN_GAPS = (24, 40, 62)
UNSHOWN_METHODS = ("estimate", "gappy_pod", "extended_pod", "shuffled")
"""They would crowd the panels: the first three look like kriging, and the last like the truth."""


def process(model: Model, data: DataSet) -> Figure:
    levels, (forward_key, backward_key) = diffusion.even_log_snr(32), jax.random.split(jax.random.key(0))
    shown = np.array([32, 22, 18, 15, 12, 8, 1])
    steps = [diffusion.Level(levels.alpha[number], levels.sigma[number]) for number in shown]
    forward = [jax.numpy.asarray(model.scaling.standardise(data.test.fields[0]))]
    for key, level, noisier in zip(jax.random.split(forward_key, len(steps)), steps, steps[1:], strict=False):
        forward.append(diffusion.renoise(key, forward[-1], level, noisier))
    kernel = diffusion.dpm_solver(model.denoiser(), eta=1.0)
    backward = np.asarray(diffusion.trajectory(backward_key, kernel, levels, model.shape))[shown - 1]
    log_snrs = np.asarray(levels.log_snr)[shown]
    return pictures.process(
        {"forward\n(read rightward)": np.stack(forward)[..., 0], "backward\n(read leftward)": backward[..., 0]},
        log_snrs,
    )


def all_figures(study: Study, data: DataSet, models: dict[str, Model]) -> Iterator[tuple[str, str, Figure]]:
    """Each figure's file name and caption, and the figure."""
    some = {gap: study[gap] for gap in SHOWN_GAPS if gap in study} or dict(list(study.items())[-3:])
    few = {
        gap: {name: one for name, one in each.items() if name not in UNSHOWN_METHODS} or each
        for gap, each in some.items()
    }
    if model := next((model for model in models.values() if "generate" in model.supports), None):
        caption = "Noising a test plane, and generating a new one (the paper's figures 1c and 2)."
        yield "process", caption, process(model, data)
    for prefix, what, numbers in (("", "speed", (5, 6, 7, 8)), ("grad_", "gradient", (9, 10, None, 11))):
        plots = {
            "scores": (f"Error and JS divergence of the {what} against the gap", curves.scores_against_gap, study),
            "pdfs": (f"PDFs of the {what} in the gap", curves.densities, few),
            "errors": (f"PDFs of each field's error in the {what}", curves.error_densities, few),
            "examples": (f"Reconstructions of the {what}, from each method's first member", pictures.examples, few),
        }
        for (name, (caption, draw, part)), number in zip(plots.items(), numbers, strict=True):
            yield f"{what}-{name}", caption + (f" (figure {number})." if number else "."), draw(part, prefix)
    yield "spectra", "Spectra of the whole plane, and their ratio to the truth's (figure 12).", curves.spectra(few)
    yield "flatness", "Flatness of increments with an end in the gap (figure 13).", curves.flatness(few)
    if method := next((name for each in some.values() for name, one in each.items() if one.members > 1), None):
        caption = "An ensemble's mean, spread and error. A calibrated ensemble has flat ranks."
        yield "ensemble", caption, pictures.ensembles(some, method)
    yield "cost", "Quality against cost, without fitting and compilation.", curves.quality_against_cost(some)
