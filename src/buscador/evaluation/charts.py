"""Line and bar charts as inline SVG."""

import math
from collections.abc import Callable, Mapping, Sequence

from buscador.evaluation.page import Html, tag

# Okabe and Ito's colours, which stay apart under colour blindness. Dashes tell lines apart in print.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#888888"]
_DASHES = ["none", "8 3", "2 3", "10 3 2 3"]
_WIDTH, _HEIGHT = 560, 320
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 545, 12, 274


def _ticks(low: float, high: float) -> list[float]:
    """A few round numbers that cover a range."""
    high = high if high - low > 1e-9 else low + 1
    power = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(size * power for size in (1, 2, 5, 10) if (high - low) / (size * power) <= 6)
    return [number * step for number in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]


def _scale(ticks: Sequence[float], start: float, end: float) -> Callable[[float], float]:
    return lambda value: round(start + (value - ticks[0]) / (ticks[-1] - ticks[0]) * (end - start), 2)


def _axes(values: Sequence[float], x_label: str, y_label: str) -> tuple[Callable[[float], float], list[Html]]:
    """The vertical scale, which always includes 0, and the grid and labels to draw."""
    ticks = _ticks(min([0, *values]), max([0, *values]))
    y = _scale(ticks, _BOTTOM, _TOP)
    marks = [tag("line", x1=_LEFT, x2=_RIGHT, y1=y(tick), y2=y(tick)) for tick in ticks]
    marks += [tag("text", f"{tick:g}", x=_LEFT - 8, y=y(tick) + 4, text_anchor="end") for tick in ticks]
    marks.append(tag("text", x_label, x=(_LEFT + _RIGHT) / 2, y=_HEIGHT - 6, text_anchor="middle"))
    marks.append(
        tag("text", y_label, transform=f"translate(13 {(_TOP + _BOTTOM) / 2}) rotate(-90)", text_anchor="middle")
    )
    return y, marks


def _figure(title: str, marks: Sequence[Html], *below: Html) -> Html:
    picture = tag("svg", *marks, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=title)
    return tag("figure", tag("figcaption", title), picture, *below)


def line_chart(
    title: str, x_label: str, y_label: str, xs: Sequence[float], lines: Mapping[str, Sequence[float]]
) -> Html:
    """One line for each name, all over the same `xs`."""
    y, marks = _axes([value for values in lines.values() for value in values], x_label, y_label)
    ticks = _ticks(min(xs), max(xs))
    x = _scale(ticks, _LEFT, _RIGHT)
    marks += [tag("text", f"{tick:g}", x=x(tick), y=_BOTTOM + 18, text_anchor="middle") for tick in ticks]
    legend = []
    for number, (name, values) in enumerate(lines.items()):
        colour, dashes = _COLOURS[number % len(_COLOURS)], _DASHES[number % len(_DASHES)]
        pen = {"fill": "none", "stroke": colour, "stroke_width": 2, "stroke_dasharray": dashes}
        points = " ".join(f"{x(across)},{y(up)}" for across, up in zip(xs, values, strict=True))
        marks.append(tag("polyline", tag("title", name), points=points, **pen))
        legend.append(tag("span", tag("svg", tag("polyline", points="0,5 28,5", **pen)), name))
    return _figure(title, marks, tag("div", *legend, class_="legend"))


def bar_chart(title: str, x_label: str, y_label: str, bars: Mapping[str, float]) -> Html:
    """One bar for each name, in the order given. Pointing at a bar shows its name and value."""
    y, marks = _axes(list(bars.values()), x_label, y_label)
    step = (_RIGHT - _LEFT) / max(len(bars), 1)
    for number, (name, value) in enumerate(bars.items()):
        left, (top, bottom) = _LEFT + number * step, sorted((y(0), y(value)))
        box = {
            "x": f"{left:.2f}",
            "y": top,
            "width": f"{step * (0.85 if step > 4 else 1):.2f}",
            "height": f"{bottom - top:.2f}",
        }
        marks.append(tag("rect", tag("title", f"{name}: {value:.4f}"), fill=_COLOURS[int(value < 0)], **box))
        if step >= 8 * max(map(len, bars)):
            marks.append(tag("text", name, x=f"{left + 0.425 * step:.2f}", y=_BOTTOM + 18, text_anchor="middle"))
    return _figure(title, marks)
