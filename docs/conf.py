"""Sphinx's settings. Build with: sphinx-build --fail-on-warning docs build/manual"""

import simfuse

project, release = "simfuse", simfuse.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
default_role = "py:obj"
myst_heading_anchors = 3
autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
napoleon_use_param = napoleon_use_rtype = False
html_show_copyright = False
html_theme_options = {"page_width": "1200px", "body_max_width": "none"}


def keep_bars(app, what, name, obj, options, lines):
    """In a docstring |x - y| is an absolute value, which reST would read as a substitution."""
    for number, line in enumerate(lines):
        if line.strip().startswith(">>>"):
            break
        lines[number] = line.replace("|", r"\|")


def setup(app):
    app.connect("autodoc-process-docstring", keep_bars, priority=400)
