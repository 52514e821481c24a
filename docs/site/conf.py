"""Sphinx's settings. Nothing is fetched, either to build the site or to read it."""

import sys
from pathlib import Path

import interpolants

sys.path.insert(0, str(Path(__file__).parent))

project = html_title = "interpolants"
release = interpolants.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "formulas"]
exclude_patterns = ["notebooks/files"]

nb_execution_mode = "off"  # the notebooks are stored with their outputs
myst_heading_anchors = 3
default_role = "py:obj"
add_module_names = False
autodoc_typehints = "none"
autodoc_member_order = "groupwise"
autodoc_default_options = {"exclude-members": "set_fit_request, set_score_request, score"}
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_rtype = False
smartquotes_action = "D"  # dashes alone: an apostrophe may be a transpose

html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["site.css"]
html_show_copyright = html_show_sphinx = html_copy_source = False
