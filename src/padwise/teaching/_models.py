"""The models that the book loads, from a workshop folder or from Hugging Face."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_ENCODER = "google/bert_uncased_L-2_H-128_A-2"
_DECODER = "distilbert/distilgpt2"
_MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
_TOKENIZER = ["config.json", "tokenizer.json", "tokenizer_config.json"]
FILES = {
    _ENCODER: ["config.json", "vocab.txt", "model.safetensors"],
    _DECODER: [*_TOKENIZER, "vocab.json", "merges.txt", "model.safetensors"],
    _MULTILINGUAL: [*_TOKENIZER, "vocab.txt"],
}


def model_folder(workshop: Path, name: str) -> Path:
    """Plain files rather than a hub cache, whose links do not survive a USB stick."""
    return workshop / "models" / name.partition("/")[2]


def missing_files(workshop: Path, name: str) -> list[str]:
    return [f for f in FILES[name] if not (model_folder(workshop, name) / f).is_file()]


def locate(name: str, workshop: Path = Path()) -> str:
    """What to give `from_pretrained`: the workshop's copy if whole, else the name."""
    whole = not missing_files(workshop, name)
    return str(model_folder(workshop, name).resolve()) if whole else name


@contextmanager
def downloading(name: str) -> Iterator[None]:
    """Turn whatever the network raises into one short message."""
    try:
        yield
    except Exception as error:
        reason = getattr(error, "strerror", None) or type(error).__name__
        raise OSError(
            f"could not download {name} ({reason}). Check your connection to "
            "huggingface.co and try again, or copy in the `models` folder from someone "
            "who has run `padwise workshop`."
        ) from None


def fetch(name: str, weights: bool = True) -> None:
    """Put a model in the hub's cache, unless it is there or is a workshop's folder."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with downloading(name):
        for file in FILES.get(name, []):
            wanted = weights or file != "model.safetensors"
            if wanted and not isinstance(try_to_load_from_cache(name, file), str):
                hf_hub_download(name, file)


ENCODER, DECODER, MULTILINGUAL = map(locate, (_ENCODER, _DECODER, _MULTILINGUAL))
