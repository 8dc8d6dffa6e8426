"""A seeded slice of benchmarks/mutate_models.py."""

from benchmarks import tiny_models
from benchmarks.mutate_models import REBUILT, REFUSED, UNNAMED, Cases
from benchmarks.mutation import FAULTS, run_cases
from test.simulator import packages

pytest_plugins = ['test.simulator.fixtures']


def test_a_damaged_file_loads_is_rebuilt_or_is_named(npu, tmp_path, monkeypatch):
    monkeypatch.setenv('AXVLM_CACHE', '')  # The cases change it.
    npu.instant = 1
    model = tiny_models.checkpoint(tmp_path, 'smolvlm')
    package = packages.smolvlm2_python(tmp_path / 'package', model.folder)
    cases = Cases(tmp_path, [model, tiny_models.TinyModel(package, on_npu=True)], seed=0)
    tally = run_cases(cases, range(42))
    assert tally.details(UNNAMED, *FAULTS) == []
    assert min(tally.counts[REBUILT], tally.counts[REFUSED]) >= 10
