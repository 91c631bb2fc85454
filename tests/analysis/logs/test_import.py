"""`feedctl import`, where a log would change the stock."""

from datetime import datetime
from zoneinfo import ZoneInfo

from harness import LiveHarness, in_real_time


@in_real_time
async def test_the_fish_that_were_weighed_are_not_taken_for_all_the_fish(tmp_path):
    harness = LiveHarness(tmp_path)
    harness.add_tank(fish_count=400)
    harness.write_config()
    today = datetime.now(ZoneInfo(harness.settings["timezone"])).date()
    (sheet := tmp_path / "weighing.csv").write_text(f"Date,Number of fish,Weight (g)\n{today},30,180\n")
    status, _, errors = await harness.cli("import", "t1", sheet)
    assert (status, "The count is 30 fish, where the records have 400" in errors) == (1, True)
    for use, count in (("ignore", 400), ("fish_count", 30)):
        stock = (await harness.json("import", "t1", sheet, "--column", f"Number of fish={use}", "--sure"))[
            "stock"
        ]
        assert (stock["fish_count"], stock["fish_weight_g"]) == (count, 180)
