"""Reads a table while it is imported, which also runs natively: `python dataset.py`."""

import csv
import random

with open("data/table.csv", newline="") as table:
    ROWS = [[float(cell) for cell in row] for row in csv.reader(table)]


def bench_sample(seed: int) -> float:
    return sum(row[0] for row in random.Random(seed).sample(ROWS, 100))
