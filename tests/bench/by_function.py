"""by_function.py ARCHIVE: the peer of `report --by function`. Prints the largest function's samples and name."""
import sys

import h5py
import pandas

with h5py.File(sys.argv[1]) as archive:
    rows = archive["samples"].fields(["stack", "samples", "weight"])[:]
    leaves = archive["locations"]["function"][archive["stacks"]["location"]]
    frame = pandas.DataFrame({"function": leaves[rows["stack"]], "samples": rows["samples"], "weight": rows["weight"]})
    totals = frame.groupby("function").sum().sort_values("weight", ascending=False)
    print(totals["samples"].iloc[0], archive["functions"]["name"][totals.index[0]].decode())
