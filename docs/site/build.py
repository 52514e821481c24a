"""`python docs/site/build.py` builds the manual in build/site.

The pages are staged with the repository's own layout, so that their links work in both places.
"""

import base64
import re
import shutil
import sys
from pathlib import Path

import nbformat
import reference
from executed import OPENS_AT_FULL_SIZE, executed
from sphinx.cmd.build import main

from interpolants.verify import CLAIMS

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
STAGE, SITE = ROOT / "build/site-source", ROOT / "build/site"

# The four kinds of page, in the order of the sidebar.
NAVIGATION = {
    "Tutorial": ["tutorial"],
    "Explanation": ["explanation", "../notebooks/index", "glossary"],
    "How-to guides": [
        "solvers",
        "assess",
        "uncertainty",
        "signals",
        "storage",
        "cvxpy",
        "coming-from",
        "models",
        "sweeps",
        "predictions",
        "kernels",
        "verify",
        "extending",
    ],
    "Reference": [
        "api",
        "problems",
        "inputs",
        "methods",
        "sweep-results",
        "theory",
        "performance",
        "accuracy",
        "development",
    ],
}
# In the guides these mean a claim, scikit-learn's estimator and a sweep's column.
HOMONYMS = {*CLAIMS, "Ridge", "tail_energy"}
SECTIONS = reference.sections((ROOT / "docs/api.md").read_text("utf-8"))
# An entry of the reference links to those of these pages that use it.
GUIDES = ["tutorial", "explanation", *NAVIGATION["How-to guides"], "problems", "theory"]


def toctree(pages, caption=""):
    options = [":hidden:", f":caption: {caption}"] if caption else [":hidden:"]
    lines = ["```{toctree}", *options, "", *pages]
    return "\n\n" + "\n".join(lines) + "\n```\n"


def write(name, text):
    (STAGE / name).parent.mkdir(parents=True, exist_ok=True)
    (STAGE / name).write_text(text, encoding="utf-8")


def write_reference():
    """Write a page for each module. Returns each way to write a public name, with its targets."""
    guides = {name: (ROOT / f"docs/{name}.md").read_text("utf-8") for name in GUIDES}
    targets = {}
    for module, names in reference.own_names(SECTIONS).items():
        write(
            f"docs/reference/{module}.rst", reference.page(module, names, SECTIONS[module], guides)
        )
        for name in names:
            for spelling in name, f"{module.rpartition('.')[2]}.{name}":
                targets.setdefault(spelling, []).append(f"{module}.{name}")
    return targets


def linked(text, targets):
    """Each public name in backticks becomes a link.

    Of two alike, it is that of the section's module, or else that of the package itself.
    """
    section, text = "", text.replace("](../README.md", "](../index.md")  # the site's front page

    def link(match):
        nonlocal section
        if match["heading"]:
            section = match["heading"]
            return match[0]
        found = targets.get(match["name"], [])
        if not found and (dotted := re.fullmatch(r"(\w+)\.\w+", match["name"] or "")):
            # links.py resolves such a name, and the build fails if it is stale.
            is_ours = dotted[1] in targets or f"interpolants.{dotted[1]}" in SECTIONS
            return f"{{py:obj}}{match[0]}" if is_ours or dotted[1] == "ip" else match[0]
        if not section and match["name"] in HOMONYMS:
            return match[0]
        if len(found) > 1:
            nearest = f"interpolants.{section}.{match['name']}", f"interpolants.{match['name']}"
            found = [each for each in nearest if each in found]
        return f"{{py:obj}}`{match['name']} <{found[0]}>`" if found else match[0]

    # Code, and the text of a link, stay as they are.
    pattern = r"```.*?```|\[[^][]*\]\(|^## `(?P<heading>\w+)`|`(?P<name>[^`]+)`"
    return re.sub(pattern, link, text, flags=re.DOTALL | re.MULTILINE)


def gallery(targets):
    """A card for each notebook: its first figure, its title and its question."""
    cards, paths = [], sorted((ROOT / "notebooks").glob("*.ipynb"))
    for number, path in enumerate(paths, start=1):
        cells = nbformat.read(path, 4).cells
        title, question = cells[0].source.split("\n\n")[:2]
        outputs = (each.get("data", {}) for cell in cells for each in cell.get("outputs", []))
        image = next(each["image/png"] for each in outputs if "image/png" in each)
        (STAGE / f"notebooks/{path.stem}.png").write_bytes(base64.b64decode(image))
        title, question = title.lstrip("# "), question.strip("*")
        cards.append(
            f"- [![{title}]({path.stem}.png)]({path.name})\n"
            f"  [**{number}. {title}**]({path.name})\n  {question}"
        )
    text = (
        "# Gallery\n\nThe notebooks form one course. Each page ends with a link to its notebook."
        "\n\n```{container} gallery\n" + "\n".join(cards) + "\n```"
    )
    write("notebooks/index.md", text + toctree(path.stem for path in paths))
    for path in paths:
        notebook = nbformat.read(path, 4)
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = linked(cell.source, targets)
            cell.metadata.get("mystnb", {}).get("image", {}).update(OPENS_AT_FULL_SIZE)
        download = f"{{download}}`Download this notebook <files/{path.name}>`"
        notebook.cells.append(nbformat.v4.new_markdown_cell(download))
        nbformat.write(notebook, STAGE / "notebooks" / path.name)


def stage():
    for folder in STAGE, SITE:
        shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(ROOT / "docs/figures", STAGE / "docs/figures")
    shutil.copytree(ROOT / "notebooks", STAGE / "notebooks/files")
    targets = write_reference()
    gallery(targets)
    for page in (ROOT / "docs").glob("*.md"):
        text = executed(linked(page.read_text("utf-8"), targets))
        pages = [f"reference/{module}" for module in SECTIONS] if page.stem == "api" else []
        write(f"docs/{page.name}", text + (toctree(pages) if pages else ""))
    front = executed(linked((ROOT / "README.md").read_text("utf-8"), targets))
    for kind, pages in NAVIGATION.items():
        front += toctree([f"docs/{page}" for page in pages], kind)
    write("index.md", front)


if __name__ == "__main__":
    stage()
    doctrees = ["-d", str(STAGE / "_doctrees")]
    sys.exit(main(["-q", "-W", "--keep-going", "-c", str(HERE), *doctrees, str(STAGE), str(SITE)]))
