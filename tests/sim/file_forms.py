# Arrays and cases work in every form that ordinary tools save them in.
# RUN: %python %s %t
from pathlib import Path

from support import copy_case, expect_messages, load, npy, trihex

ROWS = list(range(24))
COLUMNS = [12 * i + 4 * j + k for k in range(4) for j in range(3) for i in range(2)]


def case(folder, data, wanted=ROWS):
    target = {"size": len(wanted), "expect": npy(wanted)}
    return copy_case(folder, {"data": data}, target, grid=[len(wanted)])


windows = Path(case("windows", npy(ROWS)), "case.json")
windows.write_bytes(b"\xef\xbb\xbf" + windows.read_bytes().replace(b"\n", b"\r\n"))
cases = [
    "windows",
    case("a folder, with 'spaces' $and ü", npy(ROWS, shape=(2, 3, 4))),
    case("fortran", npy(COLUMNS, shape=(2, 3, 4), fortran=True)),
    case("big_endian", npy(ROWS, ">f4")),
    case("both", npy(COLUMNS, ">f4", (2, 3, 4), fortran=True)),
    case("version_2", npy(ROWS, version=2)),
    case("version_3", npy(ROWS, version=3)),
    case("rank_0", npy([7], shape=()), [7]),
    case("no_elements", npy([], shape=(3, 0), fortran=True), []),
    copy_case("whole_floats", target={"size": 4.0}, to=0.0, grid=[4.0]) + "/case.json",
]
expect_messages(dict.fromkeys(cases))

trihex("run", "fortran", "--out", "new/folder")
assert load("new/folder/in.npy") == ("<f4", (2, 3, 4), ROWS)
assert load("new/folder/out.npy") == ("<f4", (24,), ROWS)
