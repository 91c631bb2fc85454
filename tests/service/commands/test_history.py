"""A tank's timeline and trends."""

from feedctl.control.quantities import Quantity
from harness import Harness, hurried


@hurried
async def test_meals_records_and_alarms_share_one_timeline_and_a_short_dip_marks_its_day(tmp_path):
    broker = {"host": "127.0.0.1", "port": 1}  # never dialled, since the daemon has no adapters here
    harness = Harness(tmp_path, mqtt=broker, mqtt_probes={"p": {"do_mg_l": "oxygen"}})
    harness.add_tank(policy="timer", probes=["p"])
    harness.add_tank("t1 b")
    await harness.start()
    for oxygen in 8, 1.2, 8, 8:
        harness.daemon.farm.water.report("p", Quantity.OXYGEN, oxygen)
        await harness.pass_time(2)
    await harness.ask("feed", tank="t1", grams=5)
    await harness.meal_ends()
    await harness.ask("undo", id=(await harness.ask("hand-feed", tank="t1", grams=30))["id"])
    await harness.ask("hand-feed", tank="t1 b", grams=50)
    listed = await harness.ask("timeline", tank="t1", last=3)
    assert [(one["item"], one["kind"]) for one in listed["items"]] == [
        ("record", "hand feed"),
        ("meal", "command"),
        ("alarm", "water"),
    ]
    assert listed["items"][0]["undone"]
    assert not listed["more"]

    await harness.pass_time(20 * 3600, step_s=3600)
    await harness.ask("treat", tank="t1", percent=50, until="2027-03-02")
    records = await harness.ask("timeline", tank="t1", only="record", through="2027-03-01")
    assert [one["kind"] for one in records["items"]] == ["hand feed"]
    before, first, second = (await harness.ask("trends", tank="t1", days=3))["days"]
    assert before == {"date": "2027-02-28"}
    assert (round(first["fed_g"]), first["ration_g"], second["ration_g"]) == (5, 140, 70)
    assert (first["do_mg_l"], first["lowest_do_mg_l"]) == (6.3, 1.2)
    assert "water" in first["alarms"]
