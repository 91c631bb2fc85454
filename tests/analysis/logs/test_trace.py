import numpy as np
import pytest

from feedctl.analysis.trace import read_trace
from feedctl.errors import FeedctlError

MISSING = (None, None, None)


def x_um(path):
    return [sample[0] for sample in read_trace(path).samples()]


def test_our_own_recording_comes_back_as_written_with_its_gaps(save):
    trace = read_trace(
        save("time_s,x_um,y_um,z_um,rate_g_s\n-0.1,0,0,0,0\n0,,,,1.5\n0.1,4,5,6,2\n0.3,4,5,6,2\n")
    )
    assert list(trace.samples()) == [(0, 0, 0), MISSING, (4, 5, 6), MISSING, (4, 5, 6)]
    assert trace.rate_g_s.tolist() == [0, 1.5, 2, 2, 2]


@pytest.mark.parametrize(
    ("time", "axis", "encoding"),
    [("Time", "{}-axis vibration displacement(um)", "utf-8"), ("时间", "{}轴振动位移(um)", "gbk")],
)
def test_the_vendors_log_runs_through_midnight(save, time, axis, encoding):
    header = ",".join([time, "X-axis vibration speed(mm/s)", *map(axis.format, "XYZ")])
    rows = ["23:59:59.800,9,1,0,0", "23:59:59.902,9,2,0,0", " 0:00:00.001,9,3,0,0", "00:00:00.098,9,4,0,0"]
    assert x_um(save("\n".join([header, *rows]), encoding)) == [1, 2, 3, 4]


def test_a_fast_log_is_polled_and_acceleration_is_not_taken_for_displacement(save):
    rows = [f"{1772696444794 + 10 * i},-0.1,9,26.6,{i},0,0" for i in range(31)]
    assert x_um(save("\n".join(["ts_ms,Ax,ax,t,sx,sy,sz", *rows]))) == [0, 10, 20, 30]


def test_a_slow_log_is_held_and_its_breaks_are_missing(save):
    x = x_um(save("time_s,x_mm,y_mm,z_mm\n" + "".join(f"{t},0.25,0,0\n" for t in (0, 0.5, 1, 1.5, 4))))
    assert x == [250] * 16 + [None] * 24 + [250]


def test_jitter_leaves_no_holes(save):
    times = np.arange(600) / 10 + np.random.default_rng(0).uniform(0, 0.06, 600)
    assert None not in x_um(save("time_s,x,y,z\n" + "".join(f"{t:.3f},1,1,1\n" for t in times)))


def test_rows_stamped_to_the_second_are_spread_over_it(save):
    rows = "".join(f"2024-05-01 08:00:0{i // 10},{i},0,0\n" for i in range(30))
    assert x_um(save("time,x,y,z\n" + rows)) == list(range(30))


def test_a_fault_is_a_missing_sample(save):
    assert x_um(save("time_s,x,y,z\n0,1,1,1\n0.1,1,ERR,1\n0.2,1e9,1,1\n0.3,2,1,1\n")) == [1, None, None, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ts_ms,Ax,sx,sy,sz\n0,1,,,\n20,1,,,\n", r"displacement \(sx, sy, sz\) is blank in all 2 rows"),
        ("time_s,Ax,Ay,Az\n0,1,1,1\n1,1,1,1\n", "needs a displacement column"),
        ("x,y,z\n1,1,1\n1,1,1\n", "needs a time column"),
        ("time_s,x,y,z\n0,1,1,1\n", "two different"),
        ("time,x,y,z\n0,1,1,1\n100,1,1,1\n", "time_ms"),
        ("time_s,x,y,z\n8,1,1,1\n9,1,1,1\n0,1,1,1\n", "line 4: the time goes back"),
        ("time_s,x,y,z\n0,1,1,1\n0.1,1,1,1\n0.2,1,1,1\n1e9,1,1,1\n", "limit of 48 hours"),
        ("time_s,x,y,z,rate_g_s\n0,1,1,1,2\n0.1,1,1,1,-2\n", "line 3: the feed rate '-2'"),
        ("time_s,Device name,x,y,z\n0,a,1,1,1\n0,b,1,1,1\n", r"several sensors \(a, b\)"),
    ],
)
def test_a_trace_that_cannot_be_replayed_says_why(save, text, message):
    with pytest.raises(FeedctlError, match=message):
        read_trace(save(text))


@pytest.mark.parametrize("name", ["记录时间", "Record time", "Tid"])
def test_a_column_of_times_is_found_whatever_its_name(save, name):
    rows = "".join(f"2024-05-01 08:00:00.{i}00,{i},0,0\n" for i in range(3))
    assert x_um(save(f"{name},x,y,z\n{rows}")) == [0, 1, 2]


def test_any_column_can_be_named(save):
    path = save("n,a (mm),b,c,x\n0,1,2,3,9\n0.1,4,5,6,9\n")
    trace = read_trace(path, columns={"n": "time", "a (mm)": "x", "b": "y", "c": "z"})
    assert list(trace.samples()) == [(1000, 2, 3), (4000, 5, 6)]
