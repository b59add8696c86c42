"""Imports run one way."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("module", "never"),
    [
        ("reference", {"generate", "database"}),
        ("database", {"generate"}),
        ("generate.formats", {"database", "operate", "diagnose", "verify", "cli"}),
        ("operate.mend", {"diagnose", "verify", "cli"}),
        ("diagnose.plan", {"verify", "cli"}),
    ],
)
def test_a_layer_imports_none_above_it(module, never):
    program = f"import sys, playlist_normalizer.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {f"playlist_normalizer.{name}" for name in never} & set(loaded)
