"""Pictures and pages, which show by themselves in a notebook."""

import html
import json
import os
from typing import Any

from . import _native
from ._job import Job


class Page:
    """An interactive page in one HTML file that works offline."""

    def __init__(self, native: _native.Plot) -> None:
        self._native = native

    def html(self) -> str:
        return self._native.content(Job({}), "page.html").decode()

    def save(self, path: str | os.PathLike[str]) -> None:
        self._native.save(Job({}), path)

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and script apart from the notebook's.
        style = "width: 100%; height: 720px; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.html())}"></iframe>'


class Explanation(Page):
    """What drives a model. It prints as a few sentences, and shows as a page in a notebook."""

    def __init__(self, native: _native.Plot, facts: str) -> None:
        super().__init__(native)
        self.facts: dict[str, Any] = json.loads(facts)
        """All that the page shows, as `foretide explain --json` gives it."""

    def __repr__(self) -> str:
        return "\n".join(self.facts["summary"])


class Plot:
    """A still picture of up to twelve charts. Its `page` has them all, with hover values, zoom and search."""

    def __init__(self, native: _native.Plot) -> None:
        self._native = native
        self.page = Page(native)

    def svg(self) -> str:
        return self._native.content(Job({}), "plot.svg").decode()

    def png(self) -> bytes:
        return self._native.content(Job({}), "plot.png")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the picture as .svg or .png, or the page as .html."""
        self.page.save(path)

    def _repr_svg_(self) -> str:
        return self.svg()

    def __repr__(self) -> str:
        return '<Plot: it shows in a notebook; elsewhere, save("plot.png") or save("plot.html")>'
