# A bad case gets one located error that names the cause.
# RUN: %python %s %t
from pathlib import Path

from support import copy_case, expect_messages, kernel, npy, trihex, write_case


def raw(folder, content):
    Path(folder).mkdir()
    Path(folder, "case.json").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    return folder


def one_argument(folder, text):
    return raw(folder, f'{{"kernel": "k", "grid": [1],\n "args": [{text}]}}')


GOOD = npy([1, 2, 3, 4])
expect_messages(
    {
        raw("empty", ""): "empty/case.json:1:1: error: invalid JSON",
        raw("comma", '{"kernel": "k",\n}'): "comma/case.json:2:1: error: invalid JSON",
        raw("twice", '{"grid": [1], "grid": [2]}'): "duplicate object key",
        raw("utf16", "{}".encode("utf-16")): "save the file as UTF-8",
        raw("list", "[]"): "a case must be a JSON object",
        raw("no_kernel", "{}"): 'the case has no "kernel"',
        raw("kernel", '{"kernel": 1}'): ':1:2: error: "kernel" must be a string',
        raw("no_args", '{"kernel": "k", "grid": [1]}'): '"args" must list',
        raw("no_file", '{"kernel": "k", "grid": [1], "args": []}'): "no_file/k: error: cannot read",
        copy_case("grid_empty", grid=[]): '"grid" must list one to three',
        copy_case("grid_four", grid=[1, 1, 1, 1]): '"grid" must list one to three',
        copy_case("grid_negative", grid=[-1]): 'case.json:3:2: error: "grid" must list',
        copy_case("grid_huge", grid=[65536, 65536]): "the limit is 2^32 - 1",
        copy_case("max_packets", max_packets="few"): '"max_packets" must be a whole number',
        one_argument("not_object", "1"): 'entry 1 of "args" must be an object',
        one_argument("infinity", '{"value": -Infinity}'): '"-inf", in quotes',
        one_argument("big", '{"value": 18446744073709551615}'): "write it in quotes",
        one_argument("typo", '{"size": 1, "expcet": "x"}'): ':2:11: error: an argument has no key "expcet"',
        one_argument("nothing", '{"name": "a"}'): "argument 'a' needs just one of",
        one_argument("both", '{"size": 1, "data": "x"}'): "argument 'arg0' needs just one of",
        one_argument("slash", '{"name": "../a", "size": 1}'): '"name" names a file',
        one_argument("same", '{"name": "a", "size": 1}, {"name": "a", "size": 1}'): ":2:37: error: two",
        one_argument("size", '{"size": 1.5}'): '"size" must be a whole number',
        one_argument("rtol", '{"size": 1, "rtol": -1}'): '"rtol" must be a number, zero or more',
        one_argument("scalar_expect", '{"value": 1, "expect": "x"}'): 'takes no "expect"',
        one_argument("alias", '{"name": "a", "alias": "a"}'): "which is not an earlier buffer",
        copy_case("alias_expect", target={"size": None, "alias": "in"}): "belongs on 'in'",
        write_case("count", kernel("copy.mlir"), [{"size": 1}]): "takes 4 arguments, but the case gives 1",
        copy_case("pointer", source={"data": None, "value": 1}): "'in' is a pointer to f32",
        write_case("scalar", kernel("copy.mlir"), [{"size": 1}] * 4): "'arg2' is a scalar of type i32",
        copy_case("range", to=2**32): "'to' has type i32, which cannot hold 4294967296",
        copy_case("low", to=-(2**31) - 1): "cannot hold -2147483649",
        copy_case("fraction", to=0.5): "cannot hold 0.5",
        copy_case("type", source={"data": npy([1], "<f8")}): "must have type float32, not float64",
        copy_case("kind", target={"expect": npy([1], "<i4")}): "must have type float32, not int32",
        copy_case("length", target={"size": 5}): "'out' has a length of 5, but length/expect1.npy has 4",
        copy_case("offset", source={"offset": 5}): "offset of 5, past its buffer's length of 4",
        copy_case("huge", target={"size": 2**40}): "the limit for a buffer is 2 GiB",
        copy_case("missing", source={"data": "x.npy"}): "missing/x.npy: error: cannot read the file",
        copy_case("folder", source={"data": "."}): "not a regular file",
        copy_case("cut", source={"data": GOOD[:-1]}): "truncated: its shape needs 16 bytes of data, not 15",
        copy_case("long", source={"data": GOOD + b"x"}): "the file is too long",
        copy_case("cut_header", source={"data": GOOD[:20]}): "truncated within its header",
        copy_case("no_bytes", source={"data": b""}): "the file is empty",
        copy_case("csv", source={"data": b"1,2,3"}): "this is not a .npy file",
        copy_case("npz", source={"data": b"PK\3\4"}): "this is a zip archive",
        copy_case("lfs", source={"data": b"version https://"}): "Git LFS pointer",
        copy_case("version", source={"data": npy([1], version=4)}): "version 4 of the .npy format",
        copy_case("complex", source={"data": GOOD.replace(b"<f4", b"<c8")}): "the dtype '<c8' is not",
        copy_case("header", source={"data": GOOD.replace(b"shape", b"shope")}): "header is malformed",
        copy_case("overflow", source={"data": npy([], shape=(2**40, 2**40))}): "header is malformed",
    }
)  # fmt: skip

trihex(
    "check", copy_case("note", max_packet=1), err='warning: ignoring the unknown key "max_packet"'
)
Path("none").mkdir()
trihex("check", "none", status=1, err="none: error: there is no case.json under this folder")
trihex("check", "absent", status=1, err="absent: error: cannot read it")
assert trihex("run", "cut", "--out", "out", status=1).stderr.count("\n") == 1
assert not Path("out").exists()
