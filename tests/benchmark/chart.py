"""Generates docs/performance.svg from the first table in docs/performance.md, the only source of the measurements."""

import re
from pathlib import Path

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
CHARTED_ROWS = ("Whole-run CPU", "Peak memory", "Node join to pod", "Rollout", "CPU from a restart")
CLUSTER_SIZES = ("1,000 nodes", "5,000 nodes")
LABEL_WIDTH, PANEL_WIDTH, BAR_WIDTH, ROW_HEIGHT = 230, 300, 210, 44
DAEMONSET_COLOR, EDS_COLOR = "#9aa4b1", "#1f6feb"


def parse_number(cell: str) -> float:
    return float(cell.split()[0].replace(",", ""))


def render_text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{content}</text>'


def render_bars(x: int, y: int, daemonset_cell: str, eds_cell: str) -> list[str]:
    scale = BAR_WIDTH / max(parse_number(daemonset_cell), parse_number(eds_cell))
    elements = []
    for top, cell, color in ((y, daemonset_cell, DAEMONSET_COLOR), (y + 16, eds_cell, EDS_COLOR)):
        width = scale * parse_number(cell)
        elements += [
            f'<rect x="{x}" y="{top}" width="{width:.1f}" height="14" fill="{color}"/>',
            render_text(x + width + 6, top + 12, cell),
        ]
    return elements


def main() -> None:
    lines = (DOCS_DIRECTORY / "performance.md").read_text().splitlines()
    rows = [re.split(r"\s*\|\s*", line)[1:-1] for line in lines if line.startswith("|")]
    elements = [
        render_text(10, 20, "DaemonSet", 'fill="#57606a"'),
        render_text(95, 20, "ExtendedDaemonSet", f'fill="{EDS_COLOR}"'),
    ]
    elements += [
        render_text(LABEL_WIDTH + i * PANEL_WIDTH, 20, name, 'font-weight="bold"')
        for i, name in enumerate(CLUSTER_SIZES)
    ]
    for i, row_prefix in enumerate(CHARTED_ROWS):
        name, *cells = next(row for row in rows if row[0].startswith(row_prefix))
        y = 36 + i * ROW_HEIGHT
        elements.append(render_text(10, y + 20, name))
        for j in range(len(CLUSTER_SIZES)):  # three columns per size: DaemonSet, EDS and ratio
            elements += render_bars(LABEL_WIDTH + j * PANEL_WIDTH, y, cells[3 * j], cells[3 * j + 1])
    size_attributes = (
        f'width="{LABEL_WIDTH + len(CLUSTER_SIZES) * PANEL_WIDTH}" height="{36 + len(CHARTED_ROWS) * ROW_HEIGHT}"'
    )
    opening_tag = f'<svg xmlns="http://www.w3.org/2000/svg" {size_attributes} font-family="sans-serif" font-size="13">'
    (DOCS_DIRECTORY / "performance.svg").write_text(
        "\n".join([opening_tag, f'<rect {size_attributes} fill="white"/>', *elements, "</svg>\n"])
    )


if __name__ == "__main__":
    main()
