"""Draws the benchmarks' chart."""

from math import log2

LEFT, ORIGIN, OCTAVE, TOP, ROW, BAR = 150, 270, 120, 50, 24, 9
COLOURS = {"fast": "#1b6ca8", "default": "#9cc3e0"}


def position(ratio):
    return round(ORIGIN + OCTAVE * log2(ratio), 1)


def text(x, y, words, anchor):
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{words}</text>'


def bar(x, y, width, setting):
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{BAR}" fill="{COLOURS[setting]}"/>'


def bars(leads):
    """`leads` maps a math mode to each case's ratio of the peer's packets to ours."""
    names = sorted(leads["fast"], key=leads["fast"].get, reverse=True)
    bottom = TOP + ROW * len(names)
    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        text(10, 20, "Peer's packets over trihex's (right of 1 is a lead)", "start"),
    ]
    for index, setting in enumerate(COLOURS):
        parts.append(bar(440 + 80 * index, 11, 14, setting))
        parts.append(text(458 + 80 * index, 20, setting, "start"))
    for tick in (0.5, 1, 2, 4):
        colour = "black" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{position(tick)} {TOP - 4}V{bottom}" stroke="{colour}"/>')
        parts.append(text(position(tick), TOP - 8, tick, "middle"))
    for row, name in enumerate(names):
        y = TOP + ROW * row
        parts.append(text(LEFT - 10, y + BAR + 4, name, "end"))
        for index, setting in enumerate(COLOURS):
            end = position(leads[setting][name])
            parts.append(bar(min(end, ORIGIN), y + BAR * index, abs(end - ORIGIN), setting))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="620" height="{bottom + 10}"'
        ' font-family="sans-serif" font-size="12">\n' + "\n".join(parts) + "\n</svg>\n"
    )
