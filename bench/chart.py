"""A bar chart of ratios, as SVG, with a line at 1."""

from typing import NamedTuple
from xml.sax.saxutils import escape

WIDTH, LEFT, LONGEST_BAR, TOP, PITCH = 720, 110, 360, 48, 28


class Bar(NamedTuple):
    name: str
    ratio: float
    remark: str


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def draw(title: str, bars: list[Bar], baseline: str) -> str:
    unit = LONGEST_BAR / max([1, *(bar.ratio for bar in bars)])
    bottom = TOP + PITCH * len(bars)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 30}"'
        ' font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(16, 26, title, 'font-size="15" font-weight="bold"'),
    ]
    for index, bar in enumerate(bars):
        y, length = TOP + PITCH * index, bar.ratio * unit
        colour = "#0072b2" if bar.ratio >= 1 else "#d55e00"
        parts += [
            text(LEFT - 8, y + 15, bar.name, 'text-anchor="end"'),
            f'<rect x="{LEFT}" y="{y}" width="{length:.0f}" height="20" fill="{colour}"/>',
            text(LEFT + length + 6, y + 15, f"{bar.ratio:.3g}", 'font-weight="bold"'),
            text(LEFT + LONGEST_BAR + 56, y + 15, bar.remark, 'fill="#666"'),
        ]
    return "\n".join(
        [
            *parts,
            f'<path d="M{LEFT + unit:.0f} {TOP - 6}V{bottom}" stroke="#222" stroke-dasharray="4"/>',
            text(LEFT + unit, bottom + 17, baseline, 'text-anchor="middle"'),
            "</svg>\n",
        ]
    )
