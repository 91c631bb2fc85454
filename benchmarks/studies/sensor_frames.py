"""Decodes captured WitMotion bus traffic with the daemon's driver.

python benchmarks/studies/sensor_frames.py FRAMES.tsv    # columns: time, request_hex, response_hex
"""

import csv
import sys
from itertools import pairwise
from pathlib import Path

from feedctl.devices import modbus, vibration

with Path(sys.argv[1]).open(newline="") as file:
    exchanges = [
        (bytes.fromhex(row["request_hex"]), bytes.fromhex(row["response_hex"]))
        for row in csv.DictReader(file, delimiter="\t")
    ]

readings, matched = [], 0
for frame, received in exchanges:
    start, count = int.from_bytes(frame[2:4]), int.from_bytes(frame[4:6])
    request = modbus.read_registers(frame[0], start, count)
    if request.frame == frame and (reply := request.find_reply(received)):
        matched += 1
        if start == vibration.CLOCK:
            readings.append(vibration.decode(start, modbus.data_of(reply)))

print(f"{matched} of {len(exchanges)} requests are built byte for byte, and their replies accepted")
print(
    f"{len(readings)} hold a reading; the clock rises {sum(a.clock < b.clock for a, b in pairwise(readings))} times"
)
print(f"chip temperature {min(r.chip_temp_c for r in readings)} to {max(r.chip_temp_c for r in readings)} °C")
print("first:", readings[0])
