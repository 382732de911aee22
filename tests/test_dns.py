import dataclasses
import functools
import json
import shutil

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray
from conftest import ROOT

import turbjax
from turbjax import InputError, cli, dns
from turbjax.dns import flow as terms
from turbjax.dns import run, snapshots, solver

GRID, KEY = dns.Grid(16), jax.random.key(0)
IDEAL = dns.Flow(viscosity=0, friction=0, sink=0, forcing=0)
Z, Y, X = np.indices((16,) * 3) * 2 * np.pi / 16
SMALL = {"grid": 16, "spin_up": 1.4, "interval": 0.3}


@functools.cache
def stepper(flow):
    return jax.jit(lambda key, state, dt: dns.advance(key, flow, GRID, state, dt, 4))


def evolve(flow, velocity, time, steps):
    state = dns.State(velocity, jnp.zeros((2, *velocity.shape), complex))
    for _ in range(steps // 4):
        state = stepper(flow)(KEY, state, time / steps)
    return state.velocity


@functools.cache
def random_flow():
    u = GRID.project(GRID.to_modes(np.random.default_rng(0).normal(size=(3, 16, 16, 16))) * GRID.inverse_k2)
    u += 0.3 * GRID.curl(u)
    return u * (2 / GRID.energy(u)) ** 0.5


def test_advection_is_the_rotational_form():
    u = random_flow()
    expected = GRID.project(GRID.to_modes(np.cross(GRID.to_points(u), GRID.to_points(GRID.curl(u)), axis=0)))
    np.testing.assert_allclose(terms.advection(GRID, u), expected, atol=1e-5)
    assert GRID.energy(u) == pytest.approx(float(np.mean(np.sum(GRID.to_points(u) ** 2, 0))) / 2, rel=1e-5)


def test_an_inertial_wave_has_its_frequency_and_direction():
    k = np.array([1.0, 2.0, 2.0])
    across = np.array([2.0, -1.0, 0.0]) / 5**0.5
    third = np.cross(k / 3, across)

    def wave(time):
        # ∂u/∂t = −(2Ω k₃/k) k̂ × u.
        phase = k[0] * X + k[1] * Y + k[2] * Z - 2 * 8 * k[2] / 3 * time
        return np.multiply.outer(across, np.cos(phase)) + np.multiply.outer(third, np.sin(phase))

    coriolis = GRID.project(GRID.to_modes(-16 * np.cross([0, 0, 1], wave(0), axisb=0, axisc=0)))
    np.testing.assert_allclose(GRID.to_points(coriolis), (wave(1e-6) - wave(-1e-6)) / 2e-6, atol=1e-4)
    np.testing.assert_allclose(GRID.to_points(evolve(IDEAL, GRID.to_modes(wave(0)), 0.7, 16)), wave(0.7), atol=2e-5)


def test_a_beltrami_flow_decays_exactly():
    abc = np.stack(
        [
            np.sin(2 * Z) + 0.5 * np.cos(2 * Y),
            0.8 * np.sin(2 * X) + np.cos(2 * Z),
            0.5 * np.sin(2 * Y) + 0.8 * np.cos(2 * X),
        ]
    )
    flow = dns.Flow(rotation=0, viscosity=0.01, friction=0.4, forcing=0)
    rate = 0.01 * 2**4 + 0.4 / 2**2 + 14 * (2 / (16 / 3)) ** 8
    np.testing.assert_allclose(
        GRID.to_points(evolve(flow, GRID.to_modes(abc), 1.0, 20)), abc * np.exp(-rate), atol=2e-5
    )


def test_energy_and_helicity_are_conserved_at_fourth_order():
    def invariants(u):
        return np.array([GRID.energy(u), GRID.products(u, GRID.curl(u)).sum()])

    start = random_flow()
    coarse, fine, exact = (evolve(IDEAL, start, 0.8, steps) for steps in (12, 24, 192))
    drift_coarse, drift_fine = (np.abs(invariants(u) / invariants(start) - 1) for u in (coarse, fine))
    assert (drift_fine < 5e-4).all() and (drift_coarse / drift_fine > 12).all()
    assert np.log2(np.linalg.norm(coarse - exact) / np.linalg.norm(fine - exact)) == pytest.approx(4, abs=0.35)


def test_a_single_step_leaves_no_divergence():
    state = solver.at_rest(KEY, GRID)._replace(velocity=random_flow())
    u = jax.jit(dns.step, static_argnums=(1, 2))(state.stages, dns.Flow(), GRID, state, 0.02).velocity
    assert np.abs(sum(k * part for k, part in zip(GRID.k, u, strict=True))).max() < 1e-6


def test_the_forcing_has_its_variance_memory_and_shell():
    def move(stages, noise):
        return terms.relax(noise, dns.Flow(), stages, 0.0125), stages[1]

    force = np.asarray(
        jax.jit(lambda: jax.lax.scan(move, terms.steady_forcing(KEY), terms.random_shell(jax.random.key(1), 600))[1])()
    )
    for lag in (0, 1, 2, 4, 8):
        product = jax.vmap(GRID.products)(force[lag:], force[: len(force) - lag]).sum() / (len(force) - lag)
        assert product == pytest.approx(0.5 * (1 + lag / 2) * np.exp(-lag / 2), abs=0.012)
    np.testing.assert_array_equal(np.flatnonzero(GRID.spectrum(force[-1])), [4])
    np.testing.assert_allclose(GRID.to_modes(GRID.to_points(force[-1])), force[-1], atol=1e-6)


def test_the_energy_budget_closes_and_the_injection_is_about_one():
    flow, dt = dns.Flow(), 0.01

    def move(state, noise):
        following = dns.step(noise, flow, GRID, state, dt)
        ends = state.velocity, following.velocity
        injected = sum(GRID.products(u, flow.forcing * state.stages[1]).sum() for u in ends) / 2
        dissipated = sum((terms.damping(flow, GRID) * GRID.products(u, u)).sum() for u in ends) / 2
        return following, jnp.stack([injected, dissipated])

    last, rates = jax.jit(
        lambda: jax.lax.scan(move, solver.at_rest(KEY, GRID), terms.random_shell(jax.random.key(1), 1200))
    )()
    injected, dissipated = (dt * np.asarray(rates).sum(0)).tolist()
    assert GRID.energy(last.velocity) == pytest.approx(injected - dissipated, abs=0.01 * injected)
    assert injected / (1200 * dt) == pytest.approx(6.5**2 * 0.025, rel=0.15)


def test_refining_and_cutting_keep_the_flow():
    fine = dns.Grid(96)
    kept = jax.jit(lambda u: snapshots.measure(fine, False, fine.adopt(u)))(random_flow())
    assert kept["u"].shape == (32, 64, 64)
    np.testing.assert_allclose(kept["v"][::2, ::4, ::4], GRID.to_points(random_flow()[1]), atol=1e-5)
    assert kept["spectrum"].sum() == pytest.approx(2, rel=1e-4)


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    path = tmp_path_factory.mktemp("dns") / "flow.nc"
    words = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]
    cli.main(["simulate", "-o", str(path), "--snapshots=6", *words])
    return path


