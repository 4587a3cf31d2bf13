"""csv_total.py COLUMN [COLUMN=PATTERN...]: sums a column of the CSV on standard input over the rows that match."""
import csv
import re
import sys


def matches(text: str, pattern: str) -> bool:
    """Only * is special, since names hold brackets."""
    return re.fullmatch(re.escape(pattern).replace(r"\*", ".*"), text) is not None


def main() -> None:
    conditions = [argument.split("=", 1) for argument in sys.argv[2:]]
    rows = list(csv.DictReader(sys.stdin))
    if not rows:
        sys.exit("no rows")
    wanted = [row for row in rows if all(matches(row[key], value) for key, value in conditions)]
    total = sum(float(row[sys.argv[1]] or 0) for row in wanted)
    print(f"{total:.6f}".rstrip("0").rstrip("."))


main()
