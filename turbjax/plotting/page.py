"""Self-contained HTML pages."""

import base64
import io
from collections.abc import Iterable
from html import escape
from pathlib import Path

from matplotlib.figure import Figure

from turbjax import storage
from turbjax.plotting.style import DPI

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; margin: 2em auto; max-width: 1280px; padding: 0 1em; color: #222 }
table { border-collapse: collapse; font-size: 12.5px; font-variant-numeric: tabular-nums }
th, td { padding: 3px 7px; text-align: right; border-bottom: 1px solid #ddd; vertical-align: top }
th:first-child, td:first-child { text-align: left; white-space: nowrap }
small { display: block; color: #777; white-space: nowrap }
figure { margin: 2.5em 0 } img { max-width: 100% } div { overflow-x: auto }
"""


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """The rows hold HTML already."""
    head = "".join(f"<th>{escape(name)}</th>" for name in header)
    body = "".join("<tr>" + "".join(f"<td>{entry}</td>" for entry in row) + "</tr>" for row in rows)
    return f"<div><table><tr>{head}</tr>{body}</table></div>"


def picture(drawn: Figure | Path, caption: str) -> str:
    """A figure, or a PNG file."""
    content = io.BytesIO(drawn.read_bytes() if isinstance(drawn, Path) else b"")
    if isinstance(drawn, Figure):
        drawn.savefig(content, format="png", dpi=DPI)
    source = f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}"
    return f'<figure><img alt="" src="{source}"><figcaption>{escape(caption)}</figcaption></figure>'


def write(path: storage.PathLike, title: str, parts: Iterable[str]) -> None:
    head = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title><style>{STYLE}</style>'
    storage.write_text(path, "\n".join([head, f"<h1>{escape(title)}</h1>", *parts, "</html>\n"]))
