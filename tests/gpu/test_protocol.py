import hashlib
import json

import msgspec

from cktile_gpu.messages import CaptureNews, Job, Progress, Reply
from cktile_gpu.protocol import PROTOCOL

# A released protocol keeps its line. When the messages change, raise PROTOCOL and add one.
SHAPES = {1: "31e73f49b353"}


def shape_of(kind, seen):
    """The names and types of all fields, without comments, docstrings or class names."""
    if isinstance(kind, tuple):
        return [shape_of(each, seen) for each in kind]
    if isinstance(kind, msgspec.inspect.EnumType):
        return [member.value for member in kind.cls]
    if hasattr(kind, "fields"):
        if kind.cls in seen:
            return seen.index(kind.cls)
        seen.append(kind.cls)
        fields = {each.encode_name: shape_of(each.type, seen) for each in kind.fields}
        return [getattr(kind, "tag", None), fields]
    inner = ("types", "item_type", "item_types", "key_type", "value_type", "type")
    parts = [shape_of(getattr(kind, name), seen) for name in inner if hasattr(kind, name)]
    return parts or getattr(kind, "values", type(kind).__name__)


def test_the_protocol_s_number_changes_with_the_shape_of_its_messages():
    shape = shape_of(msgspec.inspect.multi_type_info([Job, Reply, Progress, CaptureNews]), [])
    assert hashlib.sha256(json.dumps(shape).encode()).hexdigest()[:12] == SHAPES[PROTOCOL]