def test_the_output_is_read_as_it_is(simulated):
    data, raw = turbjax.read(simulated), xarray.load_dataset(simulated)
    assert (list(data), data.u.shape, data.periodic) == (["u", "v", "w"], (96, 16, 16), "yx")
    np.testing.assert_allclose(raw.time, 0.2 + 0.3 * np.arange(6))
    np.testing.assert_allclose(raw.energy, (raw.u**2 + raw.v**2 + raw.w**2).mean(["z", "y", "x"]) / 2, rtol=1e-4)
    speed = np.linalg.norm(data.to_dataarray(), axis=0)
    np.testing.assert_allclose(turbjax.open_data(simulated).test.fields[..., 0], speed[-16:], rtol=1e-5)
    assert simulated.with_suffix(".overview.png").stat().st_size > 10_000


def test_simulations_and_arrays_in_one_folder_make_one_data_set(simulated, tmp_path):
    shutil.copy(simulated, tmp_path / "train-1.nc")
    np.save(tmp_path / "test.npy", np.ones((2, 16, 16, 16, 3)))
    alone, joined = turbjax.open_data(simulated), turbjax.open_data(tmp_path)
    np.testing.assert_array_equal(joined.validation.fields, alone.test.fields)
    np.testing.assert_allclose(joined.test.fields, np.full((32, 16, 16, 1), 3**0.5))


