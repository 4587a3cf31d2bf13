"""Compares `psprofile events` with papi_avail, and with the raw register values that libpfm4 gives."""
import csv
import ctypes
import random
import re
import subprocess


def output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def papi_value(detail: str, counts: list[int]) -> float:
    """What PAPI would report for these counts of the preset's native events."""
    kind = re.findall(r"Derived Type: +\|(\w+)\|", detail)[0]
    if kind == "DERIVED_SUB":
        return counts[0] - sum(counts[1:])
    if kind != "DERIVED_POSTFIX":
        return sum(counts)
    stack: list[float] = []
    postfix: str = re.findall(r"Postfix Processing String: +(\S+)", detail)[0]
    for token in postfix.replace("|", " ").split():
        if token in "+-*/":
            right, left = stack.pop(), stack.pop()
            stack.append({"+": left + right, "-": left - right, "*": left * right, "/": left / right}[token])
        else:
            stack.append(counts[int(token[1:])] if token[0] == "N" else int(token))
    return stack.pop()


def our_terms(made_of: str) -> list[tuple[float, str]]:
    found = re.findall(r"(^|[+-] )(?:([\d.]+)\*)?(\S+)", made_of)
    return [((-1 if sign == "- " else 1) * float(factor or 1), name) for sign, factor, name in found]


class RawEncoding(ctypes.Structure):
    """pfm_pmu_encode_arg_t"""
    _fields_ = [("codes", ctypes.POINTER(ctypes.c_uint64)), ("name", ctypes.c_void_p), ("size", ctypes.c_size_t),
                ("count", ctypes.c_int), ("index", ctypes.c_int)]


def register_values(native: str) -> list[int]:
    library, raw = ctypes.CDLL("libpfm.so.4"), RawEncoding(size=ctypes.sizeof(RawEncoding))
    user_level, no_operating_system = 8, 0
    assert library.pfm_initialize() == 0
    assert library.pfm_get_os_event_encoding(native.encode(), user_level, no_operating_system, ctypes.byref(raw)) == 0
    return [int(raw.codes[i]) for i in range(raw.count)]


def check_code(native: str, encoding: str) -> None:
    """The processor's own register has the privilege, interrupt and enable bits, which the kernel adds by itself."""
    own_bits = 0x530000 | 0x30000000000
    codes = register_values(native)
    ours = [int(part, 0) for part in encoding.split("/")[1:]]
    assert [ours[0] & ~own_bits, *ours[1:]] == [codes[0] & ~own_bits, *codes[1:]], (native, encoding, codes)


def main() -> None:
    presets = re.findall(r"^PAPI_\w+", output("papi_avail", "-a"), re.MULTILINE)
    rows = {row["event"]: row for row in csv.DictReader(output("psprofile", "events", "-a", "-f", "csv").splitlines())}
    generic = {"PAPI_TOT_CYC", "PAPI_TOT_INS"}
    assert len(presets) > 15
    assert {name for name, row in rows.items() if name.startswith("PAPI_") and row["made_of"]} == set(presets) | generic
    numbers = random.Random(1)
    for preset in sorted(set(presets) - generic):
        detail = output("papi_avail", "-e", preset)
        natives = re.findall(r"Native Code\[\d+\]: \S+ \|(.*)\|", detail)
        counts = {name: numbers.randrange(1, 10**9) for name in natives}
        terms = our_terms(rows[preset]["made_of"])
        ours = sum(factor * counts[name] for factor, name in terms)
        assert abs(ours - papi_value(detail, [counts[name] for name in natives])) < 1, preset
        for (_, name), encoding in zip(terms, rows[preset]["encoding"].split(), strict=True):
            check_code(name, encoding)
    print(len(presets), "presets agree")


main()
