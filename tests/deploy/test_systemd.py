import sys

import pytest

from support.parts import ROOT, require_program
from trishield.config import load_settings

FOLDER = ROOT / "deploy/systemd"


@pytest.fixture
def unit(tmp_path):
    """Pointed at this installation, since systemd checks that the program exists."""
    path = tmp_path / "trishield.service"
    path.write_text((FOLDER / path.name).read_text().replace("/opt/trishield", sys.prefix))
    return path


def test_systemd_accepts_the_unit(unit, run):
    # An unknown key is only a warning, so the exit status is not enough.
    assert unit.name not in run(require_program("systemd-analyze"), "verify", unit)


def test_systemd_rates_the_unit_as_confined(unit, run):
    assert " OK " in run(require_program("systemd-analyze"), "security", "--offline=true", "--threshold=20", unit)


def test_its_configuration_keeps_the_data_where_the_unit_may_write(unit):
    settings = load_settings(FOLDER / "config.yaml")
    assert f"StateDirectory={settings.data.relative_to('/var/lib')}\n" in unit.read_text()
    assert settings.drain_seconds < int(unit.read_text().partition("TimeoutStopSec=")[2].split()[0])
