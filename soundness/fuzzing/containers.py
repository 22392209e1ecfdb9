"""Damage inside the binary formats, which leaves their outer structure whole."""

import io
import json
import re
import struct
import zipfile
from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np

from logicxai.arrays import Array
from soundness.fuzzing.mutation import REAL, WHOLE, as_bytes, as_json, as_values, as_words


def ubjson(value: Any) -> bytes:
    """A value as XGBoost writes it."""
    if isinstance(value, dict):
        return b"{" + b"".join(ubjson(key)[1:] + ubjson(it) for key, it in value.items()) + b"}"
    if isinstance(value, list):
        items = [*map(ubjson, value)]
        if {it[:1] for it in items} in ({b"L"}, {b"D"}):
            return b"[$" + items[0][:1] + b"#" + ubjson(len(items)) + b"".join(it[1:] for it in items)
        return b"[#" + ubjson(len(items)) + b"".join(items)
    if isinstance(value, str):
        return b"S" + ubjson(len(text := value.encode(errors="surrogatepass"))) + text
    if value is None or isinstance(value, bool):
        return {None: b"Z", True: b"T", False: b"F"}[value]
    if isinstance(value, int):
        return b"L" + struct.pack(">q", min(max(value, -(2**63)), 2**63 - 1))
    return b"D" + struct.pack(">d", value)


def in_onnx(random: Random, content: bytes) -> bytes:
    """Protocol buffers are typed, so draw until the damage fits the types."""
    import onnx
    from google.protobuf import json_format

    plain = json_format.MessageToDict(onnx.load_from_string(content), use_integers_for_enums=True)
    while True:
        try:
            model = json_format.Parse(as_values()(random, json.dumps(plain).encode()), onnx.ModelProto())
            return bytes(model.SerializeToString())
        except (json_format.ParseError, SystemError):
            continue


def in_safetensors(change: Callable[[bytes], bytes], content: bytes) -> bytes:
    """The file with another header. The keys are sorted first, since they are written in any order."""
    end = 8 + int.from_bytes(content[:8], "little")
    header = change(json.dumps(json.loads(content[8:end]), sort_keys=True).encode())
    return len(header).to_bytes(8, "little") + header + content[end:]


def _changed_array(random: Random, array: Array) -> Array:
    """Another shape or type, or one extreme entry."""
    array = array.copy()
    if not array.size or not array.ndim or random.random() < 0.3:
        flat = array.ravel()
        return random.choice(
            [flat[:0], flat[1:], array[None], array.T, np.tile(flat, 2), flat.view(np.uint8)]
        )
    field = array[random.choice(array.dtype.names)] if array.dtype.names else array
    extreme = random.choice(REAL if field.dtype.kind == "f" else WHOLE)
    with np.errstate(all="ignore"):
        field.flat[random.randrange(field.size)] = np.array(extreme).astype(field.dtype)
    return array


def _members(content: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _archive(members: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return stream.getvalue()


def repeatable_skops(content: bytes) -> bytes:
    """The file without its dates, and with its objects numbered in place of their addresses."""
    members, numbers = _members(content), dict[bytes, int]()

    def numbered(text: bytes) -> bytes:
        address = rb'(?:(?<="__id__": )|(?<="file": ")|^)\d{6,}'
        return re.sub(address, lambda it: b"%d" % numbers.setdefault(it[0], len(numbers) + 1), text)

    schema = numbered(members.pop("schema.json"))
    return _archive(
        {numbered(name.encode()).decode(): it for name, it in members.items()} | {"schema.json": schema}
    )


def in_skops(random: Random, content: bytes) -> bytes:
    """Damage to the description, to an array, or to an array's header."""
    members, way = _members(content), random.random()
    name = random.choice([name for name in members if name.endswith(".npy")])
    if way < 0.45:
        members["schema.json"] = random.choice([as_json, _in_leaves])(random, members["schema.json"])
    elif way < 0.9:
        np.save(stream := io.BytesIO(), _changed_array(random, np.load(io.BytesIO(members[name]))))
        members[name] = stream.getvalue()
    else:
        header, newline, data = members[name].partition(b"\n")
        members[name] = random.choice([as_bytes, as_words()])(random, header) + newline + data
    return _archive(members)


def _in_leaves(random: Random, schema: bytes) -> bytes:
    """Most of a description is skops' own bookkeeping. These are the model's numbers and settings."""
    leaf = random.choice([*re.finditer(rb'"content": ("(?:[^"\\]|\\.)*"),\s*"is_json"', schema)])
    changed = as_values()(random, json.loads(leaf[1]).encode())
    return schema[: leaf.start(1)] + json.dumps(changed.decode()).encode() + schema[leaf.end(1) :]
