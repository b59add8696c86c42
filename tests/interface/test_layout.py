"""Imports run one way, and a name means one thing."""

import re
import subprocess
import sys

import pytest

from helpers import ROOT


@pytest.mark.parametrize(
    ("module", "never"),
    [
        ("reference", {"generate", "database"}),
        ("database", {"generate"}),
        ("generate.formats", {"database", "install", "diagnose", "repair", "verify", "cli"}),
        ("database.paging", {"install", "diagnose", "repair", "verify", "cli"}),
        ("install.status", {"diagnose", "repair", "verify", "cli"}),
        ("diagnose.explain", {"repair", "verify", "cli"}),
        ("repair.mend.plan", {"verify", "cli"}),
        ("repair.mend.apply", {"verify", "cli"}),
    ],
)
def test_a_layer_imports_none_above_it(module, never):
    program = f"import sys, playlist_normalizer.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {f"playlist_normalizer.{name}" for name in never} & set(loaded)


def test_a_class_name_belongs_to_one_class():
    source = "".join(path.read_text() for path in ROOT.glob("generator/**/*.py"))
    names = re.findall(r"^class (\w+)", source, re.MULTILINE)
    assert {name for name in names if names.count(name) > 1} == set()
