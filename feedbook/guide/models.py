"""Fetches the pretrained models that examples name, so that the examples can run offline."""

import os
import re
import sys

from feedbook.guide.catalog import Example, GuideError

_NAMED = re.compile(r'^MODEL = "(.+)"$', re.MULTILINE)
_FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]


def models_for(examples: list[Example]) -> list[str]:
    sources = (example.source for example in examples if example.script.is_file())
    return sorted({name for source in sources for name in _NAMED.findall(source)})


def fetch_models(examples: list[Example]) -> None:
    """Download each model that is not yet in the Hugging Face cache."""
    for model in models_for(examples):
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from huggingface_hub import snapshot_download, try_to_load_from_cache

        if not all(isinstance(try_to_load_from_cache(model, file), str) for file in _FILES):
            print(f"Fetching {model}, once.", file=sys.stderr)
            try:
                snapshot_download(model, allow_patterns=_FILES)
            except OSError as error:
                raise GuideError(f"Could not fetch {model}: {str(error).splitlines()[0]}") from None
