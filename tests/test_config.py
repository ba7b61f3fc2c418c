import pytest

from conftest import ROOT
from plumefinder import Config, Finder, InputError, load_config


def config_from(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "site.toml"
    path.write_text(text, encoding=encoding)
    return load_config(path)


@pytest.mark.parametrize("path", sorted((ROOT / "firmware_config").glob("*.toml")), ids=lambda path: path.name)
def test_the_example_configs_load(path):
    assert load_config(path).model_fields_set


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_any_usual_encoding_reads_the_same(tmp_path, encoding):
    assert config_from(tmp_path, "[wind]\r\nfrom_deg = 90  # 90° is east\r\n", encoding).wind.from_deg == 90.0


def test_a_named_sensor_overrides_only_what_it_gives(tmp_path):
    config = config_from(tmp_path, "[sensor]\nrise_s = 2\nnoise_ppm = 5\n[sensors.nose]\nnoise_ppm = 1")
    assert (config.sensor_named("nose").rise_s, config.sensor_named("nose").noise_ppm) == (2, 1)
    assert config.sensor_named("other").noise_ppm == 5


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("[wind]\nfrom_dg = 1", ["[wind]", "from_dg", "Did you mean 'from_deg'"]),
        ("[sensors.a]\nnoise = 1", ["[sensors.a]", "noise_ppm"]),
        ("[aera]", ["aera", "'area'"]),
        ('gas = "methan"', ["gas", "'methane'"]),
        ("[source]\nrate_g_per_s = [5, 1]", ["[source] rate_g_per_s", "reversed", "[1, 5]"]),
        ("[source]\nrate_g_per_s = [0, 1]", ["rate_g_per_s", "greater"]),
        ("[source]\nheight_m = 2", ["height_m", "[low, high]"]),
        ("[area]\neast_m = [1, 1]\nnorth_m = [0, 5]", ["[area] east_m", "0 m wide"]),
        ("[area]\neast_m = [0, 1]", ["[area] north_m", "missing"]),
        ("[carrier]\nspeed_mps = nan", ["speed_mps", "finite"]),
        ("[carrier]\nspeed_mps = true", ["speed_mps", "number"]),
        ("[site]\nlatitude = 4", ["[site]", "longitude"]),
        ("wind = 270", ["wind", "table"]),
        ("[wind]\nfrom_deg = 2,5", ["line 2"]),
    ],
)
def test_a_bad_config_names_file_place_and_remedy(tmp_path, text, parts):
    with pytest.raises(InputError) as refusal:
        config_from(tmp_path, text)
    assert all(part in str(refusal.value) for part in ["site.toml", *parts]), refusal.value


def test_an_unknown_estimator_suggests_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'anderson'"):
        Finder(Config(estimator="andersen"))


def test_every_key_is_documented():
    manual = (ROOT / "docs" / "config.md").read_text()
    schema = Config.model_json_schema()
    keys = {key for table in (schema, *schema["$defs"].values()) for key in table.get("properties", ())}
    assert [key for key in keys if key not in manual] == []
