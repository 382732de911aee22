"""Write Heun's sampler, and score it against the built-in ones."""

import turbjax
from turbjax import diffusion, evaluation, methods


def heun(key, model, observation):
    denoiser = model.denoiser(observation)

    def step(key, state, level, following):
        first = denoiser(state.x, level)
        trial = diffusion.reverse_step(key, state.x, first, level, following)
        # The last step ends on the clean field, where there is no noise to take out.
        second = denoiser(trial, following._replace(sigma=following.sigma.clip(0.02)))
        return diffusion.State(diffusion.reverse_step(key, state.x, (first + second) / 2, level, following))

    kernel = diffusion.palette(diffusion.Kernel(diffusion.State, step), observation)
    return diffusion.sample(key, kernel, diffusion.even_log_snr(8), model.shape)


model, planes = turbjax.load(), turbjax.open_data().test
samplers = {"heun": heun, "palette": methods.Palette(), "repaint": methods.RePaint()}
results = {
    name: turbjax.evaluate(methods.reconstructor(sampler, model, members=2), planes, gap=24, fields=16)
    for name, sampler in samplers.items()
}
print(evaluation.table(results))
