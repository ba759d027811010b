"""Pick what a sample looks like, and get its recipe from `recipes.toml`."""

import tomllib
from importlib.resources import files
from typing import Any

from traitlets import Dict, Enum

from padwise.teaching._drawing.picture import Picture, block, folded
from padwise.teaching.figures._figure import Figure

_FILE = files("padwise.teaching.figures") / "recipes.toml"
RECIPES = tomllib.loads(_FILE.read_text("utf-8"))


class SamplePicker(Figure):
    """Complete code for each usual kind of sample. `kind` is the one that shows."""

    _script = "_sample_picker"
    recipes: Any = Dict(default_value=RECIPES, read_only=True).tag(sync=True)
    kind = Enum(list(RECIPES), next(iter(RECIPES))).tag(sync=True)

    def _static_picture(self) -> Picture:
        picture = block("What does one of your samples look like?", "pw-title")
        for kind, recipe in self.recipes.items():
            content = block(recipe["code"], "pw-code")
            for note in recipe["notes"]:
                content += block(note)
            picture += folded(kind, content)
        return picture
