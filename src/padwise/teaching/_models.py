"""The models that the book loads, from a workshop folder or from Hugging Face."""

import tomllib
from pathlib import Path
from typing import Any

from padwise.teaching._errors import short

MODELS = tomllib.loads(Path(__file__).with_name("models.toml").read_text("utf-8"))
FILES = {name: list(model["files"]) for name, model in MODELS.items()}


def model_folder(workshop: Path, name: str) -> Path:
    """Plain files rather than a hub cache, whose links do not survive a USB stick."""
    return workshop / "models" / name.partition("/")[2]


def locate(name: str) -> str:
    """What to give `from_pretrained`: the workshop's complete copy, or the name."""
    if name not in FILES:
        return name
    folder = model_folder(Path(), name)
    is_complete = all((folder / file).is_file() for file in FILES[name])
    return str(folder.resolve()) if is_complete else name


def fetch(name: str, weights: bool = True) -> None:
    """Put a model in the hub's cache, unless it is there or is a workshop's folder."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    for file in FILES.get(name, []):
        is_cached = isinstance(try_to_load_from_cache(name, file), str)
        if is_cached or (file == "model.safetensors" and not weights):
            continue
        try:
            hf_hub_download(name, file)
        except Exception as error:  # each network fails in its own way
            message = (
                f"could not download {name} ({type(error).__name__}). Check your "
                "connection to huggingface.co and try again, or copy in the `models` "
                "folder from someone who has run `padwise workshop`."
            )
            raise short(OSError(message)) from None


def load_tokenizer(name: str) -> Any:
    """A tokenizer from the workshop folder, a folder of your own, or Hugging Face."""
    from transformers import AutoTokenizer

    full_names = {known.partition("/")[2]: known for known in FILES}
    try:
        tokenizer = AutoTokenizer.from_pretrained(locate(full_names.get(name, name)))
    except Exception as error:
        message = (
            f"could not load the tokenizer {name!r} ({type(error).__name__}). Check "
            "its name. With no network, give a folder that tokenizer.save_pretrained "
            f"wrote, or the nearest of the book's own: {', '.join(full_names)}."
        )
        raise short(OSError(message)) from None
    # From a model's config alone, transformers makes a tokenizer that knows no word.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        message = f"{name!r} has no vocabulary. Add it with tokenizer.save_pretrained."
        raise short(OSError(message))
    return tokenizer


ENCODER = locate("google/bert_uncased_L-2_H-128_A-2")
DECODER = locate("distilbert/distilgpt2")
MULTILINGUAL = locate("google-bert/bert-base-multilingual-cased")
CHAT = locate("HuggingFaceTB/SmolLM2-135M-Instruct")
TRANSLATOR = locate("google-t5/t5-small")
SPEECH = locate("facebook/wav2vec2-base-960h")