def test_a_killed_run_ends_as_an_undisturbed_one(simulated, tmp_path, monkeypatch):
    path, write = tmp_path / "flow.nc", snapshots.write
    dns.simulate(path, snapshots=2, **SMALL)

    def die(path, number, snapshot):
        write(path, number, snapshot)
        if number == 3:
            raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(snapshots, "write", die)
        dns.simulate(path, snapshots=6, **SMALL)
    dns.simulate(path, snapshots=6, **SMALL)
    xarray.testing.assert_identical(xarray.load_dataset(path), xarray.load_dataset(simulated))


def test_a_stored_simulation_of_format_1_goes_on(simulated, tmp_path):
    path = shutil.copytree(ROOT / "tests" / "fixtures" / "simulation-v1", tmp_path / "run") / "flow.nc"
    stored = xarray.load_dataset(path)
    dns.simulate(path, snapshots=2, **SMALL)
    np.testing.assert_allclose(xarray.load_dataset(path).u[:1], stored.u, atol=1e-5)
    np.testing.assert_allclose(turbjax.read(path).u, turbjax.read(simulated).u[:32], atol=1e-2)


def test_runs_are_independent_and_take_turns(tmp_path):
    dns.simulate(tmp_path / "flow.nc", snapshots=3, runs=2, **SMALL)
    data = xarray.load_dataset(tmp_path / "flow.nc")
    assert (data.run.values.tolist(), data.time.values.round(2).tolist()) == ([0, 1, 0], [0.2, 0.2, 0.5])
    assert abs(np.corrcoef(data.u[0].values.ravel(), data.u[1].values.ravel())[0, 1]) < 0.3


def test_a_blow_up_stops_with_its_cause_and_writes_no_nans(tmp_path):
    flow = dns.Flow(rotation=0, forcing=300.0, memory=1.0)
    with pytest.raises(InputError, match="blew up.*Courant"):
        dns.simulate(tmp_path / "flow.nc", 16, 50, flow=flow, spin_up=0, interval=0.3, courant=30.0)
    assert np.isfinite(xarray.load_dataset(tmp_path / "flow.nc").u).all()


def test_nothing_else_is_overwritten(simulated, tmp_path):
    (tmp_path / "mine.nc").write_text("mine")
    before = simulated.read_bytes()
    with pytest.raises(InputError, match="not overwritten"):
        dns.simulate(tmp_path / "mine.nc", **SMALL)
    with pytest.raises(InputError, match="other flow.rotation"):
        dns.simulate(simulated, flow=dns.Flow(rotation=2), **SMALL)
    dns.simulate(simulated, snapshots=2, **SMALL)
    assert simulated.read_bytes() == before
    assert json.loads(xarray.load_dataset(simulated).settings)["flow"] == dataclasses.asdict(dns.Flow())
    assert run.restore(simulated).now == pytest.approx(1.7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": 8}, "grid must"),
        ({"grid": 1024, "runs": 999}, "GB"),
        ({"interval": 0}, "interval"),
        ({"snapshots": 0}, "snapshots"),
    ],
)
def test_bad_settings_are_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        dns.simulate(tmp_path / "flow.nc", **options)
    assert not list(tmp_path.iterdir())
