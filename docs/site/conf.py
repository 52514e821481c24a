"""Sphinx's settings. Nothing is fetched, either to build the site or to read it."""

import sys
from pathlib import Path

import interpolants

sys.path.insert(0, str(Path(__file__).parent))

from formulas import typeset

project = html_title = "interpolants"
release = interpolants.__version__
extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx-mathjax-offline",
    "sphinx_copybutton",
    "links",
]
exclude_patterns = ["notebooks/files"]

nb_execution_mode = "force"
nb_execution_excludepatterns = ["*.ipynb"]  # the notebooks are stored with their outputs
nb_execution_in_temp = nb_execution_raise_on_error = nb_merge_streams = True
nb_execution_timeout = 600
myst_heading_anchors = 3
myst_enable_extensions = ["attrs_inline", "dollarmath"]
# An unknown command is then shown as an error, and not as red text that could pass for a formula.
mathjax3_config = {"tex": {"packages": {"[-]": ["noundefined"]}}}
default_role = "py:obj"
nitpicky = True  # links.py says which names may stay without a link
highlight_language = "none"
copybutton_exclude = ".gp, .go, .gr, .gt"  # the prompts and the outputs of an example
copybutton_selector = ":not(.output) > div.highlight pre"
add_module_names = False
autodoc_typehints = "none"
autodoc_member_order = "groupwise"
autodoc_default_options = {"exclude-members": "set_fit_request, set_score_request, score"}
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_rtype = False
smartquotes_action = "D"  # dashes alone: the apostrophe of q' is a prime

html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["site.css"]
html_js_files = ["snippets.js"]
html_show_copyright = html_show_sphinx = html_copy_source = False


def skip_tuple_fields(app, what, name, member, skip, options):
    """A named tuple's docstring describes its fields, whose own docstrings only number them."""
    return str(member.__doc__).startswith("Alias for field number") or None


def typeset_formulas(app, what, name, member, options, lines):
    lines[:] = typeset("\n".join(lines)).split("\n")


def setup(app):
    app.set_html_assets_policy("always")  # so that the search page has MathJax too
    app.connect("autodoc-process-docstring", typeset_formulas, priority=400)  # before napoleon
    app.connect("autodoc-skip-member", skip_tuple_fields)
