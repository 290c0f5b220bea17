"""Rewrites any ``features.json`` of TFDS in the few kinds of feature that the decoder knows.

Audio, video and translations are stored as tensors, sequences of images and text. Before TFDS 4.5
a feature was ``{"type": ..., "content": ...}``, with content of each class's own making.
"""

import json
import re
from typing import Any

from feedbook.formats.tfrecord.features import Node

_KINDS_BY_CLASS = {
    "Audio": "audio",
    "BBoxFeature": "boundingBox",
    "ClassLabel": "classLabel",
    "Dataset": "sequence",
    "FeaturesDict": "featuresDict",
    "Image": "image",
    "LabeledImage": "image",
    "Scalar": "tensor",
    "Sequence": "sequence",
    "Tensor": "tensor",
    "Text": "text",
    "Translation": "translation",
    "TranslationVariableLanguages": "translation",
    "Video": "video",
}
_TEXT: Node = {"text": {}}


def camel_case(fields: dict[str, Any]) -> dict[str, Any]:
    """Protobuf's JSON allows snake_case too."""
    return {re.sub(r"_(.)", lambda match: match[1].upper(), k): v for k, v in fields.items()}


def as_stored(node: Node) -> Node:
    """A feature of an unknown kind keeps its class's name, for the error that it leads to."""
    node = _from_old_layout(node) if "type" in node else camel_case(node)
    kind = next((kind for kind in _KINDS_BY_CLASS.values() if kind in node), None)
    if kind is None:
        return node
    settings = camel_case(node[kind])
    if kind == "featuresDict":
        return _dict_of({name: as_stored(child) for name, child in settings["features"].items()})
    if kind == "sequence":
        return _sequence_of(as_stored(settings["feature"]), settings.get("length"))
    if kind == "video":
        frames, *_ = _dimensions(settings) or [-1]
        return _sequence_of({"image": {}}, frames)
    if kind == "translation":
        is_variable = node.get("pythonClassName", "").endswith("VariableLanguages")
        if is_variable or settings.get("variableLanguagesPerExample"):
            return _sequence_of(_dict_of({"language": _TEXT, "translation": _TEXT}), None)
        return _dict_of(dict.fromkeys(settings["languages"], _TEXT))
    if kind == "audio" and settings.get("lazyDecode"):  # The audio file's own bytes.
        return {"tensor": {"dtype": "string"}}
    if kind in ("audio", "tensor"):
        return {"tensor": settings | {"shape": {"dimensions": _dimensions(settings)}}}
    if settings.get("useEncoder"):  # Old text could be stored as the numbers of its tokens.
        return _sequence_of({"tensor": {"dtype": "int64"}}, None)
    return {kind: settings}


def _from_old_layout(node: Node) -> Node:
    kind, content = _KINDS_BY_CLASS.get(node["type"].rpartition(".")[2]), node["content"]
    if isinstance(content, str):
        content = json.loads(content)
    if kind == "featuresDict" and "proto_cls" not in node:
        content = {"features": content}
    return {"pythonClassName": node["type"], kind or "unknown": content}


def _dimensions(settings: Node) -> list[int]:
    shape = settings.get("shape") or []
    sizes = shape.get("dimensions", []) if isinstance(shape, dict) else shape
    return [-1 if size is None else int(size) for size in sizes]


def _dict_of(children: dict[str, Node]) -> Node:
    return {"featuresDict": {"features": children}}


def _sequence_of(feature: Node, length: int | str | None) -> Node:
    return {"sequence": {"feature": feature, "length": -1 if length is None else length}}
