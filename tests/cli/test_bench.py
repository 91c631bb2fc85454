import json
import subprocess
from pathlib import Path

from feedctl.cli.common import installed_file, print_json
from feedctl.inference.session import shipped
from harness import FEEDCTL
from service.models.model_files import dawdling, like_shipped, shelve

EXAMPLE = Path(__file__).parents[2] / "deploy" / "feedctl.example.toml"


def test_bench_times_the_file_that_a_tank_runs(tmp_path):
    (config := tmp_path / "feedctl.toml").write_text(f'state_dir = "state"\n{EXAMPLE.read_text()}')
    (tmp_path / "state").mkdir()
    shelve(tmp_path / "state", "vibration", like_shipped("vibration", change=dawdling(30_000)), tank="t1")
    assert installed_file(config, "vibration", None) == shipped("vibration")
    command = [*FEEDCTL, "bench", "vibration", "--tank", "t1", "--seconds", "0", "--cpu-time", "--json"]
    result = json.loads(subprocess.check_output([*command, "--config", config]))
    assert result["models"]["vibration"]["of_yardstick"] > 0.5  # the shipped one takes a tenth of that


def test_json_reads_back_the_same_and_a_list_has_a_line_an_item(capsys):
    for data in ([], {"a": [1, 2]}, [{"note": "池塘\n2"}, {"note": None}]):
        print_json(data)
        assert json.loads(printed := capsys.readouterr().out) == data
    assert len(printed.splitlines()) == 2 + len(data)
