"""The floor that a unit assumes for its MPS: 5% of the gas's lower explosive limit."""

from asyncio import sleep

import numpy as np
import pytest

from plumefinder import Config
from plumefinder.emulator.fittings import fitted
from plumefinder.emulator.lab import lab_world
from plumefinder.emulator.rig import Rig
from plumefinder.mission.log_reader import read_mission
from plumefinder.mission.replay import replay_log
from plumefinder.model.config import Sensor
from plumefinder.unit.doctor import examine
from plumefinder.unit.sensor_defaults import with_assumed_floor
from rigs import choose, on_virtual_time


@pytest.mark.parametrize(
    ("told", "floor_ppm"),
    [
        ({}, 2500),
        ({"gas": "propane", "gas_sensor": {"kind": "mps_i2c"}}, 1050),
        ({"gas_sensor": {"lel_scale": "iec"}}, 2200),
        ({"sensor": {"floor_ppm": 0}}, 0),
        ({"sensor": {"floor_ppm": 300}}, 300),
        ({"gas_sensor": {"kind": "lines"}}, 0),
        ({"gas_sensor": {"kind": "lines", "unit": "percent_lel"}}, 2500),
    ],
)
def test_an_mps_whose_floor_is_not_told_has_the_worst(told, floor_ppm):
    assert with_assumed_floor(Config.model_validate(told)).sensor.floor_ppm == floor_ppm


@on_virtual_time
async def test_the_assumed_floor_follows_the_gas_is_logged_and_doctor_names_it(tmp_path):
    rng = np.random.default_rng(0)
    world = fitted(lab_world(rng), "catalogue").told(sensor=Sensor())
    rig = Rig(world, rng, tmp_path)
    async with rig.running():
        await sleep(14)
        await choose(rig, "Gas", "Propane")
        await sleep(10)
    logs = sorted((tmp_path / "storage/logs").iterdir())
    assert [read_mission(log).search.config.sensor.floor_ppm for log in logs] == [2500, 1050]
    assert [replay_log(log)[2] for log in logs] == [0, 0]
    findings = {check.name: check.finding for check in await examine(world.config, None, rig.wiring)}
    assert "assumed: 5 %LEL, or 2500 ppm of methane" in findings["Detection floor"]
